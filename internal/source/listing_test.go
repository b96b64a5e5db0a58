package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/s3test"
)

type idRow struct {
	ID int64 `parquet:"id"`
}

// writeIDFiles writes one Parquet file per path under directory, whose only row holds the index of that path.
func writeIDFiles(r *testEnv, directory string, paths ...string) {
	for i, path := range paths {
		path = filepath.Join(directory, path)
		r.requireNoError(os.MkdirAll(filepath.Dir(path), 0o700))
		writeParquet(r, path, i, i+1, func(i int) idRow { return idRow{int64(i)} })
	}
}

func (r *testEnv) assertOpenFails(path string, expected ...string) {
	r.Helper()
	_, err := Open(r.Context(), r.store, r.cache, Spec{Path: path}, nil)
	for _, text := range expected {
		if err == nil || !strings.Contains(err.Error(), text) {
			r.Errorf("%s: got %v, expected an error containing %q", path, err, text)
		}
	}
}

func TestFilesWithOtherExtensionsAreReadOrReported(t *testing.T) {
	r, directory := newTestEnv(t, largeLimit, 0), t.TempDir()
	writeIDFiles(r, directory, "000000_0", "a.parquet", "b.parquet.gzip")
	for name, content := range map[string]string{"_SUCCESS": "{}", ".a.crc": "crc", "empty_marker": "", "README.md": "# Data"} {
		must.WriteFile(t, filepath.Join(directory, name), content)
	}
	for path, expected := range map[string]string{"": "[0, 1, 2]", "*": "[0, 1, 2]", "*.gzip": "[2]", "000000_0": "[0]"} {
		r.assertColumn(r.openTable(Spec{Path: filepath.Join(directory, path)}, nil).Column("id"), expected)
	}

	must.WriteFile(t, filepath.Join(directory, "000001_0"), "4\n5\n")
	must.WriteFile(t, filepath.Join(directory, "more.txt"), "id\n6\n")
	r.assertOpenFails(directory, "000001_0", "more.txt", "use a glob")
	r.assertColumn(r.openTable(Spec{Path: filepath.Join(directory, "*.parquet")}, nil).Column("id"), "[1]")

	for _, name := range []string{"plain.stream.arrows", "rare.file.arrow"} {
		path := must.WriteFile(t, filepath.Join(t.TempDir(), "part"), must.ReadFile(t, filepath.Join("testdata", name)))
		must.Equal(t, name, r.openTable(Spec{Path: filepath.Dir(path)}, nil).Rows(), 70)
	}
}

func TestPathsInsideTableFormatsAreRejected(t *testing.T) {
	server := s3test.Start(t)
	for format, logFile := range map[string]string{
		"Delta": "_delta_log/00000000000000000000.json", "Hudi": ".hoodie/hoodie.properties", "Iceberg": "metadata/v1.metadata.json",
	} {
		r, lake := newTestEnv(t, largeLimit, 0), t.TempDir()
		r.store = storage.New(server.Options)
		t.Cleanup(r.store.Close)
		writeIDFiles(r, lake, "plain/data/a.parquet", "t/data/day=1/b.parquet")
		must.WriteFile(t, filepath.Join(lake, "t", logFile), "{}")
		must.WriteFile(t, filepath.Join(lake, "metadata", "notes.json"), "{}")
		for _, base := range []string{lake, server.Upload(t, lake, format)} {
			for _, path := range []string{
				".", "t", "t/data", "t/data/day=1", "t/data/day=1/b.parquet", "t/**/*.parquet", "t/data/day=1/*", "*/data/**/*.parquet",
			} {
				if path != "t" || format == "Hudi" {
					r.assertOpenFails(storage.Join(base, path), format, storage.Join(base, "t")+" is")
				}
			}
			for _, path := range []string{"plain", "*/data/a.parquet"} {
				r.assertColumn(r.openTable(Spec{Path: storage.Join(base, path)}, nil).Column("id"), "[0]")
			}
		}
		if link := filepath.Join(t.TempDir(), "link"); os.Symlink(filepath.Join(lake, "t", "data"), link) == nil {
			r.assertOpenFails(link, format)
		}
		t.Chdir(filepath.Join(lake, "t", "data"))
		r.assertOpenFails("day=1", format)
	}
}

func TestFailedLogListingIsAnError(t *testing.T) {
	r, lake := newTestEnv(t, largeLimit, 0), t.TempDir()
	writeIDFiles(r, lake, "data/a.parquet")
	if err := os.Symlink("_delta_log", filepath.Join(lake, "_delta_log")); err != nil { // a cycle, which cannot be listed
		t.Skip(err)
	}
	r.assertOpenFails(filepath.Join(lake, "data"), "_delta_log")
}

func TestDeniedLogListingRejectsFilesOfTableWriters(t *testing.T) {
	const uuid = "5f96c42b-5a85-48c8-9b3d-f35e1b98d7b2"
	r, directory := newTestEnv(t, largeLimit, 0), t.TempDir()
	writeIDFiles(r, directory, "a.parquet")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch prefix := request.URL.Query().Get("prefix"); {
		case prefix == "":
			http.ServeFile(w, request, filepath.Join(directory, "a.parquet"))
		case strings.HasPrefix(prefix, "t/data/") || strings.HasPrefix(prefix, "t/day=1/") || strings.HasPrefix(prefix, "t/exports/"):
			fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	r.store = storage.New(storage.Options{Endpoint: server.URL, Region: "us-east-1", AccessKey: "access", SecretKey: "secret"})
	t.Cleanup(r.store.Close)
	for key, format := range map[string]string{
		"day=1/part-00000-" + uuid + ".parquet": "Delta", "data/day=1/00000-0-" + uuid + ".parquet": "Iceberg",
		"exports/" + uuid + "-0_0-21-28_20240101000000000.parquet": "Hudi", "day=1/a.parquet": "", "exports/part-00000-" + uuid + ".parquet": "",
	} {
		spec := Spec{Path: "s3://bucket/t/" + key}
		if format != "" {
			r.assertOpenFails(spec.Path, format, "s3://bucket/t/", "is denied")
			spec.Format = "parquet"
		}
		r.assertColumn(r.openTable(spec, nil).Column("id"), "[0]")
	}
}

func TestFilesAreOrderedByPartitionValue(t *testing.T) {
	for _, paths := range [][]string{
		{"year=2023/month=9", "year=2023/month=10", "year=2024/month=2", "year=2024/month=__HIVE_DEFAULT_PARTITION__"},
		{"x=-10", "x=-2", "x=09", "x=10.5"},
		{"x=10", "x=9", "x=a", "x=a%20b"},
	} {
		r, directory := newTestEnv(t, largeLimit, 0), t.TempDir()
		for i := range paths {
			paths[i] += "/part.parquet"
		}
		writeIDFiles(r, directory, paths...)
		r.assertColumn(r.openTable(Spec{Path: directory}, nil).Column("id"), "[0, 1, 2, 3]")
	}
}
