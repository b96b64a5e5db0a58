package datafile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/storage"
)

// The columns of blobs hold descriptors: a position and a size, or a kind, position, size, file number and URI.
var (
	BlobV1 = codec.Shape{Fields: []codec.Shape{{Width: 8}, {Width: 8}}}
	BlobV2 = codec.Shape{Fields: []codec.Shape{{Width: 1}, {Width: 8}, {Width: 8}, {Width: 4}, {Variable: true}}}
)

// The supported kinds of blob. The others are stored outside the dataset.
const (
	blobInline    = 0
	blobPacked    = 1
	blobDedicated = 2
	blobManaged   = 4
)

// ReadBlobs replaces the descriptors in result, which was read from c, by their payloads. datasetPath is the base of managed blobs.
func (c *Column) ReadBlobs(ctx context.Context, datasetPath string, result *Result) error {
	members, n := result.Members, result.Len
	kinds, numbers, uriAt := make([]byte, n), make([]uint32, n), func(int) []byte { return nil }
	versioned := len(members) == len(BlobV2.Fields)
	if versioned {
		kinds, numbers, uriAt, members = members[0].Data, codec.Words[uint32](members[3].Data), members[4].At, members[1:]
	}
	positions, sizes := codec.Words[uint64](members[0].Data), codec.Words[uint64](members[1].Data)
	if !versioned && result.Entries == n {
		c.markNullBlobs(result, positions, sizes)
	}
	payloads := new(codec.Values).Reset(codec.Shape{Variable: true}, 0)
	for from, to := 0, 0; from < n; from = to {
		for to < n && kinds[to] == kinds[from] && numbers[to] == numbers[from] && bytes.Equal(uriAt(to), uriAt(from)) {
			to++
		}
		path, err := c.resolveBlobPath(datasetPath, kinds[from], numbers[from], string(uriAt(from)))
		if err == nil {
			err = c.readBlobRun(ctx, payloads, path, positions[from:to], sizes[from:to])
		}
		if err != nil {
			return err
		}
	}
	payloads.Validity = result.Validity
	result.Values = *payloads
	return nil
}

// markNullBlobs sets the nulls of version 1 blobs, which have size 0 and a nonzero position.
func (c *Column) markNullBlobs(result *Result, positions, sizes []uint64) {
	validity := result.ValidityAt(0, result.Len)
	if validity == nil {
		validity = result.GrowValidity(0, 0, result.Len)
		codec.Fill(validity, codec.Present)
	}
	for i, size := range sizes {
		if size == 0 && positions[i] != 0 {
			validity[i] = NullAt(len(c.leaf.Path) - 1)
		}
	}
}

// resolveBlobPath returns the path of the file that holds the payload of a descriptor with the given kind, number and uri.
func (c *Column) resolveBlobPath(datasetPath string, kind byte, number uint32, uri string) (string, error) {
	switch kind {
	case blobInline:
		return c.file.Path, nil
	case blobPacked, blobDedicated:
		return storage.Join(strings.TrimSuffix(c.file.Path, ".lance"), fmt.Sprintf("%032b.blob", bits.Reverse32(number))), nil
	case blobManaged:
		return storage.Join(datasetPath, uri), CheckRelativePath(uri)
	}
	return "", codec.UnsupportedError("blobs that are stored outside the dataset")
}

// readBlobRun appends the payloads at positions of the file at path.
func (c *Column) readBlobRun(ctx context.Context, out *codec.Values, path string, positions, sizes []uint64) (err error) {
	file := c.contents.File
	if path != c.file.Path && slices.Max(sizes) > 0 {
		if file, err = openImmutable(ctx, c.file.store, path, 0); err != nil {
			return err
		}
		defer file.Close()
	}
	var extents []span
	for i, size := range sizes {
		if size == 0 {
			continue
		}
		e, err := checkExtent(file, positions[i], size)
		if err != nil {
			return errors.New("a blob extends past the end of its file")
		}
		extents = append(extents, e)
	}
	dst, err := reserveValues(out, sizes)
	if err != nil {
		return err
	}
	r := newReader(ctx, c.file, file)
	defer r.close()
	return r.copyTo(dst, extents)
}
