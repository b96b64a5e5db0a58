package source

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// expansion has an entry for each list item of a part: the physical row of its list, and its index there.
type expansion struct{ parents, itemIndexes []uint32 }

const expansionRowBytes = 8

// explodeColumn returns a view, without cache entries, that has a row for each item of the column called name.
// It returns nil if that column is not a list.
func (t *Table) explodeColumn(ctx context.Context, name string, before, state *mappingState) (*Table, error) {
	lists := t.Column(name)
	if !lists.isList() {
		return nil, nil
	}
	memory, expansions := t.cache.budget.Open(), make([]*expansion, len(t.parts))
	err := parallel.For(ctx, t.cache.threads, len(t.parts), func(_, i int) (err error) {
		if expansions[i] = before.expansions[t.getLiveContentKey(i, lists)]; expansions[i] != nil {
			return memory.Grow(expansionRowBytes*int64(len(expansions[i].parents)), "the list items of "+t.name)
		}
		expansions[i], err = lists.expandPart(ctx, &t.parts[i], memory)
		return err
	})
	view := t.newView(nil)
	view.memory, view.columns[lists.position].Type = memory, *lists.Type.Elem
	for i := 0; i < len(t.parts) && err == nil; i++ {
		x, key := expansions[i], t.getLiveContentKey(i, lists)
		if int64(view.rows)+int64(len(x.parents)) >= math.MaxUint32 {
			err = errs.New(errs.Limit, "the lists in column %s of %s have more than %d items", name, t.name, uint32(math.MaxUint32-1))
		}
		p := part{segment: batchSegment{batch: array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, int64(len(x.parents)))}, rows: len(x.parents)}
		for _, c := range t.columns {
			binding := t.parts[i].bindings[c.position]
			if binding.field >= 0 || binding.compute != nil || c == lists { // a constant stays one
				id := fmt.Sprintf("item %q%q", key, c.entry.spans[i].appendContent(nil))
				binding = fieldBinding{field: -1, typ: view.columns[c.position].Type, conversionID: id, compute: x.newGather(c, t.parts[i], c == lists)}
			}
			p.bindings = append(p.bindings, binding)
		}
		state.expansions[key] = x
		view.addPart(p)
	}
	if err != nil {
		view.Release()
		return nil, err
	}
	return view, nil
}

func (c *Column) expandPart(ctx context.Context, p *part, memory *budget.Account) (*expansion, error) {
	deleted, err := p.deletions.load(ctx)
	if err != nil {
		return nil, err
	}
	x := new(expansion)
	// With one thread, the batches arrive in order.
	return x, c.table.Scan(ctx, 1, []*Column{c}, p.first, p.first+p.rows, func(_, first int, columns []*vector.Vector) error {
		for i, list := range columns[0].Values {
			if list.IsNull() {
				continue
			}
			if err := memory.Grow(expansionRowBytes*int64(list.Len()), "list items"); err != nil {
				return err
			}
			parent := uint32(toPhysicalRow(deleted, first-p.first+i))
			for index := range uint32(list.Len()) {
				x.parents, x.itemIndexes = append(x.parents, parent), append(x.itemIndexes, index)
			}
		}
		return nil
	})
}

// newGather returns the function that repeats the values of c in the base part p, or with takesItems selects their items.
func (x *expansion) newGather(c *Column, p part, takesItems bool) computeFunc {
	return func(r *baseReader, rows []uint32, out *vector.Vector) error {
		distinct, selection := make([]uint32, 0, len(rows)), make([]uint32, len(rows))
		for i, row := range rows {
			if len(distinct) == 0 || distinct[len(distinct)-1] != x.parents[row] {
				distinct = append(distinct, x.parents[row])
			}
			selection[i] = uint32(len(distinct) - 1)
		}
		values, err := r.takePhysicalRows(c, p, slices.Clip(distinct))
		if err != nil {
			return err
		}
		if !takesItems {
			out.Gather(values, selection)
			return nil
		}
		items := make([]value.Value, len(rows))
		for i, row := range rows {
			items[i] = values.Values[selection[i]].At(int(x.itemIndexes[row]))
		}
		out.ResetFor(*c.Type.Elem, len(rows))
		out.SetAll(items)
		return nil
	}
}
