package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver/internal/frontend/atomicfile"
	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

type indexCommand struct{ engine engineFlags }

func newIndexCommand() *cobra.Command {
	var x indexCommand
	command := &cobra.Command{
		Use:   "index [flags]",
		Short: "Build or update a graph's stored indexes",
		Long: `Build or update a graph's indexes, and store them in its index_directory: by default .quiver beside the graph file.
Every later command maps them instead of reading the sources. The directory is a cache, and can be deleted at any time.`,
		Example: `  quiver index -g graph.yaml`,
		Args:    cobra.NoArgs,
		RunE:    wrapRunErrors(x.run),
	}
	x.engine.register(command)
	return command
}

func (x *indexCommand) run(command *cobra.Command, _ []string) error {
	config, err := x.engine.loadConfig()
	if err != nil {
		return err
	}
	ctx, stop := withInterrupt(command.Context())
	defer stop()
	// A directory source ignores a subdirectory whose name starts with a dot or an underscore.
	if directory := config.IndexDirectory; strings.IndexAny(filepath.Base(directory), "._") != 0 {
		if source := atomicfile.FindOverlap(ctx, directory, listSourcePaths(config)); source != "" {
			return fmt.Errorf("refusing to store indexes in %s: that would change the source %s; set another index_directory", directory, source)
		}
	}
	progress := terminal.NewProgress(command.ErrOrStderr())
	return x.engine.runWithTimeout(ctx, func(ctx context.Context) error {
		engine, err := x.engine.openEngine(ctx, config, progress)
		if err != nil {
			return err
		}
		defer engine.Close()
		progress.Start("storing the indexes")
		err = engine.StoreIndexes(ctx)
		if progress.Stop(); err != nil {
			return err
		}
		stats := engine.Stats()
		stats.Notices = nil // they describe the file that was just replaced
		report.WriteWarnings(command.ErrOrStderr(), stats)
		nodes, relationships := report.CountElements(stats)
		report.WriteLine(command.OutOrStdout(), "Stored the indexes of %s and %s in %s",
			output.FormatCount(nodes, "node"), output.FormatCount(relationships, "relationship"), config.IndexDirectory)
		return nil
	})
}
