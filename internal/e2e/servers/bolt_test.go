package servers

import (
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/quivergraph/quiver/internal/server"
	"github.com/quivergraph/quiver/internal/server/packstream"
	"github.com/quivergraph/quiver/internal/server/service"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestPullAndDiscardCountRows(t *testing.T) {
	c := startServer(t, enginetest.OpenPeople(t)).connectBolt(t)
	defer c.Close()
	c.send(encodeMessage(tagRun, "UNWIND range(1, 5) AS x RETURN x ORDER BY x", entries{}, entries{}), encodeMessage(tagPull, entries{"n": 1}),
		encodeMessage(tagDiscard, entries{"n": 3}), encodeMessage(tagPull, entries{"n": 1}),
		encodeMessage(tagRun, endlessQuery, entries{}, entries{}), encodeMessage(tagDiscard, entries{"n": -1}))
	for _, expected := range []string{"fields:[x]", "RECORD[[1]]", "has_more", "has_more", "RECORD[[5]]", "type:r", "fields:[a b]", "type:r"} {
		checkContains(t, c.receive(), expected)
	}
}

func TestIntegerIDsEqualTheIDFunction(t *testing.T) {
	c := startServer(t, enginetest.OpenPeople(t)).connectBolt(t)
	defer c.Close()
	// getIDs returns the integer IDs in a decoded value, in depth-first order.
	var getIDs func(v any) []any
	getIDs = func(v any) (ids []any) {
		switch v := v.(type) {
		case int64:
			return []any{v}
		case []any:
			for _, item := range v {
				ids = append(ids, getIDs(item)...)
			}
		case entries:
			return getIDs(v["key"])
		case packstream.Structure:
			return getIDs(v.Fields[:map[byte]int{'N': 1, 'R': 3, 'r': 1, 'P': 2}[v.Tag]])
		}
		return ids
	}
	const relationshipIDs, pathIDs = "[id(r), id(a), id(b)]", "[id(a), id(b), id(r)]"
	for element, ids := range map[string]string{
		"b": "id(b)", "r": relationshipIDs, "p": pathIDs, "[null, b]": "id(b)", "{key: r}": relationshipIDs,
		"[r, 'mixed']": relationshipIDs, "[p, 'mixed']": pathIDs,
	} {
		c.send(encodeQuery("MATCH p = (a)-[r]->(b) RETURN "+element+", "+ids, entries{}))
		checkContains(t, c.receive(), "SUCCESS")
		for range 3 {
			row := must.Get(packstream.Decode(c.readMessage())).(packstream.Structure).Fields[0].([]any)
			must.Equal(t, element, getIDs(row[0]), getIDs(row[1]))
		}
		checkContains(t, c.receive(), "type:r")
	}
}

func TestResetCancelsTheQuery(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t))
	c := s.connectBolt(t)
	defer c.Close()
	for range 3 { // the later rounds start while the previous one's read-ahead is scheduled
		c.send(encodeQuery(silentQuery, entries{}))
		s.waitForMetric(t, "quiver_queries_running", 1)
		c.send(encodeMessage(tagReset), encodeQuery("RETURN 7", entries{}))
		for _, expected := range []string{service.CodeTerminated, "IGNORED", "SUCCESS", "fields:[7]", "RECORD[[7]]", "type:r"} {
			checkContains(t, c.receive(), expected)
		}
	}
}

func TestDisconnectCancelsTheQuery(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t))
	c := s.connectBolt(t)
	c.send(encodeQuery(silentQuery, entries{}))
	s.waitForMetric(t, "quiver_queries_running", 1)
	c.Close()
	s.waitForMetric(t, "quiver_query_failures_total", 1)
	s.waitForMetric(t, "quiver_bolt_connections", 0)
}

func TestBoltRequiresThePasswordAndLimitsMessages(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t))
	hello := encodeMessage(tagHello, entries{})
	for _, test := range []struct {
		isLoggedIn bool
		input      []byte
		expected   string
	}{
		{false, encodeQuery("RETURN 1", entries{}), "not authenticated"},
		{false, append(hello, encodeMessage(tagLogon, entries{"scheme": "none"})...), service.CodeUnauthorized},
		{false, append(hello, encodeMessage(tagLogon, entries{"principal": "neo4j", "credentials": "secret"})...), "password is wrong"},
		{false, []byte{0xFF, 0xFF}, "limit of 16384 bytes"},
		{true, encodeMessage(tagRun, strings.Repeat(" ", 1<<20))[:16*0x10001+2], "limit of 1048576 bytes"},
		{true, []byte{0, 1, 0xC4, 0, 0}, "reserved"},
	} {
		c := newRawClient(t, must.Get(net.Dial("tcp", s.boltAddress)))
		if test.isLoggedIn {
			c.logIn(t)
		}
		c.send(test.input)
		responses := ""
		for !strings.HasSuffix(responses, "CLOSED") {
			responses += c.receive()
		}
		if checkContains(t, responses, test.expected); strings.Contains(responses, "secret") {
			t.Errorf("the response repeats the password: %s", responses)
		}
		c.Close()
	}
}

func TestQueueIsBoundedAndASlowClientTakesNoSlot(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t), func(config *service.Config, _ *server.NetworkConfig) {
		config.Limits.MaxConcurrentQueries, config.Limits.MaxQueuedQueries = 1, 1
	})
	slow, running, queued, rejected := s.connectBolt(t), s.connectBolt(t), s.connectBolt(t), s.connectBolt(t)
	defer slow.Close()
	defer queued.Close()
	defer rejected.Close()
	slow.send(encodeMessage(tagRun, endlessQuery, entries{}, entries{}))
	checkContains(t, slow.receive(), "fields:[a b]")
	running.send(encodeQuery(silentQuery, entries{}))
	s.waitForMetric(t, "quiver_queries_running", 1)
	queued.send(encodeQuery("RETURN 1", entries{}))
	s.waitForMetric(t, "quiver_queries_queued", 1)
	rejected.send(encodeQuery("RETURN 1", entries{}))
	checkContains(t, rejected.receive(), service.CodeOverloaded)
	running.Close()
	checkContains(t, queued.receive()+queued.receive(), "RECORD[[1]]")
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t), func(config *service.Config, _ *server.NetworkConfig) {
		config.Limits.IdleTimeout = 50 * time.Millisecond
	})
	idle, stalled := s.connectBolt(t), newRawClient(t, must.Get(net.Dial("tcp", s.boltAddress)))
	defer idle.Close()
	defer stalled.Close()
	stalled.send(encodeLogin(), encodeQuery(endlessQuery, entries{})) // in one write, so that it is never idle
	checkContains(t, idle.receive(), "CLOSED")
	s.waitForMetric(t, "quiver_bolt_connections", 0)
}

func TestConnectionWithoutALoginIsClosed(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t), func(config *service.Config, _ *server.NetworkConfig) {
		config.Limits.LoginTimeout = 50 * time.Millisecond
	})
	for _, input := range []string{"", "\x60"} {
		conn := must.Get(net.Dial("tcp", s.boltAddress))
		_, _ = conn.Write([]byte(input)) // the server may have closed the connection already
		if _, err := conn.Read(make([]byte, 1)); err == nil {
			t.Errorf("after %q: got a response", input)
		}
		conn.Close()
	}
}

func TestQueryTimeoutEndsEachQuery(t *testing.T) {
	c := startServer(t, enginetest.OpenPeople(t), func(config *service.Config, _ *server.NetworkConfig) {
		config.Limits.QueryTimeout = 50 * time.Millisecond
	}).connectBolt(t)
	defer c.Close()
	for range 2 {
		c.send(encodeMessage(tagRun, silentQuery, entries{}, entries{}))
		checkContains(t, c.receive(), service.CodeTimeout)
		c.send(encodeMessage(tagReset))
		checkContains(t, c.receive(), "SUCCESS")
	}
}

func TestShutdownFinishesOpenResultsAndRejectsNewQueries(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t))
	open, late := s.connectBolt(t), s.connectBolt(t)
	defer open.Close()
	defer late.Close()
	open.send(encodeMessage(tagRun, "RETURN 1", entries{}, entries{}))
	checkContains(t, open.receive(), "SUCCESS")
	go s.stop()
	must.WaitUntil(t, "the server drains", s.IsDraining)
	late.send(encodeQuery("RETURN 2", entries{}))
	checkContains(t, late.receive(), service.CodeUnavailable)
	checkContains(t, s.sendRequest(t, "GET", "/healthz", ""), "503")
	open.send(encodeMessage(tagPull, entries{"n": -1}))
	checkContains(t, open.receive()+open.receive()+open.receive(), "RECORD[[1]]SUCCESS", "CLOSED")
}

func TestWebSocketChecksTheOrigin(t *testing.T) {
	s := startServer(t, enginetest.OpenPeople(t), func(config *service.Config, _ *server.NetworkConfig) {
		config.AllowedOrigins = []string{"https://tool.example"}
	})
	dial := func(origin string) (*websocket.Conn, error) {
		options := &websocket.DialOptions{HTTPClient: s.client, HTTPHeader: http.Header{"Origin": {origin}}}
		socket, _, err := websocket.Dial(t.Context(), "ws://"+s.boltAddress, options)
		return socket, err
	}
	if _, err := dial("https://other.example"); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("another origin: got %v", err)
	}
	c := newRawClient(t, websocket.NetConn(t.Context(), must.Get(dial("https://tool.example")), websocket.MessageBinary))
	defer c.Close()
	c.logIn(t)
	c.send(encodeQuery("UNWIND range(1, 50000) AS x RETURN x", entries{}))
	must.Equal(t, "the record count", c.skipResult(), 50000)
}
