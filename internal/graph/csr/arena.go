package csr

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
)

// Padding bounds unused capacity: at most 1/Padding of an array's entries.
const Padding = 256

// Arena allocates the arrays of one index and charges them to an account. It is safe for concurrent use.
type Arena struct {
	Memory   *budget.Account
	Consumer string // names the index in the memory limit's error
	// Pooled recycles arrays through a pool, since page faults on new memory cost more than filling it. It suits short-lived
	// indexes: those of one query, or of a table that changes often.
	Pooled bool

	mu         sync.Mutex
	used, free [][]uint32
}

// NewSibling returns an empty arena with the same settings.
func (a *Arena) NewSibling() *Arena {
	return &Arena{Memory: a.Memory, Consumer: a.Consumer, Pooled: a.Pooled}
}

// Alloc returns n uninitialized values.
func (a *Arena) Alloc(n int) ([]uint32, error) {
	array, err := a.acquire(max(n, 1))
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.used = append(a.used, array)
	return array[:n], nil
}

func (a *Arena) acquire(n int) ([]uint32, error) {
	if a.Pooled {
		n = alloc.PooledLength(n)
	}
	if array := a.takeFree(n); array != nil {
		return array, nil
	}
	if !a.Memory.TryGrow(4 * int64(n)) {
		a.releaseFree()
		if err := a.Memory.Grow(4*int64(n), a.Consumer); err != nil {
			return nil, err
		}
	}
	if a.Pooled {
		return alloc.AcquirePooled(n), nil
	}
	return alloc.Uninitialized[uint32](n), nil
}

func (a *Arena) takeFree(n int) []uint32 {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.free, func(array []uint32) bool { return len(array) >= n && len(array)-n <= len(array)/Padding })
	if i < 0 {
		return nil
	}
	array := a.free[i]
	a.free = slices.Delete(a.free, i, i+1)
	return array
}

// freeAllExcept makes every array that is not in live available to Alloc again.
func (a *Arena) freeAllExcept(live ...[]uint32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.used = slices.DeleteFunc(a.used, func(array []uint32) bool {
		dead := !slices.ContainsFunc(live, func(other []uint32) bool { return unsafe.SliceData(other) == &array[0] })
		if dead {
			a.free = append(a.free, array)
		}
		return dead
	})
}

// releaseFree releases the arrays that are not in use.
func (a *Arena) releaseFree() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, array := range a.free {
		a.Memory.Shrink(4 * int64(len(array)))
		if a.Pooled {
			alloc.ReleasePooled(array)
		}
	}
	a.free = nil
}

// Close releases every array.
func (a *Arena) Close() {
	a.freeAllExcept()
	a.releaseFree()
}
