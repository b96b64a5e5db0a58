package syntax

import (
	"slices"

	"github.com/quivergraph/quiver/internal/types/value"
)

// parseGraphPattern parses the match mode and the comma-separated path patterns of m.
func (p *parser) parseGraphPattern(m *Match) {
	pos, next := p.pos(), p.getKeyAt(p.index+1)
	m.IsRepeatable = p.is("REPEATABLE") && (next == "ELEMENT" || next == "ELEMENTS")
	hasMode := m.IsRepeatable || p.is("DIFFERENT") && (next == "RELATIONSHIP" || next == "RELATIONSHIPS")
	if hasMode {
		p.index += 2
		if (next == "ELEMENT" || next == "RELATIONSHIP") && p.getKeyAt(p.index+1) != "=" {
			p.accept("BINDINGS")
		}
	}
	m.Paths = parseCommaList(p, p.parsePath)
	for _, path := range m.Paths {
		if hasMode && path.Function {
			p.failAt(pos, "a match mode cannot be combined with shortestPath() or allShortestPaths(); use ANY SHORTEST or ALL SHORTEST")
		}
		for _, hop := range path.Hops {
			if m.IsRepeatable && hop.Max == Unbounded {
				p.failAt(hop.Pos, "under REPEATABLE ELEMENTS a quantifier needs an upper bound, such as {1,10}")
			}
		}
	}
}

func (p *parser) isAssignmentAt(i int) bool { return p.isNameAt(i) && p.getKeyAt(i+1) == "=" }

// parsePath parses a path pattern, with its name and its selector.
func (p *parser) parsePath() *Path {
	path := &Path{}
	if p.isAssignmentAt(p.index) {
		path.Name = p.parseVariableName()
		p.next()
	}
	if p.is("SHORTESTPATH") || p.is("ALLSHORTESTPATHS") {
		p.parsePathFunction(path)
		return path
	}
	p.parseSelector(path)
	if path.Search != EveryPath && p.is("(") && p.isAssignmentAt(p.index+1) {
		p.parseSubpath(path)
	} else {
		p.parsePathElements(path)
	}
	if len(path.Hops) == 0 {
		path.Search = EveryPath // each node is the only path of its partition
	}
	return path
}

// parsePathFunction parses shortestPath(...) or allShortestPaths(...).
func (p *parser) parsePathFunction(path *Path) {
	pos := p.pos()
	path.Search, path.Function = AllShortest, true
	if p.is("SHORTESTPATH") {
		path.Search = OneShortest
	}
	p.next()
	p.expect("(")
	p.parsePathElements(path)
	p.expect(")")
	switch {
	case len(path.Hops) != 1 || path.Hops[0].Group != nil && len(path.Hops[0].Group.Hops) != 1:
		p.failAt(pos, "shortestPath() and allShortestPaths() need a pattern with exactly one relationship, such as (a)-[*]-(b); "+
			"ANY SHORTEST and ALL SHORTEST take any pattern")
	case path.Hops[0].Min > 1:
		p.failAt(path.Hops[0].Pos, "the minimum length in shortestPath() and allShortestPaths() must be 0 or 1; "+
			"ANY SHORTEST and ALL SHORTEST take any minimum")
	}
}

// parseSelector parses ALL, ALL SHORTEST, ANY SHORTEST, ANY k, SHORTEST k and SHORTEST k GROUPS. ANY k selects the k shortest paths.
func (p *parser) parseSelector(path *Path) {
	allowsGroups := false
	switch {
	case p.accept("ALL"):
		if p.accept("SHORTEST") {
			path.Search = AllShortest
		}
	case p.accept("ANY"):
		if path.Search = OneShortest; !p.accept("SHORTEST") {
			path.Count = p.parseSelectorCount()
		}
		allowsGroups = path.Count == nil
	case p.accept("SHORTEST"):
		path.Search, path.Count, allowsGroups = OneShortest, p.parseSelectorCount(), true
	default:
		return
	}
	if p.is("PATH") || p.is("PATHS") {
		p.next()
	}
	if allowsGroups && (p.accept("GROUP") || p.accept("GROUPS")) {
		path.Search = AllShortest
	}
}

// parseSelectorCount parses the optional k of a selector. It returns nil for 1, which is the default.
func (p *parser) parseSelectorCount() *Expr {
	switch t := p.peek(); t.kind {
	case parameterToken:
		return p.parseParameter()
	case numberToken:
		count := p.parseNumber("")
		if count.Kind() != value.Int || count.Int() < 1 {
			p.failAt(t.pos(), "a path selector's count must be a positive integer")
		} else if count.Int() > 1 {
			return p.newLiteral(t.pos(), count)
		}
	}
	return nil
}

const subpathPositionMessage = "a subpath variable must name the entire pattern of a selector, " +
	"as in ANY SHORTEST (p = (a)-->+(b) WHERE length(p) > 2)"

// parseSubpath parses (name = pattern WHERE predicate).
func (p *parser) parseSubpath(path *Path) {
	p.next()
	path.Subpath = p.parseVariableName()
	p.next()
	p.parseParenthesizedContent(path)
	if p.isQuantifierAt(p.index) || p.is("(") || p.isHopStart() {
		p.failAt(path.Subpath.Pos, subpathPositionMessage)
	}
}

// parseParenthesizedContent parses a parenthesized path pattern into path, from after its opening parenthesis.
func (p *parser) parseParenthesizedContent(path *Path) {
	p.enterNesting()
	defer p.leaveNesting()
	p.parsePathElements(path)
	if where := p.parseWhere(); where != nil {
		path.Where = append(path.Where, where)
	}
	p.expect(")")
}

func (p *parser) isHopStart() bool { return p.is("-") || p.is("<") && p.getKeyAt(p.index+1) == "-" }

// parsePathElements parses nodes and hops into path. A quantified path pattern with no node beside it gets an anonymous one.
func (p *parser) parsePathElements(path *Path) {
	for {
		needsNode := len(path.Nodes) == len(path.Hops)
		switch {
		case p.is("(") && p.isAssignmentAt(p.index+1):
			p.failAt(p.tokens[p.index+1].pos(), subpathPositionMessage)
		case p.is("(") && p.getKeyAt(p.index+1) == "(":
			if needsNode && !p.isQuantifierAt(p.skipToken(p.index)) {
				p.next()
				p.parseParenthesizedContent(path)
				continue
			}
			if needsNode && len(path.Hops) > 0 && path.Hops[len(path.Hops)-1].Group == nil {
				p.failAt(p.pos(), "a relationship needs a node between it and a quantified path pattern, as in -->() ((a)-->(b))+")
			}
			if needsNode {
				path.Nodes = append(path.Nodes, p.newNode())
			}
			path.Hops = append(path.Hops, p.parseQuantifiedPath())
			if !p.is("(") {
				path.Nodes = append(path.Nodes, p.newNode())
			}
		case needsNode:
			path.Nodes = append(path.Nodes, p.parseNode())
		case p.isHopStart():
			path.Hops = append(path.Hops, p.parseHop())
		default:
			return
		}
	}
}

func (p *parser) parseQuantifiedPath() *Hop {
	hop := &Hop{Pos: p.pos(), Group: &Path{}}
	p.expect("(")
	p.parseParenthesizedContent(hop.Group)
	hops := hop.Group.Hops
	if len(hops) == 0 {
		p.failAt(hop.Pos, "a quantified path pattern needs at least one relationship")
	} else if i := slices.IndexFunc(hops, func(inner *Hop) bool { return inner.Repeated }); i >= 0 {
		p.failAt(hops[i].Pos, "a quantified path pattern cannot contain another quantifier or a variable-length relationship")
	} else {
		hop.Element, hop.Left, hop.Right = hops[0].Element, hops[0].Left, hops[0].Right
	}
	if !p.isQuantifierAt(p.index) {
		p.failExpected("a quantifier such as + or {1,3}")
	}
	p.parseQuantifier(hop)
	return hop
}
