package ipcfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/pierrec/lz4/v4"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
)

const noCodec, lz4Codec, zstdCodec = -1, 0, 1

var maxCompressionRatios = [...]int64{lz4Codec: 256, zstdCodec: 1 << 16}

// arrayLoader reads one array, with its children, from a message body.
type arrayLoader struct {
	ctx           context.Context
	cursor        *segment.Cursor
	body          *messageBody
	position      arrayPosition
	reader        rangeReader
	reservedBytes int64
	dictionaries  []*decodedArray
}

// loadArray returns a fully validated array of type t.
func (l *arrayLoader) loadArray(t arrow.DataType, ids dictionaryIDTree) (*decodedArray, error) {
	if err := l.prefetchBuffers(t); err != nil {
		return nil, err
	}
	data, err := l.loadData(t, ids)
	if err != nil {
		return nil, err
	}
	decoded := &decodedArray{dictionaries: l.dictionaries}
	if l.body.size <= maxCoalescedSize {
		decoded.block = l.reader.block
	}
	return decoded, callArrow(func() error {
		decoded.array = array.MakeFromData(data)
		return array.ValidateFull(decoded.array)
	})
}

// callArrow calls arrow-go with unvalidated array data, for which its constructors panic.
func callArrow(call func() error) (err error) {
	defer segment.RecoverMalformed("an array", &err)
	return call()
}

// prefetchBuffers checks that the buffers of an array of type t are within the body, and prefetches those of a remote file.
func (l *arrayLoader) prefetchBuffers(t arrow.DataType) error {
	b, end := l.body, l.position
	if err := end.skipArray(b, t); err != nil {
		return err
	}
	from, to := b.size, int64(0)
	for i := l.position.buffer; i < end.buffer; i++ {
		offset, length := b.buffers[2*i], b.buffers[2*i+1]
		if offset < 0 || length < 0 || length > b.size-offset {
			return fmt.Errorf("a buffer of %d bytes at offset %d is outside its batch of %d bytes", length, offset, b.size)
		}
		if length > 0 {
			from, to = min(from, offset), max(to, offset+length)
		}
	}
	if l.reader.file = b.file; from >= to || !storage.IsRemote(b.file.path) {
		return nil
	}
	if err := l.reserveMemory(to - from); err != nil {
		return err
	}
	return l.reader.prefetchRange(l.ctx, b.start+from, to-from, b.size)
}

func (l *arrayLoader) loadData(declaredType arrow.DataType, ids dictionaryIDTree) (*array.Data, error) {
	t, start := getStorageType(declaredType), l.position
	if err := l.position.skipNode(l.body, t); err != nil {
		return nil, err
	}
	if binaryType, ok := t.(*arrow.FixedSizeBinaryType); ok && binaryType.ByteWidth == 0 { // valid, but arrow-go rejects it
		return nil, segment.NewUnsupportedError("a column has the unsupported type %s; hide the column", t)
	}
	length, nullCount := int(l.body.nodes[2*start.node]), int(l.body.nodes[2*start.node+1])
	if nullCount < 0 || nullCount > length {
		return nil, fmt.Errorf("an array has %d nulls in %d rows", nullCount, length)
	}
	var buffers []*memory.Buffer
	if start.buffer == l.position.buffer || arrow.IsUnion(t.ID()) {
		buffers = append(buffers, nil) // these types store no validity bitmap
	}
	for i := start.buffer; i < l.position.buffer; i++ {
		data, err := l.loadBuffer(i)
		if err != nil {
			return nil, err
		}
		buffers = append(buffers, memory.NewBufferBytes(data))
	}
	if valid := buffers[0]; nullCount == 0 {
		buffers[0] = nil
	} else if t.ID() != arrow.NULL &&
		(valid == nil || length > 8*valid.Len() || bitutil.CountSetBits(valid.Bytes(), 0, length) != length-nullCount) {
		return nil, errors.New("an array's null count does not match its validity bitmap")
	}
	var children []arrow.ArrayData
	for i, field := range getChildFields(t) {
		if i >= len(ids.children) {
			return nil, errSchemaMismatch
		}
		child, err := l.loadData(field.Type, ids.children[i])
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	data := array.NewData(declaredType, length, buffers, children, nullCount, 0)
	dictionaryType, ok := t.(*arrow.DictionaryType)
	if !ok {
		return data, nil
	}
	values, err := l.loadDictionary(dictionaryType.ValueType, ids)
	if err != nil {
		return nil, err
	}
	data.SetDictionary(values.Data())
	return data, callArrow(func() error {
		indexes := array.MakeFromData(array.NewData(dictionaryType.IndexType, length, buffers, nil, nullCount, 0))
		_, err := array.NewValidatedDictionaryArray(dictionaryType, indexes, values)
		return err
	})
}

func (l *arrayLoader) loadDictionary(t arrow.DataType, ids dictionaryIDTree) (arrow.Array, error) {
	latest := l.body.dictionaries[ids.id]
	if latest == nil { // an all-null column needs no dictionary
		return array.MakeArrayOfNull(memory.DefaultAllocator, t, 0), nil
	}
	values, err := latest.getOrLoad(func() (*decodedArray, error) {
		var deltas []arrow.Array
		for d := latest; d != nil; d = d.previous {
			loader := arrayLoader{ctx: l.ctx, cursor: l.cursor, body: d.body, reservedBytes: l.reservedBytes}
			delta, err := loader.loadArray(t, ids)
			if err != nil || latest.previous == nil {
				l.reservedBytes = loader.reservedBytes
				return delta, err
			}
			deltas, l.reservedBytes = append(deltas, delta.array), loader.reservedBytes
		}
		slices.Reverse(deltas)
		concatenated, err := array.Concatenate(deltas, memory.DefaultAllocator)
		return &decodedArray{array: concatenated}, err
	})
	if err != nil {
		return nil, err
	}
	l.dictionaries = append(l.dictionaries, values)
	return values.array, nil
}

func (l *arrayLoader) reserveMemory(bytes int64) error {
	l.reservedBytes += bytes
	return l.cursor.Reserve(l.reservedBytes)
}

// loadBuffer returns the decompressed content of the body's buffer at index.
func (l *arrayLoader) loadBuffer(index int) ([]byte, error) {
	b := l.body
	offset, length := b.buffers[2*index], b.buffers[2*index+1]
	if length == 0 {
		return nil, nil
	}
	if err := l.reserveMemory(length); err != nil {
		return nil, err
	}
	data, err := l.reader.readRange(l.ctx, b.start+offset, length)
	switch {
	case err != nil || b.codec == noCodec:
		return data, err
	case b.codec >= len(maxCompressionRatios):
		return nil, segment.NewUnsupportedError("it is compressed with the unknown codec %d; write it with LZ4 or Zstandard", b.codec)
	case length < 8:
		return nil, fmt.Errorf("a compressed buffer of %d bytes has no length prefix", length)
	}
	size, compressed := int64(binary.LittleEndian.Uint64(data)), data[8:]
	if size == -1 { // this buffer is uncompressed
		return compressed, nil
	}
	if size < 0 || size > maxCompressionRatios[b.codec]*length {
		return nil, fmt.Errorf("a buffer of %d bytes cannot decompress to %d bytes", length, size)
	}
	if err := l.reserveMemory(size); err != nil {
		return nil, err
	}
	uncompressed := allocateAligned(size)
	if b.codec == zstdCodec {
		return uncompressed, segment.DecompressZstd(uncompressed, compressed)
	}
	frame := lz4.NewReader(bytes.NewReader(compressed))
	defer frame.Reset(nil) // returns its buffers to their pool
	_, err = io.ReadFull(frame, uncompressed)
	return uncompressed, err
}
