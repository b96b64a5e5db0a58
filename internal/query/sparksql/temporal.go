package sparksql

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// A zoned datetime is a TIMESTAMP, and always in UTC. Spark's functions read a TIMESTAMP in the session's time zone,
// so every operation converts it to its wall clock in UTC, a TIMESTAMP_NTZ.
const (
	epoch                 = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
	toWallClockTemplate   = "(" + epoch + " + unix_micros($1) * INTERVAL '0.000001' SECOND)"
	secondsTemplate       = "CAST($1 - " + epoch + " AS DECIMAL(19, 6))"
	fromWallClockTemplate = "timestamp_seconds(" + secondsTemplate + ")"
)

var (
	dateType          = dataType{kind: value.Date}
	localDateTimeType = dataType{kind: value.LocalDateTime}
	dateTimeType      = dataType{kind: value.DateTime}

	instantTypesByName = map[string]dataType{"date": dateType, "localdatetime": localDateTimeType, "datetime": dateTimeType}
)

func (t *translator) newInstantLiteral(v value.Value) operand {
	const maxYear, layout = 9999, "2006-01-02 15:04:05.999999"
	if v.Kind() == value.Date {
		if text := v.Text(); len(text) == len("2006-01-02") {
			return newOperand(dateType, "DATE '"+text+"'")
		}
	} else if instant := v.Time(); instant.Year() >= 1 && instant.Year() <= maxYear && instant.Nanosecond()%1000 == 0 {
		if v.Kind() == value.LocalDateTime {
			return newOperand(localDateTimeType, "TIMESTAMP_NTZ '"+instant.Format(layout)+"'")
		} else if v.Offset() == 0 && v.ZoneName() == "" {
			return newOperand(dateTimeType, "TIMESTAMP_LTZ '"+instant.Format(layout)+"Z'")
		}
	}
	return t.refuse("Spark cannot hold %s: it has microseconds, years up to %d, and no time zone other than UTC", v.Text(), maxYear)
}

// convertInstant converts among dates, local datetimes and zoned datetimes.
func (t *translator) convertInstant(x operand, to dataType) operand {
	switch {
	case x.typ.kind == to.kind:
		return x
	case x.typ.kind == value.DateTime:
		return t.convertInstant(t.apply(localDateTimeType, toWallClockTemplate, x), to)
	case to.kind == value.DateTime:
		return t.apply(to, fromWallClockTemplate, t.convertInstant(x, localDateTimeType))
	}
	return newOperand(to, t.formatCast(t.getSQL(x), to))
}

// readTimestamp reads a column that Spark may consider to be of either timestamp type, as it does with INT96. Spark folds the CASE.
func (t *translator) readTimestamp(column string, typ dataType) string {
	other := dateTimeType
	if typ.kind == value.DateTime {
		other = localDateTimeType
	}
	otherName := map[value.Kind]string{value.DateTime: "timestamp", value.LocalDateTime: "timestamp_ntz"}[other.kind]
	return fmt.Sprintf("if(typeof(%s) = '%s', %s, %s)", column, otherName,
		t.getSQL(t.convertInstant(newOperand(other, t.formatCast(column, other)), typ)), t.formatCast(column, typ))
}

// The templates of the fields, by their names in lower case.
var (
	dateFieldTemplates = map[string]string{
		"year": "year($1)", "quarter": "quarter($1)", "month": "month($1)", "day": "day($1)", "ordinalday": "dayofyear($1)",
		"week": "weekofyear($1)", "weekyear": "extract(YEAROFWEEK FROM $1)", "dayofweek": "weekday($1) + 1", "weekday": "weekday($1) + 1",
	}
	clockFieldTemplates = map[string]string{
		"hour": "hour($1)", "minute": "minute($1)", "second": "second($1)", "millisecond": "extract(SECOND FROM $1) % 1 * 1000",
		"microsecond": "extract(SECOND FROM $1) % 1 * 1000000", "nanosecond": "extract(SECOND FROM $1) % 1 * 1000000000",
	}
	epochFieldTemplates = map[string]string{"epochseconds": "unix_seconds($1)", "epochmillis": "unix_millis($1)"}
)

func (t *translator) translateInstantField(x operand, name string) operand {
	key := strings.ToLower(name)
	template := epochFieldTemplates[key]
	switch {
	case dateFieldTemplates[key] != "":
		template, x = dateFieldTemplates[key], t.convertInstant(x, dateType)
	case clockFieldTemplates[key] != "" && x.typ.kind.HasClock():
		template, x = clockFieldTemplates[key], t.convertInstant(x, localDateTimeType)
	case template == "" || x.typ.kind != value.DateTime:
		return t.refuse("the field %s of a %v", value.QuoteName(name), x.typ)
	}
	return t.apply(integerType, t.formatCast(template, integerType), x)
}

// translateDurationField translates duration.inDays(a, b).days of dates, and duration.inSeconds(a, b).seconds.
func (t *translator) translateDurationField(vars scope, e *ir.Expr) operand {
	call, name := e.Args[0], strings.ToLower(e.Name)
	if call.IsCallTo("duration.inDays") && name == "days" || call.IsCallTo("duration.inSeconds") && name == "seconds" {
		switch args := t.translateExprs(vars, call.Args); {
		case name == "days" && args[0].typ.kind == value.Date && args[1].typ.kind == value.Date:
			return t.apply(integerType, "CAST(datediff($2, $1) AS BIGINT)", args...)
		case name == "seconds" && args[0].typ.kind.HasDate() && args[1].typ.kind.HasDate():
			return t.apply(integerType, "CAST(floor(CAST($2 - $1 AS DECIMAL(19, 6))) AS BIGINT)",
				t.convertInstant(args[0], localDateTimeType), t.convertInstant(args[1], localDateTimeType))
		}
	}
	return t.refuse("of computed durations, only duration.inDays(date, date).days and duration.inSeconds(from, to).seconds are translated")
}

// shiftInstant adds a duration to x, or subtracts it.
func (t *translator) shiftInstant(x, duration operand, isSubtracted bool) operand {
	if duration.constant == nil {
		return t.refuse("a duration must be a constant")
	}
	months, days, seconds, nanos := duration.constant.Duration()
	if nanos%1000 != 0 || x.typ.kind == value.Date && (seconds != 0 || nanos != 0) {
		return t.refuse("the duration %s is more precise than a %v in Spark", duration.constant.Text(), x.typ)
	}
	template, symbol, typ := "$1", "+", localDateTimeType
	if isSubtracted {
		symbol = "-"
	}
	if months != 0 {
		template += fmt.Sprintf(" %s INTERVAL '%d' MONTH", symbol, months)
	}
	if days != 0 {
		template += fmt.Sprintf(" %s INTERVAL '%d' DAY", symbol, days)
	}
	if seconds != 0 || nanos != 0 {
		total := new(big.Rat).Add(big.NewRat(seconds, 1), big.NewRat(nanos, value.NanosPerSecond))
		template += fmt.Sprintf(" %s INTERVAL '%s' SECOND", symbol, total.FloatString(6))
	}
	if x.typ.kind == value.Date {
		typ = dateType
	}
	return t.convertInstant(t.apply(typ, "("+template+")", t.convertInstant(x, typ)), x.typ)
}

// truncationTemplates truncate a TIMESTAMP_NTZ. date_trunc would convert it to the session's time zone.
var truncationTemplates = map[string]string{
	"year": "trunc(date($1), 'YEAR')", "quarter": "trunc(date($1), 'QUARTER')", "month": "trunc(date($1), 'MONTH')",
	"week": "trunc(date($1), 'WEEK')", "day": "date($1)", "hour": "CAST(date($1) AS TIMESTAMP_NTZ) + make_dt_interval(0, hour($1))",
	"minute": "CAST(date($1) AS TIMESTAMP_NTZ) + make_dt_interval(0, hour($1), minute($1))",
}

// The forms of ISO 8601 that Spark parses as Quiver does.
const (
	datePattern  = `[0-9]{4}-[0-9]{2}-[0-9]{2}`
	clockPattern = `[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,6})?)?`
)

var instantPatterns = map[value.Kind]string{
	value.Date: datePattern, value.LocalDateTime: datePattern + "(T" + clockPattern + ")?",
}

// translateTemporalFunction translates the constructors of dates and datetimes, and their truncation.
func (t *translator) translateTemporalFunction(name string, args []operand) (_ operand, ok bool) {
	constructor, isTruncation := strings.CutSuffix(name, ".truncate")
	typ, isInstant := instantTypesByName[constructor]
	switch {
	case !isInstant:
	case isTruncation:
		if len(args) != 2 || args[0].constant == nil || args[0].typ.kind != value.String || !args[1].typ.kind.HasDate() {
			break
		}
		template := truncationTemplates[strings.ToLower(args[0].constant.Str())]
		if hasClock := strings.Contains(template, "hour"); template == "" || hasClock && (!typ.kind.HasClock() || !args[1].typ.kind.HasClock()) {
			break
		}
		truncated := t.apply(localDateTimeType, t.formatCast(template, localDateTimeType), t.convertInstant(args[1], localDateTimeType))
		return t.convertInstant(truncated, typ), true
	case len(args) == 0:
		return t.convertInstant(newOperand(dateTimeType, "current_timestamp()"), typ), true
	case args[0].typ.kind.HasDate() && (args[0].typ.kind.HasClock() || typ.kind == value.Date):
		return t.convertInstant(args[0], typ), true
	case args[0].typ.kind == value.String && instantPatterns[typ.kind] != "":
		return t.apply(typ, t.formatCast("if(NOT rlike($1, '^"+instantPatterns[typ.kind]+`\\z'), `+
			"raise_error(concat('Spark parses only the extended calendar form of ISO 8601, not ', $1)), $1)", typ), args[0]), true
	}
	return operand{}, false
}
