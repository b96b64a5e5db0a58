package expr

import (
	"slices"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// codeComparison evaluates a.p = b.p or a.p <> b.p, for a string property of two nodes of one table. Once a run has compared
// enough rows to justify the column's value index, it compares the codes in that index instead of the strings.
type codeComparison struct {
	evaluatorBase
	operands // the two nodes
	runStamp
	table    *graph.NodeTable
	strings  Evaluator
	rowCount int
	index    *source.Index
	codes    [2][]uint32
}

// nodesPerComparedRow is the table size for each compared row up to which the index is requested.
const nodesPerComparedRow = 4

// findComparedTable returns the table of both nodes, if a codeComparison applies to e; or nil.
func (c *Compiler) findComparedTable(e *ir.Expr) *graph.NodeTable {
	left := e.Args[0]
	if e.Op != ir.Equal && e.Op != ir.NotEqual || slices.ContainsFunc(e.Args, func(x *ir.Expr) bool {
		return x.Op != ir.Property || x.Type.Kind != value.String || x.Name != left.Name || x.Args[0].Op != ir.Read ||
			x.Args[0].Type.Kind != value.Node || len(x.Args[0].Type.Tables) != 1 || x.Args[0].Type.Tables[0] != left.Args[0].Type.Tables[0]
	}) {
		return nil
	}
	table := c.Graph.Nodes[left.Args[0].Type.Tables[0]]
	if column := table.Property(left.Name); column == nil || !column.IsNarrow() {
		return nil
	}
	return table
}

func (k *codeComparison) Eval(b *vector.Batch) (_ *vector.Vector, err error) {
	if !k.isCurrent(k.env) {
		k.stampRun(k.env)
		k.rowCount, k.index = 0, nil
	}
	minRows := int(k.table.Count) / nodesPerComparedRow
	if k.rowCount += b.Len; k.rowCount > minRows && k.rowCount-b.Len <= minRows {
		if k.index, err = k.table.Property(k.e.Args[0].Name).Index(k.env.Reader.Lease, false); err != nil {
			return nil, err
		}
	}
	if k.index == nil {
		return k.strings.Eval(b)
	}
	if _, err := k.evalArgs(b); err != nil {
		return nil, err
	}
	if k.args[0].Nulls != nil || k.args[1].Nulls != nil || k.args[0].Const && k.args[1].Const {
		return k.strings.Eval(b)
	}
	k.out.Reset(vector.Bools, b.Len)
	for i, nodes := range k.args {
		k.codes[i] = vector.Grow(k.codes[i], nodes.StoredLen())
		codes, stored, base := k.codes[i], k.index.Codes, k.table.Base
		for row, id := range nodes.IDs[:len(codes)] {
			codes[row] = stored[id-base]
		}
		if nullCode := k.index.GetNullCode(); nullCode < k.index.Count && slices.Contains(codes, nullCode) {
			codes, nulls := broadcastSlice(codes, b.Len, &k.codes[i]), vector.FlagBytes(k.out.MakeNulls())
			for row, code := range codes {
				nulls[row] |= byte(boolToInt(code == nullCode))
			}
		}
	}
	if compareSlices(ir.Equal, k.out.Bools, k.codes[0], k.codes[1]); k.e.Op == ir.NotEqual {
		invertFlags(k.out.Bools, k.out.Bools)
	}
	return &k.out, nil
}
