package plan

import (
	"fmt"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

var joinTypeNames = [...]string{Inner: "", Semi: "Semi", Anti: "Anti"}

func (p *printer) formatTraversal(l *Traversal, varLength *ir.VarLength) string {
	var tables value.Tables
	for _, route := range l.Routes {
		tables = tables.Union(value.Tables{route.Partition.Rel.ID})
	}
	inside := p.formatRelTypes(tables) + formatLengthBounds(varLength)
	if l.Rel != 0 {
		inside = p.formatVar(l.Rel) + inside
	}
	via := choose(l.IsReduced(), "subset", choose(l.Indexed(), "csr", "join"))
	return fmt.Sprintf("%s via=%s edges=%s/%s", p.formatHop(l.From, l.To, l.Dir, inside), via,
		formatEstimate(l.VisitedEdges), formatEstimate(l.Edges))
}

func (p *printer) formatWhere(e *ir.Expr) string {
	if e == nil {
		return ""
	}
	return " where " + p.formatExpr(e)
}

func (o *Scan) describe(p *printer) string {
	return "Scan " + p.formatNode(o.Var, o.Tables) + choose(o.Loops != nil, " with a self-loop", "")
}

func (o *Seek) describe(p *printer) string {
	name := [...]string{ByKey: "KeySeek", ByNode: "NodeSeek", ByProperty: "PropertySeek"}[o.By]
	return fmt.Sprintf("%s %s %s %s %s", name, p.formatNode(o.Var, o.Tables), choose(o.By == ByNode, p.formatVar(o.Var), o.Property),
		choose(o.List, "IN", "="), p.formatExpr(o.Value))
}

func (o *EdgeScan) describe(p *printer) string {
	return "EdgeScan " + p.formatTraversal(&o.Traversal, nil) + p.formatWhere(o.Where)
}

func (o *Expand) describe(p *printer) string {
	return choose(o.Indexed() || o.IsReduced(), "Expand ", "HashJoin build=edges ") + p.formatTraversal(&o.Traversal, nil) +
		p.formatFetchedProperties(o, o.To, o.Rel)
}

func (o *ExpandInto) describe(p *printer) string {
	return joinTypeNames[o.Mode] + "ExpandInto " + p.formatTraversal(&o.Traversal, nil) + p.formatFetchedProperties(o, o.Rel)
}

func (o *Intersect) describe(p *printer) string {
	return choose(o.IsCountOnly, "IntersectCount ", "Intersect ") + p.formatTraversal(&o.Scanned, nil) + " with " +
		p.formatTraversal(&o.Marked, nil) + p.formatFetchedProperties(o, o.Scanned.To, o.Scanned.Rel)
}

func (o *Degree) describe(p *printer) string {
	t := o.Tree
	if len(t.Branches) == 0 {
		return choose(t.Precompute, "PrecomputedFilter ", "Filter ") + p.formatNode(t.Var, t.Tables) + p.formatWhere(t.Where)
	}
	p.laterSteps = nil
	return choose(t.Exists, "SemiJoin", "Degree") + p.formatCountTree(t) + p.formatFetchedProperties(o, t.vars()...)
}

func (t *CountTree) vars() (vars []ir.Var) {
	if t == nil {
		return nil
	}
	for _, b := range t.Branches {
		vars = append(append(vars, b.To, b.Rel), b.Child.vars()...)
	}
	return vars
}

func (p *printer) formatCountTree(t *CountTree) string {
	if t == nil {
		return ""
	}
	var text strings.Builder
	text.WriteString(p.formatWhere(t.Where) + choose(t.Precompute, " (precomputed)", ""))
	for _, b := range t.Branches {
		text.WriteString(" {" + p.formatTraversal(&b.Traversal, nil) + p.formatWhere(b.Where) + p.formatCountTree(b.Child) + "}")
	}
	return text.String()
}

func (p *printer) formatPathSearch(w *PathSearch) string {
	return p.formatTraversal(&w.Traversal, w.VarLength) + p.formatWhere(w.VarLength.RelPredicate) + p.formatWhere(w.VarLength.NodePredicate) +
		p.formatWhere(w.VarLength.PathPredicate)
}

func (o *VarLengthExpand) describe(p *printer) string {
	var consecutivePredicate *ir.Expr
	if o.VarLength.Consecutive != nil {
		consecutivePredicate = o.VarLength.Consecutive.Where
	}
	return "VarLengthExpand " + p.formatPathSearch(&o.PathSearch) + p.formatWhere(consecutivePredicate) + p.formatCountTree(o.End) +
		p.formatFetchedProperties(o, o.To)
}

func (o *VarLengthExpandBFS) describe(p *printer) string {
	return "VarLengthExpandBFS " + p.formatPathSearch(&o.PathSearch) + choose(o.MultiSource, " (multi-source)", "") +
		p.formatFetchedProperties(o, o.To)
}

func (o *ShortestPath) describe(p *printer) string {
	return choose(o.VarLength.Search == ir.AllShortest, "AllShortestPaths ", "ShortestPath ") + p.formatPathSearch(&o.PathSearch)
}

func (o *Filter) describe(p *printer) string {
	return choose(o.Tentative, "EarlyFilter ", "Filter ") + p.formatExpr(o.Predicate)
}

func (o *Project) describe(p *printer) string {
	return "Project " + p.formatVar(o.Var) + " = " + p.formatExpr(o.Expr)
}

func (o *Unwind) describe(p *printer) string {
	return "Unwind " + p.formatExpr(o.List) + " AS " + p.formatVar(o.Var)
}

func (o *DictionaryEncode) describe(p *printer) string {
	return "DictionaryEncode " + p.formatVar(o.Var) + " = " + p.formatVar(o.Element) + "." + o.Column.Name
}

func (o *ScaleMultiplicity) describe(p *printer) string {
	return "ScaleMultiplicity by " + p.formatExpr(o.By) + choose(o.Optional, ", at least 1", "")
}

func (o *Flatten) describe(*printer) string { return "Flatten" }

func (o *MultiplicityToCount) describe(p *printer) string {
	return "MultiplicityToCount " + p.formatVars(o.Vars)
}

func (p *printer) formatKeys(keys []Key) string {
	return "by=[" + formatList(keys, func(k Key) string { return p.formatVar(k.Var) }) + "]"
}

func (o *Aggregate) describe(p *printer) string {
	if o.IsPartial {
		return "PartialAggregate " + p.formatKeys(o.Keys)
	}
	return "Aggregate " + p.formatKeys(o.Keys) + " " + formatList(o.Calls, p.formatCall)
}

func (o *Distinct) describe(p *printer) string { return "Distinct " + p.formatKeys(o.Keys) }

func (o *Sort) describe(p *printer) string {
	return choose(o.Top != nil, "TopK ", "Sort ") +
		formatList(o.Keys, func(k ir.SortKey) string { return p.formatExpr(k.Expr) + choose(k.Descending, " DESC", "") })
}

func (o *PartitionedTopKFilter) describe(p *printer) string {
	return fmt.Sprintf("PartitionedTopKFilter %d per [%s] by %s%s", o.Count, formatList(o.Keys, p.formatExpr), p.formatExpr(o.By.Expr),
		choose(o.By.Descending, " DESC", ""))
}

func (o *TopKFilter) describe(p *printer) string {
	return "TopKFilter " + p.formatExpr(o.Key) + choose(o.Sort.Keys[0].Descending, " DESC", "")
}

func (o *SplitBatches) describe(*printer) string { return fmt.Sprintf("SplitBatches of %d", o.MaxRows) }

func (o *Limit) describe(p *printer) string {
	text := "Limit"
	if o.Skip != nil {
		text += " skip=" + p.formatExpr(o.Skip)
	}
	if o.Count != nil {
		text += " count=" + p.formatExpr(o.Count)
	}
	return text
}

func (o *Apply) describe(*printer) string {
	return choose(len(o.Parts) > 1, "Union", choose(o.Optional, "OptionalApply", "Apply"))
}

func (o *Join) describe(p *printer) string {
	band := ""
	if b := o.Band; b != nil {
		band = fmt.Sprintf(" band %s <= %s, %s <= %s", p.formatExpr(b.Start), p.formatExpr(b.High), p.formatExpr(b.Low), p.formatExpr(b.End))
	} else if len(o.Keys) == 0 {
		return "CartesianProduct"
	}
	return fmt.Sprintf("%sHashJoin build=%s on [%s] = [%s]", choose(o.Optional, "Optional", ""), choose(o.BuildsInput, "rows", "side"),
		formatList(o.Keys, p.formatExpr), formatList(o.SideKeys, p.formatExpr)) + band
}
