package analyze

import (
	"cmp"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

func (a *analyzer) lowerCall(e *syntax.Expr) *ir.Expr {
	if f := aggregate.Lookup(e.Name); f != nil {
		return a.lowerAggregateCall(e, f)
	}
	if lowered := a.lowerCatalogFunction(e); lowered != nil {
		return lowered
	}
	f := function.Lookup(e.Name)
	isExists := strings.EqualFold(e.Name, "exists")
	switch {
	case f == nil && !isExists:
		return a.fail(e.Pos, "there is no function %s%s", e.Name, suggestFunction(e.Name))
	case e.Distinct || e.Star:
		return a.fail(e.Pos, "%s() does not aggregate, so it takes neither DISTINCT nor *", e.Name)
	case isExists:
		return a.lowerExists(e)
	case f.Name == "coalesce":
		if len(e.Args) == 0 {
			return a.fail(e.Pos, "coalesce() needs an argument")
		}
		args := a.lowerExprs(e.Args)
		return newOperation(ir.Coalesce, unifyAll(args), args...)
	}
	args := e.Args
	if len(args) == 1 && args[0].Op == syntax.Map && len(args[0].Keys) == 1 {
		if short := f.FindSingleFieldVariant(args[0].Keys[0].Text); short != nil {
			f, args = short, args[0].Args
		}
	}
	if last := len(args) - 1; last > 0 && a.isBareOption(f, args[last]) {
		return a.applyFunctionAt(e.Pos, f, append(a.lowerExprs(args[:last]), newConstant(value.OfString(args[last].Name))))
	}
	return a.applyFunctionAt(e.Pos, f, a.lowerExprs(args))
}

// isBareOption reports whether a last argument is an option written without quotes, as in normalize(text, NFC).
func (a *analyzer) isBareOption(f *function.Func, arg *syntax.Expr) bool {
	return (f.Name == "normalize" || f.Name == "vector_distance" || f.Name == "vector_similarity") &&
		arg.Op == syntax.Variable && a.scope.lookup(arg.Name) == 0
}

func (a *analyzer) lowerExists(e *syntax.Expr) *ir.Expr {
	if len(e.Args) == 1 {
		switch arg := e.Args[0]; arg.Op {
		case syntax.Pattern:
			return a.lowerPredicate(arg)
		case syntax.Property, syntax.Index:
			return newNot(ir.NewPredicate(ir.IsNull, a.lowerExpr(arg)))
		}
	}
	return a.fail(e.Pos, "exists() needs one pattern or property")
}

// applyFunction returns a call to the built-in function name that does not appear in the query text.
func (a *analyzer) applyFunction(name string, args ...*ir.Expr) *ir.Expr {
	return a.applyFunctionAt(0, function.Lookup(name), args)
}

func (a *analyzer) applyFunctionAt(pos errs.Pos, f *function.Func, args []*ir.Expr) *ir.Expr {
	t, err := f.Check(listTypes(args), a.graph)
	if err != nil {
		return a.failWith(errs.WithPosition(err, pos))
	}
	return &ir.Expr{Op: ir.Apply, Func: f, Args: args, Type: t, Pos: pos}
}

// foreignFunctions maps functions of SQL, and unsupported functions of Neo4j, to a hint.
var foreignFunctions = map[string]string{
	"distance": "use point.distance()",
	"year":     "write x.year", "month": "write x.month", "day": "write x.day", "hour": "write x.hour", "now": "use datetime()",
	"datediff": "use duration.inDays(from, to).days", "concat": "concatenate strings with +", "len": "use size()", "pow": "write x ^ y",
	"power": "write x ^ y", "ifnull": "use coalesce()", "median": "use percentileCont(x, 0.5)", "contains": "write text CONTAINS part",
}

func suggestFunction(name string) string {
	first, _, _ := strings.Cut(strings.ToLower(name), ".")
	if advice, foreign := foreignFunctions[first]; foreign {
		return "; " + advice
	}
	names := listFunctionNames()
	return cmp.Or(explainUnsupportedApoc(name, names), suggest.Hint(name, names))
}

func listFunctionNames() (names []string) {
	for _, f := range function.All() {
		names = append(names, f.Name)
	}
	for _, f := range aggregate.All() {
		names = append(names, f.Name)
	}
	return names
}

// lowerTypeTest lowers x IS :: types, which is never null.
func (a *analyzer) lowerTypeTest(x *ir.Expr, types []syntax.Type) *ir.Expr {
	nullable := false
	var tests []*ir.Expr
	for _, t := range types {
		nullable = nullable || !t.NotNull
		tests = append(tests, a.lowerKindTest(x, t))
	}
	return newOperation(ir.Case, value.Of(value.Bool), ir.NewPredicate(ir.IsNull, x), newBool(nullable), combinePredicates(ir.Or, tests...))
}

// lowerKindTest returns the predicate that x, which is not null, has type t.
func (a *analyzer) lowerKindTest(x *ir.Expr, t syntax.Type) *ir.Expr {
	if t.Kind == value.Any || !canBe(x.Type, t.Kind) {
		return newBool(t.Kind == value.Any)
	}
	result, prefix := newBool(true), t.Kind.String()+" "
	if t.Kind == value.List {
		itemVar := a.newVar("", getItemType(x.Type))
		result, prefix = newForAll(itemVar, x, a.lowerTypeTest(a.readVar(itemVar), t.Items)), "LIST<"
	}
	if x.Type.Kind != value.Any {
		return result
	}
	hasKind := ir.NewPredicate(ir.StartsWith, a.applyFunction("valueType", x), newConstant(value.OfString(prefix)))
	return newOperation(ir.Case, result.Type, hasKind, result, newBool(false))
}
