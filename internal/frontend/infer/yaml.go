package infer

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// YAML returns the text of the graph file. Each guess is a comment in its table's entry.
func (g *Graph) YAML() []byte {
	var w yamlWriter
	w.writeComment("", "Drafted by quiver init. Rename labels and types as you like, and check what is marked as a guess.")
	w.WriteString("nodes:\n")
	for _, n := range g.Nodes {
		if len(n.Labels) == 1 {
			w.beginEntry("label", formatScalar(n.Labels[0]), n.Source)
		} else {
			w.beginEntry("label", formatList(n.Labels), n.Source)
		}
		w.writeField("key", cmp.Or(formatList(n.KeyColumns), formatScalar(n.Key)))
		w.writeField("label_column", formatScalar(n.LabelColumn))
		w.writeField("duplicates", formatScalar(n.Duplicates))
		if n.LabelColumnCandidate != "" {
			w.writeComment(indent, "label_column: "+formatScalar(n.LabelColumnCandidate)+"  # would make a label of each of its values")
		}
	}
	if len(g.Relationships) > 0 {
		w.WriteString("relationships:\n")
	}
	for _, r := range g.Relationships {
		w.writeRelationships(r)
	}
	if len(g.Questions) > 0 && len(g.Relationships) == 0 {
		w.WriteString("# relationships:\n")
	}
	for _, r := range g.Questions {
		w.writeComment("", "question: is this a relationship? It is commented out because "+r.Doubt)
		var entry yamlWriter
		entry.writeRelationships(r)
		for line := range strings.Lines(entry.String()) {
			w.WriteString("# " + line)
		}
	}
	for _, reason := range g.Skipped {
		w.writeComment("", "skipped: "+reason)
	}
	return []byte(w.String())
}

func (w *yamlWriter) writeRelationships(r *Relationships) {
	w.beginEntry("type", formatScalar(r.Type), r.Source)
	w.writeField("type_column", formatScalar(r.TypeColumn))
	w.writeField("from", formatEndpoint(r.From))
	w.writeField("to", formatEndpoint(r.To))
}

func formatEndpoint(e Endpoint) string {
	return formatMapping(formatPair("label", formatScalar(e.Label)), formatPair("label_column", formatScalar(e.LabelColumn)),
		formatPair("column", cmp.Or(formatList(e.Columns), formatScalar(e.Column))))
}

const indent = "    "

type yamlWriter struct{ strings.Builder }

// beginEntry writes the first field of a table entry, followed by its guesses and source settings.
func (w *yamlWriter) beginEntry(name, text string, s Source) {
	fmt.Fprintf(w, "  - %s: %s\n", name, text)
	for _, guess := range s.Guesses {
		w.writeComment(indent, "guess: "+guess)
	}
	w.writeField("source", formatScalar(s.Path))
	w.writeField("format", s.Format)
	w.writeField("where", formatScalar(s.Where))
	var types []string
	for _, column := range slices.Sorted(maps.Keys(s.CSV.Types)) {
		types = append(types, formatPair(formatScalar(column), formatScalar(s.CSV.Types[column])))
	}
	w.writeField("csv", formatMapping(
		formatPair("delimiter", formatScalar(s.CSV.Delimiter)), formatPair("encoding", formatScalar(s.CSV.Encoding)),
		formatPair("header_line", formatNumber(s.CSV.HeaderLine)), formatPair("data_line", formatNumber(s.CSV.DataLine)),
		formatPair("quote", formatScalar(s.CSV.Quote)), formatPair("total_row", formatScalar(s.CSV.TotalRow)),
		formatPair("escape", formatScalar(s.CSV.Escape)), formatPair("comment", formatScalar(s.CSV.Comment)),
		formatPair("list_delimiter", formatScalar(s.CSV.ListDelimiter)),
		formatPair("columns", formatList(s.CSV.Columns)), formatPair("types", formatMapping(types...)),
	))
	w.writeField("hidden", formatList(s.Hidden))
}

func (w *yamlWriter) writeField(name, text string) {
	if text != "" {
		w.WriteString(indent + formatPair(name, text) + "\n")
	}
}

// writeComment writes text as a one-line comment, replacing the characters that YAML forbids.
func (w *yamlWriter) writeComment(indent, text string) {
	w.WriteString(indent + "# " + strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return ' '
	}, text) + "\n")
}

var (
	plainScalarPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\pL_][\pL\pN_./-]*$`)
	})
	reservedScalarPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
	})
)

// formatScalar returns text as a YAML string. Like the functions below, it returns "" for an unset value.
func formatScalar(text string) string {
	if text == "" || plainScalarPattern().MatchString(text) && !reservedScalarPattern().MatchString(text) {
		return text
	}
	return strconv.Quote(text) // YAML has all of Go's escapes
}

func formatNumber(n int) string { return strings.TrimPrefix(strconv.Itoa(n), "0") }

func formatPair(name, text string) string {
	if text == "" {
		return ""
	}
	return name + ": " + text
}

func formatList(items []string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		if texts[i] = formatScalar(item); item == "" {
			texts[i] = `""`
		}
	}
	return joinInBrackets("[]", texts)
}

func formatMapping(pairs ...string) string { return joinInBrackets("{}", words(pairs).removeWords("")) }

func joinInBrackets(brackets string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return brackets[:1] + strings.Join(items, ", ") + brackets[1:]
}
