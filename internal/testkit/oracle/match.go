package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// pattern is the comma-separated chains of one MATCH.
type pattern []chain

// chain has one more node than it has hops.
type chain struct {
	name   string
	search string // "", "shortestPath" or "allShortestPaths"; a search has one hop
	nodes  []nodePattern
	hops   []hopPattern

	mode     string    // the match mode of the pattern, on its first chain
	selector *selector // a chain with a selector is the only one of its pattern
	where    *expr     // the predicate inside the parentheses of a group, or of a selector's pattern
}

type nodePattern struct {
	name     string
	labels   []string
	anyLabel bool // :A|B and not :A:B
	inline   *inline
}

type hopPattern struct {
	name        string
	types       []string
	left, right bool // the arrowheads
	variable    bool
	min, max    int // max is negative if there is none
	inline      *inline
	each        func(*Rel) bool // a condition that the MATCH's WHERE puts on every relationship of a search
	group       *chain          // the repeated part of a quantified path pattern, which has only min and max besides
}

// inline is a property map with one entry.
type inline struct {
	name  string
	value expr
}

func (p *inline) String() string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf(" {%s: %s}", p.name, p.value.text)
}

func (p *inline) matches(w *evaluation, r row, entity any) bool {
	return p == nil || applyComparison("=", getProperty(entity, p.name), p.value.eval(w, r)) == true
}

func (p pattern) String() string {
	return selectTextIf(p[0].mode != "", p[0].mode+" ") + join(p, ", ", chain.String)
}

func (c chain) String() string {
	text := c.nodes[0].String()
	for i, h := range c.hops {
		text += h.String() + c.nodes[i+1].String()
	}
	if c.selector != nil {
		return c.formatSelected(text)
	}
	if c.search != "" {
		text = c.search + "(" + text + ")"
	}
	return selectTextIf(c.name != "", c.name+" = ") + text
}

func (n nodePattern) String() string {
	separator := ":"
	if n.anyLabel {
		separator = "|"
	}
	return "(" + n.name + selectTextIf(len(n.labels) > 0, ":") + strings.Join(n.labels, separator) + n.inline.String() + ")"
}

func (h hopPattern) String() string {
	if h.group != nil {
		return h.formatGroup()
	}
	length := selectTextIf(h.variable, fmt.Sprintf("*%d..%s", h.min, selectTextIf(h.max >= 0, fmt.Sprint(h.max))))
	inside := h.name + selectTextIf(len(h.types) > 0, ":") + strings.Join(h.types, "|") + length + h.inline.String()
	return selectTextIf(h.left, "<") + "-[" + inside + "]-" + selectTextIf(h.right, ">")
}

func selectTextIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// matcher is a backtracking search that tries every node and relationship at every position of a pattern.
type matcher struct {
	*evaluation
	row          row
	used         []*Rel
	matches      []row
	isRepeatable bool
}

func (p pattern) matches(w *evaluation, r row) []row {
	m := &matcher{evaluation: w, row: maps.Clone(r), isRepeatable: p[0].mode == repeatableElements}
	if p[0].selector != nil {
		return m.selectMatches(p[0])
	}
	m.matchChains(p)
	return m.matches
}

func (m *matcher) matchChains(rest pattern) {
	if len(rest) == 0 {
		m.chargeSteps(20)
		m.matches = append(m.matches, maps.Clone(m.row))
		return
	}
	c := rest[0]
	for _, start := range m.graph.nodes {
		m.matchNode(c.nodes[0], start, func() {
			m.matchHops(c, 0, &Path{Nodes: []any{start}, Rels: []any{}}, func(p *Path) {
				m.bind(c.name, p, func() { m.matchChains(rest[1:]) })
			})
		})
	}
}

// bind calls then with the variable name set to x, unless it is already bound to another value.
func (m *matcher) bind(name string, x any, then func()) {
	if old, bound := m.row[name]; bound || name == "" {
		if !bound || old == x {
			then()
		}
		return
	}
	m.row[name] = x
	then()
	delete(m.row, name)
}

func (m *matcher) matchNode(p nodePattern, n *Node, then func()) {
	m.chargeSteps(1)
	had := 0
	for _, label := range p.labels {
		if slices.Contains(n.labels, label) {
			had++
		}
	}
	if (had == len(p.labels) || p.anyLabel && had > 0) && p.inline.matches(m.evaluation, m.row, n) {
		m.bind(p.name, n, then)
	}
}

// matchHops extends p by the hops of c from index i on.
func (m *matcher) matchHops(c chain, i int, p *Path, then func(*Path)) {
	if i == len(c.hops) {
		then(p)
		return
	}
	h := c.hops[i]
	matchRest := func(longer *Path) {
		m.matchNode(c.nodes[i+1], longer.end(), func() { m.matchHops(c, i+1, longer, then) })
	}
	if h.group != nil {
		m.matchRepetitions(h, p, nil, matchRest)
		return
	}
	emit := func(longer *Path) {
		var walked any = longer.Rels[len(p.Rels):]
		if !h.variable {
			walked = longer.Rels[len(p.Rels)]
		}
		m.bind(h.name, walked, func() { matchRest(longer) })
	}
	if c.search != "" {
		m.matchShortest(h, p, c.search == "allShortestPaths", emit)
	} else {
		m.matchTrails(h, p, 0, emit)
	}
}

func (m *matcher) matchTrails(h hopPattern, p *Path, length int, emit func(*Path)) {
	if length >= h.min {
		emit(p)
	}
	if length == h.max {
		return
	}
	for _, longer := range m.extendPath(h, p, m.used) {
		m.used = append(m.used, longer.Rels[len(p.Rels)].(*Rel))
		m.matchTrails(h, longer, length+1, emit)
		m.used = m.used[:len(m.used)-1]
	}
}

// matchShortest is a breadth-first search that discards each path whose end node a shorter path has reached.
func (m *matcher) matchShortest(h hopPattern, start *Path, all bool, emit func(*Path)) {
	distance := map[*Node]int{start.end(): 0}
	for paths := []*Path{start}; len(paths) > 0; paths = paths[1:] {
		p := paths[0]
		if len(p.Rels) >= h.min {
			emit(p)
		}
		if len(p.Rels) == h.max {
			continue
		}
		for _, longer := range m.extendPath(h, p, nil) {
			if d, reached := distance[longer.end()]; !reached || all && d == len(longer.Rels) {
				distance[longer.end()] = len(longer.Rels)
				paths = append(paths, longer)
			}
		}
	}
}

// extendPath returns p extended by each relationship that matches h and is not in used. A self-loop extends it once.
func (m *matcher) extendPath(h hopPattern, p *Path, used []*Rel) (longer []*Path) {
	for _, r := range m.graph.rels {
		m.chargeSteps(1)
		var far *Node
		switch {
		case r.from == p.end() && !h.left:
			far = r.to
		case r.to == p.end() && !h.right:
			far = r.from
		default:
			continue
		}
		if (h.types == nil || slices.Contains(h.types, r.typ)) && h.inline.matches(m.evaluation, m.row, r) && (h.each == nil || h.each(r)) {
			if m.chargeSteps(5); m.isRepeatable || !slices.Contains(used, r) {
				longer = append(longer, &Path{Nodes: slices.Concat(p.Nodes, []any{far}), Rels: slices.Concat(p.Rels, []any{r})})
			}
		}
	}
	return longer
}

func (p *Path) end() *Node { return p.Nodes[len(p.Nodes)-1].(*Node) }
