package report

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
	"github.com/quivergraph/quiver/internal/types/value"
)

// SchemaFormats lists the output formats of a schema. The first is the default.
var SchemaFormats = []string{"text", "json", "mermaid", "prompt"}

// Graph holds the schema of a graph and the statistics of all its tables.
type Graph struct {
	quiver.Schema
	Stats quiver.Stats
}

// GetSchemaWriter returns the function that writes a Graph in the format name, one of SchemaFormats.
func GetSchemaWriter(name string) (func(io.Writer, Graph) error, error) {
	render := map[string]func(Graph, *bytes.Buffer){
		"text": Graph.writeText, "json": Graph.writeJSON, "mermaid": Graph.writeMermaid, "prompt": Graph.writePrompt,
	}[name]
	if render == nil {
		return nil, output.ValidateFormat(name, SchemaFormats)
	}
	return func(w io.Writer, g Graph) error {
		var text bytes.Buffer
		render(g, &text)
		_, err := text.WriteTo(w)
		return err
	}, nil
}

func (g Graph) writeText(w *bytes.Buffer) {
	WriteLine(w, "Nodes")
	for _, label := range g.Labels {
		WriteLine(w, "  (:%s)  %s%s", value.QuoteName(label.Name), output.FormatCount(int64(label.Count), "node"),
			formatOtherLabels(label, ", also labelled "))
		writeProperties(w, label.Properties)
	}
	for _, table := range g.Stats.Nodes {
		if len(table.Labels) == 0 {
			WriteLine(w, "  ()  %s of the table %s", output.FormatCount(int64(table.Nodes), "node"), table.Name)
		}
	}
	if len(g.Types) > 0 {
		WriteLine(w, "Relationships")
	}
	for _, t := range g.Types {
		for _, p := range g.Patterns {
			if p.Type == t.Name {
				WriteLine(w, "  %s  %s", formatPattern(p, ""), output.FormatCount(int64(p.Count), "relationship"))
			}
		}
		writeProperties(w, t.Properties)
	}
	if len(g.Indexes) > 0 {
		WriteLine(w, "Search indexes")
	}
	for _, index := range g.Indexes {
		WriteLine(w, "  %s  %s on %s", index.Name, index.Kind, formatIndexedProperties(index))
	}
	var irregular bytes.Buffer
	for _, table := range g.Stats.Nodes {
		if table.Duplicates > 0 {
			WriteLine(&irregular, "  %s (%s): skipped %s of %s, whose key another row has",
				table.Name, table.Source, formatCount(table.Duplicates), output.FormatCount(int64(table.Rows), "row"))
		}
		if table.NullKeys > 0 {
			WriteLine(&irregular, "  %s (%s): %s with a null key, which no relationship can reach",
				table.Name, table.Source, output.FormatCount(int64(table.NullKeys), "node"))
		}
	}
	if writeTableWarnings(&irregular, g.Stats, "  ", "    "); irregular.Len() > 0 {
		w.WriteString("Irregular rows\n" + irregular.String())
	}
	g.writeStoredIndexes(w)
}

func (g Graph) writeStoredIndexes(w *bytes.Buffer) {
	namesByStatus := map[string][]string{}
	for _, table := range ListTables(g.Stats) {
		namesByStatus[table.StoredIndex] = append(namesByStatus[table.StoredIndex], table.Name)
	}
	if delete(namesByStatus, ""); len(namesByStatus) > 0 {
		WriteLine(w, "Stored indexes")
	}
	for _, status := range slices.Backward(slices.Sorted(maps.Keys(namesByStatus))) {
		WriteLine(w, "  %s: %s", status, strings.Join(namesByStatus[status], ", "))
	}
	for _, notice := range g.Stats.Notices {
		WriteLine(w, "  notice: %s", notice)
	}
}

func formatOtherLabels(label quiver.ElementSchema, prefix string) string {
	if len(label.Also) == 0 {
		return ""
	}
	return prefix + ":" + value.QuoteNames(label.Also)
}

func writeProperties(w io.Writer, properties []quiver.Property) {
	formatName := func(p quiver.Property) string { return terminal.Escape(value.QuoteName(p.Name)) }
	maxWidth := 0
	for _, p := range properties {
		maxWidth = max(maxWidth, terminal.Width(formatName(p)))
	}
	for _, p := range properties {
		WriteLine(w, "    %s%*s  %s", formatName(p), maxWidth-terminal.Width(formatName(p)), "", formatPropertyType(p))
	}
}

func formatPropertyType(p quiver.Property) string {
	if p.Key {
		return p.Type + " (key)"
	}
	return p.Type
}

func formatPattern(p quiver.Pattern, properties string) string {
	formatNode := func(labels string) string { return "(" + strings.TrimSuffix(":"+labels, ":") + ")" }
	return formatNode(p.From) + "-[:" + value.QuoteName(p.Type) + properties + "]->" + formatNode(p.To)
}

// writePrompt writes the schema for a language model. It includes no property values.
func (g Graph) writePrompt(w *bytes.Buffer) {
	WriteLine(w, "This graph is read-only and is queried in openCypher. Names are case-sensitive.")
	WriteLine(w, "Nodes:")
	for _, label := range g.Labels {
		WriteLine(w, "(:%s%s)%s", value.QuoteName(label.Name), formatPropertyMap(label.Properties), formatOtherLabels(label, " are also "))
	}
	WriteLine(w, "Relationships, in the direction they are stored:")
	for _, t := range g.Types {
		for _, p := range g.Patterns {
			if p.Type == t.Name {
				WriteLine(w, "%s", formatPattern(p, formatPropertyMap(t.Properties)))
			}
		}
	}
	if len(g.Indexes) > 0 {
		WriteLine(w, "Search indexes, each with the call that queries it:")
	}
	for _, index := range g.Indexes {
		arguments := "$text, {limit: 10}"
		if index.Kind == "vector" {
			arguments = "10, $vector"
		}
		WriteLine(w, "%s: CALL db.index.%s.queryNodes(%s, %s) YIELD node, score",
			formatIndexedProperties(index), index.Kind, strconv.Quote(index.Name), arguments)
	}
}

func formatIndexedProperties(index quiver.SearchIndex) string {
	names := make([]string, len(index.Properties))
	for i, name := range index.Properties {
		names[i] = value.QuoteName(name)
	}
	return "(:" + value.QuoteName(index.Label) + " {" + strings.Join(names, ", ") + "})"
}

func formatPropertyMap(properties []quiver.Property) string {
	if len(properties) == 0 {
		return ""
	}
	entries := make([]string, len(properties))
	for i, p := range properties {
		entries[i] = value.QuoteName(p.Name) + ": " + formatPropertyType(p)
	}
	return " {" + strings.Join(entries, ", ") + "}"
}

func (g Graph) writeJSON(w *bytes.Buffer) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(struct { // cannot fail: plain structs, written to memory
		quiver.Schema
		NodeTables         []quiver.NodeStats         `json:"node_tables"`
		RelationshipTables []quiver.RelationshipStats `json:"relationship_tables"`
	}{g.Schema, g.Stats.Nodes, g.Stats.Relationships})
	// The encoder leaves some control characters unescaped. Except for DEL, terminal.EscapeLines replaces them with valid JSON escapes.
	w.WriteString(terminal.EscapeLines(strings.ReplaceAll(text.String(), "\x7f", `\u007f`)))
}
