package aggregate

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// rowLog buffers every input row, for the functions that need them all. Multiplicities are not expanded until finish.
type rowLog struct {
	values         vector.Columns
	groups         alloc.Buffer[uint32]
	multiplicities multiplicityBuffer
	groupCount     int

	// After seal, the rows of group g are order[offsets[g]:offsets[g+1]], in arrival order.
	order, offsets alloc.Buffer[uint32]

	selection, selectedGroups alloc.Buffer[uint32]
	selectedMultiplicities    alloc.Buffer[int64]
}

func (l *rowLog) countHeldRows() int { return len(l.groups) }

func (l *rowLog) extend(n int) { l.groupCount = n }

func (l *rowLog) estimateBytes(groups, extraRows int) int64 {
	rows := len(l.groups) + extraRows
	return l.values.Bytes(extraRows) + 2*l.groups.Bytes(rows) + l.multiplicities.Bytes(0) + l.offsets.Bytes(groups+2)
}

func (l *rowLog) release() {
	l.values.Release()
	for _, b := range [...]*alloc.Buffer[uint32]{&l.groups, &l.order, &l.offsets, &l.selection, &l.selectedGroups} {
		b.Release()
	}
	l.multiplicities.Release()
	l.selectedMultiplicities.Release()
	l.groupCount = 0
}

func (l *rowLog) add(in *inputRows) error {
	return l.append(in.args[:1], nil, in.n, in.groups, in.multiplicities)
}

func (l *rowLog) append(values []*vector.Vector, selection []uint32, n int, groups []uint32, multiplicities []int64) error {
	firstRow := len(l.groups)
	if err := vector.CheckRows(firstRow + n); err != nil {
		return err
	}
	l.values.Append(values, selection, n)
	l.groups.Extend(firstRow + n)
	copy(l.groups[firstRow:], groups)
	l.multiplicities.put(firstRow, multiplicities)
	return nil
}

// seal sorts the rows by group.
func (l *rowLog) seal(ctx context.Context) error {
	return vector.GroupRows(ctx, l.groups, l.offsets.Resize(l.groupCount+2), l.order.Resize(len(l.groups)))
}

func (l *rowLog) getRows(group uint32) []uint32 { return l.order[l.offsets[group]:l.offsets[group+1]] }

func (l *rowLog) mergeLog(source *rowLog, from, to []uint32) error {
	n := 0
	for i, group := range from {
		rows := source.getRows(group)
		copy(l.selection.Resize(n + len(rows))[n:], rows)
		vector.Fill(l.selectedGroups.Resize(n + len(rows))[n:], to[i])
		n += len(rows)
	}
	if n == 0 {
		return nil
	}
	var multiplicities []int64
	if len(source.multiplicities.Buffer) > 0 {
		multiplicities = l.selectedMultiplicities.Resize(n)
		for i, row := range l.selection {
			multiplicities[i] = source.multiplicities.at(row)
		}
	}
	return l.append(source.values.Vectors, l.selection, n, l.selectedGroups, multiplicities)
}

type collect struct{ rowLog }

func newCollect(*Call) state { return new(collect) }

func (c *collect) merge(source state, from, to []uint32) error {
	return c.mergeLog(&source.(*collect).rowLog, from, to)
}

// finish allocates one backing array for all the lists.
func (c *collect) finish(ctx context.Context, out *vector.Vector, meter *budget.Meter) error {
	items := int64(len(c.groups) - len(c.multiplicities.Buffer))
	for _, multiplicity := range c.multiplicities.Buffer {
		items = min(items+min(multiplicity, 1<<40), 1<<40)
	}
	if err := meter.Grow((items + int64(c.groupCount)) * value.SizeBytes); err != nil {
		return err
	}
	if err := vector.CheckRows(int(items)); err != nil {
		return err
	}
	// Each row is scattered to its final position, so the values are read sequentially.
	next, start := c.offsets.Resize(c.groupCount), uint32(0)
	clear(next)
	for row, group := range c.groups {
		next[group] += uint32(c.multiplicities.at(uint32(row)))
	}
	for group, size := range next {
		next[group], start = start, start+size
	}
	out.Reset(vector.Boxed, c.groupCount)
	if items >= minUnboxedItems && len(c.multiplicities.Buffer) == 0 && c.values.Vectors[0].PhysicalType != vector.Boxed {
		return c.finishUnboxed(ctx, out, next)
	}
	slab := make([]value.Value, items)
	for row, group := range c.groups {
		x, position := c.values.Vectors[0].Value(row), next[group]
		for next[group] += uint32(c.multiplicities.at(uint32(row))); position < next[group]; position++ {
			if err := checkCanceledEvery(ctx, int(position)); err != nil {
				return err
			}
			slab[position] = x
		}
	}
	start = 0
	for group, end := range next {
		out.Values[group], start = value.OfList(slab[start:end:end]), end
		if err := value.CheckNesting(out.Values[group]); err != nil {
			return err
		}
	}
	return nil
}

// minUnboxedItems is the item count from which a typed vector is cheaper than boxed values.
const minUnboxedItems = 16

// finishUnboxed makes the lists views of one vector. next holds the position of each group's first item.
func (c *collect) finishUnboxed(ctx context.Context, out *vector.Vector, next []uint32) error {
	values, items := c.values.Vectors[0], new(vector.Vector)
	items.ResetLike(values, len(c.groups))
	var view vector.Vector
	for from := 0; from < len(c.groups); from += vector.ChunkRows {
		if err := checkCanceledEvery(ctx, from); err != nil {
			return err
		}
		positions := c.selection.Resize(min(vector.ChunkRows, len(c.groups)-from))
		for i := range positions {
			group := c.groups[from+i]
			positions[i] = next[group]
			next[group]++
		}
		view.View(values, from, from+len(positions))
		items.Scatter(&view, positions)
	}
	column, start := vector.NewColumn(items), 0
	for group, end := range next {
		out.Values[group], start = column.List(start, int(end)), int(end)
	}
	return nil
}
