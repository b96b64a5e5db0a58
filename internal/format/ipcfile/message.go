package ipcfile

import (
	"context"
	"encoding/binary"

	"github.com/quivergraph/quiver/internal/format/segment"
)

// continuationMarker precedes the length of a message since Arrow 0.15.
const continuationMarker = 0xFFFFFFFF

// messageLocation is the offset of a message. Its sizes only determine how much is prefetched.
type messageLocation struct{ offset, metadataSize, bodySize int64 }

// message is the decoded metadata of a schema, dictionary batch or record batch.
type message struct {
	kind         byte
	schema       table
	dictionaryID int64
	isDelta      bool
	body         messageBody
}

// messageBody describes the arrays in the body of a message.
type messageBody struct {
	file           *file
	rowCount       int64
	start, size    int64
	nodes          []int64 // the length and null count of each array
	buffers        []int64 // the offset and length of each buffer
	variadicCounts []int64
	codec          int // noCodec if uncompressed
	dictionaries   map[int64]*dictionary
}

// parseFooter returns the schema of a file, and the locations of its dictionary batches and then its record batches.
func parseFooter(data []byte) (schema table, locations []messageLocation, err error) {
	defer segment.RecoverMalformed("its footer", &err)
	const wordCount = 3
	footer := newRootTable(data)
	words := append(footer.getWords(footerDictionaries, wordCount), footer.getWords(footerBatches, wordCount)...)
	for ; len(words) > 0; words = words[wordCount:] {
		locations = append(locations, messageLocation{words[0], int64(int32(words[1])), words[2]})
	}
	return footer.getTable(footerSchema), locations, nil
}

// readMessage reads the metadata of the message at location. It returns nil at the end marker.
func (r *rangeReader) readMessage(ctx context.Context, location messageLocation) (*message, error) {
	offset := location.offset
	if err := r.prefetchRange(ctx, offset, location.metadataSize, location.bodySize); err != nil {
		return nil, err
	}
	length := uint32(continuationMarker)
	for range 2 {
		if length == continuationMarker {
			prefix, err := r.readRange(ctx, offset, 4)
			if err != nil {
				return nil, err
			}
			length, offset = binary.LittleEndian.Uint32(prefix), offset+4
		}
	}
	if length == 0 {
		return nil, nil
	}
	data, err := r.readRange(ctx, offset, int64(length))
	if err != nil {
		return nil, err
	}
	m, err := parseMessage(data)
	if err != nil {
		return nil, err
	}
	if m.body.start = offset + int64(length); !r.file.containsRange(m.body.start, m.body.size) {
		return nil, errTruncated
	}
	return m, nil
}

func parseMessage(data []byte) (_ *message, err error) {
	defer segment.RecoverMalformed("a message", &err)
	root := newRootTable(data)
	m := &message{kind: root.getByte(messageKind), body: messageBody{size: root.getInt64(messageBodyLength), codec: noCodec}}
	header := root.getTable(messageHeader)
	switch m.kind {
	case schemaMessage:
		m.schema = header
	case dictionaryMessage:
		m.dictionaryID, m.isDelta = header.getInt64(dictionaryID), header.getByte(dictionaryIsDelta) != 0
		m.body.parseBatch(header.getTable(dictionaryData))
	case batchMessage:
		m.body.parseBatch(header)
	}
	return m, nil
}

func (b *messageBody) parseBatch(batch table) {
	b.rowCount, b.variadicCounts = batch.getInt64(batchLength), batch.getWords(batchVariadicCounts, 1)
	b.nodes, b.buffers = batch.getWords(batchNodes, 2), batch.getWords(batchBuffers, 2)
	if compression := batch.getTable(batchCompression); compression.isPresent() {
		b.codec = int(compression.getByte(compressionCodec))
	}
}
