package codec

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/alloc"
)

// MaxBytes is the maximum size of one read's result, so that offsets fit in 32 bits.
const MaxBytes = math.MaxInt32

// Shape is the physical layout of a column's values.
type Shape struct {
	Width    int     // decoded bytes in a value of fixed size
	Bits     bool    // each of those bytes is a boolean, stored as one bit
	Lists    []int   // the lengths of nested fixed-size lists, outermost first; Width covers them
	Variable bool    // strings and binary values
	Fields   []Shape // the members of a packed struct
}

// StoredBits returns the bits that a flat value takes in a file.
func (s Shape) StoredBits() int {
	if s.Bits {
		return s.Width
	}
	return 8 * s.Width
}

// ItemsAt returns the number of items per value after flattening level levels of fixed-size lists.
func (s Shape) ItemsAt(level int) int {
	n := 1
	for _, length := range s.Lists[:level] {
		n *= length
	}
	return n
}

func (s Shape) isWord(bits int) bool {
	return !s.Bits && bits == 8*s.Width && (bits == 8 || bits == 16 || bits == 32 || bits == 64)
}

// Present is the validity byte of a non-null value. The validity bytes of nulls are lower.
const Present = 255

// Values collects decoded values.
type Values struct {
	Shape
	Len          int
	Data         []byte
	Offsets      []int32  // Len+1 of them if Variable
	Members      []Values // of a packed struct
	Validity     [][]byte // validity bytes of the values, then of each fixed-size list level; missing ones are Present
	EstimatedLen int      // the estimated final Len, so that buffers are allocated once
}

// Reset empties v and keeps its buffers.
func (v *Values) Reset(shape Shape, estimatedLen int) *Values {
	*v = Values{Shape: shape, Data: v.Data[:0], Offsets: v.Offsets[:0], EstimatedLen: estimatedLen}
	if shape.Variable {
		v.Offsets = append(v.Offsets, 0)
	}
	for _, field := range shape.Fields {
		v.Members = append(v.Members, *new(Values).Reset(field, estimatedLen))
	}
	return v
}

// Size returns the bytes that v holds.
func (v *Values) Size() int { return cap(v.Data) + 4*cap(v.Offsets) }

// At returns the bytes of one value.
func (v *Values) At(i int) []byte {
	if v.Variable {
		return v.Data[v.Offsets[i]:v.Offsets[i+1]]
	}
	return v.Data[i*v.Width:][:v.Width]
}

// GrowValidity returns the n validity bytes of level from index start on, for the caller to fill.
// Earlier bytes that were never set become Present.
func (v *Values) GrowValidity(level, start, n int) []byte {
	for len(v.Validity) <= level {
		v.Validity = append(v.Validity, nil)
	}
	validity := v.Validity[level]
	oldLen := min(len(validity), start)
	validity = resize(validity, start+n, v.EstimatedLen)
	Fill(validity[oldLen:start], Present)
	v.Validity[level] = validity
	return validity[start:]
}

// ValidityAt returns the first n validity bytes of level, or nil if none was ever set.
func (v *Values) ValidityAt(level, n int) []byte {
	if level >= len(v.Validity) || v.Validity[level] == nil {
		return nil
	}
	v.GrowValidity(level, n, 0)
	return v.Validity[level]
}

// Extend adds n values of fixed size, and returns their bytes to be filled.
func (v *Values) Extend(n int) ([]byte, error) {
	if n > MaxBytes || v.Len+n > MaxBytes/max(v.Width, 1) {
		return nil, ErrTooLarge
	}
	start := len(v.Data)
	v.Len += n
	v.Data = resize(v.Data, v.Len*v.Width, min(v.EstimatedLen*v.Width, MaxBytes))
	return v.Data[start:], nil
}

// Reserve allocates space for n more variable-width values of at most size bytes in total.
// The caller writes their bytes to dst and their end offsets to ends, then calls Commit.
func (v *Values) Reserve(n, size int) (dst []byte, ends []int32, err error) {
	used := len(v.Data)
	if size > MaxBytes-used || n > MaxBytes/4-v.Len {
		return nil, nil, ErrTooLarge
	}
	if used+size > cap(v.Data) {
		// Extrapolate the final size from the values so far, with a cap in case a few large values skew the mean.
		estimate := min(used*v.EstimatedLen/max(v.Len, 1)*17/16, 4*used+16<<20)
		capacity := max(estimate, used+used/4) + size
		v.Data = append(alloc.Uninitialized[byte](min(capacity, MaxBytes))[:0], v.Data...)
	}
	v.Offsets = resize(v.Offsets, v.Len+1+n, v.EstimatedLen+1)
	return v.Data[used : used+size], v.Offsets[v.Len+1:], nil
}

// Commit adds the values of the last Reserve.
func (v *Values) Commit() {
	v.Len = len(v.Offsets) - 1
	v.Data = v.Data[:v.Offsets[v.Len]]
}

// Trim frees the capacity that an overestimate in Reserve left.
func (v *Values) Trim() {
	if cap(v.Data) > len(v.Data)+len(v.Data)/2+1024 {
		v.Data = slices.Clone(v.Data)
	}
}

// Repeat appends n copies of value. An empty value means zero bytes, as for a null.
func (v *Values) Repeat(value []byte, n int) error {
	if v.Variable {
		if len(value) > 0 && n > MaxBytes/len(value) {
			return ErrTooLarge
		}
		dst, ends, err := v.Reserve(n, n*len(value))
		if err != nil {
			return err
		}
		fillRepeating(dst, value)
		for i := range ends {
			ends[i] = int32(len(v.Data) + (i+1)*len(value))
		}
		v.Commit()
		return nil
	}
	for i := range v.Members {
		if err := v.Members[i].Repeat(nil, n); err != nil {
			return err
		}
	}
	dst, err := v.Extend(n)
	fillRepeating(dst, value)
	return err
}

// fillRepeating fills dst with copies of value, or with zeros if value is empty.
func fillRepeating(dst, value []byte) {
	if len(value) == 0 {
		clear(dst)
		return
	}
	for done := copy(dst, value); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}

// Fill sets every byte of dst to b.
func Fill(dst []byte, b byte) { fillRepeating(dst, []byte{b}) }

// resize returns buffer with length n. If it has to grow, its capacity becomes at least estimatedLen.
func resize[T byte | int32](buffer []T, n, estimatedLen int) []T {
	if n > cap(buffer) || buffer == nil {
		buffer = append(alloc.Uninitialized[T](max(n, estimatedLen, 2*cap(buffer)))[:0], buffer...)
	}
	return buffer[:n]
}
