// Package bolt serves Neo4j's Bolt protocol, versions 5.0 to 5.4, over TCP and WebSocket on one port.
package bolt

import (
	"bufio"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/quivergraph/quiver/internal/query/arrowresult"
	"github.com/quivergraph/quiver/internal/server/service"
)

// Server accepts Bolt connections.
type Server struct {
	service         *service.Service
	connectionCount atomic.Int64
}

// NewServer returns a server that runs queries on s.
func NewServer(s *service.Service) *Server { return &Server{service: s} }

func (s *Server) newConnectionID() string {
	return "bolt-" + strconv.FormatInt(s.connectionCount.Add(1), 10)
}

// Serve accepts connections until listener is closed, and returns when all have ended. Canceling ctx closes them.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	ctx = arrowresult.WithIntegerIDs(ctx)
	var connections sync.WaitGroup
	defer connections.Wait()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // such as too many open files, which passes
			s.service.Logger.Warn("cannot accept a Bolt connection", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		connections.Go(func() { s.routeConnection(ctx, conn) })
	}
}

// routeConnection tells Bolt from a WebSocket upgrade by the first byte.
func (s *Server) routeConnection(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	reader := bufio.NewReader(conn)
	timer := time.AfterFunc(s.service.Limits.LoginTimeout, func() { conn.Close() })
	first, err := reader.Peek(1)
	if timer.Stop(); err != nil {
		return
	}
	if first[0] == magic[0] {
		s.serveConnection(ctx, conn, reader)
		return
	}
	single := &singleConnection{Conn: conn, reader: reader, closed: make(chan struct{})}
	upgrader := &http.Server{
		Handler:        http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { s.upgradeConnection(ctx, w, request) }),
		ReadTimeout:    s.service.Limits.LoginTimeout,
		MaxHeaderBytes: maxLoginMessageBytes,
		ErrorLog:       slog.NewLogLogger(s.service.Logger.Handler(), slog.LevelDebug),
	}
	_ = upgrader.Serve(single) // it always ends with the error of the second Accept
}

func (s *Server) upgradeConnection(ctx context.Context, w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Connection", "close") // a successful upgrade replaces it
	if err := s.service.CheckHostAndOrigin(request); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	socket, err := websocket.Accept(w, request, &websocket.AcceptOptions{InsecureSkipVerify: true}) // the origin is checked above
	if err != nil {
		return
	}
	conn := websocket.NetConn(ctx, socket, websocket.MessageBinary)
	s.serveConnection(ctx, conn, bufio.NewReader(conn))
}

// singleConnection is a connection whose first bytes are in reader, and a net.Listener that accepts only it.
type singleConnection struct {
	net.Conn
	reader     *bufio.Reader
	isAccepted bool
	closeOnce  sync.Once
	closed     chan struct{}
}

func (c *singleConnection) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }

func (c *singleConnection) Addr() net.Addr { return c.LocalAddr() }

// Accept returns the connection. The second call waits until it is closed.
func (c *singleConnection) Accept() (net.Conn, error) {
	if c.isAccepted {
		<-c.closed
		return nil, net.ErrClosed
	}
	c.isAccepted = true
	return c, nil
}

func (c *singleConnection) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return c.Conn.Close()
}
