package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func assertError(t testing.TB, err, kind error, substring string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), substring) {
		t.Errorf("got %v, expected a %q that mentions %q", err, kind, substring)
	}
}

func openFile(t testing.TB, s *Store, path string) *File {
	t.Helper()
	info, err := s.Stat(t.Context(), path)
	must.Succeed(t, err)
	f, err := s.Open(t.Context(), info)
	must.Succeed(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func createFile(t testing.TB, path, text string) string {
	t.Helper()
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must.Succeed(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestPinnedLocalFile(t *testing.T) {
	s, dir, got := New(Options{}), t.TempDir(), make([]byte, 3)

	replaced := openFile(t, s, createFile(t, filepath.Join(dir, "replaced"), "old"))
	must.Succeed(t, os.Rename(createFile(t, filepath.Join(dir, "next"), "new"), replaced.info.Path))
	if must.Succeed(t, replaced.ReadAt(t.Context(), got, 0)); string(got) != "old" {
		t.Errorf("a replaced file returned %q", got)
	}

	rewritten := openFile(t, s, createFile(t, filepath.Join(dir, "rewritten"), "old"))
	must.Succeed(t, os.Chtimes(createFile(t, rewritten.info.Path, "new"), time.Time{}, time.Now().Add(time.Hour)))
	assertError(t, rewritten.ReadAt(t.Context(), got, 0), errs.Stale, "refresh")
	_, err := s.Open(t.Context(), rewritten.info)
	assertError(t, err, errs.Stale, "refresh")

	must.Succeed(t, os.Remove(rewritten.info.Path))
	_, err = s.Open(t.Context(), rewritten.info)
	assertError(t, err, errs.Stale, "is gone")

	assertError(t, replaced.ReadAt(t.Context(), got, 1), errs.Data, "truncated")
	must.Succeed(t, replaced.Close())
	assertError(t, replaced.ReadAt(t.Context(), got, 0), errs.Closed, "replaced")
}

func TestRewriteWithSameSizeAndModificationTime(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("os.Stat reports no change time on Windows")
	}
	s, dir := New(Options{}), t.TempDir()
	writeVersion := func(name, text string) string {
		path := createFile(t, filepath.Join(dir, name), text)
		must.Succeed(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
		return path
	}
	f := openFile(t, s, writeVersion("file", "old"))
	time.Sleep(time.Until(f.info.StableAfter))
	rewritten := openFile(t, s, writeVersion("file", "new"))
	assertError(t, f.ReadAt(t.Context(), make([]byte, 3), 0), errs.Stale, "changed")

	must.Succeed(t, os.Rename(writeVersion("next", "3rd"), rewritten.info.Path))
	must.Succeed(t, rewritten.ReadAt(t.Context(), make([]byte, 3), 0))
	_, err := s.Open(t.Context(), rewritten.info)
	assertError(t, err, errs.Stale, "changed")
}

func TestViewOfTruncatedFile(t *testing.T) {
	f := openFile(t, New(Options{}), createFile(t, filepath.Join(t.TempDir(), "file"), strings.Repeat("x", 1<<18)))
	must.Succeed(t, f.View(func(data []byte) error {
		if data != nil {
			t.Error("a file was mapped for its first read")
		}
		return nil
	}))
	err := f.View(func(data []byte) error {
		must.Succeed(t, os.Truncate(f.info.Path, 1))
		if data != nil {
			t.Errorf("read %q past the end", data[len(data)-1])
		}
		return nil
	})
	assertError(t, err, errs.Stale, "changed")
}

func TestMoreFilesThanDescriptors(t *testing.T) {
	s, dir := New(Options{}), t.TempDir()
	files := make([]*File, 3*maxCachedHandles)
	for i := range files {
		files[i] = openFile(t, s, createFile(t, filepath.Join(dir, fmt.Sprint(i)), fmt.Sprint(i)))
	}
	must.Succeed(t, parallel.For(t.Context(), 8, 8*len(files), func(_, task int) error {
		i := task * 7 / 3 % len(files)
		got := make([]byte, files[i].Size())
		return errors.Join(files[i].ReadAt(t.Context(), got, 0), files[i].View(func(data []byte) error {
			if string(got) != fmt.Sprint(i) || data != nil && string(data) != string(got) {
				return fmt.Errorf("file %d returned %q and %q", i, got, data)
			}
			return nil
		}))
	}))
	if n := s.handles.files.Len(); n != maxCachedHandles {
		t.Errorf("%d descriptors are open, expected %d", n, maxCachedHandles)
	}
	for _, f := range files {
		f.Close()
	}
	if n := s.handles.files.Len(); n != 0 {
		t.Errorf("%d descriptors outlive their files", n)
	}
}

func TestRelativeGlob(t *testing.T) {
	t.Chdir(t.TempDir())
	createFile(t, "a.csv", "x")
	createFile(t, "sub/b.csv", "x")
	for pattern, expected := range map[string]string{"*.csv": "a.csv", "./*.csv": "a.csv", "*/*.csv": filepath.Join("sub", "b.csv")} {
		if infos, err := New(Options{}).Glob(t.Context(), pattern); err != nil || len(infos) != 1 || infos[0].Path != expected {
			t.Errorf("%s matches %v (%v), expected %s", pattern, infos, err, expected)
		}
	}
	_, err := New(Options{}).Glob(t.Context(), "[")
	assertError(t, err, errs.Config, "pattern")
	_, err = New(Options{}).Stat(t.Context(), "a.csv/inside")
	assertError(t, err, fs.ErrNotExist, "does not exist")
}
