package analyze

import (
	"regexp"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/procedure"
	"github.com/quivergraph/quiver/internal/query/syntax"
)

// The functions that use the graph catalog are lowered to procedure calls, since only those reach the engine's state.
const (
	projectFunctionName = "gds.graph.project"
	existsFunctionName  = "gds.graph.exists"
)

// lowerCatalogFunction returns nil unless e calls one of those functions.
func (a *analyzer) lowerCatalogFunction(e *syntax.Expr) *ir.Expr {
	switch strings.ToLower(e.Name) {
	case projectFunctionName:
		return a.lowerProjectFunction(e)
	case existsFunctionName:
		alias := syntax.Name{Text: " exists", Pos: e.Pos}
		return a.lowerSubqueryExpr(newSubqueryExpr(syntax.Exists, e.Pos, &syntax.Procedure{
			Name: syntax.Name{Text: e.Name, Pos: e.Pos}, Args: e.Args,
			Yields: []syntax.Yield{{Column: syntax.Name{Text: "exists", Pos: e.Pos}, As: alias}},
			Where:  &syntax.Expr{Op: syntax.Variable, Pos: e.Pos, Name: alias.Text},
		}))
	}
	return nil
}

// lowerProjectFunction collects the arguments of every row, and passes them to procedure.ProjectRows.
func (a *analyzer) lowerProjectFunction(e *syntax.Expr) *ir.Expr {
	const argumentCount = 5
	if len(e.Args) < 2 || len(e.Args) > argumentCount || e.Distinct {
		return a.fail(e.Pos, "wrong arguments: expected %s(graphName, sourceNode, targetNode?, dataConfig?, configuration?)", e.Name)
	}
	if p := a.context.projection; p == nil || p.openAggregate == nil || a.context.inLoop {
		return a.fail(e.Pos, "%s() is an aggregate, so it is allowed only in an item of WITH or RETURN", e.Name)
	}
	row := &syntax.Expr{Op: syntax.List, Pos: e.Pos, Args: append([]*syntax.Expr{}, e.Args...)}
	for len(row.Args) < argumentCount {
		row.Args = append(row.Args, &syntax.Expr{Op: syntax.Literal, Pos: e.Pos})
	}
	collect := &syntax.Expr{Op: syntax.Call, Pos: e.Pos, Name: "collect", Args: []*syntax.Expr{row}}
	return a.readVar(a.emitLoweredCall(procedure.ProjectRows, e.Pos, a.lowerAggregateCall(collect, aggregate.Lookup("collect")))[0])
}

var executionModePattern = regexp.MustCompile(`(?i)^(gds\..+)\.(write|mutate|stats)$`)

// newExecutionModeError returns an error if name is an algorithm in a mode other than stream, and otherwise nil.
func newExecutionModeError(name syntax.Name) error {
	parts := executionModePattern.FindStringSubmatch(name.Text)
	if parts == nil {
		return nil
	}
	p, kind := procedure.Lookup(parts[1]+".stream"), errs.ReadOnly
	if p == nil {
		return nil
	}
	if strings.EqualFold(parts[2], "stats") {
		kind = errs.UnknownName
	}
	return errs.At(name.Pos, kind, "algorithms run only in stream mode: write CALL %s(graphName, configuration) YIELD %s",
		p.Name, strings.Join(p.ColumnNames(), ", "))
}
