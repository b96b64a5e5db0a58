package storage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func createLink(t *testing.T, path, target string) {
	t.Helper()
	if err := os.Symlink(filepath.FromSlash(target), path); err != nil {
		t.Skipf("cannot create a symbolic link: %v", err)
	}
}

func joinPaths(infos []Info) string {
	var paths []string
	for _, info := range infos {
		paths = append(paths, filepath.ToSlash(info.Path))
	}
	return strings.Join(paths, " ")
}

func TestLinkedDirectoriesAreListedOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"t/day=1/a.csv", "disk/day=2/a.csv", "t/_staging/a.csv", "other/a.csv"} {
		createFile(t, path, "x")
	}
	for path, target := range map[string]string{
		"t/day=2": "../disk/day=2", "t/day=3": "_staging", "t/current": "day=1", "t/self": ".", "t/day=1/root": "../..",
		"disk/day=2/back": "../../t", "t/.#lock": "absent",
	} {
		createLink(t, path, target)
	}
	const allFiles = "t/_staging/a.csv t/day=1/a.csv t/day=2/a.csv t/day=3/a.csv"
	s := New(Options{})
	if infos, err := s.List(t.Context(), "t", true); err != nil || joinPaths(infos) != allFiles {
		t.Errorf("List returned %s (%v), expected %s", joinPaths(infos), err, allFiles)
	}
	for pattern, expected := range map[string]string{
		"t/**/*.csv": allFiles, "t/*/*.csv": allFiles, "t/c*/*.csv": "t/current/a.csv", "t/**/current/*.csv": "t/current/a.csv",
	} {
		if infos, err := s.Glob(t.Context(), pattern); err != nil || joinPaths(infos) != expected {
			t.Errorf("%s matches %s (%v), expected %s", pattern, joinPaths(infos), err, expected)
		}
	}

	createLink(t, "t/day=4", "../unmounted")
	_, err := s.List(t.Context(), "t", true)
	assertError(t, err, errs.Data, "day=4 is a symbolic link")
	_, err = s.Glob(t.Context(), "t/day=[123]/*")
	must.Succeed(t, err)
}
