package ipcfile

import (
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"
)

// table is a FlatBuffers table, accessed by the field numbers of Arrow's format. The zero table is absent.
// The accessors panic on malformed input, so callers defer segment.RecoverMalformed.
type table struct{ flatbuffers.Table }

func newRootTable(data []byte) table {
	return table{flatbuffers.Table{Bytes: data[:len(data):len(data)], Pos: flatbuffers.GetUOffsetT(data)}}
}

func (t table) isPresent() bool { return t.Bytes != nil }

func getSlot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t table) getInt64(field int) int64 { return t.GetInt64Slot(getSlot(field), 0) }

func (t table) getByte(field int) byte { return t.GetByteSlot(getSlot(field), 0) }

func (t table) getTableAt(pos flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(pos)}}
}

func (t table) getTable(field int) table {
	if offset := t.Offset(getSlot(field)); offset != 0 {
		return t.getTableAt(t.Pos + flatbuffers.UOffsetT(offset))
	}
	return table{}
}

// getVector returns the bytes of a vector whose items have size bytes, and its offset.
func (t table) getVector(field, size int) (items []byte, start flatbuffers.UOffsetT) {
	offset := flatbuffers.UOffsetT(t.Offset(getSlot(field)))
	if offset == 0 {
		return nil, 0
	}
	start = t.Vector(offset)
	return t.Bytes[start:][:t.VectorLen(offset)*size], start
}

func (t table) getTables(field int) []table {
	items, start := t.getVector(field, 4)
	tables := make([]table, len(items)/4)
	for i := range tables {
		tables[i] = t.getTableAt(start + flatbuffers.UOffsetT(4*i))
	}
	return tables
}

// getWords returns a vector of structs that each consist of wordCount 64-bit words.
func (t table) getWords(field, wordCount int) []int64 {
	items, _ := t.getVector(field, 8*wordCount)
	words := make([]int64, len(items)/8)
	for i := range words {
		words[i] = int64(binary.LittleEndian.Uint64(items[8*i:]))
	}
	return words
}

// The fields of the tables in Arrow's Message.fbs, Schema.fbs and File.fbs.
const (
	messageVersion, messageKind, messageHeader, messageBodyLength = 0, 1, 2, 3
	schemaEndianness, schemaFields, schemaMetadata                = 0, 1, 2
	fieldDictionary, fieldChildren, fieldMetadata                 = 4, 5, 6
	batchLength, batchNodes, batchBuffers                         = 0, 1, 2
	batchCompression, batchVariadicCounts                         = 3, 4
	dictionaryID, dictionaryData, dictionaryIsDelta               = 0, 1, 2
	footerSchema, footerDictionaries, footerBatches               = 1, 2, 3
	compressionCodec                                              = 0
)

// The message types.
const (
	schemaMessage     = 1
	dictionaryMessage = 2
	batchMessage      = 3
)
