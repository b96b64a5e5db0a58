package aggregate

import (
	"context"
	"math/big"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// decimalTotals holds an exact boxed sum for each group. It is empty until the first decimal is added; an unused total is null.
type decimalTotals struct {
	totals       []value.Value
	payloadBytes int64
}

func (d *decimalTotals) get(group uint32) value.Value {
	if int(group) < len(d.totals) {
		return d.totals[group]
	}
	return value.Value{}
}

// add adds x * multiplicity to the total of group. It ignores a null x.
func (d *decimalTotals) add(group uint32, x value.Value, multiplicity int64) (err error) {
	if multiplicity != 1 {
		x, err = value.Multiply(x, value.OfInt(multiplicity))
	}
	if err != nil || x.IsNull() {
		return err
	}
	for len(d.totals) <= int(group) {
		d.totals = append(d.totals, value.Value{})
	}
	total := &d.totals[group]
	if !total.IsNull() {
		x, err = value.Add(*total, x)
	}
	d.payloadBytes += x.Size() - total.Size()
	*total = x
	return err
}

func (d *decimalTotals) merge(source *decimalTotals, from, to []uint32) error {
	for i := 0; i < len(to) && len(source.totals) > 0; i++ {
		if err := d.add(to[i], source.get(from[i]), 1); err != nil {
			return err
		}
	}
	return nil
}

// addUnscaled returns the total of group plus sum / 10^scale.
func (d *decimalTotals) addUnscaled(group uint32, sum int128Sum, scale int32) (value.Value, error) {
	result := value.OfDecimal64(int64(sum.low), scale)
	if !sum.fitsInt64() {
		unscaled := big.NewInt(sum.high)
		result = value.OfDecimal(unscaled.Lsh(unscaled, 64).Add(unscaled, new(big.Int).SetUint64(sum.low)), scale)
	}
	if total := d.get(group); !total.IsNull() {
		return value.Add(result, total)
	}
	return result, nil
}

func (d *decimalTotals) sizeBytes() int64 {
	return int64(cap(d.totals))*value.SizeBytes + d.payloadBytes
}

// decimalSum computes sum() or avg() for a decimal type of fixed scale. It sums the unscaled values as integers.
type decimalSum struct {
	intSum
	resultType value.Type
	scale      int32
	wideTotals decimalTotals // the sums of the values that are not int64s at scale
	unscaled   vector.Vector
}

func (s *decimalSum) add(in *inputRows) error {
	if in.args[0].PhysicalType == vector.Ticks {
		return s.intSum.add(in)
	}
	s.unscaled.Reset(vector.Ints, in.n)
	for i, x := range in.args[0].Values[:in.n] {
		unscaled, scale, ok := x.Decimal64()
		if s.unscaled.Ints[i] = unscaled; !ok || scale != s.scale {
			s.unscaled.Ints[i] = 0
			if err := s.wideTotals.add(in.getGroup(i), x, in.getMultiplicity(i)); err != nil {
				return err
			}
		}
	}
	unboxed := *in
	unboxed.args = []*vector.Vector{&s.unscaled}
	return s.intSum.add(&unboxed)
}

func (s *decimalSum) merge(source state, from, to []uint32) error {
	other := source.(*decimalSum)
	if err := s.wideTotals.merge(&other.wideTotals, from, to); err != nil {
		return err
	}
	return s.intSum.merge(&other.intSum, from, to)
}

func (s *decimalSum) finish(ctx context.Context, out *vector.Vector, _ *budget.Meter) error {
	out.ResetFor(s.resultType, len(s.cells.cells))
	for i, sum := range s.cells.cells {
		if err := checkCanceledEvery(ctx, i); err != nil {
			return err
		}
		total, err := s.wideTotals.addUnscaled(uint32(i), sum, s.scale)
		if err != nil {
			return err
		}
		if s.mean {
			setMean(out, i, total.Number(), sum.count)
			continue
		}
		if err := s.resultType.CheckPrecision(total); err != nil {
			return err
		}
		out.Set(i, total)
	}
	return nil
}

func (s *decimalSum) estimateBytes(groupCount, rowCount int) int64 {
	return s.intSum.estimateBytes(groupCount, rowCount) + int64(groupCount)*value.SizeBytes + s.wideTotals.sizeBytes()
}

func (s *decimalSum) release() {
	s.intSum.release()
	s.wideTotals = decimalTotals{}
}
