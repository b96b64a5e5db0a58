package source

import (
	"context"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Column is one column of a table. It returns vectors of PhysicalTypeOf(Type), never Const, and is safe for concurrent use.
type Column struct {
	Name     string
	Type     value.Type
	Metadata arrow.Metadata // the source field's
	// IsAmbiguous means that a file has several columns of this name, of which only the first can be read.
	IsAmbiguous bool

	table       *Table
	position    int
	isComposite bool // see Mapping.Keys
	entry       *cacheEntry

	magnitudeBits atomic.Int32 // the result of CountMagnitudeBits; zero until it is known
}

// IsNarrow reports whether the column is narrow enough to be cached in full.
func (c *Column) IsNarrow() bool {
	if vector.PhysicalTypeOf(c.Type) == vector.Boxed {
		return false
	}
	if c.Type.Kind != value.String || c.entry.spans == nil {
		return true
	}
	l, err := c.getLayout(context.Background()) // an error recurs when the column is read
	return err == nil && l.width <= maxNarrowWidth
}

// Slice sets out to rows [from, to), without copying if they are in memory.
func (c *Column) Slice(l *Lease, from, to int, out *vector.Vector) error {
	if full := c.entry.full.get(); full != nil {
		out.View(&full.vector, from, to)
		return nil
	}
	if from == to {
		out.ResetFor(c.Type, 0)
		return nil
	}
	r, err := l.getReader(c)
	if err != nil {
		return err
	}
	return r.slice(from, to, out)
}

func (r *columnReader) slice(from, to int, out *vector.Vector) error {
	s := r.chunks.Load()
	full := s.full.get()
	if full == nil && r.isShared(s) && (r.shouldLoadEagerly() || r.predictsFullScan(s, to-from)) {
		var err error
		if full, err = r.loadFull(s, admitByEvicting); err != nil {
			return err
		}
	}
	if full != nil {
		return full.slice(r.Type, from, to, out)
	}
	if r.table.direct && !r.isShared(s) && isFixedWidth(r.Type) {
		out.ResetFor(r.Type, to-from) // out stays in the CPU cache, unlike a whole block
		return r.decodeFixedWidth(from, to, out)
	}
	return r.concatenate(from, to, out, func(from int, out *vector.Vector) error {
		index := r.layout.findBlock(uint32(from))
		k, err := r.scanBlock(int(index))
		if err != nil {
			return err
		}
		b := r.layout.blocks[index]
		return r.wrapDataError(k.slice(r.Type, from-int(b.first), min(to, int(b.end))-int(b.first), out))
	})
}

// predictsFullScan estimates from the rows decoded so far, plus rows, whether the scan will read most of the column.
func (r *columnReader) predictsFullScan(s *cachedChunks, rows int) bool {
	divisor := int64(8)
	if r.lease.hasPrunedRanges.Load() {
		divisor = 2
	}
	return (s.decodedRows.Load()+int64(rows))*divisor > int64(r.table.rows)
}

// concatenate sets out to rows [from, to). Each call of next returns as many rows as it can, starting at its from.
func (c *Column) concatenate(from, to int, out *vector.Vector, next func(from int, out *vector.Vector) error) error {
	if err := next(from, out); err != nil || out.Len == to-from {
		return err
	}
	var batch vector.Vector
	out.ResetFor(c.Type, to-from)
	for index := from; index < to; index += batch.Len {
		if err := next(index, &batch); err != nil {
			return err
		}
		copyRows(out, index-from, &batch)
	}
	return nil
}

// scanBlock returns the block at index for a sequential scan. If the cache does not admit it, the lease holds it temporarily.
func (r *columnReader) scanBlock(index int) (*chunk, error) {
	for s := r.chunks.Load(); ; s = r.bypassCache() {
		if k := s.blocks[index].get(); k != nil {
			return k, nil
		}
		policy := admitAlways
		if r.isShared(s) {
			policy = admitByEvicting
		}
		// Workers scan adjacent rows, so a worker whose block is being loaded prefetches a later block instead of waiting.
		for nextIndex := index; nextIndex < min(index+r.table.cache.threads, len(s.blocks)) && s.blocks[index].get() == nil; nextIndex++ {
			if k, busy := s.pool.beginLoad(&s.blocks[nextIndex].slot); k == nil && busy == nil {
				k, err := s.pool.load(&s.blocks[nextIndex].slot, policy, r.newBlockLoader(s, nextIndex))
				if err != nil || k != nil && nextIndex == index {
					return k, err
				}
				break
			}
		}
		if k, err := s.pool.getOrLoad(r.lease.ctx, &s.blocks[index].slot, policy, r.newBlockLoader(s, index)); k != nil || err != nil {
			return k, err
		}
	}
}

func (r *columnReader) newBlockLoader(s *cachedChunks, index int) func(*reservation) (*chunk, error) {
	return func(res *reservation) (*chunk, error) {
		b, k := r.layout.blocks[index], new(chunk)
		if !r.table.inMemory {
			if err := res.grow(r.layout.width * int64(b.rows())); err != nil {
				return nil, err
			}
		}
		var err error
		if p := &r.table.parts[b.part]; res.policy == admitIfFree && !r.isShared(s) && !r.table.inMemory && isFixedWidth(r.Type) {
			k.allocate(r.Type, b.rows(), true)
			err = r.decodeFixedWidth(int(b.first), int(b.end), &k.vector)
			k.bytes = countVectorBytes(&k.vector)
		} else {
			err = r.withCursor(false, func(cursor *segment.Cursor) error {
				return r.readRows(r.lease.ctx, cursor, p, int(b.first)-p.first, int(b.end)-p.first, k)
			})
		}
		s.blocks[index].takeCost.Store(0)
		if res.policy == admitAlways {
			r.trackTransientBlock(&s.blocks[index].slot)
		} else {
			s.decodedRows.Add(int64(b.rows()))
			r.loadedRows.Add(int64(b.rows()))
		}
		return k, err
	}
}

// readWithoutCaching sets out to rows [from, to), which lie in p. On a cache miss it decodes them into scratch.
func (c *Column) readWithoutCaching(
	ctx context.Context, cursor *segment.Cursor, p *part, from, to int, scratch *chunk, out *vector.Vector,
) error {
	if full := c.entry.full.get(); full != nil {
		return full.slice(c.Type, from, to, out)
	}
	if l := c.entry.layout.Load(); l != nil {
		index := l.findBlock(uint32(from))
		if k, b := c.entry.blocks[index].get(), l.blocks[index]; k != nil && to <= int(b.end) {
			return c.wrapDataError(k.slice(c.Type, from-int(b.first), to-int(b.first), out))
		}
	}
	if err := c.readRows(ctx, cursor, p, from-p.first, to-p.first, scratch); err != nil {
		return err
	}
	return c.wrapDataError(scratch.slice(c.Type, 0, to-from, out))
}
