package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const partitionedTopK ruleName = "partitioned-top-k"

const (
	maxPartitionedTopK     = 64
	minPartitionedTopKRows = 500 // rows
)

// planPartitionedTopK adds a filter before the sort c that keeps only rows that can be among the first k of their partition.
// It applies under a subquery's LIMIT, and where only a prefix of each collected list is read.
func (o *optimizer) planPartitionedTopK(pb *planBuilder, c *ir.Sort, later []ir.Clause, out varSet) {
	op := &plan.PartitionedTopKFilter{By: c.Keys[0]}
	if len(later) == 0 || !o.isCheaper(minPartitionedTopKRows, pb.rows) {
		return
	}
	if limitClause, ok := later[0].(*ir.Limit); ok {
		skip, skipKnown := asSmallInt(limitClause.Skip)
		if limit, known := asSmallInt(limitClause.Count); pb.outerRowID != 0 && known && (skipKnown || limitClause.Skip == nil) &&
			limit > 0 {
			op.Count = skip + limit
		}
	} else {
		o.matchCollectedPrefixes(op, later, out)
	}
	if pb.outerRowID != 0 {
		op.Keys = append(op.Keys, o.ref(pb.outerRowID))
	} else if len(op.Keys) == 0 {
		op.Keys = []*ir.Expr{{Op: ir.Const, Type: value.Of(value.Bool), Value: value.OfBool(true)}}
	}
	isExpensive := func(e *ir.Expr) bool { return e.Volatile() || hasSubquery(e) }
	exprs := slices.Concat(op.Keys, op.Values, []*ir.Expr{op.By.Expr})
	if op.Count == 0 || op.Count > maxPartitionedTopK || slices.ContainsFunc(exprs, isExpensive) || !o.fireRule(partitionedTopK) {
		return
	}
	cost := 5.0
	for _, e := range exprs {
		cost += o.estimateExprCost(e)
	}
	op.Specs = mapSlice(op.Keys, func(e *ir.Expr) hashtable.Spec {
		if e.Op != ir.Read {
			return hashtable.Spec{Type: e.Type}
		}
		return o.newGroupKey(pb, e.Var).Spec
	})
	pb.addStep(op, pb.rows/4, cost)
}

// matchCollectedPrefixes sets the fields of op if clauses start with an Aggregate of only collect() calls, and read only
// prefixes of the lists.
func (o *optimizer) matchCollectedPrefixes(op *plan.PartitionedTopKFilter, clauses []ir.Clause, out varSet) {
	groupIndex := slices.IndexFunc(clauses, func(c ir.Clause) bool { return !isProject(c) })
	if groupIndex < 0 || groupIndex > maxPartitionedTopK {
		return
	}
	group, ok := clauses[groupIndex].(*ir.Aggregate)
	if !ok || !allSatisfy(group.Calls, func(call ir.AggregateCall) bool { return call.Func == collectFunc && !call.Distinct }) {
		return
	}
	lists, count := newVarSet(ir.Assigns(group)), 0
	removePrefixRead := func(e *ir.Expr) *ir.Expr {
		if len(e.Args) == 0 || e.Args[0].Op != ir.Read || !lists[e.Args[0].Var] {
			return nil
		}
		end, known := 1, e.IsCallTo("head")
		switch e.Op {
		case ir.Item:
			end, known = asSmallInt(e.Args[1])
			end++
		case ir.Range:
			if _, known = asSmallInt(e.Args[1]); known {
				end, known = asSmallInt(e.Args[2])
			}
		}
		if !known {
			return nil
		}
		count = max(count, end)
		return &ir.Expr{Op: ir.Const, Type: e.Type}
	}
	for _, clause := range clauses[groupIndex+1:] {
		if findClauseReads(mapExprs(clause, func(e *ir.Expr) *ir.Expr { return ir.Rewrite(e, removePrefixRead) })).intersects(lists) {
			return
		}
	}
	if out.intersects(lists) {
		return
	}
	inlineLets := func(e *ir.Expr) *ir.Expr {
		for _, clause := range slices.Backward(clauses[:groupIndex]) {
			let := clause.(*ir.Project)
			if e.ReadsVar(let.Var) && (e.Op == ir.Read || isAlias(let.Expr)) {
				e = ir.Substitute(e, let.Var, let.Expr)
			} else if e.ReadsVar(let.Var) { // inlining at each use could grow the expression exponentially
				count = 0
			}
		}
		return e
	}
	op.Keys = mapSlice(group.Keys, func(v ir.Var) *ir.Expr { return inlineLets(o.ref(v)) })
	op.Values = mapSlice(group.Calls, func(call ir.AggregateCall) *ir.Expr { return simplifyNullTest(inlineLets(call.Args[0])) })
	op.Count = count
}

// simplifyNullTest returns an expression that is null exactly where e is, and is at most as expensive.
func simplifyNullTest(e *ir.Expr) *ir.Expr {
	if e.Op == ir.MakeMap || e.Op == ir.MakeList {
		return &ir.Expr{Op: ir.Const, Type: value.Of(value.Bool), Value: value.OfBool(true)}
	}
	return e
}
