// Package servers tests Bolt, HTTP, MCP and the explorer page with real clients, on loopback. It has only tests.
//
//	go test ./internal/e2e/servers -run TestSoak -v -soak 5m
//	go test ./internal/e2e/servers -run '^$' -bench .
package servers

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/server"
	"github.com/quivergraph/quiver/internal/server/mcp"
	"github.com/quivergraph/quiver/internal/server/service"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

const (
	password = "pässword"
	// serverTimeout is longer than must.Timeout, so that no limit of the server can satisfy a condition that a test waits for.
	serverTimeout = 5 * must.Timeout
	// silentQuery runs for hours without emitting a row, and endlessQuery emits more rows than any test reads.
	silentQuery  = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN max(a + b)"
	endlessQuery = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN a, b"
	// lateErrorQuery fails after it has emitted many batches.
	lateErrorQuery = "UNWIND range(50000, 0, -1) AS x WITH x ORDER BY x DESC RETURN 1 / x"
)

type testServer struct {
	*service.Service
	boltAddress, httpURL string
	client               *http.Client
	// stop drains the server, and returns when it has ended.
	stop func()
}

// startServer serves engine on free loopback ports until the test ends. configure may change the default test configuration.
func startServer(t testing.TB, engine *quiver.Engine, configure ...func(*service.Config, *server.NetworkConfig)) *testServer {
	config := service.Config{
		Engine: engine, Password: password, Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Limits: service.Limits{
			QueryTimeout: serverTimeout, LoginTimeout: serverTimeout, IdleTimeout: serverTimeout,
			MaxConcurrentQueries: 4, MaxQueuedQueries: 1000, MaxConnections: 1000, MaxMessageBytes: 1 << 20,
		},
	}
	network := server.NetworkConfig{BoltAddress: "127.0.0.1:0", HTTPAddress: "127.0.0.1:0", MaxConnections: 1000}
	for _, change := range configure {
		change(&config, &network)
	}
	listeners := must.Get(server.Listen(network))
	s := &testServer{
		Service: service.New(config), client: &http.Client{Transport: &http.Transport{}},
		boltAddress: listeners.Bolt.Addr().String(), httpURL: "http://" + listeners.HTTP.Addr().String(),
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		tools := mcp.NewServer(s.Service, mcp.Limits{MaxRows: 10, MaxBytes: 2000}, "test")
		done <- server.Serve(ctx, s.Service, tools, listeners, must.Timeout)
	}()
	s.stop = sync.OnceFunc(func() {
		s.client.CloseIdleConnections()
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.stop)
	return s
}

// newRequest returns an authenticated request. headers alternates names and values.
func (s *testServer) newRequest(ctx context.Context, method, path, body string, headers ...string) *http.Request {
	request := must.Get(http.NewRequestWithContext(ctx, method, s.httpURL+path, strings.NewReader(body)))
	request.SetBasicAuth(service.UserName, password)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	return request
}

// sendRequest returns the response's status code and body as one string.
func (s *testServer) sendRequest(t testing.TB, method, path, body string, headers ...string) string {
	t.Helper()
	response, err := s.client.Do(s.newRequest(t.Context(), method, path, body, headers...))
	must.Succeed(t, err)
	defer response.Body.Close()
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(must.Get(io.ReadAll(response.Body)))))
}

func (s *testServer) waitForMetric(t testing.TB, name string, expected int) {
	t.Helper()
	line := fmt.Sprintf("%s %d\n", name, expected)
	must.WaitUntil(t, line, func() bool {
		var metrics strings.Builder
		s.Metrics.Write(&metrics)
		return strings.Contains(metrics.String(), line)
	})
}

func checkContains(t testing.TB, got string, expectedParts ...string) {
	t.Helper()
	for _, expected := range expectedParts {
		if !strings.Contains(got, expected) {
			t.Errorf("expected %s in: %.1000s", expected, got)
		}
	}
}

// newNodeConfig returns a graph with the nodes :N of the file at path.
func newNodeConfig(path string) quiver.Config {
	return quiver.Config{Nodes: []quiver.NodeTable{{Labels: []string{"N"}, Key: "id", Source: quiver.Source{Path: path}}}}
}
