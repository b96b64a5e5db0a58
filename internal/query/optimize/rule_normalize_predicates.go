package optimize

import (
	"cmp"
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// maxUnrolledExprSize limits the number of operations that the copies of a quantifier's predicate may have together.
const maxUnrolledExprSize = 256

// normalizePredicates gives equivalent filters one form, so that later rules need to recognize only that one. It moves negations
// inward, rewrites a quantifier over a list literal as AND or OR, and a quantified equality as IN. All hold in three-valued logic.
func (o *optimizer) normalizePredicates(clauses []ir.Clause, _ varSet) (_ []ir.Clause, applied bool) {
	for i, clause := range clauses {
		if filter, ok := clause.(*ir.Filter); ok {
			if normalized := normalizePredicate(filter.Predicate); normalized != filter.Predicate {
				clauses[i], applied = &ir.Filter{Predicate: normalized}, true
			}
		}
	}
	return clauses, applied
}

// normalizePredicate returns e itself if it is already in normal form.
func normalizePredicate(e *ir.Expr) *ir.Expr {
	switch e.Op {
	case ir.Not:
		if negated := pushNegation(e.Args[0]); negated != nil {
			return normalizePredicate(negated)
		}
	case ir.And, ir.Or:
		return replaceArgs(e, mapSlice(e.Args, normalizePredicate))
	case ir.All, ir.Some:
		e = replaceArgs(e, []*ir.Expr{e.Args[0], normalizePredicate(e.Args[1])})
		return cmp.Or(rewriteQuantifierAsIn(e), unrollQuantifier(e), e)
	}
	return e
}

func replaceArgs(e *ir.Expr, args []*ir.Expr) *ir.Expr {
	if !slices.Equal(e.Args, args) {
		e = new(*e)
		e.Args = args
	}
	return e
}

// dualOps maps an operation to the one that its negation has.
var dualOps = map[ir.Op]ir.Op{ir.And: ir.Or, ir.Or: ir.And, ir.All: ir.Some, ir.Some: ir.All, ir.Equal: ir.NotEqual, ir.NotEqual: ir.Equal}

// pushNegation returns NOT e without its outer NOT, or nil. NOT a < b differs from b <= a for NaN.
func pushNegation(e *ir.Expr) *ir.Expr {
	if e.Op == ir.Not && e.Args[0].Type.Kind == value.Bool {
		return e.Args[0]
	}
	dual, ok := dualOps[e.Op]
	if !ok {
		return nil
	}
	negate := func(e *ir.Expr) *ir.Expr { return ir.NewPredicate(ir.Not, e) }
	negated := *e
	switch negated.Op = dual; dual {
	case ir.And, ir.Or:
		negated.Args = mapSlice(e.Args, negate)
	case ir.All, ir.Some:
		negated.Args = []*ir.Expr{e.Args[0], negate(e.Args[1])}
	}
	return &negated
}

// rewriteQuantifierAsIn rewrites any(x IN list WHERE x = v) as v IN list, and all(x IN list WHERE x <> v) as its negation.
// It returns nil for any other e.
func rewriteQuantifierAsIn(e *ir.Expr) *ir.Expr {
	list, test := e.Args[0], e.Args[1]
	if list.Type.Kind != value.List || (e.Op != ir.Some || test.Op != ir.Equal) && (e.Op != ir.All || test.Op != ir.NotEqual) {
		return nil
	}
	item, subject := splitComparison(test, e.Var)
	if item.Op != ir.Read || item.Var != e.Var || !isAlias(subject) || subject.ReadsVar(e.Var) {
		return nil
	}
	isMember := ir.NewPredicate(ir.InList, subject, list)
	if e.Op == ir.All {
		return ir.NewPredicate(ir.Not, isMember)
	}
	return isMember
}

// unrollQuantifier returns the conjunction or disjunction of the predicate of e over the items of a list literal, or nil.
func unrollQuantifier(e *ir.Expr) *ir.Expr {
	list, test := e.Args[0], e.Args[1]
	if list.Op != ir.MakeList || len(list.Args) == 0 || list.Type.Kind != value.List || test.Type.Kind != value.Bool || hasSubquery(test) ||
		exceedsSize(test, maxUnrolledExprSize/len(list.Args)) {
		return nil
	}
	var terms []*ir.Expr
	for _, item := range list.Args {
		// The operations of test were typed for the common type of all items.
		hasOtherType := test.Has(func(read *ir.Expr) bool {
			return read.Op == ir.Read && read.Var == e.Var &&
				(read.Type.Kind != item.Type.Kind || item.Op != ir.Read && read.Type.String() != item.Type.String())
		})
		switch kind := item.Type.Kind; {
		case hasOtherType || !isAlias(item) || kind != value.Node && kind != value.Rel && !isOrderedScalar(kind):
			return nil
		case item.Op == ir.Read:
			terms = append(terms, ir.RenameVar(test, e.Var, item.Var))
		default:
			terms = append(terms, ir.Substitute(test, e.Var, item))
		}
	}
	if e.Op == ir.All {
		return combinePredicates(ir.And, terms...)
	}
	return combinePredicates(ir.Or, terms...)
}
