package analyze

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// labelMatch holds the tables in which every row satisfies a label expression (certain), and those in which some row may (possible).
type labelMatch struct{ certain, possible value.Tables }

// getAnyEntityType returns the type of any node, or of any relationship.
func (a *analyzer) getAnyEntityType(kind value.Kind) value.Type {
	if kind == value.Rel {
		return value.Type{Kind: kind, Tables: a.graph.AllRels()}
	}
	return value.Type{Kind: kind, Tables: a.graph.AllNodes()}
}

// matchLabels applies a label expression to the tables of nodes or of relationships.
func (a *analyzer) matchLabels(labels *syntax.Labels, kind value.Kind) labelMatch {
	all := a.getAnyEntityType(kind).Tables
	if labels == nil || !a.countStep() {
		return labelMatch{all, all}
	}
	switch labels.Op {
	case syntax.Label:
		if kind == value.Rel {
			tables := a.graph.WithType(labels.Name.Text)
			return labelMatch{tables, tables.Union(a.graph.WithRowType(labels.Name.Text))}
		}
		always, sometimes := a.graph.WithLabel(labels.Name.Text)
		return labelMatch{always, always.Union(sometimes)}
	case syntax.DynamicAll, syntax.DynamicAny:
		return labelMatch{nil, all}
	case syntax.AnyLabel:
		return labelMatch{all.Filter(func(table int) bool { return kind == value.Rel || len(a.graph.Nodes[table].Labels) > 0 }), all}
	case syntax.NotLabel:
		inner := a.matchLabels(labels.Args[0], kind)
		return labelMatch{subtractTables(all, inner.possible), subtractTables(all, inner.certain)}
	}
	combine := value.Tables.Union
	if labels.Op == syntax.AllOf {
		combine = value.Tables.Intersect
	}
	result := a.matchLabels(labels.Args[0], kind)
	for _, arg := range labels.Args[1:] {
		next := a.matchLabels(arg, kind)
		result = labelMatch{combine(result.certain, next.certain), combine(result.possible, next.possible)}
	}
	return result
}

// needsTypeTest reports whether the tables that labels selects may have relationships of other types.
func (a *analyzer) needsTypeTest(labels *syntax.Labels) bool {
	match := a.matchLabels(labels, value.Rel)
	return labels.IsDynamic() || len(match.certain) < len(match.possible)
}

func subtractTables(tables, excluded value.Tables) value.Tables {
	return tables.Filter(func(table int) bool { return !excluded.Has(table) })
}

// checkLabels fails if labels has a name that the graph lacks. For a kind other than Node and Rel, labels and types are both valid.
func (a *analyzer) checkLabels(labels *syntax.Labels, kind value.Kind) {
	if labels == nil || a.lenient || a.err != nil {
		return
	}
	for _, arg := range labels.Args {
		a.checkLabels(arg, kind)
	}
	if labels.Op != syntax.Label {
		return
	}
	name := labels.Name.Text
	known, other, noun, otherNoun := a.graph.Labels(), a.graph.RelTypes(), "label", "a relationship type"
	if kind == value.Rel {
		known, other, noun, otherNoun = other, known, "relationship type", "a label"
	} else if kind != value.Node {
		known = slices.Concat(known, other)
	}
	_, possibleTables := a.graph.WithLabel(name) // a catalog does not know the values of its label columns
	if slices.Contains(known, name) || kind != value.Rel && len(possibleTables) > 0 || kind != value.Node && a.graph.DeclaresRelType(name) {
		return
	}
	hint := suggest.Hint(name, known)
	if hint == "" && slices.Contains(other, name) {
		hint = "; that is " + otherNoun
	}
	// A type column may have held this type before its last row was deleted, so only a likely mistake is an error.
	if hint == "" && kind == value.Rel && a.graph.HasTypeColumn() {
		a.addNotice("no relationship has the type %s, so it matches nothing", value.QuoteName(name))
		return
	}
	a.failWith(errs.At(labels.Name.Pos, errs.UnknownName, "the graph has no %s %s%s", noun, value.QuoteName(name), hint))
}

func (a *analyzer) lowerHasLabels(e *syntax.Expr) *ir.Expr {
	entity := a.lowerExpr(e.Args[0])
	if !canBe(entity.Type, value.Node, value.Rel) {
		return a.fail(e.Pos, "type mismatch: only a node or a relationship has labels, not %v", entity.Type)
	}
	a.checkLabels(e.Labels, entity.Type.Kind)
	if e.Labels.Op == syntax.Label {
		return a.newLabelPredicate(entity, e.Labels)
	}
	return a.evaluateOnce(entity, func(entity *ir.Expr) *ir.Expr { return a.newLabelPredicate(entity, e.Labels) })
}

func (a *analyzer) newLabelPredicate(entity *ir.Expr, labels *syntax.Labels) *ir.Expr {
	var tests []*ir.Expr
	for _, arg := range labels.Args {
		tests = append(tests, a.newLabelPredicate(entity, arg))
	}
	switch labels.Op {
	case syntax.NotLabel:
		return newNot(tests[0])
	case syntax.AllOf:
		return combinePredicates(ir.And, tests...)
	case syntax.OneOf:
		return combinePredicates(ir.Or, tests...)
	case syntax.AnyLabel:
		if entity.Type.Kind == value.Rel {
			return ir.NewPredicate(ir.Equal, entity, entity)
		}
		return a.applyFunction("hasAnyLabel", entity)
	case syntax.DynamicAll:
		return a.applyFunctionAt(labels.Name.Pos, function.Lookup("$all"), []*ir.Expr{entity, a.lowerLabelNames(labels.Expr)})
	case syntax.DynamicAny:
		return a.applyFunctionAt(labels.Name.Pos, function.Lookup("$any"), []*ir.Expr{entity, a.lowerLabelNames(labels.Expr)})
	}
	e := ir.NewPredicate(ir.HasLabel, entity)
	e.Name, e.Pos = labels.Name.Text, labels.Name.Pos
	return e
}

// lowerLabelNames lowers the expression of a dynamic label, and checks the names if they are literals.
func (a *analyzer) lowerLabelNames(e *syntax.Expr) *ir.Expr {
	lowered := a.lowerExpr(e)
	names := []value.Value{lowered.Value}
	if lowered.Value.Kind() == value.List {
		names = lowered.Value.Items()
	}
	if lowered.Op == ir.Const && slices.ContainsFunc(names, func(v value.Value) bool { return v.Kind() != value.String || v.Str() == "" }) {
		return a.fail(e.Pos, "a dynamic label or type must be a non-empty string, or a list of them")
	}
	return lowered
}

// lowerResidualLabels returns predicates on node for the conjuncts of labels that tables do not already imply.
func (a *analyzer) lowerResidualLabels(node ir.Var, tables value.Tables, labels *syntax.Labels) (predicates []*ir.Expr) {
	if labels == nil {
		return nil
	}
	parts := []*syntax.Labels{labels}
	if labels.Op == syntax.AllOf {
		parts = labels.Args
	}
	for _, part := range parts {
		if len(subtractTables(tables, a.matchLabels(part, value.Node).certain)) > 0 {
			predicates = append(predicates, a.newLabelPredicate(a.readVar(node), part))
		}
	}
	return predicates
}
