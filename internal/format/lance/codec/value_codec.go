package codec

import (
	"errors"

	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// A ValueCodec decodes one individually encoded value and appends it to out.
type ValueCodec interface {
	Append(out *Values, value []byte) error
}

// ParseValue returns the codec of single values that m describes.
func ParseValue(m wire.Message, shape Shape) (ValueCodec, error) {
	kind, m := m.Oneof()
	if kind != kindGeneral {
		return parsePlainValue(kind, m, shape)
	}
	scheme, err := parseScheme(m)
	if err != nil {
		return nil, err
	}
	kind, m = m.Child(3).Oneof()
	inner, err := parsePlainValue(kind, m, shape)
	return generalValue{scheme, inner}, err
}

func parsePlainValue(kind int, m wire.Message, shape Shape) (ValueCodec, error) {
	switch kind {
	case kindConstant:
		value := m.Bytes(1)
		return constant{value}, checkShape(len(value) == 0 || shape.Variable || len(value) == shape.Width)
	case kindVariablePacked:
		return parseVariablePacked(m, shape)
	}
	c, err := parsePlain(kind, m, shape, MultiBuffer)
	if err != nil {
		return nil, err
	}
	if single, ok := c.(ValueCodec); ok {
		return single, nil
	}
	return nil, newUnknownEncodingError(kind)
}

// IsVerbatim reports whether c copies the bytes of fixed-size values as they are.
func IsVerbatim(c ValueCodec, shape Shape) bool {
	list, isList := c.(fixedList)
	_, isFlat := c.(flat)
	return !shape.Bits && (isFlat || isList && list.nullable == nil)
}

func (flat) Append(out *Values, value []byte) error { return fixedList{}.Append(out, value) }

type constant struct{ value []byte }

func (c constant) Append(out *Values, _ []byte) error { return out.Repeat(c.value, 1) }

// PackedStruct decodes structs whose members are stored contiguously, row by row.
type PackedStruct struct {
	members []member
	Size    int // the bytes in a struct, if all members have a fixed size
}

type member struct {
	codec  ValueCodec
	size   int
	prefix bool // size is the width of a length prefix
}

// NewPackedStruct returns the codec of packed structs whose members all have a fixed size.
func NewPackedStruct(shape Shape) (PackedStruct, error) {
	var c PackedStruct
	for _, field := range shape.Fields {
		if field.Width == 0 || field.StoredBits()%8 != 0 {
			return c, UnsupportedError("a packed struct with a member that is not a fixed number of bytes")
		}
		c.members = append(c.members, member{codec: flat{}, size: field.StoredBits() / 8})
		c.Size += field.StoredBits() / 8
	}
	return c, checkShape(c.Size > 0)
}

func parseVariablePacked(m wire.Message, shape Shape) (ValueCodec, error) {
	var c PackedStruct
	for field := range m.Children(1) {
		if len(c.members) == len(shape.Fields) {
			return nil, ErrShape
		}
		inner, err := ParseValue(field.Child(1), shape.Fields[len(c.members)])
		if err := errors.Join(err, checkShape(field.Count(3) <= 64)); err != nil {
			return nil, err
		}
		if field.Has(3) {
			c.members = append(c.members, member{inner, field.Count(3) / 8, true})
		} else {
			c.members = append(c.members, member{inner, field.Count(2) / 8, false})
		}
	}
	return c, checkShape(len(c.members) == len(shape.Fields) && len(c.members) > 0)
}

// Append adds one struct.
func (c PackedStruct) Append(out *Values, value []byte) error {
	for i, m := range c.members {
		size := uint64(m.size)
		if m.prefix && m.size <= len(value) {
			size, value = Uint(value[:m.size]), value[m.size:]
		}
		if size > uint64(len(value)) {
			return ErrShort
		}
		if err := m.codec.Append(&out.Members[i], value[:size]); err != nil {
			return err
		}
		value = value[size:]
	}
	out.Len++
	return nil
}

// Decode adds structs of a fixed size.
func (c PackedStruct) Decode(out *Values, in *Block, spans []Span) error {
	if in.Len > len(in.Buffers[0])/c.Size {
		return ErrShort
	}
	for _, s := range spans {
		for i := s.From; i < s.To; i++ {
			if err := c.Append(out, in.Buffers[0][i*c.Size:]); err != nil {
				return err
			}
		}
	}
	return nil
}
