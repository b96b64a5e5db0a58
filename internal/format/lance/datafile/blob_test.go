package datafile

import (
	"encoding/binary"
	"path/filepath"
	"testing"

	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestManagedBlobs(t *testing.T) {
	type descriptor struct {
		kind           byte
		position, size uint64
		uri            string
	}
	root := t.TempDir()
	must.WriteFile(t, filepath.Join(root, "_blobs", "a.blob"), "0123")
	must.WriteFile(t, filepath.Join(root, "_blobs", "b.blob"), "abcd")
	c := &Column{file: New(storage.New(storage.Options{}), nil, filepath.Join(root, "data", "x.lance"), 0, Version{2, 2}),
		contents: &openFile{}}
	read := func(descriptors ...descriptor) (*Result, error) {
		result := new(Result)
		result.Reset(BlobV2, 0).Len = len(descriptors)
		for _, d := range descriptors {
			le := binary.LittleEndian
			for i, member := range [][]byte{{d.kind}, le.AppendUint64(nil, d.position), le.AppendUint64(nil, d.size), nil, []byte(d.uri)} {
				must.Succeed(t, result.Members[i].Repeat(member, 1))
			}
		}
		return result, c.ReadBlobs(t.Context(), root, result)
	}
	result := must.Get(read(descriptor{blobManaged, 1, 2, "_blobs/a.blob"}, descriptor{blobManaged, 1, 3, "_blobs/b.blob"},
		descriptor{blobManaged, 0, 0, "_blobs/absent.blob"}))
	must.Equal(t, "payloads", string(result.Data), "12bcd")
	must.Equal(t, "offsets", result.Offsets, []int32{0, 2, 5, 5})
	for _, d := range []descriptor{
		{blobManaged, 0, 1, "_blobs/../_blobs/a.blob"}, {blobManaged, 3, 2, "_blobs/a.blob"}, {5, 0, 1, "_blobs/a.blob"},
	} {
		if _, err := read(d); err == nil {
			t.Errorf("%+v was accepted", d)
		}
	}
}
