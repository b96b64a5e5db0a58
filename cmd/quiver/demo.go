package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
	"github.com/quivergraph/quiver/socialgraph"
)

var demoQueries = []benchCase{
	{name: "Who has the most followers?", query: `MATCH (p:Person)<-[:FOLLOWS]-(fan:Person)
RETURN p.id AS id, p.name AS name, count(fan) AS followers ORDER BY followers DESC, id LIMIT 3`},
	{name: "Where do the tennis players live?",
		query: `MATCH (:Interest {interest: 'Tennis'})<-[:HAS_INTEREST]-(p:Person)-[:LIVES_IN]->(c:City)
RETURN c.city AS city, c.country AS country, count(p) AS players ORDER BY players DESC, city LIMIT 3`},
	{name: "How are two people linked?", query: `MATCH path = shortestPath((:Person {id: 1})-[:FOLLOWS*]-(:Person {id: 2}))
RETURN [p IN nodes(path) | p.name] AS chain`},
	{name: "How many chains of two follows are there?", query: `MATCH (:Person)-[:FOLLOWS]->(:Person)-[:FOLLOWS]->(:Person)
RETURN count(*) AS chains`},
}

type demoCommand struct {
	serveCommand
	isServing       bool
	graph           socialgraph.Options
	outputDirectory string
}

func newDemoCommand() *cobra.Command {
	var d demoCommand
	command := &cobra.Command{
		Use:   "demo [flags]",
		Short: "Generate a sample graph and query it",
		Long:  "Generate a fictional social graph in a temporary directory, and show a few queries, their times and a plan.",
		Example: `  quiver demo
  quiver demo --serve
  quiver demo --people 1000000 --keep social`,
		Args: cobra.NoArgs,
		RunE: wrapRunErrors(d.run),
	}
	flags := command.Flags()
	flags.IntVar(&d.graph.People, "people", 100_000, "the number of people")
	flags.Int64Var(&d.graph.Follows, "follows", 0, "the approximate number of follows (default: 24 for each person)")
	flags.Uint64Var(&d.graph.Seed, "seed", 0, "the random seed")
	flags.StringVar(&d.outputDirectory, "keep", "", "write the graph to this `directory`, and keep it")
	flags.BoolVar(&d.isServing, "serve", false, "serve the graph, and open the explorer page; this enables the flags of quiver serve")
	d.engine.registerSettings(command)
	d.registerFlags(command)
	return command
}

func (d *demoCommand) run(command *cobra.Command, _ []string) (err error) {
	if d.graph.People < 2 || d.graph.Follows < 0 {
		return newUsageError("--people must be at least 2, and --follows cannot be negative")
	}
	ctx, stop := withInterrupt(command.Context())
	defer stop()
	dir := d.outputDirectory
	if dir == "" {
		if dir, err = os.MkdirTemp("", "quiver-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	out, progress := command.OutOrStdout(), terminal.NewProgress(command.ErrOrStderr())
	config, err := d.generateGraph(ctx, dir, progress)
	if err != nil {
		return err
	}
	if d.isServing {
		d.opensBrowser = d.opensBrowser || !command.Flags().Changed("open")
		return d.serveGraph(ctx, command, config)
	}
	engine, err := d.openGraph(ctx, out, config, progress)
	if err != nil {
		return err
	}
	defer engine.Close()
	for _, c := range demoQueries {
		m, err := d.engine.measureCase(ctx, engine, c)
		if err != nil {
			return err
		}
		title := fmt.Sprintf("%s  (%.3f ms)", c.name, toMilliseconds(m.median))
		if err := showQuery(ctx, out, engine, title, c.query, progress); err != nil {
			return err
		}
	}
	explain := "EXPLAIN " + demoQueries[len(demoQueries)-1].query
	if err := showQuery(ctx, out, engine, "How was that last one answered?", explain, progress); err != nil {
		return err
	}
	hint := "To try your own queries, keep the graph: quiver demo --keep social"
	if d.outputDirectory != "" {
		hint = "Try your own: quiver shell -g " + quoteShellArg(d.outputDirectory)
	}
	_, err = fmt.Fprintf(out, "\n%s\n", hint)
	return err
}

// generateGraph writes the graph to dir and returns its configuration.
func (d *demoCommand) generateGraph(ctx context.Context, dir string, progress *terminal.Progress) (quiver.Config, error) {
	progress.Start("generating")
	d.graph.Progress = progress.Report
	err := socialgraph.Write(ctx, dir, d.graph)
	progress.Stop()
	if err != nil {
		return quiver.Config{}, fmt.Errorf("generating the graph: %w", err)
	}
	return quiver.LoadConfig(dir)
}

// openGraph opens the generated graph, and reports its size.
func (d *demoCommand) openGraph(ctx context.Context, out io.Writer, config quiver.Config, progress *terminal.Progress) (*quiver.Engine,
	error) {
	start := time.Now()
	engine, err := d.engine.openEngine(ctx, config, progress)
	if err != nil {
		return nil, err
	}
	elapsed := time.Since(start)
	nodes, relationships := report.CountElements(engine.Stats())
	fmt.Fprintf(out, "Generated %s nodes and %s relationships as Parquet files, and opened them in %.0f ms.\n",
		humanize.Comma(nodes), humanize.Comma(relationships), toMilliseconds(elapsed))
	return engine, nil
}

func showQuery(ctx context.Context, out io.Writer, engine *quiver.Engine, title, query string, progress *terminal.Progress) error {
	fmt.Fprintf(out, "\n== %s\n%s\n\n", title, query)
	result, err := engine.Query(ctx, query, nil, output.Output{}.QueryOptions()...)
	if err != nil {
		return err
	}
	return output.Output{}.Write(out, result, progress)
}
