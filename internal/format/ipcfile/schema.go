package ipcfile

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/quivergraph/quiver/internal/format/segment"
)

const maxDepth = 64

// ParseSchema decodes a schema message, such as the one that Arrow writers store in a Parquet file.
func ParseSchema(data []byte) (*arrow.Schema, error) {
	data = bytes.TrimPrefix(data, binary.LittleEndian.AppendUint32(nil, continuationMarker))
	m, err := parseMessage(data[min(4, len(data)):])
	if err != nil {
		return nil, err
	}
	schema, _, err := decodeSchema(m.schema)
	return schema, err
}

// dictionaryIDTree has the dictionary ID of a field and of each descendant, which arrow.Field does not expose.
type dictionaryIDTree struct {
	id       int64
	children []dictionaryIDTree
}

func decodeSchema(schema table) (*arrow.Schema, []dictionaryIDTree, error) {
	ids, err := validateSchema(schema)
	if err != nil {
		return nil, nil, err
	}
	reader, err := ipc.NewReader(bytes.NewReader(encodeSchemaMessage(schema)), ipc.WithEnsureNativeEndian(false))
	if err != nil {
		// arrow-go does not distinguish a type that it lacks from a malformed one.
		return nil, nil, segment.NewUnsupportedError("its schema has an unknown or invalid type: %v", err)
	}
	defer reader.Release()
	return reader.Schema(), ids, nil
}

// validateSchema bounds the counts and depth in schema, since arrow-go's decoder allocates and recurses as they specify.
func validateSchema(schema table) (_ []dictionaryIDTree, err error) {
	defer segment.RecoverMalformed("its schema", &err)
	if schema.GetInt16Slot(getSlot(schemaEndianness), 0) != 0 {
		return nil, segment.NewUnsupportedError("it is big-endian; rewrite it on a little-endian machine")
	}
	remainingEntries := len(schema.Bytes) - len(schema.getTables(schemaMetadata))
	return validateFields(schema.getTables(schemaFields), 0, &remainingEntries)
}

func validateFields(fields []table, depth int, remainingEntries *int) ([]dictionaryIDTree, error) {
	ids := make([]dictionaryIDTree, len(fields))
	for i, field := range fields {
		if *remainingEntries -= 1 + len(field.getTables(fieldMetadata)); *remainingEntries < 0 {
			return nil, errors.New("its schema has more fields than bytes")
		}
		if depth > maxDepth {
			return nil, segment.NewUnsupportedError("its schema nests more than %d levels deep", maxDepth)
		}
		if dictionary := field.getTable(fieldDictionary); dictionary.isPresent() {
			ids[i].id = dictionary.getInt64(dictionaryID)
		}
		var err error
		if ids[i].children, err = validateFields(field.getTables(fieldChildren), depth+1, remainingEntries); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// encodeSchemaMessage frames a schema, which may come from a file's footer, as the message that starts a stream.
func encodeSchemaMessage(schema table) []byte {
	const version5 = 4
	b := flatbuffers.NewBuilder(len(schema.Bytes) + 128)
	b.Prep(8, len(schema.Bytes))
	start := b.CreateByteVector(schema.Bytes) - flatbuffers.SizeUOffsetT
	b.StartObject(messageBodyLength + 1)
	b.PrependInt16Slot(messageVersion, version5, 0)
	b.PrependByteSlot(messageKind, schemaMessage, 0)
	b.PrependUOffsetTSlot(messageHeader, start-schema.Pos, 0)
	b.Finish(b.EndObject())
	message := binary.LittleEndian.AppendUint32(nil, continuationMarker)
	message = binary.LittleEndian.AppendUint32(message, uint32(len(b.FinishedBytes())))
	return append(message, b.FinishedBytes()...)
}
