package iceberg

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// deleteFile is a delete file or a deletion vector of a snapshot.
type deleteFile struct {
	*manifestEntry
	resolvedPath string
	equality     *lakehouse.EqualityDeletes
	positions    parallel.Once[map[string]*roaring.Bitmap] // of a position delete file, by the recorded path of the data file
}

// deleteIndex finds the delete files that apply to a data file.
type deleteIndex struct {
	*table
	vectors, byPath, byPartition map[string][]*deleteFile
	global                       []*deleteFile // equality deletes of an unpartitioned spec
}

func (t *table) indexDeletes(entries []*manifestEntry) (_ *deleteIndex, err error) {
	x := &deleteIndex{table: t, vectors: map[string][]*deleteFile{}, byPath: map[string][]*deleteFile{},
		byPartition: map[string][]*deleteFile{}}
	for _, e := range entries {
		d, referenced := &deleteFile{manifestEntry: e}, lakehouse.NormalizeURI(e.referencedPath)
		switch {
		case e.content == dataContent:
		case e.content == positionDeleteContent && strings.EqualFold(e.format, "puffin") && referenced != "":
			d.resolvedPath, err = t.resolvePath(e.path)
			x.vectors[referenced] = append(x.vectors[referenced], d)
		case e.content == positionDeleteContent && referenced != "":
			d.resolvedPath, err = t.resolveParquetPath(e)
			x.byPath[referenced] = append(x.byPath[referenced], d)
		case e.content == positionDeleteContent:
			d.resolvedPath, err = t.resolveParquetPath(e)
			x.byPartition[e.partitionKey] = append(x.byPartition[e.partitionKey], d)
		case e.content == equalityDeleteContent && len(e.equalityIDs) > 0:
			err = x.addEqualityDeletes(d)
		default:
			err = segment.NewUnsupportedError("its file %s has the content type %d", e.path, e.content)
		}
		if err != nil {
			return nil, err
		}
	}
	return x, nil
}

func (x *deleteIndex) addEqualityDeletes(d *deleteFile) (err error) {
	d.equality = new(lakehouse.EqualityDeletes)
	if d.equality.Path, err = x.resolveParquetPath(d.manifestEntry); err != nil {
		return err
	}
	if d.partitionKey == "" {
		x.global = append(x.global, d)
	} else {
		x.byPartition[d.partitionKey] = append(x.byPartition[d.partitionKey], d)
	}
	d.equality.Fields, err = x.findColumns(d.equalityIDs)
	return err
}

// attachTo adds to file the deletes that apply to its entry e. A deletion vector replaces all position delete files.
func (x *deleteIndex) attachTo(file *lakehouse.DataFile, e *manifestEntry) {
	const framingBytes = 8 // a deletion vector's length and checksum
	path, hasVector := lakehouse.NormalizeURI(e.path), false
	for _, d := range x.vectors[path] {
		if d.sequenceNumber >= e.sequenceNumber {
			hasVector = true
			file.PositionDeletes = append(file.PositionDeletes, lakehouse.PositionDeletes{
				ID: fmt.Sprint(d.path, "@", d.contentOffset),
				Read: func(ctx context.Context) (*roaring.Bitmap, error) {
					return x.ReadDeletionVector(ctx, d.resolvedPath, d.contentOffset, d.contentSize-framingBytes)
				},
			})
		}
	}
	for _, d := range slices.Concat(x.global, x.byPartition[e.partitionKey], x.byPath[path]) {
		switch {
		case d.equality != nil && d.sequenceNumber > e.sequenceNumber:
			file.EqualityDeletes = append(file.EqualityDeletes, d.equality)
		case d.equality == nil && d.sequenceNumber >= e.sequenceNumber && !hasVector:
			file.PositionDeletes = append(file.PositionDeletes, lakehouse.PositionDeletes{
				ID: d.path,
				Read: func(ctx context.Context) (*roaring.Bitmap, error) {
					byPath, err := d.positions.Get(ctx, func() (*map[string]*roaring.Bitmap, error) { return x.readPositions(ctx, d) })
					if err != nil {
						return nil, err
					}
					return (*byPath)[path], nil
				},
			})
		}
	}
}

var positionDeleteFields = []lakehouse.Field{
	{Name: "file_path", StoredNames: []string{"file_path"}, Type: arrow.BinaryTypes.String},
	{Name: "pos", StoredNames: []string{"pos"}, Type: arrow.PrimitiveTypes.Int64},
}

func (x *deleteIndex) readPositions(ctx context.Context, d *deleteFile) (*map[string]*roaring.Bitmap, error) {
	byPath := map[string]*roaring.Bitmap{}
	var currentPath string
	var current *roaring.Bitmap
	return &byPath, x.ScanFields(ctx, d.resolvedPath, positionDeleteFields, func(row []value.Value) error {
		if row[0].IsNull() || row[1].IsNull() || uint64(row[1].Int()) >= math.MaxUint32 {
			return fmt.Errorf("it deletes position %s of the file %s", row[1], row[0])
		}
		if current == nil || row[0].Str() != currentPath { // the rows are sorted by path
			currentPath = strings.Clone(row[0].Str())
			path := lakehouse.NormalizeURI(currentPath)
			if current = byPath[path]; current == nil {
				current = roaring.New()
				byPath[path] = current
			}
		}
		current.Add(uint32(row[1].Int()))
		return nil
	})
}
