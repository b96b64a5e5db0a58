package aggregate

import (
	"cmp"
	"context"
	"math"
	"math/bits"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func newSum(call *Call) state { return newSumState(call, false) }
func newAvg(call *Call) state { return newSumState(call, true) }

func newSumState(call *Call, mean bool) state {
	switch vector.PhysicalTypeOf(call.Args[0]) {
	case vector.Ints:
		return &intSum{mean: mean}
	case vector.Floats:
		if mean {
			return new(floatMean)
		}
		return new(floatSum)
	}
	if _, scale, ok := call.Args[0].DecimalDigits(); ok {
		return &decimalSum{mean: mean, resultType: call.Result, scale: scale}
	}
	return &boxedSum{call: call, mean: mean}
}

// int128Sum is the sum of count integers in 128 bits. It cannot overflow unless count does, so whether a sum fits in an int64 does not
// depend on the order of its rows.
type int128Sum struct {
	low         uint64
	high, count int64
}

func newTerm(x int64) int128Sum { return int128Sum{uint64(x), x >> 63, 1} }

func newRepeatedTerm(x, multiplicity int64) int128Sum {
	high, low := bits.Mul64(uint64(x), uint64(multiplicity))
	return int128Sum{low, int64(high) - x>>63&multiplicity, multiplicity}
}

// add returns a + b. Counts are never negative, so a negative count signals overflow.
func (a int128Sum) add(b int128Sum) int128Sum {
	low, carry := bits.Add64(a.low, b.low, 0)
	high, _ := bits.Add64(uint64(a.high), uint64(b.high), carry)
	return int128Sum{low, int64(high), a.count + b.count}
}

func (a int128Sum) fitsInt64() bool { return a.high == int64(a.low)>>63 }

func (a int128Sum) toFloat() float64 {
	if a.fitsInt64() {
		return float64(int64(a.low))
	}
	return float64(a.high)*(1<<64) + float64(a.low)
}

func newSumOverflowError() error {
	return errs.New(errs.Arithmetic, "integer overflow: the sum does not fit in 64 bits; sum toFloat() of the values instead")
}

type intSum struct {
	cells[int128Sum]
	mean bool
}

func (s *intSum) add(in *inputRows) error {
	sums, values := s.cells.cells, in.args[0].Ints[:in.n]
	var overflow int64
	switch {
	case in.multiplicities != nil:
		for i, x := range values {
			sum := &sums[in.getGroup(i)]
			*sum = sum.add(newRepeatedTerm(x, in.multiplicities[i]))
			overflow |= sum.count
		}
	case in.groups == nil:
		sums[0] = sums[0].add(sumInts(values))
		overflow = sums[0].count
	case hasLongRuns(in.groups):
		for first, end := 0, 0; first < len(values); first = end {
			group := in.groups[first]
			for end++; end < len(values) && in.groups[end] == group; {
				end++
			}
			sums[group] = sums[group].add(sumInts(values[first:end]))
			overflow |= sums[group].count
		}
	default:
		for i, group := range in.groups[:len(values)] {
			sum := sums[group].add(newTerm(values[i]))
			sums[group], overflow = sum, overflow|sum.count
		}
	}
	return checkCountOverflow(overflow)
}

func sumInts(values []int64) (sum int128Sum) {
	if total, fits := simd.Sum(values); fits {
		return int128Sum{uint64(total), total >> 63, int64(len(values))}
	}
	for _, x := range values {
		sum = sum.add(newTerm(x))
	}
	return sum
}

// hasLongRuns estimates, by sampling, whether groups has long runs of one ID. Adding those row by row would stall on each store.
func hasLongRuns(groups []uint32) bool {
	const run, samples = 16, 8
	runCount := 0
	for index := 0; index+run < len(groups); index += len(groups)/samples + 1 {
		if groups[index] == groups[index+1] && groups[index] == groups[index+run/2] && groups[index] == groups[index+run] {
			runCount++
		}
	}
	return runCount > samples/2
}

func (s *intSum) merge(source state, from, to []uint32) error {
	sums, others := s.cells.cells, source.(*intSum).cells.cells
	var overflow int64
	for i, group := range to {
		sums[group] = sums[group].add(others[from[i]])
		overflow |= sums[group].count
	}
	return checkCountOverflow(overflow)
}

func (s *intSum) finish(_ context.Context, out *vector.Vector, _ *budget.Meter) error {
	sums := s.cells.cells
	if s.mean {
		out.Reset(vector.Floats, len(sums))
		for i, sum := range sums {
			setMean(out, i, sum.toFloat(), sum.count)
		}
		return nil
	}
	out.Reset(vector.Ints, len(sums))
	for i, sum := range sums {
		if !sum.fitsInt64() {
			return newSumOverflowError()
		}
		out.Ints[i] = int64(sum.low)
	}
	return nil
}

func setMean(out *vector.Vector, i int, total float64, count int64) {
	out.Floats[i] = total / float64(count)
	if count == 0 {
		out.MakeNulls()[i] = true
	}
}

// floatSum keeps no count, so that twice as many groups fit in the CPU cache.
type floatSum struct{ cells[float64] }

func (s *floatSum) add(in *inputRows) error {
	sums, values := s.cells.cells, in.args[0].Floats[:in.n]
	switch {
	case in.multiplicities != nil:
		for i, x := range values {
			sums[in.getGroup(i)] += x * float64(in.multiplicities[i])
		}
	case in.groups == nil:
		total := sums[0]
		for _, x := range values {
			total += x
		}
		sums[0] = total
	default:
		for i, group := range in.groups[:len(values)] {
			sums[group] += values[i]
		}
	}
	return nil
}

func (s *floatSum) merge(source state, from, to []uint32) error {
	sums, others := s.cells.cells, source.(*floatSum).cells.cells
	for i, group := range to {
		sums[group] += others[from[i]]
	}
	return nil
}

func (s *floatSum) finish(_ context.Context, out *vector.Vector, _ *budget.Meter) error {
	out.Reset(vector.Floats, 0)
	out.Len, out.Floats = len(s.cells.cells), s.cells.cells
	return nil
}

type floatMean struct {
	floatSum
	counts count
}

func (m *floatMean) extend(n int) {
	m.floatSum.extend(n)
	m.counts.extend(n)
}

func (m *floatMean) estimateBytes(groups, _ int) int64 {
	return 2 * m.floatSum.estimateBytes(groups, 0)
}

func (m *floatMean) release() {
	m.floatSum.release()
	m.counts.release()
}

func (m *floatMean) add(in *inputRows) error { return cmp.Or(m.floatSum.add(in), m.counts.add(in)) }

func (m *floatMean) merge(source state, from, to []uint32) error {
	other := source.(*floatMean)
	return cmp.Or(m.floatSum.merge(&other.floatSum, from, to), m.counts.merge(&other.counts, from, to))
}

func (m *floatMean) finish(_ context.Context, out *vector.Vector, _ *budget.Meter) error {
	out.Reset(vector.Floats, len(m.cells.cells))
	for i, total := range m.cells.cells {
		setMean(out, i, total, m.counts.cells.cells[i])
	}
	return nil
}

// mixedTotal is a sum of numbers of any kind, or of durations. Its decimal terms are in boxedSum.decimals.
type mixedTotal struct {
	ints     int128Sum // its count covers every kind
	floats   float64
	kind     value.Kind // of the sum: Null, Int, Decimal, Float or Duration
	duration [4]int64
}

func (m *mixedTotal) asDuration() value.Value {
	return value.OfDuration(m.duration[0], m.duration[1], m.duration[2], m.duration[3])
}

func (m *mixedTotal) setDuration(x value.Value) {
	m.duration[0], m.duration[1], m.duration[2], m.duration[3] = x.Duration()
}

type boxedSum struct {
	boxes []value.Value
	cells[mixedTotal]
	decimals decimalTotals
	call     *Call
	mean     bool
}

func (s *boxedSum) estimateBytes(groupCount, rowCount int) int64 {
	return s.cells.estimateBytes(groupCount, rowCount) + s.decimals.sizeBytes()
}

func (s *boxedSum) release() {
	s.cells.release()
	s.decimals = decimalTotals{}
}

func (s *boxedSum) add(in *inputRows) error {
	for i, x := range in.args[0].BoxRows(in.n, &s.boxes) {
		multiplicity := in.getMultiplicity(i)
		if sum := &s.cells.cells[in.getGroup(i)]; multiplicity == 1 && sum.kind == value.Float && sum.ints.count < math.MaxInt64 {
			// Fast path: a sum that is already a float needs none of the checks below.
			if integer, float, ok := x.SplitNumber(); ok {
				sum.ints, sum.floats = sum.ints.add(newTerm(integer)), sum.floats+float
				continue
			}
		}
		term := mixedTotal{ints: int128Sum{count: multiplicity}, kind: x.Kind()}
		switch x.Kind() {
		case value.Int:
			term.ints = newRepeatedTerm(x.Int(), multiplicity)
		case value.Float:
			term.floats = x.Float() * float64(multiplicity)
		case value.Decimal:
			if err := s.decimals.add(in.getGroup(i), x, multiplicity); err != nil {
				return err
			}
		case value.Duration:
			scaled, err := value.Multiply(x, value.OfInt(multiplicity))
			if err != nil {
				return err
			}
			term.setDuration(scaled)
		default:
			return newTypeError(s.call.Func, x)
		}
		if err := s.combine(&s.cells.cells[in.getGroup(i)], &term); err != nil {
			return err
		}
	}
	return nil
}

func (s *boxedSum) combine(sum, term *mixedTotal) error {
	switch {
	case term.kind == value.Null:
		return nil
	case sum.kind != value.Null && (sum.kind == value.Duration) != (term.kind == value.Duration):
		return errs.New(errs.Type, "%s cannot mix numbers and durations", s.call.Func.Name)
	case term.kind == value.Duration:
		total, err := value.Add(sum.asDuration(), term.asDuration())
		if err != nil {
			return err
		}
		sum.setDuration(total)
	}
	if sum.kind != value.Float && (sum.kind != value.Decimal || term.kind == value.Float) {
		sum.kind = term.kind
	}
	sum.ints, sum.floats = sum.ints.add(term.ints), sum.floats+term.floats
	return checkCountOverflow(sum.ints.count)
}

func (s *boxedSum) merge(source state, from, to []uint32) error {
	others := source.(*boxedSum).cells.cells
	for i, group := range to {
		if err := s.combine(&s.cells.cells[group], &others[from[i]]); err != nil {
			return err
		}
	}
	return s.decimals.merge(&source.(*boxedSum).decimals, from, to)
}

func (s *boxedSum) finish(ctx context.Context, out *vector.Vector, _ *budget.Meter) error {
	out.ResetFor(s.call.Result, len(s.cells.cells))
	for i := range s.cells.cells {
		if err := checkCanceledEvery(ctx, i); err != nil {
			return err
		}
		result, err := s.computeResult(uint32(i))
		if err != nil {
			return err
		}
		out.Set(i, result)
	}
	return nil
}

func (s *boxedSum) computeResult(group uint32) (value.Value, error) {
	sum := &s.cells.cells[group]
	total := sum.ints.toFloat() + sum.floats + s.decimals.get(group).Float()
	switch {
	case s.mean && sum.kind == value.Null:
		return value.Value{}, nil
	case s.mean && sum.kind == value.Duration:
		return value.Divide(sum.asDuration(), value.OfInt(sum.ints.count))
	case s.mean:
		return value.OfFloat(total / float64(sum.ints.count)), nil
	case sum.kind == value.Duration:
		return sum.asDuration(), nil
	case sum.kind == value.Float || s.call.Result.Kind == value.Float:
		return value.OfFloat(total), nil
	case sum.kind == value.Decimal || s.call.Result.Kind == value.Decimal:
		return s.decimals.addUnscaled(group, sum.ints, 0)
	case !sum.ints.fitsInt64():
		return value.Value{}, newSumOverflowError()
	}
	return value.OfInt(int64(sum.ints.low)), nil
}
