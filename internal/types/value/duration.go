package value

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// secondsPerMonth is the Gregorian average, which converts a fraction of a month to days.
const secondsPerMonth = 2_629_746

type calendarSpan struct{ months, days int64 }

// calendarOnlyFlag in aux marks a Duration with only months and days, which are stored in the two halves of bits.
const calendarOnlyFlag = 1 << 31

// OfDuration boxes a duration. It allocates only if there are seconds as well as months or days.
func OfDuration(months, days, seconds, nanos int64) Value {
	carry, nanos := FloorDiv(nanos, NanosPerSecond)
	v := Value{kind: Duration, bits: uint64(seconds + carry), aux: uint32(nanos)}
	switch {
	case months == 0 && days == 0:
	case v.bits == 0 && nanos == 0 && months == int64(int32(months)) && days == int64(int32(days)):
		v.bits, v.aux = uint64(months)<<32|uint64(uint32(days)), calendarOnlyFlag
	default:
		v.ptr = unsafe.Pointer(&calendarSpan{months, days})
	}
	return v
}

// Duration unboxes a Duration. nanos is from 0 to 999,999,999, regardless of the sign of seconds.
func (v Value) Duration() (months, days, seconds, nanos int64) {
	if v.aux == calendarOnlyFlag {
		return v.Int() >> 32, int64(int32(v.bits)), 0, 0
	}
	if span := (*calendarSpan)(v.ptr); span != nil {
		months, days = span.months, span.days
	}
	return months, days, v.Int(), int64(v.aux)
}

func (c *checkedMath) buildDuration(months, days, seconds, nanos int64) (Value, error) {
	carry, nanos := FloorDiv(nanos, NanosPerSecond)
	if seconds = c.add(seconds, carry); c.overflowed {
		return Value{}, errs.New(errs.Arithmetic, "duration overflow: a component is NaN or does not fit in 64 bits")
	}
	return OfDuration(months, days, seconds, nanos), nil
}

// DurationUnit is a length of time in one of a duration's four groups: months, days, seconds and nanoseconds.
type DurationUnit struct {
	group int
	size  int64
}

// The units that durations are written in.
var (
	Years        = DurationUnit{0, 12}
	Quarters     = DurationUnit{0, 3}
	Months       = DurationUnit{0, 1}
	Weeks        = DurationUnit{1, 7}
	Days         = DurationUnit{1, 1}
	Hours        = DurationUnit{2, 3600}
	Minutes      = DurationUnit{2, 60}
	Seconds      = DurationUnit{2, 1}
	Milliseconds = DurationUnit{3, 1e6}
	Microseconds = DurationUnit{3, 1e3}
	Nanoseconds  = DurationUnit{3, 1}
)

// DurationSum builds a duration from amounts of units. Integers add exactly; fractions carry into smaller units.
type DurationSum struct {
	checkedMath
	integral [4]int64
	fraction [4]float64
}

// Add adds amount times unit.
func (s *DurationSum) Add(amount Value, unit DurationUnit) {
	if amount.kind != Int {
		s.fraction[unit.group] += float64(amount.Number() * float64(unit.size))
		return
	}
	count := amount.Int()
	if unit.group == Nanoseconds.group { // seconds are split off first, so that many milliseconds do not overflow
		perSecond := NanosPerSecond / unit.size
		s.Add(OfInt(count/perSecond), Seconds)
		count %= perSecond
	}
	s.integral[unit.group] = s.add(s.integral[unit.group], s.multiply(count, unit.size))
}

// Value returns the sum.
func (s *DurationSum) Value() (Value, error) {
	if s.fraction == [4]float64{} {
		return s.buildDuration(s.integral[0], s.integral[1], s.integral[2], s.integral[3])
	}
	// The nanoseconds in one of each group. The conversions prevent fused multiply-adds, whose results vary by processor.
	sizes := [...]float64{secondsPerMonth * NanosPerSecond, NanosPerDay, NanosPerSecond, 1}
	groups, carryNanos := s.integral, 0.0
	for i, size := range sizes {
		amount := s.fraction[i] + carryNanos/size
		if i == Nanoseconds.group && math.Abs(amount) >= 1<<62 {
			groups[i-1] = s.add(groups[i-1], s.truncate(amount/NanosPerSecond))
			amount = math.Mod(amount, NanosPerSecond)
		}
		truncated := s.truncate(amount)
		groups[i] = s.add(groups[i], truncated)
		carryNanos = float64(size*amount) - float64(size*float64(truncated))
	}
	return s.buildDuration(groups[0], groups[1], groups[2], groups[3])
}

// SumDurations sets out[i] to the sum of amounts[j][i] * units[j] over j. It reports false if an amount might overflow.
func SumDurations(out []Value, units []DurationUnit, amounts [][]int64) (ok bool) {
	for i := range out {
		var groups [4]int64
		for j, unit := range units {
			if !fitsInt32(amounts[j][i]) {
				return false
			}
			groups[unit.group] += amounts[j][i] * unit.size
		}
		out[i] = OfDuration(groups[0], groups[1], groups[2], groups[3])
	}
	return true
}

func (v Value) getDurationGroups() [4]int64 {
	months, days, seconds, nanos := v.Duration()
	return [...]int64{months, days, seconds, nanos}
}

func addDurations(op byte, a, b Value) (Value, error) {
	var c checkedMath
	sum := a.getDurationGroups()
	for i, amount := range b.getDurationGroups() {
		if op == '+' {
			sum[i] = c.add(sum[i], amount)
		} else {
			sum[i] = c.subtract(sum[i], amount)
		}
	}
	return c.buildDuration(sum[0], sum[1], sum[2], sum[3])
}

func scaleDuration(op byte, duration, factor Value) (Value, error) {
	if op == '/' && factor.Number() == 0 {
		return Value{}, errs.New(errs.Arithmetic, "division by zero")
	}
	var sum DurationSum
	for i, amount := range duration.getDurationGroups() {
		if op == '*' && factor.kind == Int {
			sum.integral[i] = sum.multiply(amount, factor.Int())
		} else {
			sum.fraction[i] = computeFloat(op, float64(amount), factor.Number())
		}
	}
	return sum.Value()
}

// orderDurations orders by average length, and breaks ties so that only equal durations compare as equal.
func orderDurations(a, b Value) int {
	x, y := a.getDurationGroups(), b.getDurationGroups()
	computeLength := func(g [4]int64) float64 {
		return float64(float64(g[0])*secondsPerMonth) + float64(float64(g[1])*SecondsPerDay) + float64(g[2])
	}
	return cmp.Or(cmp.Compare(computeLength(x), computeLength(y)), cmp.Compare(x[3], y[3]), slices.Compare(x[:], y[:]))
}
