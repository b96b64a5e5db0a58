package vector

import (
	"slices"
	"testing"

	"github.com/quivergraph/quiver/internal/types/value"
)

func TestColumnsCountRetainedStrings(t *testing.T) {
	var text Vector
	text.ResetFor(value.Of(value.String), 2)
	text.Strings[0], text.Strings[1] = string(make([]byte, 1000)), "b"
	var c Columns
	c.Append([]*Vector{&text}, nil, 2)
	if got := c.Bytes(0); got < 1001 {
		t.Errorf("1001 bytes of strings are charged as %d", got)
	}
	c.RetainRows([]uint32{1})
	if got := c.Bytes(0); got > 200 || !slices.Equal(c.Vectors[0].Strings, []string{"b"}) {
		t.Errorf("kept %q, charged %d", c.Vectors[0].Strings, got)
	}
}
