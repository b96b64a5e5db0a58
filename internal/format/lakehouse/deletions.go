package lakehouse

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// PositionDeletes is a set of deleted row numbers of one data file. ID identifies its content.
type PositionDeletes struct {
	ID string
	// Read returns a bitmap that the caller does not modify, or nil for none.
	Read func(ctx context.Context) (*roaring.Bitmap, error)
}

// EqualityDeletes is a Parquet file that deletes the rows that equal one of its own in Fields. Null equals null.
type EqualityDeletes struct {
	Path   string
	Fields []Field
	keys   parallel.Once[keySet]
}

type keySet map[string]struct{}

// listDeleteIDs identifies the deletes that apply to the file.
func (f *DataFile) listDeleteIDs() map[string]bool {
	ids := map[string]bool{}
	for _, d := range f.PositionDeletes {
		ids[d.ID] = true
	}
	for _, d := range f.EqualityDeletes {
		ids[d.Path] = true
	}
	return ids
}

// loadDeletions sets f.deleted. If old, which may be nil, has a subset of the deletes of entry, it reads only the others.
func (l *Location) loadDeletions(ctx context.Context, f *fileSegment, entry *DataFile, old *fileSegment, scratch *budget.Account) error {
	f.deleted = roaring.New()
	var applied map[string]bool
	if old != nil && old.parquetFile == f.parquetFile && isSubset(old.deleteIDs, f.deleteIDs) {
		f.deleted, applied = old.deleted.Clone(), old.deleteIDs
	}
	for _, d := range entry.PositionDeletes {
		if applied[d.ID] {
			continue
		}
		positions, err := d.Read(ctx)
		if err != nil {
			return err
		}
		if positions != nil {
			f.deleted.Or(positions.Clone())
		}
	}
	if !f.deleted.IsEmpty() && int64(f.deleted.Maximum()) >= f.rowCount {
		return errs.New(errs.Data, "%s is damaged: it deletes position %d of %s, which has %d rows",
			l.Root, f.deleted.Maximum(), f.info.Path, f.rowCount)
	}
	byFields := map[string][]*EqualityDeletes{}
	for _, d := range entry.EqualityDeletes {
		if !applied[d.Path] {
			key := fmt.Sprint(d.Fields)
			byFields[key] = append(byFields[key], d)
		}
	}
	for _, group := range byFields {
		if err := l.applyEqualityDeletes(ctx, f, group, scratch); err != nil {
			return err
		}
	}
	return f.listDeletedRows(scratch)
}

// listDeletedRows sets the fields of f that derive from f.deleted.
func (f *fileSegment) listDeletedRows(scratch *budget.Account) error {
	if f.deleted.IsEmpty() {
		return nil
	}
	if err := scratch.Grow(4*int64(f.deleted.GetCardinality()), "the deletions of "+f.info.Path); err != nil {
		return err
	}
	f.deletedRows = f.deleted.ToArray()
	f.deletionID = formatHash(xxh3.Hash128(arrow.GetBytes(f.deletedRows)))
	return nil
}

func isSubset(subset, set map[string]bool) bool {
	for id := range subset {
		if !set[id] {
			return false
		}
	}
	return true
}

// applyEqualityDeletes adds the rows that group deletes to f.deleted, in one scan. The files of group have the same fields.
func (l *Location) applyEqualityDeletes(ctx context.Context, f *fileSegment, group []*EqualityDeletes, scratch *budget.Account) error {
	var union keySet
	for i, d := range group {
		keys, err := d.keys.Get(ctx, func() (*keySet, error) { return l.readEqualityKeys(ctx, d, scratch) })
		switch {
		case err != nil:
			return err
		case len(group) == 1:
			union = *keys
		case i == 0:
			union = maps.Clone(*keys)
		default:
			maps.Copy(union, *keys)
		}
	}
	mapped, err := f.bindFields(ctx, group[0].Fields, f.getPartitionValue)
	if err != nil {
		return err
	}
	var key []byte
	position := uint32(0)
	return l.scanRows(ctx, mapped, func(row []value.Value) error {
		key = value.OfList(row).AppendLiteral(key[:0])
		if _, isDeleted := union[string(key)]; isDeleted {
			f.deleted.Add(position)
		}
		position++
		return nil
	})
}

func (l *Location) readEqualityKeys(ctx context.Context, d *EqualityDeletes, memory *budget.Account) (*keySet, error) {
	const entryBytes = 48
	keys := keySet{}
	return &keys, l.ScanFields(ctx, d.Path, d.Fields, func(row []value.Value) error {
		key := value.OfList(row).String()
		keys[key] = struct{}{}
		return memory.Grow(int64(entryBytes+len(key)), "the equality deletes of "+l.Root)
	})
}

// ReadDeletionVector reads the deletion vector of size bytes that is stored at offset of the file at path, between its
// length and its checksum. Delta Lake and Iceberg share this layout.
func (l *Location) ReadDeletionVector(ctx context.Context, path string, offset, size int64) (_ *roaring.Bitmap, err error) {
	defer segment.Guard(path, &err)
	info, err := l.Store.Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	if size < 0 || size > info.Size {
		return nil, fmt.Errorf("it has %d bytes, but the log lists a deletion vector of %d", info.Size, size)
	}
	file, err := l.Store.Open(ctx, info)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	framed := make([]byte, size+8)
	if err := file.ReadAt(ctx, framed, offset); err != nil {
		return nil, err
	}
	data := framed[4:][:size]
	if int64(binary.BigEndian.Uint32(framed)) != size || binary.BigEndian.Uint32(framed[4+size:]) != crc32.ChecksumIEEE(data) {
		return nil, fmt.Errorf("the deletion vector at offset %d has the wrong length or checksum", offset)
	}
	return DecodeDeletionVector(data)
}

// DecodeDeletionVector decodes a magic number followed by a 64-bit Roaring bitmap in the portable format.
func DecodeDeletionVector(data []byte) (_ *roaring.Bitmap, err error) {
	defer segment.RecoverMalformed("a deletion vector", &err)
	const magic, headerSize = 1681511377, 12
	if len(data) < headerSize || binary.LittleEndian.Uint32(data) != magic {
		return nil, errors.New("a deletion vector is not a portable Roaring bitmap")
	}
	positions, reader := roaring.New(), bytes.NewReader(data[headerSize:])
	for range binary.LittleEndian.Uint64(data[4:]) {
		var highBits uint32
		if err := binary.Read(reader, binary.LittleEndian, &highBits); err != nil {
			return nil, fmt.Errorf("a deletion vector is truncated: %w", err)
		}
		bucket := roaring.New()
		if _, err := bucket.ReadFrom(reader); err != nil {
			return nil, fmt.Errorf("a deletion vector is malformed: %w", err)
		}
		if err := bucket.Validate(); err != nil {
			return nil, fmt.Errorf("a deletion vector is malformed: %w", err)
		}
		if highBits != 0 && !bucket.IsEmpty() {
			return nil, errors.New("a deletion vector has a position above 2^32")
		}
		positions.Or(bucket)
	}
	return positions, nil
}
