package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
)

// Actual holds the measurements of a step in a profiled run. Time excludes other steps, and is summed over the workers.
type Actual struct {
	Rows int64
	Time time.Duration
}

type printer struct {
	graph      *graph.Snapshot
	query      *Query
	actual     func(*Step) Actual
	text       strings.Builder
	laterSteps []*Step // the steps after the one being printed
}

// Print renders the graph plan and the physical plan, each in the order that rows flow. actual may be nil.
func Print(g *graph.Snapshot, q *Query, actual func(*Step) Actual) string {
	p := &printer{graph: g, query: q, actual: actual}
	p.writeLine("", "Graph plan")
	p.writeClauses("  ", q.Graph)
	p.writeLine("  ", "Return "+p.formatVars(q.Root.Out))
	p.writeLine("", "Physical plan")
	p.writeSubplan("", q.Root)
	p.text.WriteString("rules: " + strings.Join(q.Rules, ", "))
	return strings.TrimSpace(p.text.String())
}

func (p *printer) writeLine(indent, text string) { p.text.WriteString(indent + text + "\n") }

func (p *printer) writeSubplan(indent string, s *Subplan) {
	for i, step := range s.Steps {
		branch, childIndent := "├─ ", "│  "
		if i == len(s.Steps)-1 {
			branch, childIndent = "└─ ", "   "
		}
		p.laterSteps = s.Steps[i+1:]
		text := step.Op.describe(p) + formatAdaptiveSubsets(step.Op) + "  rows=" + formatEstimate(step.Rows)
		if p.actual != nil {
			a := p.actual(step)
			text += fmt.Sprintf(" actual=%s time=%.3fms", humanize.Comma(a.Rows), a.Time.Seconds()*1e3)
		}
		p.writeLine(indent+branch, text)
		for _, sub := range p.findSubplans(step.Op) {
			p.writeSubplan(indent+childIndent, sub)
		}
	}
}

func (p *printer) findSubplans(op Op) []*Subplan {
	u := getUsage(op)
	subplans := slices.Clone(u.subplans)
	for _, subset := range u.adaptiveSubsets {
		if p.actual != nil && p.actual(subset.Plan.Steps[0]).Time > 0 {
			subplans = append(subplans, subset.Plan)
		}
	}
	for _, e := range u.exprs {
		e.Has(func(e *ir.Expr) bool {
			if e.Op == ir.Extern && p.query.Externs[e.Index].Plan != nil {
				extern := p.query.Externs[e.Index]
				if subplans = append(subplans, extern.Plan); extern.Decorrelated != nil {
					subplans = append(subplans, extern.Decorrelated.Plan)
				}
				for _, partial := range extern.Partials {
					subplans = append(subplans, partial.Plan)
				}
			}
			return false
		})
	}
	return subplans
}

func formatEstimate(n float64) string { return humanize.Comma(int64(min(math.Ceil(n), 1e18))) }

// formatFetchedProperties lists the properties of vars that are fetched for every output row of hop: by its own predicates,
// and by the following steps up to the first limit or blocking step.
func (p *printer) formatFetchedProperties(hop Op, vars ...ir.Var) string {
	var columns []string
	addColumn := func(v ir.Var, property string) {
		if column := p.formatVar(v) + "." + property; slices.Contains(vars, v) && !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	for _, step := range slices.Concat([]*Step{{Op: hop}}, p.laterSteps) {
		u := getUsage(step.Op)
		for _, e := range u.exprs {
			e.Has(func(e *ir.Expr) bool {
				if e.Op == ir.Property && e.Args[0].Op == ir.Read {
					addColumn(e.Args[0].Var, e.Name)
				}
				return false
			})
		}
		if encode, ok := step.Op.(*DictionaryEncode); ok {
			addColumn(encode.Element, encode.Column.Name)
		}
		if _, isLimit := step.Op.(*Limit); isLimit || u.isBlocking {
			break
		}
	}
	return " take=[" + strings.Join(columns, ", ") + "]"
}
