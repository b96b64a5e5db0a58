package vectorindex

import (
	"context"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

const (
	// unassigned is the list of a row whose nearest centroid is not known yet.
	unassigned = noList - 1
	// taskRows is the number of rows in one task of a parallel loop.
	taskRows = 512
)

// Builder collects the vectors of an Index. A row that is neither set nor copied is not indexed.
type Builder struct {
	index       *Index
	previous    *Index
	copiedCount int
	workerCount int
	memory      *budget.Account
	consumer    string

	allocation    sync.Once
	allocationErr error
}

// NewBuilder returns a builder for the rows below rowCount, which charges the index to memory. consumer names it in errors.
func NewBuilder(metric Metric, rowCount, workerCount int, memory *budget.Account, consumer string) (*Builder, error) {
	if err := memory.Grow(20*int64(rowCount), consumer); err != nil {
		return nil, err
	}
	index := &Index{Metric: metric, Lists: slices.Repeat([]uint32{noList}, rowCount)}
	return &Builder{index: index, workerCount: workerCount, memory: memory, consumer: consumer}, nil
}

// allocateVectors fixes the dimension on its first call, and checks it on the others.
func (b *Builder) allocateVectors(dimension int) error {
	x := b.index
	b.allocation.Do(func() {
		if dimension > MaxDimension {
			b.allocationErr = errs.New(errs.Limit, "%s: a vector has %d components, and the limit is %d", b.consumer, dimension, MaxDimension)
		} else if b.allocationErr = b.memory.Grow(int64(len(x.Lists)*(4*dimension+padDimension(dimension))), b.consumer); b.allocationErr == nil {
			words := alloc.Uninitialized[uint32](len(x.Lists) * dimension)
			x.Dimension, x.Vectors = dimension, unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(words))), len(words))
		}
	})
	if b.allocationErr == nil && dimension != x.Dimension {
		return errs.New(errs.Data, "%s: a vector has %d components, and another has %d", b.consumer, dimension, x.Dimension)
	}
	return b.allocationErr
}

// Set sets the vector of a row. An empty vector, and one that the metric cannot compare, is not indexed. It is safe for concurrent use.
func (b *Builder) Set(row int, vector []float32) error {
	if len(vector) == 0 {
		return nil
	}
	err := b.allocateVectors(len(vector))
	if err == nil && b.index.Metric.prepareVector(b.index.getVector(uint32(row)), vector) {
		b.index.Lists[row] = unassigned
	}
	return err
}

// Copy sets count rows, starting at to, to those of previous starting at from. previous has the builder's metric, and is the same
// in every call.
func (b *Builder) Copy(previous *Index, from, to, count int) error {
	for i, list := range previous.Lists[from : from+count] {
		if list != noList {
			if err := b.allocateVectors(previous.Dimension); err != nil {
				return err
			}
			copy(b.index.getVector(uint32(to+i)), previous.getVector(uint32(from+i)))
			b.index.Lists[to+i], b.previous = list, previous
			b.copiedCount++
		}
	}
	return nil
}

// Finish returns the index. It keeps the centroids and the assignments of a copied index until half of its rows have changed.
func (b *Builder) Finish(ctx context.Context) (*Index, error) {
	x := b.index
	for row, list := range x.Lists {
		if list != noList {
			x.Rows = append(x.Rows, uint32(row))
		} else if x.Dimension > 0 {
			clear(x.getVector(uint32(row))) // a saved index must not hold uninitialized memory
		}
	}
	if len(x.Rows) == 0 {
		return &Index{Metric: x.Metric, Lists: x.Lists}, nil
	}
	pendingRows := slices.Clone(x.Rows)
	if b.previous != nil {
		x.ChangeCount = b.previous.ChangeCount + len(b.previous.Rows) + len(x.Rows) - 2*b.copiedCount
	}
	if b.previous != nil && x.ChangeCount < len(x.Rows)/2 {
		x.Centroids = slices.Clone(b.previous.Centroids)
		pendingRows = slices.DeleteFunc(pendingRows, func(row uint32) bool { return x.Lists[row] != unassigned })
	} else if err := b.trainCentroids(ctx); err != nil {
		return nil, err
	}
	if err := b.memory.Grow(4*int64(len(x.Centroids)), b.consumer); err != nil {
		return nil, err
	}
	if err := b.assignRows(ctx, pendingRows); err != nil {
		return nil, err
	}
	if err := b.encodeLists(ctx); err != nil {
		return nil, err
	}
	return x, b.calibrateScanCount(ctx)
}

// forEachRange visits the numbers below count in parallel, with a quantizer for each task.
func (b *Builder) forEachRange(ctx context.Context, count int, visit func(q *quantizer, first, end int)) error {
	return parallel.For(ctx, b.workerCount, (count+taskRows-1)/taskRows, func(_, task int) error {
		visit(newQuantizer(b.index.Dimension), task*taskRows, min(count, (task+1)*taskRows))
		return nil
	})
}

// encodeLists sorts the rows by list, and quantizes them.
func (b *Builder) encodeLists(ctx context.Context) error {
	x := b.index
	offsets, rows := make([]uint32, x.listCount()+2), slices.Clone(x.Rows)
	for _, row := range rows {
		offsets[x.Lists[row]+2]++
	}
	for list := range x.listCount() {
		offsets[list+2] += offsets[list+1]
	}
	entries := make([]uint32, len(rows))
	for i, row := range rows {
		entries[i] = offsets[x.Lists[row]+1]
		x.Rows[entries[i]] = row
		offsets[x.Lists[row]+1]++
	}
	x.ListOffsets, x.Codes = offsets[:x.listCount()+1], alloc.Uninitialized[byte](len(rows)*padDimension(x.Dimension))
	x.Scales, x.Norms = make([]float32, len(rows)), make([]float32, len(rows))
	return b.forEachRange(ctx, len(rows), func(q *quantizer, first, end int) {
		for i := first; i < end; i++ {
			codes := x.getCodes(entries[i], entries[i]+1)
			scale, squaredNorm := q.encode(codes, x.getVector(rows[i]), x.getCentroid(int(x.Lists[rows[i]])))
			x.Scales[entries[i]], x.Norms[entries[i]] = float32(scale), float32(math.Sqrt(squaredNorm))
			clear(codes[x.Dimension:])
		}
	})
}
