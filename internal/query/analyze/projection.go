package analyze

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// computedExpr is an expression whose value is already assigned to a variable.
type computedExpr struct {
	expr     *syntax.Expr
	variable ir.Var
}

// projectionState records the keys and aggregates of a projection, so that its later expressions can reuse them.
type projectionState struct {
	inputScope *scope // the scope of its items
	keys       []computedExpr
	aggregates []computedExpr
	// openAggregate receives new aggregate calls. It is nil after the items are lowered.
	openAggregate *ir.Aggregate
	// inAggregateExpr restricts the reusable keys to variables and their properties.
	inAggregateExpr bool
}

// lowerProjection lowers WITH or RETURN, and replaces the scope by its columns.
func (a *analyzer) lowerProjection(c *syntax.Projection, r queryRole) (names []syntax.Name, out []ir.Var) {
	items := a.expandItems(c, r)
	p := &projectionState{inputScope: a.scope}
	names, out = make([]syntax.Name, len(items)), make([]ir.Var, len(items))
	var aggregating []int
	for i, item := range items {
		names[i] = item.Name
		if hasAggregate(item.Expr) {
			aggregating = append(aggregating, i)
			continue
		}
		out[i] = a.lowerColumn(item)
		if op := item.Expr.Op; op != syntax.Variable && op != syntax.Literal && op != syntax.Parameter {
			p.keys = append(p.keys, computedExpr{item.Expr, out[i]})
		}
	}

	remaining := p.inputScope
	if len(aggregating) > 0 || c.Distinct {
		group := &ir.Aggregate{}
		isKey := make(map[ir.Var]bool, len(out))
		for _, v := range out {
			if v != 0 && !isKey[v] {
				isKey[v], group.Keys = true, append(group.Keys, v)
			}
		}
		if len(items) == 0 {
			a.emit(&ir.Limit{Count: newInt(1)})
		} else {
			a.emit(group)
		}
		aggregateScope := p.inputScope.parent.child()
		remaining = p.inputScope.parent.child()
		for name, v := range p.inputScope.vars {
			if isKey[v] {
				remaining.set(name, v)
			} else {
				v = ungrouped
			}
			aggregateScope.set(name, v)
		}
		a.scope, a.context.projection, p.openAggregate, p.inAggregateExpr = aggregateScope, p, group, true
		for _, i := range aggregating {
			out[i] = a.lowerColumn(items[i])
		}
		p.openAggregate = nil
	}

	columns := remaining.child()
	for i, name := range names {
		if _, isDuplicate := columns.vars[name.Text]; isDuplicate {
			a.fail(name.Pos, "two columns are named %s; rename one with AS", value.QuoteName(name.Text))
		}
		if outer := p.inputScope.parent.lookup(name.Text); !c.Return && outer != 0 && outer != out[i] {
			a.fail(name.Pos, "variable %s is already defined outside this subquery; use another name", value.QuoteName(name.Text))
		}
		columns.set(name.Text, out[i])
	}
	a.scope, a.context.projection = columns, p
	a.lowerModifiers(c, p)
	a.context.projection, columns.parent = nil, p.inputScope.parent
	return names, out
}

// expandItems returns the items of c with * expanded.
func (a *analyzer) expandItems(c *syntax.Projection, r queryRole) []syntax.Item {
	var starred []syntax.Item
	if c.Star {
		named := make(map[string]bool, len(c.Items))
		for _, item := range c.Items {
			named[item.Name.Text] = true
		}
		for _, name := range a.scope.listLocalNames() {
			if !named[name] {
				variable := &syntax.Expr{Op: syntax.Variable, Name: name, Pos: c.Pos}
				starred = append(starred, syntax.Item{Expr: variable, Name: syntax.Name{Text: name, Pos: c.Pos}, Named: true})
			}
		}
		if len(starred)+len(c.Items) == 0 && c.Return && r != countSubquery {
			a.fail(c.Pos, "RETURN * needs a variable in scope")
		}
	}
	for _, item := range c.Items {
		if !item.Named && (!c.Return || r == scopedCall || r == importingCall) {
			a.fail(item.Name.Pos, "this expression needs a name: add AS")
		}
	}
	if starred == nil {
		return c.Items
	}
	return append(starred, c.Items...)
}

// lowerColumn returns a variable that is assigned the value of item.
func (a *analyzer) lowerColumn(item syntax.Item) ir.Var {
	first := a.nextVar()
	e := a.lowerExpr(item.Expr)
	if e.Op != ir.Read {
		return a.emitProject(item.Name.Text, e)
	}
	if e.Var >= first {
		a.vars[e.Var].Name = item.Name.Text
	}
	return e.Var
}

func (a *analyzer) lowerModifiers(c *syntax.Projection, p *projectionState) {
	if c.Order != nil {
		sort := &ir.Sort{}
		for _, key := range c.Order {
			p.inAggregateExpr = hasAggregate(key.Expr)
			sort.Keys = append(sort.Keys, ir.SortKey{Expr: a.lowerSortKey(key.Expr, p), Descending: key.Descending})
		}
		a.emit(sort)
	}
	if c.Skip != nil || c.Limit != nil {
		a.context.projection = nil
		a.emit(&ir.Limit{Skip: a.lowerRowCount("SKIP", c.Skip), Count: a.lowerRowCount("LIMIT", c.Limit)})
		a.context.projection = p
	}
	if c.Where != nil {
		p.inAggregateExpr = hasAggregate(c.Where)
		a.emitFilters(a.lowerPredicate(c.Where))
	}
}

// lowerSortKey lowers an ORDER BY item. As in Neo4j, one that repeats a whole projection item sorts by that column,
// even if an alias shadows one of its variables.
func (a *analyzer) lowerSortKey(e *syntax.Expr, p *projectionState) *ir.Expr {
	if v := findComputed(p.keys, e); v != 0 {
		return a.readVar(v)
	}
	return a.lowerExpr(e)
}

func (a *analyzer) lowerRowCount(clause string, count *syntax.Expr) *ir.Expr {
	if count == nil {
		return nil
	}
	e := a.lowerExpr(count)
	switch {
	case readsFrom(e, 0) || e.Has(func(e *ir.Expr) bool { return e.Body != nil }):
		a.fail(count.Pos, "%s cannot read variables or the graph; use literals and parameters", clause)
	case e.Type.Kind != value.Int && e.Type.Kind != value.Any:
		a.fail(count.Pos, "%s needs an integer, not %v", clause, e.Type)
	case e.Op == ir.Const && e.Value.Int() < 0:
		a.fail(count.Pos, "%s cannot be negative", clause)
	}
	return e
}

func hasAggregate(e *syntax.Expr) bool {
	return e.Has(func(e *syntax.Expr) bool {
		return e.Op == syntax.Call && (aggregate.Lookup(e.Name) != nil || strings.EqualFold(e.Name, projectFunctionName))
	})
}

// findProjectedKey returns the variable of the projection item that equals e, or 0 if there is none or an alias shadows a variable of e.
func (a *analyzer) findProjectedKey(e *syntax.Expr) ir.Var {
	p := a.context.projection
	if p == nil || p.inAggregateExpr && !isPropertyOfVariable(e) {
		return 0
	}
	isShadowed := func(e *syntax.Expr) bool {
		current := a.scope.lookup(e.Name)
		return e.Op == syntax.Variable && current > 0 && current != p.inputScope.lookup(e.Name)
	}
	if v := findComputed(p.keys, e); v != 0 && !e.Has(isShadowed) {
		return v
	}
	return 0
}

func isPropertyOfVariable(e *syntax.Expr) bool {
	return e.Op == syntax.Property && (e.Args[0].Op == syntax.Variable ||
		e.Args[0].Op == syntax.Property && e.Args[0].Args[0].Op == syntax.Variable)
}

func findComputed(list []computedExpr, e *syntax.Expr) ir.Var {
	if i := slices.IndexFunc(list, func(c computedExpr) bool { return syntax.Same(c.expr, e) }); i >= 0 {
		return list[i].variable
	}
	return 0
}

// lowerAggregateCall returns a read of the result of the call e. Syntactically equal calls share one result.
func (a *analyzer) lowerAggregateCall(e *syntax.Expr, f *aggregate.Func) *ir.Expr {
	p := a.context.projection
	switch {
	case a.context.inLoop:
		return a.fail(e.Pos, "%s() cannot aggregate inside a loop over a list", f.Name)
	case p == nil:
		return a.fail(e.Pos, "%s() is an aggregate, so it is allowed only in an item of WITH or RETURN, and not in another aggregate",
			f.Name)
	case e.Star && (f.Name != "count" || e.Distinct) || !e.Star && len(e.Args) == 0:
		return a.fail(e.Pos, "wrong arguments: expected %s", f.Signature)
	}
	if v := findComputed(p.aggregates, e); v != 0 {
		return a.readVar(v)
	}
	if p.openAggregate == nil {
		return a.fail(e.Pos, "this %s() must also be an item of the WITH or RETURN before it", f.Name)
	}
	scope, context := a.scope, a.context
	a.scope, a.context = p.inputScope, exprContext{}
	args := a.lowerExprs(e.Args)
	a.scope, a.context = scope, context
	isRand := func(e *ir.Expr) bool { return e.Op == ir.Apply && e.Func.Name == "rand" }
	if len(args) > 0 && args[0].Has(isRand) {
		return a.fail(e.Pos, "%s() cannot aggregate a random value; compute it in an earlier WITH", f.Name)
	}
	t, err := f.Check(listTypes(args))
	if err != nil {
		return a.failWith(errs.WithPosition(err, e.Pos))
	}
	v := a.newVar(f.Name, limitTypeSize(t))
	p.openAggregate.Calls = append(p.openAggregate.Calls, ir.AggregateCall{Var: v, Func: f, Args: args, Distinct: e.Distinct, Pos: e.Pos})
	p.aggregates = append(p.aggregates, computedExpr{e, v})
	return a.readVar(v)
}
