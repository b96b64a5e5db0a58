package parquetfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/segment"
)

const (
	// padding is the extra capacity of page buffers, since bit unpacking and decompression access bytes past the end.
	padding             = 64
	headerPrefetchSize  = 256
	maxHeaderSize       = 16 << 20
	maxPooledBufferSize = 4 << 20 // a pooled reader keeps its buffers only if they average less than this
)

// columnChunk is the pages of one leaf in one row group.
type columnChunk struct {
	file                         *file
	leaf                         *schemaNode
	codec                        format.CompressionCodec
	start, end                   int64
	levelCount, uncompressedSize int64
	minValue, maxValue           []byte
	bloomFilterOffset            int64 // 0 if there is none

	mu    sync.Mutex
	pages []*pageHeader // the headers that any reader has parsed
}

// pageHeader is the location and validated header of a page.
type pageHeader struct {
	kind                               format.PageType
	encoding                           format.Encoding
	offset                             int64
	size, uncompressedSize, levelCount int
	repetitions, definitions           levelLayout
	compressed                         bool
	checksum                           uint32
	remainingLevels                    int64 // in the chunk's subsequent pages
	// rowCount counts the rows that start in the page. In a repeated column it may be -1 until the page is decoded.
	rowCount atomic.Int64
}

// columnReader decodes the pages of one column chunk. It is fastest for ascending rows.
type columnReader struct {
	ctx         context.Context
	cursor      *segment.Cursor
	readerCount int // the number of readers that share cursor
	chunk       *columnChunk

	window       []byte
	windowOffset int64

	pageIndex, firstRow int // the current page, and the first row that starts in or after it
	decodedHeader       *pageHeader
	page                page
	hasDictionary       bool
	dictionary          dictionary
	buffer              columnBuffer
}

func (r *columnReader) attachChunk(ctx context.Context, cursor *segment.Cursor, c *columnChunk, readerCount int) {
	if r.chunk != c {
		r.chunk, r.window, r.pageIndex, r.firstRow, r.decodedHeader, r.hasDictionary = c, r.window[:0], 0, 0, nil, false
	}
	r.ctx, r.cursor, r.readerCount = ctx, cursor, readerCount
}

func (r *columnReader) detachChunk() {
	if r.getBufferedBytes() > 4*maxPooledBufferSize {
		*r = columnReader{}
	}
	r.attachChunk(context.Background(), nil, nil, 0)
	r.dictionary, r.buffer = dictionary{values: r.dictionary.values}, columnBuffer{scratch: r.buffer.scratch}
}

func (r *columnReader) getBufferedBytes() int64 {
	scratch := &r.buffer.scratch
	return int64(cap(r.window) + cap(r.page.uncompressed) + cap(r.page.decodedValues) + 4*cap(r.page.indexes) +
		cap(r.dictionary.values) + cap(scratch.values) + scratch.strings.getSize() + scratch.dictionary.getSize())
}

// reserveMemory charges the cursor for the readers' buffers, plus an allocation of bytes that the file specifies.
func (r *columnReader) reserveMemory(bytes int64) error {
	if bytes < maxPooledBufferSize/4 {
		return nil
	}
	return r.cursor.Reserve(bytes + r.getBufferedBytes()*int64(r.readerCount))
}

// resizeBuffer returns n uninitialized elements with padding in their capacity, reusing buffer if possible.
func resizeBuffer[T any](buffer []T, n int) []T {
	if cap(buffer) < n+padding {
		return make([]T, n, n+n/8+padding)
	}
	return buffer[:n]
}

// readRange returns n bytes of the file from offset, valid until the next call.
func (r *columnReader) readRange(offset int64, n int) ([]byte, error) {
	f := r.chunk.file
	if offset < 0 || int64(n) > f.Size()-offset {
		return nil, fmt.Errorf("a page of %d bytes at offset %d is outside the file", n, offset)
	}
	if offset < r.windowOffset || offset+int64(n) > r.windowOffset+int64(len(r.window)) {
		// Prefetching the next header saves a read.
		size := max(int64(n), min(int64(n)+headerPrefetchSize+f.readAhead, min(r.chunk.end+headerPrefetchSize, f.Size())-offset))
		if err := r.reserveMemory(size); err != nil {
			return nil, err
		}
		r.window, r.windowOffset = resizeBuffer(r.window, int(size)), offset
		if err := f.ReadAt(r.ctx, r.window, offset); err != nil {
			r.window = r.window[:0]
			return nil, err
		}
	}
	return r.window[offset-r.windowOffset:][:n], nil
}

// getPageHeader returns the header of page i, or nil past the last page. The header of page i-1 must have been requested.
func (r *columnReader) getPageHeader(i int) (*pageHeader, error) {
	c := r.chunk
	c.mu.Lock()
	headers := c.pages
	c.mu.Unlock()
	if i < len(headers) {
		return headers[i], nil
	}
	offset, levels := c.start, c.levelCount
	if i > 0 {
		offset, levels = headers[i-1].offset+int64(headers[i-1].size), headers[i-1].remainingLevels
	}
	if levels == 0 {
		return nil, nil
	}
	h, err := r.readHeader(offset, levels)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i == len(c.pages) {
		c.pages = append(c.pages, h)
	}
	return c.pages[i], nil
}

func (r *columnReader) readHeader(offset, levels int64) (*pageHeader, error) {
	if err := errs.CheckCanceled(r.ctx); err != nil {
		return nil, err
	}
	// A header's length is unknown until it is decoded, and statistics can make it long.
	for prefetchSize := int64(headerPrefetchSize); ; prefetchSize *= 16 {
		size := max(min(prefetchSize, r.chunk.file.Size()-offset), 0)
		data, err := r.readRange(offset, int(size))
		if err != nil {
			return nil, err
		}
		var raw format.PageHeader
		length, err := unmarshalThrift(data, &raw)
		if err == nil {
			return r.chunk.newPageHeader(&raw, offset+int64(length), levels)
		}
		if size < prefetchSize || prefetchSize >= maxHeaderSize {
			return nil, fmt.Errorf("the page header at offset %d: %w", offset, err)
		}
	}
}

// newPageHeader validates raw against the footer. levels is the number of levels in this page and the subsequent ones.
func (c *columnChunk) newPageHeader(raw *format.PageHeader, offset, levels int64) (*pageHeader, error) {
	h := &pageHeader{
		kind: raw.Type, offset: offset, size: int(raw.CompressedPageSize), uncompressedSize: int(raw.UncompressedPageSize),
		compressed: c.codec != format.Uncompressed, checksum: uint32(raw.CRC), remainingLevels: levels,
	}
	rows := 0
	switch v1, v2 := raw.DataPageHeader.V, raw.DataPageHeaderV2.V; raw.Type {
	case format.DictionaryPage:
		h.levelCount, h.encoding = int(raw.DictionaryPageHeader.V.NumValues), format.Plain
	case format.DataPage:
		h.levelCount, h.encoding, rows = int(v1.NumValues), v1.Encoding, -1
		h.repetitions = newLevelLayoutV1(v1.RepetitionLevelEncoding, c.leaf.repetition)
		h.definitions = newLevelLayoutV1(v1.DefinitionLevelEncoding, c.leaf.definition)
	case format.DataPageV2:
		h.levelCount, h.encoding, rows = int(v2.NumValues), v2.Encoding, -1
		h.repetitions.size, h.definitions.size = int(v2.RepetitionLevelsByteLength), int(v2.DefinitionLevelsByteLength)
		h.compressed = h.compressed && (!v2.IsCompressed.Valid || v2.IsCompressed.V)
	}
	if rows < 0 {
		if h.remainingLevels -= int64(h.levelCount); c.leaf.repetition == 0 {
			rows = h.levelCount
		} else if v2Rows := int(raw.DataPageHeaderV2.V.NumRows); raw.Type == format.DataPageV2 && v2Rows > 0 {
			rows = v2Rows
		}
	}
	h.rowCount.Store(int64(rows))
	if h.size < 0 || h.uncompressedSize < 0 || h.levelCount < 0 || h.remainingLevels < 0 ||
		int64(h.uncompressedSize) > c.uncompressedSize+typicalPageSize {
		return nil, fmt.Errorf("the page at offset %d has sizes that contradict the footer", offset)
	}
	return h, nil
}

// levelLayout describes how a page stores its repetition or definition levels.
type levelLayout struct {
	size                         int // in a version 2 page, whose levels are never compressed
	hasLengthPrefix, isBitPacked bool
}

func newLevelLayoutV1(encoding format.Encoding, maxLevel uint8) levelLayout {
	isBitPacked := encoding == format.BitPacked //nolint:staticcheck // early parquet-mr wrote it
	return levelLayout{hasLengthPrefix: maxLevel > 0 && !isBitPacked, isBitPacked: isBitPacked}
}

func (h *pageHeader) isDictionaryEncoded() bool {
	return h.encoding == format.RLEDictionary || h.encoding == format.PlainDictionary //nolint:staticcheck // Spark still writes it
}

func (h *pageHeader) isDataPage() bool {
	return h.kind == format.DataPage || h.kind == format.DataPageV2
}

// readPageBody returns the stored bytes of a page, valid until the next read.
func (r *columnReader) readPageBody(h *pageHeader) ([]byte, error) {
	data, err := r.readRange(h.offset, h.size)
	if err == nil && h.checksum != 0 && crc32.ChecksumIEEE(data) != h.checksum {
		return nil, fmt.Errorf("the page at offset %d fails its checksum", h.offset)
	}
	return data, err
}

var errMissingRows = errors.New("a column has fewer rows than its row group")

// seekRow decodes the page in which row starts.
func (r *columnReader) seekRow(row int) error {
	if row < r.firstRow {
		r.pageIndex, r.firstRow = 0, 0
	}
	for ; ; r.pageIndex++ {
		h, err := r.getPageHeader(r.pageIndex)
		if h == nil {
			return cmp.Or(err, errMissingRows)
		}
		if rows := int(h.rowCount.Load()); rows < 0 || row < r.firstRow+rows {
			if err := r.decodePage(h); err != nil || row < r.firstRow+r.page.rowCount {
				return err
			}
		}
		r.firstRow += int(h.rowCount.Load())
	}
}

// appendRows appends rows [from, to) to the buffer.
func (r *columnReader) appendRows(from, to int) error {
	for from < to {
		if err := r.seekRow(from); err != nil {
			return err
		}
		p := &r.page
		end := min(to, r.firstRow+p.rowCount)
		if err := r.appendLevels(p.getRowStart(from-r.firstRow), p.getRowStart(end-r.firstRow)); err != nil {
			return err
		}
		if from = end; r.chunk.leaf.repetition > 0 && r.decodedHeader.kind == format.DataPage && end == r.firstRow+p.rowCount {
			if err := r.appendRowContinuation(); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendRowContinuation appends the rest of the current page's last row, which may span version 1 pages.
func (r *columnReader) appendRowContinuation() error {
	for {
		h, err := r.getPageHeader(r.pageIndex + 1)
		if h == nil || !h.isDataPage() {
			return err
		}
		r.pageIndex, r.firstRow = r.pageIndex+1, r.firstRow+r.page.rowCount
		if err := r.decodePage(h); err != nil {
			return err
		}
		if err := r.appendLevels(0, r.page.getRowStart(0)); err != nil || r.page.rowCount > 0 {
			return err
		}
	}
}

// estimatePageBytes estimates the decoded size of the pages that contain rows, which are in ascending order.
func (r *columnReader) estimatePageBytes(rows []uint32) (cost int64, _ error) {
	c := r.chunk
	var dictionaryCost int64 // paid by the first page that needs the dictionary
	for i, end := 0, 0; len(rows) > 0; i++ {
		h, err := r.getPageHeader(i)
		if h == nil {
			return 0, cmp.Or(err, errMissingRows)
		}
		if h.rowCount.Load() < 0 {
			return cost + min(int64(len(rows))*typicalPageSize, c.uncompressedSize), nil
		}
		end += int(h.rowCount.Load())
		if n, _ := slices.BinarySearch(rows, uint32(end)); n > 0 {
			rows, cost = rows[n:], cost+c.estimateDecodedSize(int64(h.levelCount), int64(h.uncompressedSize))
			if h.isDictionaryEncoded() {
				cost, dictionaryCost = cost+dictionaryCost, 0
			}
		} else if h.kind == format.DictionaryPage && !r.hasDictionary {
			dictionaryCost = int64(h.uncompressedSize)
		}
	}
	return cost, nil
}
