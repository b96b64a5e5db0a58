package plan

import (
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Scan emits every node of Tables for each input row.
type Scan struct {
	Var    ir.Var
	Tables value.Tables
	// Bounds allow skipping row groups that a later filter would reject.
	Bounds []Bound
	// Loops, if not nil, restricts the scan to nodes with a self-loop in that partition.
	Loops *graph.EdgePartition
	// Threshold, if not nil, has a property of Var as its key. The scan may skip the row ranges that it would drop.
	Threshold *TopKFilter
}

// SeekBy selects the index that a Seek uses.
type SeekBy uint8

// The kinds of Seek.
const (
	ByKey      SeekBy = iota
	ByNode            // the values are the nodes
	ByProperty        // may emit false positives, so the filter remains
)

// Seek emits, for each input row, the nodes of Tables that match Value, or with List any item of Value.
type Seek struct {
	Var      ir.Var
	Tables   value.Tables
	By       SeekBy
	Property string
	Value    *ir.Expr
	List     bool
	// IsSingleLookup means that the input is one row, so a scan may be cheaper than building a property index.
	IsSingleLookup bool
	// ValueNode, if not zero, is a node of the only table, and Value is its Property. The index then needs no hash lookup.
	ValueNode ir.Var
}

// EdgeScan emits the edges of a traversal that satisfy Where, by scanning its tables, or its reduced routes, in row order.
type EdgeScan struct {
	Traversal
	Bounds    []Bound
	Where     *ir.Expr    // reads only Rel; may be nil
	Threshold *TopKFilter // as in Scan, with a property of Rel
}

// Expand emits a row for each edge that leaves From.
type Expand struct{ Traversal }

// JoinType determines how many rows the matches of a hop produce.
type JoinType uint8

// The join types.
const (
	Inner JoinType = iota // once for each match
	Semi                  // once if there is any
	Anti                  // once if there is none
)

// ExpandInto matches the edges between two assigned nodes. Unless it assigns Rel, their count multiplies the row's multiplicity.
type ExpandInto struct {
	Traversal
	Mode JoinType
}

// Intersect emits the common neighbors of two traversals. With Counts, their count multiplies the row's multiplicity instead.
type Intersect struct {
	Scanned, Marked Traversal
	Mode            JoinType // of Marked: Inner or Semi
	IsCountOnly     bool
}

// CountTree maps a node to the number of matches of a tree of hops rooted at it.
// With no Branches it is a filter, which the executor may precompute as a bitmap.
type CountTree struct {
	Var      ir.Var
	Tables   value.Tables // the count of other nodes and of null is zero
	Where    *ir.Expr     // reads only Var; may be nil
	Branches []Branch     // their counts multiply
	Exists   bool         // only whether the count is zero is used
	// Precompute computes the counts of all nodes of Tables first, because more lookups than nodes are expected.
	Precompute bool
}

// Branch sums the counts of Far over the edges of a traversal.
type Branch struct {
	Traversal
	Where *ir.Expr   // reads only Rel; may be nil
	Child *CountTree // nil if every count is one, so that the sum is the degree
}

// Degree multiplies each row's multiplicity by its count in a CountTree, and drops rows whose count is zero.
type Degree struct{ Tree *CountTree }

// PathSearch is a variable-length hop. Its Rel is the path, oriented as in the query text.
type PathSearch struct {
	Traversal
	VarLength     *ir.VarLength
	ReverseRoutes []Route // Routes, reversed
	Reversed      bool    // From is the right end of the hop as written
	IsEndBound    bool    // To is assigned already
	Length        ir.Var
	// FindsCycles means that the search must also find trails that end at their start node.
	FindsCycles bool
	// Forest, if not nil, lets the search expand many rows together, once it shows that Routes form a forest.
	Forest *graph.ForestTest
}

// VarLengthExpand emits every trail (a path with no repeated relationship), by depth-first search.
type VarLengthExpand struct {
	PathSearch
	End *CountTree // the filter on end nodes, if To is not assigned
}

// VarLengthExpandBFS emits each distinct end node once, by breadth-first search.
type VarLengthExpandBFS struct {
	PathSearch
	SharesSearch bool // later steps do not distinguish the input rows, so one search serves a whole batch
	MultiSource  bool // use multi-source BFS, because the searches of different rows overlap
}

// ShortestPath emits the shortest paths between two assigned nodes, by bidirectional breadth-first search.
type ShortestPath struct{ PathSearch }

func (o *Scan) recordUsage(u *usage) {
	u.assign(o.Var)
	for _, b := range o.Bounds {
		u.evaluate(b.Low, b.High)
	}
}

func (o *Seek) recordUsage(u *usage)       { u.evaluate(o.Value); u.assign(o.Var) }
func (o *ExpandInto) recordUsage(u *usage) { u.read(o.From, o.To); u.assign(o.Rel) }

func (o *EdgeScan) recordUsage(u *usage) {
	u.assign(o.From, o.To, o.Rel)
	if o.Where != nil {
		u.exprs = append(u.exprs, o.Where)
	}
}

func (o *Expand) recordUsage(u *usage) {
	u.read(o.From)
	u.assign(o.To, o.Rel)
	u.recordAdaptiveSubsets(o.Routes)
}

func (o *Intersect) recordUsage(u *usage) {
	u.recordAdaptiveSubsets(o.Scanned.Routes)
	u.recordAdaptiveSubsets(o.Marked.Routes)
	u.read(o.Scanned.From, o.Marked.From)
	u.assign(o.Scanned.To, o.Scanned.Rel)
}

func (o *Degree) recordUsage(u *usage) {
	u.read(o.Tree.Var)
	o.Tree.addPredicates(u)
}

func (t *CountTree) addPredicates(u *usage) {
	if t == nil {
		return
	}
	if t.Where != nil {
		u.exprs = append(u.exprs, t.Where)
	}
	for _, b := range t.Branches {
		if b.Where != nil {
			u.exprs = append(u.exprs, b.Where)
		}
		u.recordAdaptiveSubsets(b.Routes)
		b.Child.addPredicates(u)
	}
}

func (w *PathSearch) recordUsage(u *usage) {
	u.recordAdaptiveSubsets(w.Routes)
	u.read(w.From)
	u.assign(w.Rel, w.Length)
	if w.IsEndBound {
		u.read(w.To)
	} else {
		u.assign(w.To)
	}
	u.read(w.OuterVars()...)
}

// OuterVars returns the input variables that the predicates of w read.
func (w *PathSearch) OuterVars() (vars []ir.Var) {
	w.VarLength.Reads(func(v ir.Var) {
		if v != w.Rel && v != w.Length {
			vars = append(vars, v)
		}
	})
	return vars
}

func (o *VarLengthExpand) recordUsage(u *usage) {
	o.PathSearch.recordUsage(u)
	o.End.addPredicates(u)
}
