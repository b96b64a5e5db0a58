package parquetfile

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/bloom/xxhash"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// getPlainChunk returns the chunk of field if its values are top-level strings or 64-bit integers that need no conversion.
func (g *rowGroup) getPlainChunk(field int) *columnChunk {
	if g.isRangeIndex(field) {
		return nil
	}
	n := g.file.fields[field]
	if n.children != nil || n.unsupportedErr != nil || n.field.Metadata.Len() > 0 ||
		(n.physical != format.ByteArray || n.arrayType.ID() != arrow.LARGE_STRING) && n.arrayType.ID() != arrow.INT64 {
		return nil
	}
	return &g.chunks[n.firstLeaf]
}

// MayContain returns false if the Bloom filter of field excludes all of values. A filter that it cannot parse excludes nothing.
func (g *rowGroup) MayContain(ctx context.Context, field int, values []value.Value) (bool, error) {
	const maxHeaderBytes, maxFilterBytes = 64, 1 << 20
	c, f := g.getPlainChunk(field), g.file
	if c == nil || c.bloomFilterOffset <= 0 || c.bloomFilterOffset >= f.Size() {
		return true, nil
	}
	data := make([]byte, min(maxHeaderBytes, f.Size()-c.bloomFilterOffset))
	if err := f.ReadAt(ctx, data, c.bloomFilterOffset); err != nil {
		return false, err
	}
	var header format.BloomFilterHeader
	headerBytes, err := unmarshalThrift(data, &header)
	offset, size := c.bloomFilterOffset+int64(headerBytes), int64(header.NumBytes)
	if err != nil || !isSplitBlockFilter(&header) || size <= 0 || size > min(maxFilterBytes, f.Size()-offset) || size%bloom.BlockSize != 0 {
		return true, nil //nolint:nilerr // the pages are still readable
	}
	filter := make(bloom.SplitBlockFilter, size/bloom.BlockSize)
	if err := f.ReadAt(ctx, filter.Bytes(), offset); err != nil {
		return false, err
	}
	return slices.ContainsFunc(values, func(v value.Value) bool {
		if v.Kind() == value.String {
			return filter.Check(xxhash.Sum64([]byte(v.Str())))
		}
		return filter.Check(xxhash.Sum64(binary.LittleEndian.AppendUint64(nil, uint64(v.Int()))))
	}), nil
}

func isSplitBlockFilter(header *format.BloomFilterHeader) bool {
	_, isSplitBlock := header.Algorithm.Value.(*format.SplitBlockAlgorithm)
	_, isXXHash := header.Hash.Value.(*format.XxHash)
	_, isUncompressed := header.Compression.Value.(*format.BloomFilterUncompressed)
	return isSplitBlock && isXXHash && isUncompressed
}

// FindStrings calls visit for each row of field that is in set, with its index there. It compares values in their pages,
// and skips dictionary-encoded pages if no entry matches. It returns false if field is not a column of strings.
func (g *rowGroup) FindStrings(ctx context.Context, c *segment.Cursor, field int, set *segment.ValueSet, visit func(row, index int)) (
	_ bool, err error,
) {
	if chunk := g.getPlainChunk(field); chunk == nil || chunk.leaf.width != 0 {
		return false, nil
	}
	defer segment.Guard(g.file.path, &err)
	r := attachReaders(ctx, c, g.getChunks(field))[0]
	var entryIndexes []int // the index in set of each dictionary entry, or -1; nil if none matches
	for pageIndex, firstRow := 0, 0; ; pageIndex++ {
		h, err := r.getPageHeader(pageIndex)
		switch {
		case h == nil:
			return true, err
		case pageIndex == 0 && h.kind == format.DictionaryPage:
			entryIndexes, err = r.searchDictionary(set)
		case h.isDataPage():
			if !h.isDictionaryEncoded() || entryIndexes != nil || !r.hasDictionary {
				err = r.searchPage(h, entryIndexes, set, func(row, index int) { visit(firstRow+row, index) })
			}
			firstRow += h.levelCount
		}
		if err != nil {
			return true, err
		}
	}
}

func (r *columnReader) searchDictionary(set *segment.ValueSet) (entryIndexes []int, _ error) {
	if err := r.readDictionary(); err != nil {
		return nil, err
	}
	starts := r.page.indexes // where readDictionary located the entries
	set.FindPacked(r.dictionary.values, starts, lengthPrefix, func(entry, index int) {
		if entryIndexes == nil {
			entryIndexes = slices.Repeat([]int{-1}, len(starts)-1)
		}
		entryIndexes[entry] = index
	})
	return entryIndexes, nil
}

func (r *columnReader) searchPage(h *pageHeader, entryIndexes []int, set *segment.ValueSet, visit func(row, index int)) error {
	if err := r.decodePage(h); err != nil {
		return err
	}
	p, maxDefinition := &r.page, r.chunk.leaf.definition
	row, valueCount := -1, 0 // the row of the last value counted
	visitValue := func(valueIndex, index int) {
		if len(p.definitions) == 0 {
			visit(valueIndex, index)
			return
		}
		for valueCount <= valueIndex {
			if row++; p.definitions[row] == maxDefinition {
				valueCount++
			}
		}
		visit(row, index)
	}
	if !p.isDictionaryEncoded {
		set.FindPacked(p.values, p.indexes, p.prefixSize, visitValue)
		return nil
	}
	for valueIndex, entry := range p.indexes[:p.countValuesBefore(p.levelCount, maxDefinition)] {
		if int(entry) >= len(entryIndexes) {
			return errDictionaryIndex
		}
		if index := entryIndexes[entry]; index >= 0 {
			visitValue(valueIndex, index)
		}
	}
	return nil
}
