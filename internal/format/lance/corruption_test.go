package lance

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// readAll reads the start of every column in every way, and joins the errors.
func readAll(ctx context.Context, d *Dataset) (failures error) {
	recordResult := func(a arrow.Array, err error) {
		if err == nil {
			if err = array.Validate(a); err != nil {
				err = errs.New(errs.Internal, "an invalid array: %w", err)
			}
		}
		failures = errors.Join(failures, err)
	}
	for _, f := range d.Fragments() {
		_, err := f.Deleted(ctx)
		failures = errors.Join(failures, err)
		n := min(f.PhysicalRows(), 10_000)
		var rows []uint32
		for row := 1; row < n; row = 2*row + 1 {
			rows = append(rows, uint32(row))
		}
		for field := range d.Schema().NumFields() {
			recordResult(f.Read(ctx, field, 0, n))
			recordResult(f.Take(ctx, field, rows))
		}
	}
	return failures
}

func openAndRead(ctx context.Context, path string) error {
	d, err := Open(ctx, newLocalStore(), newCache(), path, "", nil)
	if err != nil {
		return err
	}
	defer d.Close()
	return readAll(ctx, d)
}

func globFiles(t testing.TB, path, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(path, pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("%s has no %s: %v", path, pattern, err)
	}
	return files
}

// findLatestManifest returns the latest manifest, whose name sorts first.
func findLatestManifest(t testing.TB, path string) string {
	return globFiles(t, path, "_versions/*.manifest")[0]
}

func readBytes(t testing.TB, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(file)
	must.Succeed(t, err)
	return data
}

// rewriteManifest returns a manifest file whose message has been edited.
func rewriteManifest(t testing.TB, file string, edit func(message []byte) []byte) []byte {
	data := readBytes(t, file)
	start := data[binary.LittleEndian.Uint64(data[len(data)-16:]):]
	message := edit(bytes.Clone(start[4:][:binary.LittleEndian.Uint32(start)]))
	data = append(binary.LittleEndian.AppendUint32(nil, uint32(len(message))), message...)
	return append(data, "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00LANC"...)
}

func withField(t testing.TB, manifest string, number protowire.Number, value uint64) []byte {
	return rewriteManifest(t, manifest, func(message []byte) []byte {
		return protowire.AppendVarint(protowire.AppendTag(message, number, protowire.VarintType), value)
	})
}

func replaceIn(t testing.TB, file, old, replacement string) {
	t.Helper()
	data := readBytes(t, file)
	if !bytes.Contains(data, []byte(old)) {
		t.Fatalf("%s has no %q", file, old)
	}
	must.Succeed(t, os.WriteFile(file, bytes.ReplaceAll(data, []byte(old), []byte(replacement)), 0o600))
}

// checkReadIsSafe reads a dataset that may be corrupt. Lance has no checksums, so the read may succeed.
func checkReadIsSafe(t testing.TB, path string) {
	t.Helper()
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	before := allocated[0].Value.Uint64()
	err := openAndRead(t.Context(), path)
	if errors.Is(err, errs.Internal) || err != nil && !strings.Contains(err.Error(), filepath.Dir(path)) {
		t.Fatalf("corrupt input caused an internal error, or an error that names no file: %v", err)
	}
	if metrics.Read(allocated); allocated[0].Value.Uint64()-before > 512<<20 {
		t.Fatalf("damage caused %d bytes to be allocated", allocated[0].Value.Uint64()-before)
	}
}

func TestCorruptFiles(t *testing.T) {
	for _, name := range append([]string{"history"}, fixtures...) {
		path, random := copyFixture(t, name), rand.New(rand.NewPCG(7, 7))
		files := append(globFiles(t, path, "[d_][ad][te]*/*"), findLatestManifest(t, path))
		for range 150 {
			file := files[random.IntN(len(files))]
			original := readBytes(t, file)
			damaged := bytes.Clone(original)
			for range 1 + random.IntN(4) {
				// Half of the damage goes to the end, where the metadata is.
				damaged[len(original)-1-random.IntN(min(len(original), 2000<<(10*random.IntN(2))))] = byte(random.Uint32())
			}
			must.Succeed(t, os.WriteFile(file, damaged, 0o600))
			checkReadIsSafe(t, path)
			must.Succeed(t, os.WriteFile(file, original, 0o600))
		}
	}
}

func TestTruncatedFiles(t *testing.T) {
	path := copyFixture(t, "history")
	files := append(globFiles(t, path, "data/*"), findLatestManifest(t, path))
	for _, f := range openDataset(t, newLocalStore(), path, "").Fragments() {
		files = append(files, f.deletionFile)
	}
	for _, file := range files {
		original := readBytes(t, file)
		for _, size := range []int{0, 3, len(original) / 2, len(original) - 1} {
			must.Succeed(t, os.WriteFile(file, original[:size], 0o600))
			must.Fail(t, openAndRead(t.Context(), path), errs.Data, file, "damaged")
		}
		must.Succeed(t, os.WriteFile(file, original, 0o600))
	}
}

func TestMissingFilesAreStaleErrors(t *testing.T) {
	for _, directory := range []string{"data", "_deletions"} {
		path := copyFixture(t, "history")
		d := openDataset(t, newLocalStore(), path, "")
		must.Succeed(t, os.RemoveAll(filepath.Join(path, directory)))
		must.Fail(t, readAll(t.Context(), d), errs.Stale, filepath.Join(path, directory), "refresh")
	}
}

func TestFileTruncatedWhileOpen(t *testing.T) {
	path := copyFixture(t, "scalars_22")
	d := openDataset(t, newLocalStore(), path, "")
	must.Succeed(t, readAll(t.Context(), d))
	file := globFiles(t, path, "data/*")[0]
	must.Succeed(t, os.Truncate(file, 10))
	_, err := d.Fragments()[0].Take(t.Context(), 6, []uint32{1000})
	must.Fail(t, err, errs.Stale, file)
}

func TestPathTraversalIsRejected(t *testing.T) {
	for _, prefix := range []string{"../../", "/tmp/a", `..\..\`, "a/../."} {
		path := copyFixture(t, "json")
		name := filepath.Base(globFiles(t, path, "data/*")[0])
		replaceIn(t, findLatestManifest(t, path), name, prefix+name[len(prefix):])
		must.Fail(t, openAndRead(t.Context(), path), errs.Data, "leads out of the dataset")
	}
}

func TestReaderFlags(t *testing.T) {
	expectedErrors := map[uint64]string{1 << 6: "overlay", 1 << 12: "fragment tree", 1 << 27: "flag 134217728", 1 << 28: "flag 268435456"}
	for flag := uint64(1); flag <= 1<<28; flag *= 2 {
		path := copyFixture(t, "json")
		must.Succeed(t, os.WriteFile(findLatestManifest(t, path), withField(t, findLatestManifest(t, path), 9, flag), 0o600))
		if err := openAndRead(t.Context(), path); expectedErrors[flag] == "" {
			must.Succeed(t, err)
		} else {
			must.Fail(t, err, errs.Data, expectedErrors[flag], "copy its rows")
		}
	}
}

func TestUnsupportedFormatsAreRejected(t *testing.T) {
	for footer, format := range map[string]string{"\x02\x00\x03\x00": "2.3", "\x00\x00\x02\x00": "0.1"} {
		path := copyFixture(t, "json")
		replaceIn(t, globFiles(t, path, "data/*")[0], "\x02\x00\x02\x00LANC", footer+"LANC")
		must.Fail(t, openAndRead(t.Context(), path), errs.Data, "format "+format, "data_storage_version")
	}
}

func TestUnsupportedColumnFailsOnlyWhenRead(t *testing.T) {
	for _, c := range []struct{ dataset, files, old, replacement, column, expected string }{
		{"scalars_22", "_versions/*.manifest", "uint16", "uint17", "small", `the type "uint17"`},
		{"scalars_20", "data/*", "\n\x03lz4", "\n\x03lzo", "lz4", `compression "lzo"`},
	} {
		path := copyFixture(t, c.dataset)
		replaceIn(t, globFiles(t, path, c.files)[0], c.old, c.replacement)
		d := openDataset(t, newLocalStore(), path, "")
		for i, field := range d.Schema().Fields() {
			if _, err := d.Fragments()[0].Read(t.Context(), i, 0, 10); field.Name == c.column {
				must.Fail(t, err, errs.Data, c.expected, fmt.Sprintf("column %q", c.column), "hide the column")
			} else {
				must.Succeed(t, err)
			}
		}
	}
}

func TestCanceledRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must.Fail(t, readAll(ctx, openDataset(t, newLocalStore(), getFixturePath("json"), "")), errs.Canceled)
}

// countOpenFiles counts the process's descriptors and mappings of the files under a directory.
func countOpenFiles(t *testing.T, directory string) (n int) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	if len(links) == 0 {
		t.Skip("skipped: this test needs /proc")
	}
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, directory) {
			n++
		}
	}
	return n + strings.Count(string(readBytes(t, "/proc/self/maps")), directory)
}

func TestThousandsOfFragments(t *testing.T) {
	const fragments = 2000
	path := copyFixture(t, "json")
	file := globFiles(t, path, "data/*")[0]
	manifest := rewriteManifest(t, findLatestManifest(t, path), func(message []byte) []byte {
		m, err := findManifestMessage(readBytes(t, findLatestManifest(t, path)))
		must.Succeed(t, err)
		for i := 1; i < fragments; i++ {
			name := fmt.Sprintf("%0*d", len(filepath.Base(file)), i)
			must.Succeed(t, os.Link(file, filepath.Join(path, "data", name)))
			fragment := bytes.ReplaceAll(m.Bytes(2), []byte(filepath.Base(file)), []byte(name))
			message = protowire.AppendBytes(protowire.AppendTag(message, 2, protowire.BytesType), fragment)
		}
		return message
	})
	must.Succeed(t, os.WriteFile(findLatestManifest(t, path), manifest, 0o600))
	d := openDataset(t, newLocalStore(), path, "")
	for range 2 {
		must.Succeed(t, readAll(t.Context(), d))
		if n := countOpenFiles(t, path); len(d.Fragments()) != fragments || n == 0 || n > 2*256 {
			t.Fatalf("%d fragments hold %d descriptors and mappings", len(d.Fragments()), n)
		}
	}
	if d.Close(); countOpenFiles(t, path) != 0 {
		t.Errorf("%d descriptors and mappings outlive Close", countOpenFiles(t, path))
	}
}
