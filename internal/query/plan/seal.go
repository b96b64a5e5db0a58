package plan

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
)

// usage is what one operator reads and assigns.
type usage struct {
	reads, assigns  []ir.Var
	exprs           []*ir.Expr
	subplans        []*Subplan
	adaptiveSubsets []*EdgeSubset
	isBlocking      bool // it consumes all input before it emits a row
}

func (u *usage) read(vars ...ir.Var) { u.reads = append(u.reads, vars...) }

func (u *usage) assign(vars ...ir.Var) { u.assigns = append(u.assigns, vars...) }

func (u *usage) evaluate(exprs ...*ir.Expr) {
	for _, e := range exprs {
		if e != nil {
			u.exprs = append(u.exprs, e)
			e.Reads(func(v ir.Var) { u.read(v) })
		}
	}
}

func getUsage(op Op) (u usage) {
	op.recordUsage(&u)
	return u
}

// Seal finalizes s, whose input has an estimated rows rows. It computes the live variables after each step by liveness analysis,
// removes dead projections, and sets DownstreamCostPerRow.
func (s *Subplan) Seal(rows float64) {
	var live []ir.Var // sorted
	add := func(vars ...ir.Var) {
		for _, v := range vars {
			if index, isLive := slices.BinarySearch(live, v); !isLive && v != 0 {
				live = slices.Insert(live, index, v)
			}
		}
	}
	add(s.OuterRowID)
	add(s.Out...)
	for i, step := range slices.Backward(s.Steps) {
		if project, ok := step.Op.(*Project); ok && !slices.Contains(live, project.Var) {
			s.Steps = slices.Delete(s.Steps, i, i+1)
			continue
		}
		step.LiveVars = slices.Clone(live)
		u := getUsage(step.Op)
		for _, v := range u.assigns {
			if index, isLive := slices.BinarySearch(live, v); isLive {
				live = slices.Delete(live, index, index+1)
			}
		}
		add(u.reads...)
	}
	downstreamCost := 0.0
	for i, step := range slices.Backward(s.Steps) {
		if IsBlocking(step.Op) {
			downstreamCost = 0
		}
		downstreamCost += step.Cost
		input := rows
		if i > 0 {
			input = s.Steps[i-1].Rows
		}
		step.DownstreamCostPerRow = downstreamCost / max(input, 1)
	}
}

// Size returns the number of steps of q, and the approximate number of vectors that they and their expressions allocate.
func (q *Query) Size() (steps, vectors int) {
	var count func(s *Subplan)
	counted := make([]bool, len(q.Externs))
	countExpr := func(e *ir.Expr) bool {
		if e.Op == ir.Extern && q.Externs[e.Index].Plan != nil && !counted[e.Index] {
			counted[e.Index] = true
			count(q.Externs[e.Index].Plan)
		}
		if len(e.Args) > 0 {
			vectors++
		}
		return false
	}
	count = func(s *Subplan) {
		steps += len(s.Steps)
		for _, step := range s.Steps {
			if _, isProject := step.Op.(*Project); !isProject {
				vectors += len(step.LiveVars)
			}
			u := getUsage(step.Op)
			for _, e := range u.exprs {
				e.Has(countExpr)
			}
			for _, inner := range u.subplans {
				count(inner)
			}
		}
	}
	count(q.Root)
	return steps, vectors
}

// IsBlocking reports whether op consumes all input before it emits a row.
func IsBlocking(op Op) bool { return getUsage(op).isBlocking }

// Assigns returns the variables that an operator assigns.
func Assigns(op Op) []ir.Var { return getUsage(op).assigns }
