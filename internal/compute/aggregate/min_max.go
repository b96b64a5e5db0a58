package aggregate

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func newMin(call *Call) state { return newMinMax(call, false) }
func newMax(call *Call) state { return newMinMax(call, true) }

func newMinMax(call *Call, isMax bool) state {
	switch vector.PhysicalTypeOf(call.Result) {
	case vector.Ints, vector.Rels, vector.Ticks:
		return &minMax[int64]{call: call, isMax: isMax, slice: func(v *vector.Vector) *[]int64 { return &v.Ints }}
	case vector.Floats:
		return &minMax[float64]{call: call, isMax: isMax, slice: func(v *vector.Vector) *[]float64 { return &v.Floats }}
	case vector.Nodes:
		return &minMax[uint32]{call: call, isMax: isMax, slice: func(v *vector.Vector) *[]uint32 { return &v.IDs }}
	}
	return &boxedMinMax{call: call, isMax: isMax}
}

// minMax is the state of min or max over a fixed-width physical type.
type minMax[T int64 | float64 | uint32] struct {
	cells[T]
	empty alloc.Buffer[bool]
	call  *Call
	isMax bool
	slice func(*vector.Vector) *[]T
}

// precedes is < with NaN last.
func precedes[T int64 | float64 | uint32](a, b T) bool { return a < b || isNaN(b) && !isNaN(a) }

func isNaN[T int64 | float64 | uint32](x T) bool { return x != x } //nolint:staticcheck // true of NaN alone

func (e *minMax[T]) extend(n int) {
	old := len(e.empty)
	vector.Fill(e.empty.Resize(n)[old:], true)
	e.cells.extend(n)
}

func (e *minMax[T]) update(group uint32, x T) {
	best := &e.cells.cells[group]
	if e.empty[group] || e.isMax && precedes(*best, x) || !e.isMax && precedes(x, *best) {
		*best, e.empty[group] = x, false
	}
}

func (e *minMax[T]) add(in *inputRows) error {
	values := (*e.slice(in.args[0]))[:in.n]
	if in.groups == nil {
		e.update(0, findMinMax(values, e.isMax))
		return nil
	}
	best, empty, isMax := e.cells.cells, e.empty[:len(e.cells.cells)], e.isMax
	for i, group := range in.groups[:len(values)] {
		// This inline test filters out most losers; update makes the exact comparison.
		x := values[i]
		if empty[group] || isMax && !(x <= best[group]) || !isMax && !(x >= best[group]) { //nolint:staticcheck // NaN must pass
			e.update(group, x)
		}
	}
	return nil
}

func findMinMax[T int64 | float64 | uint32](values []T, isMax bool) T {
	best := values[0]
	if isMax {
		for _, x := range values {
			if precedes(best, x) {
				best = x
			}
		}
		return best
	}
	for _, x := range values {
		if precedes(x, best) {
			best = x
		}
	}
	return best
}

func (e *minMax[T]) merge(source state, from, to []uint32) error {
	other := source.(*minMax[T])
	for i, group := range to {
		if !other.empty[from[i]] {
			e.update(group, other.cells.cells[from[i]])
		}
	}
	return nil
}

func (e *minMax[T]) finish(_ context.Context, out *vector.Vector, _ *budget.Meter) error {
	out.ResetFor(e.call.Result, 0)
	out.Len, *e.slice(out) = len(e.empty), e.cells.cells
	if vector.AnyTrue(e.empty) {
		out.Nulls = e.empty
	}
	return nil
}

func (e *minMax[T]) release() {
	e.cells.release()
	e.empty.Release()
}

// boxedMinMax is the state of min or max over strings or boxed values.
type boxedMinMax struct {
	best         []value.Value
	payloadBytes int64
	call         *Call
	isMax        bool
}

func (e *boxedMinMax) extend(n int)               { e.best = growZeroed(e.best, n) }
func (e *boxedMinMax) seal(context.Context) error { return nil }
func (e *boxedMinMax) release()                   { e.best, e.payloadBytes = resetSlice(e.best), 0 }

func (e *boxedMinMax) estimateBytes(groups, _ int) int64 {
	return int64(max(groups, cap(e.best))+groups)*value.SizeBytes + e.payloadBytes
}

func (e *boxedMinMax) replace(best *value.Value, x value.Value) {
	e.payloadBytes += x.Size() - best.Size()
	*best = x
}

func (e *boxedMinMax) update(group uint32, x value.Value) {
	best := &e.best[group]
	if order := value.Order(x, *best); best.IsNull() || order != 0 && order > 0 == e.isMax {
		e.replace(best, x)
	}
}

func (e *boxedMinMax) add(in *inputRows) error {
	v := in.args[0]
	if v.PhysicalType != vector.Strings {
		for i := range in.n {
			e.update(in.getGroup(i), v.Value(i))
		}
		return nil
	}
	n := in.n
	if in.groups == nil {
		n = min(n, v.StoredLen())
	}
	for i := range n {
		best, s := &e.best[in.getGroup(i)], v.Str(i)
		if best.IsNull() || e.isMax && s > best.Str() || !e.isMax && s < best.Str() {
			e.replace(best, value.OfString(s))
		}
	}
	return nil
}

func (e *boxedMinMax) merge(source state, from, to []uint32) error {
	others := source.(*boxedMinMax).best
	for i, group := range to {
		if x := others[from[i]]; !x.IsNull() {
			e.update(group, x)
		}
	}
	return nil
}

func (e *boxedMinMax) finish(_ context.Context, out *vector.Vector, _ *budget.Meter) error {
	out.ResetFor(e.call.Result, len(e.best))
	for i, x := range e.best {
		out.Set(i, x)
	}
	return nil
}
