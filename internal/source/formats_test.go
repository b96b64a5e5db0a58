package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/s3test"
	"github.com/quivergraph/quiver/internal/testkit/suite"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func globFixtures(pattern string) []string {
	files, _ := filepath.Glob(filepath.Join("testdata", pattern))
	return files
}

func TestFixturesMatchExpectedRows(t *testing.T) {
	for _, file := range globFixtures("*.*.*") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			name, _, _ := strings.Cut(file, ".")
			for _, limit := range []int64{0, largeLimit} {
				r := newTestEnv(t, largeLimit, limit)
				r.checkAgainstArrow(r.openTable(Spec{Path: file}, nil), name+".expected", nil)
			}
		})
	}
}

func TestLanceSuite(t *testing.T) {
	var index struct {
		Datasets []struct {
			Name, Path string
			Format     string `json:"file_format"`
			Versions   []struct {
				Version  int
				Expected string
			}
		}
	}
	root := suite.Path(t, "lance")
	data, err := os.ReadFile(filepath.Join(root, "index.json"))
	if err != nil || json.Unmarshal(data, &index) != nil {
		t.Fatal("cannot read the suite's index", err)
	}
	for n, d := range index.Datasets {
		if !slices.Contains([]string{"2.0", "2.1", "2.2"}, d.Format) {
			continue
		}
		t.Run(d.Name, func(t *testing.T) {
			r := newTestEnv(t, largeLimit, int64(n%2)*largeLimit)
			var table *Table // each version is a refresh of the one before
			for _, v := range d.Versions {
				if v.Expected == "" {
					continue
				}
				table = r.openTable(Spec{Path: filepath.Join(root, d.Path), Version: fmt.Sprint(v.Version)}, table)
				// The reference reader gives descriptors for blobs, and binary JSON.
				r.checkAgainstArrow(table, filepath.Join(root, v.Expected), func(column string) bool {
					return strings.HasPrefix(d.Name, "blob") && table.Column(column).Type.Kind == value.Bytes ||
						strings.Contains(column, "json")
				})
			}
		})
	}
}

func TestUncachedLanceNumbersNeedNoBlocks(t *testing.T) {
	r := newTestEnv(t, largeLimit, 0)
	for _, c := range r.openTable(Spec{Path: "../format/lance/testdata/scalars_22.lance"}, nil).Columns() {
		r.withLease(func(l *Lease) {
			r.requireNoError(c.Slice(l, 0, 10, new(vector.Vector)))
			if kept := l.readers[c.entry].chunks.Load().blocks[0].get() != nil; kept == isFixedWidth(c.Type) {
				t.Errorf("%s of type %s: a block was kept: %t", c.Name, c.Type, kept)
			}
		})
	}
}

func TestOnlySequentialScanReadsAhead(t *testing.T) {
	r := newTestEnv(t, largeLimit, 0)
	for _, c := range r.openTable(Spec{Path: "../format/lance/testdata/scalars_22.lance"}, nil).Columns() {
		if !isFixedWidth(c.Type) {
			continue
		}
		all := boxValues(r.readPrefix(c, c.table.Rows()))
		r.withLease(func(l *Lease) {
			var out vector.Vector
			for _, step := range []struct {
				from, to int
				ahead    bool
			}{{0, 10, false}, {500, 510, false}, {10, 30, true}, {30, 31, true}, {3, 5, false}} {
				r.requireNoError(c.Slice(l, step.from, step.to, &out))
				windows := l.readers[c.entry].windows
				ahead := windows[len(windows)-1].end > step.to
				if ahead != step.ahead || !slices.EqualFunc(boxValues(&out), all[step.from:step.to], value.Same) {
					t.Errorf("%s, rows %d to %d: read ahead %t, and returned %v", c.Name, step.from, step.to, ahead, boxValues(&out))
				}
			}
		})
	}
}

func TestHivePartitionsAndMissingColumns(t *testing.T) {
	for _, path := range []string{"testdata/hive", "testdata/hive/", "./testdata/hive/**/*.parquet", "testdata/hive/*/*/part-?.parquet"} {
		r := newTestEnv(t, largeLimit, largeLimit)
		table := r.openTable(Spec{Path: path}, nil)
		r.assertColumn(table.Column("id"), "[1, 2, 3, 4]")
		r.assertColumn(table.Column("year"), "[2023, 2023, 2024, null]")
		r.assertColumn(table.Column("city"), value.OfList([]value.Value{
			value.OfString("São Paulo"), value.OfString("São Paulo"), value.OfString("007"), value.OfString("Oslo"),
		}).String())
		if note := r.take(table.Column("note"), 0, 2); !note.IsNull(0) || note.Str(1) != "new" {
			t.Errorf("note = %v", boxValues(note))
		}
		r.withLease(func(l *Lease) {
			if got := table.Column("year").PruneRanges(l, value.OfInt(2024), value.Value{}); !slices.Equal(got, []Range{{2, 3}}) {
				t.Errorf("ranges = %v", got)
			}
		})
	}
}

func TestCSVFilesAreTypedTogether(t *testing.T) {
	r, dir := newTestEnv(t, largeLimit, largeLimit), t.TempDir()
	r.requireNoError(os.WriteFile(filepath.Join(dir, "a.csv"), []byte("id,x\n1,1\n2,2\n"), 0o600))
	r.requireNoError(os.WriteFile(filepath.Join(dir, "b.csv"), []byte("id,x\n3,2.5\n"), 0o600))
	table := r.openTable(Spec{Path: dir}, nil)
	r.assertColumn(table.Column("x"), "[1.0, 2.0, 2.5]")
	spec := Spec{Path: dir}
	if r.openTable(spec, table) != table {
		t.Error("unchanged files were parsed again")
	}
	if spec.CSV.Text = []string{"id"}; r.openTable(spec, table).Column("id").Type.Kind != value.String {
		t.Error("new settings were ignored")
	}
}

func TestS3(t *testing.T) {
	server, r := s3test.Start(t), newTestEnv(t, largeLimit, 0)
	r.store = storage.New(server.Options)
	defer r.store.Close()
	for _, name := range []string{"common.pyarrow.parquet", "common.polars.arrow"} {
		r.checkAgainstArrow(r.openTable(Spec{Path: server.Upload(t, "testdata/"+name, name)}, nil), "testdata/common.expected",
			func(column string) bool {
				return column != "text" && column != "records"
			})
	}
	directory := server.Upload(t, "testdata/hive", "hive")
	for _, path := range []string{directory, directory + "/**/*.parquet"} {
		r.assertColumn(r.openTable(Spec{Path: path}, nil).Column("year"), "[2023, 2023, 2024, null]")
	}
}

func TestInvalidSourcePaths(t *testing.T) {
	r, dir := newTestEnv(t, largeLimit, 0), t.TempDir()
	for _, file := range []string{"mixed/a.csv", "mixed/b.parquet", "delta/_delta_log/0.json", "delta/a.parquet", "none/notes.md", "x.xlsx",
		"x.parquet", "x.arrow"} {
		r.requireNoError(os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
		r.requireNoError(os.WriteFile(filepath.Join(dir, file), []byte("some other text"), 0o600))
	}
	for path, expected := range map[string]string{
		"mixed": "both CSV and Parquet", "delta": "Delta", "none": "notes.md: unknown file format", "*.tsv": "no data files",
		"x.xlsx":    "unknown file format",
		"x.parquet": "not a Parquet file", "x.arrow": "not an Arrow", "gone.csv": "does not exist",
	} {
		_, err := Open(t.Context(), r.store, r.cache, Spec{Path: filepath.Join(dir, path)}, nil)
		if err == nil || !strings.Contains(err.Error(), expected) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, expected %q", path, err, expected)
		}
	}
}

// readCorruptFile writes data to path and reads it. It returns any error other than a data or limit error that names path.
func readCorruptFile(r *testEnv, path string, data []byte) error {
	r.requireNoError(os.WriteFile(path, data, 0o600))
	r.store.AssumeStable = true
	table, err := Open(context.Background(), r.store, r.cache, Spec{Path: path}, nil)
	if err == nil {
		defer table.Release()
		err = table.Scan(context.Background(), 1, table.Columns(), 0, min(table.Rows(), 1000),
			func(_, _ int, vectors []*vector.Vector) error {
				for _, v := range vectors {
					_ = value.OfList(boxValues(v)).String()
				}
				return nil
			})
	}
	if err != nil && !errors.Is(err, errs.Memory) &&
		(!errors.Is(err, errs.Data) && !errors.Is(err, errs.Limit) || !strings.Contains(err.Error(), path)) {
		return err
	}
	return nil
}

func TestCorruptFiles(t *testing.T) {
	step := 61
	if os.Getenv("QUIVER_EXHAUSTIVE") != "" {
		step = 1
	}
	for _, file := range slices.Concat(globFixtures("plain.[dfns]*.*"), globFixtures("rare.*.*"), globFixtures("common.polars.arrow")) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			r, path := newTestEnv(t, 64<<20, 0), filepath.Join(t.TempDir(), filepath.Base(file))
			data, err := os.ReadFile(file)
			r.requireNoError(err)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for offset := 0; offset < len(data); offset += step {
				flipped := slices.Clone(data)
				flipped[offset] ^= []byte{0xFF, 0x80, 0x01, 0x40}[offset%4]
				if err := readCorruptFile(r, path, flipped); err != nil {
					t.Fatalf("byte %d flipped: %v", offset, err)
				}
				if offset%8 == 0 {
					r.requireNoError(readCorruptFile(r, path, data[:offset]))
				}
			}
			if runtime.ReadMemStats(&after); after.Sys > before.Sys+256<<20 {
				t.Errorf("the heap grew by %d MiB", (after.Sys-before.Sys)>>20)
			}
		})
	}
}

func fuzzFormat(f *testing.F, pattern, name string) {
	for _, file := range globFixtures(pattern) {
		data, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	path := filepath.Join(f.TempDir(), name)
	f.Fuzz(func(t *testing.T, data []byte) {
		r := newTestEnv(t, 64<<20, 0)
		r.requireNoError(readCorruptFile(r, path, data))
	})
}

func FuzzParquet(f *testing.F) { fuzzFormat(f, "*.parquet", "t.parquet") }

func FuzzIPC(f *testing.F) { fuzzFormat(f, "*.arrow*", "t.arrow") }
