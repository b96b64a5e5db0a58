// Package codec decodes the value encodings of Lance pages. It works on bytes in memory, decodes only the requested values, and
// validates every length and offset that it reads.
package codec

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// UnsupportedError names a valid part of the format that is not implemented.
type UnsupportedError string

func (u UnsupportedError) Error() string { return string(u) }

var (
	// ErrTooLarge is the error for a read that would exceed MaxBytes.
	ErrTooLarge = errors.New("the values do not fit in one read of 2 GiB")
	// ErrShort is the error for a buffer that is too short for its value count.
	ErrShort = errors.New("a buffer is shorter than its values")
	// ErrOffsets is the error for offsets that decrease or exceed their buffer.
	ErrOffsets = errors.New("offsets are out of order or out of range")
	// ErrShape is the error for an encoding that cannot represent the column's type.
	ErrShape = errors.New("a page's encoding does not match the column's type")
)

// Span is the half-open range [From, To). A list of spans is sorted and has no overlaps.
type Span struct{ From, To int }

// Len returns the number of positions in the span.
func (s Span) Len() int { return s.To - s.From }

// Count returns the number of positions in spans.
func Count(spans []Span) (n int) {
	for _, s := range spans {
		n += s.Len()
	}
	return n
}

// AddSpan appends [from, to) to spans, merging it with the last span if they are adjacent.
func AddSpan(spans []Span, from, to int) []Span {
	if last := len(spans) - 1; last >= 0 && spans[last].To == from {
		spans[last].To = to
	} else if from < to {
		spans = append(spans, Span{from, to})
	}
	return spans
}

// Block is Len encoded values. A reused Block keeps the scratch space of its decoders.
type Block struct {
	Buffers [][]byte
	Len     int

	decompressed []byte
	positions    []int32
	group        [groupLen]uint64
}

// Reset sets b to n values that are encoded in the single buffer.
func (b *Block) Reset(buffer []byte, n int) *Block {
	b.Buffers, b.Len = append(b.Buffers[:0], buffer), n
	return b
}

// A Codec appends to out the values at spans of the block in, which has at least one buffer.
type Codec interface {
	Decode(out *Values, in *Block, spans []Span) error
}

// BufferLayout distinguishes the two layouts that some codecs have.
type BufferLayout bool

// Values in a chunk may have several buffers; levels and dictionaries have one.
const (
	MultiBuffer  BufferLayout = false
	SingleBuffer BufferLayout = true
)

// The members of the CompressiveEncoding message.
const (
	kindFlat            = 1
	kindVariable        = 2
	kindConstant        = 3
	kindOutOfLine       = 4
	kindInline          = 5
	kindFSST            = 6
	kindRunLength       = 8
	kindByteStreamSplit = 9
	kindGeneral         = 10
	kindFixedList       = 11
	kindPacked          = 12
	kindVariablePacked  = 13
)

// Parse returns the codec that m describes, for values of the given shape.
func Parse(m wire.Message, shape Shape, layout BufferLayout) (Codec, error) {
	kind, m := m.Oneof()
	if kind != kindGeneral {
		return parsePlain(kind, m, shape, layout)
	}
	scheme, err := parseScheme(m)
	if err != nil {
		return nil, err
	}
	kind, m = m.Child(3).Oneof()
	inner, err := parsePlain(kind, m, shape, layout)
	return general{scheme, inner}, err
}

func parsePlain(kind int, m wire.Message, shape Shape, layout BufferLayout) (Codec, error) {
	switch kind {
	case kindFlat:
		if m.Has(2) {
			return nil, UnsupportedError("compression inside a flat encoding")
		}
		return flat{}, checkShape(shape.StoredBits() == m.Count(1) && shape.Width > 0)
	case kindVariable:
		return parseVariable(m, shape, layout)
	case kindFSST:
		return parseFSST(m, shape, layout)
	case kindInline:
		if m.Has(2) {
			return nil, UnsupportedError("compression inside bit packing")
		}
		return bitPacked{width: inlineWidth}, checkShape(shape.isWord(m.Count(1)))
	case kindOutOfLine:
		width, err := parseFlatBits(m.Child(3))
		return bitPacked{width}, errors.Join(err, checkShape(shape.isWord(m.Count(1)) && width <= m.Count(1)))
	case kindRunLength:
		return parseRunLength(m, shape, layout)
	case kindByteStreamSplit:
		bits, err := parseFlatBits(m.Child(1))
		return byteStreamSplit{}, errors.Join(err, checkShape(shape.isWord(bits)))
	case kindFixedList:
		return parseFixedList(m, shape)
	case kindPacked:
		return NewPackedStruct(shape)
	}
	return nil, newUnknownEncodingError(kind)
}

// IndexWidth returns the byte width of the dictionary indices whose codec m describes.
func IndexWidth(m wire.Message) (int, error) {
	for range 4 {
		kind, inner := m.Oneof()
		switch kind {
		case kindGeneral:
			m = inner.Child(3)
		case kindRunLength, kindByteStreamSplit:
			m = inner.Child(1)
		case kindFlat, kindInline, kindOutOfLine:
			width := inner.Count(1) / 8
			return width, checkShape(Shape{Width: width}.isWord(inner.Count(1)))
		default:
			return 0, newUnknownEncodingError(kind)
		}
	}
	return 0, ErrShape
}

// parseFlatBits returns the bit width of the codec m, which must be flat.
func parseFlatBits(m wire.Message) (int, error) {
	kind, m := m.Oneof()
	if kind != kindFlat || m.Has(2) {
		return 0, UnsupportedError(fmt.Sprintf("encoding %d inside another", kind))
	}
	return m.Count(1), nil
}

func newUnknownEncodingError(kind int) error {
	return UnsupportedError(fmt.Sprintf("value encoding %d", kind))
}

func checkShape(ok bool) error {
	if !ok {
		return ErrShape
	}
	return nil
}

type word interface {
	uint8 | uint16 | uint32 | uint64
}

// Words reinterprets data as little-endian words, the byte order of Arrow and of every supported processor.
func Words[T word](data []byte) []T {
	size := int(unsafe.Sizeof(T(0)))
	if len(data) < size {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/size)
}

// Uint reads a little-endian integer of up to 8 bytes.
func Uint(data []byte) (x uint64) {
	for i, b := range data {
		x |= uint64(b) << (8 * i)
	}
	return x
}
