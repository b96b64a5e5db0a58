// Package atomicfile writes a file atomically, by renaming a temporary file.
package atomicfile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/quivergraph/quiver/internal/storage"
)

// File is a temporary file in the directory of its target.
type File struct {
	*os.File
	target string // empty for a device or a pipe, which is written directly
}

// Create returns a File that replaces path on Commit. It inherits the permissions of an existing file at path.
func Create(path string) (*File, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	existing, err := os.Stat(path)
	exists := err == nil
	if exists {
		// Fail before the output is computed if path is a directory or is read-only.
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil || !existing.Mode().IsRegular() {
			return &File{File: file}, err
		}
		file.Close()
	}
	// The leading dot excludes the temporary file from a directory source.
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".quiver-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %s: %w", path, cause.Err)
	}
	if exists {
		_ = file.Chmod(existing.Mode().Perm()) // some file systems have no permissions
	}
	return &File{file, path}, nil
}

// Commit closes the file and renames it to its target.
func (f *File) Commit() error {
	if err := f.Close(); err != nil || f.target == "" {
		return err
	}
	return os.Rename(f.Name(), f.target)
}

// Discard removes the file, unless it was committed.
func (f *File) Discard() {
	f.Close()
	if f.target != "" {
		os.Remove(f.Name())
	}
}

// FindOverlap returns the first of inputs that writing to path would modify, or "". An input is a file, a directory or a glob. Symbolic
// links are followed.
func FindOverlap(ctx context.Context, path string, inputs []string) string {
	var ancestors []fs.FileInfo // path and its ancestor directories
	path = resolvePath(path)
	for current, previous := path, ""; current != previous; current, previous = filepath.Dir(current), current {
		if info, err := os.Stat(current); err == nil {
			ancestors = append(ancestors, info)
		}
	}
	store := storage.New(storage.Options{})
	defer store.Close()
	for _, input := range inputs {
		if input == "" || storage.IsRemote(input) {
			continue
		}
		if matches, _ := filepath.Match(resolvePath(input), path); matches {
			return input
		}
		found, _ := store.Glob(ctx, input)
		for _, match := range append(found, storage.Info{Path: input}) {
			info, err := os.Stat(match.Path)
			if err == nil && slices.ContainsFunc(ancestors, func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, info) }) {
				return input
			}
		}
	}
	return ""
}

// resolvePath makes path absolute, and resolves the symbolic links in its longest existing prefix.
func resolvePath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(resolvePath(dir), filepath.Base(path))
	}
	return path
}
