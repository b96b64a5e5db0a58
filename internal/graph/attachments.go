package graph

import "sync"

// Attachments holds state that other packages keep for the lifetime of a snapshot or an engine, with one value of each type.
// The zero value is empty. It is safe for concurrent use.
type Attachments struct {
	values sync.Map // *T by (*T)(nil)
}

// GetAttachment returns the T in a, which starts as the zero value. T synchronizes its own fields.
// If *T has a method Close(), a.Close calls it.
func GetAttachment[T any](a *Attachments) *T {
	stored, ok := a.values.Load((*T)(nil))
	if !ok {
		stored, _ = a.values.LoadOrStore((*T)(nil), new(T))
	}
	return stored.(*T)
}

// Close closes and removes every value.
func (a *Attachments) Close() {
	for _, stored := range a.values.Range {
		if closer, ok := stored.(interface{ Close() }); ok {
			closer.Close()
		}
	}
	a.values.Clear()
}
