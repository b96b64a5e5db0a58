package parallel

import (
	"context"
	"sync/atomic"
)

// Once is a lazily built value. A failed or canceled build is not cached: the next caller retries it.
type Once[T any] struct {
	mutex Mutex
	value atomic.Pointer[T]
}

// Peek returns the value, or nil if it is not built.
func (o *Once[T]) Peek() *T { return o.value.Load() }

// Get returns the value, and calls build if it is not built. Concurrent callers wait for that call.
func (o *Once[T]) Get(ctx context.Context, build func() (*T, error)) (*T, error) {
	if value := o.Peek(); value != nil {
		return value, nil
	}
	if err := o.mutex.Lock(ctx); err != nil {
		return nil, err
	}
	defer o.mutex.Unlock()
	if value := o.Peek(); value != nil {
		return value, nil
	}
	value, err := build()
	if err != nil {
		return nil, err
	}
	o.value.Store(value)
	return value, nil
}
