package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// checkSpans decodes all of a block, and then random parts of it from sparse to dense.
func checkSpans(t *testing.T, random *rand.Rand, c Codec, shape Shape, expected [][]byte, buffers ...[]byte) {
	t.Helper()
	for _, gap := range []int{0, 3, 40, 900} {
		spans := []Span{{0, len(expected)}}
		if gap > 0 {
			spans = nil
			for from := random.IntN(gap); from < len(expected); from += 1 + random.IntN(gap) {
				to := min(len(expected), from+1+random.IntN(3))
				spans, from = AddSpan(spans, from, to), to
			}
		}
		out := new(Values).Reset(shape, 0)
		if err := c.Decode(out, &Block{Buffers: slices.Clone(buffers), Len: len(expected)}, spans); err != nil || out.Len != Count(spans) {
			t.Fatalf("%+v decoded %d of %d values: %v", c, out.Len, Count(spans), err)
		}
		position := 0
		for _, s := range spans {
			for i := s.From; i < s.To; i, position = i+1, position+1 {
				if !bytes.Equal(out.At(position), expected[i]) {
					t.Fatalf("%+v with gaps of %d: value %d is %x, expected %x", c, gap, i, out.At(position), expected[i])
				}
			}
		}
	}
}

func encodeWord(x uint64, size int) []byte { return binary.LittleEndian.AppendUint64(nil, x)[:size] }

// packGroup is a reference implementation of FastLanes packing, one bit at a time.
func packGroup(values [][]byte, bits, width int) []byte {
	packed, lanes := make([]byte, width*rowBytes), groupLen/bits
	for lane := range lanes {
		for r := range bits {
			position := int(laneOrder[r/8])*16 + r%8*128 + lane
			for b := 0; b < width && position < len(values); b++ {
				stream := r*width + b
				bit := (stream/bits*lanes+lane)*bits + stream%bits
				packed[bit/8] |= byte(Uint(values[position])>>b&1) << (bit % 8)
			}
		}
	}
	return packed
}

func TestBitPackingAtEveryWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for size := 1; size <= 8; size *= 2 {
		for width := 0; width <= 8*size; width++ {
			expected := make([][]byte, 2*groupLen+37)
			for i := range expected {
				expected[i] = encodeWord(random.Uint64()>>(64-width), size)
			}
			var inline, outOfLine []byte
			for group := range slices.Chunk(expected, groupLen) {
				packed := packGroup(group, 8*size, width)
				inline, outOfLine = slices.Concat(inline, encodeWord(uint64(width), size), packed), append(outOfLine, packed...)
			}
			plainTail := slices.Concat(outOfLine[:2*width*rowBytes], slices.Concat(expected[2*groupLen:]...))
			checkSpans(t, random, bitPacked{inlineWidth}, Shape{Width: size}, expected, inline)
			checkSpans(t, random, bitPacked{width}, Shape{Width: size}, expected, outOfLine)
			checkSpans(t, random, bitPacked{width}, Shape{Width: size}, expected, plainTail)
		}
	}
}

func TestRunLength(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for size := 1; size <= 8; size *= 2 {
		for _, maxRunLength := range []int{1, 9, 255} {
			var expected [][]byte
			var values, lengths []byte
			for range 100 {
				value, n := encodeWord(random.Uint64(), size), 1+random.IntN(maxRunLength)
				expected, values, lengths = append(expected, slices.Repeat([][]byte{value}, n)...), append(values, value...),
					append(lengths, byte(n))
			}
			checkSpans(t, random, runLength{MultiBuffer}, Shape{Width: size}, expected, values, lengths)
			checkSpans(t, random, runLength{SingleBuffer}, Shape{Width: size}, expected,
				slices.Concat(encodeWord(uint64(len(values)), 8), values, lengths))
		}
	}
}

func TestFSST(t *testing.T) {
	random, symbols := rand.New(rand.NewPCG(3, 3)), new(Symbols)
	for code := range escape {
		symbols.text[code], symbols.size[code] = random.Uint64(), byte(1+code%8)
	}
	for _, escapeInterval := range []int{1, 5, 1000} {
		expected := make([][]byte, 500)
		offsets, codes := encodeWord(uint64(4*len(expected)+4), 4), []byte(nil)
		for i := range expected {
			for range random.IntN(30) {
				if code := byte(random.IntN(escape)); random.IntN(escapeInterval) == 0 {
					literal := []byte{escape, code}[random.IntN(2)]
					codes, expected[i] = append(codes, escape, literal), append(expected[i], literal)
				} else {
					codes, expected[i] = append(codes, code),
						append(expected[i], encodeWord(symbols.text[code], int(symbols.size[code]))...)
				}
			}
			offsets = append(offsets, encodeWord(uint64(4*len(expected)+4+len(codes)), 4)...)
		}
		checkSpans(t, random, variable{symbols: symbols}, Shape{Variable: true}, expected, append(offsets, codes...))
	}
}

func TestZstdAllocationIsBoundedByData(t *testing.T) {
	expected := bytes.Repeat([]byte("compressible "), 300_000)
	var frame bytes.Buffer
	encoder, _ := zstd.NewWriter(&frame)
	if _, err := encoder.Write(expected); errors.Join(err, encoder.Close()) != nil {
		t.Fatal(err)
	}
	for _, prefix := range [][]byte{nil, encodeWord(uint64(len(expected)), 8)} {
		if got, err := Zstd.Decompress(nil, append(prefix, frame.Bytes()...)); err != nil || !bytes.Equal(got, expected) {
			t.Errorf("with the prefix %x: %d bytes, %v", prefix, len(got), err)
		}
	}
	for _, size := range []uint64{10, 1 << 62} {
		if _, err := Zstd.Decompress(nil, append(encodeWord(size, 8), frame.Bytes()...)); err == nil {
			t.Errorf("a claimed size of %d was accepted", size)
		}
	}
}

// encodeMessage encodes fields, each a number and then an int or bytes.
func encodeMessage(fields ...any) (data []byte) {
	for field := range slices.Chunk(fields, 2) {
		number := protowire.Number(field[0].(int))
		if n, ok := field[1].(int); ok {
			data = protowire.AppendVarint(protowire.AppendTag(data, number, protowire.VarintType), uint64(n))
		} else {
			data = protowire.AppendBytes(protowire.AppendTag(data, number, protowire.BytesType), field[1].([]byte))
		}
	}
	return data
}

func FuzzCodec(f *testing.F) {
	shapes := []Shape{{Width: 4}, {Variable: true}, {Width: 4, Lists: []int{2}}, {Fields: []Shape{{Width: 4}, {Variable: true}}},
		{Width: 1, Bits: true}, {Width: 1}, {Width: 8}, {Fields: []Shape{{Width: 1}, {Width: 2}}}, {}}
	encodeFlat := func(bits int) []byte { return encodeMessage(kindFlat, encodeMessage(1, bits)) }
	text := encodeMessage(kindVariable, encodeMessage(1, encodeFlat(32)))
	table := []byte("\x01\x00\x00\x01\x00\x00\x00\x00symbolic\x08")
	for shape, codecs := range [][][]byte{
		{encodeFlat(32), encodeMessage(kindInline, encodeMessage(1, 32)),
			encodeMessage(kindOutOfLine, encodeMessage(1, 32, 3, encodeFlat(1))),
			encodeMessage(kindRunLength, encodeMessage(1, encodeFlat(32), 2, encodeFlat(8))),
			encodeMessage(kindGeneral, encodeMessage(1, encodeMessage(1, 1), 3,
				encodeMessage(kindByteStreamSplit, encodeMessage(1, encodeFlat(32)))))},
		{text, encodeMessage(kindFSST, encodeMessage(1, table, 2, text)),
			encodeMessage(kindGeneral, encodeMessage(1, encodeMessage(1, 2), 3, text))},
		{encodeMessage(kindFixedList, encodeMessage(1, 2, 2, encodeFlat(16), 3, 1))},
		{encodeMessage(kindVariablePacked, encodeMessage(1, encodeMessage(1, encodeFlat(32), 2, 32), 1, encodeMessage(1, text, 3, 8)))},
		{encodeFlat(1)},
	} {
		for _, description := range codecs {
			data := append([]byte("\x0c\x00\x00\x00\x0e\x00\x00\x00\x14\x00\x00\x00"), make([]byte, 140)...)
			f.Add(description, uint8(shape), false, data, []byte{1, 1}, uint16(2), uint16(0))
			f.Add(description, uint8(shape), true, append([]byte{1, 0, 0, 0}, data...), data, uint16(9), uint16(3))
		}
	}
	f.Fuzz(func(t *testing.T, description []byte, shapeIndex uint8, singleBuffer bool, first, second []byte, n, from uint16) {
		shape := shapes[int(shapeIndex)%len(shapes)]
		check := func(out *Values, err error, expected int) {
			if err == nil && (out.Len != expected || !slices.IsSorted(out.Offsets) || !shape.Variable &&
				len(out.Data) != expected*shape.Width) {
				t.Fatalf("requested %d values, got %+v", expected, out)
			}
		}
		if c, err := Parse(wire.Parse(description), shape, BufferLayout(singleBuffer)); err == nil && from < n {
			spans, out := AddSpan([]Span{{int(from) / 2, int(from)/2 + 1}}, int(from)+1, int(n)), new(Values).Reset(shape, 0)
			check(out, c.Decode(out, &Block{Buffers: [][]byte{first, second}, Len: int(n)}, spans), Count(spans))
		}
		if c, err := ParseValue(wire.Parse(description), shape); err == nil {
			out := new(Values).Reset(shape, 0)
			check(out, c.Append(out, first), 1)
		}
	})
}

func BenchmarkUnpack(b *testing.B) {
	dst, packed := make([]byte, 8*groupLen), make([]byte, 37*rowBytes)
	b.SetBytes(int64(len(dst)))
	for b.Loop() {
		unpack(dst, packed, 64, 37)
	}
}
