package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

type sqlCommand struct {
	engine               engineFlags
	params               paramFlags
	file, dialect        string
	tables               []string
	checks, metadataOnly bool
}

func newSQLCommand() *cobra.Command {
	var s sqlCommand
	command := &cobra.Command{
		Use:   "sql [flags] [CYPHER]",
		Short: "Translate one query to Spark SQL",
		Long: `Translate one query, given as an argument, in a file or on standard input, to a SELECT that returns the same rows on Spark.
It reads only the tables' metadata. A query that Spark would answer differently is an error.`,
		Example: `  quiver sql -g graph.yaml --dialect spark 'MATCH (p:Person) RETURN p.name LIMIT 5'
  quiver sql -g graph.yaml --table Person=crm.people --param id=7 -f report.cypher > report.sql`,
		Args: checkQueryArgs,
		RunE: wrapRunErrors(s.run),
	}
	flags := command.Flags()
	flags.SortFlags = false
	s.engine.registerGraph(command)
	flags.StringVar(&s.dialect, "dialect", "spark", "the SQL dialect, which must be spark")
	flags.StringVarP(&s.file, "file", "f", "", "read the query from a `file`")
	s.params.register(command)
	flags.StringArrayVar(&s.tables, "table", nil, "read a table of the graph from a Spark table or view, as `NAME=SQL_NAME`")
	flags.BoolVar(&s.checks, "checks", true, "make the SQL fail on data that breaks the graph's rules, such as a repeated key")
	flags.BoolVar(&s.metadataOnly, "metadata-only", true, "with false, open the graph as a query does, which reads its label columns")
	s.engine.registerLenient(command)
	return command
}

func (s *sqlCommand) run(command *cobra.Command, args []string) error {
	if s.dialect != "spark" {
		return newUsageError("--dialect must be spark, not %q", s.dialect)
	}
	options := []quiver.SQLOption{quiver.WithSQLChecks(s.checks)}
	for _, assignment := range s.tables {
		name, sqlName, found := strings.Cut(assignment, "=")
		if !found {
			return newUsageError("--table takes NAME=SQL_NAME, not %q", assignment)
		}
		options = append(options, quiver.WithSQLTable(name, sqlName))
	}
	config, text, params, err := loadQuery(command, &s.engine, &s.params, s.file, args)
	if err != nil {
		return err
	}
	ctx, stop := withInterrupt(command.Context())
	defer stop()
	engine, err := s.engine.openEngine(ctx, config, terminal.NewProgress(command.ErrOrStderr()),
		quiver.WithLazyIndexes(true), quiver.WithMetadataOnly(s.metadataOnly))
	if err != nil {
		return err
	}
	defer engine.Close()
	sql, err := engine.SQL(ctx, text, params, options...)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(command.OutOrStdout(), sql)
	return err
}
