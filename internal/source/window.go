package source

import (
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// windowRows is the read-ahead size: large enough to amortize a read, and small enough for the CPU cache.
const windowRows = 1 << 13

// window is a read-ahead buffer that holds rows [first, end) of a fixed-width column.
type window struct {
	cursor     segment.Cursor
	rows       chunk
	first, end int
}

var windowPool = sync.Pool{New: func() any { return new(window) }}

func (w *window) release() {
	w.cursor.Close()
	w.rows.vector.Release()
	w.cursor, w.first, w.end = segment.Cursor{}, 0, 0
	windowPool.Put(w)
}

// acquireWindow removes and returns the idle window that covers row, or else a new or the least recently used one.
func (r *columnReader) acquireWindow(row int) *window {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.windows, func(w *window) bool { return w.first <= row && row <= w.end })
	if i < 0 && len(r.windows) < 2*r.table.cache.threads {
		w := windowPool.Get().(*window)
		w.cursor = segment.Cursor{Borrow: true, Memory: r.lease.pool.account}
		return w
	}
	i = max(i, 0)
	w := r.windows[i]
	r.windows = slices.Delete(r.windows, i, i+1)
	return w
}

// decodeFixedWidth copies rows [from, to) into out, which is already sized. It reads ahead only for sequential access.
func (r *columnReader) decodeFixedWidth(from, to int, out *vector.Vector) error {
	w := r.acquireWindow(from)
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.windows = append(r.windows, w)
	}()
	var batch vector.Vector
	for row := from; row < to; row += batch.Len {
		if row < w.first || row >= w.end {
			p := &r.table.parts[r.table.findPart(row)]
			end := min(row+windowRows, p.first+p.rows)
			if row == 0 || row != w.end {
				end = min(end, to)
			}
			w.first, w.end = 0, 0
			if err := r.readRows(r.lease.ctx, &w.cursor, p, row-p.first, end-p.first, &w.rows); err != nil {
				return err
			}
			w.first, w.end = row, end
		}
		batch.View(&w.rows.vector, row-w.first, min(to, w.end)-w.first)
		copyRows(out, row-from, &batch)
	}
	return nil
}
