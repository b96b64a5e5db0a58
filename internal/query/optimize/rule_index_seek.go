package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const indexSeek ruleName = "index-seek"

// findSeek returns the index lookup that finds the nodes of n that satisfy e, or nil.
func (o *optimizer) findSeek(n ir.Node, e *ir.Expr) *plan.Seek {
	var subject, lookupValue *ir.Expr
	isList := e.Op != ir.Equal
	switch e.Op {
	case ir.Equal:
		subject, lookupValue = splitComparison(e, n.Var)
	case ir.InList:
		subject, lookupValue = e.Args[0], e.Args[1]
	case ir.Or:
		lookupValue = &ir.Expr{Op: ir.MakeList}
		var item value.Type
		for _, branch := range flattenOperands(e, ir.Or) {
			if branch.Op != ir.Equal {
				return nil
			}
			left, right := splitComparison(branch, n.Var)
			if subject != nil && (left.Op != subject.Op || left.Name != subject.Name) || !isSeekSubject(left, n.Var) {
				return nil
			}
			subject, lookupValue.Args, item = left, append(lookupValue.Args, right), value.Unify(item, right.Type)
		}
		lookupValue.Type = value.ListOf(item)
	default:
		return nil
	}
	if !isSeekSubject(subject, n.Var) || lookupValue.ReadsVar(n.Var) {
		return nil
	}
	// A lazy key index must report a repeated key even if the plan then scans instead of seeking.
	for _, t := range n.Tables {
		if table := o.Graph.Nodes[t]; subject.Op == ir.Property && table.Key != "" && table.Key == subject.Name {
			_, err := table.CheckKeys(o.ctx)
			o.recordError(err)
		}
	}
	if !o.isEnabled(indexSeek) {
		return nil
	}
	s := &plan.Seek{Var: n.Var, Tables: n.Tables, By: plan.ByNode, Value: lookupValue, List: isList}
	if subject.Op == ir.Read {
		return s
	}
	s.Property = subject.Name
	s.Tables = n.Tables.Filter(func(t int) bool { return o.Graph.Nodes[t].Property(s.Property) != nil })
	switch {
	case allSatisfy(s.Tables, func(t int) bool { return o.Graph.Nodes[t].Key == s.Property }):
		s.By = plan.ByKey
	case allSatisfy(s.Tables, func(t int) bool { return o.isIndexable(t, s.Property) }):
		s.By = plan.ByProperty
		if node, ok := asNodeProperty(lookupValue); ok && !isList && lookupValue.Name == s.Property && len(s.Tables) == 1 &&
			slices.Equal(o.getType(node).Tables, s.Tables) {
			s.ValueNode = node
		}
	default:
		return nil
	}
	return s
}

func (o *optimizer) isIndexable(table int, property string) bool {
	column := o.Graph.Nodes[table].Property(property)
	kind := column.Type.Kind
	return column.IsNarrow() && (kind == value.Bool || kind == value.Int || kind == value.String || value.ScaleOf(column.Type.Arrow) != nil)
}

func isSeekSubject(e *ir.Expr, v ir.Var) bool {
	node, _ := asNodeProperty(e)
	return node == v || e.Op == ir.Read && e.Var == v
}

// addSeek records the index lookup, if any, that evaluates the predicate e on n.
func (qg *queryGraph) addSeek(n *graphNode, c condition) {
	e := c.expr
	s := qg.findSeek(n.Node, e)
	if s == nil {
		return
	}
	candidate := seekCandidate{seek: s, condition: e, source: e, dependencies: qg.findOperandDependencies(c, s.Value), rows: 1,
		isConstant: isConstant(s.Value)}
	if s.List {
		candidate.rows = qg.estimateListLength(s.Value)
	}
	if s.By == plan.ByProperty {
		rowsPerValue := min(max(n.count/1000, 2), 50)
		if subject, _ := splitComparison(e, n.Var); !candidate.isConstant && e.Op != ir.Or {
			rowsPerValue = n.count * qg.estimateEqualitySelectivity(n.Var, subject)
		}
		candidate.condition, candidate.rows = nil, candidate.rows*rowsPerValue
	}
	n.seeks = append(n.seeks, candidate)
}

// chooseConstantSeek keeps only the most selective of the constant-valued seeks of n, and returns it or nil.
func (qg *queryGraph) chooseConstantSeek(n *graphNode, request selectivityRequest) *seekCandidate {
	isConstantSeek := func(s seekCandidate) bool { return s.isConstant && s.seek.By != plan.ByNode }
	candidates := filterSlice(n.seeks, isConstantSeek)
	if len(candidates) == 0 {
		return nil
	}
	best := candidates[0]
	if len(candidates) > 1 {
		minFraction := 2.0
		for _, s := range candidates {
			if fraction := qg.sampler.estimateSelectivity(selectivityRequest{variable: n.Var, varType: request.varType,
				seek: s.seek}).seekFraction; fraction < minFraction {
				best, minFraction = s, fraction
			}
		}
	}
	n.seeks = append(slices.DeleteFunc(n.seeks, isConstantSeek), best)
	return &n.seeks[len(n.seeks)-1]
}

func (qg *queryGraph) addSeekStep(p *partialPlan, n *graphNode, s seekCandidate) {
	op := *s.seek
	op.IsSingleLookup = p.isSingleRow && !op.List
	rows := p.rows * s.rows
	cost := seekCost + qg.estimateExprCost(op.Value) + s.rows*edgeCost
	if op.List {
		cost += s.rows * seekCost
	} else if op.ValueNode != 0 {
		cost = missCost + s.rows*edgeCost
	}
	p.addStep(&op, rows, cost)
	p.rules, p.satisfied = p.rules.with(indexSeek), append(p.satisfied, s.source)
	switch findsOne := !op.List && (op.By == plan.ByNode || op.By == plan.ByKey && len(op.Tables) <= 1); {
	case findsOne:
		p.markAssigned(n.Var)
	case p.isSingleRow:
		p.isSingleRow, p.uniqueVars = false, []ir.Var{n.Var}
	default:
		p.markFanOut()
	}
	selectivity := n.rows / n.count
	if s.isConstant {
		selectivity = min(n.rows/s.rows, 1)
	}
	qg.addFilter(p, filterSlice(n.where, func(e *ir.Expr) bool { return e != s.condition }), rows*selectivity)
}
