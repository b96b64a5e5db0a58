package main

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
	"github.com/quivergraph/quiver/internal/server/mcp"
	"github.com/quivergraph/quiver/internal/server/service"
)

const (
	defaultServerQueryTimeout = time.Minute
	loginTimeout              = 10 * time.Second
	defaultMaxMessageBytes    = 16 << 20
	defaultMaxResultBytes     = 64 << 10
)

// serviceFlags are the flags that serve and mcp share.
type serviceFlags struct {
	engine                                          engineFlags
	limits                                          service.Limits
	refreshInterval                                 time.Duration
	queryMemoryLimit, maxMessageSize, maxResultSize byteSize
	maxResultRows                                   int
}

// registerFlags adds the flags to a command that already has the engine's.
func (f *serviceFlags) registerFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.Lookup("timeout").Usage += " (default when serving: 1m)"
	flags.DurationVar(&f.refreshInterval, "refresh", 0, "check the sources for changes this often, such as 30s")
	flags.Var(&f.queryMemoryLimit, "query-memory-limit", "memory for one query (default: half of --memory-limit)")
	flags.IntVar(&f.limits.MaxConcurrentQueries, "max-queries", 0, "queries that run at once (default: 4 per core)")
	flags.IntVar(&f.limits.MaxQueuedQueries, "max-queue", 1000, "queries that wait for those; further ones are rejected")
	flags.IntVar(&f.maxResultRows, "mcp-max-rows", 200, "rows in an MCP result")
	flags.Var(&f.maxResultSize, "mcp-max-size", "the size of an MCP result's rows (default 64KiB)")
}

// runService opens config's graph, refreshes it if that was requested, and calls serve with a service for it.
func (f *serviceFlags) runService(
	ctx context.Context, command *cobra.Command, config quiver.Config, serviceConfig service.Config,
	serve func(context.Context, *service.Service) error,
) error {
	if f.refreshInterval < 0 || f.limits.MaxConcurrentQueries < 0 || f.limits.MaxQueuedQueries < 0 || f.maxResultRows < 1 {
		return newUsageError("--refresh, --max-queries and --max-queue cannot be negative, and --mcp-max-rows must be above 0")
	}
	queryMemoryLimit := cmp.Or(f.queryMemoryLimit.bytes, cmp.Or(f.engine.memoryLimit.bytes, quiver.DefaultMemoryLimit())/2)
	engine, err := f.engine.openEngine(ctx, config, terminal.NewProgress(command.ErrOrStderr()), quiver.WithQueryMemoryLimit(queryMemoryLimit))
	if err != nil {
		return err
	}
	defer engine.Close()
	report.WriteWarnings(command.ErrOrStderr(), engine.Stats())

	limits := f.limits
	limits.QueryTimeout = cmp.Or(f.engine.timeout, defaultServerQueryTimeout)
	limits.LoginTimeout = loginTimeout
	limits.MaxConcurrentQueries = cmp.Or(limits.MaxConcurrentQueries, 4*runtime.GOMAXPROCS(0))
	limits.MaxMessageBytes = cmp.Or(f.maxMessageSize.bytes, defaultMaxMessageBytes)
	serviceConfig.Engine, serviceConfig.Limits = engine, limits
	serviceConfig.Logger = slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
	svc := service.New(serviceConfig)

	var refresher sync.WaitGroup
	defer refresher.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if f.refreshInterval > 0 {
		refresher.Go(func() { svc.RefreshPeriodically(ctx, f.refreshInterval) })
	}
	return serve(ctx, svc)
}

func (f *serviceFlags) newToolServer(svc *service.Service) *mcp.Server {
	limits := mcp.Limits{MaxRows: f.maxResultRows, MaxBytes: int(cmp.Or(f.maxResultSize.bytes, defaultMaxResultBytes))}
	return mcp.NewServer(svc, limits, getVersion())
}
