package source

import (
	"context"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// computeFunc sets out to the values of a view's column in the given ascending physical rows of one part.
type computeFunc func(r *baseReader, rows []uint32, out *vector.Vector) error

// baseReader reads the columns from which one column is computed. It is the state of that column's cursor.
type baseReader struct {
	ctx     context.Context
	owner   *segment.Cursor
	cursors map[*Column]*segment.Cursor
}

func (r *baseReader) Release() {
	for _, cursor := range r.cursors {
		cursor.Close()
	}
}

// takePhysicalRows returns the values of c in the given distinct, ascending physical rows of p.
func (r *baseReader) takePhysicalRows(c *Column, p part, rows []uint32) (*vector.Vector, error) {
	if r.cursors[c] == nil {
		r.cursors[c] = &segment.Cursor{Memory: r.owner.Memory}
	}
	p.deletions = nil
	k, err := c.takeRows(r.ctx, r.cursors[c], &p, rows)
	if err != nil {
		return nil, err
	}
	values := new(vector.Vector)
	return values, c.wrapDataError(k.slice(c.Type, 0, len(rows), values))
}

// computeRows sets out to the given live rows of p, in which c is computed.
func (c *Column) computeRows(ctx context.Context, cursor *segment.Cursor, p *part, rows []uint32, out *chunk) error {
	rows, err := p.toPhysicalRows(ctx, rows)
	if err != nil {
		return err
	}
	r, ok := cursor.State.(*baseReader)
	if !ok {
		cursor.Close()
		r = &baseReader{cursors: map[*Column]*segment.Cursor{}}
		cursor.State = r
	}
	r.ctx, r.owner = ctx, cursor
	var values vector.Vector
	if err := p.bindings[c.position].compute(r, rows, &values); err != nil {
		return err
	}
	if out.bytes = countVectorBytes(&values); values.Texts == nil {
		out.bytes += values.PayloadBytes()
	}
	if values.PhysicalType == vector.Boxed {
		out.box = func(row int) (value.Value, error) { return values.Values[row], nil }
	} else {
		out.vector = values
	}
	return nil
}
