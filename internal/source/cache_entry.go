package source

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/format/segment"
)

const (
	blockRows         = 1 << 16
	blockBytes        = 4 << 20
	maxNarrowWidth    = 48  // bytes per row up to which a column is fully loaded on its second use
	maxFullLoadWidth  = 512 // bytes per row above which a column is cached only in blocks
	smallColumnBytes  = 1 << 20
	partOverheadBytes = 32 << 10 // the fixed cost of reading a part, in decoded bytes
)

// cachedChunks is the data of one column in one pool: the full column as one vector, or individual blocks.
type cachedChunks struct {
	pool        *chunkPool
	full, index slot
	blocks      []blockSlot
	decodedRows atomic.Int64 // rows decoded into blocks since the last full load
}

type blockSlot struct {
	slot
	takeCost atomic.Int64 // the cumulative cost of takes from the block since it was last loaded
}

// cacheEntry is the cached state of a column's content, shared by all tables with equal content. It references no file.
type cacheEntry struct {
	cachedChunks
	key        xxh3.Uint128
	refs       int // the cache's lock guards it
	spans      []span
	zones      Derived[zoneMap]
	partBounds Derived[[]valueRange]

	layoutMu sync.Mutex
	layout   atomic.Pointer[layout]
	// predecessor is the same column before a refresh, from which unchanged rows are copied.
	predecessor    atomic.Pointer[cacheEntry]
	takeQueryCount atomic.Int64 // queries that have taken rows since the last full load: see minQueryCount
	takenRows      atomic.Int64 // rows taken since the last full load, if the column is loaded incrementally
	peakLoadBytes  atomic.Int64 // the memory that the last full load needed, so that a retry fails early
	indexRequested atomic.Bool  // Column.Index has been called
	inPlace        atomic.Bool  // the column stays in the caller's batches, since a copy would gain nothing
}

// span describes a part, and outlives the part's table.
type span struct {
	content     xxh3.Uint128
	deletions   *deletionVector
	first, rows int
}

func (s *span) appendContent(key []byte) []byte {
	bytes := s.content.Bytes()
	return append(key, bytes[:]...)
}

// layout divides a column into blocks, the unit of reading and caching. No block crosses a part boundary.
type layout struct {
	width         int64 // estimated bytes per row
	blocks        []block
	blockByStride []uint32 // the block of every 1<<strideShift-th row
}

const strideShift = 8

type block struct{ part, first, end uint32 }

func (b block) rows() int { return int(b.end - b.first) }

func (l *layout) findBlock(row uint32) uint32 {
	b := l.blockByStride[row>>strideShift]
	for l.blocks[b].end <= row {
		b++
	}
	return b
}

// initLayout returns the entry's layout, computing it from width (bytes per row) on the first call.
func (s *cacheEntry) initLayout(width int64) *layout {
	s.layoutMu.Lock()
	defer s.layoutMu.Unlock()
	if l := s.layout.Load(); l != nil {
		return l
	}
	l := &layout{width: width}
	maxRows := int(min(blockRows, max(blockBytes/width, 1)))
	for i, p := range s.spans {
		for k, n := 0, (p.rows+maxRows-1)/maxRows; k < n; k++ {
			b := block{uint32(i), uint32(p.first + p.rows*k/n), uint32(p.first + p.rows*(k+1)/n)}
			for len(l.blockByStride)<<strideShift < int(b.end) {
				l.blockByStride = append(l.blockByStride, uint32(len(l.blocks)))
			}
			l.blocks = append(l.blocks, b)
		}
	}
	s.blocks = make([]blockSlot, len(l.blocks))
	s.layout.Store(l)
	return l
}

// attachCacheEntries assigns each column its cache entry, and transfers the decoded data of previous, which may be nil.
func (t *Table) attachCacheEntries(previous *Table) {
	var id, key []byte
	for i, c := range t.columns {
		spans := make([]span, len(t.parts))
		key = fmt.Appendln(key[:0], formatTypeID(c.Type))
		for k := range t.parts {
			p := &t.parts[k]
			id = p.appendID(id[:0], i)
			spans[k] = span{xxh3.Hash128(id), p.deletions, p.first, p.rows}
			key = append(append(spans[k].appendContent(key), p.deletions.getID()...), 0)
		}
		var isNew bool
		c.entry, isNew = t.cache.acquire(xxh3.Hash128(key), spans)
		if !isNew || previous == nil || previous.cache != t.cache || previous.borrowed {
			continue
		}
		if old := previous.Column(c.Name); old != nil && formatTypeID(old.Type) == formatTypeID(c.Type) {
			t.cache.inherit(c.entry, old.entry)
		}
	}
}

func (c *Cache) acquire(key xxh3.Uint128, spans []span) (s *cacheEntry, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s = c.entries[key]; s == nil {
		s, isNew = &cacheEntry{pool: &c.pool, key: key, spans: spans}, true
		c.entries[key] = s
	}
	s.refs++
	return s, isNew
}

func (c *Cache) release(s *cacheEntry) {
	if s == nil || s.spans == nil {
		return
	}
	c.mu.Lock()
	s.refs--
	unused := s.refs == 0
	if unused {
		delete(c.entries, s.key)
	}
	c.mu.Unlock()
	if unused {
		s.pool.drop(&s.full)
		s.pool.drop(&s.index)
		s.pool.drop(&s.zones.slot)
		s.pool.drop(&s.partBounds.slot)
		s.dropBlocks()
		c.release(s.predecessor.Swap(nil))
	}
}

func (s *cachedChunks) dropBlocks() {
	for i := range s.blocks {
		s.pool.drop(&s.blocks[i].slot)
	}
}

// indexSpansByContent maps each content hash to the index of a span that has it.
func (s *cacheEntry) indexSpansByContent() map[xxh3.Uint128]int {
	spans := make(map[xxh3.Uint128]int, len(s.spans))
	for i, p := range s.spans {
		spans[p.content] = i
	}
	return spans
}

// inherit moves the blocks of unchanged parts from old to s, and makes a fully loaded old the predecessor of s.
func (c *Cache) inherit(s, old *cacheEntry) {
	before := old.layout.Load()
	if before == nil {
		return
	}
	spans, shared := old.indexSpansByContent(), 0
	for _, p := range s.spans {
		if _, ok := spans[p.content]; ok {
			shared += p.rows
		}
	}
	if shared == 0 {
		return
	}
	if last := s.spans[len(s.spans)-1]; 8*shared >= last.first+last.rows { // otherwise the old width is a poor estimate
		for i, b := range s.initLayout(before.width).blocks {
			p := s.spans[b.part]
			if k, ok := spans[p.content]; ok && old.spans[k].deletions.getID() == p.deletions.getID() {
				oldIndex := before.findBlock(b.first - uint32(p.first) + uint32(old.spans[k].first))
				if oldBlock := before.blocks[oldIndex]; oldBlock.rows() == b.rows() &&
					int(oldBlock.first)-old.spans[k].first == int(b.first)-p.first {
					c.pool.move(&old.blocks[oldIndex].slot, &s.blocks[i].slot)
				}
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if old.full.data.Load() == nil {
		old = old.predecessor.Load()
	}
	if old != nil && old != s && old.refs > 0 && old.full.data.Load() != nil {
		old.refs++
		s.predecessor.Store(old)
	}
}

// getLayout returns the column's block layout. The first call may sample rows to estimate their width.
func (c *Column) getLayout(ctx context.Context) (*layout, error) {
	if l := c.entry.layout.Load(); l != nil {
		return l, nil
	}
	width, err := c.estimateWidth(ctx)
	if err != nil {
		return nil, err
	}
	return c.entry.initLayout(width), nil
}

func (c *Column) estimateWidth(ctx context.Context) (int64, error) {
	if width := getFixedWidth(c.Type.Arrow); width > 0 {
		return width, nil
	}
	if err := c.ensureSizeEstimate(ctx); err != nil {
		return 0, err
	}
	var bytes, rows int64
	var unknown *part
	for i := range c.table.parts {
		p := &c.table.parts[i]
		if p.bindings[c.position].compute != nil {
			unknown = p
		} else if field := p.bindings[c.position].field; field >= 0 {
			if size := p.segment.EstimateSize(field); size > 0 {
				bytes, rows = bytes+size, rows+int64(p.segment.RowCount())
			} else if unknown == nil || p.rows > unknown.rows {
				unknown = p
			}
		}
	}
	if rows == 0 && unknown != nil {
		return c.sampleWidth(ctx, unknown)
	}
	return max(bytes/max(rows, 1), 8), nil
}

// sampleWidth estimates bytes per row from evenly spaced rows of p, and stops early if they are large.
func (c *Column) sampleWidth(ctx context.Context, p *part) (int64, error) {
	cursor := segment.Cursor{Memory: c.table.cache.budget.Open()}
	defer cursor.Close()
	var bytes, rows int64
	for n := 1; n <= 16 && bytes < smallColumnBytes/16; n *= 4 {
		sample := make([]uint32, min(n, p.rows))
		for i := range sample {
			sample[i] = uint32((2*i + 1) * p.rows / (2 * len(sample)))
		}
		read, err := c.takeRows(ctx, &cursor, p, sample)
		if err != nil {
			return 0, err
		}
		bytes, rows = bytes+read.bytes, rows+int64(len(sample))
	}
	return max(bytes/rows, 8), nil
}

// getFixedWidth returns the bytes that each decoded value of a type takes, or 0 if that varies.
func getFixedWidth(t arrow.DataType) int64 {
	switch t := t.(type) {
	case *arrow.FixedSizeListType:
		if item, ok := t.Elem().(arrow.FixedWidthDataType); ok {
			return max(int64(t.Len())*int64(item.BitWidth())/8, 1)
		}
	case *arrow.BooleanType, *arrow.NullType:
		return 1
	case arrow.FixedWidthDataType:
		return max(int64(t.BitWidth())/8, 8)
	}
	return 0
}
