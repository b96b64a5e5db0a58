package parquetfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/segment"
)

// page is one decoded data page. Nulls have levels but no values.
type page struct {
	levelCount, rowCount int
	repetitions          []uint8 // empty outside lists
	definitions          []uint8 // empty if the page has no nulls
	rowStarts            []int32 // in lists: the level at which each row starts

	// The values are dictionary indexes in indexes if isDictionaryEncoded, else fixed-width values in values,
	// else byte arrays: value i is values[indexes[i] : indexes[i+1]-prefixSize].
	isDictionaryEncoded bool
	indexes             []uint32
	values              []byte
	prefixSize          uint32

	lastLevel, lastValueCount int // the last argument and result of countValuesBefore

	uncompressed, decodedValues []byte // buffers that values points into
}

func (p *page) getRowStart(row int) int {
	switch {
	case row == p.rowCount:
		return p.levelCount
	case len(p.repetitions) == 0:
		return row
	}
	return int(p.rowStarts[row])
}

// countValuesBefore counts the non-null values before level. It is incremental for ascending levels.
func (p *page) countValuesBefore(level int, maxDefinition uint8) int {
	if len(p.definitions) == 0 {
		return level
	}
	if level < p.lastLevel {
		p.lastLevel, p.lastValueCount = 0, 0
	}
	p.lastValueCount += bytes.Count(p.definitions[p.lastLevel:level], []byte{maxDefinition})
	p.lastLevel = level
	return p.lastValueCount
}

// decompressPage reads the page that h describes, and returns its uncompressed bytes in buffer.
func (r *columnReader) decompressPage(h *pageHeader, buffer []byte) ([]byte, error) {
	if err := errs.CheckCanceled(r.ctx); err != nil {
		return buffer, err
	}
	if err := r.reserveMemory(int64(h.uncompressedSize) + int64(h.levelCount)*int64(10+r.chunk.leaf.width)); err != nil {
		return buffer, err
	}
	body, err := r.readPageBody(h)
	if err != nil {
		return buffer, err
	}
	buffer = resizeBuffer(buffer, h.uncompressedSize)
	levels := h.repetitions.size + h.definitions.size
	if !h.compressed {
		levels = h.size
	}
	if h.repetitions.size < 0 || h.definitions.size < 0 || levels > min(h.size, h.uncompressedSize) ||
		!h.compressed && h.size != h.uncompressedSize {
		return buffer, errUncompressedSize
	}
	if copy(buffer, body[:levels]); levels == h.uncompressedSize {
		return buffer, nil
	}
	return buffer, r.chunk.decompress(buffer[levels:], body[levels:])
}

// decodePage makes the data page that h describes the reader's current page.
func (r *columnReader) decodePage(h *pageHeader) (err error) {
	if r.decodedHeader == h {
		return nil
	}
	p, leaf := &r.page, r.chunk.leaf
	r.decodedHeader = nil
	p.isDictionaryEncoded = h.isDictionaryEncoded()
	if p.isDictionaryEncoded && !r.hasDictionary {
		if err := r.readDictionary(); err != nil {
			return err
		}
	}
	if p.uncompressed, err = r.decompressPage(h, p.uncompressed); err != nil {
		return err
	}
	p.levelCount, p.rowCount, p.lastLevel, p.lastValueCount = h.levelCount, h.levelCount, 0, 0
	data := p.uncompressed
	if p.repetitions, data, err = p.decodeLevels(p.repetitions, data, h.repetitions, leaf.repetition, false); err != nil {
		return err
	}
	if p.definitions, data, err = p.decodeLevels(p.definitions, data, h.definitions, leaf.definition, true); err != nil {
		return err
	}
	if leaf.repetition > 0 {
		p.findRowStarts()
	}
	if !h.rowCount.CompareAndSwap(-1, int64(p.rowCount)) && h.rowCount.Load() != int64(p.rowCount) {
		return errLevels
	}
	if err := r.decodeValues(h.encoding, data, p.countValuesBefore(p.levelCount, leaf.definition)); err != nil {
		return err
	}
	r.decodedHeader = h
	return nil
}

// decodeLevels decodes the repetition or definition levels at the start of data into dst, and returns the rest of data.
// The result is empty if maxLevel is 0, or if omitMaxRun is set and all levels are one run of maxLevel.
func (p *page) decodeLevels(dst, data []byte, layout levelLayout, maxLevel uint8, omitMaxRun bool) (_, rest []byte, _ error) {
	size, bitWidth := layout.size, bits.Len8(maxLevel)
	switch {
	case layout.isBitPacked:
		size = (p.levelCount*bitWidth + 7) / 8
	case layout.hasLengthPrefix && len(data) < lengthPrefix:
		return dst, nil, errEncoding
	case layout.hasLengthPrefix:
		size, data = int(binary.LittleEndian.Uint32(data)), data[lengthPrefix:]
	}
	if size > len(data) {
		return dst, nil, errEncoding
	}
	src, rest := data[:size], data[size:]
	if maxLevel == 0 || omitMaxRun && !layout.isBitPacked && isSingleRun(src, p.levelCount, maxLevel) {
		return dst[:0], rest, nil
	}
	p.indexes, dst = resizeBuffer(p.indexes, p.levelCount), resizeBuffer(dst, p.levelCount)
	if layout.isBitPacked {
		decodeBitPacked(p.indexes, src, bitWidth)
	} else if err := decodeRLEHybrid(p.indexes, src, bitWidth); err != nil {
		return dst, nil, err
	}
	for i, level := range p.indexes {
		if dst[i] = uint8(level); level > uint32(maxLevel) {
			return dst, nil, errLevels
		}
	}
	return dst, rest, nil
}

func (p *page) findRowStarts() {
	p.rowStarts = p.rowStarts[:0]
	for i, repetition := range p.repetitions {
		if repetition == 0 {
			p.rowStarts = append(p.rowStarts, int32(i))
		}
	}
	p.rowCount = len(p.rowStarts)
}

func (r *columnReader) decodeValues(encoding format.Encoding, src []byte, n int) (err error) {
	p, leaf := &r.page, r.chunk.leaf
	p.prefixSize = 0
	switch {
	case n == 0:
		p.indexes, p.values = append(p.indexes[:0], 0), nil
	case len(src) == 0:
		return errEncoding
	case p.isDictionaryEncoded:
		p.indexes = resizeBuffer(p.indexes, n)
		return decodeRLEHybrid(p.indexes, src[1:], int(src[0]))
	case leaf.physical == format.Boolean && (encoding == format.Plain || encoding == format.RLE):
		return p.decodeBooleans(encoding, src, n)
	case encoding == format.Plain && leaf.width == 0:
		p.indexes, p.values, p.prefixSize = resizeBuffer(p.indexes, n+1), src, lengthPrefix
		return decodePlainOffsets(p.indexes, src)
	case encoding == format.Plain:
		if len(src) < n*leaf.width {
			return errEncoding
		}
		p.values = src
	case encoding == format.DeltaLengthByteArray && leaf.width == 0:
		p.indexes = resizeBuffer(p.indexes, n+1)
		p.values, err = decodeDeltaLengths(p.indexes, src)
	case encoding == format.DeltaByteArray:
		return r.decodeDeltaByteArray(src, n)
	case encoding == format.DeltaBinaryPacked && leaf.physical == format.Int32:
		_, err = decodeDeltaBinaryPacked(arrow.GetData[int32](p.resizeValues(4*n)), src)
	case encoding == format.DeltaBinaryPacked && leaf.physical == format.Int64:
		_, err = decodeDeltaBinaryPacked(arrow.GetData[int64](p.resizeValues(8*n)), src)
	case encoding == format.ByteStreamSplit && leaf.width > 0:
		return decodeByteStreamSplit(p.resizeValues(n*leaf.width), src, leaf.width)
	default:
		return segment.NewUnsupportedError("column %s has the unsupported encoding %s (%d)", leaf.field.Name, encoding, encoding)
	}
	return err
}

// resizeValues points p.values at a reused buffer of the given size, and returns it.
func (p *page) resizeValues(bytes int) []byte {
	p.decodedValues = resizeBuffer(p.decodedValues, bytes)
	p.values = p.decodedValues
	return p.values
}

func (p *page) decodeBooleans(encoding format.Encoding, src []byte, n int) error {
	values := p.resizeValues(n)
	switch {
	case encoding == format.Plain && n <= 8*len(src):
		for i := range values {
			values[i] = src[i/8] >> (i % 8) & 1
		}
		return nil
	case encoding == format.RLE && len(src) >= lengthPrefix:
		p.indexes = resizeBuffer(p.indexes, n)
		err := decodeRLEHybrid(p.indexes, src[lengthPrefix:], 1)
		for i, bit := range p.indexes {
			values[i] = uint8(bit)
		}
		return err
	}
	return errEncoding
}

// decodeDeltaByteArray decodes DELTA_BYTE_ARRAY, in which each value shares a prefix with the previous one.
func (r *columnReader) decodeDeltaByteArray(src []byte, n int) error {
	p, width := &r.page, r.chunk.leaf.width
	prefixLengths := make([]int32, n)
	src, err := decodeDeltaBinaryPacked(prefixLengths, src)
	if err != nil {
		return err
	}
	p.indexes = resizeBuffer(p.indexes, n+1)
	suffixes, err := decodeDeltaLengths(p.indexes, src)
	if err != nil {
		return err
	}
	size, last := int64(0), int64(0)
	for i, prefix := range prefixLengths {
		length := int64(prefix) + int64(p.indexes[i+1]-p.indexes[i])
		if prefix < 0 || int64(prefix) > last || width > 0 && length != int64(width) || size+length > math.MaxUint32 {
			return errEncoding
		}
		size, last = size+length, length
	}
	if err := r.reserveMemory(size); err != nil {
		return err
	}
	values := p.resizeValues(int(size))
	previous, offset, from := 0, 0, uint32(0)
	for i, prefix := range prefixLengths {
		to, start := p.indexes[i+1], offset
		offset += copy(values[offset:], values[previous:previous+int(prefix)])
		offset += copy(values[offset:], suffixes[from:to])
		previous, from, p.indexes[i+1] = start, to, uint32(offset)
	}
	return nil
}

// dictionary is the decoded dictionary page of a column chunk.
type dictionary struct {
	values    []byte // the uncompressed page, in a reused buffer
	offsets   []int64
	bytes     []byte      // byte arrays, which returned arrays alias
	arrayData *array.Data // offsets and bytes as an Arrow array, built on first use
}

func (r *columnReader) readDictionary() (err error) {
	h, err := r.getPageHeader(0)
	if err != nil {
		return err
	}
	d, width := &r.dictionary, r.chunk.leaf.width
	if h.kind != format.DictionaryPage || int64(h.levelCount)*int64(cmp.Or(width, lengthPrefix)) > int64(h.uncompressedSize) {
		return errors.New("a column's dictionary page is missing or truncated")
	}
	if d.values, err = r.decompressPage(h, d.values); err != nil {
		return err
	}
	if width > 0 {
		d.values = d.values[:h.levelCount*width]
	} else {
		r.page.indexes = resizeBuffer(r.page.indexes, h.levelCount+1)
		if err := decodePlainOffsets(r.page.indexes, d.values); err != nil {
			return err
		}
		d.offsets, d.bytes = r.allocateStrings(&r.buffer.scratch.dictionary, h.levelCount, len(d.values)-h.levelCount*lengthPrefix)
		d.offsets, d.bytes = appendByteArrays(d.offsets, d.bytes, d.values, r.page.indexes, lengthPrefix)
		d.arrayData = nil
	}
	r.hasDictionary = true
	return nil
}
