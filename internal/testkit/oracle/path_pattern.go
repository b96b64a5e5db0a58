package oracle

import (
	"fmt"
	"maps"
	"slices"
)

// The match modes.
const (
	differentRelationships = "DIFFERENT RELATIONSHIPS"
	repeatableElements     = "REPEATABLE ELEMENTS"
)

// selector keeps, for each pair of end nodes, the count shortest paths, or with groups all paths of the count shortest lengths.
type selector struct {
	text   string
	count  int
	groups bool
	// allowsTies means that the query reads only the ends and the length of a path, so any choice among equal lengths is correct.
	allowsTies bool
	isSubpath  bool // the name of the chain is written inside its parentheses
}

// formatSelected formats c, which has a selector. elements is the text of its nodes and hops.
func (c chain) formatSelected(elements string) string {
	name := selectTextIf(c.name != "", c.name+" = ")
	if c.selector.isSubpath {
		return c.selector.text + " (" + name + elements + formatWhere(c.where) + ")"
	}
	if c.where != nil {
		elements = "(" + elements + formatWhere(c.where) + ")"
	}
	return name + c.selector.text + " " + elements
}

// formatGroup formats h, which is a quantified path pattern.
func (h hopPattern) formatGroup() string {
	return fmt.Sprintf(" (%s%s){%d,%s} ", h.group, formatWhere(h.group.where), h.min, selectTextIf(h.max >= 0, fmt.Sprint(h.max)))
}

// listNames returns the distinct variable names of the nodes and hops of c.
func (c chain) listNames() []string {
	names := slices.Concat(mapSlice(c.nodes, func(n nodePattern) string { return n.name }),
		mapSlice(c.hops, func(h hopPattern) string { return h.name }))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// matchRepetitions extends p by each allowed number of further repetitions of h.group. earlier holds the bindings of those in p.
func (m *matcher) matchRepetitions(h hopPattern, p *Path, earlier []row, then func(*Path)) {
	names := h.group.listNames()
	if len(earlier) >= h.min {
		for _, name := range names {
			m.row[name] = mapSlice(earlier, func(r row) any { return r[name] })
		}
		then(p)
		maps.DeleteFunc(m.row, func(name string, _ any) bool { return slices.Contains(names, name) })
	}
	if len(earlier) == h.max {
		return
	}
	m.matchNode(h.group.nodes[0], p.end(), func() {
		m.matchHops(*h.group, 0, p, func(longer *Path) {
			if where := h.group.where; where != nil && where.eval(m.evaluation, m.row) != true {
				return
			}
			repetition := m.row
			m.row = maps.Clone(repetition)
			maps.DeleteFunc(m.row, func(name string, _ any) bool { return slices.Contains(names, name) })
			m.matchRepetitions(h, longer, append(slices.Clip(earlier), repetition), then)
			m.row = repetition
		})
	})
}

// selectMatches returns the matches of c that its selector keeps, by enumerating and sorting all of them.
func (m *matcher) selectMatches(c chain) (selected []row) {
	const pathName = "the selected path"
	all := c
	all.selector, all.name = nil, pathName
	m.matchChains(pattern{all})
	var ends [][2]any
	partitions := map[[2]any][]row{}
	for _, r := range m.matches {
		p := r[pathName].(*Path)
		if c.name != "" {
			r[c.name] = p
		}
		if key := [2]any{p.Nodes[0], p.end()}; c.where == nil || c.where.eval(m.evaluation, r) == true {
			if partitions[key] == nil {
				ends = append(ends, key)
			}
			partitions[key] = append(partitions[key], r)
		}
	}
	getLength := func(r row) int { return len(r[pathName].(*Path).Rels) }
	for _, key := range ends {
		rows := partitions[key]
		slices.SortStableFunc(rows, func(a, b row) int { return getLength(a) - getLength(b) })
		lengths := mapSlice(rows, getLength)
		count := min(c.selector.count, len(rows))
		if c.selector.groups {
			distinct := slices.Compact(lengths)
			maxLength := distinct[min(count, len(distinct))-1]
			count = len(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return getLength(r) > maxLength }))
		} else if count < len(rows) && lengths[count] == lengths[count-1] && !c.selector.allowsTies {
			panic(noAnswer{})
		}
		selected = append(selected, rows[:count]...)
	}
	for _, r := range selected {
		delete(r, pathName)
	}
	return selected
}
