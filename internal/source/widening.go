package source

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/types/value"
)

// widenColumn sets the type of c to the narrowest one that holds the values of all parts, and marks the bindings to convert.
// If statistics show a value that this type cannot hold exactly, c keeps each value's own type instead.
func (t *Table) widenColumn(c *Column) {
	var widened, unified value.Type
	for i := range t.parts {
		fieldType := t.parts[i].bindings[c.position].typ
		widened, unified = widenTypes(widened, fieldType), value.Unify(unified, fieldType)
	}
	if widened.Kind == value.Null { // only files without rows determine the type
		return
	}
	c.Type = widened
	for i := range t.parts {
		if p := &t.parts[i]; needsConversion(p.bindings[c.position].typ, widened) {
			low, high := p.getBounds(c.position)
			if _, err := convertValue(value.OfList([]value.Value{low, high}), value.ListOf(widened)); err != nil {
				c.Type = unified
				return
			}
		}
	}
	for i := range t.parts {
		if binding := &t.parts[i].bindings[c.position]; needsConversion(binding.typ, widened) {
			if binding.field >= 0 {
				binding.convert = func(v value.Value) (value.Value, error) { return convertValue(v, widened) }
			}
			binding.constant, _ = convertValue(binding.constant, widened) // checked above, as the part's bounds
		}
	}
}

// widenTypes returns the common supertype of two files' types for one column. Without one, it is value.Unify.
func widenTypes(a, b value.Type) value.Type {
	t := value.Unify(a, b)
	switch {
	case a.Kind == value.Null || b.Kind == value.Null || t.Arrow != nil:
	case isNumeric(a) && isNumeric(b):
		if arrowType := widenNumbers(a, b); arrowType != nil {
			return arrowconv.TypeOf(arrow.Field{Type: arrowType})
		}
		if isUint64(a) && isUint64(b) {
			t.Arrow = a.Arrow
		}
	case t.Kind == value.List:
		return value.ListOf(widenTypes(*a.Elem, *b.Elem))
	case t.Kind == value.Map:
		for i := range t.Fields {
			t.Fields[i].Type = widenTypes(a.Fields[i].Type, b.Fields[i].Type)
		}
	case a.Kind == b.Kind:
		t.Arrow = widenTemporal(a.Arrow, b.Arrow)
	}
	return t
}

func isUint64(t value.Type) bool { return t.Arrow != nil && t.Arrow.ID() == arrow.UINT64 }

func isNumeric(t value.Type) bool { return t.Arrow != nil && t.Kind.IsNumber() || isUint64(t) }

// widenNumbers returns the type that holds two different numeric types, or nil if there is none or both are uint64.
func widenNumbers(a, b value.Type) arrow.DataType {
	switch {
	case a.Kind == value.Float || b.Kind == value.Float:
		return arrow.PrimitiveTypes.Float64
	case a.Kind == value.Int && b.Kind == value.Int:
		return arrow.PrimitiveTypes.Int64
	case isUint64(a) && isUint64(b):
		return nil
	}
	aDigits, aScale := getDecimalDigits(a)
	bDigits, bScale := getDecimalDigits(b)
	scale := max(aScale, bScale, 0)
	switch precision := max(aDigits, bDigits) + scale; {
	case precision <= 38:
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	case precision <= 76:
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}
	}
	return nil
}

// getDecimalDigits returns the digits before and after the decimal point of an integer or decimal type.
func getDecimalDigits(t value.Type) (integerDigits, scale int32) {
	if decimal, ok := t.Arrow.(arrow.DecimalType); ok {
		return decimal.GetPrecision() - decimal.GetScale(), decimal.GetScale()
	}
	return 20, 0
}

// widenTemporal returns the one of two types of the same kind that has the finer time unit, or nil if either has no unit.
// Timestamps in different zones widen to UTC.
func widenTemporal(a, b arrow.DataType) arrow.DataType {
	aScale, bScale := value.ScaleOf(a), value.ScaleOf(b)
	if aScale == nil || bScale == nil {
		return nil
	}
	if bScale.Unit < aScale.Unit {
		a, b = b, a
	}
	if timestamp, ok := a.(*arrow.TimestampType); ok && timestamp.TimeZone != b.(*arrow.TimestampType).TimeZone {
		return &arrow.TimestampType{Unit: timestamp.Unit, TimeZone: "UTC"}
	}
	return a
}

// needsConversion reports whether values of the type from must pass through convertValue to have the widened type to.
func needsConversion(from, to value.Type) bool {
	switch {
	case from.Kind == value.Null || to.Kind == value.Any:
		return false
	case from.Kind != to.Kind:
		return true
	case to.Kind == value.List:
		return needsConversion(*from.Elem, *to.Elem)
	case to.Kind == value.Map:
		return to.Fields != nil &&
			!slices.EqualFunc(from.Fields, to.Fields, func(a, b value.Field) bool { return !needsConversion(a.Type, b.Type) })
	case to.Kind == value.Decimal:
		_, fromScale := getDecimalDigits(from)
		_, toScale := getDecimalDigits(to)
		return to.Arrow != nil && fromScale != toScale
	}
	return to.Arrow != nil && value.ScaleOf(from.Arrow) != value.ScaleOf(to.Arrow)
}

// convertValue returns v as a value of the widened type t. It fails if t cannot hold v exactly.
func convertValue(v value.Value, t value.Type) (value.Value, error) {
	switch {
	case v.IsNull():
		return v, nil
	case t.Kind == value.List:
		items, err := convertValues(v.Items(), func(int) value.Type { return *t.Elem })
		return value.OfList(items), err
	case t.Kind == value.Map && t.Fields != nil:
		keys, values := v.Entries()
		values, err := convertValues(values, func(i int) value.Type { return t.Fields[i].Type })
		return value.OfMap(keys, values), err
	case t.Kind == value.Float && v.Kind() != value.Float:
		if converted := value.OfFloat(v.Number()); isTrue(value.Equal(converted, v)) {
			return converted, nil
		}
	case t.Kind == value.Decimal && t.Arrow != nil:
		_, digits := getDecimalDigits(t)
		if digits < 0 { // a nested type that was not widened
			return v, nil
		}
		power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil))
		return value.OfDecimal(power.Mul(power, v.Rat()).Num(), digits), nil
	case value.ScaleOf(t.Arrow) != nil:
		scale := value.ScaleOf(t.Arrow)
		// A change of zone alone makes the result inexact, whereas an overflow saturates.
		if ticks, exact := scale.Ticks(v); exact || ticks != math.MinInt64 && ticks != math.MaxInt64 {
			return scale.Value(ticks), nil
		}
	default:
		return v, nil
	}
	return v, errs.New(errs.Data, "%s does not fit exactly in %s, the common type of the column's files", v, t.Arrow)
}

func convertValues(values []value.Value, getType func(index int) value.Type) (converted []value.Value, err error) {
	converted = make([]value.Value, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		converted[i], err = convertValue(values[i], getType(i))
	}
	return converted, err
}

// newConvertingBoxer returns box with convert applied to each value that is not null.
func newConvertingBoxer(box arrowconv.Boxer, convert func(value.Value) (value.Value, error)) arrowconv.Boxer {
	return func(row int) (value.Value, error) {
		v, err := box(row)
		if err != nil || v.IsNull() {
			return v, err
		}
		return convert(v)
	}
}

// formatTypeID identifies t including the Arrow types of its elements, on which the converted values depend.
func formatTypeID(t value.Type) string {
	var id strings.Builder
	fmt.Fprint(&id, t, t.Arrow)
	if t.Kind == value.List {
		id.WriteString(formatTypeID(*t.Elem))
	}
	for _, field := range t.Fields {
		id.WriteString(formatTypeID(field.Type))
	}
	return id.String()
}

// FileTypes returns the types that the table's files have for c: its own type alone, unless they have no common supertype.
func (c *Column) FileTypes() (types []value.Type) {
	if c.Type.Kind != value.Any || c.Type.Arrow != nil || c.table.parts == nil {
		return []value.Type{c.Type}
	}
	for i := range c.table.parts {
		t := c.table.parts[i].bindings[c.position].typ
		if !slices.ContainsFunc(types, func(other value.Type) bool { return other.Kind == t.Kind }) {
			types = append(types, t)
		}
	}
	return types
}
