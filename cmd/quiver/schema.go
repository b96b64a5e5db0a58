package main

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

type schemaCommand struct {
	engine engineFlags
	format string
}

func newSchemaCommand() *cobra.Command {
	var s schemaCommand
	command := &cobra.Command{
		Use:   "schema [flags]",
		Short: "Show a graph's labels, relationships, properties and counts",
		Long: `Show a graph's labels, relationship patterns, property types and counts, and the rows that were skipped.
The format mermaid is a diagram, and prompt is compact text for a language model.`,
		Example: `  quiver schema -g graph.yaml
  quiver schema -g graph.yaml --format mermaid > graph.mmd`,
		Args: cobra.NoArgs,
		RunE: wrapRunErrors(s.run),
	}
	command.Flags().StringVar(&s.format, "format", report.SchemaFormats[0], strings.Join(report.SchemaFormats, ", "))
	s.engine.register(command)
	return command
}

func (s *schemaCommand) run(command *cobra.Command, _ []string) error {
	write, err := report.GetSchemaWriter(s.format)
	if err != nil {
		return usageError{err}
	}
	ctx, stop := withInterrupt(command.Context())
	defer stop()
	graph, err := s.engine.describeGraph(ctx, command.ErrOrStderr())
	if err != nil {
		return err
	}
	return write(command.OutOrStdout(), graph)
}

// describeGraph opens the graph, checks and counts every table, and closes it.
func (f *engineFlags) describeGraph(ctx context.Context, stderr io.Writer) (graph report.Graph, _ error) {
	config, err := f.loadConfig()
	if err != nil {
		return graph, err
	}
	progress := terminal.NewProgress(stderr)
	err = f.runWithTimeout(ctx, func(ctx context.Context) error {
		engine, err := f.openEngine(ctx, config, progress, quiver.WithLazyIndexes(true))
		if err != nil {
			return err
		}
		defer engine.Close()
		progress.Start("counting")
		defer progress.Stop()
		graph.Schema, err = engine.Schema(ctx)
		graph.Stats = engine.Stats()
		return err
	})
	return graph, err
}
