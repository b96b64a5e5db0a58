package expr

import (
	"cmp"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// subBatch builds a batch from a subset of another's rows and variables. Each use overwrites the previous one.
type subBatch struct {
	batch   vector.Batch
	vectors []*vector.Vector
}

// resetFrom returns a batch of n rows that has b's columns until they are replaced.
func (s *subBatch) resetFrom(b *vector.Batch, n int) *vector.Batch {
	s.batch.Len = n
	s.batch.Cols = append(s.batch.Cols[:0], b.Cols...)
	return &s.batch
}

// setColumn makes column the values of v.
func (s *subBatch) setColumn(v ir.Var, column *vector.Vector) {
	for len(s.batch.Cols) <= int(v) {
		s.batch.Cols = append(s.batch.Cols, nil)
	}
	s.batch.Cols[v] = column
}

// bindOwnVector makes the sub-batch's vector i the column of v, and returns it.
func (s *subBatch) bindOwnVector(i int, v ir.Var) *vector.Vector {
	if i == len(s.vectors) {
		s.vectors = append(s.vectors, &vector.Vector{})
	}
	s.batch.Cols[v] = s.vectors[i]
	return s.vectors[i]
}

// gather returns the given rows of b, in any order, with only vars filled in.
func (s *subBatch) gather(b *vector.Batch, rows []uint32, vars []ir.Var) *vector.Batch {
	s.resetFrom(b, len(rows))
	for i, v := range vars {
		s.bindOwnVector(i, v).Gather(b.Cols[v], rows)
	}
	return &s.batch
}

// selectRows is gather for ascending, distinct rows.
func (s *subBatch) selectRows(b *vector.Batch, rows []uint32, vars []ir.Var) *vector.Batch {
	if len(rows) == b.Len {
		return b
	}
	return s.gather(b, rows, vars)
}

// branch is an expression that is evaluated for only some rows.
type branch struct {
	Evaluator
	vars []ir.Var
}

// term is an operand of And or Or.
type term struct {
	branch
	cheap bool // it cannot fail, and costs less than gathering most of the rows
}

// selectInput returns the batch on which to evaluate t for the given rows of b: either only those rows, or all of b.
func (t *term) selectInput(sub *subBatch, b *vector.Batch, rows []uint32) *vector.Batch {
	if t.cheap && 2*len(rows) > b.Len {
		return b
	}
	return sub.selectRows(b, rows, t.vars)
}

// isCheapTest reports whether e compares stored numbers, dates or IDs, or tests a stored value for null or for a constant affix.
func isCheapTest(e *ir.Expr) bool {
	switch e.Op {
	case ir.Not:
		return isCheapTest(e.Args[0])
	case ir.IsNull:
		return isStoredValue(e.Args[0])
	case ir.StartsWith, ir.EndsWith:
		return isStoredValue(e.Args[0]) && (e.Args[1].Op == ir.Const || e.Args[1].Op == ir.Param)
	}
	return ir.Equal <= e.Op && e.Op <= ir.LessEqual &&
		!slices.ContainsFunc(e.Args, func(x *ir.Expr) bool { return !isStoredValue(x) || x.Type.Kind == value.String })
}

// isStoredValue reports whether e is unboxed, and is a variable, a constant or a property of a node or relationship variable.
func isStoredValue(e *ir.Expr) bool {
	return vector.PhysicalTypeOf(e.Type) != vector.Boxed && (e.Op == ir.Read || e.Op == ir.Const || e.Op == ir.Param || isElementProperty(e))
}

func isElementProperty(e *ir.Expr) bool {
	return e.Op == ir.Property && e.Args[0].Op == ir.Read && (e.Args[0].Type.Kind == value.Node || e.Args[0].Type.Kind == value.Rel)
}

func (c *Compiler) compileBranches(exprs []*ir.Expr) []branch {
	branches := make([]branch, len(exprs))
	for i, e := range exprs {
		branches[i] = branch{c.Evaluator(e), c.collectReadVars(e)}
	}
	return branches
}

// Every operation owns a batch-sized buffer, so an expression with more than largeExpression of them is evaluated in chunks.
const (
	largeExpression = 256
	bufferedCells   = 1 << 21
	minChunkRows    = 16
)

// chunkedEvaluator evaluates inner on short ranges of the batch.
type chunkedEvaluator struct {
	evaluatorBase
	inner  Evaluator
	vars   []ir.Var
	rows   int
	sub    subBatch
	memory reservation
}

func (k *chunkedEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if b.Len <= k.rows {
		return k.inner.Eval(b)
	}
	k.out.Reset(vector.Boxed, 0)
	var bytes int64
	for from := 0; from < b.Len; from += k.rows {
		to := min(from+k.rows, b.Len)
		sub := k.sub.resetFrom(b, to-from)
		for i, v := range k.vars {
			k.sub.bindOwnVector(i, v).View(b.Cols[v], from, to)
		}
		v, err := k.inner.Eval(sub)
		if err != nil {
			return nil, err
		}
		k.out.Append(v)
		bytes += v.PayloadBytes()
		if err := cmp.Or(k.memory.grow(k.env, bytes, "an expression"), errs.CheckCanceled(k.env.Ctx)); err != nil {
			return nil, err
		}
	}
	return &k.out, k.memory.resize(k.env, bytes, "an expression")
}

// fillAllRows returns the indexes 0 to n-1, reusing buffer.
func fillAllRows(buffer []uint32, n int) []uint32 {
	buffer = vector.Grow(buffer, n)
	vector.Sequence(buffer, 0)
	return buffer
}

// findTrueRows returns the rows of a vector of Bools that are true.
func findTrueRows(buffer []uint32, v *vector.Vector) []uint32 {
	if v.Const {
		if v.IsNull(0) || !v.Bools[0] {
			return buffer[:0]
		}
		return fillAllRows(buffer, v.Len)
	}
	rows := simd.SelectTrue(vector.Grow(buffer, v.Len), v.Bools[:v.Len])
	if v.Nulls == nil {
		return rows
	}
	return retainRows(rows, v.Nulls, false)
}

// retainTrueRows retains the rows in which v, which is not Const, is true.
func retainTrueRows(rows []uint32, v *vector.Vector) []uint32 {
	if rows = retainRows(rows, v.Bools, true); v.Nulls != nil {
		return retainRows(rows, v.Nulls, false)
	}
	return rows
}

func retainRows(rows []uint32, flags []bool, expected bool) []uint32 {
	n := 0
	for _, row := range rows {
		rows[n] = row
		n += boolToInt(flags[row] == expected)
	}
	return rows[:n]
}

// boolToInt returns 1 for true and 0 for false. It is branch-free.
func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func isConstNull(v *vector.Vector) bool { return v.Const && v.IsNull(0) }
