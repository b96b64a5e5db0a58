package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// IsHiddenName reports whether name is that of a writer's marker or temporary file or directory, which holds no table rows.
func IsHiddenName(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// directoryWalker finds the local files that match a pattern, following symbolic links.
//
// It visits each directory once, so a cycle ends and an alias such as latest -> day=2 repeats no file.
// Links are deferred, so a directory that can be reached without one keeps its own name.
type directoryWalker struct {
	pattern      globPattern
	visited      map[string]bool
	pendingLinks []directory
	files        []Info
}

// directory is a directory to visit.
type directory struct {
	path     string
	realPath string // absolute, and free of symbolic links
	states   []int  // of the pattern
	isHidden bool   // path has a hidden element below the root
}

func walkLocal(ctx context.Context, root string, pattern globPattern) ([]Info, error) {
	realPath, err := resolvePath(root)
	if err != nil {
		return nil, err
	}
	w := directoryWalker{pattern: pattern, visited: map[string]bool{}}
	w.pendingLinks = []directory{{path: root, realPath: realPath, states: pattern.addState(nil, 0)}}
	for i := 0; i < len(w.pendingLinks); i++ {
		if err := w.visitDirectory(ctx, w.pendingLinks[i]); err != nil && (i == 0 || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
	}
	return w.files, nil
}

func resolvePath(path string) (string, error) {
	realPath, err := filepath.Abs(path)
	if err == nil {
		realPath, err = filepath.EvalSymlinks(realPath)
	}
	if err != nil {
		return "", newLocalError(path, err)
	}
	return realPath, nil
}

func (w *directoryWalker) visitDirectory(ctx context.Context, dir directory) error {
	// A visit counts only for paths that select the same files: callers discard the hidden ones.
	key := fmt.Sprint(dir.isHidden, dir.states, dir.realPath)
	if len(dir.states) == 0 || w.visited[key] {
		return nil
	}
	w.visited[key] = true
	entries, err := os.ReadDir(dir.path)
	if err != nil {
		return newLocalError(dir.path, err)
	}
	for _, entry := range entries {
		if err := errs.CheckCanceled(ctx); err != nil {
			return err
		}
		if err := w.visitEntry(ctx, dir, entry); err != nil && !isIgnorable(err) {
			return err
		}
	}
	return nil
}

func (w *directoryWalker) visitEntry(ctx context.Context, parent directory, entry fs.DirEntry) error {
	name := entry.Name()
	states, isMatch := w.pattern.advanceStates(parent.states, name)
	if !isMatch && len(states) == 0 {
		return nil
	}
	child := directory{filepath.Join(parent.path, name), filepath.Join(parent.realPath, name), states, parent.isHidden || IsHiddenName(name)}
	if entry.IsDir() {
		return w.visitDirectory(ctx, child)
	}
	info, err := statLocal(child.path)
	if errors.Is(err, fs.ErrNotExist) && !child.isHidden {
		// The target may be a partition on a disk that is not mounted.
		if target, err := os.Readlink(child.path); err == nil {
			return errs.New(errs.Data, "%s is a symbolic link to %s, which does not exist", child.path, target)
		}
	}
	if err != nil || !info.IsDir {
		if err == nil && isMatch {
			w.files = append(w.files, info)
		}
		return err
	}
	if child.realPath, err = resolvePath(child.path); err != nil {
		return err
	}
	// A link to an ancestor is a cycle, and above the root it would also add the files of other tables.
	if relative, err := filepath.Rel(child.realPath, parent.realPath); err != nil || !filepath.IsLocal(relative) {
		w.pendingLinks = append(w.pendingLinks, child)
	}
	return nil
}
