package output

import (
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestVerticalNumbersRowsAndTruncatesNothing(t *testing.T) {
	batch := newTextAndNumberBatch(t, `[{"text": "a text that is wider than the terminal", "n": 1}, {"text": "two\nlines\u001b[m"}]`)
	must.Equal(t, "the output", render(t, Vertical, Options{TerminalWidth: 20, MaxRows: 3}, batch, batch, batch), `[row 1]
text | a text that is wider than the terminal
n    | 1
[row 2]
text | two
     | lines\x1b[m
n    | null
[row 3]
text | a text that is wider than the terminal
n    | 1
(6 rows; --max-rows left out the last 3)
`)
}

func TestVerticalIndentsNestedValues(t *testing.T) {
	node := quiver.Node{Labels: []string{"A", "B"}, Properties: map[string]any{"tags": []any{"x", "y\n"}}}
	nested := map[string]any{
		"empty": map[string]any{}, "inner map": map[string]any{"a": int64(1), "b": nil},
		"list": []any{node, quiver.Relationship{Type: "R"}, []any{int64(1)}},
	}
	must.Equal(t, "the lines", string(appendLines(nil, nested, "\n")), "empty: {}\n`inner map`:"+`
  a: 1
  b: null
list:
  - (:A:B)
      tags: ['x', 'y\n']
  - [:R]
  - [1]`)
}
