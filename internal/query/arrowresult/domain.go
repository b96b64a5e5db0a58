package arrowresult

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/quivergraph/quiver/internal/types/value"
)

// kindSet is a bit set of value kinds, without Null.
type kindSet uint32

const (
	exactNumberKinds kindSet = 1<<value.Int | 1<<value.Decimal
	numberKinds              = exactNumberKinds | 1<<value.Float
	allKinds         kindSet = 1<<value.Any - 2
)

func (s kindSet) contains(kind value.Kind) bool { return s&(1<<kind) != 0 }

func newKindSet(kind value.Kind) kindSet {
	if kind == value.Any {
		return allKinds
	}
	return 1 << kind & allKinds
}

// domain is an abstract value: it describes the values of an expression in the detail that choosing a native Arrow type
// requires, which value.Type lacks. The zero domain contains only null. Nested domains are immutable.
type domain struct {
	kinds kindSet
	domainFlags

	items  *domain // of a list
	fields map[string]*domain

	constant value.Value // the only value, or null if there may be several
}

// domainFlags is the comparable part of a domain.
type domainFlags struct {
	unknown bool // nothing is known beyond the kinds, at any depth

	scale         int32 // the maximum scale of a decimal
	exceeds128Bit bool  // a decimal may have more than 38 digits

	zone           string // the Arrow time zone of every datetime; UTC if they differ
	hasNanoseconds bool   // an input has digits below the microsecond
	isApproximate  bool   // a product, a quotient or a clock reading, which may be truncated to the microsecond
	hasMonths      bool   // a duration may have a months component
	exceedsNanos   bool   // a constant is outside the range of 64-bit nanoseconds
}

var unknownDomain = domain{kinds: allKinds, unknown: true}

// getTypeDomain returns the domain of a source column, or of an expression of which only the type is known.
func getTypeDomain(t value.Type) domain {
	d := domain{kinds: newKindSet(t.Kind)}
	switch source := t.Arrow.(type) {
	case *arrow.Uint64Type:
		return domain{kinds: exactNumberKinds}
	case arrow.DecimalType:
		d.scale, d.exceeds128Bit = max(source.GetScale(), 0), source.GetPrecision() > decimal128.MaxPrecision
		return d
	case *arrow.TimestampType:
		d.zone, d.hasNanoseconds = source.TimeZone, source.Unit == arrow.Nanosecond
		return d
	case *arrow.DurationType:
		d.hasNanoseconds = source.Unit == arrow.Nanosecond
		return d
	case *arrow.Time64Type:
		d.hasNanoseconds = source.Unit == arrow.Nanosecond
		return d
	}
	switch t.Kind {
	case value.List:
		d.items = new(getTypeDomain(*t.Elem))
	case value.Map:
		d.unknown, d.fields = t.Fields == nil, make(map[string]*domain, len(t.Fields))
		for _, field := range t.Fields {
			d.fields[field.Name] = new(getTypeDomain(field.Type))
		}
	case value.Any, value.Decimal, value.LocalDateTime, value.DateTime, value.Duration, value.Node, value.Rel:
		d.unknown = true
	}
	return d
}

// getValueDomain returns the domain of a literal or a parameter.
func getValueDomain(v value.Value) domain {
	var d domain
	d.addValue(v)
	d.constant = v
	return d
}

// addValue widens d to contain v. It modifies d's nested domains, which must not be shared yet.
func (d *domain) addValue(v value.Value) {
	d.kinds |= newKindSet(v.Kind())
	switch v.Kind() {
	case value.Decimal:
		unscaled, scale := v.Decimal()
		digitCount := len(strings.TrimPrefix(unscaled.String(), "-")) - min(int(scale), 0)
		d.scale = max(d.scale, scale)
		d.exceeds128Bit = d.exceeds128Bit || digitCount > decimal128.MaxPrecision
		d.unknown = d.unknown || digitCount > decimal256.MaxPrecision
	case value.LocalTime, value.Time:
		d.hasNanoseconds = d.hasNanoseconds || v.NanoOfDay()%1000 != 0
	case value.LocalDateTime, value.DateTime, value.Duration:
		d.addTemporal(v)
	case value.List:
		if d.items == nil {
			d.items = new(domain)
		}
		for i := range v.Len() {
			d.items.addValue(v.At(i))
		}
	case value.Map:
		keys, values := v.Entries()
		if d.fields == nil {
			d.fields = make(map[string]*domain, len(keys))
		}
		for i, key := range keys {
			if d.fields[key] == nil {
				d.fields[key] = new(domain)
			}
			d.fields[key].addValue(values[i])
		}
	}
}

func (d *domain) addTemporal(v value.Value) {
	seconds, nanos := splitSeconds(v)
	d.hasNanoseconds = d.hasNanoseconds || nanos%1000 != 0
	d.exceedsNanos = d.exceedsNanos || max(seconds, -seconds) >= math.MaxInt64/int64(time.Second)
	if v.Kind() == value.Duration {
		months, _, _, _ := v.Duration()
		d.hasMonths = d.hasMonths || months != 0
		d.unknown = d.unknown || max(seconds, -seconds) >= math.MaxInt64/1_000_000
		return
	}
	year, utcYear := v.Time().Year(), v.Time().UTC().Year()
	d.unknown = d.unknown || min(year, utcYear) < 1 || max(year, utcYear) > 9999 // most Arrow consumers cannot represent other years
	if v.Kind() == value.DateTime {
		d.zone = mergeZones(d.zone, formatArrowZone(v))
	}
}

// splitSeconds returns a timestamp's distance from the epoch, or a duration's length without its months.
// The seconds saturate at the range of int64, and nanos is from 0 to 999,999,999.
func splitSeconds(v value.Value) (seconds, nanos int64) {
	if v.Kind() != value.Duration {
		return v.Time().Unix(), int64(v.Time().Nanosecond())
	}
	_, days, seconds, nanos := v.Duration()
	if math.Abs(float64(days)*value.SecondsPerDay)+math.Abs(float64(seconds)) > math.MaxInt64/2 {
		return math.MaxInt64, nanos
	}
	return days*value.SecondsPerDay + seconds, nanos
}

// formatArrowZone returns the zone of a datetime as Arrow specifies it: an IANA name or an offset.
// An offset that is not a whole number of hours becomes UTC, since Polars rejects it.
func formatArrowZone(datetime value.Value) string {
	if _, name, isNamed := strings.Cut(datetime.Text(), "["); isNamed {
		return strings.TrimSuffix(name, "]")
	}
	if _, offset := datetime.Time().Zone(); offset == 0 || offset%3600 != 0 {
		return "UTC"
	}
	return datetime.Time().Format("-07:00")
}

func mergeZones(a, b string) string {
	switch {
	case a == "" || a == b:
		return b
	case b == "":
		return a
	}
	return "UTC"
}

// union returns a domain that contains the values of both.
func (d domain) union(other domain) domain {
	d.kinds |= other.kinds
	d.unknown = d.unknown || other.unknown
	d.scale, d.exceeds128Bit = max(d.scale, other.scale), d.exceeds128Bit || other.exceeds128Bit
	d.zone = mergeZones(d.zone, other.zone)
	d.hasNanoseconds = d.hasNanoseconds || other.hasNanoseconds
	d.isApproximate = d.isApproximate || other.isApproximate
	d.hasMonths = d.hasMonths || other.hasMonths
	d.exceedsNanos = d.exceedsNanos || other.exceedsNanos
	d.constant = value.Value{}
	d.items = unionNested(d.items, other.items)
	if d.fields == nil {
		d.fields = other.fields
	} else if other.fields != nil {
		d.fields = maps.Clone(d.fields)
		for name, field := range other.fields {
			d.fields[name] = unionNested(d.fields[name], field)
		}
	}
	return d
}

func unionNested(a, b *domain) *domain {
	switch {
	case a == nil || a == b:
		return b
	case b == nil:
		return a
	}
	return new(a.union(*b))
}

// getNested returns the domain of one of d's list items or map fields, which is nil if d has none.
func (d domain) getNested(nested *domain) domain {
	switch {
	case d.unknown:
		return unknownDomain
	case nested == nil:
		return domain{}
	}
	return *nested
}

func (d domain) getItems() domain { return d.getNested(d.items) }

func (d domain) getField(name string) domain {
	field := d.getNested(d.fields[name])
	if d.constant.Kind() == value.Map {
		field.constant = d.constant.Get(name)
	}
	return field
}

func (d domain) unionFields() (all domain) {
	if d.unknown {
		return unknownDomain
	}
	for _, name := range slices.Sorted(maps.Keys(d.fields)) {
		all = all.union(*d.fields[name])
	}
	return all
}

// unwind returns the domain of a list's items, where a value that is not a list counts as a list of itself.
func (d domain) unwind() domain {
	items := d.getItems()
	d.kinds, d.items = d.kinds&^newKindSet(value.List), nil
	return items.union(d)
}

func listDomainOf(items domain) domain { return domain{kinds: newKindSet(value.List), items: &items} }

// chooseNativeType returns the native Arrow type for the values of d, or nil if there is none.
func (d domain) chooseNativeType() arrow.DataType {
	unit := arrow.Microsecond
	if d.hasNanoseconds {
		unit = arrow.Nanosecond
	}
	switch {
	case d.unknown || d.kinds == 0 || d.hasNanoseconds && d.exceedsNanos:
		return nil
	case d.kinds == newKindSet(value.Int):
		return arrow.PrimitiveTypes.Int64
	case d.kinds&^exactNumberKinds == 0 && !d.exceeds128Bit && d.scale <= decimal128.MaxPrecision/2:
		return &arrow.Decimal128Type{Precision: decimal128.MaxPrecision, Scale: d.scale}
	case d.kinds&^exactNumberKinds == 0 && d.scale <= decimal256.MaxPrecision/2:
		return &arrow.Decimal256Type{Precision: decimal256.MaxPrecision, Scale: d.scale}
	case d.kinds&^numberKinds == 0 && d.kinds.contains(value.Float):
		return arrow.PrimitiveTypes.Float64
	case d.kinds == newKindSet(value.LocalDateTime):
		return &arrow.TimestampType{Unit: unit}
	case d.kinds == newKindSet(value.DateTime):
		return &arrow.TimestampType{Unit: unit, TimeZone: cmp.Or(d.zone, "UTC")}
	case d.kinds == newKindSet(value.Duration) && !d.hasMonths:
		return &arrow.DurationType{Unit: unit}
	}
	return nil
}

// equal compares two domains that are results of union, which have no constant.
func (d domain) equal(other domain) bool {
	equalNested := func(a, b *domain) bool { return a == b || a != nil && b != nil && a.equal(*b) }
	return d.kinds == other.kinds && d.domainFlags == other.domainFlags &&
		equalNested(d.items, other.items) && maps.EqualFunc(d.fields, other.fields, equalNested)
}
