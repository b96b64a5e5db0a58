package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// seekOutput batches the nodes that a seek finds, with their input rows.
type seekOutput struct {
	*operatorBase
	variable     ir.Var
	parents, ids []uint32
	column       vector.Vector
}

func (p *seekOutput) appendNodes(b *vector.Batch, row int, base uint32, positions ...uint32) error {
	for _, position := range positions {
		p.parents, p.ids = append(p.parents, uint32(row)), append(p.ids, base+position)
		if len(p.ids) == p.run.batchSize {
			if err := p.flush(b); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *seekOutput) flush(b *vector.Batch) error {
	p.gatherRows(b, p.parents)
	p.out.Cols[p.variable] = viewNodes(&p.column, p.ids)
	p.parents, p.ids = p.parents[:0], p.ids[:0]
	return p.emitBatch()
}

// seek looks up nodes by key, by identity or through a property index.
type seek struct {
	nodeSource
	op      *plan.Seek
	value   expr.Evaluator
	output  seekOutput
	items   vector.Vector
	indexes []*source.Index
	ids     [][]uint32 // by table
}

func newSeek(s *operatorBase, op *plan.Seek) *seek {
	return &seek{
		operatorBase: s, outColumn: &s.out.Cols[op.Var], op: op, value: s.compileEvaluator(op.Value),
		output:  seekOutput{operatorBase: s, variable: op.Var},
		indexes: make([]*source.Index, len(op.Tables)), ids: make([][]uint32, len(op.Tables)),
	}
}

func (o *seek) release() { clear(o.indexes) }

func (o *seek) push(b *vector.Batch) error {
	if o.op.ValueNode != 0 && !o.op.IsSingleLookup {
		return o.seekEqualNodes(b)
	}
	values, err := o.value.Eval(b)
	if err != nil {
		return err
	}
	if !o.op.List && o.op.By != plan.ByProperty {
		err = o.seekBatch(b, values)
	} else {
		for row := 0; row < b.Len && err == nil; row++ {
			err = o.seekRow(b, row, values.Value(row))
		}
	}
	if err != nil {
		return err
	}
	return o.output.flush(b)
}

// seekEqualNodes finds the nodes whose property equals that of op.ValueNode, by its dictionary code.
func (o *seek) seekEqualNodes(b *vector.Batch) error {
	table := o.run.graph.Nodes[o.op.Tables[0]]
	index, err := table.Property(o.op.Property).Index(o.run.reader.Lease, true)
	if err != nil {
		return err
	}
	for row, id := range flattenIDs(b.Cols[o.op.ValueNode], &o.ids[0]) {
		if position := id - table.Base; position < table.Count {
			if err := o.emitPositions(b, row, table, index.FindEqualRows(position)); err != nil {
				return err
			}
		}
	}
	return o.output.flush(b)
}

// findPositions returns the row of each of values in the table op.Tables[tableIndex], or vector.NoRow if it is absent.
func (o *seek) findPositions(tableIndex int, values *vector.Vector) ([]uint32, error) {
	table := o.run.graph.Nodes[o.op.Tables[tableIndex]]
	positions := vector.Grow(o.ids[tableIndex], values.Len)
	o.ids[tableIndex] = positions
	if o.op.By == plan.ByKey {
		return positions, table.FindKeys(o.run.ctx, values, positions)
	}
	for i := range positions {
		positions[i] = vector.NoRow
		if v := values.Value(i); v.Kind() == value.Node && v.Node()-table.Base < table.Count {
			positions[i] = v.Node() - table.Base
		}
	}
	return positions, nil
}

// seekBatch looks up one key or node for each row of b.
func (o *seek) seekBatch(b *vector.Batch, values *vector.Vector) error {
	for tableIndex := range o.op.Tables {
		if _, err := o.findPositions(tableIndex, values); err != nil {
			return err
		}
	}
	for row := range b.Len {
		for tableIndex, t := range o.op.Tables {
			if position := o.ids[tableIndex][row]; position != vector.NoRow {
				if err := o.output.appendNodes(b, row, o.run.graph.Nodes[t].Base, position); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (o *seek) seekRow(b *vector.Batch, row int, lookupValue value.Value) error {
	values := []value.Value{lookupValue}
	switch {
	case lookupValue.IsNull():
		return nil
	case o.op.List && lookupValue.Kind() != value.List:
		return errs.At(o.op.Value.Pos, errs.Type, "IN needs a list, not %s", lookupValue.Kind())
	case o.op.List:
		values = lookupValue.Items()
	}
	for tableIndex, t := range o.op.Tables {
		table := o.run.graph.Nodes[t]
		var err error
		if o.op.By == plan.ByProperty {
			err = o.seekProperty(b, row, tableIndex, table, values)
		} else {
			err = o.seekList(b, row, tableIndex, table, lookupValue.Items())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *seek) seekList(b *vector.Batch, row, tableIndex int, table *graph.NodeTable, values []value.Value) error {
	o.items.Len, o.items.Values = len(values), values
	positions, err := o.findPositions(tableIndex, &o.items)
	o.items.Values = nil
	if err != nil {
		return err
	}
	slices.Sort(positions)
	positions = slices.Compact(positions)
	return o.emitPositions(b, row, table, slices.DeleteFunc(positions, func(p uint32) bool { return p == vector.NoRow }))
}

func (o *seek) seekProperty(b *vector.Batch, row, tableIndex int, table *graph.NodeTable, values []value.Value) (err error) {
	if o.indexes[tableIndex] == nil {
		if o.indexes[tableIndex], err = table.Property(o.op.Property).Index(o.run.reader.Lease, !o.op.IsSingleLookup); err != nil {
			return err
		}
	}
	index := o.indexes[tableIndex]
	if index == nil {
		if err := o.output.flush(b); err != nil {
			return err
		}
		for _, span := range table.Property(o.op.Property).PruneRanges(o.run.reader.Lease, values[0], values[0]) {
			if err := o.emitNodes(b, row, table, nil, span); err != nil {
				return err
			}
		}
		return nil
	}
	var seen map[uint32]bool // the first row of each value, to skip duplicates in the list
	if len(values) > 1 {
		seen = map[uint32]bool{}
	}
	for _, v := range values {
		rows := index.FindRows(v)
		if len(rows) == 0 || seen[rows[0]] {
			continue
		}
		if seen != nil {
			seen[rows[0]] = true
		}
		if err := o.emitPositions(b, row, table, rows); err != nil {
			return err
		}
	}
	return nil
}

func (o *seek) emitPositions(b *vector.Batch, row int, table *graph.NodeTable, positions []uint32) error {
	if len(positions) <= o.run.batchSize {
		return o.output.appendNodes(b, row, table.Base, positions...)
	}
	if err := o.output.flush(b); err != nil {
		return err
	}
	return o.emitNodes(b, row, table, positions, source.Range{To: len(positions)})
}
