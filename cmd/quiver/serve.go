package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/server"
	"github.com/quivergraph/quiver/internal/server/service"
)

const passwordVariable = "QUIVER_PASSWORD"

type serveCommand struct {
	serviceFlags
	network                      server.NetworkConfig
	certificatePath, keyPath     string
	allowedHosts, allowedOrigins []string
	drainTimeout                 time.Duration
	opensBrowser                 bool
}

func newServeCommand() *cobra.Command {
	var s serveCommand
	command := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Serve the graph over Bolt, HTTP and MCP, with a page that draws it",
		Long: "Serve the graph to Neo4j's drivers and tools, to HTTP and MCP clients, and to the explorer page.\n" +
			"The user is neo4j. The password is $" + passwordVariable + ", or else it is generated and printed.",
		Example: `  quiver serve -g graph.yaml --open
  quiver serve -g graph.yaml --refresh 30s`,
		Args: cobra.NoArgs,
		RunE: wrapRunErrors(func(command *cobra.Command, _ []string) error {
			config, err := s.engine.loadConfig()
			if err != nil {
				return err
			}
			ctx, stop := withInterrupt(command.Context())
			defer stop()
			return s.serveGraph(ctx, command, config)
		}),
	}
	s.engine.register(command)
	s.registerFlags(command)
	return command
}

func (s *serveCommand) registerFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&s.network.BoltAddress, "bolt", "127.0.0.1:7687", "the Bolt `address`; empty to disable it")
	flags.StringVar(&s.network.HTTPAddress, "http", "127.0.0.1:7474", "the `address` of the page, the Query API and MCP; empty to disable it")
	flags.BoolVar(&s.opensBrowser, "open", false, "open the page in a browser, and sign it in")
	flags.StringVar(&s.certificatePath, "tls-cert", "", "a PEM certificate `file`, which enables TLS on both ports")
	flags.StringVar(&s.keyPath, "tls-key", "", "the certificate's PEM key `file`")
	flags.BoolVar(&s.network.AllowUnencrypted, "unencrypted", false, "allow an address other than loopback without TLS")
	flags.StringSliceVar(&s.allowedHosts, "allow-host", nil, "a DNS `name` by which HTTP and WebSocket clients may reach the server")
	flags.StringSliceVar(&s.allowedOrigins, "allow-origin", nil, "the `origin` of another web page that may connect")
	flags.IntVar(&s.limits.MaxConnections, "max-connections", 1000, "open connections on each port")
	flags.DurationVar(&s.limits.IdleTimeout, "idle-timeout", 10*time.Minute, "close a connection that neither sends nor reads for this long")
	flags.Var(&s.maxMessageSize, "max-message-size", "the largest Bolt message or HTTP body (default 16MiB)")
	flags.DurationVar(&s.drainTimeout, "drain-timeout", 30*time.Second, "how long a shutdown waits for running queries")
	s.serviceFlags.registerFlags(command)
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// serveGraph opens config's graph, and serves it until ctx is canceled.
func (s *serveCommand) serveGraph(ctx context.Context, command *cobra.Command, config quiver.Config) error {
	switch {
	case s.limits.MaxConnections < 1 || s.limits.IdleTimeout <= 0:
		return newUsageError("--max-connections and --idle-timeout must be above 0")
	case s.network.HTTPAddress == "" && (s.network.BoltAddress == "" || s.opensBrowser):
		return newUsageError("--http can be empty only with --bolt, and without --open")
	}
	if s.certificatePath != "" {
		certificate, err := tls.LoadX509KeyPair(s.certificatePath, s.keyPath)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		s.network.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
		s.allowedHosts = append(s.allowedHosts, certificate.Leaf.DNSNames...)
	}
	s.network.MaxConnections = s.limits.MaxConnections
	listeners, err := server.Listen(s.network)
	if err != nil {
		return err
	}
	defer listeners.Close()
	serviceConfig := service.Config{
		Password: cmp.Or(os.Getenv(passwordVariable), rand.Text()), AllowedHosts: s.allowedHosts, AllowedOrigins: s.allowedOrigins,
	}
	return s.runService(ctx, command, config, serviceConfig, func(ctx context.Context, svc *service.Service) error {
		s.announceServer(command, svc, listeners)
		return server.Serve(ctx, svc, s.newToolServer(svc), listeners, s.drainTimeout)
	})
}

// announceServer prints the addresses and the credentials, and opens the browser if that was requested.
func (s *serveCommand) announceServer(command *cobra.Command, svc *service.Service, listeners server.Listeners) {
	out, boltScheme, httpScheme := command.OutOrStdout(), "bolt", "http"
	if s.network.TLS != nil {
		boltScheme, httpScheme = "bolt+s", "https"
	}
	if listeners.Bolt != nil {
		report.WriteLine(out, "Bolt:     %s", formatURL(boltScheme, listeners.Bolt))
	}
	if listeners.HTTP != nil {
		report.WriteLine(out, "Explorer: %s/", formatURL(httpScheme, listeners.HTTP))
	}
	report.WriteLine(out, "User:     %s", service.UserName)
	if os.Getenv(passwordVariable) == "" {
		report.WriteLine(out, "Password: %s", svc.Password)
	} else {
		report.WriteLine(out, "Password: the value of %s", passwordVariable)
	}
	if s.opensBrowser {
		go func() { // some launchers return only when the browser exits
			if err := browser.OpenURL(formatURL(httpScheme, listeners.HTTP) + "/#token=" + svc.NewLoginToken()); err != nil {
				svc.Logger.Warn("cannot open a browser; visit the explorer's address", "error", err)
			}
		}()
	}
}

func formatURL(scheme string, listener net.Listener) string {
	if address := listener.Addr().(*net.TCPAddr); address.IP.IsUnspecified() {
		return fmt.Sprintf("%s://localhost:%d", scheme, address.Port)
	}
	return scheme + "://" + listener.Addr().String()
}
