package lakehouse

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Field is a column of a table, or a part of one.
type Field struct {
	Name string
	// ID, unless it is 0, identifies the field in a file that has IDs. In other files the field has one of StoredNames.
	ID          int32
	StoredNames []string
	Type        arrow.DataType
	// Children are the fields of a struct, the item of a list, or the key and value of a map.
	Children []Field
	// Default is the value in a file that lacks the field.
	Default value.Value
}

// MaxDepth limits the nesting of types.
const MaxDepth = 100

func toArrowFields(fields []Field) []arrow.Field {
	converted := make([]arrow.Field, len(fields))
	for i, f := range fields {
		converted[i] = arrow.Field{Name: f.Name, Type: f.Type, Nullable: true}
	}
	return converted
}

// SetNestedType makes f a "struct", a "list" or a "map" of children.
func (f *Field) SetNestedType(kind string, children []Field) {
	switch f.Children = children; kind {
	case "struct":
		f.Type = arrow.StructOf(toArrowFields(children)...)
	case "list":
		f.Type = arrow.ListOf(children[0].Type)
	default:
		f.Type = arrow.MapOf(children[0].Type, children[1].Type)
	}
}

// ParsePrimitiveType returns the type that name has in types, or that it spells as decimal(precision, scale).
func ParsePrimitiveType(name string, types map[string]arrow.DataType) (arrow.DataType, error) {
	if t := types[name]; t != nil {
		return t, nil
	}
	var precision, scale int32
	_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &precision, &scale)
	if err != nil || precision < 1 || precision > 38 || scale < 0 || scale > precision {
		return nil, segment.NewUnsupportedError("its schema has the unknown type %q", name)
	}
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}, nil
}

// GetValueType returns the Cypher type of the field.
func (f *Field) GetValueType() value.Type { return arrowconv.TypeOf(arrow.Field{Type: f.Type}) }

// ParseValue returns text as a value of the field's type. A timestamp without a zone is in UTC.
func (f *Field) ParseValue(text string) (v value.Value, err error) {
	t := f.GetValueType()
	switch t.Kind {
	case value.String:
		return value.OfString(text), nil
	case value.Bytes:
		return value.OfBytes([]byte(text)), nil
	case value.Bool:
		var b bool
		b, err = strconv.ParseBool(text)
		v = value.OfBool(b)
	case value.Int:
		var i int64
		i, err = strconv.ParseInt(text, 10, 64)
		v = value.OfInt(i)
	case value.Float:
		var x float64
		x, err = strconv.ParseFloat(text, f.Type.(arrow.FixedWidthDataType).BitWidth())
		v = value.OfFloat(x)
	case value.Decimal:
		// ParseFloat bounds the exponent, whose power SetString computes.
		if x, err := strconv.ParseFloat(text, 64); err == nil && (x != 0 || len(text) < 48 && !strings.Contains(text, "-000")) {
			if number, ok := new(big.Rat).SetString(text); ok {
				return ConvertNumber(number, t)
			}
		}
		err = strconv.ErrSyntax
	case value.Date, value.LocalTime:
		v, err = value.ParseTemporal(t.Kind, text)
	case value.DateTime, value.LocalDateTime:
		iso := strings.Replace(text, " ", "T", 1)
		var instant time.Time
		if instant, err = time.Parse(time.RFC3339Nano, iso); err != nil {
			instant, err = time.Parse(time.RFC3339Nano, iso+"Z")
		}
		v = ConvertInstant(instant, t)
	default:
		return v, segment.NewUnsupportedError("column %s of type %s has the constant value %q", f.Name, t, text)
	}
	if err != nil {
		return value.Value{}, fmt.Errorf("%q is not a value of column %s, whose type is %s", text, f.Name, t)
	}
	return v, nil
}

// ParseJSON is ParseValue for a JSON string, number or boolean.
func (f *Field) ParseJSON(encoded []byte) (value.Value, error) {
	var text string
	if json.Unmarshal(encoded, &text) != nil {
		text = string(encoded)
	}
	return f.ParseValue(text)
}

// ConvertNumber returns number as a value of the decimal type t.
func ConvertNumber(number *big.Rat, t value.Type) (value.Value, error) {
	scale := t.Arrow.(arrow.DecimalType).GetScale()
	unscaled := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
	if !unscaled.Mul(unscaled, number).IsInt() {
		return value.Value{}, fmt.Errorf("a number has more decimal places than %s", t.Arrow)
	}
	v := value.OfDecimal(unscaled.Num(), scale)
	return v, t.CheckPrecision(v)
}

// ConvertInstant returns instant as a value of the date or timestamp type t, rounded down to its unit.
func ConvertInstant(instant time.Time, t value.Type) value.Value {
	if t.Kind == value.Date {
		days, _ := value.FloorDiv(instant.Unix(), value.SecondsPerDay)
		return value.OfDate(days)
	}
	scale := value.ScaleOf(t.Arrow)
	return scale.Value(instant.Unix()*(int64(time.Second)/scale.Unit) + int64(instant.Nanosecond())/scale.Unit)
}
