package analyze

import (
	"cmp"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/procedure"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// lowerShow lowers a SHOW command to a call of its unlisted procedure, a WITH and a RETURN.
func (a *analyzer) lowerShow(c *syntax.Show) (names []syntax.Name, out []ir.Var) {
	p, pos := procedure.Lookup("SHOW "+c.Subject.Text), c.Subject.Pos
	filter := &syntax.Expr{Op: syntax.Literal, Value: value.OfString(c.Filter), Pos: pos}
	columns, _ := a.emitProcedureCall(p, &syntax.Procedure{Name: c.Subject, Args: []*syntax.Expr{filter}}, true)
	yield := syntax.Projection{Pos: pos, Where: c.Where}
	if c.Yield != nil {
		yield = *c.Yield
	} else {
		columns = columns[:min(len(columns), cmp.Or(p.DefaultColumnCount, len(columns)))]
	}
	if yield.Items == nil {
		for _, column := range columns {
			yield.Items = append(yield.Items,
				syntax.Item{Expr: &syntax.Expr{Op: syntax.Variable, Name: column.Text}, Name: column, Named: true})
		}
	}
	if names, out = a.lowerProjection(&yield, topLevel); c.Return != nil {
		return a.lowerProjection(c.Return, topLevel)
	}
	return names, out
}
