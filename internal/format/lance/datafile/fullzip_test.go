package datafile

import (
	"testing"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestStringsWithUndeclaredControlBytes(t *testing.T) {
	shape := codec.Shape{Variable: true}
	const variableWith32BitOffsets = "\x12\x06\x0a\x04\x0a\x02\x08\x20"
	decoder := must.Get(codec.ParseValue(wire.Parse([]byte(variableWith32BitOffsets)), shape)).(codec.Strings)
	p := &fullZip{validity: []byte{codec.Present, NullAt(0)}, lengthBytes: 4}
	for data, isValid := range map[string]bool{
		"\x02\x00\x00\x00ab\x01\x00\x00\x00c":         true,
		"\x00\x02\x00\x00\x00ab\x00\x01\x00\x00\x00c": true,
		"\x00\x02\x00\x00\x00ab\x01":                  false, // an undeclared null
	} {
		out := new(Result)
		out.Reset(shape, 0)
		err := p.unzipStrings(new(reader), out, decoder, []byte(data), 2)
		if (err == nil) != isValid || isValid && (string(out.At(0)) != "ab" || string(out.At(1)) != "c") {
			t.Errorf("%q decoded as %q, %v", data, out.Data, err)
		}
	}
}
