package storage

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/clockcache"
)

// maxCachedHandles is the maximum number of file descriptors that a Store keeps open between reads.
const maxCachedHandles = 256

// handle is a reference-counted file descriptor, shared by its File and the reads in progress.
type handle struct {
	file      *os.File
	refCount  atomic.Int32
	wasViewed atomic.Bool
	mapOnce   sync.Once
	mapping   []byte
}

func (h *handle) release() {
	if h.refCount.Add(-1) == 0 {
		unmapFile(h.mapping)
		h.file.Close()
	}
}

// getMapping returns nil on the first call: mmap is faster than pread only if the descriptor stays open for further reads.
func (h *handle) getMapping(size int64) []byte {
	if !h.wasViewed.Swap(true) {
		return nil
	}
	h.mapOnce.Do(func() { h.mapping = mapFile(h.file, size) })
	return h.mapping
}

// checkVersion returns an errs.Stale error unless the descriptor still reads the version that pinned describes.
func (h *handle) checkVersion(pinned Info) error {
	stat, err := h.file.Stat()
	if err != nil {
		return newLocalError(pinned.Path, err)
	}
	if stat.Size() != pinned.Size {
		return newChangedError(pinned.Path)
	}
	if pinned.Stamp == "" || pinned.Stamp == formatStamp(stat) {
		return nil
	}
	// Replacing or deleting an open file updates its change time, but the descriptor still reads the pinned content.
	if strings.HasPrefix(pinned.Stamp, formatStampPrefix(stat)) {
		if current, err := os.Stat(pinned.Path); err != nil || !os.SameFile(current, stat) {
			return nil
		}
	}
	return newChangedError(pinned.Path)
}

// acquireHandle returns the file's descriptor, and opens it if it is not cached. The caller releases it.
func (f *File) acquireHandle() (*handle, error) {
	f.cacheEntry.Touch()
	f.mutex.Lock()
	h := f.handle
	if h != nil {
		h.refCount.Add(1)
	}
	f.mutex.Unlock()
	if h != nil {
		return h, nil
	}
	if f.closed.Load() {
		return nil, f.newClosedError()
	}
	file, err := os.Open(f.info.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, NewMissingFileError(f.info.Path)
	} else if err != nil {
		return nil, newLocalError(f.info.Path, err)
	}
	h = &handle{file: file}
	h.refCount.Store(1)
	if err := h.checkVersion(f.info); err != nil {
		h.release()
		return nil, err
	}
	f.store.handles.add(f, h)
	return h, nil
}

// swapHandle makes h, which may be nil, the cached descriptor of f.
func (f *File) swapHandle(h *handle) {
	f.mutex.Lock()
	previous := f.handle
	f.handle = h
	f.mutex.Unlock()
	if previous != nil {
		previous.release()
	}
}

// handleCache tracks the files that have a cached descriptor.
type handleCache struct {
	mutex sync.Mutex
	files clockcache.Ring[*File]
}

// add caches h for f, unless a concurrent call has closed f or cached another descriptor.
func (c *handleCache) add(f *File, h *handle) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if f.closed.Load() || c.files.Contains(&f.cacheEntry) {
		return
	}
	if c.files.Len() == maxCachedHandles {
		evicted, _ := c.files.Evict()
		evicted.swapHandle(nil)
	}
	h.refCount.Add(1)
	f.swapHandle(h)
	c.files.Insert(&f.cacheEntry, f)
}

func (c *handleCache) remove(f *File) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.files.Remove(&f.cacheEntry) {
		f.swapHandle(nil)
	}
}
