package hashtable

import (
	"math"
	"math/bits"
	"slices"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// field is the position of one fixed-width key in a word pair.
// A key with a span is stored as its offset from lo; the code span means out of range, and span+1 means null.
// A key without a span takes a full word, and a bit of the high word marks null.
type field struct {
	typ      value.Type
	lo, span uint64
	fullWord bool
	word     int
	shift    uint // of the code, or of a full-word key's null bit
	width    uint
}

// layout packs a tuple of fixed-width keys into two words, of which the high word is often zero.
type layout struct {
	fields []field
	domain uint64 // exclusive bound of the low word if the high word is always zero; otherwise MaxUint64
}

// newLayout returns nil if the keys are not all of fixed width, or do not fit.
func newLayout(specs []Spec) *layout {
	l := &layout{fields: make([]field, len(specs)), domain: 1}
	var used [2]uint
	for i, spec := range specs {
		f := &l.fields[i]
		*f = field{typ: spec.Type, lo: uint64(spec.Lo), span: uint64(spec.Span)}
		switch form := vector.PhysicalTypeOf(spec.Type); {
		case form == vector.Bools:
			f.lo, f.span = 0, 2
		case spec.Span > 0 && (form == vector.Nodes || form == vector.Ints):
		case form == vector.Nodes:
			f.lo, f.span = 0, math.MaxUint32
		case (form == vector.Ints || form == vector.Rels || form == vector.Ticks) && used[0] == 0:
			f.fullWord, used[0], used[1] = true, 64, 1
		default:
			return nil
		}
	}
	for i := range slices.Backward(l.fields) { // the first key takes the highest bits
		f := &l.fields[i]
		if f.fullWord {
			continue
		}
		f.width = uint(bits.Len64(f.span + 1))
		if used[0]+f.width > 64 {
			f.word = 1
		}
		f.shift = used[f.word]
		if used[f.word] += f.width; used[f.word] > 64 {
			return nil
		}
		l.domain = (f.span + 2) << f.shift
	}
	if used[1] > 0 || used[0] == 64 {
		l.domain = math.MaxUint64
	}
	return l
}

// pack returns the words of n rows. high is nil if all of it would be zero.
func (l *layout) pack(keys []*vector.Vector, n int, p *Probe) (low, high []uint64) {
	low = p.low.Resize(n)
	clear(low)
	selectWords := func(wordIndex int) []uint64 {
		if wordIndex == 0 {
			return low
		}
		if high == nil {
			high = p.high.Resize(n)
			clear(high)
		}
		return high
	}
	for i := range l.fields {
		f, key := &l.fields[i], keys[i]
		dst := selectWords(f.word)
		switch {
		case f.fullWord:
			for row, x := range key.Ints[:n] {
				dst[row] = uint64(x)
			}
		case key.PhysicalType == vector.Nodes:
			packCodes(dst, key.IDs[:n], f.lo, f.span, f.shift)
		case key.PhysicalType == vector.Ints:
			packCodes(dst, key.Ints[:n], f.lo, f.span, f.shift)
		default:
			for row, x := range key.Bools[:n] {
				if x {
					dst[row] |= 1 << f.shift
				}
			}
		}
		if !vector.AnyTrue(key.Nulls) {
			continue
		}
		mask, flags, null := f.mask()<<f.shift, dst, (f.span+1)<<f.shift
		if f.fullWord {
			flags, null = selectWords(1), 1
		}
		for row, isNull := range key.Nulls[:n] {
			if isNull {
				dst[row] &^= mask
				flags[row] |= null
			}
		}
	}
	return low, high
}

func (f *field) mask() uint64 {
	if f.fullWord {
		return math.MaxUint64
	}
	return 1<<f.width - 1
}

func packCodes[T uint32 | int64](dst []uint64, keys []T, lo, span uint64, shift uint) {
	dst, scale := dst[:len(keys)], uint64(1)<<shift
	for i, key := range keys {
		dst[i] |= min(uint64(key)-lo, span) * scale
	}
}

// unpackBuffers holds one key column that has been decoded from packed words.
type unpackBuffers struct {
	ints  alloc.Buffer[int64]
	ids   alloc.Buffer[uint32]
	bools alloc.Buffer[bool]
	nulls alloc.Buffer[bool]
}

func (u *unpackBuffers) release() {
	u.ints.Release()
	u.ids.Release()
	u.bools.Release()
	u.nulls.Release()
}

// unpack decodes f's key from each word pair into out, using the buffers u. high may be nil.
func (f *field) unpack(low, high []uint64, u *unpackBuffers, out *vector.Vector) {
	n, words := len(low), low
	if f.word == 1 {
		words = high
	}
	out.ResetFor(f.typ, 0)
	out.Len = n
	var maxCode uint64
	switch out.PhysicalType {
	case vector.Nodes:
		out.IDs = u.ids.Resize(n)
		maxCode = unpackCodes(out.IDs, words, f.lo, f.mask(), f.shift)
	case vector.Bools:
		out.Bools = u.bools.Resize(n)
		for i, word := range words {
			code := word >> f.shift & f.mask()
			out.Bools[i], maxCode = code == 1, max(maxCode, code)
		}
	default:
		out.Ints = u.ints.Resize(n)
		if f.fullWord {
			unpackCodes(out.Ints, words, 0, math.MaxUint64, 0)
		} else {
			maxCode = unpackCodes(out.Ints, words, f.lo, f.mask(), f.shift)
		}
	}
	switch {
	case f.fullWord && high != nil:
		out.Nulls = u.nulls.Resize(n)
		for i, word := range high {
			out.Nulls[i] = word&1 != 0
		}
	case maxCode > f.span:
		out.Nulls = u.nulls.Resize(n)
		for i, word := range words {
			out.Nulls[i] = word>>f.shift&f.mask() > f.span
		}
	}
}

func unpackCodes[T uint32 | int64](dst []T, words []uint64, lo, mask uint64, shift uint) (maxCode uint64) {
	dst = dst[:len(words)]
	for i, word := range words {
		code := word >> (shift & 63) & mask
		dst[i], maxCode = T(code+lo), max(maxCode, code)
	}
	return maxCode
}
