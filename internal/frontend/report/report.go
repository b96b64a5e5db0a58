// Package report formats the command's diagnostics and a graph's schema.
package report

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

// WriteLine writes one formatted line, with control characters escaped.
func WriteLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, terminal.Escape(fmt.Sprintf(format, args...)))
}

// WriteError writes err, followed by its query excerpt if it has one.
func WriteError(w io.Writer, err error) {
	text := err.Error()
	if e, ok := errors.AsType[*quiver.Error](err); ok && e.Excerpt != "" {
		text += "\n" + e.Excerpt
	}
	fmt.Fprintln(w, "error: "+terminal.EscapeLines(text))
}

// WriteNotices writes the notices of result.
func WriteNotices(w io.Writer, result *quiver.Result) {
	for _, notice := range result.Notices() {
		WriteLine(w, "notice: %s", notice)
	}
}

// WriteWarnings reports unusable stored indexes, mixed-type CSV columns, and relationship rows with a null or dangling endpoint.
func WriteWarnings(w io.Writer, stats quiver.Stats) {
	for _, notice := range stats.Notices {
		WriteLine(w, "notice: %s", notice)
	}
	writeTableWarnings(w, stats, "warning: ", "  ")
}

func writeTableWarnings(w io.Writer, stats quiver.Stats, prefix, indent string) {
	var warnings []string
	for _, table := range ListTables(stats) {
		warnings = append(warnings, table.Warnings...)
	}
	slices.Sort(warnings)
	for _, warning := range slices.Compact(warnings) { // tables may share a file
		WriteLine(w, "%s%s", prefix, warning)
	}
	for _, table := range stats.Relationships {
		if table.Skipped == 0 {
			continue
		}
		WriteLine(w, "%s%s (%s): skipped %s of %s, whose endpoint is null or matches no node",
			prefix, table.Type, table.Source, formatCount(table.Skipped), output.FormatCount(int64(table.Rows), "row"))
		for _, example := range table.SkippedExamples {
			WriteLine(w, "%srow %d: %s is %s", indent, example.Row, example.Column, example.Key)
		}
	}
}

func formatCount(n int) string { return humanize.Comma(int64(n)) }

// CountElements returns the total numbers of nodes and relationships.
func CountElements(stats quiver.Stats) (nodes, relationships int64) {
	for _, table := range stats.Nodes {
		nodes += int64(table.Nodes)
	}
	for _, table := range stats.Relationships {
		relationships += int64(table.Edges)
	}
	return nodes, relationships
}

// ListTables returns the statistics that all tables have, with the node tables first.
func ListTables(stats quiver.Stats) (tables []quiver.TableStats) {
	for _, table := range stats.Nodes {
		tables = append(tables, table.TableStats)
	}
	for _, table := range stats.Relationships {
		tables = append(tables, table.TableStats)
	}
	return tables
}
