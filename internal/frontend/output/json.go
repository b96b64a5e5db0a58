package output

import (
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/format/jsonenc"
	"github.com/quivergraph/quiver/internal/types/value"
)

// jsonStyle writes what quiver.AppendJSON would, straight from Arrow.
type jsonStyle struct{ style }

func newJSONStyle() *jsonStyle {
	s := &jsonStyle{style{null: "null", text: jsonenc.AppendString, quote: `"`, appendGoValue: appendJSON}}
	s.nested = s.newNestedFormatter
	return s
}

func (s *jsonStyle) newNestedFormatter(column arrow.Array) (cellFormatter, error) {
	switch a := column.(type) {
	case *array.Struct:
		return s.newStructFormatter(a, value.Map, false)
	case array.ExtensionArray:
		kind, _ := arrowext.KindOf(a.DataType())
		return s.newStructFormatter(a.Storage().(*array.Struct), kind, false)
	case *array.Map:
		keys, err := s.newFormatter(a.Keys())
		if err != nil {
			return nil, err
		}
		items, err := s.newFormatter(a.Items())
		return newSequenceFormatter(a, "{}", func(dst []byte, i int) []byte { return items(append(keys(dst, i), ':'), i) }), err
	}
	items, err := s.newFormatter(column.(array.ListLike).ListValues())
	return newSequenceFormatter(column.(array.ListLike), "[]", items), err
}

func newSequenceFormatter(a array.ListLike, brackets string, items cellFormatter) cellFormatter {
	return func(dst []byte, row int) []byte {
		from, to := a.ValueOffsets(row)
		dst = append(dst, brackets[0])
		for i := from; i < to; i++ {
			if i > from {
				dst = append(dst, ',')
			}
			dst = items(dst, int(i))
		}
		return append(dst, brackets[1])
	}
}

// newStructFormatter writes a map or a graph element. The properties of an element skip their nulls.
func (s *jsonStyle) newStructFormatter(a *array.Struct, kind value.Kind, skipNulls bool) (_ cellFormatter, err error) {
	fields := a.DataType().(*arrow.StructType).Fields()
	keys, values, end := make([][]byte, len(fields)), make([]cellFormatter, len(fields)), "}"
	var writtenFields []int
	hasProperties := kind == value.Node || kind == value.Rel
	if hasProperties {
		end = `,"` + arrowext.FieldProperties + `":{}}`
	}
	for f, field := range fields {
		if skipNulls && a.Field(f).NullN() == a.Len() { // most properties, in a graph of many labels
			continue
		}
		writtenFields, keys[f] = append(writtenFields, f), formatJSONKeys(fields[f : f+1])[0]
		if hasProperties && field.Name == arrowext.FieldProperties {
			end = "}"
			values[f], err = s.newStructFormatter(a.Field(f).(*array.Struct), value.Map, true)
		} else {
			values[f], err = s.newFormatter(a.Field(f))
		}
		if err != nil {
			return nil, err
		}
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		comma := 1 // the first key is written without its leading comma
		for _, f := range writtenFields {
			if !skipNulls || a.Field(f).IsValid(row) {
				dst, comma = values[f](append(dst, keys[f][comma:]...), row), 0
			}
		}
		return append(dst, end...)
	}, nil
}

// formatJSONKeys returns each field's name between a comma and a colon.
func formatJSONKeys(fields []arrow.Field) [][]byte {
	keys := make([][]byte, len(fields))
	for f, field := range fields {
		keys[f] = append(jsonenc.AppendString([]byte{','}, field.Name), ':')
	}
	return keys
}

// jsonWriter writes an object for each row, on a line of its own.
type jsonWriter struct {
	textOutput
	style   *jsonStyle
	keys    [][]byte
	inArray bool
}

func newJSONWriter(out io.Writer, schema *arrow.Schema, inArray bool) *jsonWriter {
	w := &jsonWriter{textOutput: newTextOutput(out), style: newJSONStyle(), keys: formatJSONKeys(schema.Fields()), inArray: inArray}
	if len(w.keys) > 0 {
		w.keys[0] = w.keys[0][1:]
	}
	if inArray {
		fmt.Fprint(w.out, "[")
		w.skipBytes = len(",") // of the first row
	}
	return w
}

func (w *jsonWriter) Write(batch arrow.RecordBatch) error { return w.render(batch, w.appendRows) }

func (w *jsonWriter) appendRows(text []byte, batch arrow.RecordBatch) ([]byte, error) {
	columns, err := w.style.newFormatters(batch)
	if err != nil {
		return nil, err
	}
	before, after := "{", "}\n"
	if w.inArray {
		before, after = ",\n{", "}"
	}
	for row := range int(batch.NumRows()) {
		text = append(text, before...)
		for c, column := range columns {
			text = column(append(text, w.keys[c]...), row)
		}
		text = append(text, after...)
	}
	return text, nil
}

func (w *jsonWriter) Close() error {
	return w.finish(func() string {
		switch {
		case !w.inArray:
			return ""
		case w.skipBytes > 0:
			return "]\n"
		}
		return "\n]\n"
	})
}
