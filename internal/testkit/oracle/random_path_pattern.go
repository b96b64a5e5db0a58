package oracle

import (
	"fmt"
	"slices"
)

// generatePathPattern generates a pattern with quantified path patterns, and possibly a selector and a match mode.
func (g *generator) generatePathPattern() pattern {
	m := &patternGenerator{generator: g, outer: g.scope}
	mode := chooseOne(g, "", "", "", "", differentRelationships, repeatableElements, repeatableElements)
	c := m.generateQuantifiedChain(mode == repeatableElements)
	c.mode = mode
	if g.chooseBool(55) {
		m.addSelector(&c)
		return pattern{c}
	}
	if g.chooseBool(35) {
		c.name = g.declare("p", staticType{kind: path})
	}
	if g.chooseBool(20) {
		return pattern{c, m.generateQuantifiedChain(mode == repeatableElements)}
	}
	return pattern{c}
}

func (m *patternGenerator) generateQuantifiedChain(needsUpperBound bool) (c chain) {
	start, label := m.generateNode("", !m.chooseBool(25))
	c.nodes = []nodePattern{start}
	for range chooseOne(m.generator, 1, 1, 1, 2, 2, 3) {
		var h hopPattern
		if m.chooseBool(60) {
			h, label = m.generateGroup(label)
		} else {
			h, label = m.generateHop(label)
		}
		if h.max < 0 && needsUpperBound {
			h.max = h.min + 2
		}
		var far nodePattern
		far, label = m.generateNode(label, m.chooseBool(18))
		c.hops, c.nodes = append(c.hops, h), append(c.nodes, far)
	}
	return c
}

// generateGroup returns a quantified path pattern from a node with the label, and the label at its far end.
func (m *patternGenerator) generateGroup(label string) (h hopPattern, farLabel string) {
	scope, group := m.scope, &chain{}
	inner := &patternGenerator{generator: m.generator, outer: m.outer, anonymous: true, reused: true}
	addNode := func() {
		var n nodePattern
		if n, label = inner.generateNode(label, false); m.chooseBool(50) {
			n.labels, n.inline = nil, nil
		}
		if len(group.nodes) > 0 && m.chooseBool(5) {
			n.name = group.nodes[0].name
		} else if m.chooseBool(50) {
			n.name = m.declare("n", staticType{kind: node, label: label})
		}
		group.nodes = append(group.nodes, n)
	}
	addNode()
	for range chooseOne(m.generator, 1, 1, 2, 2, 2, 3) {
		var step hopPattern
		step, label = inner.generateHop(label)
		if step.variable, step.min, step.max = false, 1, 1; m.chooseBool(30) {
			step.name = m.declare("r", staticType{kind: rel})
		}
		group.hops = append(group.hops, step)
		addNode()
	}
	group.where = m.generateWhere(30)
	groupVars := slices.Clone(m.scope[len(scope):])
	for i := range groupVars {
		groupVars[i].list = true
	}
	m.scope = slices.Concat(scope, groupVars)
	h = hopPattern{group: group, min: chooseOne(m.generator, 1, 1, 1, 0, 0, 2, 3)}
	h.max = chooseOne(m.generator, h.min+1, h.min+1, h.min+2, max(h.min, 1), -1, -1, 9)
	return h, label
}

// addSelector gives c a selector, and possibly a name and a predicate that applies before the selection.
func (m *patternGenerator) addSelector(c *chain) {
	count := chooseOne(m.generator, 1, 2, 2, 3, 7)
	s := chooseOne(m.generator,
		selector{text: fmt.Sprint("SHORTEST ", count), count: count},
		selector{text: fmt.Sprint("ANY ", count), count: count},
		selector{text: fmt.Sprint("SHORTEST ", count, " GROUPS"), count: count, groups: true},
		selector{text: "ANY SHORTEST", count: 1},
		selector{text: "ALL SHORTEST", count: 1, groups: true})
	c.selector, s.allowsTies = &s, !s.groups && m.chooseBool(70)
	if m.chooseBool(60) {
		c.name, s.isSubpath = m.declare("p", staticType{kind: path}), m.chooseBool(50)
	}
	if c.where = m.generateWhere(25); c.where == nil && s.isSubpath && m.chooseBool(50) {
		c.where = new(m.generateQuantifier(buildPathElements(variable{c.name, staticType{kind: path}}.expr(), m.chooseBool(50))))
	}
	if !s.allowsTies {
		return
	}
	m.scope = slices.DeleteFunc(slices.Clone(m.scope), func(v variable) bool {
		isOuter := slices.ContainsFunc(m.outer, func(outer variable) bool { return outer.name == v.name })
		return !isOuter && v.name != c.nodes[0].name && v.name != c.nodes[len(c.hops)].name
	})
	if c.name != "" {
		m.scope = append(m.scope, variable{c.name, staticType{kind: anyShortestPath}})
	}
}
