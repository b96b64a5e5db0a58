package exec

import (
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// expandInto finds or counts the edges between two bound nodes.
type expandInto struct {
	*operatorBase
	edgeCounter
	op           *plan.ExpandInto
	fromIDs, ids []uint32
	rows         []uint32
	counts       []int64
	rel          vector.Vector
}

func newExpandInto(s *operatorBase, op *plan.ExpandInto) *expandInto {
	return &expandInto{operatorBase: s, op: op, edgeCounter: newEdgeCounter(s.run, op.Routes, op.Rel != 0, op.Mode)}
}

func (o *expandInto) push(b *vector.Batch) error {
	if err := o.load(o.run); err != nil {
		return err
	}
	from, to := flattenNodes(b.Cols[o.op.From], &o.fromIDs), flattenIDs(b.Cols[o.op.To], &o.ids)
	o.counts = vector.Grow(o.counts, b.Len)
	if err := o.countEdges(o.run, from, to, o.counts); err != nil {
		return err
	}
	if o.op.Rel != 0 {
		return o.emitRelationships(b, o.nonZero.selectRows(o.counts), from.ids, to)
	}
	if o.op.Mode == plan.Inner {
		return o.emitScaled(b, nil, o.counts)
	}
	if o.op.Mode == plan.Anti {
		for i, count := range o.counts {
			o.counts[i] = 1 - count
		}
	}
	o.selectRows(b, o.nonZero.selectRows(o.counts))
	return o.emitBatch()
}

func (o *expandInto) emitRelationships(b *vector.Batch, matchedRows, from, to []uint32) error {
	o.rows, o.counts = o.rows[:0], o.counts[:0]
	flush := func() error {
		o.gatherRows(b, o.rows)
		o.out.Cols[o.op.Rel] = viewInts(&o.rel, vector.Rels, o.counts)
		o.rows, o.counts = o.rows[:0], o.counts[:0]
		return o.emitBatch()
	}
	for _, row := range matchedRows {
		for k := range o.partitions {
			a := &o.partitions[k]
			for edge, end := a.findEdges(from[row], to[row]); edge < end; edge++ {
				o.rows, o.counts = append(o.rows, row), append(o.counts, a.getRelID(edge))
				if len(o.rows) == o.run.batchSize {
					if err := flush(); err != nil {
						return err
					}
				}
			}
		}
	}
	return flush()
}
