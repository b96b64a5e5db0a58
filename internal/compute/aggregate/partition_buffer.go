package aggregate

import (
	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Moving a partition's hash table between cores' caches is expensive, so a worker buffers rows and adds them in bulk.
// These limits apply to the sum of one worker's buffers, and grow with the partitions: see flushIfFull.
const (
	maxBufferedRows  = 1 << 17
	maxBufferedBytes = 8 << 20
)

// chunk holds buffered rows for one partition: their keys, carried values and every call's arguments.
type chunk struct {
	columns        vector.Columns
	multiplicities multiplicityBuffer
	bytes          int64
}

// partitionBuffer holds one worker's pending rows for one partition.
type partitionBuffer struct {
	chunks []*chunk
	rows   int
	bytes  int64
	// partitionGroups is the number of groups that the partition had after the last flush.
	partitionGroups int
}

// scatter appends each row to the buffer of its partition, and flushes the buffers that are full.
func (g *Grouping) scatter(worker, n int, keys, carried []*vector.Vector, args [][]*vector.Vector, multiplicities []int64) error {
	w := &g.workers[worker]
	w.row = append(append(w.row[:0], w.router.partitionRows(g.partitioning, keys, n)...), carried...)
	for call, args := range args {
		if g.distincts[call] != nil {
			newRows, err := g.selectNewArguments(worker, call, n, keys, args[0])
			if err != nil {
				return err
			}
			args = w.maskDuplicates(call, args, newRows, n)
		}
		w.row = append(w.row, args...)
	}
	var bytes int64
	for partition := range w.buffers {
		b := &w.buffers[partition]
		if rows := w.router.getRows(partition); len(rows) > 0 {
			g.appendToBuffer(b, w.row, gatherSlice(&w.multiplicities, multiplicities, rows), rows)
		}
		if err := g.flushIfFull(w, partition); err != nil {
			return err
		}
		bytes += b.bytes
	}
	return w.meter.Set(bytes)
}

func (g *Grouping) appendToBuffer(b *partitionBuffer, columns []*vector.Vector, multiplicities []int64, rows []uint32) {
	if len(b.chunks) == 0 || b.chunks[len(b.chunks)-1].columns.Len+len(rows) > vector.ChunkRows {
		c, ok := g.chunkPool.Get().(*chunk)
		if !ok {
			c = new(chunk)
		}
		b.chunks = append(b.chunks, c)
	}
	c := b.chunks[len(b.chunks)-1]
	c.multiplicities.put(c.columns.Len, multiplicities)
	c.columns.Append(columns, rows, len(rows))
	bytes := c.columns.Bytes(0) + c.multiplicities.Bytes(0)
	b.rows, b.bytes, c.bytes = b.rows+len(rows), b.bytes+bytes-c.bytes, bytes
}

// flushIfFull flushes a full buffer if its partition is unlocked. It waits for the lock only at twice the size limit.
func (g *Grouping) flushIfFull(w *worker, partition int) error {
	b, lock, partitions := &w.buffers[partition], &g.partitioning.locks[partition], len(g.partitions)
	// A flush loads the partition into the cache, so it must add a number of rows in proportion to the partition's size.
	growth := max(1, b.partitionGroups*partitions/len(g.workers)/maxBufferedRows)
	switch excess := max(b.rows*partitions/maxBufferedRows, int(b.bytes)*partitions/maxBufferedBytes) / growth; {
	case excess > 1:
		lock.Lock()
	case excess == 0 || !lock.TryLock():
		return nil
	}
	defer lock.Unlock()
	err := g.flushBuffer(w, b, g.partitions[partition])
	b.partitionGroups = g.partitions[partition].groups
	return err
}

// flushBuffer adds the rows of b to the partition s, using w's scratch space.
func (g *Grouping) flushBuffer(w *worker, b *partitionBuffer, s *shard) error {
	defer g.releaseBuffer(b)
	keys, carried := len(g.partitioning.keys), len(g.spec.Carried)
	for _, c := range b.chunks {
		n, columns := c.columns.Len, c.columns.Vectors
		groups, err := s.findOrCreateGroups(n, columns[:keys], columns[keys:keys+carried])
		if err != nil {
			return err
		}
		args := columns[keys+carried:]
		for call := range g.spec.Calls {
			count := len(g.spec.Calls[call].Args)
			if err := g.accumulate(w, s, call, n, groups, c.multiplicities.all(n), args[:count], nil); err != nil {
				return err
			}
			args = args[count:]
		}
	}
	return s.reserveMemory(s.groups, 0)
}

func (g *Grouping) releaseBuffer(b *partitionBuffer) {
	for _, c := range b.chunks {
		c.columns.Release()
		c.multiplicities.Release()
		c.bytes = 0
		g.chunkPool.Put(c)
	}
	clear(b.chunks)
	*b = partitionBuffer{chunks: b.chunks[:0]}
}

// multiplicityBuffer holds row multiplicities. Rows past its end have multiplicity 1.
type multiplicityBuffer struct{ alloc.Buffer[int64] }

// put records the multiplicities, which may be nil, of the rows from firstRow on.
func (l *multiplicityBuffer) put(firstRow int, multiplicities []int64) {
	if multiplicities != nil {
		l.pad(firstRow)
		copy(l.Resize(firstRow + len(multiplicities))[firstRow:], multiplicities)
	}
}

func (l *multiplicityBuffer) pad(n int) {
	oldLen := len(l.Buffer)
	vector.Fill(l.Resize(n)[oldLen:], 1)
}

func (l *multiplicityBuffer) at(row uint32) int64 {
	if int(row) < len(l.Buffer) {
		return l.Buffer[row]
	}
	return 1
}

// all returns the multiplicities of all n rows, or nil if none was recorded.
func (l *multiplicityBuffer) all(n int) []int64 {
	if len(l.Buffer) == 0 {
		return nil
	}
	l.pad(n)
	return l.Buffer
}
