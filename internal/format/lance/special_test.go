package lance

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// readFirstColumn returns every physical row of the first column of the first fragment.
func readFirstColumn(t *testing.T, path string) arrow.Array {
	t.Helper()
	f := openDataset(t, newLocalStore(), path, "").Fragments()[0]
	return must.Get(f.Read(t.Context(), 0, 0, f.PhysicalRows()))
}

func appendBytesField(message []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
}

func TestTagsAndVersionNumbers(t *testing.T) {
	path := getFixturePath("special/tags") // the tags 1, 2, 2024 and é are on version 2
	for version, expected := range map[string]uint64{"2": 2, "2024": 2, "é": 2, "tag:1": 2, "number:1": 1} {
		must.Equal(t, "version "+version, openDataset(t, newLocalStore(), path, version).Version(), expected)
	}
	open := func(version string) error {
		_, err := Open(t.Context(), newLocalStore(), newCache(), path, version, nil)
		return err
	}
	must.Fail(t, open("1"), errs.Config, "ambiguous", `"number:1"`, `"tag:1"`)
	must.Fail(t, open("number:2024"), errs.Data, "no version 2024")
	must.Fail(t, open("tag:3"), errs.Data, `no tag "3"`)
	must.Fail(t, open("number:x"), errs.Config, "neither a version number nor a tag")
}

func TestJSONStoredAsText(t *testing.T) {
	text := must.Get(readFirstColumn(t, getFixturePath("special/json_text")).MarshalJSON())
	must.Equal(t, "rows", string(text), `["{\"a\": 1}"," 12345678","\"é\"","@abcdefg",null]`)
}

func TestBfloat16Vectors(t *testing.T) {
	path := getFixturePath("special/bfloat16")
	readType := arrowconv.TypeOf(openDataset(t, newLocalStore(), path, "").Schema().Field(0)).Arrow
	if !arrow.TypeEqual(readType, arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32)) {
		t.Errorf("the column reads as %v, expected two floats", readType)
	}
	items := readFirstColumn(t, path).(*array.FixedSizeList).ListValues()
	must.Equal(t, "the bits of 1 and -2", items.Data().Buffers()[1].Bytes(), []byte{0x80, 0x3f, 0x00, 0xc0})
}

// A nullable page whose definition bits and only null are cleared has the layout that LanceDB 0.27 writes for some large tables.
func TestVectorPageWithUndeclaredControlBytes(t *testing.T) {
	const stride = 1 + 64/8 + 64*4 // the control byte, the items' validity bitmap and the items
	path := copyFixture(t, "special/nullable_vectors")
	file := globFiles(t, path, "data/*")[0]
	data := readBytes(t, file)
	data[bytes.LastIndex(data, []byte("\x10\x01\x18"))+1] = 0
	must.Succeed(t, os.WriteFile(file, data, 0o600))
	must.Fail(t, openAndRead(t.Context(), path), errs.Data, "damaged")

	data[2*stride] = 0
	must.Succeed(t, os.WriteFile(file, data, 0o600))
	items := readFirstColumn(t, path).(*array.FixedSizeList).ListValues().(*array.Float32).Float32Values()
	must.Equal(t, "items", items[:128], append(slices.Repeat([]float32{1}, 64), slices.Repeat([]float32{2}, 64)...))
}

// setCompactedGeneration appends an index section to the latest manifest that records generation for the shard at shardPath.
func setCompactedGeneration(t *testing.T, path, shardPath string, generation byte) {
	shardManifest, _, err := readShardManifest(t.Context(), newLocalStore(), shardPath)
	must.Succeed(t, err)
	compacted := append(appendBytesField(nil, 1, shardManifest.Bytes(11)), 2<<3, generation)
	index := appendBytesField(appendBytesField(nil, 3, []byte("__lance_mem_wal")), 6,
		appendBytesField(nil, 2, appendBytesField(nil, 9, compacted)))
	section := appendBytesField(nil, 1, index)
	prefix := append(binary.LittleEndian.AppendUint32(nil, uint32(len(section))), section...)
	data := append(prefix, withField(t, findLatestManifest(t, path), 6, 0)...)
	binary.LittleEndian.PutUint64(data[len(data)-16:], uint64(len(prefix)))
	must.Succeed(t, os.WriteFile(findLatestManifest(t, path), data, 0o600))
}

func TestMemWALRowsAreNeverMissed(t *testing.T) {
	path, store := copyFixture(t, "special/memwal"), newLocalStore()
	must.Fail(t, openAndRead(t.Context(), path), errs.Data, "MemWAL", "set version to 3")
	must.Equal(t, "rows of the pinned base table", openDataset(t, store, path, "3").Fragments()[0].Rows(), 1)

	shardPath := globFiles(t, path, "_mem_wal/*")[0]
	setCompactedGeneration(t, path, shardPath, 1)
	d := openDataset(t, store, path, "")
	refresh := func() error {
		_, err := Open(t.Context(), store, newCache(), path, "", d)
		return err
	}
	entry := readBytes(t, globFiles(t, shardPath, "wal/*")[0])
	fence := append(slices.Clone(entry[:8+binary.LittleEndian.Uint32(entry[4:])]), "\xff\xff\xff\xff\x00\x00\x00\x00"...)
	must.WriteFile(t, filepath.Join(shardPath, "wal", fmt.Sprintf("01%062d.arrow", 0)), string(fence))
	must.Succeed(t, refresh())
	must.WriteFile(t, filepath.Join(shardPath, "wal", fmt.Sprintf("11%062d.arrow", 0)), string(entry))
	must.Fail(t, refresh(), errs.Data, "MemWAL")
	must.Succeed(t, readAll(t.Context(), d))

	must.Succeed(t, os.RemoveAll(filepath.Join(path, "_mem_wal")))
	must.Succeed(t, refresh())
}

// copyWithDeletions returns a copy of the json fixture, with a second fragment whose DeletionFile message is deletionFile.
func copyWithDeletions(t *testing.T, deletionFile []byte) string {
	path := copyFixture(t, "json")
	manifest := findLatestManifest(t, path)
	fragment := appendBytesField(slices.Clone(must.Get(findManifestMessage(readBytes(t, manifest))).Bytes(2)), 3, deletionFile)
	data := rewriteManifest(t, manifest, func(message []byte) []byte { return appendBytesField(message, 2, fragment) })
	must.Succeed(t, os.WriteFile(manifest, data, 0o600))
	return path
}

func TestDeletionFileVariants(t *testing.T) {
	encode := func(rows ...uint32) []byte { return must.Get(roaring.BitmapOf(rows...).ToBytes()) }
	ids := map[string]bool{"": true}
	check := func(path string, expected ...uint32) {
		t.Helper()
		f := openDataset(t, newLocalStore(), path, "").Fragments()[1]
		must.Equal(t, "deleted rows", must.Get(f.Deleted(t.Context())), expected)
		must.Equal(t, "live rows", f.Rows(), f.PhysicalRows()-len(expected))
		must.Equal(t, "the deletion ID is reused", ids[f.DeletionID()], false)
		ids[f.DeletionID()] = true
	}
	check(copyWithDeletions(t, appendBytesField(nil, 8, encode(1, 5))), 1, 5)
	check(copyWithDeletions(t, appendBytesField(nil, 8, encode(1, 6))), 1, 6)
	path := copyWithDeletions(t, appendBytesField([]byte{1 << 3, 1}, 5, []byte("a/b.bin")))
	must.WriteFile(t, filepath.Join(path, "_deletions", "a", "b.bin"), string(encode(2)))
	check(path, 2)

	for deletionFile, expected := range map[string]string{
		string(appendBytesField(nil, 5, []byte("../b.bin"))): "leads out of the dataset",
		string(appendBytesField(nil, 8, encode(99))):         "row 99",
		"\x38\x01": "base paths",
		"\x08\x07": "uses deletion file type 7",
	} {
		must.Fail(t, openAndRead(t.Context(), copyWithDeletions(t, []byte(deletionFile))), errs.Data, expected)
	}
}
