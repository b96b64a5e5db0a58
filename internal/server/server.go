// Package server runs the Bolt and HTTP servers of one engine, from listening to a graceful shutdown.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/quivergraph/quiver/internal/server/bolt"
	"github.com/quivergraph/quiver/internal/server/explorer"
	"github.com/quivergraph/quiver/internal/server/httpapi"
	"github.com/quivergraph/quiver/internal/server/mcp"
	"github.com/quivergraph/quiver/internal/server/service"
)

// NetworkConfig says where to listen. An empty address disables its protocol.
type NetworkConfig struct {
	BoltAddress, HTTPAddress string
	TLS                      *tls.Config
	// AllowUnencrypted permits an address other than loopback without TLS.
	AllowUnencrypted bool
	MaxConnections   int
}

// Listeners are the bound ports. Either may be nil.
type Listeners struct{ Bolt, HTTP net.Listener }

// Listen binds the ports, so that a wrong address fails before the graph is opened. The caller closes the listeners.
func Listen(config NetworkConfig) (listeners Listeners, err error) {
	if listeners.Bolt, err = config.listenOn(config.BoltAddress, "--bolt"); err != nil {
		return listeners, err
	}
	if listeners.HTTP, err = config.listenOn(config.HTTPAddress, "--http"); err != nil {
		listeners.Close()
	}
	return listeners, err
}

func (config NetworkConfig) listenOn(address, flag string) (net.Listener, error) {
	if address == "" {
		return nil, nil
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if !resolved.IP.IsLoopback() && config.TLS == nil && !config.AllowUnencrypted {
		return nil, fmt.Errorf("%s %s is not a loopback address, so the password and the data would cross the network in the clear; "+
			"set --tls-cert and --tls-key, or --unencrypted", flag, address)
	}
	tcpListener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	listener := netutil.LimitListener(tcpListener, config.MaxConnections)
	if config.TLS != nil {
		listener = tls.NewListener(listener, config.TLS)
	}
	return listener, nil
}

// Close closes both listeners.
func (l Listeners) Close() {
	for _, listener := range []net.Listener{l.Bolt, l.HTTP} {
		if listener != nil {
			listener.Close()
		}
	}
}

const (
	maxHeaderBytes = 64 << 10
	// closeTimeout is for writing the end of responses whose queries have finished.
	closeTimeout = time.Second
)

// Serve runs until ctx is canceled. Then it rejects new queries, waits up to drainTimeout for the others, and closes all connections.
func Serve(ctx context.Context, s *service.Service, tools *mcp.Server, listeners Listeners, drainTimeout time.Duration) error {
	connectionCtx, closeConnections := context.WithCancel(context.WithoutCancel(ctx))
	defer closeConnections()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	httpServer := &http.Server{
		Handler:           httpapi.NewHandler(s, tools.NewHTTPHandler(), explorer.NewHandler()),
		BaseContext:       func(net.Listener) context.Context { return connectionCtx },
		ReadHeaderTimeout: s.Limits.LoginTimeout,
		IdleTimeout:       s.Limits.IdleTimeout,
		// The deadline also cancels the request's context, so it must leave time for the query.
		ReadTimeout:    s.Limits.IdleTimeout + s.Limits.QueryTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(s.Logger.Handler(), slog.LevelWarn),
	}
	var servers sync.WaitGroup
	var httpErr error
	if listeners.Bolt != nil {
		servers.Go(func() { bolt.NewServer(s).Serve(connectionCtx, listeners.Bolt) })
	}
	if listeners.HTTP != nil {
		servers.Go(func() {
			defer stop()
			if err := httpServer.Serve(listeners.HTTP); !errors.Is(err, http.ErrServerClosed) {
				httpErr = err
			}
		})
	}
	<-ctx.Done()

	drainCtx, cancelDrain := context.WithTimeout(connectionCtx, drainTimeout)
	defer cancelDrain()
	s.Drain(drainCtx)
	closeCtx, cancelClose := context.WithTimeout(connectionCtx, closeTimeout)
	defer cancelClose()
	_ = httpServer.Shutdown(closeCtx) // Close ends whatever remains
	httpServer.Close()
	listeners.Close()
	closeConnections()
	servers.Wait()
	return httpErr
}
