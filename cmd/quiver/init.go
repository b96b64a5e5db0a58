package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/infer"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
	"github.com/quivergraph/quiver/internal/types/value"
)

type initCommand struct{ printOnly bool }

func newInitCommand() *cobra.Command {
	var i initCommand
	command := &cobra.Command{
		Use:   "init [flags] [DIRECTORY]",
		Short: "Draft graph.yaml from the tables in a directory",
		Long: `Draft graph.yaml from the tables in a directory, by default the current one.
Names and values tell which tables are nodes and which are relationships. Guesses are marked, and nothing is overwritten.`,
		Example: `  quiver init exports
  quiver init --print exports | diff exports/graph.yaml -`,
		Args: cobra.MaximumNArgs(1),
		RunE: wrapRunErrors(i.run),
	}
	command.Flags().BoolVar(&i.printOnly, "print", false, "print the draft, and write no file")
	return command
}

func (i *initCommand) run(command *cobra.Command, args []string) error {
	dir := append(args, ".")[0]
	path := filepath.Join(dir, quiver.GraphFileName)
	if info, err := os.Stat(dir); err != nil {
		return err
	} else if !info.IsDir() || strings.EqualFold(filepath.Ext(filepath.Clean(dir)), ".lance") {
		return newUsageError("name the directory that contains the tables: quiver init %s",
			quoteShellArg(filepath.Dir(filepath.Clean(dir))))
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !i.printOnly {
		return fmt.Errorf("%s exists, and was not overwritten; --print shows a new draft", path)
	}
	ctx, stop := withInterrupt(command.Context())
	defer stop()
	out, stderr := command.OutOrStdout(), command.ErrOrStderr()
	progress := terminal.NewProgress(stderr)
	progress.Start("looking for tables")
	graph, err := infer.FromDirectory(ctx, dir, quiver.DefaultMemoryLimit(), progress.Report)
	progress.Stop()
	if err != nil {
		return err
	}
	if i.printOnly {
		_, err := out.Write(graph.YAML())
		return err
	}
	if err := writeNewFile(path, graph.YAML()); err != nil {
		return err
	}
	writeSummary(out, graph)
	report.WriteLine(out, "Wrote %s.", path)
	if err := graph.Check.Err; err != nil {
		return fmt.Errorf("the draft needs a correction: %w", err)
	}
	writeCheck(out, graph.Check.Schema, graph.Check.Stats)
	report.WriteWarnings(stderr, graph.Check.Stats)
	report.WriteLine(stderr, "Next, try:")
	report.WriteLine(stderr, "  quiver query -g %s %s", quoteShellArg(dir), quoteShellArg(suggestQuery(graph)))
	report.WriteLine(stderr, "  quiver shell -g %s", quoteShellArg(dir))
	report.WriteLine(stderr, "  quiver serve -g %s --open", quoteShellArg(dir))
	return nil
}

// writeNewFile creates path, which must not exist, and removes it if the write fails.
func writeNewFile(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("%w; --print shows the draft", err)
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return err
}

// writeSummary lists the doubtful decisions first, and then the tables and the files that were left out.
func writeSummary(w io.Writer, graph *infer.Graph) {
	var entries []string
	addEntry := func(text string, s infer.Source) {
		for _, guess := range s.Guesses {
			report.WriteLine(w, "guess for %s: %s", text, guess)
		}
		if s.Path != "" {
			text += " from " + s.Path
		}
		entries = append(entries, text)
	}
	for _, r := range graph.Questions {
		report.WriteLine(w, "question: does %s hold %s? It is commented out because %s", r.Path, formatPattern(r), r.Doubt)
	}
	for _, n := range graph.Nodes {
		addEntry(formatNodes(n), n.Source)
	}
	for _, r := range graph.Relationships {
		addEntry(formatPattern(r), r.Source)
	}
	for _, entry := range entries {
		report.WriteLine(w, "%s", entry)
	}
	for _, reason := range graph.Skipped {
		report.WriteLine(w, "skipped: %s", reason)
	}
}

func formatNodes(n *infer.Nodes) string {
	var key []string
	for _, name := range append([]string{n.Key}, n.KeyColumns...) {
		if name != "" {
			key = append(key, value.QuoteName(name))
		}
	}
	if key == nil {
		return "(:" + value.QuoteNames(n.Labels) + ")"
	}
	return fmt.Sprintf("(:%s {%s})", value.QuoteNames(n.Labels), strings.Join(key, ", "))
}

func formatPattern(r *infer.Relationships) string {
	format := func(name, column, plural string) string {
		if column != "" {
			return "the " + plural + " in column " + value.QuoteName(column)
		}
		return ":" + value.QuoteName(name)
	}
	return fmt.Sprintf("(%s)-[%s]->(%s)", format(r.From.Label, r.From.LabelColumn, "labels"), format(r.Type, r.TypeColumn, "types"),
		format(r.To.Label, r.To.LabelColumn, "labels"))
}

// writeCheck reports how the draft fits the data: its patterns, its unmatched endpoints, and its labels with no relationships.
func writeCheck(w io.Writer, schema quiver.Schema, stats quiver.Stats) {
	const maxPatternCount = 30
	report.WriteLine(w, "Check:")
	isConnected := map[string]bool{}
	for i, p := range schema.Patterns {
		if p.Count > 0 {
			isConnected[p.From], isConnected[p.To] = true, true
		}
		if i < maxPatternCount {
			report.WriteLine(w, "  (:%s)-[:%s]->(:%s): %d", p.From, value.QuoteName(p.Type), p.To, p.Count)
		} else if i == maxPatternCount {
			report.WriteLine(w, "  and %d more patterns", len(schema.Patterns)-i)
		}
	}
	for _, table := range stats.Relationships {
		if table.Skipped > 0 {
			report.WriteLine(w, "  %s: %.1f%% of the rows have a null or unmatched endpoint", table.Name,
				100*float64(table.Skipped)/float64(table.Rows))
		}
	}
	for _, table := range stats.Nodes {
		if labels := value.QuoteNames(table.Labels); !isConnected[labels] {
			report.WriteLine(w, "  (:%s) has no relationships", labels)
		}
	}
}

func suggestQuery(graph *infer.Graph) string {
	if len(graph.Relationships) == 0 {
		return "MATCH (n) RETURN n LIMIT 5"
	}
	if graph.Relationships[0].TypeColumn != "" {
		return "MATCH ()-[r]->() RETURN type(r), count(*)"
	}
	return "MATCH (a)-[:" + value.QuoteName(graph.Relationships[0].Type) + "]->(b) RETURN a, b LIMIT 5"
}

// quoteShellArg quotes text as one argument for a POSIX shell.
func quoteShellArg(text string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
