package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

// engineFlags are the flags of every command that opens a graph.
type engineFlags struct {
	graph                    string
	csr, lenient             bool
	threads                  uint16
	memoryLimit, columnCache byteSize
	timeout                  time.Duration
}

// register adds -g and the engine's settings to a command.
func (f *engineFlags) register(command *cobra.Command) {
	f.registerGraph(command)
	f.registerSettings(command)
}

func (f *engineFlags) registerGraph(command *cobra.Command) {
	command.Flags().StringVarP(&f.graph, "graph", "g", "",
		"the graph `file`, or a directory that contains graph.yaml (default: the current directory)")
}

func (f *engineFlags) registerSettings(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.csr, "csr", true, "keep adjacency indexes; with --csr=false every hop is a join")
	flags.Uint16Var(&f.threads, "threads", 0, "the maximum number of `workers` for a query (default: one per core)")
	flags.Var(&f.memoryLimit, "memory-limit",
		"memory for indexes, cached columns and queries, such as 2GiB (default: half of system memory)")
	flags.Var(&f.columnCache, "column-cache",
		"memory for cached columns; 0 disables the cache (default: the unused part of --memory-limit)")
	flags.DurationVar(&f.timeout, "timeout", 0, "stop a query after this long, such as 5s")
	f.registerLenient(command)
}

func (f *engineFlags) registerLenient(command *cobra.Command) {
	command.Flags().BoolVar(&f.lenient, "lenient", false, "an unknown label, type or property is an empty match or null, not an error")
}

// getGraphPath returns the value of -g, or the graph file in the current directory.
func (f *engineFlags) getGraphPath() (string, error) {
	if f.graph != "" {
		return f.graph, nil
	}
	if _, err := os.Stat(quiver.GraphFileName); err != nil {
		return "", newUsageError("name a graph with -g; there is no %s in this directory, and quiver init can draft one",
			quiver.GraphFileName)
	}
	return quiver.GraphFileName, nil
}

func (f *engineFlags) loadConfig() (quiver.Config, error) {
	path, err := f.getGraphPath()
	if err != nil {
		return quiver.Config{}, err
	}
	config, err := quiver.LoadConfig(path)
	if info, _ := os.Stat(path); errors.Is(err, fs.ErrNotExist) && info != nil && info.IsDir() {
		err = fmt.Errorf("%w; to draft one, run: quiver init %s", err, quoteShellArg(path))
	}
	return config, err
}

// openEngine opens an engine with the flags' settings plus extraOptions, and configures the garbage collector for its memory limit.
func (f *engineFlags) openEngine(
	ctx context.Context, config quiver.Config, progress *terminal.Progress, extraOptions ...quiver.Option,
) (*quiver.Engine, error) {
	if f.timeout < 0 || f.memoryLimit.isSet && f.memoryLimit.bytes == 0 {
		return nil, newUsageError("--timeout and --memory-limit must be above 0")
	}
	limit := f.memoryLimit.bytes
	if limit == 0 {
		limit = quiver.DefaultMemoryLimit()
	}
	tuneRuntime(limit)
	options := []quiver.Option{
		quiver.WithCSR(f.csr), quiver.WithThreads(int(f.threads)), quiver.WithMemoryLimit(limit),
		quiver.WithLenient(f.lenient), quiver.WithProgress(progress.Report),
	}
	if f.columnCache.isSet {
		options = append(options, quiver.WithColumnCache(f.columnCache.bytes))
	}
	progress.Start("opening the graph")
	defer progress.Stop()
	return quiver.Open(ctx, config, append(options, extraOptions...)...)
}

// tuneRuntime makes garbage collection infrequent, because most runs are short, and sets the soft memory limit to 1.5 times engineLimit.
// GOGC and GOMEMLIMIT take precedence.
func tuneRuntime(engineLimit int64) {
	const gcPercent, minHeadroom = 400, 64 << 20
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(engineLimit + max(engineLimit/2, minHeadroom))
	}
}

// runWithTimeout runs operation under --timeout, and names the flag in a timeout error.
func (f *engineFlags) runWithTimeout(ctx context.Context, operation func(context.Context) error) error {
	if f.timeout <= 0 {
		return operation(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	err := operation(ctx)
	if errors.Is(err, quiver.ErrTimeout) {
		return fmt.Errorf("%w after %s (--timeout)", err, f.timeout)
	}
	return err
}

func listSourcePaths(config quiver.Config) (paths []string) {
	for _, table := range config.Nodes {
		paths = append(paths, table.Source.Path)
	}
	for _, table := range config.Relationships {
		paths = append(paths, table.Source.Path)
	}
	return paths
}
