package lance

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/lance/datafile"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/s3test"
)

// fixtures have one version each. testdata/make.py writes them, and the history dataset.
var fixtures = []string{"scalars_20", "scalars_21", "scalars_22", "nested_20", "nested_21", "nested_22", "json"}

const historyVersions = 6

func getFixturePath(name string) string { return filepath.Join("testdata", name+".lance") }

func newCache() *datafile.Cache { return datafile.NewCache(budget.New(1<<30), func(int64) {}) }

func newLocalStore() *storage.Store { return storage.New(storage.Options{}) }

// copyFixture returns a copy that the test may change.
func copyFixture(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(name)+".lance")
	must.Succeed(t, os.CopyFS(path, os.DirFS(getFixturePath(name))))
	return path
}

func checkFixtures(t *testing.T, store *storage.Store, resolvePath func(name string) string) {
	for _, name := range fixtures {
		t.Run(name, func(t *testing.T) {
			checkDataset(t, openDataset(t, store, resolvePath(name), ""), readExpected(t, "testdata/"+name+".arrow"))
		})
	}
	history := resolvePath("history")
	for version := 1; version <= historyVersions; version++ {
		checkDataset(t, openDataset(t, store, history, strconv.Itoa(version)),
			readExpected(t, fmt.Sprintf("testdata/history.%d.arrow", version)))
	}
	for version, expected := range map[string]uint64{"": historyVersions, "first": 1} {
		if got := openDataset(t, store, history, version).Version(); got != expected {
			t.Errorf("version %q is %d, expected %d", version, got, expected)
		}
	}
}

func TestFixtures(t *testing.T) { checkFixtures(t, newLocalStore(), getFixturePath) }

func TestFixturesOnS3(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	store := storage.New(server.Options)
	defer store.Close()
	checkFixtures(t, store, func(name string) string { return server.Upload(t, getFixturePath(name), "tables/"+name+".lance") })

	d := openDataset(t, store, "s3://quiver/tables/json.lance", "")
	must.Succeed(t, readAll(t.Context(), d))
	for path := range d.files {
		server.Remove(t, strings.TrimPrefix(path, "s3://quiver/"))
	}
	must.Fail(t, readAll(t.Context(), d), errs.Stale, "refresh")
	if _, err := Open(t.Context(), store, newCache(), "s3://quiver/tables/absent.lance", "", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent dataset returned %v", err)
	}
}

func TestInvalidPathOrVersion(t *testing.T) {
	for _, c := range []struct {
		path, version string
		kind          errs.Kind
		expected      string
	}{
		{getFixturePath("absent"), "", errs.Data, "absent.lance does not exist"},
		{"testdata", "", errs.Data, "not a Lance dataset"},
		{getFixturePath("history"), "99", errs.Data, "no version 99; its oldest is 1 and its latest is 6"},
		{getFixturePath("history"), "second", errs.Data, `no tag "second"`},
		{getFixturePath("history"), "../tags/first", errs.Config, "neither a version number nor a tag"},
	} {
		_, err := Open(t.Context(), newLocalStore(), newCache(), c.path, c.version, nil)
		must.Fail(t, err, c.kind, c.expected)
	}
}

func TestPlainManifestNamesSortAsNumbers(t *testing.T) {
	path := copyFixture(t, "json")
	manifest := findLatestManifest(t, path)
	for _, version := range []uint64{9, 10} {
		must.Succeed(t, os.WriteFile(filepath.Join(path, "_versions", fmt.Sprint(version, ".manifest")),
			withField(t, manifest, 3, version), 0o600))
	}
	must.Succeed(t, os.Remove(manifest))
	if got := openDataset(t, newLocalStore(), path, "").Version(); got != 10 {
		t.Errorf("the latest version is %d, expected 10", got)
	}
}

func TestVersionsShareUnchangedFiles(t *testing.T) {
	store, path := newLocalStore(), getFixturePath("history")
	old := openDataset(t, store, path, "2")
	must.Succeed(t, readAll(t.Context(), old))
	if same, err := Open(t.Context(), store, newCache(), path, "2", old); same != old {
		t.Errorf("an unchanged version was reopened: %v", err)
	}
	next, err := Open(t.Context(), store, newCache(), path, "5", old)
	must.Succeed(t, err)
	defer next.Close()
	for name, file := range old.files {
		if next.files[name] != file {
			t.Errorf("%s is not shared", name)
		}
	}
	before, after := old.Fragments()[0], next.Fragments()[0]
	formatID := func(f *Fragment, field int) string { return string(f.AppendID(nil, field)) }
	if formatID(before, 0) != formatID(after, 0) || before.DeletionID() == after.DeletionID() {
		t.Error("a delete must change the deletion id and no column id")
	}
	if formatID(after, 0) == formatID(after, 1) || formatID(after, 0) == formatID(after, 2) ||
		formatID(after, 0) == formatID(next.Fragments()[1], 0) {
		t.Error("different columns have the same id")
	}
	old.Close()
	old.Close()
	must.Fail(t, readAll(t.Context(), old), errs.Closed)
	checkDataset(t, next, readExpected(t, "testdata/history.5.arrow"))
}

func TestDictionaryCodesOnlyWhereItemsRepeat(t *testing.T) {
	d := openDataset(t, newLocalStore(), getFixturePath("scalars_22"), "")
	for _, c := range []struct {
		column   string
		rows     int
		expected arrow.Type
	}{{"label", 1000, arrow.DICTIONARY}, {"label", 5, arrow.STRING}, {"url", 1000, arrow.STRING}, {"src", 1000, arrow.INT64}} {
		got, err := d.Fragments()[0].Read(t.Context(), d.Schema().FieldIndices(c.column)[0], 0, c.rows)
		must.Succeed(t, err)
		if got.DataType().ID() != c.expected {
			t.Errorf("%d rows of %s are a %v, expected a %v", c.rows, c.column, got.DataType(), c.expected)
		}
	}
}
