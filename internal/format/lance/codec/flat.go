package codec

import (
	"encoding/binary"

	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// flat decodes contiguous fixed-width values.
type flat struct{}

// Flat is the codec of unencoded fixed-width values.
var Flat Codec = flat{}

func (flat) Decode(out *Values, in *Block, spans []Span) error {
	return decodeFlat(out, in.Buffers[0], in.Len, spans)
}

func decodeFlat(out *Values, data []byte, n int, spans []Span) error {
	if n*out.StoredBits() > 8*len(data) {
		return ErrShort
	}
	dst, err := out.Extend(Count(spans))
	if err != nil {
		return err
	}
	width := out.Width
	for _, s := range spans {
		if out.Bits {
			ExpandBits(dst[:s.Len()*width], data, s.From*width)
		} else {
			copy(dst, data[s.From*width:s.To*width])
		}
		dst = dst[s.Len()*width:]
	}
	return nil
}

// ExpandBits converts the bits of bitmap, from bit index from on, to one byte each in dst: 0 or Present.
func ExpandBits(dst, bitmap []byte, from int) {
	for i := 0; i < len(dst); {
		position := from + i
		if position%8 == 0 && i+8 <= len(dst) {
			spread := uint64(bitmap[position/8]) * 0x0101010101010101 & 0x8040201008040201
			binary.LittleEndian.PutUint64(dst[i:], (spread+0x7f7f7f7f7f7f7f7f)>>7&0x0101010101010101*Present)
			i += 8
		} else {
			dst[i] = -(bitmap[position/8] >> (position % 8) & 1)
			i++
		}
	}
}

// byteStreamSplit stores byte k of all values contiguously, which helps general compression.
type byteStreamSplit struct{}

func (byteStreamSplit) Decode(out *Values, in *Block, spans []Span) error {
	data, width := in.Buffers[0], out.Width
	if in.Len*width > len(data) {
		return ErrShort
	}
	dst, err := out.Extend(Count(spans))
	if err != nil {
		return err
	}
	for _, s := range spans {
		for k := range width {
			for i, b := range data[k*in.Len:][s.From:s.To] {
				dst[i*width+k] = b
			}
		}
		dst = dst[s.Len()*width:]
	}
	return nil
}

// fixedList decodes fixed-size lists: one validity bitmap for each level that has null items, then the flat items.
type fixedList struct {
	nullable     []int
	allItemsNull bool // every item is null, and none is stored
}

func parseFixedList(m wire.Message, shape Shape) (fixedList, error) {
	var c fixedList
	for level, length := range shape.Lists {
		if m.Count(1) != length {
			break
		}
		if m.Uint(3) != 0 {
			c.nullable = append(c.nullable, level+1)
		}
		kind, items := m.Child(2).Oneof()
		if c.allItemsNull = kind == kindConstant && !items.Has(1); c.allItemsNull {
			return c, checkShape(c.nullable != nil)
		} else if kind != kindFixedList {
			bits, err := parseFlatBits(m.Child(2))
			if err != nil {
				return c, err
			}
			return c, checkShape(bits*shape.ItemsAt(level+1) == shape.StoredBits())
		}
		m = items
	}
	return c, ErrShape
}

func (c fixedList) Decode(out *Values, in *Block, spans []Span) error {
	if len(in.Buffers) < len(c.nullable) || len(in.Buffers) == len(c.nullable) && !c.allItemsNull {
		return ErrShort
	}
	for i, level := range c.nullable {
		items, position := out.ItemsAt(level), out.Len
		if in.Len*items > 8*len(in.Buffers[i]) {
			return ErrShort
		}
		for _, s := range spans {
			ExpandBits(out.GrowValidity(level, position*items, s.Len()*items), in.Buffers[i], s.From*items)
			position += s.Len()
		}
	}
	if c.allItemsNull {
		return out.Repeat(nil, Count(spans))
	}
	return decodeFlat(out, in.Buffers[len(c.nullable)], in.Len, spans)
}

func (c fixedList) Append(out *Values, value []byte) error {
	for _, level := range c.nullable {
		items := out.ItemsAt(level)
		if items > 8*len(value) {
			return ErrShort
		}
		ExpandBits(out.GrowValidity(level, out.Len*items, items), value, 0)
		value = value[(items+7)/8:]
	}
	if c.allItemsNull {
		return out.Repeat(nil, 1)
	}
	return decodeFlat(out, value, 1, []Span{{0, 1}})
}
