package procedure

import (
	"strings"

	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

// record is a row, or a map, by name. A missing column is null.
type record map[string]value.Value

func (r record) toValue() value.Value { return arrowext.BoxMap(r) }

func boxInt(n int) value.Value { return value.OfInt(int64(n)) }

func boxStrings(texts ...string) value.Value {
	items := make([]value.Value, len(texts))
	for i, text := range texts {
		items[i] = value.OfString(text)
	}
	return value.OfList(items)
}

// parseColumns reads a list such as "name STRING, labels LIST<STRING>".
func parseColumns(text string) (columns []Column) {
	for declaration := range strings.SplitSeq(text, ", ") {
		name, typeName, _ := strings.Cut(declaration, " ")
		columns = append(columns, Column{Name: name, Type: function.ParseType(typeName)})
	}
	return columns
}

// newRecordLister returns a procedure that emits the result of listRecords, whose size depends only on the catalog.
func newRecordLister(name, doc, columns string, listRecords func(c *Call) ([]record, error), params ...Param) *Procedure {
	p := &Procedure{Name: name, Doc: doc, Params: params, Columns: parseColumns(columns)}
	p.Run = func(c *Call) error {
		records, err := listRecords(c)
		row := make([]value.Value, len(p.Columns))
		for i := 0; i < len(records) && err == nil; i++ {
			for j, column := range p.Columns {
				row[j] = records[i][column.Name]
			}
			err = c.EmitRow(row...)
		}
		return err
	}
	return p
}

// returnRecords returns a function that lists constant records.
func returnRecords(records ...record) func(*Call) ([]record, error) {
	return func(*Call) ([]record, error) { return records, nil }
}
