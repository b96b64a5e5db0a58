package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func TestVersionsHaveDifferentFingerprints(t *testing.T) {
	r := newTestEnv(t, largeLimit, 0)
	for name, versions := range map[string][2]string{
		"delta/history": {"0", "1"}, "public/iceberg/v3_deletion_vector": {"3058094349975032504", "6825234479002165805"},
	} {
		getFingerprint := func(version string) string {
			return r.openTable(Spec{Path: suite.Path(t, "lakehouse", name), Version: version}, nil).Fingerprint()
		}
		if first := getFingerprint(versions[0]); first != getFingerprint(versions[0]) || first == getFingerprint(versions[1]) {
			t.Errorf("the fingerprints of %s do not follow its versions %v", name, versions)
		}
	}
}

// fuzzTableFiles replaces one file of one of the named tables with the input, and reads every column.
func fuzzTableFiles(f *testing.F, names ...string) {
	type target struct{ root, path, content string }
	var targets []target
	for _, name := range names {
		root := f.TempDir()
		must.Succeed(f, os.CopyFS(root, os.DirFS(suite.Path(f, "lakehouse", "public", name))))
		must.Succeed(f, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), "part-") {
				content := must.ReadFile(f, path)
				f.Add(uint(len(targets)), []byte(content[:len(content)/2]))
				targets = append(targets, target{root, path, content})
			}
			return err
		}))
	}
	f.Fuzz(func(t *testing.T, index uint, data []byte) {
		file, r := targets[index%uint(len(targets))], newTestEnv(t, 64<<20, 0)
		must.WriteFile(t, file.path, string(data))
		defer must.WriteFile(t, file.path, file.content)
		table, err := Open(context.Background(), r.store, r.cache, Spec{Path: file.root}, nil)
		if err == nil {
			defer table.Release()
			err = table.Scan(t.Context(), 1, table.Columns(), 0, min(table.Rows(), 1<<16), func(int, int, []*vector.Vector) error { return nil })
		}
		if errors.Is(err, errs.Internal) {
			t.Fatal(err)
		}
	})
}

func FuzzDelta(f *testing.F) {
	fuzzTableFiles(f, "delta/cdf-table-with-dv", "delta/v2-checkpoint-json", "delta/table-with-columnmapping-mode-id", "delta/type-widening")
}

func FuzzIceberg(f *testing.F) {
	fuzzTableFiles(f, "iceberg/v3_deletion_vector", "iceberg/equality_deletes_partitioned", "iceberg/add_columns_with_defaults")
}

// TestLogStatisticsAdmitEveryStoredValue checks the statistics that real writers recorded against their files.
func TestLogStatisticsAdmitEveryStoredValue(t *testing.T) {
	for _, format := range []string{"delta", "iceberg"} {
		boundCount := 0
		for _, directory := range []string{suite.Path(t, "lakehouse", format), suite.Path(t, "lakehouse", "public", format)} {
			for _, root := range must.Get(filepath.Glob(filepath.Join(directory, "*"))) {
				if r := newTestEnv(t, largeLimit, 0); IsTableRoot(t.Context(), r.store, root) {
					for _, c := range r.openTable(Spec{Path: root}, nil).Columns() {
						boundCount += r.checkBounds(c)
					}
				}
			}
		}
		if boundCount < 100 {
			t.Errorf("only %d values of the %s tables have both bounds", boundCount, format)
		}
	}
}

// checkBounds compares the values that the files of c store with their parts' bounds, and returns how many had both.
func (r *testEnv) checkBounds(c *Column) (boundCount int) {
	for row, v := range boxValues(r.readPrefix(c, c.table.Rows())) {
		p := &c.table.parts[c.table.findPart(row)]
		low, high := p.getBounds(c.position)
		if isTrue(value.Less(v, low)) || isTrue(value.Less(high, v)) {
			r.Errorf("%s, column %s: %s is outside [%s, %s]", c.table.Name(), c.Name, v, low, high)
		}
		if p.getDeferredFile(c.position) != nil && isTrue(value.LessEqual(low, v)) && isTrue(value.LessEqual(v, high)) {
			boundCount++
		}
	}
	return boundCount
}

func TestIcebergMetadataThatMayNotBeCurrentIsRejected(t *testing.T) {
	const uuid = "-00000000-0000-0000-0000-000000000000"
	formatMetadata := func(updateTime int, ancestor string) string {
		return fmt.Sprintf(`{"format-version":2,"last-updated-ms":%d,"metadata-log":[{"metadata-file":"s3://b/t/metadata/%s"}],
			"schemas":[{"fields":[{"id":1,"name":"id","type":"long"}]}]}`, updateTime, ancestor)
	}
	for _, c := range []struct{ name, content, message string }{
		{"00001" + uuid + ".metadata.json", formatMetadata(10, ""), ""},                     // an ancestor that the log no longer lists
		{"00007" + uuid + "1.metadata.json", `{"last-updated-ms":75,"snapshots":[{}]}`, ""}, // a failed commit
		{"00007" + uuid + "1.metadata.json", "{", ""},
		{"version-hint.text", "00008" + uuid, ""},
		{"version-hint.text", "7", "version-hint.text names version 7"},
		{"00008" + uuid + "1.metadata.json", formatMetadata(80, ""), "so has 00008"},
		{"00000" + uuid + ".metadata.json", formatMetadata(90, ""), ""},                            // a failed attempt to create it again
		{"00001" + uuid + ".metadata.json", `{"last-updated-ms":90,"snapshots":[{}]}`, "is newer"}, // the table was created again
	} {
		r, root := newTestEnv(t, largeLimit, 0), t.TempDir()
		parent := must.WriteFile(t, filepath.Join(root, "metadata", "00007"+uuid+".metadata.json"), formatMetadata(70, ""))
		must.WriteFile(t, filepath.Join(root, "metadata", "00008"+uuid+".metadata.json"), formatMetadata(80, filepath.Base(parent)))
		previous := r.openTable(Spec{Path: root}, nil)
		must.WriteFile(t, filepath.Join(root, "metadata", c.name), c.content)
		if c.message == "" {
			r.openTable(Spec{Path: root}, previous)
		} else if _, err := Open(t.Context(), r.store, r.cache, Spec{Path: root}, previous); !strings.Contains(fmt.Sprint(err), c.message) {
			t.Errorf("with %s: got %v, expected %q", c.name, err, c.message)
		}
		r.openTable(Spec{Path: parent}, nil)
	}
}

func TestSourceMayNameIcebergMetadata(t *testing.T) {
	r, root := newTestEnv(t, largeLimit, 0), suite.Path(t, "lakehouse", "public", "iceberg", "equality_deletes")
	getFingerprint := func(elements ...string) string {
		return r.openTable(Spec{Path: storage.Join(root, elements...)}, nil).Fingerprint()
	}
	must.Equal(t, "the latest file", getFingerprint("metadata", "v7.metadata.json"), getFingerprint())
	if getFingerprint("metadata", "v2.metadata.json") == getFingerprint() {
		t.Error("an earlier metadata file gives the latest rows")
	}
}
