package source

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// eagerIndexRows is the largest row count for which the first request builds an index, which then costs about one scan.
const eagerIndexRows = 1 << 14

// Index is an equality index from the values of a column to its rows. It is immutable.
type Index struct {
	// Codes is the dictionary code of each row, assigned in order of first appearance. Null has the last code.
	Codes []uint32
	// Count is the number of codes.
	Count uint32

	kind       value.Kind
	scale      *value.Scale
	dictionary *hashtable.Dictionary
	offsets    []uint32 // by code, into rows
	rows       []uint32
}

// Index returns the value index of a Bool, Int, String or Ticks column, and nil for any other. Unless force is set, it
// also returns nil if a scan is cheaper: on the first request for a large column, if it may skip files, or if caching is disabled.
func (c *Column) Index(l *Lease, force bool) (*Index, error) {
	if k := c.entry.index.get(); k != nil {
		return k.index, nil
	}
	switch vector.PhysicalTypeOf(c.Type) {
	case vector.Bools, vector.Ints, vector.Strings, vector.Ticks:
	default:
		return nil, nil
	}
	if !force && c.table.HasUnopenedFiles() {
		return nil, nil
	}
	r, err := l.getReader(c)
	if err != nil {
		return nil, err
	}
	if force || c.entry.indexRequested.Swap(true) || c.table.rows <= eagerIndexRows {
		if s := r.chunks.Load(); r.isShared(s) {
			k, err := s.pool.getOrLoad(l.ctx, &s.index, admitByEvicting, r.buildIndex)
			if err != nil {
				return nil, err
			}
			if k != nil {
				return k.index, nil
			}
		}
	}
	if !force {
		return nil, nil
	}
	s := r.bypassCache()
	k, err := s.pool.getOrLoad(l.ctx, &s.index, admitAlways, r.buildIndex)
	if err != nil {
		return nil, err
	}
	return k.index, nil
}

func (r *columnReader) buildIndex(res *reservation) (*chunk, error) {
	n := r.table.rows
	if err := res.grow(12 * int64(n)); err != nil {
		return nil, err
	}
	x := &Index{Codes: alloc.Uninitialized[uint32](n), kind: r.Type.Kind, dictionary: hashtable.NewDictionary(r.lease.pool.account)}
	defer x.dictionary.Detach()
	var (
		v               vector.Vector
		hasNulls        bool
		dictionaryBytes int64
	)
	for from := 0; from < n; from += scanBatchRows {
		codes := x.Codes[from:min(from+scanBatchRows, n)]
		err := errs.CheckCanceled(r.lease.ctx)
		if err == nil {
			err = r.Slice(r.lease, from, from+len(codes), &v)
		}
		if err == nil {
			err = x.encode(&v, codes)
		}
		if err == nil {
			err = res.grow(x.dictionary.Bytes() - dictionaryBytes)
		}
		if err != nil {
			return nil, err
		}
		dictionaryBytes = x.dictionary.Bytes()
		for i, null := range v.Nulls {
			if null {
				codes[i], hasNulls = vector.NoRow, true
			}
		}
	}
	if x.Count = uint32(x.dictionary.Len()); hasNulls {
		for row, code := range x.Codes {
			x.Codes[row] = min(code, x.Count)
		}
		x.Count++
	}
	x.offsets, x.rows = alloc.Uninitialized[uint32](int(x.Count)+2), alloc.Uninitialized[uint32](n)
	err := vector.GroupRows(r.lease.ctx, x.Codes, x.offsets, x.rows)
	return &chunk{index: x, bytes: 8*int64(n) + 4*int64(len(x.offsets)) + dictionaryBytes}, err
}

// encode writes the code of each non-null row of v to codes.
func (x *Index) encode(v *vector.Vector, codes []uint32) error {
	switch x.scale = v.Scale; v.PhysicalType {
	case vector.Strings:
		return x.dictionary.EncodeStrings(v, codes, math.MaxInt)
	case vector.Bools:
		integers := make([]int64, len(codes))
		for i, isSet := range v.Bools[:len(codes)] {
			if isSet {
				integers[i] = 1
			}
		}
		return x.dictionary.EncodeInts(integers, v.Nulls, codes)
	}
	return x.dictionary.EncodeInts(v.Ints[:len(codes)], v.Nulls, codes)
}

// FindRows returns the ascending rows that equal v by Cypher's =. The caller must not change them.
func (x *Index) FindRows(v value.Value) []uint32 {
	return x.getRows(x.findCode(v))
}

// FindEqualRows is FindRows for the value of row.
func (x *Index) FindEqualRows(row uint32) []uint32 { return x.getRows(x.Codes[row]) }

// GetNullCode returns the code of null, which equals Count if no row is null.
func (x *Index) GetNullCode() uint32 { return uint32(x.dictionary.Len()) }

func (x *Index) getRows(code uint32) []uint32 {
	if code >= x.GetNullCode() {
		return nil
	}
	return x.rows[x.offsets[code]:x.offsets[code+1]:x.offsets[code+1]]
}

func (x *Index) findCode(v value.Value) uint32 {
	switch {
	case x.kind == value.Int && v.Kind().IsNumber():
		if i, ok := toExactInt(v); ok {
			return x.dictionary.FindInt(i)
		}
	case v.Kind() != x.kind && (x.kind != value.Decimal || !v.Kind().IsNumber()):
	case x.kind == value.String:
		return x.dictionary.FindString(v.Str())
	case x.kind == value.Bool && v.Bool():
		return x.dictionary.FindInt(1)
	case x.kind == value.Bool:
		return x.dictionary.FindInt(0)
	case x.scale != nil:
		if ticks, exact := x.scale.Ticks(v); exact {
			return x.dictionary.FindInt(ticks)
		}
	}
	return vector.NoRow
}

// toExactInt returns the integer equal to the number v, if one exists.
func toExactInt(v value.Value) (int64, bool) {
	switch v.Kind() {
	case value.Int:
		return v.Int(), true
	case value.Float:
		i := int64(v.Float())
		return i, isTrue(value.Equal(value.OfInt(i), v))
	}
	exact := v.Rat()
	return exact.Num().Int64(), exact.IsInt() && exact.Num().IsInt64()
}
