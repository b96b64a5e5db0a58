package function

import (
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// buildLanceCSRFuncs returns the SQL functions that lance-csr's Cypher has.
func buildLanceCSRFuncs() []*Func {
	pow := &Func{
		Signature: "pow(base: NUMBER, exponent: NUMBER): FLOAT", Doc: "The same as base ^ exponent.", Infallible: true,
		overloads: newNumberOverloads(float, func(c *call, base float64) float64 { return value.FloatPower(base, c.args[1].Number()) }),
	}
	return []*Func{
		pow, newAlias("power", pow),
		{
			Signature: "date_part(part: STRING, input: INSTANT): INTEGER", row: extractDatePart,
			Doc: "SQL's " + datePartNames + ". 'dow' is 0 on Sunday, a fraction of a second includes the seconds, " +
				"and 'epoch' is the whole seconds since 1970, with a value that has no zone taken as UTC.",
		},
	}
}

const datePartNames = "'year', 'quarter', 'month', 'week', 'day', 'doy', 'dow', 'hour', 'minute', 'second', 'millisecond', " +
	"'microsecond', 'nanosecond' or 'epoch'"

// datePartComponents maps each part to the component that it is computed from. A kind without that component lacks the part.
var datePartComponents = map[string]string{
	"year": "year", "quarter": "quarter", "month": "month", "week": "week", "day": "day", "doy": "ordinalDay", "dow": "dayOfWeek",
	"hour": "hour", "minute": "minute", "second": "second", "millisecond": "millisecond", "microsecond": "microsecond",
	"nanosecond": "nanosecond", "epoch": "year",
}

var unitsPerSecond = map[string]int64{"millisecond": 1e3, "microsecond": 1e6, "nanosecond": 1e9}

func extractDatePart(c *call) value.Value {
	part, input := strings.ToLower(c.args[0].Str()), c.args[1]
	name, isKnown := datePartComponents[part]
	if !isKnown {
		return c.fail(errs.Argument, "unknown part %.40q: use %s", c.args[0].Str(), datePartNames)
	}
	component, err := value.Component(input, name)
	if err != nil {
		return c.fail(errs.Type, "%s has no part %q", input.Kind(), part)
	}
	secondOfDay := input.NanoOfDay() / value.NanosPerSecond
	switch part {
	case "dow":
		return value.OfInt(component.Int() % 7)
	case "epoch":
		return value.OfInt(input.Days()*value.SecondsPerDay + secondOfDay - int64(input.Offset()))
	}
	return value.OfInt(secondOfDay%60*unitsPerSecond[part] + component.Int())
}
