package exec

import (
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

type unwind struct {
	*operatorBase
	op      *plan.Unwind
	list    expr.Evaluator
	items   vector.ItemGatherer
	parents []uint32
}

func (o *unwind) push(b *vector.Batch) error {
	lists, err := o.list.Eval(b)
	if err != nil {
		return err
	}
	size := o.run.batchSize
	o.clearItems()
	for row := range b.Len {
		list := lists.Value(row)
		n := 1
		switch list.Kind() {
		case value.Null:
			continue
		case value.List:
			n = list.Len()
		}
		if len(o.parents)+n > size {
			if err := o.flush(b); err != nil {
				return err
			}
		}
		if n <= size {
			o.appendItems(row, list, 0, n)
			continue
		}
		err := o.withReservedMemory(list.Size(), "UNWIND", func() error {
			return forEachBatch(o.operatorBase, n, 3+o.estimateOutputRowCost(), func(o *unwind, from, to int) error {
				o.clearItems()
				o.appendItems(row, list, from, to)
				return o.flush(b)
			})
		})
		if err != nil {
			return err
		}
	}
	return o.flush(b)
}

func (o *unwind) clearItems() {
	o.parents = o.parents[:0]
	o.items.Reset()
}

func (o *unwind) appendItems(row int, list value.Value, from, to int) {
	if list.Kind() != value.List {
		list = value.OfList([]value.Value{list})
	}
	o.items.Add(list, from, to)
	for range to - from {
		o.parents = append(o.parents, uint32(row))
	}
}

func (o *unwind) flush(b *vector.Batch) error {
	o.gatherRows(b, o.parents)
	o.out.Cols[o.op.Var] = o.items.Take(o.run.getVarType(o.op.Var))
	err := o.emitBatch()
	o.clearItems()
	return err
}
