package atomicfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestWriteIsAtomic(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out.csv")
	must.Succeed(t, os.WriteFile(path, []byte("old"), 0o600))
	before, _ := os.Stat(path)
	for _, expected := range []string{"old", "new"} {
		file, err := Create(path)
		must.Succeed(t, err)
		_, err = file.WriteString("new")
		must.Succeed(t, err)
		if expected == "new" {
			must.Succeed(t, file.Commit())
		}
		file.Discard()
		got, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(dir)
		after, _ := os.Stat(path)
		if string(got) != expected || len(entries) != 1 || after.Mode() != before.Mode() {
			t.Errorf("got %q with mode %s among %v, expected %q", got, after.Mode(), entries, expected)
		}
	}
}

func TestFindOverlap(t *testing.T) {
	t.Chdir(t.TempDir())
	must.Succeed(t, os.MkdirAll("t.lance/data", 0o777))
	must.Succeed(t, os.MkdirAll("parts/deep", 0o777))
	for _, name := range []string{"a.csv", "parts/deep/1.arrow"} {
		must.Succeed(t, os.WriteFile(name, nil, 0o666))
	}
	must.Succeed(t, os.Link("a.csv", "hard.csv"))
	inputs := []string{"", "s3://bucket/a.csv", "a.csv", "t.lance", "parts/*.parquet", "parts/**/*.arrow"}
	for path, expected := range map[string]string{
		"a.csv": "a.csv", "parts/../a.csv": "a.csv", "hard.csv": "a.csv", "t.lance/data/new": "t.lance",
		"parts/new.parquet": "parts/*.parquet", "parts/deep/1.arrow": "parts/**/*.arrow", "b.csv": "", "parts/new.csv": "",
	} {
		if got := FindOverlap(t.Context(), path, inputs); got != expected {
			t.Errorf("%s overlaps %q, expected %q", path, got, expected)
		}
	}
}
