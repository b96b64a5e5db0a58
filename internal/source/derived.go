package source

// Derived holds a value that is computed from a table on first use. The column cache charges and evicts it like a column.
type Derived[T any] struct{ slot slot }

// Peek returns the value, or nil if it is not cached.
func (d *Derived[T]) Peek() *T {
	if k := d.slot.get(); k != nil {
		return k.derived.(*T)
	}
	return nil
}

// Get returns the value, and calls build if it is not cached. It returns nil if the cache of t does not admit that many bytes.
func (d *Derived[T]) Get(l *Lease, t *Table, bytes int64, build func() (*T, error)) (*T, error) {
	if cached := d.Peek(); cached != nil {
		return cached, nil
	}
	k, err := t.cache.pool.getOrLoad(l.ctx, &d.slot, admitByEvicting, func(res *reservation) (*chunk, error) {
		if err := res.grow(bytes); err != nil {
			return nil, err
		}
		built, err := build()
		return &chunk{derived: built, bytes: bytes}, err
	})
	if k == nil {
		return nil, err
	}
	return k.derived.(*T), nil
}

// Drop evicts the value from the cache of t.
func (d *Derived[T]) Drop(t *Table) { t.cache.pool.drop(&d.slot) }

// CacheLimit returns the capacity in bytes of the table's column cache.
func (t *Table) CacheLimit() int64 { return t.cache.limit }
