// Package propertygraph builds in-memory tables from CREATE statements, which the engine itself refuses.
package propertygraph

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// BuildConfig interprets scripts in order and returns the graph that they create.
// It fails the test on any Cypher that the interpreter does not support.
func BuildConfig(t *testing.T, scripts ...string) quiver.Config {
	g := &propertyGraph{}
	for _, script := range scripts {
		g.executeScript(t, script)
	}
	return g.buildTables(t)
}

// HasWriteClause reports whether query contains a clause that modifies the graph.
func HasWriteClause(query string) bool {
	return slices.ContainsFunc(splitClauses(query), clause.isWrite)
}

type propertyGraph struct {
	nodes []element
	rels  []element
}

type element struct {
	labels     []string // sorted; a relationship's type
	properties map[string]value.Value
	from, to   uint32
	deleted    bool
}

type row map[string]value.Value

func (r row) withBinding(name syntax.Name, v value.Value) row {
	next := maps.Clone(r)
	next[name.Text] = v
	return next
}

type clause struct{ keyword, rest string }

func (c clause) isWrite() bool {
	return slices.Contains([]string{"CREATE", "MERGE", "SET", "DELETE", "REMOVE", "INSERT", "FOREACH"}, c.keyword)
}

// clauseStart also matches strings, comments, properties and labels, so that no keyword is found inside one.
var clauseStart = regexp.MustCompile(`(?is)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|//[^\n]*|[.:]\w+|` +
	`\b(?:DETACH\s+)?(CREATE|MERGE|SET|DELETE|REMOVE|INSERT|FOREACH|MATCH|UNWIND|WITH)\b`)

func splitClauses(script string) (clauses []clause) {
	end := len(script)
	for _, found := range slices.Backward(clauseStart.FindAllStringSubmatchIndex(script, -1)) {
		if from, to := found[2], found[3]; from >= 0 {
			clauses, end = append(clauses, clause{strings.ToUpper(script[from:to]), script[to:end]}), found[0]
		}
	}
	slices.Reverse(clauses)
	return clauses
}

type interpreter struct {
	*propertyGraph
	t     *testing.T
	group []row // the input rows of collect()
}

// schemaCommand matches the creation of an index or a constraint, which does not change the data.
var schemaCommand = regexp.MustCompile(`(?i)^\s*CREATE\s+(\w+\s+)?(INDEX|CONSTRAINT)\b`)

func (g *propertyGraph) executeScript(t *testing.T, script string) {
	in := &interpreter{propertyGraph: g, t: t}
	rows := []row{{}}
	if schemaCommand.MatchString(script) {
		return
	}
	for _, c := range splitClauses(script) {
		// The parser refuses writes, so each is parsed as the reading clause with the same syntax.
		reading := strings.NewReplacer("CREATE", "MATCH", "MERGE", "MATCH", "DELETE", "RETURN", "SET", "RETURN").Replace(c.keyword)
		statement, err := syntax.Parse(reading + c.rest)
		if err != nil {
			t.Fatalf("set-up %v: %v", c, err)
		}
		parsed := statement.Query.Parts[0].Clauses[0]
		if c.keyword == "WITH" {
			rows = in.projectRows(parsed.(*syntax.Projection), rows)
			continue
		}
		var next []row
		for _, r := range rows {
			next = append(next, in.applyClause(c.keyword, parsed, r)...)
		}
		rows = next
	}
}

func (in *interpreter) applyClause(keyword string, parsed syntax.Clause, r row) (rows []row) {
	switch keyword {
	case "MERGE":
		if rows = in.matchPattern(parsed.(*syntax.Match), r); len(rows) > 0 {
			return rows
		}
		fallthrough
	case "CREATE":
		for _, path := range parsed.(*syntax.Match).Paths {
			in.createPath(path, r)
		}
	case "DELETE":
		for _, item := range parsed.(*syntax.Projection).Items {
			in.getElement(in.eval(item.Expr, r)).deleted = true
		}
		for i, rel := range in.rels { // every DELETE detaches
			in.rels[i].deleted = rel.deleted || in.nodes[rel.from].deleted || in.nodes[rel.to].deleted
		}
	case "SET":
		for _, item := range parsed.(*syntax.Projection).Items {
			if item.Expr.Op != syntax.Equal || item.Expr.Args[0].Op != syntax.Property {
				in.t.Fatal("set-up: the interpreter supports only SET x.key = value")
			}
			target := item.Expr.Args[0]
			in.getElement(in.eval(target.Args[0], r)).properties[target.Name] = in.eval(item.Expr.Args[1], r)
		}
	case "UNWIND":
		unwind := parsed.(*syntax.Unwind)
		for _, item := range in.eval(unwind.List, r).Items() {
			rows = append(rows, r.withBinding(unwind.As, item))
		}
		return rows
	case "MATCH":
		return in.matchPattern(parsed.(*syntax.Match), r)
	}
	return []row{r}
}

func (in *interpreter) createPath(path *syntax.Path, r row) {
	buildElement := func(declared *syntax.Element, self value.Value) element {
		e := element{labels: getLabels(declared.Labels), properties: map[string]value.Value{}}
		if declared.Properties != nil {
			for i, key := range declared.Properties.Keys {
				if v := in.eval(declared.Properties.Args[i], r); !v.IsNull() {
					e.properties[key.Text] = v
				}
			}
		}
		if declared.Name.Pos != 0 {
			r[declared.Name.Text] = self
		}
		return e
	}
	var nodes []uint32
	for _, declared := range path.Nodes {
		node, bound := r[declared.Name.Text]
		if !bound || declared.Name.Pos == 0 {
			node = value.OfNode(uint32(len(in.nodes)))
			in.nodes = append(in.nodes, buildElement(declared, node))
		}
		nodes = append(nodes, node.Node())
	}
	for i, hop := range path.Hops {
		rel := buildElement(&hop.Element, value.OfRel(int64(len(in.rels))))
		if rel.from, rel.to = nodes[i], nodes[i+1]; hop.Left {
			rel.from, rel.to = rel.to, rel.from
		}
		in.rels = append(in.rels, rel)
	}
}

func getLabels(declared *syntax.Labels) []string {
	if declared == nil {
		return nil
	}
	return slices.Compact(slices.Sorted(strings.SplitSeq(declared.String(), "&")))
}

func (e *element) hasLabels(declared *syntax.Labels) bool {
	return !e.deleted && !slices.ContainsFunc(getLabels(declared), func(label string) bool { return !slices.Contains(e.labels, label) })
}

// matchPattern supports one node, or one left-to-right relationship, with labels and no properties.
func (in *interpreter) matchPattern(m *syntax.Match, r row) (rows []row) {
	path := m.Paths[0]
	first := path.Nodes[0]
	switch {
	case len(m.Paths) == 1 && len(path.Hops) == 0 && first.Properties == nil:
		for i, node := range in.nodes {
			if node.hasLabels(first.Labels) {
				rows = append(rows, r.withBinding(first.Name, value.OfNode(uint32(i))))
			}
		}
	case len(m.Paths) == 1 && len(path.Hops) == 1 && path.Hops[0].Right && first.Properties == nil:
		hop, last := path.Hops[0], path.Nodes[1]
		for i, rel := range in.rels {
			if rel.hasLabels(hop.Labels) && in.nodes[rel.from].hasLabels(first.Labels) && in.nodes[rel.to].hasLabels(last.Labels) {
				rows = append(rows, r.withBinding(first.Name, value.OfNode(rel.from)).withBinding(hop.Name,
					value.OfRel(int64(i))).withBinding(last.Name, value.OfNode(rel.to)))
			}
		}
	default:
		in.t.Fatal("set-up: this MATCH is not supported by the interpreter")
	}
	return slices.DeleteFunc(rows, func(r row) bool { return m.Where != nil && !in.eval(m.Where, r).Bool() })
}

// projectRows aggregates only into one group.
func (in *interpreter) projectRows(p *syntax.Projection, rows []row) (projected []row) {
	in.group = rows
	if slices.ContainsFunc(p.Items, func(item syntax.Item) bool {
		return item.Expr.Has(func(e *syntax.Expr) bool { return e.Op == syntax.Call && e.Name == "collect" })
	}) {
		rows = rows[:1]
	}
	for _, r := range rows {
		next := row{}
		if p.Star {
			next = maps.Clone(r)
		}
		for _, item := range p.Items {
			next[item.Name.Text] = in.eval(item.Expr, r)
		}
		projected = append(projected, next)
	}
	return projected
}

func (in *interpreter) getElement(v value.Value) *element {
	if v.Kind() == value.Node {
		return &in.nodes[v.Node()]
	}
	return &in.rels[v.Rel()]
}

var operators = map[syntax.Op]func(a, b value.Value) (value.Value, error){
	syntax.Add: value.Add, syntax.Subtract: value.Subtract, syntax.Multiply: value.Multiply, syntax.Divide: value.Divide,
	syntax.Modulo: value.Modulo, syntax.Index: value.Item,
}

func (in *interpreter) eval(e *syntax.Expr, r row) value.Value {
	var args []value.Value
	if e.Op == syntax.Call && e.Name == "collect" {
		for _, member := range in.group {
			args = append(args, in.eval(e.Args[0], member))
		}
		return value.OfList(args)
	}
	for _, arg := range e.Args {
		args = append(args, in.eval(arg, r))
	}
	switch e.Op {
	case syntax.Literal:
		return e.Value
	case syntax.Variable:
		return r[e.Name]
	case syntax.Property:
		if args[0].Kind() == value.Map {
			return args[0].Get(e.Name)
		}
		return in.getElement(args[0]).properties[e.Name]
	case syntax.HasLabels:
		return value.OfBool(in.getElement(args[0]).hasLabels(e.Labels))
	case syntax.Not:
		return value.OfBool(!args[0].Bool())
	case syntax.List:
		return value.OfList(args)
	case syntax.Map:
		entries := map[string]value.Value{}
		for i, key := range e.Keys {
			entries[key.Text] = args[i]
		}
		return arrowext.BoxMap(entries)
	case syntax.Call:
		return in.callFunction(function.Lookup(e.Name), args)
	}
	operator, known := operators[e.Op]
	if !known {
		in.t.Fatalf("set-up: operation %d is not supported by the interpreter", e.Op)
	}
	v, err := operator(args[0], args[1])
	if err != nil {
		in.t.Fatal(err)
	}
	return v
}

func (in *interpreter) callFunction(f *function.Func, args []value.Value) value.Value {
	var types []value.Type
	var vectors []*vector.Vector
	for _, arg := range args {
		t, v := value.TypeOf(arg), &vector.Vector{}
		v.SetConst(t, arg, 1)
		types, vectors = append(types, t), append(vectors, v)
	}
	var out vector.Vector
	result, err := f.Check(types, nil)
	if err == nil {
		err = f.Eval(&function.Env{Ctx: in.t.Context(), Memory: budget.New(1 << 30).Open()}, vectors, 1, result, &out)
	}
	if err != nil {
		in.t.Fatal(err)
	}
	return out.Value(0)
}
