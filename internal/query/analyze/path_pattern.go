package analyze

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// patternSource is the source text of an ir.PathPattern.
type patternSource struct {
	segments []syntaxSegment // parallel to PathPattern.Segments
	bindings []elementBinding
	pathVar  ir.Var // the variable that names the entire path; may be zero
}

// syntaxSegment is the source text of one repetition of a segment.
type syntaxSegment struct {
	*syntax.Path
	quantified *syntax.Hop // nil unless the segment has a quantifier
}

// elementBinding connects a named element of a segment with the variable that has its name outside the segment.
// That variable is a list if the segment is quantified.
type elementBinding struct {
	outer, inner   ir.Var
	segment, index int  // index is in the segment's Nodes or Hops
	isDeclared     bool // otherwise outer was already defined, and the element must equal it
}

// needsPatternSearch reports whether hop must be lowered to an ir.PathPattern, because a variable-length hop cannot express it.
func (m *matchAnalyzer) needsPatternSearch(hop *syntax.Hop) bool {
	group := hop.Group
	switch {
	case hop.Repeated && m.isRepeatable:
		return true
	case group == nil:
		return false
	case len(group.Hops) > 1:
		return true
	}
	from, to := group.Nodes[0], group.Nodes[1]
	mayReadNodes := (from.Name.Pos != 0 || to.Name.Pos != 0) &&
		(group.Where != nil || hop.Where != nil || hop.Properties != nil || hop.Labels.IsDynamic())
	// A predicate on an undirected relationship cannot tell which of its endpoints the path visited first.
	return from.Name.Pos != 0 && from.Name.Text == to.Name.Text ||
		lowerDirection(hop) == ir.Both && (hasConditions(from) || hasConditions(to) || mayReadNodes)
}

// needsSelectorSearch reports whether path has a selector that a one-hop shortest-path search cannot evaluate.
func (m *matchAnalyzer) needsSelectorSearch(path *syntax.Path) bool {
	return path.Search != syntax.EveryPath &&
		(len(path.Hops) > 1 || path.Count != nil || path.Hops[0].Min > 1 || m.isRepeatable || m.needsPatternSearch(path.Hops[0]))
}

func hasConditions(e *syntax.Element) bool {
	return e.Labels != nil || e.Properties != nil || e.Where != nil
}

func newHopSegment(hop *syntax.Hop) syntaxSegment {
	segment := syntaxSegment{Path: hop.Group}
	if hop.Group == nil {
		segment.Path = &syntax.Path{Nodes: []*syntax.Element{{}, {}}, Hops: []*syntax.Hop{hop}}
	}
	if hop.Repeated {
		segment.quantified = hop
	}
	return segment
}

// addPatternHop adds one hop for path.Hops[first:end], which start at node from, and returns it.
// pathVar, unless it is zero, names its path.
func (m *matchAnalyzer) addPatternHop(path *syntax.Path, first, end int, from, pathVar ir.Var) ir.Hop {
	source := &patternSource{pathVar: pathVar}
	for i := first; i < end; i++ {
		if node := path.Nodes[i]; i > first && (node.Name.Pos != 0 || hasConditions(node)) {
			source.segments = append(source.segments, syntaxSegment{Path: &syntax.Path{Nodes: []*syntax.Element{node}}})
		}
		source.segments = append(source.segments, newHopSegment(path.Hops[i]))
	}
	pattern := &ir.PathPattern{}
	hop := ir.Hop{
		Var: pathVar, From: from, To: m.addNode(path.Nodes[end]), IsRepeatable: m.isRepeatable, Pos: findNode(&m.Match, from).Pos,
		VarLength: &ir.VarLength{Search: searches[path.Search], MatchesCycles: true, Pattern: pattern},
	}
	if len(source.segments) > 1 {
		hop.Var = m.newVar("", value.ListOf(value.Of(value.Path)))
	} else if pathVar == 0 {
		hop.Var = m.newVar("", value.Of(value.Path))
	}
	for i := range source.segments {
		segment := m.declareSegment(source, i)
		pattern.Segments = append(pattern.Segments, segment)
		for _, step := range segment.Hops {
			hop.Dir, hop.Tables = hop.Dir|step.Dir, hop.Tables.Union(step.Tables)
		}
	}
	hop.VarLength.Min, hop.VarLength.Max = pattern.ComputeLengthBounds()
	if path.Count != nil {
		pattern.Count = m.lowerExpr(path.Count)
	}
	m.Hops, m.hops = append(m.Hops, hop), append(m.hops, syntaxHop{Hop: path.Hops[first], path: path, pattern: source})
	return hop
}

// declareSegment returns the structure of segment index of source, and declares the variables that it names.
func (m *matchAnalyzer) declareSegment(source *patternSource, index int) (segment ir.Segment) {
	text := source.segments[index]
	if text.quantified != nil {
		segment.Min, segment.Max = text.quantified.Min, text.quantified.Max
	} else if len(text.Hops) > 0 {
		segment.Min, segment.Max = 1, 1
	}
	firstBinding := len(source.bindings)
	declare := func(element *syntax.Element, kind value.Kind, position int) (ir.Var, value.Tables) {
		t := value.Type{Kind: kind, Tables: m.resolveTables(element.Labels, kind)}
		inner := m.newVar("", t)
		if element.Name.Pos == 0 {
			return inner, t.Tables
		}
		for _, earlier := range source.bindings[firstBinding:] {
			if other := m.vars[earlier.inner]; other.Name == element.Name.Text && other.Type.Kind == kind {
				segment.Predicates = append(segment.Predicates, ir.NewPredicate(ir.Equal, m.readVar(earlier.inner), m.readVar(inner)))
				return inner, t.Tables
			}
		}
		m.vars[inner].Name = element.Name.Text
		binding := elementBinding{inner: inner, segment: index, index: position}
		binding.outer, binding.isDeclared = m.declareOuterVar(element.Name, t, text.quantified)
		source.bindings = append(source.bindings, binding)
		return inner, t.Tables
	}
	for i, element := range text.Nodes {
		v, tables := declare(element, value.Node, i)
		segment.Nodes = append(segment.Nodes, ir.Node{Var: v, Tables: tables})
	}
	for i, hop := range text.Hops {
		v, tables := declare(&hop.Element, value.Rel, i)
		segment.Hops = append(segment.Hops,
			ir.Hop{Var: v, From: segment.Nodes[i].Var, To: segment.Nodes[i+1].Var, Dir: lowerDirection(hop), Tables: tables})
	}
	return segment
}

// declareOuterVar returns the variable that name has outside its segment, and whether it is new. t is the type of the element.
func (m *matchAnalyzer) declareOuterVar(name syntax.Name, t value.Type, quantified *syntax.Hop) (v ir.Var, isDeclared bool) {
	if quantified != nil {
		t = value.ListOf(t)
	}
	if quantified == nil || quantified.Group == nil { // a group variable is always new
		if v = m.resolveExisting(name, t.Kind); v != 0 {
			if t.Kind != value.Node {
				m.checkRelReuse(name, v)
			}
			return v, false
		}
	}
	v = m.declareElement(name, t)
	m.interiorVars = append(m.interiorVars, v)
	return v, true
}

// readSegmentPath returns the part of hop i's path that its segment index matched.
func (m *matchAnalyzer) readSegmentPath(i, index int) *ir.Expr {
	if len(m.hops[i].pattern.segments) == 1 {
		return m.readVar(m.Hops[i].Var)
	}
	return newItem(m.readVar(m.Hops[i].Var), newInt(int64(index+1)))
}

// readElements returns the list of the nodes or the relationships of path, typed as a list of t.
func (m *matchAnalyzer) readElements(path *ir.Expr, t value.Type) *ir.Expr {
	name := "nodes"
	if t.Kind == value.Rel {
		name = "relationships"
	}
	list := m.applyFunction(name, path)
	list.Type = value.ListOf(t)
	return list
}

// newRepetitionOffsets returns the list of the offsets in path at which a repetition of stepCount relationships starts.
func (m *matchAnalyzer) newRepetitionOffsets(path *ir.Expr, stepCount int) *ir.Expr {
	last := newOperation(ir.Subtract, value.Of(value.Int), m.applyFunction("length", path), newInt(1))
	return m.applyFunction("range", newInt(0), last, newInt(int64(stepCount)))
}

func (m *matchAnalyzer) newItemAtOffset(list *ir.Expr, offset ir.Var, index int) *ir.Expr {
	return newItem(list, newOperation(ir.Add, value.Of(value.Int), m.readVar(offset), newInt(int64(index))))
}

// readBinding returns the value that hop i gives to the element of b: the element, or its list over all repetitions.
func (m *matchAnalyzer) readBinding(i int, b elementBinding) *ir.Expr {
	text, path, t := m.hops[i].pattern.segments[b.segment], m.readSegmentPath(i, b.segment), m.vars[b.inner].Type
	elements := m.readElements(path, t)
	switch {
	case text.quantified == nil:
		return newItem(elements, newInt(0))
	case t.Kind == value.Rel && len(text.Hops) == 1:
		return elements
	}
	return m.evaluateOnce(elements, func(elements *ir.Expr) *ir.Expr {
		offset := m.newVar("", value.Of(value.Int))
		e := newOperation(ir.Comprehension, value.ListOf(t),
			m.newRepetitionOffsets(path, len(text.Hops)), newBool(true), m.newItemAtOffset(elements, offset, b.index))
		e.Var = offset
		return e
	})
}

// assignPatternNames emits the assignments of the variables that the pattern of hop i declares.
func (m *matchAnalyzer) assignPatternNames(i int) {
	source := m.hops[i].pattern
	if source.pathVar != 0 && source.pathVar != m.Hops[i].Var {
		m.emit(&ir.Project{Var: source.pathVar, Expr: newItem(m.readVar(m.Hops[i].Var), newInt(0))})
	}
	for _, b := range source.bindings {
		if b.isDeclared {
			m.emit(&ir.Project{Var: b.outer, Expr: m.readBinding(i, b)})
		}
	}
}

// lowerPatternConditions adds to the segments of hop i the conditions that a search can evaluate per repetition, and returns the others.
func (m *matchAnalyzer) lowerPatternConditions(i int) (rest []*ir.Expr) {
	hop, source := m.Hops[i], m.hops[i].pattern
	if m.hops[i].path.Function && hop.VarLength.Min > 0 {
		rest = append(rest, ir.NewPredicate(ir.NotEqual, m.readVar(hop.From), m.readVar(hop.To)))
	}
	for _, b := range source.bindings {
		segment := &hop.VarLength.Pattern.Segments[b.segment]
		switch {
		case b.isDeclared:
		case b.outer < m.firstMatchVar && source.segments[b.segment].quantified == nil:
			segment.Predicates = append(segment.Predicates, ir.NewPredicate(ir.Equal, m.readVar(b.inner), m.readVar(b.outer)))
		default:
			rest = append(rest, ir.NewPredicate(ir.Equal, m.readBinding(i, b), m.readVar(b.outer)))
		}
	}
	for index, text := range source.segments {
		segment := &hop.VarLength.Pattern.Segments[index]
		for _, condition := range m.lowerSegmentConditions(segment, text) {
			if m.readsMatchVars(condition, segment.Vars()...) {
				rest = append(rest, m.newRepetitionPredicate(i, index, condition))
			} else {
				segment.Predicates = append(segment.Predicates, condition)
			}
		}
	}
	return rest
}

// readsMatchVars reports whether e reads a variable of this MATCH other than those in exempt.
func (m *matchAnalyzer) readsMatchVars(e *ir.Expr, exempt ...ir.Var) (found bool) {
	e.Reads(func(v ir.Var) { found = found || v >= m.firstMatchVar && !slices.Contains(exempt, v) })
	return found
}

func (m *matchAnalyzer) lowerSegmentConditions(segment *ir.Segment, text syntaxSegment) (conditions []*ir.Expr) {
	m.withLoopScope(func() {
		for j, node := range segment.Nodes {
			conditions = append(conditions, m.lowerResidualLabels(node.Var, node.Tables, text.Nodes[j].Labels)...)
			conditions = append(conditions, m.lowerInlineConditions(node.Var, text.Nodes[j])...)
		}
		for j, step := range segment.Hops {
			conditions = append(conditions, m.lowerInlineConditions(step.Var, &text.Hops[j].Element)...)
		}
		conditions = append(conditions, m.lowerPathConditions(text.Path)...)
	}, segment.Vars()...)
	return conditions
}

// newRepetitionPredicate evaluates condition for each repetition of segment index, on a complete path of hop i.
func (m *matchAnalyzer) newRepetitionPredicate(i, index int, condition *ir.Expr) *ir.Expr {
	segment, path := m.Hops[i].VarLength.Pattern.Segments[index], m.readSegmentPath(i, index)
	offset := m.newVar("", value.Of(value.Int))
	bind := func(v ir.Var, position int) {
		condition = m.bindIfRead(v, m.newItemAtOffset(m.readElements(path, m.vars[v].Type), offset, position), condition)
	}
	for j, node := range segment.Nodes {
		bind(node.Var, j)
	}
	for j, step := range segment.Hops {
		bind(step.Var, j)
	}
	if len(segment.Hops) == 0 {
		return newBind(offset, newInt(0), condition)
	}
	return newForAll(offset, m.newRepetitionOffsets(path, len(segment.Hops)), condition)
}

// pushIntoPattern moves condition, which restricts the selector of hop i, into the steps of its search if that is equivalent:
// it is all() or none() over the path's elements or over a group variable, or it reads only one unquantified element.
func (m *matchAnalyzer) pushIntoPattern(i int, condition *ir.Expr) bool {
	hop, source := &m.Hops[i], m.hops[i].pattern
	if step := m.FindStepPredicate(source.pathVar, condition); step != nil && !m.readsMatchVars(step.Predicate, step.Var) {
		m.clauses = append(m.clauses, hop.AddStepPredicate(step)...)
		return true
	}
	for _, b := range source.bindings {
		v, predicate := b.outer, condition
		if source.segments[b.segment].quantified != nil {
			var list *ir.Expr
			if v, list, predicate = ir.AsForAll(condition); list == nil || list.Op != ir.Read || list.Var != b.outer {
				continue
			}
		}
		if b.isDeclared && !m.readsMatchVars(predicate, v) {
			segment := &hop.VarLength.Pattern.Segments[b.segment]
			segment.Predicates = append(segment.Predicates, ir.RenameVar(predicate, v, b.inner))
			return true
		}
	}
	return false
}
