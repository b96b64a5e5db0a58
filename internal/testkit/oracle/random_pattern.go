package oracle

import (
	"fmt"
	"slices"
)

// patternGenerator generates the chains of one pattern. It usually follows the schema, so that patterns have matches.
type patternGenerator struct {
	*generator
	outer     []variable // the scope before the pattern
	anonymous bool       // a pattern predicate may not introduce variables
	reused    bool       // a relationship variable from before was used
}

// generatePattern generates a chain with the given number of hops, and possibly further chains.
func (g *generator) generatePattern(hops int) (p pattern) {
	m := &patternGenerator{generator: g, outer: g.scope}
	for more := true; more; more = g.chooseBool(22) {
		c := m.generateChain(hops)
		if g.chooseBool(5) || slices.ContainsFunc(c.hops, func(h hopPattern) bool { return h.variable }) && g.chooseBool(35) {
			c.name = g.declare("p", staticType{kind: path})
		}
		p, hops = append(p, c), chooseOne(g, 0, 1, 1, 1, 1, 2)
	}
	return p
}

func (m *patternGenerator) generateChain(hops int) (c chain) {
	start, label := m.generateNode("", !m.chooseBool(12) || m.anonymous)
	c.nodes = []nodePattern{start}
	for i := range hops {
		h, farLabel := m.generateHop(label)
		var far nodePattern
		far, label = m.generateNode(farLabel, m.chooseBool(8) || i == hops-1 && m.chooseBool(20) || m.anonymous && m.chooseBool(35))
		c.hops, c.nodes = append(c.hops, h), append(c.nodes, far)
	}
	if m.chooseBool(30) {
		slices.Reverse(c.nodes)
		slices.Reverse(c.hops)
		for i, h := range c.hops {
			c.hops[i].left, c.hops[i].right = h.right, h.left
		}
	}
	return c
}

// labelsOverlap reports whether a table has both labels. The empty label is on every table.
func (m *patternGenerator) labelsOverlap(a, b string) bool {
	return a == "" || b == "" ||
		slices.ContainsFunc(m.nodeTables, func(t Table) bool { return slices.Contains(t.Labels, a) && slices.Contains(t.Labels, b) })
}

func (g *generator) chooseLabel() string {
	t := chooseOne(g, g.nodeTables...)
	if t.Has(LabelColumn) && g.chooseBool(25) {
		return chooseOne(g, columnLabels...)
	}
	return chooseOne(g, t.Labels...)
}

// generateNode returns a node that can have the label, and a label that it is likely to have.
func (m *patternGenerator) generateNode(label string, reuse bool) (nodePattern, string) {
	if reuse {
		if v, ok := m.findVariable(func(c staticType) bool { return c.is(node) && m.labelsOverlap(c.label, label) }); ok {
			n := nodePattern{name: v.text}
			if m.chooseBool(7) {
				n.labels = []string{m.chooseLabel()}
			}
			return n, v.label
		}
	}
	if label == "" {
		label = chooseOne(m.generator, chooseOne(m.generator, m.relTables...).From, chooseOne(m.generator, m.relTables...).To)
	}
	var n nodePattern
	switch choice := m.chooseIndex(20); {
	case choice < 7:
	case choice < 19:
		n.labels = []string{label}
	default:
		n.labels, n.anyLabel = []string{label, m.chooseLabel()}, m.chooseBool(50)
	}
	if m.chooseBool(7) {
		n.inline = m.generateInline(chooseOne(m.generator, KeyColumn, KeyColumn, "n", "s"))
	}
	if !m.anonymous && !m.chooseBool(20) {
		n.name = m.declare("n", staticType{kind: node, label: label})
	}
	return n, label
}

func (m *patternGenerator) generateInline(name string) *inline {
	scope := m.scope
	defer func() { m.scope = scope }()
	m.scope = m.outer
	if v, ok := m.findVariableOfKind(integer, text, scalar); ok && m.chooseBool(60) {
		return &inline{name, v}
	}
	if v, ok := m.findVariableOfKind(node); ok && m.chooseBool(25) {
		return &inline{name, buildProperty(v, chooseOne(m.generator, KeyColumn, "n"), scalar)}
	}
	return &inline{name, m.generateConstant(name)}
}

// generateHop returns a hop from a node with the label, and the label at its far end.
func (m *patternGenerator) generateHop(label string) (h hopPattern, farLabel string) {
	type traversal struct {
		Table
		forward bool
	}
	var traversals []traversal
	for _, t := range m.relTables {
		if m.labelsOverlap(t.From, label) {
			traversals = append(traversals, traversal{t, true})
		}
		if m.labelsOverlap(t.To, label) {
			traversals = append(traversals, traversal{t, false})
		}
	}
	if len(traversals) == 0 || m.chooseBool(3) {
		traversals = []traversal{{chooseOne(m.generator, m.relTables...), true}}
	}
	w := chooseOne(m.generator, traversals...)
	h = hopPattern{min: 1, max: 1, left: !w.forward, right: w.forward}
	if farLabel = w.From; w.forward {
		farLabel = w.To
	}
	if m.chooseBool(22) {
		h.left, h.right = false, false
	}
	if choice := m.chooseIndex(10); choice == 9 {
		h.types = []string{w.Type, chooseOne(m.generator, relTypes...)}
	} else if choice > 0 {
		h.types = []string{w.Type}
	}
	if m.chooseBool(3) {
		h.inline = m.generateInline("w")
	}
	if h.variable = m.chooseBool(13); h.variable {
		h.min = chooseOne(m.generator, 1, 1, 1, 0, 0, 2, 3)
		h.max = chooseOne(m.generator, h.min+1, h.min+1, h.min+2, h.min, -1)
	}
	if old := slices.IndexFunc(m.outer, func(v variable) bool { return v.is(rel) }); old >= 0 && !h.variable && !m.reused && m.chooseBool(10) {
		h.name, m.reused = m.outer[old].name, true
	} else if !m.anonymous && m.chooseBool(30) {
		h.name = m.declare("r", staticType{kind: rel, list: h.variable})
	}
	return h, farLabel
}

// generateShortestPath generates a search between two different variables, and possibly a condition on its relationships or its ends.
func (g *generator) generateShortestPath() (pattern, *expr) {
	m := &patternGenerator{generator: g, outer: g.scope, anonymous: true, reused: true}
	from, label := m.generateNode("", true)
	h, farLabel := m.generateHop(label)
	to, _ := m.generateNode(farLabel, g.chooseBool(40))
	if from.name == "" {
		from.name = g.declare("n", staticType{kind: node, label: label})
	}
	if to.name == "" || to.name == from.name {
		to.name = g.declare("n", staticType{kind: node, label: farLabel})
	}
	h.variable, h.min, h.max, h.inline = true, chooseOne(g, 1, 1, 0), chooseOne(g, -1, -1, 1, 2, 3), nil
	where := g.generateWhere(25)
	c := chain{search: "allShortestPaths", nodes: []nodePattern{from, to}}
	found := staticType{kind: path}
	if !g.chooseBool(40) {
		c.search, found.kind = "shortestPath", anyShortestPath
	}
	c.name = g.declare("p", found)
	if where == nil && g.chooseBool(25) {
		h.each, where = g.generatePathPredicate(c.name)
	}
	c.hops = []hopPattern{h}
	return pattern{c}, where
}

// generatePathPredicate returns a condition on all of a path's relationships or nodes: as a test of one step, and of the whole path.
func (g *generator) generatePathPredicate(name string) (step func(*Rel) bool, whole *expr) {
	minValue, onNodes := int64(g.chooseIndex(3)), g.chooseBool(40)
	list, column := "relationships", "w"
	if onNodes {
		list, column = "nodes", "n"
	}
	passes := func(entity any) bool { return applyComparison(">=", getProperty(entity, column), minValue) == true }
	exprText := fmt.Sprintf("all(%s IN %s(%s) WHERE %[1]s.%[4]s >= %[5]d)", g.generateName("x"), list, name, column, minValue)
	step = func(r *Rel) bool { return onNodes && passes(r.from) && passes(r.to) || !onNodes && passes(r) }
	return step, &expr{exprText, func(_ *evaluation, r row) any { return !onNodes || passes(r[name].(*Path).end()) }, staticType{kind: scalar}}
}
