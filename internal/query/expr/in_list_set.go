package expr

import (
	"math"

	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// bitsPerItem is the maximum sparsity of a bitset, at which it is as large as a hash table.
	bitsPerItem = 512
	// smallBitset is a size, in bits, that is cheap to clear regardless of the item count.
	smallBitset  = 1 << 16
	bytesPerItem = bitsPerItem / 8
)

// inListSet evaluates IN for one non-empty list.
//
// On definite values, which contain no null or NaN, equality is the equivalence of grouping, so a hash table or bitset applies. The
// other items can only turn a miss into null, and are scanned.
type inListSet struct {
	env        *Env
	subject    value.Type
	list       value.Value
	indefinite []value.Value
	memory     reservation

	lo   int64
	bits []uint64 // empty unless the items are IDs in a dense range; the last bit is never set

	keyType value.Type
	tables  [2]*hashtable.Table // for keys of the subject's type, and for boxed ones
	table   *hashtable.Table
	probe   hashtable.Probe
	keys    [1]*vector.Vector
	view    vector.Vector
	scratch vector.Vector
}

func isDefinite(x value.Value) bool {
	return isID(x.Kind()) || x.Kind() == value.String || value.Equal(x, x).Bool()
}

func (s *inListSet) build(items []value.Value) error {
	if err := s.memory.resize(s.env, int64(len(items))*bytesPerItem, "IN"); err != nil {
		return err
	}
	s.list, s.indefinite, s.bits = value.OfList(items), nil, s.bits[:0]
	lo, hi, sameKind, null := int64(math.MaxInt64), int64(math.MinInt64), true, false
	for _, item := range items {
		if !isDefinite(item) {
			if !item.IsNull() || !null {
				s.indefinite = append(s.indefinite, item)
			}
			null = null || item.IsNull()
			continue
		}
		if sameKind = sameKind && item.Kind() == s.subject.Kind; sameKind && isID(item.Kind()) {
			lo, hi = min(lo, unboxID(item)), max(hi, unboxID(item))
		}
	}
	if sameKind && lo <= hi && uint64(hi-lo) < max(smallBitset, uint64(len(items))*bitsPerItem) {
		s.buildBits(items, lo, hi)
		return s.env.addWork(len(items))
	}
	return s.buildTable(items, sameKind && vector.PhysicalTypeOf(s.subject) != vector.Ticks)
}

func (s *inListSet) buildBits(items []value.Value, lo, hi int64) {
	s.lo, s.bits = lo, vector.Grow(s.bits, int((hi-lo+1)/64+1))
	clear(s.bits)
	for _, item := range items {
		if item.Kind() == s.subject.Kind {
			bit := uint64(unboxID(item) - lo)
			s.bits[bit/64] |= 1 << (bit % 64)
		}
	}
}

func (s *inListSet) buildTable(items []value.Value, typed bool) error {
	if s.keyType = s.subject; !typed {
		s.keyType = value.Of(value.Any)
	}
	table := &s.tables[boolToInt(typed)]
	if *table == nil {
		*table = hashtable.New([]hashtable.Spec{{Type: s.keyType}})
	}
	s.table = *table
	s.table.Reset(nil, "IN", len(items)) // its memory is reserved already
	for len(items) > 0 {
		chunk := items[:min(len(items), chunkItems)]
		items = items[len(chunk):]
		s.scratch.ResetFor(s.keyType, len(chunk))
		n := 0
		for _, item := range chunk {
			if isDefinite(item) {
				s.scratch.Set(n, item)
				n++
			}
		}
		if n > 0 {
			s.scratch.Truncate(n)
			s.keys[0] = &s.scratch
			if _, _, err := s.table.Insert(s.keys[:], n); err != nil {
				return err
			}
		}
		if err := s.env.addWork(len(chunk)); err != nil {
			return err
		}
	}
	return nil
}

// testRows writes the results for the rows [from, to) of subject to out.
func (s *inListSet) testRows(out, subject *vector.Vector, from, to int) error {
	found := out.Bools[from:to]
	s.view.View(subject, from, to)
	switch x := &s.view; {
	case len(s.bits) == 0:
		s.keys[0] = x.As(s.keyType, &s.scratch)
		for i, group := range s.table.Find(s.keys[:], len(found), &s.probe)[:len(found)] {
			found[i] = group != vector.NoRow
		}
	case x.PhysicalType == vector.Nodes:
		testBits(found, x.Flatten(&s.scratch).IDs, s.bits, s.lo)
	default:
		testBits(found, x.Flatten(&s.scratch).Ints, s.bits, s.lo)
	}
	if subject.PhysicalType != vector.Boxed && subject.PhysicalType != vector.Floats && len(s.indefinite) == 0 {
		if s.view.Nulls != nil {
			copy(out.MakeNulls()[from:to], s.view.Flatten(&s.scratch).Nulls)
		}
		return nil
	}
	return s.resolveMisses(out, subject, from, to)
}

// resolveMisses sets each miss to null or false.
func (s *inListSet) resolveMisses(out, subject *vector.Vector, from, to int) error {
	indefinite := value.OfList(s.indefinite)
	for i := from; i < to; i++ {
		x, candidates := subject.Value(i), indefinite
		switch {
		case x.IsNull():
			out.Set(i, x)
			continue
		case out.Bools[i]:
			continue
		case !isDefinite(x):
			candidates = s.list
		}
		result, err := value.In(x, candidates)
		if err != nil {
			return err
		}
		out.Set(i, result)
		if err := s.env.addWork(1 + candidates.Len()); err != nil {
			return err
		}
	}
	return nil
}

func testBits[T uint32 | int64](out []bool, ids []T, bits []uint64, lo int64) {
	last := uint64(len(bits))*64 - 1
	for i, id := range ids[:len(out)] {
		bit := min(uint64(int64(id)-lo), last)
		out[i] = bits[bit/64]>>(bit%64)&1 != 0
	}
}
