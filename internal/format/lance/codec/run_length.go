package codec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// runLength decodes run-length encoding: the run values, and a one-byte length for each.
type runLength struct{ layout BufferLayout }

func parseRunLength(m wire.Message, shape Shape, layout BufferLayout) (Codec, error) {
	valueBits, err1 := parseFlatBits(m.Child(1))
	lengthBits, err2 := parseFlatBits(m.Child(2))
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	if lengthBits != 8 {
		return nil, UnsupportedError(fmt.Sprintf("run lengths of %d bits", lengthBits))
	}
	return runLength{layout}, checkShape(shape.isWord(valueBits))
}

func (c runLength) Decode(out *Values, in *Block, spans []Span) error {
	values, lengths := in.Buffers[0], []byte(nil)
	switch {
	case c.layout == MultiBuffer && len(in.Buffers) > 1:
		lengths = in.Buffers[1]
	case c.layout == SingleBuffer && len(values) >= 8 && binary.LittleEndian.Uint64(values) <= uint64(len(values)-8):
		end := 8 + binary.LittleEndian.Uint64(values)
		values, lengths = values[8:end], values[end:]
	}
	if len(values) < len(lengths)*out.Width || in.Len > 255*len(lengths) {
		return ErrShort
	}
	dst, err := out.Extend(Count(spans))
	if err != nil {
		return err
	}
	switch out.Width {
	case 8:
		return expandRuns(Words[uint64](dst), Words[uint64](values), lengths, spans)
	case 4:
		return expandRuns(Words[uint32](dst), Words[uint32](values), lengths, spans)
	case 2:
		return expandRuns(Words[uint16](dst), Words[uint16](values), lengths, spans)
	}
	return expandRuns(dst, values, lengths, spans)
}

func expandRuns[T word](dst, values []T, lengths []byte, spans []Span) error {
	run, start := 0, 0 // the current run, and the position of its first value
	for _, s := range spans {
		for run+8 <= len(lengths) {
			word8 := binary.LittleEndian.Uint64(lengths[run:])
			sum := int((word8&0x00ff00ff00ff00ff + word8>>8&0x00ff00ff00ff00ff) * 0x0001000100010001 >> 48)
			if start+sum > s.From {
				break
			}
			run, start = run+8, start+sum
		}
		for position := s.From; ; run++ {
			if run >= len(lengths) {
				return ErrShort
			}
			end := start + int(lengths[run])
			if n := min(end, s.To) - position; n > 0 {
				value, i := values[run], 0
				// Writing eight at a time, past the run's end, makes the branch predictable for short runs.
				for ; i < n && i+8 <= len(dst); i += 8 {
					to := (*[8]T)(dst[i:])
					to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7] = value, value, value, value, value, value, value, value
				}
				for ; i < n; i++ {
					dst[i] = value
				}
				dst, position = dst[n:], position+n
			}
			if end >= s.To {
				break
			}
			start = end
		}
	}
	return nil
}
