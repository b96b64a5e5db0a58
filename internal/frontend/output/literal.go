package output

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/types/value"
)

// newReadableStyle returns the style of the formats for people, which write any value but a scalar with appendValue.
func newReadableStyle(appendValue func(dst []byte, v any) []byte) style {
	return style{
		null:          "null",
		text:          func(dst []byte, s string) []byte { return append(dst, s...) },
		appendGoValue: appendValue,
		nested: func(column arrow.Array) (cellFormatter, error) {
			values, err := quiver.Values(column)
			return func(dst []byte, row int) []byte { return appendValue(dst, values[row]) }, err
		},
	}
}

// appendLiteral appends v in a human-readable form close to Cypher's literal syntax.
func appendLiteral(dst []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return append(dst, value.OfString(v).String()...)
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			dst = appendLiteral(dst, item)
		}
		return append(dst, ']')
	case map[string]any:
		dst = append(dst, '{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			dst = appendLiteral(append(dst, value.QuoteName(key)+": "...), v[key])
		}
		return append(dst, '}')
	case quiver.Node:
		return appendElement(dst, "()", v.Labels, v.Properties)
	case quiver.Relationship:
		return appendElement(dst, "[]", []string{v.Type}, v.Properties)
	case quiver.Path:
		dst = appendLiteral(dst, v.Nodes[0])
		for i, rel := range v.Relationships {
			before, after := getDirectionMarks(v, i)
			dst = appendLiteral(append(appendLiteral(append(dst, before...), rel), after...), v.Nodes[i+1])
		}
		return dst
	}
	return append(dst, formatUnquoted(v)...)
}

// getDirectionMarks returns the text on each side of the path's relationship at index.
func getDirectionMarks(path quiver.Path, index int) (before, after string) {
	if path.Relationships[index].Start == path.Nodes[index].ElementID {
		return "-", "->"
	}
	return "<-", "-"
}

func appendElement(dst []byte, brackets string, names []string, properties map[string]any) []byte {
	dst = append(dst, brackets[0])
	for _, name := range names {
		dst = append(dst, ":"+value.QuoteName(name)...)
	}
	if len(properties) > 0 {
		if len(names) > 0 {
			dst = append(dst, ' ')
		}
		dst = appendLiteral(dst, properties)
	}
	return append(dst, brackets[1])
}
