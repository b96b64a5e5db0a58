package quiver

import (
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/format/jsonenc"
	"github.com/quivergraph/quiver/internal/types/value"
)

// AppendJSON appends a row, or a value of one of the types that [Values] lists, as JSON.
// Unlike encoding/json it accepts NaN and the infinities, which become strings, and keeps the decimal point in 1.0.
func AppendJSON(dst []byte, v any) ([]byte, error) {
	w := jsonWriter{out: dst}
	w.writeValue(v)
	return w.out, toPublicError(w.err, "")
}

type jsonWriter struct {
	out []byte
	err error
}

func (w *jsonWriter) writeValue(v any) {
	switch v := v.(type) {
	case nil:
		w.out = append(w.out, "null"...)
	case bool:
		w.out = strconv.AppendBool(w.out, v)
	case int64:
		w.out = strconv.AppendInt(w.out, v, 10)
	case float64:
		w.out = jsonenc.AppendFloat(w.out, v)
	case string:
		w.out = jsonenc.AppendString(w.out, v)
	case []byte:
		w.writeValue(base64.StdEncoding.EncodeToString(v))
	case Decimal:
		w.out = append(w.out, v.String()...)
	case Point:
		w.writeValue(toGoValue(value.PointData(v).Map()))
	case scalar:
		w.writeValue(v.value().Text())
	case time.Time:
		w.writeValue(value.OfDateTime(v).Text())
	case []any:
		writeJSONList(w, v)
	case []string:
		writeJSONList(w, v)
	case []Node:
		writeJSONList(w, v)
	case []Relationship:
		writeJSONList(w, v)
	case map[string]any:
		pairs := make([]any, 0, 2*len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			pairs = append(pairs, key, v[key])
		}
		w.writeObject(pairs...)
	case Node:
		w.writeObject(arrowext.FieldElementID, v.ElementID, arrowext.FieldLabels, v.Labels, arrowext.FieldProperties, v.Properties)
	case Relationship:
		w.writeObject(arrowext.FieldElementID, v.ElementID, arrowext.FieldType, v.Type,
			arrowext.FieldStart, v.Start, arrowext.FieldEnd, v.End, arrowext.FieldProperties, v.Properties)
	case Path:
		w.writeObject(arrowext.FieldNodes, v.Nodes, arrowext.FieldRelationships, v.Relationships)
	default:
		w.err = errs.New(errs.Type, "%T is not the type of a value in a result", v)
	}
}

func writeJSONList[T any](w *jsonWriter, items []T) {
	w.out = append(w.out, '[')
	for i, item := range items {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.writeValue(item)
	}
	w.out = append(w.out, ']')
}

// writeObject writes an object from pairs, which alternates keys and values.
func (w *jsonWriter) writeObject(pairs ...any) {
	w.out = append(w.out, '{')
	for i, item := range pairs {
		if i > 0 {
			w.out = append(w.out, ",:"[i%2])
		}
		w.writeValue(item)
	}
	w.out = append(w.out, '}')
}

// MarshalJSON returns an object with element_id, labels and properties.
func (n Node) MarshalJSON() ([]byte, error) { return AppendJSON(nil, n) }

// MarshalJSON returns an object with element_id, type, start, end and properties.
func (r Relationship) MarshalJSON() ([]byte, error) { return AppendJSON(nil, r) }

// MarshalJSON returns an object with nodes and relationships.
func (p Path) MarshalJSON() ([]byte, error) { return AppendJSON(nil, p) }

// MarshalJSON returns an ISO 8601 string.
func (d Date) MarshalJSON() ([]byte, error) { return AppendJSON(nil, d) }

// MarshalJSON returns an ISO 8601 string.
func (t LocalTime) MarshalJSON() ([]byte, error) { return AppendJSON(nil, t) }

// MarshalJSON returns an ISO 8601 string.
func (t Time) MarshalJSON() ([]byte, error) { return AppendJSON(nil, t) }

// MarshalJSON returns an ISO 8601 string.
func (t LocalDateTime) MarshalJSON() ([]byte, error) { return AppendJSON(nil, t) }

// MarshalJSON returns an ISO 8601 string.
func (d Duration) MarshalJSON() ([]byte, error) { return AppendJSON(nil, d) }

// MarshalJSON returns a number with all its digits.
func (d Decimal) MarshalJSON() ([]byte, error) { return AppendJSON(nil, d) }
