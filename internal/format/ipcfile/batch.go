package ipcfile

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/format/segment"
)

var errSchemaMismatch = errors.New("a batch does not match the schema")

// arrayPosition is the index at which an array starts in the nodes, buffers and variadicCounts of a messageBody.
type arrayPosition struct{ node, buffer, variadic int }

// skipNode advances past one array of type t, but not past its children.
func (p *arrayPosition) skipNode(b *messageBody, t arrow.DataType) error {
	switch t.ID() {
	case arrow.NULL, arrow.RUN_END_ENCODED:
	case arrow.SPARSE_UNION:
		p.buffer++
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		if p.variadic >= len(b.variadicCounts) || uint64(b.variadicCounts[p.variadic]) > uint64(len(b.buffers)) {
			return errSchemaMismatch
		}
		p.buffer, p.variadic = p.buffer+2+int(b.variadicCounts[p.variadic]), p.variadic+1
	case arrow.DENSE_UNION, arrow.DICTIONARY:
		p.buffer += 2
	case arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		p.buffer += 3
	default:
		p.buffer += len(t.Layout().Buffers)
	}
	if p.node++; 2*p.node > len(b.nodes) || 2*p.buffer > len(b.buffers) {
		return errSchemaMismatch
	}
	return nil
}

// skipArray advances past one array of type t and its descendants.
func (p *arrayPosition) skipArray(b *messageBody, t arrow.DataType) error {
	t = getStorageType(t)
	err := p.skipNode(b, t)
	for _, child := range getChildFields(t) {
		if err == nil {
			err = p.skipArray(b, child.Type)
		}
	}
	return err
}

func getStorageType(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return t
}

func getChildFields(t arrow.DataType) []arrow.Field {
	if nested, ok := t.(arrow.NestedType); ok {
		return nested.Fields()
	}
	return nil
}

// recordBatch is a segment.
type recordBatch struct {
	*messageBody
	firstRow  int64           // in the file
	positions []arrayPosition // the start of each field, and then the end of the last
	columns   []weakCache[decodedArray]
}

func (f *file) addBatch(body *messageBody) error {
	b := &recordBatch{messageBody: body, firstRow: f.rowCount, columns: make([]weakCache[decodedArray], f.schema.NumFields())}
	var p arrayPosition
	for i := range b.columns {
		b.positions = append(b.positions, p)
		if err := p.skipArray(body, f.schema.Field(i).Type); err != nil {
			return err
		}
		if length := b.nodes[2*b.positions[i].node]; length != b.rowCount {
			return fmt.Errorf("column %s has %d rows in a batch of %d", f.schema.Field(i).Name, length, b.rowCount)
		}
	}
	if b.rowCount < 0 || 2*p.node != len(b.nodes) || 2*p.buffer != len(b.buffers) {
		return errSchemaMismatch
	}
	b.positions, f.segments, f.rowCount = append(b.positions, p), append(f.segments, b), f.rowCount+b.rowCount
	return nil
}

func (b *recordBatch) RowCount() int { return int(b.rowCount) }

func (b *recordBatch) AppendID(id []byte, field int) []byte {
	return fmt.Appendf(id, "%s/%d/%d", b.file.id, b.start, field)
}

func (b *recordBatch) isRangeIndex(field int) bool { return field == len(b.columns) }

func (b *recordBatch) EstimateSize(field int) (size int64) {
	if b.isRangeIndex(field) {
		return 8 * b.rowCount
	}
	for i := b.positions[field].buffer; i < b.positions[field+1].buffer; i++ {
		size += min(max(b.buffers[2*i+1], 0), b.size)
	}
	if b.codec != noCodec {
		size *= 3 // an estimate, since only the body records the uncompressed sizes
	}
	return size + 4*b.rowCount
}

func (b *recordBatch) Read(ctx context.Context, c *segment.Cursor, field, from, to int) (_ arrow.Array, err error) {
	if b.isRangeIndex(field) {
		return b.file.rangeIndex.NewArray(c, to-from, func(i int) int64 { return b.firstRow + int64(from+i) })
	}
	defer segment.Guard(b.file.path, &err)
	column, err := b.columns[field].getOrLoad(func() (*decodedArray, error) {
		l := arrayLoader{ctx: ctx, cursor: c, body: b.messageBody, position: b.positions[field]}
		return l.loadArray(b.file.schema.Field(field).Type, b.file.dictionaryIDs[field])
	})
	if err != nil {
		return nil, err
	}
	if _, ok := c.State.(*decodedArray); !ok && c.State != nil {
		c.State.Release()
	}
	c.State = column
	return array.NewSlice(column.array, int64(from), int64(to)), nil
}

// decodedArray is one column of one batch. It stays in its weakCache while it is the state of any cursor.
type decodedArray struct {
	array arrow.Array
	// These keep what the next batch probably needs in its weakCache.
	block        *block
	dictionaries []*decodedArray
}

func (*decodedArray) Release() {}

// dictionary is one dictionary batch. If that is a delta, previous is the batch that it extends.
type dictionary struct {
	weakCache[decodedArray]
	body     *messageBody
	previous *dictionary
}
