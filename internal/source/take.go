package source

import (
	"cmp"
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// minQueryCount is the number of queries that take rows from a narrow column before it is loaded in full, memory
// permitting. For long strings and fragmented columns, only queries with a cache miss count.
const minQueryCount = 2

// getFullLoadThreshold returns how many queries must miss the cache before the column is loaded in full: minQueryCount,
// plus one per 8 parts if fragmented.
func (r *columnReader) getFullLoadThreshold() int64 {
	const partsPerQuery = 8
	if r.isFragmented() {
		return minQueryCount + int64(len(r.table.parts)/partsPerQuery)
	}
	return minQueryCount
}

// isLoadedIncrementally reports whether a full load would stall a query that takes only a few rows. Such queries cache blocks
// instead. A narrow column has a higher limit, since reading it through blocks costs relatively more.
func (r *columnReader) isLoadedIncrementally() bool {
	limit := r.table.cache.readAheadBytes
	if r.layout.width <= maxNarrowWidth {
		limit *= 8
	}
	return r.estimateBytes() > limit
}

// isWorthFullLoad counts a take of rowCount rows, and reports whether the takes so far justify loading the full column.
func (r *columnReader) isWorthFullLoad(rowCount int) bool {
	if r.isLoadedIncrementally() {
		return 8*r.entry.takenRows.Add(int64(rowCount)) > int64(r.table.rows)
	}
	return r.layout.width <= maxNarrowWidth && !r.isFragmented() && r.countTakeQueries() >= minQueryCount
}

// Take sets out to the rows ids[i]-base, which may repeat and be in any order.
func (c *Column) Take(l *Lease, ids []uint32, base uint32, out *vector.Vector) error {
	if full := c.entry.full.get(); full != nil {
		gatherWithBase(out, &full.vector, ids, base)
		return nil
	}
	if len(ids) == 0 {
		out.ResetFor(c.Type, 0)
		return nil
	}
	r, err := l.getReader(c)
	if err != nil {
		return err
	}
	return r.take(ids, base, out)
}

func gatherWithBase(out, src *vector.Vector, ids []uint32, base uint32) {
	if base == 0 {
		out.Gather(src, ids)
		return
	}
	if src.Texts != nil {
		out.ResetTexts(src.Texts, len(ids))
	} else {
		out.ResetLike(src, len(ids))
	}
	switch {
	case src.Texts != nil && src.IDs == nil:
		for i, id := range ids {
			out.IDs[i] = id - base
		}
	case src.IDs != nil:
		gatherFrom(out.IDs, src.IDs, ids, base)
	case src.Ints != nil:
		gatherFrom(out.Ints, src.Ints, ids, base)
	case src.Floats != nil:
		gatherFrom(out.Floats, src.Floats, ids, base)
	case src.Bools != nil:
		gatherFrom(out.Bools, src.Bools, ids, base)
	case src.Strings != nil:
		gatherFrom(out.Strings, src.Strings, ids, base)
	default:
		gatherFrom(out.Values, src.Values, ids, base)
	}
	if src.Nulls != nil {
		if gatherFrom(out.MakeNulls(), src.Nulls, ids, base); !vector.AnyTrue(out.Nulls) {
			out.Nulls = nil
		}
	}
}

func gatherFrom[T any](dst, src []T, ids []uint32, base uint32) {
	dst = dst[:len(ids)]
	for i, id := range ids {
		dst[i] = src[id-base]
	}
}

// takeState is the scratch space of one take from blocks. Result row i is row offsets[i] of chunks[blocks[i]].
type takeState struct {
	blocks, offsets []uint32
	chunks          []*chunk // by block; uncachedBlock marks a cache miss
	touched         []uint32
	missing         []uint64 // for each cache miss: row<<32 | index in the result
	rows            []uint32
	fetches         []blockFetch
}

// blockFetch is the rows that a take needs from one uncached block.
type blockFetch struct {
	block      uint32
	missing    []uint64 // nil for a read-ahead
	rows       []uint32 // distinct, and relative to the start of the part
	loadBlock  bool     // load the whole block
	loadIfFree bool     // load the whole block if free memory allows
}

var (
	uncachedBlock = new(chunk)
	takeStatePool = sync.Pool{New: func() any { return new(takeState) }}
)

func (r *columnReader) take(ids []uint32, base uint32, out *vector.Vector) (err error) {
	s := r.chunks.Load()
	full := s.full.get()
	if full == nil && r.isShared(s) {
		if r.shouldLoadEagerly() {
			full, err = r.loadFull(s, admitByEvicting)
		} else if r.isWorthFullLoad(len(ids)) {
			full, err = r.loadFull(s, admitIfFree)
		}
	}
	if full == nil && err == nil {
		t := takeStatePool.Get().(*takeState)
		defer t.release()
		t.locateRows(r.layout, s, ids, base)
		if full, err = r.fetchMissing(s, t); full == nil && err == nil {
			return r.wrapDataError(t.gather(r.Column, out))
		}
	}
	if err == nil {
		gatherWithBase(out, &full.vector, ids, base)
	}
	return err
}

// countTakeQueries counts this query once in takeQueryCount, and returns the total.
func (r *columnReader) countTakeQueries() int64 {
	if !r.countedAsTaker.Load() && !r.countedAsTaker.Swap(true) {
		return r.entry.takeQueryCount.Add(1)
	}
	return r.entry.takeQueryCount.Load()
}

func (t *takeState) release() {
	for _, b := range t.touched {
		t.chunks[b] = nil
	}
	clear(t.fetches)
	takeStatePool.Put(t)
}

func (t *takeState) locateRows(l *layout, s *cachedChunks, ids []uint32, base uint32) {
	t.blocks, t.offsets = vector.Grow(t.blocks, len(ids)), vector.Grow(t.offsets, len(ids))
	t.touched, t.missing, t.fetches = t.touched[:0], t.missing[:0], t.fetches[:0]
	if len(t.chunks) < len(l.blocks) {
		t.chunks = make([]*chunk, len(l.blocks))
	}
	for i, id := range ids {
		row := id - base
		b := l.findBlock(row)
		if t.chunks[b] == nil {
			if t.chunks[b] = s.blocks[b].get(); t.chunks[b] == nil {
				t.chunks[b] = uncachedBlock
			}
			t.touched = append(t.touched, b)
		}
		if t.chunks[b] == uncachedBlock {
			t.missing = append(t.missing, uint64(row)<<32|uint64(i))
		}
		t.blocks[i], t.offsets[i] = b, row-l.blocks[b].first
	}
}

// groupByBlock groups the missing rows into one blockFetch per block.
func (t *takeState) groupByBlock(l *layout, parts []part) {
	slices.Sort(t.missing)
	t.rows = vector.Grow(t.rows, len(t.missing))
	for start, end := 0, 0; start < len(t.missing); start = end {
		f := blockFetch{block: t.blocks[uint32(t.missing[start])]}
		b := l.blocks[f.block]
		for ; end < len(t.missing) && uint32(t.missing[end]>>32) < b.end; end++ {
			t.rows[end] = uint32(t.missing[end]>>32) - uint32(parts[b.part].first)
		}
		f.missing, f.rows = t.missing[start:end], slices.Compact(t.rows[start:end])
		t.fetches = append(t.fetches, f)
	}
}

// fetchMissing reads the missing rows of t, individually or by block. If they cover much of the column, it loads and
// returns the full column instead.
func (r *columnReader) fetchMissing(s *cachedChunks, t *takeState) (full *chunk, err error) {
	if len(t.missing) == 0 {
		return nil, nil
	}
	narrow, isIncremental := r.isShared(s) && r.layout.width <= maxFullLoadWidth, r.isShared(s) && r.isLoadedIncrementally()
	if narrow && r.countTakeQueries() >= r.getFullLoadThreshold() && !isIncremental {
		if full, err = r.loadFull(s, admitIfFree); full != nil || err != nil {
			return full, err
		}
	}
	t.groupByBlock(r.layout, r.table.parts)
	var cost, loadedRows int64
	for i := range t.fetches {
		f := &t.fetches[i]
		takeCost, err := r.estimateTakeCost(f)
		if err != nil {
			return nil, err
		}
		// Ski-rental rule: load a block once the cumulative cost of takes from it approaches the cost of loading it.
		rows := int64(r.layout.blocks[f.block].rows())
		if f.loadBlock = 4*s.blocks[f.block].takeCost.Add(takeCost) >= 3*rows*r.layout.width; f.loadBlock {
			loadedRows += rows
		}
		// If the take decodes most pages anyway, the rest of the block is cheap.
		f.loadIfFree = narrow && (r.countTakeQueries() >= minQueryCount || 2*takeCost >= rows*r.layout.width)
		cost += takeCost
	}
	policy := admitIfFree
	if r.isShared(s) {
		policy = admitByEvicting
	}
	if isIncremental { // only this query's own loads bound its latency
		loadedRows += r.loadedRows.Load()
	} else {
		loadedRows += s.decodedRows.Load()
	}
	// Concatenating strings benefits only later queries, so it requires the shared cache.
	if 2*loadedRows > int64(r.table.rows) && (r.isShared(s) || getFixedWidth(r.Type.Arrow) > 0 && !r.table.inMemory) {
		if full, err = r.loadFull(s, policy); full != nil || err != nil {
			return full, err
		}
	}
	if narrow && isIncremental && r.countTakeQueries() > minQueryCount && !r.hasReadAhead.Swap(true) {
		r.addReadAhead(s, t)
	}
	threads := r.table.cache.threads
	if cost < smallColumnBytes/8 && !t.fetches[0].loadIfFree {
		threads = 1
	}
	starts := splitIntoRuns(len(t.fetches), len(t.fetches)/(2*threads)+1, func(i int) uint32 {
		return r.layout.blocks[t.fetches[i].block].part
	})
	return nil, parallel.For(r.lease.ctx, threads, len(starts)-1, func(_, task int) (err error) {
		for i := starts[task]; i < starts[task+1] && err == nil; i++ {
			err = cmp.Or(errs.CheckCanceled(r.lease.ctx), r.fetchBlock(s, t, &t.fetches[i], policy))
		}
		return err
	})
}

// splitIntoRuns returns the start of each run of up to maxLength indexes below count that have one part, followed by count.
// A run of blocks is one task, since they share the part's dictionary and boundary pages.
func splitIntoRuns(count, maxLength int, getPart func(i int) uint32) (starts []int) {
	for i := range count {
		if i == 0 || getPart(i) != getPart(i-1) || i-starts[len(starts)-1] >= maxLength {
			starts = append(starts, i)
		}
	}
	return append(starts, count)
}

func (r *columnReader) fetchBlock(s *cachedChunks, t *takeState, f *blockFetch, policy admissionPolicy) (err error) {
	var k *chunk
	if f.loadBlock {
		k, err = s.pool.getOrLoad(r.lease.ctx, &s.blocks[f.block].slot, policy, r.newBlockLoader(s, int(f.block)))
	} else if f.loadIfFree {
		k, err = s.pool.getOrLoad(r.lease.ctx, &s.blocks[f.block].slot, admitIfFree, r.newBlockLoader(s, int(f.block)))
	}
	if f.missing == nil {
		return err
	}
	if k == nil && err == nil {
		k, err = r.fetchRows(t, f)
	}
	t.chunks[f.block] = k
	return err
}

// addReadAhead adds fetches of other uncached blocks, up to readAheadBytes in all. Misses in several queries show that
// the takes are scattered, so later queries would load the remaining blocks one at a time.
func (r *columnReader) addReadAhead(s *cachedChunks, t *takeState) {
	remainingRows := r.table.cache.readAheadBytes / r.layout.width
	for _, f := range t.fetches {
		remainingRows -= int64(r.layout.blocks[f.block].rows())
	}
	for i := 0; i < len(s.blocks) && remainingRows > 0; i++ {
		if t.chunks[i] == nil && s.blocks[i].data.Load() == nil {
			t.fetches = append(t.fetches, blockFetch{block: uint32(i), loadIfFree: true})
			remainingRows -= int64(r.layout.blocks[i].rows())
		}
	}
}

// estimateTakeCost estimates the bytes decoded to fetch only f.rows.
func (r *columnReader) estimateTakeCost(f *blockFetch) (cost int64, err error) {
	b := r.layout.blocks[f.block]
	p := &r.table.parts[b.part]
	taker, ok := p.segment.(segment.RandomAccessSegment)
	field := p.bindings[r.position].field
	isComputed := p.bindings[r.position].compute != nil
	if field < 0 && !isComputed {
		return int64(len(f.rows)) * r.layout.width, nil
	}
	if !ok || isComputed {
		return int64(b.rows()) * r.layout.width, nil
	}
	rows, err := p.toPhysicalRows(r.lease.ctx, f.rows)
	if err != nil {
		return 0, err
	}
	err = r.withCursor(false, func(cursor *segment.Cursor) (err error) {
		cost, err = taker.TakeCost(r.lease.ctx, cursor, field, rows)
		return err
	})
	return max(cost, int64(len(rows))*r.layout.width), err
}

func (r *columnReader) fetchRows(t *takeState, f *blockFetch) (k *chunk, err error) {
	offset := uint32(0)
	for i, entry := range f.missing {
		if i > 0 && entry>>32 != f.missing[i-1]>>32 {
			offset++
		}
		t.offsets[uint32(entry)] = offset
	}
	err = r.withCursor(false, func(cursor *segment.Cursor) (err error) {
		k, err = r.takeRows(r.lease.ctx, cursor, &r.table.parts[r.layout.blocks[f.block].part], f.rows)
		return err
	})
	return k, err
}

func (t *takeState) gather(c *Column, out *vector.Vector) (err error) {
	chunks, offsets := t.chunks, t.offsets
	if single := chunks[t.touched[0]]; len(t.touched) == 1 && single.box == nil {
		out.Gather(&single.vector, offsets)
		return nil
	}
	switch out.ResetFor(c.Type, len(offsets)); out.PhysicalType {
	case vector.Boxed:
		for i, b := range t.blocks {
			if out.Values[i], err = chunks[b].box(int(offsets[i])); err != nil {
				return err
			}
		}
	case vector.Bools:
		for i, b := range t.blocks {
			out.Bools[i] = chunks[b].vector.Bools[offsets[i]]
		}
	case vector.Floats:
		for i, b := range t.blocks {
			out.Floats[i] = chunks[b].vector.Floats[offsets[i]]
		}
	case vector.Strings:
		for i, b := range t.blocks {
			out.Strings[i] = chunks[b].vector.Str(int(offsets[i]))
		}
	default:
		for i, b := range t.blocks {
			out.Ints[i] = chunks[b].vector.Ints[offsets[i]]
		}
	}
	if slices.ContainsFunc(t.touched, func(b uint32) bool { return chunks[b].vector.Nulls != nil }) {
		nulls := out.MakeNulls()
		for i, b := range t.blocks {
			from := chunks[b].vector.Nulls
			nulls[i] = from != nil && from[offsets[i]]
		}
	}
	return nil
}
