// Package randcol generates seeded random columns, in every physical type and encoding of a vector, for property tests.
package randcol

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Column draws values of one type from a fixed pool. If Span is not zero, they lie in [Lo, Lo+Span).
type Column struct {
	Type     value.Type
	Lo, Span uint32

	pool  []value.Value
	texts *vector.Texts
	nulls float64
}

// Kinds are the kinds that New supports.
var Kinds = []value.Kind{value.Bool, value.Int, value.Float, value.String, value.Node, value.Rel, value.Date, value.List, value.Any}

// New returns a column with up to distinct values of a kind. Half of all columns have nulls.
func New(r *rand.Rand, kind value.Kind, distinct int) *Column {
	c := &Column{Type: value.Of(kind), nulls: []float64{0, 0, 0.05, 0.6}[r.IntN(4)]}
	switch {
	case (kind == value.Int || kind == value.Node) && r.IntN(3) > 0:
		c.Lo, c.Span = r.Uint32N(1000), uint32(distinct)*[]uint32{1, 20, 5000}[r.IntN(3)]
	case kind == value.Date && r.IntN(2) == 0:
		c.Type.Arrow = arrow.FixedWidthTypes.Date32
	case kind == value.List:
		c.Type = value.ListOf(value.Of(value.Any))
	}
	prefix := strings.Repeat("prefix/", []int{0, 0, 1, 3, 30}[r.IntN(5)])
	for range distinct {
		c.pool = append(c.pool, c.generateValue(r, kind, distinct, prefix))
	}
	if kind == value.String {
		slices.SortFunc(c.pool, value.Order)
		c.pool = slices.CompactFunc(c.pool, value.Same)
		r.Shuffle(len(c.pool), func(i, j int) { c.pool[i], c.pool[j] = c.pool[j], c.pool[i] })
		c.texts = &vector.Texts{Offsets: []int64{0}, Distinct: r.IntN(4) > 0}
		for _, s := range c.pool {
			c.texts.Bytes = append(c.texts.Bytes, s.Str()...)
			c.texts.Offsets = append(c.texts.Offsets, int64(len(c.texts.Bytes)))
		}
	}
	return c
}

// Of returns a column of type t that draws from values.
func Of(t value.Type, nulls float64, values ...value.Value) *Column {
	return &Column{Type: t, pool: values, nulls: nulls}
}

func (c *Column) generateValue(r *rand.Rand, kind value.Kind, distinct int, prefix string) value.Value {
	small, isBoundary := r.IntN(2*distinct)-distinct, r.IntN(6) == 0
	switch {
	case kind == value.Bool:
		return value.OfBool(r.IntN(2) == 0)
	case kind == value.Int && c.Span > 0:
		return value.OfInt(int64(c.Lo + r.Uint32N(c.Span)))
	case kind == value.Int && isBoundary:
		return value.OfInt([]int64{math.MaxInt64, math.MinInt64, 1<<53 + 1, 1 << 53, r.Int64()}[r.IntN(5)])
	case kind == value.Int:
		return value.OfInt(int64(small))
	case kind == value.Float && isBoundary:
		return value.OfFloat([]float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1 << 53}[r.IntN(7)])
	case kind == value.Float:
		return value.OfFloat(float64(small) / 2)
	case kind == value.String && isBoundary:
		return value.OfString(prefix + strings.Repeat([]string{"\x00", "\xff", "é"}[r.IntN(3)], r.IntN(10)))
	case kind == value.String:
		return value.OfString(prefix + strconv.Itoa(small))
	case kind == value.Node && c.Span > 0:
		return value.OfNode(c.Lo + r.Uint32N(c.Span))
	case kind == value.Node:
		return value.OfNode(r.Uint32N(math.MaxUint32))
	case kind == value.Rel:
		return value.OfRel(value.RelID(r.IntN(3), uint32(small+distinct)))
	case kind == value.Date:
		return value.OfDate(int64(small))
	case kind == value.List:
		return value.OfList([]value.Value{c.generateValue(r, value.Any, distinct, ""), {}}[:r.IntN(3)])
	}
	return c.generateValue(r, Kinds[r.IntN(len(Kinds)-1)], distinct, prefix)
}

// Batch returns n rows: randomly constant, in runs, or dictionary-encoded.
func (c *Column) Batch(r *rand.Rand, n int) *vector.Vector {
	v := new(vector.Vector)
	stored, runs := n, r.IntN(4) == 0
	if r.IntN(12) == 0 {
		stored = 1
	}
	if c.texts != nil && r.IntN(3) > 0 {
		v.ResetTexts(c.texts, stored)
	} else {
		v.ResetFor(c.Type, stored)
	}
	poolIndex := 0
	for i := range stored {
		if !runs || r.IntN(4) == 0 {
			poolIndex = r.IntN(len(c.pool))
		}
		if v.Texts != nil {
			v.IDs[i] = uint32(poolIndex)
		} else {
			v.Set(i, c.pool[poolIndex])
		}
		if r.Float64() < c.nulls {
			v.Set(i, value.Value{})
		}
	}
	v.Const, v.Len = stored < n, n
	return v
}

// Some returns count columns of random kinds.
func Some(r *rand.Rand, count, distinct int) []*Column {
	columns := make([]*Column, count)
	for i := range columns {
		columns[i] = New(r, Kinds[r.IntN(len(Kinds))], 1+r.IntN(distinct))
	}
	return columns
}

// Batches returns n rows of each column.
func Batches(r *rand.Rand, columns []*Column, n int) []*vector.Vector {
	vectors := make([]*vector.Vector, len(columns))
	for i, c := range columns {
		vectors[i] = c.Batch(r, n)
	}
	return vectors
}

// Row returns row i of vectors as a list.
func Row(vectors []*vector.Vector, i int) value.Value {
	row := make([]value.Value, len(vectors))
	for column, v := range vectors {
		row[column] = v.Value(i)
	}
	return value.OfList(row)
}

// Numbering numbers values in order of first appearance, as a reference implementation.
type Numbering struct {
	Values []value.Value
	byHash map[uint64][]int
}

// Find returns the number of x, or -1.
func (n *Numbering) Find(x value.Value) int {
	for _, number := range n.byHash[value.Hash(x)] {
		if value.Same(n.Values[number], x) {
			return number
		}
	}
	return -1
}

// Add returns the number of x, and whether it is new.
func (n *Numbering) Add(x value.Value) (number int, isNew bool) {
	if number = n.Find(x); number >= 0 {
		return number, false
	}
	if n.byHash == nil {
		n.byHash = map[uint64][]int{}
	}
	n.byHash[value.Hash(x)] = append(n.byHash[value.Hash(x)], len(n.Values))
	n.Values = append(n.Values, x)
	return len(n.Values) - 1, true
}

// Uniform returns rows of type t, an Int or a Node, drawn uniformly from [0, span) and split into batches, for benchmarks.
func Uniform(r *rand.Rand, t value.Type, span, rows, batch int) []*vector.Vector {
	var batches []*vector.Vector
	for from := 0; from < rows; from += batch {
		v := new(vector.Vector)
		v.ResetFor(t, min(batch, rows-from))
		for i := range v.Len {
			v.Set(i, value.OfInt(int64(r.IntN(span))))
		}
		batches = append(batches, v)
	}
	return batches
}
