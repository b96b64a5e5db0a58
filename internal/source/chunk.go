package source

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// chunk is a range of decoded rows of a column. It is immutable once cached.
type chunk struct {
	vector vector.Vector   // never Const
	box    arrowconv.Boxer // replaces vector for a boxed column, which stays in Arrow format
	index  *Index          // set if the chunk holds a value index and no rows
	bytes  int64
	// derived is set if the chunk holds the value of a Derived and no rows.
	derived any
	// pooled is the vector's memory if later queries reuse it. Such rows must be copied out, never viewed.
	pooled alloc.Buffer[int64]
}

// allocate sizes the vector for rows fixed-width values. With usePool, the memory is valid only until the lease closes.
func (k *chunk) allocate(t value.Type, rows int, usePool bool) {
	v := &k.vector
	v.ResetFor(t, 0)
	if v.Len = rows; v.PhysicalType == vector.Bools {
		v.Bools = make([]bool, rows)
		return
	}
	var words []int64
	if usePool {
		words = k.pooled.Resize(rows)
	} else {
		words = alloc.Uninitialized[int64](rows)
	}
	if v.PhysicalType == vector.Floats {
		v.Floats = arrow.GetData[float64](arrow.GetBytes(words))
	} else {
		v.Ints = words
	}
}

// isFixedWidth reports whether values of t are stored as an array of numbers or booleans.
func isFixedWidth(t value.Type) bool {
	physicalType := vector.PhysicalTypeOf(t)
	return physicalType != vector.Strings && physicalType != vector.Boxed
}

// slice sets out to rows [from, to) of the chunk.
func (k *chunk) slice(t value.Type, from, to int, out *vector.Vector) error {
	switch {
	case k.box != nil:
		return arrowconv.FillVector(func(i int) (value.Value, error) { return k.box(from + i) }, to-from, t, out)
	case k.pooled != nil:
		var rows vector.Vector
		rows.View(&k.vector, from, to)
		out.ResetFor(t, to-from)
		copyRows(out, 0, &rows)
	default:
		out.View(&k.vector, from, to)
	}
	return nil
}

// readRows decodes live rows [from, to), relative to the start of p, into out and reuses its buffers.
func (c *Column) readRows(ctx context.Context, cursor *segment.Cursor, p *part, from, to int, out *chunk) error {
	binding := &p.bindings[c.position]
	if binding.compute != nil {
		rows := make([]uint32, to-from)
		vector.Sequence(rows, uint32(from))
		return c.computeRows(ctx, cursor, p, rows, out)
	}
	if p.getDeferredFile(c.position) != nil {
		return c.readDeferredRows(ctx, cursor, p, from, to, out)
	}
	return c.readSegmentRows(ctx, cursor, p, binding, from, to, out)
}

// readSegmentRows is readRows for rows that one read of the segment returns.
func (c *Column) readSegmentRows(ctx context.Context, cursor *segment.Cursor, p *part, binding *fieldBinding, from, to int,
	out *chunk) error {
	if binding.field < 0 {
		c.fillConstant(binding, to-from, out)
		return nil
	}
	deleted, err := p.deletions.load(ctx)
	if err != nil {
		return err
	}
	start, end := toPhysicalRow(deleted, from), toPhysicalRow(deleted, to-1)+1
	a, err := p.segment.Read(ctx, cursor, binding.field, start, end)
	if err != nil {
		return err
	}
	var live []uint32
	if end-start > to-from {
		live = listLiveRows(deleted, start, end)
	}
	return c.decode(a, binding, live, out)
}

// takeRows decodes the given live rows of p, which must ascend.
func (c *Column) takeRows(ctx context.Context, cursor *segment.Cursor, p *part, rows []uint32) (*chunk, error) {
	binding, out := &p.bindings[c.position], new(chunk)
	if binding.compute != nil {
		return out, c.computeRows(ctx, cursor, p, rows, out)
	}
	if p.getDeferredFile(c.position) != nil {
		return out, c.takeDeferredRows(ctx, cursor, p, rows, out)
	}
	return out, c.takeSegmentRows(ctx, cursor, p, binding, rows, out)
}

// takeSegmentRows is takeRows for rows that one read of the segment returns.
func (c *Column) takeSegmentRows(ctx context.Context, cursor *segment.Cursor, p *part, binding *fieldBinding, rows []uint32,
	out *chunk) error {
	if binding.field < 0 {
		c.fillConstant(binding, len(rows), out)
		return nil
	}
	rows, err := p.toPhysicalRows(ctx, rows)
	if err != nil {
		return err
	}
	if taker, ok := p.segment.(segment.RandomAccessSegment); ok {
		a, err := taker.Take(ctx, cursor, binding.field, rows)
		if err != nil {
			return err
		}
		return c.decode(a, binding, nil, out)
	}
	a, err := p.segment.Read(ctx, cursor, binding.field, int(rows[0]), int(rows[len(rows)-1])+1)
	if err != nil {
		return err
	}
	selection := make([]uint32, len(rows))
	for i, row := range rows {
		selection[i] = row - rows[0]
	}
	return c.decode(a, binding, selection, out)
}

func (p *part) toPhysicalRows(ctx context.Context, live []uint32) ([]uint32, error) {
	deleted, err := p.deletions.load(ctx)
	if len(deleted) == 0 {
		return live, err
	}
	rows := make([]uint32, len(live))
	for i, row := range live {
		rows[i] = uint32(toPhysicalRow(deleted, int(row)))
	}
	return rows, nil
}

func (c *Column) fillConstant(binding *fieldBinding, n int, out *chunk) {
	out.bytes = 0
	switch physicalType := vector.PhysicalTypeOf(c.Type); {
	case physicalType == vector.Boxed:
		out.box = func(int) (value.Value, error) { return binding.constant, nil }
		return
	case physicalType == vector.Strings && !binding.constant.IsNull():
		text := binding.constant.Str()
		out.vector.ResetTexts(&vector.Texts{Offsets: []int64{0, int64(len(text))}, Bytes: []byte(text), Distinct: true}, n)
		clear(out.vector.IDs)
	default:
		var constant vector.Vector
		constant.SetConst(c.Type, binding.constant, n)
		constant.Flatten(&out.vector)
	}
	out.bytes = countVectorBytes(&out.vector)
}

// decode converts the rows of a listed in selection, or all rows if it is nil, into out.
func (c *Column) decode(a arrow.Array, binding *fieldBinding, selection []uint32, out *chunk) error {
	if vector.PhysicalTypeOf(c.Type) == vector.Boxed {
		box, bytes, err := arrowconv.NewColumnBoxer(a, binding.typ)
		if err != nil {
			return c.wrapDataError(err)
		}
		if binding.convert != nil {
			box = newConvertingBoxer(box, binding.convert)
		}
		out.box, out.bytes = box, bytes+int64(4*len(selection))
		if selection != nil {
			out.box = func(i int) (value.Value, error) { return box(int(selection[i])) }
		}
		if !c.table.inMemory {
			out.bytes += arrowconv.EstimateSize(a)
		}
		return nil
	}
	all := &out.vector
	if selection != nil {
		all = new(vector.Vector)
	}
	var err error
	if binding.convert != nil {
		err = arrowconv.FillVector(newConvertingBoxer(arrowconv.NewBoxer(a, binding.typ), binding.convert), a.Len(), c.Type, all)
	} else {
		err = arrowconv.ConvertToVector(a, c.Type, all)
	}
	if err != nil {
		return c.wrapDataError(err)
	}
	if selection != nil {
		out.vector.Gather(all, selection)
	}
	out.bytes = countVectorBytes(&out.vector)
	if c.table.inMemory {
		out.bytes = out.vector.Bytes()
		if texts := out.vector.Texts; texts != nil {
			out.bytes += 8 * int64(len(texts.Offsets))
		}
	}
	return nil
}

// wrapDataError adds the table and column names to a data error.
func (c *Column) wrapDataError(err error) error {
	if !errors.Is(err, errs.Data) {
		return err
	}
	return errs.New(errs.Data, "%s, column %s: %w", c.table.name, c.Name, err)
}

// countVectorBytes returns the size of the rows of v, whether it owns or shares the memory.
func countVectorBytes(v *vector.Vector) int64 {
	bytes := int64(len(v.Nulls) + len(v.Bools) + 4*len(v.IDs) + 8*(len(v.Ints)+len(v.Floats)) + 16*len(v.Strings))
	if t := v.Texts; t != nil {
		bytes += 8*int64(len(t.Offsets)) + t.Offsets[t.Len()] - t.Offsets[0]
	}
	return bytes
}

// copyValues copies the values of src, but not its null flags, to dst starting at offset. Both must have the same physical
// type, and dst must have no Texts.
func copyValues(dst *vector.Vector, offset int, src *vector.Vector) {
	switch dst.PhysicalType {
	case vector.Bools:
		copy(dst.Bools[offset:], src.Bools)
	case vector.Floats:
		copy(dst.Floats[offset:], src.Floats)
	case vector.Boxed:
		copy(dst.Values[offset:], src.Values)
	case vector.Strings:
		for i := range src.Len {
			dst.Strings[offset+i] = src.Str(i)
		}
	default:
		copy(dst.Ints[offset:], src.Ints)
	}
}

func copyRows(dst *vector.Vector, offset int, src *vector.Vector) {
	copyValues(dst, offset, src)
	if src.Nulls != nil {
		copy(dst.MakeNulls()[offset:], src.Nulls)
	}
}
