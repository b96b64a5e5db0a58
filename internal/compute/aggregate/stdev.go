package aggregate

import (
	"context"
	"math"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// moments is the state of Welford's algorithm: count, mean and sum of squared deviations. It stays accurate for large means.
type moments struct{ count, mean, squares float64 }

func (m *moments) merge(other moments) {
	if other.count == 0 {
		return
	}
	count, delta := m.count+other.count, other.mean-m.mean
	step := delta * (other.count / count)
	*m = moments{count, m.mean + step, m.squares + other.squares + m.count*step*delta}
}

func computeMoments(numbers []float64) moments {
	m := moments{count: float64(len(numbers))}
	for _, x := range numbers {
		m.mean += x - numbers[0]
	}
	m.mean = numbers[0] + m.mean/m.count
	for _, x := range numbers {
		m.squares += (x - m.mean) * (x - m.mean)
	}
	return m
}

type standardDeviation struct {
	cells[moments]
	f          *Func
	correction float64 // subtracted from the count: 1 for a sample (Bessel's correction)
	numbers    alloc.Buffer[float64]
}

func newStDev(call *Call) state  { return &standardDeviation{f: call.Func, correction: 1} }
func newStDevP(call *Call) state { return &standardDeviation{f: call.Func} }

// convertToFloats returns the numbers in v, which has no nulls.
func convertToFloats(f *Func, v *vector.Vector, n int, scratch *alloc.Buffer[float64]) ([]float64, error) {
	if v.PhysicalType == vector.Floats {
		return v.Floats[:n], nil
	}
	floats := scratch.Resize(n)
	if v.PhysicalType == vector.Ints {
		for i := range floats {
			floats[i] = float64(v.Ints[i])
		}
		return floats, nil
	}
	for i := range floats {
		x := v.Value(i)
		if !x.Kind().IsNumber() {
			return nil, newTypeError(f, x)
		}
		floats[i] = x.Number()
	}
	return floats, nil
}

func (d *standardDeviation) add(in *inputRows) error {
	numbers, err := convertToFloats(d.f, in.args[0], in.n, &d.numbers)
	if err == nil && in.groups == nil && in.multiplicities == nil {
		d.cells.cells[0].merge(computeMoments(numbers))
		return nil
	}
	for i, x := range numbers {
		d.cells.cells[in.getGroup(i)].merge(moments{count: float64(in.getMultiplicity(i)), mean: x})
	}
	return err
}

func (d *standardDeviation) merge(source state, from, to []uint32) error {
	others := source.(*standardDeviation).cells.cells
	for i, group := range to {
		d.cells.cells[group].merge(others[from[i]])
	}
	return nil
}

func (d *standardDeviation) finish(_ context.Context, out *vector.Vector, _ *budget.Meter) error {
	out.Reset(vector.Floats, len(d.cells.cells))
	for i, m := range d.cells.cells {
		if out.Floats[i] = 0; m.count >= 2 {
			out.Floats[i] = math.Sqrt(m.squares / (m.count - d.correction))
		}
	}
	return nil
}

func (d *standardDeviation) release() {
	d.cells.release()
	d.numbers.Release()
}
