// Package vector holds columns of values and the batches that flow between operators.
package vector

import (
	"unsafe"

	"github.com/quivergraph/quiver/internal/types/value"
)

// PhysicalType says which of a Vector's slices holds its values.
type PhysicalType uint8

// The physical types. PhysicalTypeOf returns the one for an expression's type.
const (
	Boxed   PhysicalType = iota // Values; a null is a null Value, and Nulls is nil
	Bools                       // Bools
	Ints                        // Ints
	Floats                      // Floats
	Strings                     // Strings, or Texts when that is not nil
	Nodes                       // IDs
	Rels                        // Ints
	Ticks                       // Ints, read by Scale: dates, and times, timestamps and decimals as a source stores them
)

// Vector is a column of Len values. Its slices may be views of a cached column, so only the code that called Reset may write to it.
// Its strings and boxed values are immutable, and remain valid after the vector is reused.
type Vector struct {
	PhysicalType PhysicalType
	Len          int
	// Const means that the slices hold one element, which is the value of every row.
	Const bool
	// Sequential means that IDs are consecutive, with no nulls, so that a fetch can slice instead of gathering.
	Sequential bool
	// Nulls is nil if no row is null. The value of a null row is arbitrary, but a valid index into Texts.
	Nulls []bool

	Bools   []bool
	Ints    []int64
	Floats  []float64
	IDs     []uint32
	Strings []string
	Values  []value.Value

	// Texts holds the strings of a stored column: row i is Texts.At(IDs[i]), or Texts.At(i) if IDs is nil.
	Texts *Texts
	Scale *value.Scale

	own buffers
}

// Texts is an immutable list of strings, stored as offsets and bytes so that the garbage collector need not scan it.
type Texts struct {
	Offsets []int64 // one more than there are strings
	Bytes   []byte
	// Distinct marks a dictionary: equal strings have equal indexes.
	Distinct bool
}

// Len returns the number of strings.
func (t *Texts) Len() int { return len(t.Offsets) - 1 }

// All returns the bytes that Offsets index as a string, without copying them.
func (t *Texts) All() string { return unsafe.String(unsafe.SliceData(t.Bytes), len(t.Bytes)) }

// At returns a string without copying it.
func (t *Texts) At(i uint32) string {
	b := t.Bytes[t.Offsets[i]:t.Offsets[i+1]]
	return unsafe.String(unsafe.SliceData(b), len(b))
}
