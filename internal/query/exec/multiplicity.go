package exec

import (
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func newCountOverflowError() error {
	return errs.New(errs.Arithmetic, "integer overflow: the pattern has more matches than a 64-bit integer can count")
}

// multiplyCounts sets products[i] to a[i]*b[i], and fails on overflow. Only b may be negative.
func multiplyCounts(products, a, b []int64) error {
	if !simd.Multiply(products, a, b) {
		return newCountOverflowError()
	}
	return nil
}

// scaleMultiplicities multiplies the multiplicities of s.out by factors. A nil factors means all ones.
func (s *operatorBase) scaleMultiplicities(factors []int64) error {
	if factors == nil {
		return nil
	}
	multiplicities := s.out.Multiplicities
	if multiplicities == nil {
		s.out.Multiplicities = factors
		return nil
	}
	s.multiplicities = vector.Grow(s.multiplicities, len(factors))
	s.out.Multiplicities = s.multiplicities
	return multiplyCounts(s.multiplicities, multiplicities, factors)
}

// emitScaled emits the given rows of b, or all if rows is nil, with their multiplicities multiplied by factors, and drops those
// that become zero. It overwrites factors. Rows without columns are indistinguishable, so it merges them into one.
func (s *operatorBase) emitScaled(b *vector.Batch, rows []uint32, factors []int64) error {
	if len(s.passThroughVars) > 0 {
		selected := s.nonZero.selectRows(factors)
		if factors = compactItems(factors, selected); rows == nil || len(rows) == b.Len {
			rows = selected
		} else if len(selected) < len(rows) {
			rows = gatherItems(selected, rows, selected)
		}
	}
	if rows == nil {
		s.passThrough(b)
	} else {
		s.selectRows(b, rows)
	}
	if err := s.scaleMultiplicities(factors); err != nil || len(factors) == 0 {
		return err
	}
	if len(s.passThroughVars) == 0 {
		sum, fits := simd.Sum(s.out.Multiplicities)
		if !fits {
			return newCountOverflowError()
		}
		s.multiplicities = append(s.multiplicities[:0], sum)
		s.out.Len, s.out.Multiplicities = int(min(uint64(sum), 1)), s.multiplicities
	}
	return s.emitBatch()
}

// scale multiplies each row's multiplicity by an expression.
type scale struct {
	*operatorBase
	by       expr.Evaluator
	optional bool
	flat     vector.Vector
	factors  []int64
}

func (o *scale) push(b *vector.Batch) error {
	counts, err := o.by.Eval(b)
	if err != nil {
		return err
	}
	o.factors = append(o.factors[:0], counts.Flatten(&o.flat).Ints[:b.Len]...)
	if o.optional {
		for i, count := range o.factors {
			o.factors[i] = max(count, 1)
		}
	}
	return o.emitScaled(b, nil, o.factors)
}

// flatten repeats each row as often as its multiplicity.
type flatten struct {
	*operatorBase
	rows []uint32
}

func (o *flatten) push(b *vector.Batch) error {
	if b.Multiplicities == nil {
		o.passThrough(b)
		return o.emitBatch()
	}
	o.rows = o.rows[:0]
	for row, multiplicity := range b.Multiplicities {
		for range multiplicity {
			if o.rows = append(o.rows, uint32(row)); len(o.rows) == o.run.batchSize {
				if err := o.flush(b); err != nil {
					return err
				}
			}
		}
	}
	return o.flush(b)
}

func (o *flatten) flush(b *vector.Batch) error {
	o.gatherRows(b, o.rows)
	o.rows, o.out.Multiplicities = o.rows[:0], nil
	return o.emitBatch()
}

// multiplicityToCount moves each row's multiplicity into integer columns.
type multiplicityToCount struct {
	*operatorBase
	vars   []ir.Var
	counts vector.Vector
}

func (o *multiplicityToCount) push(b *vector.Batch) error {
	o.passThrough(b)
	o.out.Multiplicities = nil
	for _, v := range o.vars {
		o.out.Cols[v] = viewMultiplicities(b, &o.counts)
	}
	return o.emitBatch()
}

// viewMultiplicities makes v an integer column of the multiplicities of b.
func viewMultiplicities(b *vector.Batch, v *vector.Vector) *vector.Vector {
	if v.Const = b.Multiplicities == nil; v.Const {
		viewInts(v, vector.Ints, unitMultiplicity).Len = b.Len
		return v
	}
	return viewInts(v, vector.Ints, b.Multiplicities)
}

var unitMultiplicity = []int64{1}
