package sparksql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/types/value"
)

// dataType is a Cypher type that has a representation in Spark. It is more precise than the analyzer's type.
// The kind Any is a boolean, an integer or a string, as JSON text: unlike a VARIANT, that can be grouped and compared.
type dataType struct {
	kind             value.Kind
	item             *dataType
	entries          []entry      // of a Map, sorted by key; of a Path, its lists of nodes and of relationships
	tables           value.Tables // of a Node or a Rel
	precision, scale int32        // of a Decimal
	mayBeInteger     bool         // a Float or a Decimal is an integer in some rows
}

type entry struct {
	key string
	typ dataType
}

const (
	maxPrecision  = 38
	integerDigits = 20 // those of BIGINT as a decimal
)

var (
	booleanType = dataType{kind: value.Bool}
	integerType = dataType{kind: value.Int}
	floatType   = dataType{kind: value.Float}
	stringType  = dataType{kind: value.String}

	scalarTypeNames = map[value.Kind]string{
		value.Null: "VOID", value.Bool: "BOOLEAN", value.Int: "BIGINT", value.Float: "DOUBLE", value.String: "STRING", value.Any: "STRING",
		value.Bytes: "BINARY", value.Date: "DATE", value.LocalDateTime: "TIMESTAMP_NTZ", value.DateTime: "TIMESTAMP",
	}
)

func newListType(item dataType) dataType { return dataType{kind: value.List, item: &item} }

func newPathType(nodes, rels value.Tables) dataType {
	return dataType{kind: value.Path, entries: []entry{
		{"nodes", newListType(dataType{kind: value.Node, tables: nodes})},
		{"relationships", newListType(dataType{kind: value.Rel, tables: rels})},
	}}
}

// String returns the name of the type's kind, for messages.
func (d dataType) String() string { return d.kind.String() }

func (d dataType) isElement() bool {
	return d.kind == value.Node || d.kind == value.Rel || d.kind == value.Path
}

func (d dataType) isScalar() bool { return d.item == nil && d.entries == nil && !d.isElement() }

func (d dataType) canBeInteger() bool { return d.kind == value.Int || d.mayBeInteger }

func (d dataType) canBeBoxed() bool {
	return d.kind == value.Bool || d.kind == value.Int || d.kind == value.String || d.kind == value.Any
}

// contains reports whether d, or a type nested in it, satisfies predicate.
func (d dataType) contains(predicate func(dataType) bool) bool {
	return predicate(d) || d.item != nil && d.item.contains(predicate) ||
		slices.ContainsFunc(d.entries, func(e entry) bool { return e.typ.contains(predicate) })
}

// hasRepresentationOf reports whether a value of d is a value of other without conversion.
func (d dataType) hasRepresentationOf(other dataType) bool {
	return d.kind == other.kind && d.precision == other.precision && d.scale == other.scale &&
		(d.item == nil || d.item.hasRepresentationOf(*other.item)) &&
		slices.EqualFunc(d.entries, other.entries, func(a, b entry) bool { return a.key == b.key && a.typ.hasRepresentationOf(b.typ) })
}

// getDigits returns the digits before and after the point of an integer or a decimal.
func (d dataType) getDigits() (whole, scale int32) {
	if d.kind == value.Int {
		return integerDigits, 0
	}
	return d.precision - d.scale, d.scale
}

// newDecimalType returns false if Spark would round a result of that size. Up to a scale of 6 it fails on overflow instead.
func newDecimalType(whole, scale int32) (dataType, bool) {
	const maxPreservedScale = 6
	return dataType{kind: value.Decimal, precision: min(whole+scale, maxPrecision), scale: scale},
		whole+scale <= maxPrecision || scale <= maxPreservedScale
}

// findCommonType returns the type that holds the values of a and b, if there is one.
func findCommonType(a, b dataType) (common dataType, ok bool) {
	switch {
	case a.kind == value.Null:
		return b, true
	case b.kind == value.Null:
		return a, true
	case a.kind == value.Int && b.kind == value.Int:
		return a, true
	case a.kind.IsNumber() && b.kind.IsNumber():
		if common, ok = floatType, true; a.kind != value.Float && b.kind != value.Float {
			aWhole, aScale := a.getDigits()
			bWhole, bScale := b.getDigits()
			common, ok = newDecimalType(max(aWhole, bWhole), max(aScale, bScale))
		}
		common.mayBeInteger = a.canBeInteger() || b.canBeInteger()
		return common, ok
	case a.kind != b.kind:
		return dataType{kind: value.Any}, a.canBeBoxed() && b.canBeBoxed()
	case a.kind == value.List:
		item, ok := findCommonType(*a.item, *b.item)
		return newListType(item), ok
	}
	common, ok = dataType{kind: a.kind, tables: a.tables.Union(b.tables)}, len(a.entries) == len(b.entries)
	for i := 0; ok && i < len(a.entries); i++ {
		typ, isCommon := findCommonType(a.entries[i].typ, b.entries[i].typ)
		common.entries, ok = append(common.entries, entry{a.entries[i].key, typ}), isCommon && a.entries[i].key == b.entries[i].key
	}
	return common, ok
}

func (t *translator) unify(a, b dataType) dataType {
	common, ok := findCommonType(a, b)
	if !ok {
		return t.refuse("Spark has no common type for these %v and %v values", a, b).typ
	}
	return common
}

// convertColumnType returns the representation of a column's type, if it has one.
func convertColumnType(column value.Type) (_ dataType, ok bool) {
	result := dataType{kind: column.Kind}
	switch column.Kind {
	case value.List:
		item, ok := convertColumnType(*column.Elem)
		return newListType(item), ok
	case value.Map:
		for _, f := range column.Fields {
			typ, ok := convertColumnType(f.Type)
			if !ok {
				return result, false
			}
			result.entries = append(result.entries, entry{f.Name, typ})
		}
		return result, result.entries != nil
	case value.Decimal:
		decimal, ok := column.Arrow.(arrow.DecimalType)
		if ok {
			result.precision, result.scale = decimal.GetPrecision(), decimal.GetScale()
		}
		return result, ok && result.scale >= 0 && result.precision <= maxPrecision
	case value.LocalDateTime, value.DateTime:
		timestamp, ok := column.Arrow.(*arrow.TimestampType)
		return result, ok && timestamp.Unit != arrow.Nanosecond && slices.Contains([]string{"", "UTC", "+00:00"}, timestamp.TimeZone)
	}
	return result, column.Kind != value.Any && scalarTypeNames[column.Kind] != ""
}

// formatType returns the SQL name of d. The fields of a struct are named by their index, because Spark ignores the case of names.
func (t *translator) formatType(d dataType) string {
	var fields []string
	switch {
	case d.kind == value.Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", d.precision, d.scale)
	case d.kind == value.List:
		return "ARRAY<" + t.formatType(*d.item) + ">"
	case d.isElement():
		for i, f := range t.packedFields[d.kind] {
			fields = append(fields, fmt.Sprintf("f%d: %s", i, t.formatType(f.typ)))
		}
	case d.kind == value.Map:
		for i, e := range d.entries {
			fields = append(fields, fmt.Sprintf("f%d: %s", i, t.formatType(e.typ)))
		}
	default:
		return scalarTypeNames[d.kind]
	}
	return "STRUCT<" + strings.Join(fields, ", ") + ">"
}

func (t *translator) formatCast(sql string, to dataType) string {
	return "CAST(" + sql + " AS " + t.formatType(to) + ")"
}

// convert returns the value of x in the type to, which findCommonType made from the type of x.
func (t *translator) convert(x operand, to dataType) string {
	switch {
	case x.typ.hasRepresentationOf(to) || t.err != nil:
		return t.getSQL(x)
	case x.typ.kind == value.Null:
		return t.formatCast("NULL", to)
	case to.kind == value.Any:
		return "to_json(CAST(" + t.getSQL(x) + " AS VARIANT))"
	case to.kind == value.List:
		return t.mapItems("transform", x, func(item operand) string { return t.convert(item, *to.item) })
	case to.kind == value.Map:
		return t.rebuildMap(x, func(i int, old operand) string { return formatStructField(i, t.convert(old, to.entries[i].typ)) })
	}
	return t.formatCast(t.getSQL(x), to)
}

// convertAll converts operands to their common type.
func (t *translator) convertAll(operands []operand) (converted []string, common dataType) {
	for _, x := range operands {
		common = t.unify(common, x.typ)
	}
	for _, x := range operands {
		converted = append(converted, t.convert(x, common))
	}
	return converted, common
}

// equals is hasRepresentationOf, but also compares tables and mayBeInteger.
func (d dataType) equals(other dataType) bool {
	return d.hasRepresentationOf(other) && d.mayBeInteger == other.mayBeInteger && slices.Equal(d.tables, other.tables) &&
		(d.item == nil || d.item.equals(*other.item)) &&
		slices.EqualFunc(d.entries, other.entries, func(a, b entry) bool { return a.typ.equals(b.typ) })
}
