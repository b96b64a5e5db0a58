package exec

import (
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// degreeOperator multiplies each row's multiplicity by its node's count in a count tree, without enumerating the matches.
type degreeOperator struct {
	*operatorBase
	tree *countTreeEvaluator
	ids  []uint32
}

func newDegreeOperator(s *operatorBase, op *plan.Degree) *degreeOperator {
	getForWorker := func(w *worker) *countTreeEvaluator { return getWorkerOperator[*degreeOperator](s, w).tree }
	return &degreeOperator{operatorBase: s, tree: newCountTreeEvaluator(s, op.Tree, true, getForWorker)}
}

func (o *degreeOperator) open() error { return o.tree.open() }

func (o *degreeOperator) push(b *vector.Batch) error {
	rows, nodeCounts, err := o.tree.countMatches(flattenNodes(b.Cols[o.tree.Var], &o.ids))
	if err != nil || len(rows) == 0 {
		return err
	}
	if nodeCounts != nil {
		return o.emitScaled(b, rows, nodeCounts)
	}
	o.selectRows(b, rows)
	return o.emitBatch()
}
