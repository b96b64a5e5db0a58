package servers

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

var soakDuration = flag.Duration("soak", 2*time.Second, "how long the soak test runs")

const soakConnections, soakRounds = 200, 4

// replaceFile changes the content of path atomically.
func replaceFile(t testing.TB, path, content string) {
	must.Succeed(t, os.Rename(must.WriteFile(t, path+".new", content), path))
}

// formatTable returns a table whose row count and keys both depend on version, so that a mix of two versions is detected.
func formatTable(version int) string {
	var table strings.Builder
	table.WriteString("id\n")
	for i := range 50 + version%50 {
		fmt.Fprintln(&table, version+i)
	}
	return table.String()
}

// runSoakClient queries, resets and disconnects at random until ctx ends.
func runSoakClient(ctx context.Context, t *testing.T, s *testServer) {
	const query = "MATCH (n:N) WITH min(n.id) AS version, max(n.id) AS last, count(*) AS n " +
		"RETURN n = 50 + version % 50 AND last = version + n - 1, $echo"
	c := s.connectBolt(t)
	defer func() { c.Close() }()
	for isFirst := true; isFirst || ctx.Err() == nil; isFirst = false { // on a loaded machine the login may outlast ctx
		switch echo := rand.Int(); rand.IntN(20) {
		case 0:
			c.send(encodeQuery([]string{silentQuery, endlessQuery}[echo%2], entries{}))
			c.Close()
			c = s.connectBolt(t)
		case 1:
			c.send(encodeMessage(tagRun, endlessQuery, entries{}, entries{}), encodeMessage(tagReset))
			c.receive()
			checkContains(t, c.receive(), "SUCCESS")
		default:
			c.send(encodeQuery(query, entries{"echo": echo}))
			checkContains(t, c.receive(), "SUCCESS")
			checkContains(t, c.receive(), fmt.Sprintf("RECORD[[true %d]]", echo))
			checkContains(t, c.receive(), "type:r")
		}
		time.Sleep(rand.N(200 * time.Millisecond))
	}
}

type resourceUsage struct{ HeapKiB, Goroutines, Files int }

func measureUsage() resourceUsage {
	runtime.GC()
	runtime.GC() // sync.Pool is emptied by the second collection
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	files, _ := os.ReadDir("/dev/fd") // empty on systems without this directory
	return resourceUsage{int(stats.HeapAlloc >> 10), runtime.NumGoroutine(), len(files)}
}

func TestSoak(t *testing.T) {
	path := must.WriteFile(t, filepath.Join(t.TempDir(), "n.csv"), formatTable(0))
	s := startServer(t, enginetest.Open(t, newNodeConfig(path)))
	var baseline resourceUsage
	version := 0
	for round := range soakRounds {
		ctx, cancel := context.WithTimeout(t.Context(), *soakDuration/soakRounds)
		var clients sync.WaitGroup
		for range soakConnections {
			clients.Go(func() { runSoakClient(ctx, t, s) })
		}
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			version++
			replaceFile(t, path, formatTable(version))
			must.Succeed(t, s.Engine.Refresh(t.Context()))
		}
		clients.Wait()
		cancel()
		must.WaitUntil(t, "the connections are closed", func() bool { return s.Metrics.BoltConnections.Get() == 0 })
		if round == 0 {
			baseline = measureUsage()
		}
		must.WaitUntil(t, fmt.Sprintf("usage returns to %+v", baseline), func() bool {
			usage := measureUsage()
			return usage.HeapKiB <= baseline.HeapKiB+2048 && usage.Goroutines <= baseline.Goroutines && usage.Files <= baseline.Files
		})
		t.Logf("after round %d and %d refreshes: %+v", round+1, version, measureUsage())
	}
}
