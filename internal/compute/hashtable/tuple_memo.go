package hashtable

import (
	"bytes"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// maxTupleCodes bounds a tupleMemo, which is not charged to the budget.
	maxTupleCodes = 1 << 16
	// minMemoRows is the size of the smallest batch that uses a tupleMemo.
	minMemoRows = 256
)

// tupleMemo caches group IDs by a mixed-radix code of the keys, when each is a dictionary index, a boolean or an integer from a range
// that turns out to be small, such as a month. It replaces hashing and comparing the keys with one array access.
type tupleMemo struct {
	ranges, widened []keyRange
	groupByCode     alloc.Buffer[uint32] // a group ID plus one, or zero
	codes           alloc.Buffer[uint32]
	isInRange       alloc.Buffer[bool]
	credit          int  // grows with the rows seen, and pays for clearing groupByCode
	isDisabled      bool // the keys have too many codes
}

// keyRange holds the values that one key has had. The digit of a value is its offset from lo plus one, and that of null is zero.
type keyRange struct {
	texts  *vector.Texts
	lo, hi int64
}

func (m *tupleMemo) release() {
	clear(m.ranges)
	clear(m.widened)
	m.ranges, m.credit, m.isDisabled = m.ranges[:0], 0, false
	m.groupByCode.Release()
}

// encode returns the code of each of n rows of keys, none of which is Const, or nil if the memo does not apply.
func (m *tupleMemo) encode(keys []*vector.Vector, n int) []uint32 {
	if m.isDisabled || n < minMemoRows || !m.widenRanges(keys, n) {
		return nil
	}
	codes, scale := m.codes.Resize(n), uint32(1)
	clear(codes)
	for i, key := range keys {
		r := m.ranges[i]
		switch key.PhysicalType {
		case vector.Strings:
			addDigits(codes, key.IDs, key.Nulls, 0, scale)
		case vector.Bools:
			addDigits(codes, vector.FlagBytes(key.Bools), key.Nulls, 0, scale)
		default:
			addDigits(codes, key.Ints, key.Nulls, r.lo, scale)
		}
		scale *= uint32(r.hi-r.lo) + 2
	}
	return codes
}

// widenRanges makes m.ranges contain keys, and empties the memo if that changes them. It reports false if it cannot.
func (m *tupleMemo) widenRanges(keys []*vector.Vector, n int) bool {
	const creditPerRow = 8
	m.credit, m.widened = m.credit+creditPerRow*n, m.widened[:0]
	codeCount := uint64(1)
	for i, key := range keys {
		r := keyRange{hi: math.MaxInt64}
		switch physicalType := key.PhysicalType; {
		case physicalType == vector.Strings && key.Texts != nil && key.IDs != nil:
			r = keyRange{texts: key.Texts, hi: int64(key.Texts.Len())}
		case physicalType == vector.Bools:
			r = keyRange{hi: 1}
		case physicalType == vector.Ints || physicalType == vector.Ticks:
			r = m.widenIntRange(i, key.Ints[:n])
		}
		codeCount *= min(uint64(r.hi-r.lo), maxTupleCodes) + 2
		if m.isDisabled = codeCount > maxTupleCodes; m.isDisabled {
			return false
		}
		m.widened = append(m.widened, r)
	}
	if slices.Equal(m.widened, m.ranges) {
		return true
	}
	if m.credit < int(codeCount) {
		return false
	}
	m.ranges, m.credit = append(m.ranges[:0], m.widened...), m.credit-int(codeCount)
	clear(m.groupByCode.Resize(int(codeCount)))
	return true
}

// widenIntRange returns the range of the key at index, widened to contain values.
func (m *tupleMemo) widenIntRange(index int, values []int64) keyRange {
	r := keyRange{lo: values[0], hi: values[0]}
	if len(m.ranges) > 0 {
		r = m.ranges[index]
	}
	if simd.MarkInRange(m.isInRange.Resize(len(values)), values, r.lo, uint64(r.hi-r.lo)); bytes.IndexByte(vector.FlagBytes(m.isInRange),
		0) >= 0 {
		r.lo, r.hi = min(r.lo, slices.Min(values)), max(r.hi, slices.Max(values))
	}
	return r
}

// addDigits adds scale times the digit of each of values to codes.
func addDigits[T byte | uint32 | int64](codes []uint32, values []T, nulls []bool, lo T, scale uint32) {
	if nulls == nil {
		for i, x := range values[:len(codes)] {
			codes[i] += (uint32(x-lo) + 1) * scale
		}
		return
	}
	for i, isNull := range vector.FlagBytes(nulls[:len(codes)]) {
		codes[i] += (uint32(values[i]-lo) + 1) * scale & (uint32(isNull) - 1)
	}
}
