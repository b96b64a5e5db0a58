package ipcfile

import (
	"context"
	"errors"
	"sync"
	"weak"

	"github.com/quivergraph/quiver/internal/storage"
)

// In a remote file, a request costs more than transferring a small batch. Batches of up to maxCoalescedSize bytes
// are therefore read in shared blocks, which overlap by that size so that each such batch is within one block.
const (
	blockSize        = 2 << 20
	maxCoalescedSize = 256 << 10
)

var errTruncated = errors.New("it is truncated")

func (f *file) containsRange(offset, length int64) bool {
	return offset >= 0 && length >= 0 && length <= f.Size()-offset
}

// allocateAligned returns size bytes that are aligned for any Arrow value: the allocator aligns whole words.
func allocateAligned(size int64) []byte { return make([]byte, size, (size+7)&^7) }

func (f *file) readRange(ctx context.Context, offset, length int64) ([]byte, error) {
	if !f.containsRange(offset, length) {
		return nil, errTruncated
	}
	data := allocateAligned(length)
	return data, f.ReadAt(ctx, data, offset)
}

// block is a prefetched range of a file.
type block struct {
	offset int64
	data   []byte
}

func (f *file) readBlock(ctx context.Context, offset, length int64) (*block, error) {
	data, err := f.readRange(ctx, offset, min(length, f.Size()-offset))
	return &block{offset, data}, err
}

// rangeReader reads ranges of a file, from the most recently prefetched block if possible.
type rangeReader struct {
	file  *file
	block *block
}

// prefetchRange fetches a range of a remote file in at most one request. bodySize is the size of the message that it belongs to.
func (r *rangeReader) prefetchRange(ctx context.Context, offset, length, bodySize int64) (err error) {
	f := r.file
	switch {
	case !storage.IsRemote(f.path) || length == 0 || !f.containsRange(offset, length) || r.isPrefetched(offset, length):
	case max(length, bodySize) > maxCoalescedSize:
		r.block, err = f.readBlock(ctx, offset, length)
	default:
		offset -= offset % blockSize
		cache, _ := f.blocks.LoadOrStore(offset, new(weakCache[block]))
		r.block, err = cache.(*weakCache[block]).getOrLoad(func() (*block, error) {
			return f.readBlock(ctx, offset, blockSize+maxCoalescedSize)
		})
	}
	if err != nil {
		r.block = nil
	}
	return err
}

func (r *rangeReader) isPrefetched(offset, length int64) bool {
	return r.block != nil && offset >= r.block.offset && length <= int64(len(r.block.data))-(offset-r.block.offset)
}

// readRange returns a copy of length bytes at offset.
func (r *rangeReader) readRange(ctx context.Context, offset, length int64) ([]byte, error) {
	if !r.isPrefetched(offset, length) {
		return r.file.readRange(ctx, offset, length)
	}
	data := allocateAligned(length)
	copy(data, r.block.data[offset-r.block.offset:])
	return data, nil
}

// weakCache shares one loaded value among its users, and lets it be garbage collected when they have all dropped it.
type weakCache[T any] struct {
	mutex sync.Mutex
	value weak.Pointer[T]
}

func (c *weakCache[T]) getOrLoad(load func() (*T, error)) (*T, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if value := c.value.Value(); value != nil {
		return value, nil
	}
	value, err := load()
	if err != nil {
		return nil, err
	}
	c.value = weak.Make(value)
	return value, nil
}
