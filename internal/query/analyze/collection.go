package analyze

import (
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// getConstantValues returns the values of expressions, if all are constants.
func getConstantValues(exprs []*ir.Expr) ([]value.Value, bool) {
	if slices.ContainsFunc(exprs, func(e *ir.Expr) bool { return e.Op != ir.Const }) {
		return nil, false
	}
	values := make([]value.Value, len(exprs))
	for i, e := range exprs {
		values[i] = e.Value
	}
	return values, true
}

func makeList(items []*ir.Expr) *ir.Expr {
	t := value.ListOf(unifyAll(items))
	if values, ok := getConstantValues(items); ok {
		return &ir.Expr{Op: ir.Const, Type: t, Value: value.OfList(values)}
	}
	return newOperation(ir.MakeList, t, items...)
}

// makeMap keeps the last entry of a repeated key.
func makeMap(keys []syntax.Name, values []*ir.Expr) *ir.Expr {
	entries := make(map[string]*ir.Expr, len(keys))
	for i, key := range keys {
		entries[key.Text] = values[i]
	}
	e := &ir.Expr{Op: ir.MakeMap, Names: slices.Sorted(maps.Keys(entries))}
	e.Type = value.Type{Kind: value.Map, Fields: make([]value.Field, len(entries))}
	for i, name := range e.Names {
		e.Args = append(e.Args, entries[name])
		e.Type.Fields[i] = value.Field{Name: name, Type: entries[name].Type}
	}
	if values, ok := getConstantValues(e.Args); ok {
		return &ir.Expr{Op: ir.Const, Type: e.Type, Value: value.OfMap(e.Names, values)}
	}
	return e
}

func (a *analyzer) lowerMapProjection(e *syntax.Expr) *ir.Expr {
	subject := a.context.subject
	if !canBe(subject.Type, value.Map, value.Node, value.Rel) {
		return a.fail(e.Pos, "type mismatch: a map projection needs a node, a relationship or a map, not %v", subject.Type)
	}
	result := makeMap(e.Keys, a.lowerExprs(e.Args[1:]))
	if e.Star {
		result = a.applyFunction("mergeMaps", a.applyFunction("properties", subject), result)
	}
	return newOperation(ir.Case, result.Type, ir.NewPredicate(ir.IsNull, subject), newNull(), result)
}

// withLoopScope runs lower with the loop variables vars in scope.
func (a *analyzer) withLoopScope(lower func(), vars ...ir.Var) {
	scope, inLoop := a.scope, a.context.inLoop
	a.scope, a.context.inLoop = scope.child(), true
	for _, v := range vars {
		if name := a.vars[v].Name; name != "" {
			a.scope.set(name, v)
		}
	}
	lower()
	a.scope, a.context.inLoop = scope, inLoop
}

// newLoop returns an incomplete op expression that iterates over the first argument of e. A non-list value is a list of one item.
func (a *analyzer) newLoop(op ir.Op, e *syntax.Expr) *ir.Expr {
	list := a.lowerExpr(e.Args[0])
	return &ir.Expr{Op: op, Args: []*ir.Expr{list}, Var: a.newVar(e.Name, getItemType(list.Type))}
}

func (a *analyzer) lowerComprehension(e *syntax.Expr) *ir.Expr {
	loop := a.newLoop(ir.Comprehension, e)
	where, result := newBool(true), a.readVar(loop.Var)
	a.withLoopScope(func() {
		if e.Args[1] != nil {
			where = a.lowerPredicate(e.Args[1])
		}
		if e.Args[2] != nil {
			result = a.lowerExpr(e.Args[2])
		}
	}, loop.Var)
	loop.Args, loop.Type = append(loop.Args, where, result), value.ListOf(result.Type)
	return loop
}

var quantifierOps = map[syntax.Op]ir.Op{syntax.All: ir.All, syntax.Any: ir.Some, syntax.None: ir.Some, syntax.Single: ir.Single}

func (a *analyzer) lowerQuantifier(e *syntax.Expr) *ir.Expr {
	loop := a.newLoop(quantifierOps[e.Op], e)
	loop.Type, loop.Pos = value.Of(value.Bool), e.Pos
	a.withLoopScope(func() { loop.Args = append(loop.Args, a.lowerPredicate(e.Args[1])) }, loop.Var)
	if e.Op == syntax.None {
		return newNot(loop)
	}
	return loop
}

// lowerReduce infers the accumulator's type by fixed-point iteration: it lowers the step with wider types until the type is stable.
func (a *analyzer) lowerReduce(e *syntax.Expr) *ir.Expr {
	const maxAttempts = 3
	if e.Name == e.Keys[0].Text {
		return a.fail(e.Pos, "reduce() needs different names for its accumulator and its item")
	}
	loop := a.newLoop(ir.Reduce, e)
	initial := a.lowerExpr(e.Args[1])
	loop.Type = initial.Type
	for attempt := 1; ; attempt++ {
		var step *ir.Expr
		loop.Acc = a.newVar(e.Keys[0].Text, loop.Type)
		a.withLoopScope(func() { step = a.lowerExpr(e.Args[2]) }, loop.Acc, loop.Var)
		wide := value.Unify(loop.Type, step.Type)
		if !isWidened(loop.Type, wide) {
			loop.Args = append(loop.Args, initial, step)
			return loop
		}
		if loop.Type = wide; attempt == maxAttempts {
			loop.Type = value.Of(value.Any)
		}
	}
}
