package aggregate

import (
	"context"
	"math"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// percentile is the state of percentileCont or percentileDisc.
type percentile struct {
	call         *Call
	isContinuous bool
	// values belongs to an earlier call with the same first argument, unless ownsValues is set.
	values     *percentileValues
	ownsValues bool

	fractions     alloc.Buffer[float64] // each group's first fraction argument, or NaN if it has no rows
	fractionCount int                   // the number of groups that have a fraction
	numbers       alloc.Buffer[float64]
}

func newPercentileCont(call *Call) state { return newPercentile(call, true) }
func newPercentileDisc(call *Call) state { return newPercentile(call, false) }

func newPercentile(call *Call, isContinuous bool) state {
	return &percentile{call: call, isContinuous: isContinuous, values: &percentileValues{call: call}, ownsValues: true}
}

// shareValues makes p read the values of the first of earlier that holds the same ones, if there is one.
func (p *percentile) shareValues(earlier []state) {
	for _, s := range earlier {
		if other, ok := s.(*percentile); ok && p.call.FirstArgID != 0 && other.call.FirstArgID == p.call.FirstArgID &&
			!other.call.Distinct && !p.call.Distinct {
			p.values, p.ownsValues = other.values, false
			return
		}
	}
}

func (p *percentile) extend(n int) {
	old := len(p.fractions)
	vector.Fill(p.fractions.Resize(n)[old:], math.NaN())
	p.values.extend(n)
}

func (p *percentile) estimateBytes(groups, extraRows int) int64 {
	if !p.ownsValues {
		return 2 * p.fractions.Bytes(groups)
	}
	return 2*p.fractions.Bytes(groups) + p.values.estimateBytes(groups, extraRows)
}

func (p *percentile) countHeldRows() int { return p.values.countHeldRows() + p.values.directCount }

func (p *percentile) release() {
	p.values.release()
	p.fractions.Release()
	p.numbers.Release()
	p.fractionCount = 0
}

func (p *percentile) add(in *inputRows) error {
	f := p.call.Func
	if !p.values.hasTypedNumbers() {
		if _, err := convertToFloats(f, in.args[0], in.n, &p.numbers); err != nil {
			return err
		}
	}
	if vector.AnyTrue(in.args[1].Nulls) {
		return newTypeError(f, value.Value{})
	}
	fractions, err := convertToFloats(f, in.args[1], in.n, &p.numbers)
	if err != nil {
		return err
	}
	for i, fraction := range fractions {
		if fraction < 0 || fraction > 1 || math.IsNaN(fraction) {
			return errs.New(errs.Argument, "%s needs a fraction from 0.0 to 1.0, but got %v", f.Name, in.args[1].Value(i))
		}
	}
	for i := 0; i < in.n && p.fractionCount < len(p.fractions); i++ {
		p.setFraction(in.getGroup(i), fractions[i])
	}
	if !p.ownsValues {
		return nil
	}
	return p.values.add(in)
}

func (p *percentile) setFraction(group uint32, fraction float64) {
	if math.IsNaN(p.fractions[group]) && !math.IsNaN(fraction) {
		p.fractions[group], p.fractionCount = fraction, p.fractionCount+1
	}
}

func (p *percentile) seal(ctx context.Context) error {
	if !p.ownsValues {
		return nil
	}
	return p.values.seal(ctx)
}

func (p *percentile) merge(source state, from, to []uint32) error {
	other := source.(*percentile)
	for i, group := range to {
		p.setFraction(group, other.fractions[from[i]])
	}
	if !p.ownsValues {
		return nil
	}
	return p.values.merge(other.values, from, to)
}

func (p *percentile) finish(ctx context.Context, out *vector.Vector, _ *budget.Meter) error {
	if err := p.seal(ctx); err != nil {
		return err
	}
	out.ResetFor(p.call.Result, len(p.fractions))
	for group, fraction := range p.fractions {
		result, err := p.values.computePercentile(ctx, uint32(group), fraction, p.isContinuous)
		if err != nil {
			return err
		}
		out.Set(group, result)
	}
	return nil
}
