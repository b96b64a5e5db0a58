package value

import (
	"math"
	"math/big"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// Scale describes how dates, times, durations or decimals are stored as integer ticks.
type Scale struct {
	Kind Kind           // Date, LocalTime, LocalDateTime, DateTime, Duration or Decimal
	Unit int64          // nanoseconds in a tick, or a Decimal's digits after the point; a Date's tick is always a day
	Zone *time.Location // for a DateTime
}

// DayScale is the scale of every Date.
var DayScale = &Scale{Kind: Date, Unit: NanosPerDay}

var scales sync.Map

// ScaleOf returns the scale of t, or nil if t is not stored as ticks. Scales are interned, so equal scales are one pointer. A date64
// is converted to days. A timestamp with an unknown zone is read in UTC, which preserves its instant.
func ScaleOf(t arrow.DataType) *Scale {
	var s Scale
	switch t := t.(type) {
	case *arrow.Date32Type, *arrow.Date64Type:
		return DayScale
	case *arrow.Time32Type:
		s = Scale{Kind: LocalTime, Unit: int64(t.Unit.Multiplier())}
	case *arrow.Time64Type:
		s = Scale{Kind: LocalTime, Unit: int64(t.Unit.Multiplier())}
	case *arrow.DurationType:
		s = Scale{Kind: Duration, Unit: int64(t.Unit.Multiplier())}
	case *arrow.TimestampType:
		s = Scale{Kind: LocalDateTime, Unit: int64(t.Unit.Multiplier())}
		if t.TimeZone != "" {
			s.Kind, s.Zone = DateTime, time.UTC
			if zone, err := Zone(t.TimeZone); err == nil {
				s.Zone = zone
			}
		}
	case arrow.DecimalType:
		if t.ID() == arrow.DECIMAL256 || t.GetPrecision() > maxInt64Digits || uint32(t.GetScale()) > maxInt64Digits {
			return nil
		}
		s = Scale{Kind: Decimal, Unit: int64(t.GetScale())}
	default:
		return nil
	}
	interned, ok := scales.Load(s)
	if !ok {
		interned, _ = scales.LoadOrStore(s, new(s))
	}
	return interned.(*Scale)
}

// Value boxes a number of ticks.
func (s *Scale) Value(ticks int64) Value {
	var seconds, nanos int64
	switch { // division by a constant is several times faster
	case s.Kind == Date:
		return OfDate(ticks)
	case s.Kind == Decimal:
		return OfDecimal64(ticks, int32(s.Unit))
	case s.Kind == LocalTime:
		_, nanos = FloorDiv(ticks*s.Unit, NanosPerDay)
		return OfLocalTime(nanos)
	case s.Unit == 1e6:
		seconds, nanos = FloorDiv(ticks, 1e3)
	case s.Unit == 1e3:
		seconds, nanos = FloorDiv(ticks, 1e6)
	case s.Unit == 1:
		seconds, nanos = FloorDiv(ticks, 1e9)
	default:
		seconds = ticks
	}
	if s.Kind == DateTime {
		return ofInstant(seconds, nanos*s.Unit, s.Zone)
	}
	return Value{kind: s.Kind, bits: uint64(seconds), aux: uint32(nanos * s.Unit)}
}

// Ticks returns the greatest tick that is not after v, clamped to the int64 range. exact reports whether that tick's Value equals v,
// which is false for a DateTime in another zone.
func (s *Scale) Ticks(v Value) (ticks int64, exact bool) {
	switch {
	case s.Kind == Decimal && v.kind.IsNumber():
		return s.convertDecimalToTicks(v)
	case v.kind != s.Kind:
		return 0, false
	case v.kind == Date:
		return v.Int(), true
	case v.kind == LocalTime:
		return v.Int() / s.Unit, v.Int()%s.Unit == 0
	}
	var c checkedMath
	seconds, nanos := v.Int(), int64(v.aux)
	if v.kind == Duration {
		_, _, seconds, nanos = v.Duration()
	}
	perSecond, part := NanosPerSecond/s.Unit, nanos/s.Unit
	if seconds < 0 { // the product alone may overflow although the sum does not
		seconds, part = seconds+1, part-perSecond
	}
	ticks = c.add(c.multiply(seconds, perSecond), part)
	switch {
	case !c.overflowed:
		return ticks, Same(s.Value(ticks), v)
	case seconds < 0:
		return math.MinInt64, false
	}
	return math.MaxInt64, false
}

func (s *Scale) convertDecimalToTicks(v Value) (ticks int64, exact bool) {
	if unscaled, scale, ok := v.Decimal64(); ok && int64(scale) == s.Unit {
		return unscaled, true
	}
	if math.Abs(v.Number()) < 1e19 {
		x := v.Rat()
		x.Mul(x, new(big.Rat).SetFloat64(math.Pow10(int(s.Unit))))
		if floor := new(big.Int).Div(x.Num(), x.Denom()); floor.IsInt64() {
			return floor.Int64(), x.IsInt()
		}
	}
	if v.Number() < 0 {
		return math.MinInt64, false
	}
	return math.MaxInt64, false
}

// Floats writes the float nearest to each of ticks, which are unscaled decimals, to out.
func (s *Scale) Floats(out []float64, ticks []int64) {
	power := math.Pow10(int(s.Unit))
	for i, tick := range ticks[:len(out)] {
		if out[i] = float64(tick) / power; uint64(tick+1<<53) > 1<<54 {
			out[i] = s.Value(tick).Float()
		}
	}
}

// HasFixedLengthDays reports whether the ticks are timestamps in which every day has the same length: local, or in UTC.
func (s *Scale) HasFixedLengthDays() bool {
	return s.Kind == LocalDateTime || s.Kind == DateTime && s.Zone == time.UTC
}

// Days writes the date of each of ticks, in days since 1970-01-01, to out. The scale's kind must have a date.
func (s *Scale) Days(out, ticks []int64) {
	out = out[:len(ticks)]
	switch plain := s.HasFixedLengthDays(); { // division by a constant is several times faster
	case s.Kind == Date:
		copy(out, ticks)
	case plain && s.Unit == 1e6:
		FloorDivSlice(out, ticks, NanosPerDay/1e6)
	case plain && s.Unit == 1e3:
		FloorDivSlice(out, ticks, NanosPerDay/1e3)
	case plain && s.Unit == 1:
		FloorDivSlice(out, ticks, NanosPerDay)
	default:
		for i, tick := range ticks {
			out[i] = s.Value(tick).Days()
		}
	}
}

// FloorDivSlice writes each of xs divided by divisor, which is positive, to out, rounding down.
func FloorDivSlice(out, xs []int64, divisor int64) {
	for i, x := range xs {
		sign := x >> 63
		out[i] = (x^sign)/divisor ^ sign
	}
}
