package servers

import (
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/socialgraph"
)

// lookupAddressesVariable holds the Bolt and echo addresses in the child process of BenchmarkBoltLookup.
const lookupAddressesVariable = "QUIVER_BENCHMARK_ADDRESSES"

func serveSocialGraph(b *testing.B) *testServer {
	return startServer(b, enginetest.Open(b, must.Get(socialgraph.Config(socialgraph.Options{}))))
}

// startEchoServer returns the address of a bare TCP echo.
func startEchoServer(b *testing.B) string {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	b.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}) // the wrappers prevent splice, which no server could use
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

// BenchmarkBoltLookup compares a key lookup with one hop to a bare TCP echo of the same request.
// A real client is in another process. Within one, Go's scheduler can run both ends on one thread, which shortens both round trips.
func BenchmarkBoltLookup(b *testing.B) {
	if boltAddress, echoAddress, isChild := strings.Cut(os.Getenv(lookupAddressesVariable), " "); isChild {
		measureRoundTrips(b, boltAddress, echoAddress)
		return
	}
	boltAddress, echoAddress := serveSocialGraph(b).boltAddress, startEchoServer(b)
	b.Run("one process", func(b *testing.B) { measureRoundTrips(b, boltAddress, echoAddress) })
	b.Run("two processes", func(b *testing.B) {
		child := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=BoltLookup", "-test.benchtime=3s")
		child.Env = append(os.Environ(), lookupAddressesVariable+"="+boltAddress+" "+echoAddress)
		b.ReportMetric(0, "ns/op")
		for _, metric := range regexp.MustCompile(`([\d.]+) (\w+-µs)`).FindAllStringSubmatch(string(must.Get(child.Output())), -1) {
			b.ReportMetric(must.Get(strconv.ParseFloat(metric[1], 64)), metric[2])
		}
	})
}

// measureRoundTrips alternates runs of lookups and of echoes, and reports their medians.
func measureRoundTrips(b *testing.B, boltAddress, echoAddress string) {
	c, echo := (&testServer{boltAddress: boltAddress}).connectBolt(b), must.Get(net.Dial("tcp", echoAddress))
	defer c.Close()
	defer echo.Close()
	var requests [][]byte
	for id := range 1000 {
		requests = append(requests, encodeQuery("MATCH (:Person {id: $id})-[:LIVES_IN]->(c) RETURN c.city", entries{"id": id + 1}))
	}
	var boltTimes, echoTimes []time.Duration
	reply := make([]byte, 1000)
	for b.Loop() {
		for _, request := range requests {
			start := time.Now()
			must.Get(c.Write(request))
			rowCount := c.skipResult()
			boltTimes = append(boltTimes, time.Since(start))
			if rowCount != 1 {
				b.Fatalf("got %d rows, expected 1", rowCount)
			}
		}
		for _, request := range requests {
			start := time.Now()
			must.Get(io.ReadFull(echo, reply[:must.Get(echo.Write(request))]))
			echoTimes = append(echoTimes, time.Since(start))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, times := range map[string][]time.Duration{"bolt-µs": boltTimes, "echo-µs": echoTimes} {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1e6, name)
	}
}

// BenchmarkBoltStream reads an integer and a string for each of 2.4 million relationships.
func BenchmarkBoltStream(b *testing.B) {
	c, rowCount := serveSocialGraph(b).connectBolt(b), 0
	defer c.Close()
	for b.Loop() {
		c.send(encodeQuery("MATCH (a)-[:FOLLOWS]->(b) RETURN a.id, b.name", entries{}))
		rowCount += c.skipResult()
	}
	b.ReportMetric(float64(rowCount)/b.Elapsed().Seconds()/1e6, "Mrows/s")
}
