package function

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/types/temporal"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func buildTemporalFuncs() []*Func {
	// Milliseconds since 1970 are already a timestamp column.
	millisType := value.Type{Kind: value.DateTime, Arrow: &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "UTC"}}
	millis := nativeType[int64]{physicalType: vector.Ticks, box: value.ScaleOf(millisType.Arrow).Value, slice: loadInts}
	all := []*Func{
		{
			Signature: "timestamp(): INTEGER", Doc: "The milliseconds from 1970 to the start of the query.", Infallible: true, ReadsClock: true,
			row: func(c *call) value.Value { return value.OfInt(c.env.Now.UnixMilli()) },
		},
		{
			Signature: "datetime.fromepochmillis(milliseconds: INTEGER): ZONED DATETIME",
			Doc:       "The instant that many milliseconds after 1970, in UTC.", Infallible: true,
			inferType: func([]value.Type, Catalog) value.Type { return millisType },
			overloads: listOverloads(newOverload(integer, millis, returnArg)),
			batch: func(_ *call, args []*vector.Vector, out *vector.Vector) bool {
				return args[0].PhysicalType == vector.Ints && out.PhysicalType == vector.Ticks && copy(out.Ints, args[0].Ints) == out.Len
			},
		},
		{
			Signature: "datetime.fromepoch(seconds: INTEGER, nanoseconds?: INTEGER): ZONED DATETIME",
			Doc:       "The instant that many seconds after 1970, in UTC.",
			overloads: listOverloads(newOverload(integer, boxed, func(c *call, seconds int64) value.Value {
				return c.unwrapResult(value.OfEpoch(seconds, c.getOptionalArg(1).Int(), time.UTC))
			})),
		},
		{
			Signature: "duration(input: STRING | MAP | DURATION): DURATION",
			Doc:       "A duration from ISO 8601 text, or from a map such as {days: 1, hours: 12}.",
			overloads: listOverloads(newParseOverload(value.Duration)),
			fieldBatch: func(keys []string, fields [][]int64, out *vector.Vector) bool {
				return temporal.BuildDurations(out.Values, keys, fields)
			},
			row: func(c *call) value.Value {
				if c.args[0].Kind() == value.Duration {
					return c.args[0]
				}
				return c.unwrapResult(temporal.BuildDuration(c.args[0]))
			},
		},
		newDifferenceFunc("between", "The months, days and seconds", temporal.Between),
		newDifferenceFunc("inMonths", "The whole months", temporal.InMonths),
		newDifferenceFunc("inDays", "The whole days", temporal.InDays),
		newDifferenceFunc("inSeconds", "The seconds", temporal.InSeconds),
	}
	for kind := value.Date; kind <= value.DateTime; kind++ {
		all = append(all, newConstructorFunc(kind), newTruncateFunc(kind),
			newClockFunc(kind, "statement", false), newClockFunc(kind, "transaction", false), newClockFunc(kind, "realtime", true))
	}
	return all
}

func newParseOverload(kind value.Kind) overload {
	if kind == value.Date {
		days := nativeType[int64]{physicalType: vector.Ticks, box: value.OfDate, slice: loadInts}
		return newStringOverload(days, func(c *call, s string) int64 { return c.unwrapResult(value.ParseTemporal(kind, s)).Days() })
	}
	return newStringOverload(boxed, func(c *call, s string) value.Value { return c.unwrapResult(value.ParseTemporal(kind, s)) })
}

func newDifferenceFunc(name, description string, measure func(from, to value.Value) value.Value) *Func {
	return &Func{
		Signature: "duration." + name + "(from: INSTANT, to: INSTANT): DURATION", Doc: description + " from one date or time to another.",
		Infallible: true,
		row:        func(c *call) value.Value { return measure(c.args[0], c.args[1]) },
		batch: func(c *call, args []*vector.Vector, out *vector.Vector) bool {
			if !hasInstants(args[0]) || !hasInstants(args[1]) {
				return false
			}
			ends := args[1].BoxRows(out.Len, &c.boxes[1])
			for i, from := range args[0].BoxRows(out.Len, &c.boxes[0]) {
				if to := ends[i]; !from.IsNull() && !to.IsNull() {
					out.Values[i] = measure(from, to)
				}
			}
			return true
		},
	}
}

func hasInstants(v *vector.Vector) bool {
	return v.Const && v.Value(0).Kind().IsInstant() || v.PhysicalType == vector.Ticks && v.Scale.Kind.IsInstant()
}

func hasDateTicks(v *vector.Vector) bool {
	return !v.Const && v.PhysicalType == vector.Ticks && v.Scale.Kind.HasDate()
}

func convertTicksToDates(_ *call, args []*vector.Vector, out *vector.Vector) bool {
	if out.Scale != value.DayScale || !hasDateTicks(args[0]) {
		return false
	}
	args[0].Scale.Days(out.Ints, args[0].Ints[:out.Len])
	return true
}

func buildDatesFromFields(keys []string, fields [][]int64, out *vector.Vector) bool {
	return out.Scale == value.DayScale && temporal.BuildDates(out.Ints, keys, fields)
}

// inferTruncatedType preserves a timestamp column's type, at microsecond precision at most: no truncation unit is finer, and nanosecond
// timestamps cover too few years.
func inferTruncatedType(kind value.Kind, args []value.Type) value.Type {
	if len(args) == 2 && args[1].Kind == kind {
		if source, ok := args[1].Arrow.(*arrow.TimestampType); ok {
			return value.Type{Kind: kind, Arrow: &arrow.TimestampType{Unit: min(source.Unit, arrow.Microsecond), TimeZone: source.TimeZone}}
		}
	}
	return value.Of(kind)
}

func truncateTicks(_ *call, args []*vector.Vector, out *vector.Vector) bool {
	return len(args) == 2 && args[0].Const && args[0].PhysicalType == vector.Strings && hasDateTicks(args[1]) &&
		out.PhysicalType == vector.Ticks &&
		temporal.TruncateTicks(out.Ints, args[1].Ints[:out.Len], args[1].Scale, out.Scale, args[0].Str(0))
}

func newConstructorFunc(kind value.Kind) *Func {
	return &Func{
		Signature: kind.ConstructorName() + "(input?: STRING | MAP | INSTANT): " + kind.String(), ReadsClock: true,
		Doc:       "A " + kind.String() + " from ISO 8601 text, a map of fields or another temporal value; or the current one, in UTC.",
		overloads: listOverloads(newParseOverload(kind)), batch: convertTicksToDates, fieldBatch: buildDatesFromFields,
		isInfallibleOn: func(args []value.Type) bool {
			return len(args) == 0 || args[0].Kind == kind || args[0].Kind.HasDate() && args[0].Kind.HasClock()
		},
		row: func(c *call) value.Value {
			switch input := c.getOptionalArg(0); input.Kind() {
			case value.Null:
				return temporal.At(kind, c.env.Now.UTC())
			case value.Map:
				return c.unwrapResult(temporal.Build(kind, input, c.env.Now))
			default:
				return c.unwrapResult(temporal.Convert(kind, input))
			}
		},
	}
}

func newTruncateFunc(kind value.Kind) *Func {
	return &Func{
		Signature: kind.ConstructorName() + ".truncate(unit: STRING, input?: INSTANT, fields?: MAP): " + kind.String(), ReadsClock: true,
		Doc:       "The input, or the current time, rounded down to a unit as a " + kind.String() + ", with any fields then set.",
		inferType: func(args []value.Type, _ Catalog) value.Type { return inferTruncatedType(kind, args) }, batch: truncateTicks,
		row: func(c *call) value.Value {
			input := c.getOptionalArg(1)
			if input.IsNull() {
				input = value.OfDateTime(c.env.Now.UTC())
			}
			return c.unwrapResult(temporal.Truncate(kind, c.args[0].Str(), input, c.getOptionalArg(2), c.env.Now))
		},
	}
}

func newClockFunc(kind value.Kind, name string, realtime bool) *Func {
	when := "when the query began"
	if realtime {
		when = "at the moment of the call"
	}
	return &Func{
		Signature: kind.ConstructorName() + "." + name + "(timezone?: STRING): " + kind.String(), ReadsClock: true, Volatile: realtime,
		Doc: "The " + kind.String() + " " + when + ", in a time zone or UTC.",
		row: func(c *call) value.Value {
			now, zone := c.env.Now, time.UTC
			if realtime {
				now = time.Now()
			}
			if len(c.args) > 0 {
				var err error
				if zone, err = value.Zone(c.args[0].Str()); !c.checkError(err) {
					return value.Value{}
				}
			}
			return temporal.At(kind, now.In(zone))
		},
	}
}
