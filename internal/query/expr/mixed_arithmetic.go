package expr

import (
	"math"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// mixedArithmetic computes on columns that mix integers and floats, such as coalesce(n, 0.5). A row's kind is unpredictable, so it
// computes both results for every row and selects one without branching.
type mixedArithmetic struct {
	x, y, results numberColumn
	inexact       []bool // the rows whose integer result is not used
	boxes         []value.Value
}

// numberColumn stores each row both as an integer and as a float.
type numberColumn struct {
	ints   []int64 // 0 where the row is not an integer
	floats []float64
	kinds  []uint8 // 0 for an integer, or isFloat or isNull
}

const (
	isFloat = 1 << iota
	isNull
	isOther
)

var numberKinds = func() (kinds [256]uint8) {
	vector.Fill(kinds[:], isOther)
	kinds[value.Int], kinds[value.Float], kinds[value.Null] = 0, isFloat, isNull
	return kinds
}()

// mayBeNumber reports whether v is numeric, judging a boxed vector by its first row.
func mayBeNumber(v *vector.Vector) bool {
	return isNumeric(v) || v.PhysicalType == vector.Boxed && numberKinds[v.Values[0].Kind()] != isOther
}

func (c *numberColumn) resize(n int) {
	c.ints, c.floats, c.kinds = vector.Grow(c.ints, n), vector.Grow(c.floats, n), vector.Grow(c.kinds, n)
}

// load unboxes n rows of v, and reports whether all are integers, floats or nulls.
func (c *numberColumn) load(v *vector.Vector, n int, scratch *[]value.Value) bool {
	c.resize(n)
	var all uint8
	ints, floats, kinds := c.ints[:n], c.floats[:n], c.kinds[:n]
	for i, x := range v.BoxRows(v.StoredLen(), scratch) {
		kind := numberKinds[x.Kind()]
		intMask := -int64(boolToInt(kind == 0))
		ints[i], kinds[i], all = x.Int()&intMask, kind, all|kind
		floats[i] = math.Float64frombits(math.Float64bits(float64(x.Int()))&uint64(intMask) | uint64(x.Int()&^intMask))
	}
	if v.Const {
		vector.Fill(ints, ints[0])
		vector.Fill(floats, floats[0])
		vector.Fill(kinds, kinds[0])
	}
	return all&isOther == 0
}

// compute reports false if a row is not an integer, a float or null, or might fail.
func (m *mixedArithmetic) compute(op ir.Op, out, x, y *vector.Vector) bool {
	n := out.Len
	if !m.x.load(x, n, &m.boxes) || !m.y.load(y, n, &m.boxes) {
		return false
	}
	m.results.resize(n)
	m.inexact = vector.Grow(m.inexact, n)
	ints, floats, kinds := m.results.ints[:n], m.results.floats[:n], m.results.kinds[:n]
	for i, kind := range m.x.kinds[:n] {
		kinds[i] = kind | m.y.kinds[i]
		m.inexact[i] = kinds[i] != 0
	}
	if !computeInts(op, ints, m.x.ints, m.y.ints, m.inexact) {
		return false
	}
	computeFloats(op, floats, m.x.floats, m.y.floats)
	for i, kind := range kinds {
		if out.Values[i] = value.OfNumber(kind == 0, ints[i], floats[i]); kind&isNull != 0 {
			out.Values[i] = value.Value{}
		}
	}
	return true
}
