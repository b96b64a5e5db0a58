// Package suite locates the repository and the external test suites, which are beside it in ../shared/suites.
package suite

import (
	"os"
	"path/filepath"
	"testing"
)

// repositoryRoot is the directory of go.mod. It is found at start-up, before any test changes the working directory.
var repositoryRoot = func() string {
	directory, _ := os.Getwd()
	for ; directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		if _, err := os.Stat(filepath.Join(directory, "go.mod")); err == nil {
			break
		}
	}
	return directory
}()

// RepositoryPath returns the absolute form of relativePath, which is relative to the repository's root.
func RepositoryPath(relativePath string) string { return filepath.Join(repositoryRoot, relativePath) }

// Path returns the path of a suite, or of a file in it. Without the suites it skips the test, or fails it in CI.
func Path(t testing.TB, elements ...string) string {
	t.Helper()
	root := RepositoryPath("../shared/suites")
	if _, err := os.Stat(root); err != nil {
		Missing(t, "the external suites in ../shared/suites")
	}
	return filepath.Join(root, filepath.Join(elements...))
}

// Missing skips a test that lacks dependency. With QUIVER_REQUIRE_ALL set, as in CI, it fails the test.
func Missing(t testing.TB, dependency string) {
	t.Helper()
	if os.Getenv("QUIVER_REQUIRE_ALL") != "" {
		t.Fatalf("this test needs %s", dependency)
	}
	t.Skipf("skipped: this test needs %s", dependency)
}
