package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

// planBuilder accumulates a sequence of steps, and tracks the properties of the last step's output.
type planBuilder struct {
	steps      []*plan.Step
	outerRowID ir.Var // zero except in a subquery that runs for a batch of outer rows
	imports    []ir.Var
	inputRows  float64 // the estimated input row count

	rows              float64
	isSingleRow       bool     // there is at most one row
	hasMultiplicities bool     // rows may have multiplicities other than one
	order             ordering // the order that the rows have
	preservesOrder    bool     // new steps must preserve order
	constantVars      []ir.Var // variables with one value in all rows
	uniqueVars        []ir.Var // variables with a different value in each row
	// dictionarySizes maps each dictionary-encoded variable to its number of codes.
	dictionarySizes map[ir.Var]uint32
}

// newSubqueryBuilder returns the builder of a subquery that runs for each row of pb and reads imports.
func (o *optimizer) newSubqueryBuilder(pb *planBuilder, imports []ir.Var) *planBuilder {
	inner := &planBuilder{imports: imports, inputRows: pb.rows, rows: pb.rows, isSingleRow: pb.isSingleRow}
	if pb.isSingleRow {
		inner.constantVars = slices.Clone(imports)
	} else {
		inner.outerRowID = o.newVar("row", value.Of(value.Node))
		inner.uniqueVars = []ir.Var{inner.outerRowID}
	}
	return inner
}

// addStep appends op, which emits an estimated rows rows and costs costPerRow for each input row.
func (pb *planBuilder) addStep(op plan.Op, rows, costPerRow float64) {
	pb.steps = append(pb.steps, &plan.Step{Op: op, Rows: clampEstimate(rows), Cost: clampEstimate(pb.rows * costPerRow),
		Ordered: pb.preservesOrder})
	pb.rows = clampEstimate(rows)
}

// markFanOut records that the last step may emit several rows for one input row.
func (pb *planBuilder) markFanOut() { pb.isSingleRow, pb.uniqueVars = false, nil }

func (pb *planBuilder) clone() *planBuilder {
	copied := *pb
	copied.steps = slices.Clone(pb.steps)
	return &copied
}

func (pb *planBuilder) markAssigned(vars ...ir.Var) {
	if pb.isSingleRow {
		pb.constantVars = slices.Concat(pb.constantVars, vars)
	}
}

func (pb *planBuilder) requireOrder(req requiredProperties) {
	pb.preservesOrder = req.order != noOrder && pb.order >= req.order
}

func (pb *planBuilder) getTotalCost() float64 { return (&plan.Subplan{Steps: pb.steps}).Cost() }

func (pb *planBuilder) buildSubplan(out []ir.Var, rows float64) *plan.Subplan {
	s := &plan.Subplan{OuterRowID: pb.outerRowID, Imports: pb.imports, Steps: pb.steps, Out: out}
	s.Seal(rows)
	return s
}

// flattenMultiplicities adds a step that repeats each row by its multiplicity, if rows have multiplicities.
func (o *optimizer) flattenMultiplicities(pb *planBuilder) {
	if pb.hasMultiplicities {
		pb.addStep(&plan.Flatten{}, pb.rows, 1)
		pb.hasMultiplicities = false
		pb.markFanOut()
	}
}
