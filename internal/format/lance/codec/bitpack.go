package codec

import (
	"errors"
	"unsafe"
)

// FastLanes packs groups of 1,024 values. For every value type, a group consists of rows of 128 bytes, and each column of words (a lane)
// is one bit stream.
const (
	groupLen = 1024
	rowBytes = 128
	rowWords = rowBytes / 8
)

// laneOrder is its own inverse.
var laneOrder = [8]uint{0, 4, 2, 6, 1, 5, 3, 7}

// Unpacking a whole group costs about as much as extracting maxExtractedValues values individually.
const maxExtractedValues = 64

// inlineWidth is the width of a codec whose groups each begin with their own bit width.
const inlineWidth = -1

type bitPacked struct{ width int }

var errWidth = errors.New("a packed bit width exceeds the width of its type")

func (c bitPacked) Decode(out *Values, in *Block, spans []Span) error {
	size, data, valueCount := out.Width, in.Buffers[0], Count(spans)
	// Checked before allocating, since a damaged count could be anything.
	if groups := in.Len / groupLen; len(data) < groups*max(c.width*rowBytes, -c.width*size) {
		return ErrShort
	}
	dst, err := out.Extend(valueCount)
	if err != nil {
		return err
	}
	for first := 0; len(spans) > 0; first += groupLen {
		width, n := c.width, min(groupLen, in.Len-first)
		if width == inlineWidth {
			if len(data) < size {
				return ErrShort
			}
			stored := Uint(data[:size])
			if stored > uint64(8*size) {
				return errWidth
			}
			width, data = int(stored), data[size:]
		}
		var packed, plain []byte
		switch {
		case c.width != inlineWidth && n < groupLen && len(data) == n*size:
			plain = data // a short tail is left unpacked
		case len(data) < width*rowBytes:
			return ErrShort
		default:
			packed, data = data[:width*rowBytes], data[width*rowBytes:]
		}
		for len(spans) > 0 && spans[0].From < first+groupLen {
			from, to := max(spans[0].From-first, 0), min(spans[0].To-first, groupLen)
			part := dst[:(to-from)*size]
			switch {
			case plain != nil:
				copy(part, plain[from*size:])
			case to-from == groupLen:
				unpack(part, packed, uint(8*size), uint(width))
			case valueCount*groupLen < maxExtractedValues*max(in.Len, groupLen):
				extractValues(part, packed, size, uint(width), uint(from))
			default:
				plain = unsafe.Slice((*byte)(unsafe.Pointer(&in.group)), groupLen*size)
				unpack(plain, packed, uint(8*size), uint(width))
				copy(part, plain[from*size:])
			}
			if dst = dst[len(part):]; spans[0].To > first+groupLen {
				break
			}
			spans = spans[1:]
		}
	}
	return nil
}

func extractValues(dst, packed []byte, size int, width, from uint) {
	switch {
	case width == 0:
		clear(dst)
	case size == 8:
		extractWords(Words[uint64](dst), Words[uint64](packed), width, from)
	case size == 4:
		extractWords(Words[uint32](dst), Words[uint32](packed), width, from)
	case size == 2:
		extractWords(Words[uint16](dst), Words[uint16](packed), width, from)
	default:
		extractWords(dst, packed, width, from)
	}
}

func extractWords[T word](dst, packed []T, width, from uint) {
	bits := 8 * uint(unsafe.Sizeof(T(0)))
	lanes := groupLen / bits
	for i := range dst {
		position := from + uint(i)
		lane := position % lanes
		start := (laneOrder[(position%128-lane)/16]*8 + position/128) * width
		index, shift := start/bits*lanes+lane, start%bits
		value := packed[index] >> shift
		if shift+width > bits {
			value |= packed[index+lanes] << (bits - shift)
		}
		dst[i] = value & (1<<width - 1)
	}
}

type row = [rowWords]uint64

// unpack decodes a whole group. It works on 64 bits at a time, so several narrow lanes share each operation.
// A row of values is the low bits of one packed row, shifted right, joined to the high bits of the next, shifted left.
func unpack(dst, packed []byte, bits, width uint) {
	if width == 0 {
		clear(dst)
		return
	}
	out, in := Words[uint64](dst), Words[uint64](packed)
	laneOnes := ^uint64(0) / (1<<bits - 1)
	mask := (1<<width - 1) * laneOnes
	for r, index, shift := uint(0), uint(0), uint(0); r < bits; r++ {
		to := (*row)(out[(laneOrder[r/8%8]*16+r%8*128)*bits/64:])
		from := (*row)(in[index:])
		if left := bits - shift; left >= width {
			joinRows(to, from, from, shift, 0, mask, 0)
		} else {
			low := (1<<left - 1) * laneOnes
			joinRows(to, from, (*row)(in[index+rowWords:]), shift, left, low, mask&^low)
		}
		if shift += width; shift >= bits {
			shift, index = shift-bits, index+rowWords
		}
	}
}
