package parquetfile

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// columnBuffer accumulates the levels and values of the rows that one read takes from one leaf.
type columnBuffer struct {
	leaf                   *schemaNode
	rowCount               int // of the whole read
	levelCount, valueCount int
	repetitions            []uint8
	definitions            []uint8 // empty until the first null

	values  []byte // fixed-width values, or the bytes of byte arrays
	offsets []int64
	// dictionary is set while values contains dictionary indexes: for top-level byte arrays, until a page has another encoding.
	dictionary *dictionary

	scratch struct {
		values, repetitions, definitions []byte
		strings, dictionary              stringBuffers
	}
}

// stringBuffers is reusable memory for byte arrays.
type stringBuffers struct {
	offsets []int64
	bytes   []byte
}

func (b stringBuffers) getSize() int { return 8*cap(b.offsets) + cap(b.bytes) }

// allocateStrings returns an empty list of byte arrays with capacity for count values of size bytes in total.
// It reuses scratch if the cursor allows that.
func (r *columnReader) allocateStrings(scratch *stringBuffers, count, size int) ([]int64, []byte) {
	if !r.cursor.BorrowStrings {
		return make([]int64, 1, count+1), alloc.Uninitialized[byte](size)[:0]
	}
	scratch.offsets, scratch.bytes = resizeBuffer(scratch.offsets, count+1), resizeBuffer(scratch.bytes, size)
	return append(scratch.offsets[:0], 0), scratch.bytes[:0]
}

// resetBuffer empties the buffer, and allocates capacity for rows values.
func (r *columnReader) resetBuffer(rows int, topLevel bool) error {
	c, leaf := &r.buffer, r.chunk.leaf
	if cap(c.repetitions) > 0 {
		c.scratch.repetitions = c.repetitions
	}
	if cap(c.definitions) > 0 {
		c.scratch.definitions = c.definitions
	}
	*c = columnBuffer{
		leaf: leaf, rowCount: rows, scratch: c.scratch, repetitions: c.scratch.repetitions[:0], definitions: c.scratch.definitions[:0],
	}
	width := leaf.width
	if width == 0 && topLevel && !arrow.IsDecimal(leaf.arrayType.ID()) {
		c.dictionary, width = &r.dictionary, 4
	} else if width == 0 {
		c.offsets = make([]int64, 1, rows+1)
	}
	if err := r.reserveMemory(int64(rows) * int64(width)); err != nil {
		return err
	}
	// Boxed values may point into fixed-size binaries and lists, and outlive the read.
	if r.cursor.Borrow && topLevel && leaf.arrayType.ID() != arrow.FIXED_SIZE_BINARY && width > 0 {
		c.scratch.values = resizeBuffer(c.scratch.values, rows*width)
		c.values = c.scratch.values[:0]
	} else {
		c.values = make([]byte, 0, (rows*width+7)&^7)
	}
	return nil
}

// growValues extends c.values by bytes, and returns the new part.
func (c *columnBuffer) growValues(bytes int) []byte {
	c.values = slices.Grow(c.values, bytes)[:len(c.values)+bytes]
	return c.values[len(c.values)-bytes:]
}

func appendRepeated(levels []uint8, level uint8, n int) []uint8 {
	levels = slices.Grow(levels, n)[:len(levels)+n]
	vector.Fill(levels[len(levels)-n:], level)
	return levels
}

// appendLevels appends the current page's levels [from, to) to the buffer, with their values.
func (r *columnReader) appendLevels(from, to int) error {
	c, p, leaf := &r.buffer, &r.page, r.chunk.leaf
	if leaf.repetition > 0 {
		if err := r.reserveMemory(int64(c.levelCount+to-from) * int64(2+leaf.width)); err != nil {
			return err
		}
		c.repetitions = append(c.repetitions, p.repetitions[from:to]...)
	}
	first, end := p.countValuesBefore(from, leaf.definition), p.countValuesBefore(to, leaf.definition)
	if end-first < to-from {
		c.definitions = append(appendRepeated(c.definitions, leaf.definition, c.levelCount-len(c.definitions)), p.definitions[from:to]...)
	} else if len(c.definitions) > 0 {
		c.definitions = appendRepeated(c.definitions, leaf.definition, to-from)
	}
	c.levelCount, c.valueCount = c.levelCount+to-from, c.valueCount+end-first
	switch width := leaf.width; {
	case first == end:
	case width > 0 && p.isDictionaryEncoded:
		if !gatherValues(c.growValues((end-first)*width), r.dictionary.values, p.indexes[first:end], width) {
			return errDictionaryIndex
		}
	case width > 0:
		c.values = append(c.values, p.values[first*width:end*width]...)
	case p.isDictionaryEncoded && c.dictionary != nil:
		c.values = append(c.values, arrow.GetBytes(p.indexes[first:end])...)
	case p.isDictionaryEncoded:
		return r.appendDictionaryValues(p.indexes[first:end])
	default:
		if c.dictionary != nil {
			indexes := arrow.GetData[uint32](c.values)
			// The footer's size is only an estimate, so it must not cause a large allocation.
			size := min(max(r.chunk.uncompressedSize/r.chunk.levelCount, 0), maxPooledBufferSize) * int64(c.rowCount)
			c.dictionary = nil
			c.offsets, c.values = r.allocateStrings(&c.scratch.strings, c.rowCount, int(min(size, maxPooledBufferSize)))
			if err := r.appendDictionaryValues(indexes); err != nil {
				return err
			}
		}
		c.offsets, c.values = appendByteArrays(c.offsets, c.values, p.values, p.indexes[first:end+1], p.prefixSize)
	}
	return nil
}

var errDictionaryIndex = errors.New("a dictionary index is out of range")

// gatherValues copies the dictionary entries at indexes to dst. Each has width bytes. It reports false if an index is out of range.
func gatherValues(dst, dictionary []byte, indexes []uint32, width int) bool {
	switch width {
	case 8:
		return vector.TryGatherSlice(arrow.GetData[uint64](dst), arrow.GetData[uint64](dictionary), indexes)
	case 4:
		return vector.TryGatherSlice(arrow.GetData[uint32](dst), arrow.GetData[uint32](dictionary), indexes)
	}
	for i, index := range indexes {
		offset := int(index) * width
		if offset >= len(dictionary) {
			return false
		}
		copy(dst[i*width:], dictionary[offset:][:width])
	}
	return true
}

func (r *columnReader) appendDictionaryValues(indexes []uint32) error {
	c, d := &r.buffer, &r.dictionary
	var size int64
	for _, index := range indexes {
		if int(index) >= len(d.offsets)-1 {
			return errDictionaryIndex
		}
		size += d.offsets[int(index)+1] - d.offsets[index]
	}
	if err := r.reserveMemory(int64(len(c.values)) + size); err != nil {
		return err
	}
	c.values = slices.Grow(c.values, int(size))
	for _, index := range indexes {
		c.values = append(c.values, d.bytes[d.offsets[index]:d.offsets[index+1]]...)
		c.offsets = append(c.offsets, int64(len(c.values)))
	}
	return nil
}

// appendByteArrays appends the values src[starts[i] : starts[i+1]-prefixSize] to values, and their end offsets to offsets.
func appendByteArrays(offsets []int64, values, src []byte, starts []uint32, prefixSize uint32) ([]int64, []byte) {
	n, offset := len(starts)-1, len(values)
	size := int(starts[n]-starts[0]) - n*int(prefixSize)
	values, offsets = slices.Grow(values, size)[:offset+size], slices.Grow(offsets, n)[:len(offsets)+n]
	ends := offsets[len(offsets)-n:]
	for i := range ends {
		from, length := int(starts[i]), int(starts[i+1]-prefixSize-starts[i])
		if length <= shortValueBytes && offset+shortValueBytes <= len(values) && from+shortValueBytes <= len(src) {
			copyShortValue((*[shortValueBytes]byte)(values[offset:]), (*[shortValueBytes]byte)(src[from:]))
		} else {
			copy(values[offset:], src[from:from+length])
		}
		offset += length
		ends[i] = int64(offset)
	}
	return offsets, values
}

// shortValueBytes is the length up to which copying that many bytes is faster than a call with the exact length.
const shortValueBytes = 48

// copyShortValue copies in pieces that the compiler turns into one move each.
func copyShortValue(dst, src *[shortValueBytes]byte) {
	*(*[16]byte)(dst[:]) = [16]byte(src[:])
	*(*[16]byte)(dst[16:]) = [16]byte(src[16:])
	*(*[16]byte)(dst[32:]) = [16]byte(src[32:])
}
