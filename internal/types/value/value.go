// Package value defines Cypher's values and what each operation on them means. Typed kernels elsewhere are tested against it.
package value

import (
	"math"
	"unsafe"
)

// Value is one immutable Cypher value. Boxing a scalar, a string or an existing slice allocates nothing.
// Compare values with Equal or Same, never with ==.
//
// A fifth field, even a blank one, would stop the compiler from keeping a Value in registers, which is several times slower.
type Value struct {
	ptr  unsafe.Pointer // the bytes, items or other payload
	bits uint64         // the number, or the length at ptr
	aux  uint32
	kind Kind
}

// Identical reports whether a and b are bitwise equal. It takes constant time, and may be false for equal values.
func Identical(a, b Value) bool { return a == b }

// OfBool boxes a boolean.
func OfBool(b bool) Value {
	if b {
		return Value{kind: Bool, bits: 1}
	}
	return Value{kind: Bool}
}

// OfInt boxes an integer.
func OfInt(i int64) Value { return Value{kind: Int, bits: uint64(i)} }

// OfFloat boxes a float.
func OfFloat(f float64) Value { return Value{kind: Float, bits: math.Float64bits(f)} }

// OfNumber boxes i if isInt is true, and otherwise f. It is branch-free.
func OfNumber(isInt bool, i int64, f float64) Value {
	var mask uint64
	if isInt {
		mask = math.MaxUint64
	}
	return Value{kind: Float ^ (Float^Int)&Kind(mask), bits: uint64(i)&mask | math.Float64bits(f)&^mask}
}

// SplitNumber unboxes an Int as i or a Float as f, and sets the other to 0. It is branch-free.
func (v Value) SplitNumber() (i int64, f float64, ok bool) {
	var mask uint64
	if v.kind == Int {
		mask = math.MaxUint64
	}
	return int64(v.bits & mask), math.Float64frombits(v.bits &^ mask), uint32(1<<Int|1<<Float)>>v.kind&1 != 0
}

// OfString boxes a string.
func OfString(s string) Value {
	return Value{kind: String, ptr: unsafe.Pointer(unsafe.StringData(s)), bits: uint64(len(s))}
}

// OfNode boxes a node: its table's base in the snapshot plus its position there.
func OfNode(id uint32) Value { return Value{kind: Node, bits: uint64(id)} }

// OfRel boxes a relationship: see RelID.
func OfRel(id int64) Value { return Value{kind: Rel, bits: uint64(id)} }

// RelID identifies the relationship in a row of a table.
func RelID(table int, row uint32) int64 { return int64(table)<<32 | int64(row) }

// SplitRelID is the inverse of RelID.
func SplitRelID(id int64) (table int, row uint32) { return int(id >> 32), uint32(id) }

// Kind returns the value's kind.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v.kind == Null }

// Bool unboxes a Bool.
func (v Value) Bool() bool { return v.bits != 0 }

// Int unboxes an Int.
func (v Value) Int() int64 { return int64(v.bits) }

// Float unboxes a Float.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Str unboxes a String.
func (v Value) Str() string { return unsafe.String((*byte)(v.ptr), v.bits) }

// Node unboxes a Node.
func (v Value) Node() uint32 { return uint32(v.bits) }

// Rel unboxes a Rel.
func (v Value) Rel() int64 { return int64(v.bits) }
