// Package sorter sorts rows as ORDER BY does, or keeps only the first k of them.
package sorter

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	consumer = "Sort"
	// sortBytesPerRow covers a row's item, its scratch item and its index in the result.
	sortBytesPerRow = 36
)

// Key is one sort key. The order is value.Order's, so nulls come last ascending and first descending.
type Key struct {
	Type       value.Type
	Descending bool
}

// Sorter collects rows from several workers and sorts them. Calls for different workers may be concurrent.
type Sorter struct {
	keys    []Key
	limit   int64
	bound   atomic.Uint64 // rows whose first-key prefix exceeds it cannot be in the top k
	workers []worker
	merged  vector.Vectors // the keys and then the payload of all workers, if several have rows

	// The first Finish sets these.
	owner    *worker // its buffers hold the sorted items
	columns  []*vector.Vector
	rowCount int
}

type worker struct {
	keys, payload vector.Columns
	meter         budget.Meter
	used          bool
	hasThreshold  bool // row k-1 is the worker's k-th smallest row, as of the last compaction

	radix            radixSorter
	candidates, rows alloc.Buffer[uint32]
	items            alloc.Buffer[item]
	before           alloc.Buffer[bool]
	flat             vector.Vectors
	batch            []*vector.Vector
}

// NewSorter returns a sorter with no row limit and no memory limit. keys must not be empty.
func NewSorter(keys []Key, workers int) *Sorter {
	s := &Sorter{keys: keys, workers: make([]worker, workers)}
	s.Reset(nil, -1)
	return s
}

// Reset empties the sorter, releases its memory, and charges later allocations to memory.
// Finish will return the first limit rows, or all rows if limit is negative.
func (s *Sorter) Reset(memory *budget.Account, limit int64) {
	s.limit, s.owner, s.rowCount = limit, nil, 0
	s.bound.Store(math.MaxUint64)
	s.merged.Release()
	for i := range s.workers {
		s.workers[i].meter.Reset(memory, consumer)
		s.workers[i].release()
	}
}

func (w *worker) release() {
	if !w.used {
		return
	}
	w.used, w.hasThreshold = false, false
	w.keys.Release()
	w.payload.Release()
	w.radix.release()
	w.candidates.Release()
	w.rows.Release()
	w.items.Release()
	w.before.Release()
	w.flat.Release()
	clear(w.batch)
}

// Add appends n rows of keys and payload to worker's buffer.
func (s *Sorter) Add(worker, n int, keys, payload []*vector.Vector) error {
	if n == 0 || s.limit == 0 {
		return nil
	}
	w := &s.workers[worker]
	w.used = true
	var rows []uint32
	if w.hasThreshold && n > maxInsertionSortItems {
		w.batch = w.batch[:0]
		for i, flat := range w.flat.Resize(len(keys)) {
			w.batch = append(w.batch, keys[i].Flatten(flat))
		}
		vector.Sequence(w.rows.Resize(n), 0)
		if rows = s.selectBeforeThreshold(w, w.batch, w.rows, n); len(rows) == 0 {
			return nil
		}
		n = len(rows)
	}
	if err := w.add(keys, payload, rows, n); err != nil {
		return err
	}
	if s.limit > 0 && int64(w.keys.Len)/2 >= s.limit && w.keys.Len > maxInsertionSortItems {
		return s.compact(w)
	}
	return nil
}

func (w *worker) add(keys, payload []*vector.Vector, rows []uint32, n int) error {
	if err := w.reserveMemory(n); err != nil {
		return err
	}
	w.keys.Append(keys, rows, n)
	w.payload.Append(payload, rows, n)
	return w.reserveMemory(0)
}

func (w *worker) reserveMemory(extraRows int) error {
	rows := w.keys.Len + extraRows
	if err := vector.CheckRows(rows); err != nil {
		return err
	}
	return w.meter.Set(w.keys.Bytes(extraRows) + w.payload.Bytes(extraRows) + sortBytesPerRow*int64(rows))
}

// getSortedRows returns the first n rows of the last sort.
func (w *worker) getSortedRows(n int) []uint32 {
	rows := w.rows.Resize(n)
	for i := range rows {
		rows[i] = w.radix.items[i].row
	}
	return rows
}

// Finish returns the rows of payload in order, from position from up to to or the limit. It sorts only that range.
// It may be called again for another range, which invalidates rows. payload is valid until Reset.
// The sort is stable if only one worker has added.
func (s *Sorter) Finish(ctx context.Context, from, to int64) (rows []uint32, payload []*vector.Vector, err error) {
	if s.owner == nil {
		if err := s.collectRows(ctx); err != nil {
			return nil, nil, err
		}
	}
	end := int(min(uint64(s.rowCount), uint64(s.limit), uint64(to)))
	if s.owner == nil {
		return nil, nil, nil
	}
	if int64(end) <= from {
		return nil, s.columns[len(s.keys):], nil
	}
	if err := s.owner.radix.sort(ctx, s.keys, s.columns[:len(s.keys)], s.rowCount, int(from), end, len(s.workers)); err != nil {
		return nil, nil, err
	}
	rows = s.owner.rows.Resize(end - int(from))
	return rows, s.columns[len(s.keys):], forEachChunk(ctx, len(s.workers), len(rows), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			rows[i] = s.owner.radix.items[int(from)+i].row
		}
	})
}

// collectRows sets s.owner, s.columns and s.rowCount from the workers that have rows.
func (s *Sorter) collectRows(ctx context.Context) (err error) {
	sources := make([]*worker, 0, 8)
	for i := range s.workers {
		if w := &s.workers[i]; w.keys.Len > 0 {
			sources, s.rowCount = append(sources, w), s.rowCount+w.keys.Len
		}
	}
	if len(sources) == 0 {
		return nil
	}
	s.owner = sources[0]
	keys, payload := s.owner.keys.Vectors, s.owner.payload.Vectors
	if len(sources) > 1 {
		keys, err = s.concatenate(ctx, sources, s.rowCount)
		payload = nil
	}
	s.columns = append(append(s.columns[:0], keys...), payload...)
	return err
}
