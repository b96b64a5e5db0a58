package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// pathOutput batches the results of a path search.
type pathOutput struct {
	*operatorBase
	op        *plan.PathSearch
	parents   []uint32
	ends      []uint32
	lengths   []int64
	paths     []value.Value // nil unless the path is read
	stepCount int           // the total length of paths
	nodes     vector.Slab[uint32]
	rels      vector.Slab[int64]

	to, length, path vector.Vector
}

// newPath allocates the nodes and relationships of a path of length steps, to be filled in traversal order.
func (o *pathOutput) newPath(length int) ([]uint32, []int64) {
	o.stepCount += length
	return o.nodes.Allocate(length + 1), o.rels.Allocate(length)
}

func (o *pathOutput) addPath(nodes []uint32, rels []int64) {
	if o.op.Reversed {
		slices.Reverse(nodes)
		slices.Reverse(rels)
	}
	o.paths = append(o.paths, value.OfPath(nodes, rels))
}

func (o *pathOutput) appendResult(row int, end uint32, length int) {
	o.parents, o.ends, o.lengths = append(o.parents, uint32(row)), append(o.ends, end), append(o.lengths, int64(length))
}

// bufferResult appends a result, and emits the buffer once it is full.
func (o *pathOutput) bufferResult(b *vector.Batch, row int, end uint32, length int) error {
	if o.appendResult(row, end, length); o.isFull() {
		return o.emitResults(b)
	}
	return nil
}

func (o *pathOutput) isFull() bool {
	return len(o.parents) >= o.run.batchSize || o.stepCount > minChargedBytes
}

func (o *pathOutput) retainRows(selected []uint32) {
	o.parents, o.ends, o.lengths = compactItems(o.parents, selected), compactItems(o.ends, selected), compactItems(o.lengths, selected)
}

func (o *pathOutput) pathColumn() *vector.Vector {
	o.path.Len, o.path.Values = len(o.paths), o.paths
	return &o.path
}

func (o *pathOutput) emitResults(b *vector.Batch) error {
	o.gatherRows(b, o.parents)
	if !o.op.IsEndBound {
		o.out.Cols[o.op.To] = viewNodes(&o.to, o.ends)
	}
	o.out.Cols[o.op.Rel] = o.pathColumn()
	if o.op.Length != 0 {
		o.out.Cols[o.op.Length] = viewInts(&o.length, vector.Ints, o.lengths)
	}
	o.clearResults()
	return o.emitBatch()
}

// clearResults drops the buffered results. Each push starts with it, since LIMIT or EXISTS may have interrupted the previous one.
func (o *pathOutput) clearResults() {
	o.parents, o.ends, o.lengths, o.paths, o.stepCount = o.parents[:0], o.ends[:0], o.lengths[:0], o.paths[:0], 0
}

// shouldSplit reports whether to split the rows of b from row on, because a worker has become available since the batch began.
func (o *pathOutput) shouldSplit(b *vector.Batch, row int) bool {
	return row > 0 && b.Len-row > o.splitGranularity && o.shouldParallelize(o.costPerRowNanos*float64(b.Len-row))
}

func (o *pathOutput) splitRemainingRows(b *vector.Batch, row int, flush func(*vector.Batch) error) error {
	if err := flush(b); err != nil {
		return err
	}
	return o.splitBatch(o.stepIndex, b, row, o.costPerRowNanos*float64(b.Len-row))
}
