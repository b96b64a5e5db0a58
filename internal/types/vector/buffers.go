package vector

import (
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/value"
)

// maxRetainedElements is the capacity of the largest buffer that Release retains: a few batches.
const maxRetainedElements = 8192

// buffers is the memory that a vector may write to.
type buffers struct {
	nulls   []bool
	bools   []bool
	ints    []int64
	floats  []float64
	ids     []uint32
	strings []string
	values  []value.Value
}

// Grow returns a slice of length n with arbitrary content. It reuses buffer if that has enough capacity.
func Grow[T any](buffer []T, n int) []T {
	if n <= cap(buffer) {
		return buffer[:n]
	}
	return make([]T, n, max(n, 2*cap(buffer)))
}

// resizeBuffer returns the first n elements of *own, which it grows if necessary.
func resizeBuffer[T any](own *[]T, n int) []T {
	if n > cap(*own) {
		*own = Grow(*own, n)
	}
	return (*own)[:n]
}

// resizeNumbers is resizeBuffer for elements without pointers, whose large arrays need not be zeroed.
func resizeNumbers[T uint32 | int64 | float64](own *[]T, n int) []T {
	if n > cap(*own) {
		*own = alloc.Uninitialized[T](max(n, 2*cap(*own)))
	}
	return (*own)[:n]
}

// resetFields clears every field except the buffers.
func (v *Vector) resetFields(physicalType PhysicalType, n int) {
	v.PhysicalType, v.Len, v.Const, v.Sequential = physicalType, n, false, false
	v.Nulls, v.Bools, v.Ints, v.Floats, v.IDs, v.Strings, v.Values = nil, nil, nil, nil, nil, nil, nil
	v.Texts, v.Scale = nil, nil
}

// Reset makes v n writable rows of arbitrary content in its own buffers, with no nulls and no flags.
func (v *Vector) Reset(physicalType PhysicalType, n int) {
	v.resetFields(physicalType, n)
	switch physicalType {
	case Boxed:
		v.Values = resizeBuffer(&v.own.values, n)
	case Bools:
		v.Bools = resizeBuffer(&v.own.bools, n)
	case Ints, Rels, Ticks:
		v.Ints = resizeNumbers(&v.own.ints, n)
	case Floats:
		v.Floats = resizeNumbers(&v.own.floats, n)
	case Strings:
		v.Strings = resizeBuffer(&v.own.strings, n)
	case Nodes:
		v.IDs = resizeNumbers(&v.own.ids, n)
	}
}

// ResetFor is Reset with the physical type and Scale of t.
func (v *Vector) ResetFor(t value.Type, n int) {
	physicalType, scale := chooseLayout(t)
	v.Reset(physicalType, n)
	v.Scale = scale
}

// ResetLike is Reset with the physical type and Scale of other.
func (v *Vector) ResetLike(other *Vector, n int) {
	scale := other.Scale
	v.Reset(other.PhysicalType, n)
	v.Scale = scale
}

// ResetTexts makes v n rows that index texts. The caller writes the indexes to IDs.
func (v *Vector) ResetTexts(texts *Texts, n int) {
	v.resetFields(Strings, n)
	v.Texts, v.IDs = texts, resizeBuffer(&v.own.ids, n)
}

// MakeNulls returns v.Nulls. If that is nil, it first sets it to an all-false buffer of v's own.
func (v *Vector) MakeNulls() []bool {
	if v.Nulls == nil {
		v.Nulls = resizeBuffer(&v.own.nulls, v.StoredLen())
		clear(v.Nulls)
	}
	return v.Nulls
}

// Bytes returns the capacity of v's own buffers.
func (v *Vector) Bytes() int64 {
	o := &v.own
	return getCapacityBytes(o.nulls) + getCapacityBytes(o.bools) + getCapacityBytes(o.ints) + getCapacityBytes(o.floats) +
		getCapacityBytes(o.ids) +
		getCapacityBytes(o.strings) + getCapacityBytes(o.values)
}

func getCapacityBytes[T any](buffer []T) int64 {
	var element T
	return int64(cap(buffer)) * int64(unsafe.Sizeof(element))
}

// PayloadBytes returns the heap bytes that v's strings and boxed values reference. It excludes dictionaries, which are shared.
func (v *Vector) PayloadBytes() (bytes int64) {
	switch {
	case v.PhysicalType == Boxed:
		for _, x := range v.Values {
			bytes += x.Size()
		}
	case v.Texts == nil:
		for _, s := range v.Strings {
			bytes += int64(len(s))
		}
	case !v.Texts.Distinct:
		for i := range v.StoredLen() {
			bytes += int64(len(v.Str(i)))
		}
	}
	return bytes
}

// Release empties v and drops all its references, except to small buffers.
func (v *Vector) Release() {
	v.resetFields(Boxed, 0)
	o := &v.own
	o.nulls, o.bools = retainIfSmall(o.nulls), retainIfSmall(o.bools)
	o.ints, o.floats, o.ids = retainIfSmall(o.ints), retainIfSmall(o.floats), retainIfSmall(o.ids)
	o.strings, o.values = retainIfSmall(o.strings), retainIfSmall(o.values)
	clear(o.strings[:cap(o.strings)])
	clear(o.values[:cap(o.values)])
}

func retainIfSmall[T any](buffer []T) []T {
	if cap(buffer) > maxRetainedElements {
		return nil
	}
	return buffer
}
