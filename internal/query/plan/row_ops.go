package plan

import (
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/source"
)

// Filter keeps the rows where Predicate is true.
type Filter struct {
	Predicate *ir.Expr
	// Tentative marks an early copy of a later filter. It may be evaluated on rows that the query never reaches,
	// so on an error it keeps the rows, and the later filter reports the error.
	Tentative bool
}

// Project assigns a variable.
type Project struct {
	Var  ir.Var
	Expr *ir.Expr
}

// Unwind emits a row for each item of List.
type Unwind struct {
	Var  ir.Var
	List *ir.Expr
}

// DictionaryEncode assigns Var the code of Element, a node or relationship, in the value index of Column.
type DictionaryEncode struct {
	Var, Element ir.Var
	Column       *source.Column
	FirstNode    uint32 // the node ID of the column's first row; zero for relationships
	KeepsNulls   bool   // Var is null, instead of the code of null, if the element or its property is
}

// ScaleMultiplicity multiplies each row's multiplicity by the integer By, or with Optional by max(By, 1).
type ScaleMultiplicity struct {
	By       *ir.Expr
	Optional bool
}

// Flatten repeats each row by its multiplicity.
type Flatten struct{}

// MultiplicityToCount assigns each row's multiplicity to Vars and resets it to one. It is count(*) where every row is its own group.
type MultiplicityToCount struct {
	Vars []ir.Var
	// UniqueVars are variables that distinguish the rows. They stay live, so that no earlier step merges rows.
	UniqueVars []ir.Var
}

// Key is a variable to group by.
type Key struct {
	Var  ir.Var
	Spec hashtable.Spec
}

// Aggregate emits a row for each group. In a subquery the first key is the outer row ID.
type Aggregate struct {
	DictionarySizes map[ir.Var]uint32 // the number of codes of each dictionary-encoded variable
	Keys            []Key
	Carried         []ir.Var // taken from any row of the group
	Calls           []ir.AggregateCall
	// CorrelatedVars are imports of the subquery, which are restored from the outer row ID.
	CorrelatedVars []ir.Var
	// EmitsEmptyGroups means that every outer row has a group, even if the group is empty.
	EmitsEmptyGroups bool
	// IsPartial means that the only call is count(*), whose result becomes the multiplicity. Groups that sum to zero are dropped.
	IsPartial bool
	// KeepsGroupOrder means that the result depends on the groups being in order of first appearance.
	KeepsGroupOrder bool
}

// Distinct keeps the first row of each group, with multiplicity one.
type Distinct struct{ Keys []Key }

// Sort orders the rows. If Top is not nil, it keeps only the rows that this following Limit can emit.
type Sort struct {
	Keys []ir.SortKey
	Top  *Limit
	// HasMultiplicities means that the rows have multiplicities, which the sort preserves.
	HasMultiplicities bool
}

// PartitionedTopKFilter may drop a row if Count rows with the same Keys sort before it.
// Rows in which any of Values is null do not count toward Count.
type PartitionedTopKFilter struct {
	Keys, Values []*ir.Expr
	Specs        []hashtable.Spec // of Keys
	By           ir.SortKey
	Count        int
}

// TopKFilter may drop a row if Key, which equals the first key of a later Sort with a Top, is beyond that sort's current k-th row.
type TopKFilter struct {
	Key  *ir.Expr
	Sort *Sort
}

// SplitBatches emits its input in batches of at most MaxRows rows.
type SplitBatches struct{ MaxRows int }

// Limit is SKIP and LIMIT, applied per outer row in a subquery. Its input has no multiplicities.
type Limit struct{ Skip, Count *ir.Expr }

// Apply runs each part for each batch, and joins every row to its results. All parts have the same Out.
type Apply struct {
	Parts    []*Subplan
	Optional bool
	// Keys, if not nil, are the imports that differ among rows. The parts then run once for each distinct binding in a batch.
	Keys []ir.Var
}

// Join is a hash join with Side, which runs once, and whose Imports are the same in all rows. With no Keys it is a Cartesian product.
type Join struct {
	Side           *Subplan
	Keys, SideKeys []*ir.Expr
	// BuildsInput means that the input is the build side and Side is the probe side.
	BuildsInput bool
	Optional    bool  // left outer join; not valid with BuildsInput
	Band        *Band // may be nil
	// IgnoresDuplicates lets the join emit one match for each probe row, if no later step reads the build side.
	IgnoresDuplicates bool
}

// Band lets a join skip the pairs that violate Start <= High or Low <= End. Start and End read the build side, and Low and High
// the probe side. All are numbers, or dates or datetimes of one kind. The test is inexact, so filters must follow.
type Band struct{ Start, End, Low, High *ir.Expr }

func (o *Filter) recordUsage(u *usage)              { u.evaluate(o.Predicate) }
func (o *Project) recordUsage(u *usage)             { u.evaluate(o.Expr); u.assign(o.Var) }
func (o *Unwind) recordUsage(u *usage)              { u.evaluate(o.List); u.assign(o.Var) }
func (o *DictionaryEncode) recordUsage(u *usage)    { u.read(o.Element); u.assign(o.Var) }
func (o *ScaleMultiplicity) recordUsage(u *usage)   { u.evaluate(o.By) }
func (o *TopKFilter) recordUsage(u *usage)          { u.evaluate(o.Key) }
func (o *SplitBatches) recordUsage(*usage)          {}
func (o *Flatten) recordUsage(*usage)               {}
func (o *MultiplicityToCount) recordUsage(u *usage) { u.read(o.UniqueVars...); u.assign(o.Vars...) }
func (o *Limit) recordUsage(u *usage)               { u.evaluate(o.Skip, o.Count) }

func (o *PartitionedTopKFilter) recordUsage(u *usage) {
	u.evaluate(o.Keys...)
	u.evaluate(o.Values...)
	u.evaluate(o.By.Expr)
}

func (u *usage) readKeys(keys []Key) {
	for _, key := range keys {
		u.read(key.Var)
	}
}

func (o *Distinct) recordUsage(u *usage) { u.readKeys(o.Keys) }

func (o *Aggregate) recordUsage(u *usage) {
	u.isBlocking = true
	u.readKeys(o.Keys)
	u.read(o.Carried...)
	u.assign(o.CorrelatedVars...)
	for _, call := range o.Calls {
		u.evaluate(call.Args...)
		u.assign(call.Var)
	}
}

func (o *Sort) recordUsage(u *usage) {
	u.isBlocking = true
	for _, key := range o.Keys {
		u.evaluate(key.Expr)
	}
}

func (o *Apply) recordUsage(u *usage) {
	u.subplans = o.Parts
	for _, part := range o.Parts {
		u.read(part.Imports...)
		u.assign(part.Out...)
	}
}

func (o *Join) recordUsage(u *usage) {
	u.isBlocking = o.BuildsInput
	u.subplans = []*Subplan{o.Side}
	u.evaluate(o.Keys...)
	if o.Band != nil && o.BuildsInput {
		u.evaluate(o.Band.Start, o.Band.End)
	} else if o.Band != nil {
		u.evaluate(o.Band.Low, o.Band.High)
	}
	u.read(o.Side.Imports...)
	u.assign(o.Side.Out...)
}
