package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// stepIterator enumerates the edges that a variable-length pattern may traverse in one direction, after applying its predicates.
type stepIterator struct {
	edges        edgeIterator
	varLength    *ir.VarLength
	where, via   expr.Selector
	outerVars    []ir.Var
	excludedRels []int64 // relationships that must not be traversed
	allowedRows  []uint32
	visit        func(parents, targets []uint32, rels []int64) error

	scope       vector.Batch // the input batch of the predicates
	row         []vector.Vector
	rels, nodes vector.Vector
}

func newStepIterator(s *operatorBase, w *plan.PathSearch, routes []plan.Route, rels bool) *stepIterator {
	it := &stepIterator{
		varLength: w.VarLength, where: s.compileSelector(w.VarLength.RelPredicate), via: s.compileSelector(w.VarLength.NodePredicate),
		outerVars: w.OuterVars(), scope: s.run.newBatch(),
	}
	it.row = make([]vector.Vector, len(it.outerVars))
	it.edges = edgeIterator{adjacencySet: newAdjacencySet(routes, rels || it.where != nil), base: s, visit: it.filterSteps}
	return it
}

// bindRow binds the predicates' outer variables to the given row of b.
func (it *stepIterator) bindRow(b *vector.Batch, row int) {
	for i, v := range it.outerVars {
		broadcastRow(&it.row[i], b.Cols[v], row, 2)
		it.scope.Cols[v] = &it.row[i]
	}
}

// selectValues returns the indexes of values for which condition holds with v bound to them.
func (it *stepIterator) selectValues(condition expr.Selector, v ir.Var, values *vector.Vector) ([]uint32, error) {
	for i := range it.row {
		it.row[i].Len = values.Len
	}
	it.scope.Len, it.scope.Cols[v] = values.Len, values
	return condition.Select(&it.scope)
}

// visitSteps calls visit for the edges of ids that satisfy the predicates.
func (it *stepIterator) visitSteps(ids []uint32, visit func(parents, targets []uint32, rels []int64) error) error {
	it.visit = visit
	if err := it.edges.load(it.edges.base.run); err != nil {
		return err
	}
	if err := it.edges.escalate(it.edges.base, ids); err != nil {
		return err
	}
	return it.edges.visitEdges(nodeIDs{ids: ids}, len(ids) == 1)
}

// visitStepsTo is visitSteps for the edges from node id to the nodes in targets.
func (it *stepIterator) visitStepsTo(id uint32, targets []uint32, visit func(parents, targets []uint32, rels []int64) error) error {
	it.visit = visit
	err, size := it.edges.prepare([]uint32{id}), uint32(it.edges.base.run.batchSize)
	for partition := range it.edges.partitions {
		for _, target := range targets {
			for from, to := it.edges.partitions[partition].findEdges(id, target); from < to && err == nil; from += min(size, to-from) {
				err = it.edges.visitRange(&it.edges.partitions[partition], 0, from, from+min(size, to-from))
			}
		}
	}
	return err
}

func (it *stepIterator) filterSteps(parents, targets []uint32, rels []int64) error {
	applySelection := func(selected []uint32, err error) error {
		if err != nil && it.varLength.IsTentative && isRowError(err) {
			return nil
		}
		if parents, targets = compactItems(parents, selected), compactItems(targets, selected); rels != nil {
			rels = compactItems(rels, selected)
		}
		return err
	}
	if len(it.excludedRels) > 0 {
		it.allowedRows = it.allowedRows[:0]
		for i, rel := range rels {
			if !slices.Contains(it.excludedRels, rel) {
				it.allowedRows = append(it.allowedRows, uint32(i))
			}
		}
		_ = applySelection(it.allowedRows, nil)
	}
	if it.where != nil && len(targets) > 0 && !it.edges.isReduced() {
		column := viewInts(&it.rels, vector.Rels, rels)
		if err := applySelection(it.selectValues(it.where, it.varLength.RelVar, column)); err != nil {
			return err
		}
	}
	if it.via != nil && len(targets) > 0 {
		if err := applySelection(it.selectValues(it.via, it.varLength.NodeVar, viewNodes(&it.nodes, targets))); err != nil {
			return err
		}
	}
	return it.visit(parents, targets, rels)
}
