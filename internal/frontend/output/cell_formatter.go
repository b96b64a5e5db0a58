package output

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/format/jsonenc"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// cellFormatter appends the text of a column's row.
type cellFormatter func(dst []byte, row int) []byte

// style is the part of cell formatting that differs among the text formats.
type style struct {
	null          string
	text          func(dst []byte, s string) []byte        // a string from the data
	quote         string                                   // encloses a date, a time or base64
	nested        func(arrow.Array) (cellFormatter, error) // lists, maps and graph elements
	appendGoValue func(dst []byte, v any) []byte           // a dynamically typed value that is not a string
}

func (s *style) newFormatters(batch arrow.RecordBatch) ([]cellFormatter, error) {
	columns := make([]cellFormatter, batch.NumCols())
	for c := range columns {
		var err error
		if columns[c], err = s.newFormatter(batch.Column(c)); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (s *style) newFormatter(column arrow.Array) (cellFormatter, error) {
	formatNonNull, err := s.newNonNullFormatter(column)
	if err != nil || column.NullN() == 0 {
		return formatNonNull, err
	}
	return func(dst []byte, row int) []byte {
		if column.IsNull(row) {
			return append(dst, s.null...)
		}
		return formatNonNull(dst, row)
	}, nil
}

// newNonNullFormatter returns the formatter for the rows of column that are not null.
func (s *style) newNonNullFormatter(column arrow.Array) (cellFormatter, error) {
	switch a := column.(type) {
	case *array.Int64:
		values := a.Int64Values()
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, values[row], 10) }, nil
	case *array.Float64:
		values := a.Float64Values()
		return func(dst []byte, row int) []byte { return s.appendFloat(dst, values[row]) }, nil
	case *array.Date32:
		values := a.Date32Values()
		return func(dst []byte, row int) []byte { return s.appendDate(dst, int64(values[row])) }, nil
	case *array.Timestamp:
		if t := a.DataType().(*arrow.TimestampType); t.TimeZone == "" {
			return s.newLocalDateTimeFormatter(a.TimestampValues(), t.Unit), nil
		}
	case *array.String: // the usual type, without the cost of an interface call
		return func(dst []byte, row int) []byte { return s.text(dst, a.Value(row)) }, nil
	case array.StringLike:
		return func(dst []byte, row int) []byte { return s.text(dst, a.Value(row)) }, nil
	case array.ListLike, *array.Struct:
		return s.nested(column)
	case array.ExtensionArray:
		texts, isText := a.Storage().(array.StringLike)
		if !isText {
			return s.nested(column)
		}
		if kind, _ := arrowext.KindOf(a.DataType()); kind == value.Any {
			return s.newDynamicFormatter(column, texts)
		}
		return func(dst []byte, row int) []byte {
			return append(append(append(dst, s.quote...), texts.Value(row)...), s.quote...)
		}, nil
	}
	var v vector.Vector
	err := arrowconv.ConvertToVector(column, arrowconv.TypeOf(arrow.Field{Type: column.DataType()}), &v)
	return func(dst []byte, row int) []byte { return s.appendScalar(dst, v.Value(row)) }, err
}

func (s *style) appendScalar(dst []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.Null:
		return append(dst, s.null...)
	case value.Float:
		return s.appendFloat(dst, v.Float())
	case value.Bool, value.Int, value.Decimal:
		return v.AppendText(dst)
	case value.Bytes:
		return s.text(dst, base64.StdEncoding.EncodeToString(v.Bytes()))
	}
	return s.appendQuoted(dst, v)
}

func (s *style) appendQuoted(dst []byte, v value.Value) []byte {
	return append(v.AppendText(append(dst, s.quote...)), s.quote...)
}

func (s *style) appendFloat(dst []byte, f float64) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return s.appendQuoted(dst, value.OfFloat(f))
	}
	return jsonenc.AppendFloat(dst, f)
}

// newDynamicFormatter reads tagged JSON. Numbers, booleans and plain strings need no decoding.
func (s *style) newDynamicFormatter(column arrow.Array, texts array.StringLike) (cellFormatter, error) {
	isBare := func(text string) bool { return text[0] != '[' && text[0] != '{' && !strings.Contains(text, `\`) }
	var values []any
	for row := 0; row < texts.Len() && values == nil; row++ {
		if texts.IsValid(row) && !isBare(texts.Value(row)) {
			var err error
			if values, err = quiver.Values(column); err != nil {
				return nil, err
			}
		}
	}
	return func(dst []byte, row int) []byte {
		switch text := texts.Value(row); {
		case text[0] == '"' && isBare(text):
			return s.text(dst, text[1:len(text)-1])
		case text[0] == '"':
			return s.text(dst, values[row].(string))
		case isBare(text):
			return append(dst, text...)
		}
		return s.appendGoValue(dst, values[row])
	}, nil
}

// appendJSON appends a value that came from a result, which cannot fail.
func appendJSON(dst []byte, v any) []byte {
	dst, _ = quiver.AppendJSON(dst, v)
	return dst
}

// formatUnquoted returns the JSON of a value, without the quotes if that is a string.
func formatUnquoted(v any) string { return strings.Trim(string(appendJSON(nil, v)), `"`) }
