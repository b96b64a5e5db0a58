package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/atomicfile"
	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

type queryCommand struct {
	engine     engineFlags
	params     paramFlags
	output     outputFlags
	file, path string
}

func newQueryCommand() *cobra.Command {
	var q queryCommand
	command := &cobra.Command{
		Use:   "query [flags] [CYPHER]",
		Short: "Run one query",
		Long: `Run one query, given as an argument, in a file or on standard input.
Start it with EXPLAIN to see its plan, or with PROFILE to see the plan's actual rows and times.`,
		Example: `  quiver query -g graph.yaml 'MATCH (p:Person) RETURN p.name LIMIT 5'
  quiver query -g graph.yaml --param id=7 'MATCH (:Person {id: $id})-[:KNOWS]->(f) RETURN f'
  quiver query -g graph.yaml -f report.cypher -o report.parquet`,
		Args: checkQueryArgs,
		RunE: wrapRunErrors(q.run),
	}
	command.Flags().StringVarP(&q.file, "file", "f", "", "read the query from a `file`")
	q.params.register(command)
	command.Flags().StringVarP(&q.path, "output", "o", "", "write the result to a `file`, whose extension selects the default format")
	q.output.register(command, output.Names)
	q.engine.register(command)
	return command
}

func (q *queryCommand) run(command *cobra.Command, args []string) error {
	out, stderr := command.OutOrStdout(), command.ErrOrStderr()
	toFile := q.path != "" && q.path != "-"
	if err := q.output.checkFormat(!toFile && terminal.IsTerminal(out)); err != nil {
		return err
	}
	config, text, params, err := loadQuery(command, &q.engine, &q.params, q.file, args)
	if err != nil {
		return err
	}
	ctx, stop := withInterrupt(command.Context())
	defer stop()
	writeResult := func(out io.Writer) error {
		return q.engine.runWithTimeout(ctx, func(ctx context.Context) error {
			return q.executeQuery(ctx, out, stderr, config, text, params)
		})
	}
	if !toFile {
		return writeResult(out)
	}
	file, err := q.createOutputFile(ctx, config)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := writeResult(file.File); err != nil {
		return err
	}
	return file.Commit()
}

// createOutputFile creates the file that -o names. It fails if that would modify an input of the query.
func (q *queryCommand) createOutputFile(ctx context.Context, config quiver.Config) (*atomicfile.File, error) {
	if q.output.Format = cmp.Or(q.output.Format, output.DetectFormat(q.path)); q.output.Format == "" {
		return nil, newUsageError("the extension of %s does not identify an output format; add --format", q.path)
	}
	graphFile, _ := q.engine.getGraphPath()
	if info, err := os.Stat(graphFile); err == nil && info.IsDir() {
		graphFile = filepath.Join(graphFile, quiver.GraphFileName)
	}
	inputs := append([]string{graphFile, q.file}, listSourcePaths(config)...)
	if input := atomicfile.FindOverlap(ctx, q.path, inputs); input != "" {
		return nil, fmt.Errorf("refusing to write %s: that would change %s, which is a source of this query", q.path, input)
	}
	return atomicfile.Create(q.path)
}

func (q *queryCommand) executeQuery(
	ctx context.Context, out, stderr io.Writer, config quiver.Config, text string, params quiver.Params,
) error {
	progress := terminal.NewProgress(stderr)
	engine, err := q.engine.openEngine(ctx, config, progress, quiver.WithLazyIndexes(true))
	if err != nil {
		return err
	}
	defer engine.Close()
	progress.Start("running")
	defer progress.Stop()
	result, err := engine.Query(ctx, text, params, q.output.QueryOptions()...)
	if err != nil {
		return err
	}
	if err := q.output.Write(out, result, progress); err != nil {
		return err
	}
	report.WriteNotices(stderr, result)
	report.WriteWarnings(stderr, engine.Stats())
	return nil
}
