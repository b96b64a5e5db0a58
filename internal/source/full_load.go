package source

import (
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// shouldLoadEagerly reports whether loading the full column is cheap enough for its first use.
func (r *columnReader) shouldLoadEagerly() bool {
	predecessor := r.entry.predecessor.Load()
	skipsFiles := r.lease.hasPrunedRanges.Load() && r.table.HasUnopenedFiles()
	return r.estimateBytes() <= smallColumnBytes && !r.isFragmented() && !skipsFiles || r.table.inMemory ||
		predecessor != nil && predecessor.full.data.Load() != nil
}

// isFragmented reports whether the per-part overhead dominates the cost of loading the column.
func (r *columnReader) isFragmented() bool {
	return !r.table.inMemory && partOverheadBytes*int64(len(r.table.parts)) > max(r.estimateBytes(), smallColumnBytes)
}

// loadFull decodes the column into one vector. It returns nil if the column is cached only in blocks, or is not admitted.
func (r *columnReader) loadFull(s *cachedChunks, policy admissionPolicy) (*chunk, error) {
	if vector.PhysicalTypeOf(r.Type) == vector.Boxed || r.layout.width > maxFullLoadWidth || r.fullLoadRejected.Load() ||
		r.entry.inPlace.Load() || r.isMultiBatchBorrowed() && r.Type.Kind != value.String {
		return nil, nil
	}
	full, err := s.pool.getOrLoad(r.lease.ctx, &s.full, policy, func(res *reservation) (*chunk, error) {
		defer r.closeCursors()
		r.entry.takeQueryCount.Store(0)
		r.entry.takenRows.Store(0)
		if r.Type.Kind == value.String {
			return r.loadFullStrings(s, res)
		}
		return r.loadFullFixedWidth(s, res)
	})
	if full == nil {
		r.fullLoadRejected.Store(true)
		return nil, err
	}
	r.loadedRows.Add(int64(r.table.rows))
	s.decodedRows.Store(0)
	if r.isShared(s) { // a lease's blocks stay, since other workers may be reading their pooled memory
		s.dropBlocks()
		r.table.cache.release(r.entry.predecessor.Swap(nil))
	}
	return full, nil
}

// isMultiBatchBorrowed reports whether the column spans several of the caller's batches, which are never copied.
func (r *columnReader) isMultiBatchBorrowed() bool { return r.table.borrowed && len(r.table.parts) > 1 }

// loadFullFixedWidth loads a column of numbers, ticks or booleans.
func (r *columnReader) loadFullFixedWidth(s *cachedChunks, res *reservation) (*chunk, error) {
	full, rows := new(chunk), r.table.rows
	if p := &r.table.parts[0]; r.table.inMemory && len(r.table.parts) == 1 {
		return full, r.readRows(r.lease.ctx, new(segment.Cursor), p, 0, rows, full)
	}
	if err := res.grow(r.estimateBytes()); err != nil {
		return nil, err
	}
	full.allocate(r.Type, rows, !r.isShared(s))
	makeNulls := sync.OnceValue(full.vector.MakeNulls)
	err := r.forEachBlock(s, true, func(b int, v *vector.Vector) error {
		first := int(r.layout.blocks[b].first)
		if copyValues(&full.vector, first, v); vector.AnyTrue(v.Nulls) {
			copy(makeNulls()[first:], v.Nulls)
		}
		return nil
	})
	full.bytes = countVectorBytes(&full.vector)
	return full, err
}

// forEachBlock calls visit for every block in parallel, reading those that neither s nor the predecessor holds. With
// borrow, the vector is valid only during the call.
func (r *columnReader) forEachBlock(s *cachedChunks, borrow bool, visit func(block int, v *vector.Vector) error) error {
	blocks, threads := r.layout.blocks, r.table.cache.threads
	starts := splitIntoRuns(len(blocks), len(blocks)/(4*threads)+1, func(i int) uint32 { return blocks[i].part })
	r.table.openFiles(r.lease.ctx, []*Column{r.Column}, r.table.selectParts([]Range{{0, r.table.rows}}))
	predecessor := r.getPredecessorData()
	scratch := make([]chunk, threads)
	return parallel.For(r.lease.ctx, threads, len(starts)-1, func(worker, task int) error {
		return r.withCursor(borrow, func(cursor *segment.Cursor) error {
			for i := starts[task]; i < starts[task+1]; i++ {
				k := s.blocks[i].get()
				if k == nil {
					if k = &scratch[worker]; !borrow {
						k = new(chunk)
					}
					if err := r.readBlock(cursor, predecessor, blocks[i], k); err != nil {
						return err
					}
				}
				if err := visit(i, &k.vector); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// predecessorData is a column's decoded rows from before a refresh.
type predecessorData struct {
	full          *chunk
	spans         []span
	spanByContent map[xxh3.Uint128]int
}

func (r *columnReader) getPredecessorData() predecessorData {
	if old := r.entry.predecessor.Load(); old != nil {
		if full := old.full.data.Load(); full != nil {
			return predecessorData{full, old.spans, old.indexSpansByContent()}
		}
	}
	return predecessorData{}
}

func (r *columnReader) readBlock(cursor *segment.Cursor, old predecessorData, b block, out *chunk) error {
	p := &r.table.parts[b.part]
	from, to := int(b.first)-p.first, int(b.end)-p.first
	deleted, err := r.loadDeletedRows(b.part)
	if err != nil {
		return err
	}
	if k, ok := old.spanByContent[r.entry.spans[b.part].content]; ok {
		oldSpan := old.spans[k]
		if oldSpan.deletions.getID() == p.deletions.getID() {
			out.vector.View(&old.full.vector, oldSpan.first+from, oldSpan.first+to)
			return nil
		}
		if before, ok := oldSpan.deletions.getIfLoaded(); ok {
			if rows := findPreviousRows(before, deleted, oldSpan.first, from, to); rows != nil {
				out.vector.Gather(&old.full.vector, rows)
				return nil
			}
		}
	}
	return r.readRows(r.lease.ctx, cursor, p, from, to, out)
}

// loadDeletedRows returns the deleted rows of part, and stores them in the cache entry for the next refresh.
func (r *columnReader) loadDeletedRows(part uint32) ([]uint32, error) {
	if err := errs.CheckCanceled(r.lease.ctx); err != nil {
		return nil, err
	}
	deleted, err := r.table.parts[part].deletions.load(r.lease.ctx)
	if deletions := r.entry.spans[part].deletions; deletions != nil && err == nil {
		deletions.list.Store(&deleted)
	}
	return deleted, err
}

// findPreviousRows maps live rows [from, to) of a part with the deleted rows current to the previous table, where the part
// started at first and had the deleted rows before. It returns nil if one of them was deleted there.
func findPreviousRows(before, current []uint32, first, from, to int) []uint32 {
	start := toPhysicalRow(current, from)
	rows := listLiveRows(current, start, toPhysicalRow(current, to-1)+1)
	deletedBefore, _ := slices.BinarySearch(before, uint32(start))
	for i := range rows {
		row := rows[i] + uint32(start)
		for deletedBefore < len(before) && before[deletedBefore] < row {
			deletedBefore++
		}
		if deletedBefore < len(before) && before[deletedBefore] == row {
			return nil
		}
		rows[i] = uint32(first) + row - uint32(deletedBefore)
	}
	return rows
}
