package datafile

import (
	"context"
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/storage"
)

// span is a range of rows, values or bytes.
type span = codec.Span

// coalescing configures how byte ranges are merged into reads.
type coalescing struct {
	maxGapBytes  int // the most unneeded bytes that still cost less than another read
	maxReadBytes int // the maximum size of one merged read
	concurrency  int // the number of concurrent reads
}

var (
	localReads  = coalescing{maxGapBytes: 4 << 10, maxReadBytes: 128 << 10, concurrency: 1} // a window stays in the processor's cache
	remoteReads = coalescing{maxGapBytes: 256 << 10, maxReadBytes: 2 << 20, concurrency: 8}
)

// reader is the state of one read of one file, with scratch space that is pooled between reads.
type reader struct {
	ctx     context.Context
	owner   *File
	file    *storage.File
	mapping []byte // the whole file, if it is memory-mapped
	coalescing

	buffer                   []byte
	windows                  []window
	inPage, inChunk, extents []span
	slots                    []span
	selected                 []int
	block                    codec.Block
	rep, def, indices, ends  codec.Values
}

// window is one merged read, which covers the extents before index end.
type window struct {
	span
	end, bufferOffset int // bufferOffset is the window's position in reader.buffer
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func newReader(ctx context.Context, owner *File, file *storage.File) *reader {
	r := readers.Get().(*reader)
	r.ctx, r.owner, r.file, r.coalescing = ctx, owner, file, localReads
	if storage.IsRemote(owner.Path) {
		r.coalescing = remoteReads
	}
	return r
}

func (r *reader) close() {
	r.ctx, r.owner, r.file, r.mapping = nil, nil, nil, nil
	clear(r.block.Buffers[:cap(r.block.Buffers)])
	readers.Put(r)
}

// forEachExtent calls visit with the bytes of each extent, in order. They are valid only during the call, which must not use r to read.
func (r *reader) forEachExtent(extents []span, visit func(i int, data []byte) error) error {
	if r.mapping != nil {
		return r.forEachExtentIn(r.mapping, extents, visit)
	}
	for next := 0; next < len(extents); {
		if err := r.fetch(extents, next); err != nil {
			return err
		}
		for _, w := range r.windows {
			for ; next < w.end; next++ {
				e := extents[next]
				if err := visit(next, r.buffer[w.bufferOffset+e.From-w.From:][:e.Len():e.Len()]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *reader) forEachExtentIn(data []byte, extents []span, visit func(i int, data []byte) error) error {
	for i, e := range extents {
		if i%64 == 63 {
			if err := errs.CheckCanceled(r.ctx); err != nil {
				return err
			}
		}
		if err := visit(i, data[e.From:e.To:e.To]); err != nil {
			return err
		}
	}
	return nil
}

// fetch reads the next few windows, starting with extent next, into the buffer.
func (r *reader) fetch(extents []span, next int) error {
	r.windows = r.windows[:0]
	size := 0
	for next < len(extents) && len(r.windows) < r.concurrency {
		w := window{span: extents[next], end: next + 1, bufferOffset: size}
		for _, e := range extents[w.end:] {
			if e.From < w.From || e.From > w.To+r.maxGapBytes || e.To > w.From+r.maxReadBytes {
				break
			}
			w.To, w.end = max(w.To, e.To), w.end+1
		}
		r.windows, next, size = append(r.windows, w), w.end, size+w.Len()
	}
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	if len(r.windows) == 1 {
		return r.file.ReadAt(r.ctx, r.buffer, int64(r.windows[0].From))
	}
	return parallel.For(r.ctx, r.concurrency, len(r.windows), func(_, i int) error {
		w := r.windows[i]
		return r.file.ReadAt(r.ctx, r.buffer[w.bufferOffset:][:w.Len()], int64(w.From))
	})
}

// copyTo fills dst with the bytes of extents. Extents of at least one window are read directly into it.
func (r *reader) copyTo(dst []byte, extents []span) error {
	for len(extents) > 0 {
		shortCount := 0
		for shortCount < len(extents) && extents[shortCount].Len() < r.maxReadBytes {
			shortCount++
		}
		err := r.forEachExtent(extents[:shortCount], func(_ int, data []byte) error {
			dst = dst[copy(dst, data):]
			return nil
		})
		if err != nil || shortCount == len(extents) {
			return err
		}
		long := extents[shortCount]
		if err := r.readLong(dst[:long.Len()], long.From); err != nil {
			return err
		}
		dst, extents = dst[long.Len():], extents[shortCount+1:]
	}
	return nil
}

func (r *reader) readLong(dst []byte, position int) error {
	const partBytes = 4 << 20
	return parallel.For(r.ctx, r.concurrency, (len(dst)+partBytes-1)/partBytes, func(_, i int) error {
		return r.file.ReadAt(r.ctx, dst[i*partBytes:min((i+1)*partBytes, len(dst))], int64(position+i*partBytes))
	})
}

// load returns copies of the given buffers.
func (r *reader) load(buffers ...span) ([][]byte, error) {
	loaded := make([][]byte, len(buffers))
	return loaded, r.forEachExtent(buffers, func(i int, data []byte) error {
		loaded[i] = slices.Clone(data)
		return nil
	})
}

// clipSpans appends to dst the parts of spans in [from, to), relative to from. It also returns the spans that extend past to.
func clipSpans(dst, spans []span, from, to int) (clipped, rest []span) {
	for len(spans) > 0 && spans[0].From < to {
		s := spans[0]
		if s.To > from {
			dst = append(dst, span{From: max(s.From, from) - from, To: min(s.To, to) - from})
		}
		if s.To > to {
			break
		}
		spans = spans[1:]
	}
	return dst, spans
}

// searchStarts returns the index i >= from for which starts[i] <= row < starts[i+1], by binary search.
func searchStarts(starts []int, from, row int) int {
	for n := len(starts) - 1 - from; n > 1; {
		half := n / 2
		from += half & ((starts[from+half] - row - 1) >> 63) // no branch to mispredict
		n -= half
	}
	return from
}
