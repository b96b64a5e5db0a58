package value

import (
	"math"
	"slices"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// MaxDepth is the maximum nesting depth of lists and maps: see CheckNesting.
const MaxDepth = 1000

// SizeBytes is the size of one Value in a slice.
const SizeBytes = int64(unsafe.Sizeof(Value{}))

// A list or map keeps its length in the low half of bits, its size in the high half, and its depth in aux.
// Size and CheckNesting therefore never traverse a value, which shared parts can make exponentially large.
const (
	sizeUnit       = 8
	maxSize        = math.MaxUint32 * sizeUnit
	float32Flag    = 1 << 31 // in aux: ptr holds float32s
	columnViewFlag = 1 << 30 // in aux: ptr is a Column, and the high half of bits is the offset of the first item in it
	unboxedFlags   = float32Flag | columnViewFlag
)

// Entries is the content of a Map. The keys are sorted and distinct.
type Entries struct {
	Keys   []string
	Values []Value
}

// PathData is the content of a Path, which has one more node than relationships.
type PathData struct {
	Nodes []uint32
	Rels  []int64
}

// Column stores the items of many lists contiguously and unboxed. It is immutable, and no item is a list or a map.
type Column struct {
	Items interface{ Value(i int) Value }
	Width int64 // average item size in bytes
}

// List boxes the items [from, to) without copying them.
func (c *Column) List(from, to int) Value {
	return Value{kind: List, ptr: unsafe.Pointer(c), bits: uint64(from)<<32 | uint64(to-from), aux: columnViewFlag | 1}
}

// Column returns the Column that a List views and its offset there, or nil if v is not such a view.
func (v Value) Column() (c *Column, from int) {
	if v.kind != List || v.aux&columnViewFlag == 0 {
		return nil, 0
	}
	return (*Column)(v.ptr), int(v.bits >> 32)
}

func newContainer(kind Kind, ptr unsafe.Pointer, items []Value) Value {
	size, depth := int64(len(items))*SizeBytes, uint32(0)
	for i := range items {
		if item := &items[i]; item.ptr != nil {
			size = min(size+item.Size(), maxSize)
			depth = max(depth, item.depth())
		}
	}
	return Value{kind: kind, ptr: ptr, bits: packLengthAndSize(len(items), size), aux: min(depth, MaxDepth) + 1}
}

func packLengthAndSize(length int, size int64) uint64 {
	return uint64((min(size, maxSize)+sizeUnit-1)/sizeUnit)<<32 | uint64(length)
}

func (v Value) depth() uint32 {
	if v.kind == List || v.kind == Map {
		return v.aux &^ unboxedFlags
	}
	return 0
}

// CheckNesting returns an error for a list or map that is too deep or too large to traverse. It takes constant time. Code that nests
// values an unbounded number of times must call it on the result.
func CheckNesting(v Value) error {
	if v.depth() > MaxDepth {
		return errs.New(errs.Limit, "lists and maps may nest at most %d deep", MaxDepth)
	}
	if v.Size() >= maxSize {
		return errs.New(errs.Limit, "a list or map may hold at most 32 GiB, counting its repeated parts")
	}
	return nil
}

// Size estimates the heap bytes that v references, in constant time. Shared parts count once per occurrence.
func (v Value) Size() int64 {
	switch v.kind {
	case String, Bytes:
		return int64(v.bits)
	case List:
		if v.aux&columnViewFlag != 0 {
			return int64(v.Len()) * (*Column)(v.ptr).Width
		}
		return int64(v.bits>>32) * sizeUnit
	case Map:
		return int64(v.bits>>32)*sizeUnit + int64(unsafe.Sizeof(Entries{}))
	case Path:
		return int64(unsafe.Sizeof(PathData{})) + 12*int64(len((*PathData)(v.ptr).Nodes))
	case Point:
		return int64(unsafe.Sizeof(PointData{}))
	case Decimal:
		if v.ptr != nil {
			return 64 + int64((*bigDecimal)(v.ptr).unscaled.BitLen()/8)
		}
	case Duration:
		if v.ptr != nil {
			return 64
		}
	}
	return 0
}

// OfList boxes items without copying them. They must not change afterwards.
func OfList(items []Value) Value {
	return newContainer(List, unsafe.Pointer(unsafe.SliceData(items)), items)
}

// OfFloat32s boxes a packed list of Floats without copying it.
func OfFloat32s(items []float32) Value {
	return Value{
		kind: List, ptr: unsafe.Pointer(unsafe.SliceData(items)), bits: packLengthAndSize(len(items), 4*int64(len(items))),
		aux: float32Flag | 1,
	}
}

// Len returns the number of items in a List or entries in a Map.
func (v Value) Len() int { return int(uint32(v.bits)) }

// Float32s returns the items of a packed List.
func (v Value) Float32s() ([]float32, bool) {
	if v.kind != List || v.aux&float32Flag == 0 {
		return nil, false
	}
	return unsafe.Slice((*float32)(v.ptr), v.Len()), true
}

// At returns one item of a List.
func (v Value) At(i int) Value {
	switch {
	case v.aux&columnViewFlag != 0:
		return (*Column)(v.ptr).Items.Value(int(v.bits>>32) + i)
	case v.aux&float32Flag != 0:
		return OfFloat(float64(unsafe.Slice((*float32)(v.ptr), v.Len())[i]))
	}
	return unsafe.Slice((*Value)(v.ptr), v.Len())[i]
}

// Items returns the items of a List, which it copies only if they are not boxed.
func (v Value) Items() []Value {
	if v.aux&unboxedFlags != 0 {
		return v.AppendItems(make([]Value, 0, v.Len()))
	}
	return unsafe.Slice((*Value)(v.ptr), v.Len())
}

// AppendItems appends the items of a List to items.
func (v Value) AppendItems(items []Value) []Value {
	if v.aux&unboxedFlags == 0 {
		return append(items, unsafe.Slice((*Value)(v.ptr), v.Len())...)
	}
	for i := range v.Len() {
		items = append(items, v.At(i))
	}
	return items
}

// Slice returns the items [from, to) of a List without copying them.
func (v Value) Slice(from, to int) Value {
	if c, first := v.Column(); c != nil {
		return c.List(first+from, first+to)
	}
	if floats, ok := v.Float32s(); ok {
		return OfFloat32s(floats[from:to])
	}
	return OfList(v.Items()[from:to])
}

// OfBytes boxes a byte string without copying it.
func OfBytes(b []byte) Value {
	return Value{kind: Bytes, ptr: unsafe.Pointer(unsafe.SliceData(b)), bits: uint64(len(b))}
}

// Bytes unboxes Bytes.
func (v Value) Bytes() []byte { return unsafe.Slice((*byte)(v.ptr), v.bits) }

// OfMap boxes a map without copying it. keys must be sorted and distinct, and values must not change afterwards.
func OfMap(keys []string, values []Value) Value { return (&Entries{keys, values}).Map() }

// Map boxes e, which must not change afterwards.
func (e *Entries) Map() Value { return newContainer(Map, unsafe.Pointer(e), e.Values) }

// Entries returns a Map's sorted keys and their values.
func (v Value) Entries() ([]string, []Value) {
	e := (*Entries)(v.ptr)
	return e.Keys, e.Values
}

// Get returns a Map's value for key, or null.
func (v Value) Get(key string) Value {
	keys, values := v.Entries()
	if len(keys) <= 8 && key != "" {
		for i, k := range keys {
			if len(k) == len(key) && k[0] == key[0] && k == key {
				return values[i]
			}
		}
	} else if i, found := slices.BinarySearch(keys, key); found {
		return values[i]
	}
	return Value{}
}

// OfPath boxes a path, which has one more node than relationships, without copying it.
func OfPath(nodes []uint32, rels []int64) Value { return (&PathData{nodes, rels}).Path() }

// Path boxes t, which must not change afterwards.
func (t *PathData) Path() Value { return Value{kind: Path, ptr: unsafe.Pointer(t)} }

// Path unboxes a Path.
func (v Value) Path() (nodes []uint32, rels []int64) {
	p := (*PathData)(v.ptr)
	return p.Nodes, p.Rels
}
