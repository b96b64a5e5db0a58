package analyze

import (
	"math"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// readRelationships returns the relationship list of the variable-length hop i.
func (m *matchAnalyzer) readRelationships(i int) *ir.Expr {
	list := m.applyFunction("relationships", m.readVar(m.Hops[i].Var))
	list.Type = value.ListOf(m.hops[i].relType)
	return list
}

// readHopValue returns the value of the variable that names hop i.
func (m *matchAnalyzer) readHopValue(i int) *ir.Expr {
	switch {
	case m.Hops[i].VarLength == nil:
		return m.readVar(m.Hops[i].Var)
	case m.hops[i].Repeated:
		return m.readRelationships(i)
	}
	return newItem(m.readRelationships(i), newInt(0))
}

// assignNames emits the assignments of the variables that the variable-length hop i declares.
func (m *matchAnalyzer) assignNames(i int) {
	source := m.hops[i]
	if source.pattern != nil {
		m.assignPatternNames(i)
		return
	}
	assign := func(v ir.Var, e *ir.Expr) {
		m.vars[v].Type = e.Type
		m.emit(&ir.Project{Var: v, Expr: e})
	}
	if source.namedVar != 0 && !source.isReused {
		assign(source.namedVar, m.readHopValue(i))
	}
	if group := source.Group; group != nil {
		nodes := m.applyFunction("nodes", m.readVar(m.Hops[i].Var))
		if group.Nodes[0].Name.Pos != 0 {
			assign(source.from, newSublist(nodes, newInt(0), newInt(-1)))
		}
		if group.Nodes[1].Name.Pos != 0 {
			assign(source.to, newSublist(nodes, newInt(1), newInt(math.MaxInt64)))
		}
	}
}

// lowerVarLengthConditions adds to hop i the inline conditions that its search can evaluate per edge, and returns the others.
func (m *matchAnalyzer) lowerVarLengthConditions(i int) (rest []*ir.Expr) {
	source := m.hops[i]
	if source.Properties == nil && source.Where == nil && source.Group == nil && !m.needsTypeTest(source.Labels) {
		return nil
	}
	relVar := m.newVar(source.Name.Text, source.relType)
	var from, to ir.Var
	if group := source.Group; group != nil {
		from, to = m.newGroupNode(group.Nodes[0]), m.newGroupNode(group.Nodes[1])
	}
	var conditions []*ir.Expr
	m.withLoopScope(func() {
		conditions = m.lowerInlineConditions(relVar, &source.Element)
		if group := source.Group; group != nil {
			conditions = append(conditions, m.lowerGroupNodeConditions(from, group.Nodes[0])...)
			conditions = append(conditions, m.lowerGroupNodeConditions(to, group.Nodes[1])...)
			conditions = append(conditions, m.lowerPathConditions(group)...)
		}
	}, relVar, from, to)

	for _, condition := range conditions {
		if condition.ReadsVar(from) || condition.ReadsVar(to) {
			start, end := from, to // needsPatternSearch excludes an undirected hop
			if m.Hops[i].Dir == ir.In {
				start, end = to, from
			}
			condition = m.bindIfRead(start, m.applyFunction("startNode", m.readVar(relVar)), condition)
			condition = m.bindIfRead(end, m.applyFunction("endNode", m.readVar(relVar)), condition)
		}
		if readsFrom(newForAll(relVar, newNull(), condition), m.firstMatchVar) {
			rest = append(rest, newForAll(relVar, m.readRelationships(i), condition))
		} else {
			m.Hops[i].AddStepPredicate(&ir.StepPredicate{Var: relVar, Predicate: condition})
		}
	}
	return rest
}

// newGroupNode creates the variable of one node of a quantified path pattern, within one repetition.
func (m *matchAnalyzer) newGroupNode(element *syntax.Element) ir.Var {
	m.checkLabels(element.Labels, value.Node)
	return m.newVar(element.Name.Text, m.getAnyEntityType(value.Node))
}

func (m *matchAnalyzer) lowerGroupNodeConditions(node ir.Var, element *syntax.Element) []*ir.Expr {
	return append(m.lowerResidualLabels(node, m.graph.AllNodes(), element.Labels), m.lowerInlineConditions(node, element)...)
}

func (m *matchAnalyzer) bindIfRead(v ir.Var, element, condition *ir.Expr) *ir.Expr {
	if !condition.ReadsVar(v) {
		return condition
	}
	return newBind(v, element, condition)
}
