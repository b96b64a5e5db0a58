package lance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/datafile"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
	"github.com/quivergraph/quiver/internal/storage"
)

const (
	arrowSuffix   = ".arrow"
	roaringSuffix = ".bin"
)

var errDeletions = errors.New("it is not a valid deletion vector")

// parseDeletionFile reads the DeletionFile message m of the fragment with fragmentID.
func (f *Fragment) parseDeletionFile(m wire.Message, fragmentID uint64) error {
	if f.deletedRows = m.Count(4); f.deletedRows > f.physicalRows {
		return fmt.Errorf("fragment %d has %d rows, but %d deleted rows", fragmentID, f.physicalRows, f.deletedRows)
	}
	if m.Has(8) {
		f.inlineDeletions = append([]byte{}, m.Bytes(8)...)
		return nil
	}
	if m.Has(7) {
		return newBasePathError(f.dataset.path)
	}
	suffix, known := map[uint64]string{0: arrowSuffix, 1: roaringSuffix}[m.Uint(1)]
	if !known {
		return codec.UnsupportedError(fmt.Sprintf("deletion file type %d", m.Uint(1)))
	}
	name := fmt.Sprintf("%d-%d-%d%s", fragmentID, m.Uint(2), m.Uint(3), suffix)
	if m.Has(5) {
		name = m.Text(5)
	}
	f.deletionFile = storage.Join(f.dataset.path, "_deletions", name)
	return datafile.CheckRelativePath(name)
}

// Deleted returns the physical offsets of the deleted rows, ascending.
func (f *Fragment) Deleted(ctx context.Context) (rows []uint32, err error) {
	defer errs.Recover(&err)
	data, path := f.inlineDeletions, f.dataset.manifest.Path
	if f.deletionFile != "" {
		path = f.deletionFile
		if data, err = f.dataset.store.ReadFile(ctx, path); errors.Is(err, fs.ErrNotExist) {
			return nil, storage.NewMissingFileError(path)
		} else if err != nil {
			return nil, err
		}
	} else if data == nil {
		return nil, nil
	}
	if strings.HasSuffix(path, arrowSuffix) {
		rows, err = decodeArrowRows(data, f.physicalRows)
	} else {
		rows, err = decodeRoaringRows(data, f.physicalRows)
	}
	slices.Sort(rows)
	switch rows = slices.Compact(rows); {
	case err != nil:
	case f.deletedRows != 0 && len(rows) != f.deletedRows:
		err = fmt.Errorf("it lists %d rows, and the manifest says %d", len(rows), f.deletedRows)
	case len(rows) > 0 && int(rows[len(rows)-1]) >= f.physicalRows:
		err = fmt.Errorf("it lists row %d of a fragment that has %d", rows[len(rows)-1], f.physicalRows)
	default:
		return rows, nil
	}
	return nil, wrapError(err, path, "")
}

func decodeRoaringRows(data []byte, maxRows int) ([]uint32, error) {
	var bitmap roaring.Bitmap
	if _, err := bitmap.FromBuffer(data); err != nil || bitmap.Validate() != nil || bitmap.GetCardinality() > uint64(maxRows) {
		return nil, errDeletions
	}
	return bitmap.ToArray(), nil
}

// decodeArrowRows reads an Arrow IPC file of one 32-bit column. The Arrow library's reader is not used, since it
// allocates whatever a damaged length asks for.
func decodeArrowRows(data []byte, maxRows int) (rows []uint32, err error) {
	const magic, blockSize = "ARROW1", 24
	if !bytes.HasPrefix(data, []byte(magic)) || !bytes.HasSuffix(data, []byte(magic)) {
		return nil, errDeletions
	}
	file := flatBuffer{data: data}
	end := len(data) - len(magic) - 4
	blocks := file.dereference(file.findField(file.dereference(end-file.readUint(end, 4)), 3))
	for i := 0; i < file.readUint(blocks, 4) && !file.corrupt; i++ {
		block := blocks + 4 + i*blockSize
		message := file.readUint(block, 8)
		body := message + file.readUint(block+8, 4)
		batch := file.dereference(file.findField(file.dereference(message+8), 2))
		count := 0
		if position := file.findField(batch, 0); position != 0 {
			count = file.readUint(position, 8)
		}
		valuesBuffer := file.dereference(file.findField(batch, 2)) + 4 + 16 // the first buffer is the validity bitmap
		values := file.readBytes(body+file.readUint(valuesBuffer, 8), file.readUint(valuesBuffer+8, 8))
		if count > maxRows-len(rows) {
			return nil, errDeletions
		}
		if compressed := file.findField(batch, 3) != 0; compressed && len(values) >= 8 {
			if size := int64(codec.Uint(values[:8])); size == -1 { // stored uncompressed
				values = values[8:]
			} else if values, err = codec.Zstd.Decompress(nil, values); err != nil {
				return nil, err
			}
		}
		if len(values) < 4*count {
			return nil, errDeletions
		}
		rows = append(rows, codec.Words[uint32](values)[:count]...)
	}
	if file.corrupt {
		return nil, errDeletions
	}
	return rows, nil
}

// flatBuffer reads FlatBuffers tables by position. An out-of-range read returns zero and sets corrupt.
type flatBuffer struct {
	data    []byte
	corrupt bool
}

func (b *flatBuffer) readBytes(position, size int) []byte {
	if position < 0 || size < 0 || position > len(b.data) || size > len(b.data)-position {
		b.corrupt = true
		return nil
	}
	return b.data[position : position+size]
}

func (b *flatBuffer) readUint(position, size int) int {
	return int(min(codec.Uint(b.readBytes(position, size)), 1<<40))
}

// dereference returns the target of the offset that is stored at position.
func (b *flatBuffer) dereference(position int) int { return position + b.readUint(position, 4) }

// findField returns the position of a table's field, or 0 if it is absent.
func (b *flatBuffer) findField(table, index int) int {
	vtable, entry := table-int(int32(b.readUint(table, 4))), 4+2*index
	if entry >= b.readUint(vtable, 2) || b.readUint(vtable+entry, 2) == 0 {
		return 0
	}
	return table + b.readUint(vtable+entry, 2)
}
