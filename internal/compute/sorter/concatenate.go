package sorter

import (
	"cmp"
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// concatenate moves the rowCount rows of sources to s.merged in parallel, and charges them to the first source.
func (s *Sorter) concatenate(ctx context.Context, sources []*worker, rowCount int) ([]*vector.Vector, error) {
	if err := vector.CheckRows(rowCount); err != nil {
		return nil, err
	}
	var totalBytes int64
	inputs, firstRows := make([][]*vector.Vector, len(sources)), make([]int, len(sources)+1)
	for i, w := range sources {
		bytes := w.keys.Bytes(0) + w.payload.Bytes(0)
		if err := w.meter.Set(2 * bytes); err != nil { // with its copy
			return nil, err
		}
		inputs[i], firstRows[i+1], totalBytes = slices.Concat(w.keys.Vectors, w.payload.Vectors), firstRows[i]+w.keys.Len, totalBytes+bytes
	}
	merged := s.merged.Resize(len(inputs[0]))
	err := parallel.For(ctx, min(len(s.workers), 1+rowCount/chunkSize), len(merged), func(_, column int) error {
		allocateColumn(merged[column], inputs, column, rowCount)
		return nil
	})
	if err != nil {
		return nil, err
	}
	positions := make([]uint32, min(rowCount, chunkSize))
	vector.Sequence(positions, 0)
	err = forEachChunk(ctx, len(s.workers), rowCount, func(lo, hi int) {
		var source, target vector.Vector
		for i, columns := range inputs {
			from, to := max(lo, firstRows[i]), min(hi, firstRows[i+1])
			for column := 0; column < len(columns) && from < to; column++ {
				source.View(columns[column], from-firstRows[i], to-firstRows[i])
				target.View(merged[column], from, to)
				target.Scatter(&source, positions[:to-from])
			}
		}
	})
	for _, w := range sources {
		w.keys.Release()
		w.payload.Release()
		err = cmp.Or(err, w.meter.Set(0))
	}
	return merged, cmp.Or(err, sources[0].meter.Set(totalBytes+sortBytesPerRow*int64(rowCount)))
}

// allocateColumn makes out rowCount rows that can hold the values of that column of every input.
func allocateColumn(out *vector.Vector, inputs [][]*vector.Vector, column, rowCount int) {
	first := inputs[0][column]
	hasOtherLayout := func(input []*vector.Vector) bool {
		return input[column].PhysicalType != first.PhysicalType || input[column].Scale != first.Scale
	}
	if slices.ContainsFunc(inputs, hasOtherLayout) {
		out.Reset(vector.Boxed, rowCount)
		return
	}
	out.ResetLike(first, rowCount)
	if slices.ContainsFunc(inputs, func(input []*vector.Vector) bool { return input[column].Nulls != nil }) {
		out.MakeNulls()
	}
}

// forEachChunk calls process for ranges of at most chunkSize that cover [0, n), on up to threads workers.
func forEachChunk(ctx context.Context, threads, n int, process func(lo, hi int)) error {
	if n <= chunkSize {
		process(0, n)
		return nil
	}
	return parallel.For(ctx, threads, (n+chunkSize-1)/chunkSize, func(_, chunk int) error {
		process(chunk*chunkSize, min(n, (chunk+1)*chunkSize))
		return nil
	})
}
