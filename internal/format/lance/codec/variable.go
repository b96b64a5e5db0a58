package codec

import (
	"errors"
	"unsafe"

	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// variable decodes variable-width values: offsets, then bytes, which may be FSST-compressed.
type variable struct {
	layout  BufferLayout
	wide    bool     // offsets have 64 bits
	symbols *Symbols // nil for plain bytes
}

func parseVariable(m wire.Message, shape Shape, layout BufferLayout) (variable, error) {
	if m.Has(2) {
		return variable{}, UnsupportedError("compression inside a variable encoding")
	}
	bits, err := parseFlatBits(m.Child(1))
	return variable{layout: layout, wide: bits == 64}, errors.Join(err, checkShape(shape.Variable && (bits == 32 || bits == 64)))
}

func parseFSST(m wire.Message, shape Shape, layout BufferLayout) (variable, error) {
	kind, inner := m.Child(2).Oneof()
	if kind != kindVariable {
		return variable{}, newUnknownEncodingError(kind)
	}
	c, err := parseVariable(inner, shape, layout)
	if err == nil {
		c.symbols, err = ParseSymbols(m.Bytes(1))
	}
	return c, err
}

func (c variable) Decode(out *Values, in *Block, spans []Span) error {
	if c.wide {
		return decodeVariable[uint64](c, out, in, spans)
	}
	return decodeVariable[uint32](c, out, in, spans)
}

func decodeVariable[T uint32 | uint64](c variable, out *Values, in *Block, spans []Span) error {
	data := in.Buffers[0]
	offsets := Words[T](data)
	if c.layout == SingleBuffer {
		if len(offsets) < 2 || uint64(offsets[1]) > uint64(len(data)) {
			return ErrShort
		}
		data, offsets = data[offsets[1]:], offsets[2:]
	}
	if len(offsets) <= in.Len {
		return ErrShort
	}
	for _, s := range spans {
		if err := appendStrings(out, in, c.symbols, data, offsets[s.From:s.To+1]); err != nil {
			return err
		}
	}
	return nil
}

// appendStrings adds the values between adjacent offsets.
func appendStrings[T uint32 | uint64](out *Values, scratch *Block, symbols *Symbols, data []byte, offsets []T) error {
	first, last := offsets[0], offsets[len(offsets)-1]
	if first > last || uint64(last) > uint64(len(data)) {
		return ErrOffsets
	}
	if len(offsets) == 2 {
		return variable{symbols: symbols}.AppendAll(out, data, []Span{{int(first), int(last)}})
	}
	data = data[first:last]
	if symbols != nil {
		return expandStrings(out, scratch, symbols, data, offsets)
	}
	dst, ends, err := out.Reserve(len(offsets)-1, len(data))
	if err != nil {
		return err
	}
	copy(dst, data)
	previous, shift := first, T(len(out.Data))-first
	for i, offset := range offsets[1:][:len(ends)] {
		if offset < previous {
			return ErrOffsets
		}
		ends[i], previous = int32(offset+shift), offset
	}
	out.Commit()
	return nil
}

// Expand decompresses the FSST-compressed values of compressed and appends them to out.
func (t *Symbols) Expand(out, compressed *Values, scratch *Block) error {
	offsets := unsafe.Slice((*uint32)(unsafe.Pointer(&compressed.Offsets[0])), len(compressed.Offsets))
	for ; len(offsets) > 1; offsets = offsets[min(128, len(offsets)-1):] {
		if err := appendStrings(out, scratch, t, compressed.Data, offsets[:min(129, len(offsets))]); err != nil {
			return err
		}
	}
	return nil
}

func (c variable) Append(out *Values, value []byte) error {
	return c.AppendAll(out, value, []Span{{0, len(value)}})
}

// Strings is implemented by a ValueCodec that can decode many values, at the spans values of data, in one call.
// An empty span may be a null.
type Strings interface {
	AppendAll(out *Values, data []byte, values []Span) error
}

func (c variable) AppendAll(out *Values, data []byte, values []Span) error {
	size := Count(values)
	if c.symbols != nil {
		size = getExpandedSize(size)
	}
	dst, ends, err := out.Reserve(len(values), size)
	if err != nil {
		return err
	}
	base, position := len(out.Data), 0
	for i, s := range values {
		if c.symbols != nil {
			position += c.symbols.expand(dst[position:], data[s.From:], s.Len())
		} else {
			position += copy(dst[position:], data[s.From:s.To])
		}
		ends[i] = int32(base + position)
	}
	out.Commit()
	return nil
}
