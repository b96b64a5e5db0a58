package tck_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/query/procedure"
	"github.com/quivergraph/quiver/internal/types/value"
)

var (
	procedureStep = regexp.MustCompile(`procedure (\S+)\((.*)\) :: \((.*)\)`)
	typedName     = regexp.MustCompile(`(\w+) :: (\w+)`)
)

// newTableProcedure returns the procedure that a step declares. Each row of table, after its header, has arguments and then results.
func newTableProcedure(t *testing.T, step string, table [][]string) *procedure.Procedure {
	signature := procedureStep.FindStringSubmatch(step)
	p := &procedure.Procedure{Name: signature[1]}
	for _, field := range typedName.FindAllStringSubmatch(signature[2], -1) {
		p.Params = append(p.Params, procedure.Param{Name: field[1], Type: function.ParseType(field[2])})
	}
	for _, field := range typedName.FindAllStringSubmatch(signature[3], -1) {
		p.Columns = append(p.Columns, procedure.Column{Name: field[1], Type: function.ParseType(field[2])})
	}
	var rows [][]value.Value
	for _, texts := range table[min(1, len(table)):] {
		row := make([]value.Value, len(texts))
		for i, text := range texts {
			switch cell := parseCell(t, strings.TrimSpace(text)).(type) {
			case string:
				row[i] = value.OfString(cell)
			case int64:
				row[i] = value.OfInt(cell)
			case float64:
				row[i] = value.OfFloat(cell)
			case bool:
				row[i] = value.OfBool(cell)
			}
		}
		rows = append(rows, row)
	}
	p.Run = func(c *procedure.Call) (err error) {
		for _, row := range rows {
			if err == nil && len(p.Columns) > 0 && slices.EqualFunc(row[:len(c.Args)], c.Args, value.Same) {
				err = c.EmitRow(row[len(c.Args):]...)
			}
		}
		return err
	}
	return p
}
