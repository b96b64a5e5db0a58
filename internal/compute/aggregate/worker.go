package aggregate

import (
	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// worker holds one goroutine's local groups and scratch space.
type worker struct {
	local *shard
	used  bool

	scattered  bool // further rows go to the partitions
	router     router
	buffers    []partitionBuffer // by partition
	meter      budget.Meter
	maskedArgs []vector.Vectors // by call
	sealedKeys []*vector.Vector // the keys of local, while it is a merge source

	in                   inputRows
	row, tuple           []*vector.Vector
	keys, carried        vector.Vectors
	selectedArgs, flat   vector.Vectors
	selectedRows, groups alloc.Buffer[uint32]
	multiplicities       alloc.Buffer[int64]
}

func (w *worker) release() {
	w.used, w.scattered, w.sealedKeys, w.buffers = false, false, nil, w.buffers[:0]
	w.router.release()
	w.meter.Reset(nil, consumer)
	for _, vectors := range w.maskedArgs {
		vectors.Release()
	}
	for _, vectors := range [...]vector.Vectors{w.keys, w.carried, w.selectedArgs, w.flat} {
		vectors.Release()
	}
	clear(w.row)
	clear(w.tuple)
	clear(w.in.args[:cap(w.in.args)])
	w.in = inputRows{args: w.in.args}
	w.selectedRows.Release()
	w.groups.Release()
	w.multiplicities.Release()
}

// accumulate adds to s the rows in selection whose first argument is not null. A nil selection means all n rows.
func (w *worker) accumulate(s state, n int, groups []uint32, multiplicities []int64, args []*vector.Vector, selection []uint32) error {
	if len(args) > 0 {
		if first := args[0]; first.PhysicalType == vector.Boxed || vector.AnyTrue(first.Nulls) {
			selection = w.selectNonNull(first, n, selection)
		}
	}
	if _, counting := s.(*count); counting {
		args = nil
	}
	if selection != nil && len(selection) < n {
		n, args = len(selection), w.selectedArgs.Gather(args, selection)
		groups, multiplicities = gatherSlice(&w.groups, groups, selection), gatherSlice(&w.multiplicities, multiplicities, selection)
	}
	if n == 0 {
		return nil
	}
	w.in = inputRows{n: n, groups: groups, multiplicities: multiplicities, args: w.in.args[:0]}
	for i, arg := range args {
		if arg.Const {
			arg = arg.Flatten(w.flat.Resize(i + 1)[i])
		}
		w.in.args = append(w.in.args, arg)
	}
	return s.add(&w.in)
}

func (w *worker) selectNonNull(v *vector.Vector, n int, selection []uint32) []uint32 {
	rows, count := w.selectedRows.Resize(n), 0
	if selection == nil {
		vector.Sequence(rows, 0)
		selection = rows
	}
	if v.PhysicalType == vector.Boxed || v.Const {
		for _, row := range selection {
			if rows[count] = row; !v.IsNull(int(row)) {
				count++
			}
		}
		return rows[:count]
	}
	nulls := v.Nulls
	for _, row := range selection {
		var step int
		if !nulls[row] {
			step = 1
		}
		rows[count] = row
		count += step
	}
	return rows[:count]
}

// gatherSlice gathers values at rows into buffer. It returns nil if values is nil.
func gatherSlice[T any](buffer *alloc.Buffer[T], values []T, rows []uint32) []T {
	if values == nil {
		return nil
	}
	picked := buffer.Resize(len(rows))
	vector.GatherSlice(picked, values, rows)
	return picked
}

// maskDuplicates returns n rows of args, with null in every row that is not in newRows.
func (w *worker) maskDuplicates(call int, args []*vector.Vector, newRows []uint32, n int) []*vector.Vector {
	rows := w.selectedRows.Resize(n)
	vector.Fill(rows, vector.NoRow)
	for _, row := range newRows {
		rows[row] = row
	}
	maskedArgs := w.maskedArgs[call].Resize(len(args))
	for i, arg := range args {
		maskedArgs[i].GatherOrNull(arg, rows)
	}
	return maskedArgs
}
