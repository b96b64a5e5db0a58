package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
	"github.com/quivergraph/quiver/internal/types/value"
)

// writeMermaid writes a flowchart with a box for each label set and an arrow for each pattern. Names appear only inside quotes.
func (g Graph) writeMermaid(w *bytes.Buffer) {
	var boxes []quiver.NodeStats
	findBox := func(labels string) int {
		return slices.IndexFunc(boxes, func(box quiver.NodeStats) bool { return value.QuoteNames(box.Labels) == labels })
	}
	for _, table := range g.Stats.Nodes {
		if i := findBox(value.QuoteNames(table.Labels)); i >= 0 {
			boxes[i].Nodes += table.Nodes
		} else {
			boxes = append(boxes, table)
		}
	}
	WriteLine(w, "flowchart LR")
	for i, box := range boxes {
		lines := []string{cmp.Or(strings.Join(box.Labels, ", "), "no label"), output.FormatCount(int64(box.Nodes), "node")}
		for _, label := range g.Labels {
			if len(box.Labels) > 0 && label.Name == box.Labels[0] {
				lines = append(lines, formatPropertyLines(label)...)
			}
		}
		WriteLine(w, "  n%d[%s]", i, quoteMermaidText(lines))
	}
	for _, t := range g.Types {
		for _, p := range g.Patterns {
			if p.Type == t.Name {
				lines := append([]string{p.Type, formatCount(p.Count)}, formatPropertyLines(t)...)
				WriteLine(w, "  n%d -->|%s| n%d", findBox(p.From), quoteMermaidText(lines), findBox(p.To))
			}
		}
	}
}

func formatPropertyLines(element quiver.ElementSchema) (lines []string) {
	for _, p := range element.Properties {
		lines = append(lines, p.Name+": "+formatPropertyType(p))
	}
	return lines
}

// quoteMermaidText joins and quotes lines, encoding every Mermaid, Markdown or HTML metacharacter as an entity.
func quoteMermaidText(lines []string) string {
	var text strings.Builder
	for i, line := range lines {
		if i > 0 {
			text.WriteString("<br/>")
		}
		runes := []rune(terminal.Escape(line))
		isWord := func(index int) bool {
			return index >= 0 && index < len(runes) && unicode.In(runes[index], unicode.Letter, unicode.Digit, unicode.Mark)
		}
		for index, r := range runes {
			// An underscore is emphasis only at a word boundary, and a colon starts an icon or a link only if a non-space follows.
			if isWord(index) || strings.ContainsRune(" ,()", r) || r == '_' && isWord(index-1) && isWord(index+1) ||
				r == ':' && index+1 < len(runes) && runes[index+1] == ' ' {
				text.WriteRune(r)
			} else {
				fmt.Fprintf(&text, "#%d;", r)
			}
		}
	}
	return `"` + text.String() + `"`
}
