package arrowext

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Builder has the callbacks that build the caller's representation, T, of a decoded value.
type Builder[T any] struct {
	Scalar  func(v value.Value) T
	List    func(items []T) T
	Map     func(entries map[string]T) T
	Element func(kind value.Kind, fields map[string]T) T // a Node, Rel or Path
}

// propertyBuilder builds the property values of a source. A stored element belongs to no graph, so it is a map.
var propertyBuilder = Builder[value.Value]{
	Scalar:  func(v value.Value) value.Value { return v },
	List:    value.OfList,
	Map:     BoxMap,
	Element: func(_ value.Kind, fields map[string]value.Value) value.Value { return BoxMap(fields) },
}

// BoxMap boxes a Go map.
func BoxMap(entries map[string]value.Value) value.Value {
	keys := slices.Sorted(maps.Keys(entries))
	values := make([]value.Value, len(keys))
	for i, key := range keys {
		values[i] = entries[key]
	}
	return value.OfMap(keys, values)
}

// DecodeValue decodes a row of an array of Type, or of its storage.
func DecodeValue(a arrow.Array, i int) (value.Value, error) {
	if a.IsNull(i) {
		return value.Value{}, nil
	}
	v, err := propertyBuilder.Decode(getText(a, i))
	if err != nil {
		return v, err
	}
	return v, value.CheckNesting(v)
}

// DecodeTemporal decodes a row of an array for whose field TemporalKind holds, or of its storage.
func DecodeTemporal(a arrow.Array, i int) (value.Value, error) {
	if a.IsNull(i) {
		return value.Value{}, nil
	}
	text := getText(a, i)
	// A storage array does not name its kind, but the four kinds' ISO 8601 formats are disjoint.
	kind := value.Time
	if _, clock, hasDate := strings.Cut(text, "T"); strings.HasPrefix(text, "P") {
		kind = value.Duration
	} else if hasDate && strings.ContainsAny(clock, "Z+-[") {
		kind = value.DateTime
	} else if hasDate {
		kind = value.LocalDateTime
	}
	v, err := value.ParseTemporal(kind, text)
	if err != nil {
		return v, errs.New(errs.Data, "a damaged %s%s: %s", namePrefix, tags[kind], err.Error())
	}
	return v, nil
}

func getText(a arrow.Array, i int) string {
	if e, ok := a.(array.ExtensionArray); ok {
		a = e.Storage()
	}
	return a.ValueStr(i)
}

// Decode reads one value's tagged JSON. What it returns shares no memory with text.
func (f *Builder[T]) Decode(text string) (T, error) {
	v, err := f.decode(text)
	if err != nil {
		return v, errs.New(errs.Data, "a damaged %s%s: %s", namePrefix, tags[value.Any], err.Error())
	}
	return v, nil
}

func (f *Builder[T]) decode(text string) (zero T, err error) {
	// Most mixed columns hold bare strings and numbers, which need no JSON decoder.
	if last := len(text) - 1; last > 0 && text[0] == '"' && text[last] == '"' && !strings.ContainsAny(text[1:last], `"\`) {
		return f.buildValue(strings.Clone(text[1:last]))
	} else if last >= 0 && text[last] >= '0' && text[last] <= '9' {
		return f.buildValue(json.Number(strings.TrimSpace(text)))
	}
	if rest, ok := strings.CutPrefix(text, `{"$decimal":"`); ok { // as does every row of a computed decimal column
		if digits, ok := strings.CutSuffix(rest, `"}`); ok && !strings.ContainsAny(digits, `"\`) {
			return f.buildTagged(tags[value.Decimal], digits)
		}
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return zero, err
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return zero, errors.New("text follows the value")
	}
	return f.buildValue(tree)
}

func (f *Builder[T]) buildValue(tree any) (zero T, err error) {
	var scalar value.Value
	switch tree := tree.(type) {
	case bool:
		scalar = value.OfBool(tree)
	case string:
		scalar = value.OfString(tree)
	case json.Number:
		scalar, err = ParseNumber(string(tree))
	case []any:
		items := make([]T, len(tree))
		for i := range tree {
			if items[i], err = f.buildValue(tree[i]); err != nil {
				return zero, err
			}
		}
		return f.List(items), nil
	case map[string]any:
		if len(tree) == 1 {
			for key, body := range tree {
				if tag, tagged := strings.CutPrefix(key, "$"); tagged {
					return f.buildTagged(tag, body)
				}
			}
		}
		return f.buildObject(value.Map, tree)
	}
	return f.Scalar(scalar), err
}

func (f *Builder[T]) buildObject(kind value.Kind, tree map[string]any) (zero T, err error) {
	entries := make(map[string]T, len(tree))
	for key, item := range tree {
		if entries[key], err = f.buildValue(item); err != nil {
			return zero, err
		}
	}
	if kind == value.Map {
		return f.Map(entries), nil
	}
	return f.Element(kind, entries), nil
}

func (f *Builder[T]) buildTagged(tag string, body any) (zero T, err error) {
	kind := value.Kind(max(slices.Index(tags[:], tag), 0))
	text, isText := body.(string)
	tree, isObject := body.(map[string]any)
	var scalar value.Value
	switch {
	case isObject && kind >= value.Map && kind <= value.Path:
		return f.buildObject(kind, tree)
	case isObject && kind == value.Point:
		scalar, err = decodePoint(tree)
	case isText && kind >= value.Date && kind <= value.Duration:
		scalar, err = value.ParseTemporal(kind, text)
	case isText && kind == value.Decimal:
		scalar, err = parseDecimal(text)
	case isText && kind == value.Float:
		var number float64
		number, err = strconv.ParseFloat(text, 64)
		scalar = value.OfFloat(number)
	case isText && kind == value.Bytes:
		var data []byte
		data, err = base64.StdEncoding.DecodeString(text)
		scalar = value.OfBytes(data)
	default:
		err = fmt.Errorf("the tag %.40q is unknown or has the wrong content", "$"+tag)
	}
	return f.Scalar(scalar), err
}

func decodePoint(tree map[string]any) (value.Value, error) {
	fields := map[string]float64{}
	for name, field := range tree {
		number, _ := field.(json.Number)
		var err error
		if fields[name], err = number.Float64(); err != nil {
			return value.Value{}, fmt.Errorf("the field %.40q of a point is not a number", name)
		}
	}
	return value.OfPoint(value.PointData{SRID: int64(fields["srid"]), X: fields["x"], Y: fields["y"], Z: fields["z"]})
}

// ParseNumber reads a JSON number: a Float if it has a point or an exponent, else an Int, or a Decimal past 64 bits.
func ParseNumber(text string) (value.Value, error) {
	if strings.ContainsAny(text, ".eE") {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return value.Value{}, fmt.Errorf("%.40q is not a number that a float can hold", text)
		}
		return value.OfFloat(number), nil
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.OfInt(number), nil
	}
	return parseDecimal(text)
}

// maxDigits exceeds Arrow's widest decimal, and bounds the time of big.Int's quadratic parser.
const maxDigits = 1000

// parseDecimal reads digits with an optional sign and point.
func parseDecimal(text string) (value.Value, error) {
	integerPart, fraction, _ := strings.Cut(text, ".")
	if len(text) <= maxDigits {
		if unscaled, ok := new(big.Int).SetString(integerPart+fraction, 10); ok {
			return value.OfDecimal(unscaled, int32(len(fraction))), nil
		}
	}
	return value.Value{}, fmt.Errorf("%.40q is not a decimal number of at most %d digits", text, maxDigits)
}
