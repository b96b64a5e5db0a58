package analyze

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// matchAnalyzer lowers one MATCH in three phases: its structure, its tables and types, and its expressions.
type matchAnalyzer struct {
	*analyzer
	ir.Match
	firstMatchVar ir.Var            // variables from this number on are declared by this MATCH
	firstPathVar  ir.Var            // and from this one on, by the current path pattern
	isRepeatable  bool              // REPEATABLE ELEMENTS
	interiorVars  []ir.Var          // the variables that general path patterns declare, which are assigned after the Match
	casts         map[ir.Var]ir.Var // maps an untyped bound variable to its cast to Node
	nodes         []syntaxNode
	hops          []syntaxHop // parallel to Match.Hops
	paths         []*ir.Project
	pathAliases   []*ir.Project // the names of paths that also have a subpath variable
	lets          []ir.Clause   // the assignments of path variables, relationship lists and group variables
}

// syntaxNode is one occurrence of a node in the text.
type syntaxNode struct {
	*syntax.Element
	index int // in Match.Nodes
}

type syntaxHop struct {
	*syntax.Hop
	path     *syntax.Path
	relType  value.Type     // the type of each of its relationships
	namedVar ir.Var         // the variable that names the hop, if it differs from Hop.Var
	from, to ir.Var         // the group variables of a quantified path pattern's nodes
	isReused bool           // namedVar was already defined, so the hop must equal it
	pattern  *patternSource // for a general path pattern, whose first hop is Hop
}

var searches = [...]ir.Search{syntax.EveryPath: ir.AllTrails, syntax.OneShortest: ir.OneShortest, syntax.AllShortest: ir.AllShortest}

func (a *analyzer) lowerMatch(c *syntax.Match) {
	if c.VectorSearch != nil {
		a.lowerVectorSearch(c)
	}
	m := &matchAnalyzer{analyzer: a, firstMatchVar: a.nextVar(), isRepeatable: c.IsRepeatable}
	for _, path := range c.Paths {
		m.addPath(path)
	}
	if a.err != nil {
		return
	}
	m.inferTables()
	a.emit(&m.Match)
	firstLet := len(a.clauses)
	for i := range m.hops {
		m.assignNames(i)
	}
	for _, path := range m.paths {
		for i, step := range path.Expr.Args {
			path.Expr.Args[i] = a.readVar(step.Var) // now that its type is known
		}
		a.emit(path)
	}
	for _, alias := range m.pathAliases {
		a.emit(alias)
	}
	m.lets = a.clauses[firstLet:]
	var conditions []*ir.Expr
	for _, source := range m.nodes {
		node := m.Nodes[source.index]
		conditions = append(conditions, a.lowerResidualLabels(node.Var, node.Tables, source.Labels)...)
		conditions = append(conditions, a.lowerInlineConditions(node.Var, source.Element)...)
	}
	for i := range m.hops {
		conditions = append(conditions, m.lowerHopConditions(i)...)
	}
	for _, path := range c.Paths {
		conditions = append(conditions, a.lowerPathConditions(path)...)
	}
	for _, condition := range conditions {
		m.addCondition(condition, true)
	}
	if c.Where == nil {
		return
	}
	for _, condition := range splitConjuncts(a.lowerPredicate(c.Where)) {
		m.addCondition(condition, false)
	}
}

// lowerPathConditions lowers the predicates of the parenthesized patterns of path.
func (a *analyzer) lowerPathConditions(path *syntax.Path) (conditions []*ir.Expr) {
	for _, where := range path.Where {
		conditions = append(conditions, splitConjuncts(a.lowerPredicate(where))...)
	}
	return conditions
}

// declarePathNames declares the path variable and the subpath variable of path. It returns the one to assign the path to, or 0.
func (m *matchAnalyzer) declarePathNames(path *syntax.Path) (named ir.Var) {
	for _, name := range []syntax.Name{path.Name, path.Subpath} {
		if name.Pos == 0 {
			continue
		}
		v := m.declareElement(name, value.Of(value.Path))
		if named != 0 {
			m.pathAliases = append(m.pathAliases, &ir.Project{Var: named, Expr: m.readVar(v)})
		}
		named = v
	}
	return named
}

func (m *matchAnalyzer) addPath(path *syntax.Path) {
	m.firstPathVar = m.nextVar()
	named := m.declarePathNames(path)
	from := m.addNode(path.Nodes[0])
	if m.needsSelectorSearch(path) {
		m.addPatternHop(path, 0, len(path.Hops), from, named)
		return
	}
	steps := []*ir.Expr{{Var: from}}
	for i, source := range path.Hops {
		var pathVar ir.Var
		isVarLength := source.Repeated || path.Search != syntax.EveryPath
		if isVarLength && len(path.Hops) == 1 {
			pathVar, named = named, 0
		}
		hop := ir.Hop{Var: pathVar, From: from, Dir: lowerDirection(source), IsRepeatable: m.isRepeatable, Pos: source.Pos}
		if m.needsPatternSearch(source) {
			hop = m.addPatternHop(path, i, i+1, from, pathVar)
		} else {
			if hop.Tables = m.resolveTables(source.Labels, value.Rel); isVarLength {
				hop.VarLength = &ir.VarLength{Min: source.Min, Max: source.Max, Search: searches[path.Search], MatchesCycles: !path.Function}
			}
			m.declareHop(&hop, syntaxHop{Hop: source, path: path})
			hop.To = m.addNode(path.Nodes[i+1])
			m.Hops = append(m.Hops, hop)
		}
		steps, from = append(steps, &ir.Expr{Var: hop.Var}, &ir.Expr{Var: hop.To}), hop.To
	}
	if named != 0 {
		m.paths = append(m.paths, &ir.Project{Var: named, Expr: newOperation(ir.MakePath, value.Of(value.Path), steps...)})
	}
}

func lowerDirection(hop *syntax.Hop) ir.Direction {
	switch {
	case hop.Left == hop.Right:
		return ir.Both
	case hop.Right:
		return ir.Out
	}
	return ir.In
}

func (m *matchAnalyzer) resolveTables(labels *syntax.Labels, kind value.Kind) value.Tables {
	m.checkLabels(labels, kind)
	return m.matchLabels(labels, kind).possible
}

// resolveExisting returns the variable that name is already bound to, or 0. It fails if that variable's type excludes kind.
func (m *matchAnalyzer) resolveExisting(name syntax.Name, kind value.Kind) ir.Var {
	if name.Pos == 0 || m.scope.lookup(name.Text) == 0 {
		return 0
	}
	v := m.resolve(name)
	if t := m.vars[v].Type; !canBe(t, kind) || kind == value.List && !canBe(getItemType(t), value.Rel) {
		m.fail(name.Pos, "variable %s is %v, but the pattern uses it as %v", value.QuoteName(name.Text), t, kind)
	}
	return v
}

// declareElement creates the variable of a pattern element, and declares name unless the element is anonymous.
func (m *matchAnalyzer) declareElement(name syntax.Name, t value.Type) ir.Var {
	v := m.newVar(name.Text, t)
	if name.Pos != 0 {
		m.declare(name, v)
	}
	return v
}

func (m *matchAnalyzer) addNode(element *syntax.Element) ir.Var {
	v := m.resolveExisting(element.Name, value.Node)
	bound := v != 0 && v < m.firstMatchVar
	if v == 0 {
		v = m.declareElement(element.Name, m.getAnyEntityType(value.Node))
	} else if slices.Contains(m.interiorVars, v) {
		m.fail(element.Name.Pos, "%s is inside the pattern of a path selector, so only a later MATCH can use it in another pattern",
			value.QuoteName(element.Name.Text))
	} else if m.vars[v].Type.Kind != value.Node {
		v = m.castToNode(v, element.Name)
	}
	index := slices.IndexFunc(m.Nodes, func(n ir.Node) bool { return n.Var == v })
	if index < 0 {
		index = len(m.Nodes)
		m.Nodes = append(m.Nodes, ir.Node{Var: v, Tables: m.vars[v].Type.Tables, Bound: bound, Pos: element.Pos})
	}
	if element.Labels != nil {
		m.Nodes[index].Tables = m.Nodes[index].Tables.Intersect(m.resolveTables(element.Labels, value.Node))
	}
	m.nodes = append(m.nodes, syntaxNode{element, index})
	return v
}

// castToNode returns a variable of type Node with the value of the untyped variable v.
func (m *matchAnalyzer) castToNode(v ir.Var, name syntax.Name) ir.Var {
	if m.casts[v] == 0 {
		if m.casts == nil {
			m.casts = map[ir.Var]ir.Var{}
		}
		e := newOperation(ir.Cast, m.getAnyEntityType(value.Node), m.readVar(v))
		e.Pos = name.Pos
		m.casts[v] = m.emitProject(name.Text, e)
	}
	return m.casts[v]
}

// checkRelReuse reports a relationship pattern whose name repeats v, if v is declared by this MATCH and so can never match again.
// That is an error within one path pattern, as in openCypher, and otherwise a notice.
func (m *matchAnalyzer) checkRelReuse(name syntax.Name, v ir.Var) {
	const format = "one MATCH never uses a relationship twice, so %s cannot name two of its relationships"
	switch {
	case m.isRepeatable:
	case v >= m.firstPathVar:
		m.fail(name.Pos, format, value.QuoteName(name.Text))
	case v >= m.firstMatchVar:
		m.addNotice(format, value.QuoteName(name.Text))
	}
}

// declareHop sets hop.Var, and declares the variables that source names.
func (m *matchAnalyzer) declareHop(hop *ir.Hop, source syntaxHop) {
	t := m.getAnyEntityType(value.Rel)
	if source.Repeated {
		t = value.ListOf(t)
	}
	source.namedVar = m.resolveExisting(source.Name, t.Kind)
	switch {
	case source.namedVar != 0:
		m.checkRelReuse(source.Name, source.namedVar)
		source.isReused = true
		if known := getItemType(m.vars[source.namedVar].Type); known.Kind == value.Rel {
			hop.Tables = hop.Tables.Intersect(known.Tables)
		}
	case hop.VarLength == nil:
		hop.Var = m.declareElement(source.Name, t)
	case source.Name.Pos != 0:
		source.namedVar = m.declareElement(source.Name, t)
	}
	if hop.Var == 0 {
		if hop.VarLength != nil {
			t = value.Of(value.Path)
		}
		hop.Var = m.newVar("", t)
	}
	if group := source.Group; group != nil {
		nodes := value.ListOf(m.getAnyEntityType(value.Node))
		source.from, source.to = m.declareElement(group.Nodes[0].Name, nodes), m.declareElement(group.Nodes[1].Name, nodes)
	}
	m.hops = append(m.hops, source)
}

// inferTables narrows the tables of the pattern, and sets the types of its new variables accordingly.
func (m *matchAnalyzer) inferTables() {
	declared := ir.Match{Nodes: slices.Clone(m.Nodes), Hops: slices.Clone(m.Hops)}
	Narrow(m.graph, &m.Match)
	typed := &m.Match
	if isEmpty(&m.Match) {
		// An empty pattern keeps the types that its labels imply, so that the result schema does not change.
		typed = &declared
		m.explainEmpty(&declared)
	}
	for _, node := range typed.Nodes {
		if !node.Bound {
			m.vars[node.Var].Type.Tables = node.Tables
		}
	}
	for i, hop := range typed.Hops {
		m.hops[i].relType = value.Type{Kind: value.Rel, Tables: hop.Tables}
		if hop.VarLength == nil {
			m.vars[hop.Var].Type = m.hops[i].relType
		}
	}
}

// lowerInlineConditions lowers the property map and the WHERE of a node or relationship.
func (a *analyzer) lowerInlineConditions(entity ir.Var, element *syntax.Element) (conditions []*ir.Expr) {
	if a.vars[entity].Type.Kind == value.Rel && a.needsTypeTest(element.Labels) { // lowerResidualLabels handles a node's
		conditions = append(conditions, a.newLabelPredicate(a.readVar(entity), element.Labels))
	}
	if entries := element.Properties; entries != nil {
		for i, key := range entries.Keys {
			property, expected := a.lowerProperty(a.readVar(entity), key), a.lowerExpr(entries.Args[i])
			a.noticeIncomparable(ir.Equal, property, expected)
			conditions = append(conditions, ir.NewPredicate(ir.Equal, property, expected))
		}
	}
	if element.Where != nil {
		conditions = append(conditions, splitConjuncts(a.lowerPredicate(element.Where))...)
	}
	return conditions
}

func (m *matchAnalyzer) lowerHopConditions(i int) (conditions []*ir.Expr) {
	hop, source := m.Hops[i], m.hops[i]
	if source.pattern != nil {
		return m.lowerPatternConditions(i)
	}
	if source.isReused {
		conditions = append(conditions, ir.NewPredicate(ir.Equal, m.readHopValue(i), m.readVar(source.namedVar)))
	}
	if hop.VarLength != nil {
		return append(conditions, m.lowerVarLengthConditions(i)...)
	}
	return append(conditions, m.lowerInlineConditions(hop.Var, &source.Element)...)
}
