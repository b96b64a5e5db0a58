package sparksql

import (
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// subquery is the rows of a subquery for all outer rows at once. The variables of rows.partition tell which outer rows each belongs to.
type subquery struct {
	rows *relation
	// isIndependent means that rows does not read the outer relation. The partition then holds the nodes that the two share.
	isIndependent bool
	// predicates, which read outer variables, have yet to be applied.
	predicates []*ir.Expr
}

// maxIndependentHops is the longest pattern that is matched without regard to the outer rows. A longer one may have vastly more matches.
const maxIndependentHops = 2

// translateSubquery translates body for the rows of outer. With allowsPredicates, it may leave predicates for the join.
func (t *translator) translateSubquery(outer *relation, body *ir.Body, allowsPredicates bool) *subquery {
	isImported := map[ir.Var]bool{}
	body.Reads(func(v ir.Var) { isImported[v] = true })
	imports := slices.Sorted(maps.Keys(isImported))
	for _, v := range imports {
		if _, isDefined := outer.vars[v]; !isDefined {
			t.refuse("a subquery cannot read the variables of reduce()")
		}
	}
	if len(imports) == 0 {
		return &subquery{rows: t.translateBody(body, newUnitRelation)}
	}
	if match, clauses, predicates := splitIndependent(body, isImported); match != nil && (allowsPredicates || predicates == nil) {
		rows := newUnitRelation()
		t.translateClauses(rows, t.translateMatch(rows, match, clauses, true))
		return &subquery{rows: rows, isIndependent: true, predicates: predicates}
	}
	// Otherwise the subquery starts from the distinct values of its imports (Neumann and Kemper, "Unnesting Arbitrary Queries", 2015).
	if t.hasFloatAggregate && slices.ContainsFunc(imports, func(v ir.Var) bool { return outer.vars[v].typ.contains(isFloat) }) {
		t.refuse("this subquery reads a float after an aggregation of floats, whose last digits vary between evaluations in Spark")
	}
	distinct := t.fork(outer)
	distinct.partition = imports
	t.groupRows(distinct, imports, nil)
	return &subquery{rows: t.translateBody(body, func() *relation {
		r := t.scanView(distinct.input)
		r.domain = distinct.input
		return r
	})}
}

// splitIndependent returns the parts of body if it is a short pattern, of which only the bound nodes and predicates read imports.
func splitIndependent(body *ir.Body, isImported map[ir.Var]bool) (match *ir.Match, clauses []ir.Clause, predicates []*ir.Expr) {
	part := body.Parts[0]
	if len(body.Parts) > 1 || len(part.Clauses) == 0 || slices.ContainsFunc(part.Out, func(v ir.Var) bool { return isImported[v] }) {
		return nil, nil, nil
	}
	match, ok := part.Clauses[0].(*ir.Match)
	if !ok || len(match.Hops) > maxIndependentHops || len(match.Nodes) > len(match.Hops)+1 ||
		slices.ContainsFunc(match.Hops, func(hop ir.Hop) bool { return hop.VarLength != nil }) ||
		slices.ContainsFunc(match.Nodes, func(node ir.Node) bool { return node.Bound && !hasSingleHop(match, node.Var) }) {
		return nil, nil, nil
	}
	for _, clause := range part.Clauses[1:] {
		readsImport := false
		ir.ClauseReads(clause, func(v ir.Var) { readsImport = readsImport || isImported[v] })
		_, isProject := clause.(*ir.Project)
		switch filter, isFilter := clause.(*ir.Filter); {
		case !readsImport && (isFilter || isProject):
			clauses = append(clauses, clause)
		case isFilter && !filter.Predicate.Has(needsJoin):
			predicates = append(predicates, filter.Predicate)
		default:
			return nil, nil, nil
		}
	}
	return match, clauses, predicates
}

// joinSubquery joins s to outer, and adds the variables out.
func (t *translator) joinSubquery(outer *relation, s *subquery, kind string, out []ir.Var) {
	t.materialize(s.rows)
	var conditions []string
	for _, v := range s.rows.partition {
		x := outer.vars[v]
		if s.isIndependent {
			conditions = append(conditions, t.matchNodes(x, s.rows.vars[v]))
			continue
		}
		innerColumns := t.listIdentityColumns(s.rows.vars[v], x)
		for i, column := range t.listIdentityColumns(x, x) {
			conditions = append(conditions, column+" <=> "+innerColumns[i])
		}
	}
	vars := maps.Clone(s.rows.vars)
	maps.Copy(vars, outer.vars)
	for _, predicate := range s.predicates {
		conditions = append(conditions, t.getCondition(t.translateExpr(vars, predicate)))
	}
	outer.join(kind, s.rows, conditions...)
	for _, v := range out {
		outer.vars[v] = s.rows.vars[v]
	}
}

// joinAggregates joins the results of calls, by which s was grouped, to outer.
func (t *translator) joinAggregates(outer *relation, s *subquery, calls []ir.AggregateCall) {
	t.joinSubquery(outer, s, leftJoin, nil)
	for _, call := range calls {
		x := s.rows.vars[call.Var]
		if empty := t.getEmptyResult(call.Func.Name, x.typ); empty != "" {
			x = newOperand(x.typ, "coalesce("+t.getSQL(x)+", "+empty+")")
		}
		outer.vars[call.Var] = x
	}
}

func (t *translator) translateCall(r *relation, c *ir.Call) {
	clauses := c.Body.Parts[0].Clauses
	if !c.Optional && len(c.Body.Parts) == 1 && !slices.ContainsFunc(clauses, combinesRows) {
		t.translateClauses(r, clauses)
		return
	}
	s, kind, out := t.translateSubquery(r, c.Body, true), innerJoin, slices.Clone(c.Body.Out)
	if c.Optional {
		kind = leftJoin
	}
	for _, key := range s.rows.order {
		out = append(out, key.variable)
	}
	t.joinSubquery(r, s, kind, out)
	r.isOrdered = r.isOrdered && (s.rows.isOrdered || len(r.order) > 0)
	r.order = slices.Concat(r.order, s.rows.order)
}

func combinesRows(clause ir.Clause) bool {
	switch clause.(type) {
	case *ir.Aggregate, *ir.Sort, *ir.Limit:
		return true
	}
	return false
}

// needsJoin reports whether e itself reads a table.
func needsJoin(e *ir.Expr) bool {
	return e.Body != nil || e.IsCallTo("startNode") || e.IsCallTo("endNode")
}

// hoistJoins adds a join to r for each part of e that reads a table, and returns e with reads of their results.
func (t *translator) hoistJoins(r *relation, e *ir.Expr) *ir.Expr {
	return ir.Rewrite(e, func(e *ir.Expr) *ir.Expr {
		switch t.setPos(e.Pos); {
		case t.err != nil:
			return e
		case e.Body != nil:
			return t.hoistSubquery(r, e)
		case needsJoin(e):
			return t.hoistEndpoint(r, e)
		case e.Var == 0 || e.Op == ir.Read || e.Op == ir.Reduce || !slices.ContainsFunc(e.Args[1:], func(arg *ir.Expr) bool {
			return arg.Has(needsJoin)
		}):
			return nil
		case e.Op == ir.Bind:
			t.project(r, e.Var, e.Args[0])
			return t.hoistJoins(r, e.Args[1])
		}
		return t.hoistJoins(r, t.rewriteLoop(r, e))
	})
}

func readVar(v ir.Var) *ir.Expr { return ir.Ref(v, value.Type{}) }

// hoistSubquery joins the result of an EXISTS, COUNT or COLLECT subquery to r.
func (t *translator) hoistSubquery(r *relation, e *ir.Expr) *ir.Expr {
	s := t.translateSubquery(r, e.Body, false)
	call := ir.AggregateCall{Var: t.newVar(), Func: aggregate.Lookup("count")}
	result := readVar(call.Var)
	switch e.Op {
	case ir.Exists:
		result = ir.NewPredicate(ir.Less, &ir.Expr{Op: ir.Const, Value: value.OfInt(0)}, result)
	case ir.Collect: // each item is wrapped in a map, because collect() drops nulls
		const key = "item"
		call.Func = aggregate.Lookup("collect")
		call.Args = []*ir.Expr{{Op: ir.MakeMap, Names: []string{key}, Args: []*ir.Expr{readVar(e.Body.Out[0])}}}
		mapVar := t.newVar()
		result = &ir.Expr{Op: ir.Comprehension, Var: mapVar, Args: []*ir.Expr{
			result, {Op: ir.Const, Value: value.OfBool(true)}, {Op: ir.Property, Name: key, Args: []*ir.Expr{readVar(mapVar)}},
		}}
	}
	calls := []ir.AggregateCall{call}
	t.groupRows(s.rows, s.rows.partition, calls)
	t.joinAggregates(r, s, calls)
	return result
}

// rewriteLoop returns an equivalent of the comprehension or quantifier e that evaluates its body in a COLLECT subquery,
// because a lambda cannot hold a join.
func (t *translator) rewriteLoop(r *relation, e *ir.Expr) *ir.Expr {
	list, out := readVar(t.assign(r, e.Args[0])), []ir.Var{t.newVar()}
	clauses := []ir.Clause{&ir.Unwind{List: list, Var: e.Var}}
	if e.Op == ir.Comprehension {
		clauses = append(clauses, &ir.Filter{Predicate: e.Args[1]})
	}
	clauses = append(clauses, &ir.Project{Var: out[0], Expr: e.Args[len(e.Args)-1]})
	results := &ir.Expr{Op: ir.Case, Args: []*ir.Expr{
		ir.NewPredicate(ir.IsNull, list), {Op: ir.Const},
		{Op: ir.Collect, Body: &ir.Body{Parts: []*ir.Part{{Clauses: clauses, Out: out}}, Out: out}},
	}}
	if e.Op == ir.Comprehension {
		return results
	}
	return &ir.Expr{Op: e.Op, Var: e.Var, Args: []*ir.Expr{results, readVar(e.Var)}}
}

// hoistEndpoint joins the result of startNode() or endNode() to r.
func (t *translator) hoistEndpoint(r *relation, e *ir.Expr) *ir.Expr {
	rel, resultVar := t.evaluate(r, e.Args[0]), t.newVar()
	edges, endVar := t.scanEdges(rel.typ.tables, ir.Out, t.Catalog.AllNodes(), t.Catalog.AllNodes()), toVar
	if e.IsCallTo("startNode") {
		endVar = fromVar
	}
	t.joinNode(edges, resultVar, edges.vars[endVar].typ.tables, edges.vars[endVar])
	t.materialize(edges)
	r.join(leftJoin, edges, t.getField(rel, idField)+" = "+t.getField(edges.vars[valueVar], idField))
	r.vars[resultVar] = edges.vars[resultVar]
	return readVar(resultVar)
}
