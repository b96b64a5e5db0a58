package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// ClockTick is the coarsest timestamp granularity of common file systems.
const ClockTick = 20 * time.Millisecond

// formatStamp returns Info.Stamp for a local file. Tools such as cp -p preserve the modification time, but not the change time.
func formatStamp(stat fs.FileInfo) string {
	inode, changeTime := getInodeAndChangeTime(stat)
	return fmt.Sprintf("%s%d/%d", formatStampPrefix(stat), inode, changeTime.UnixNano())
}

// formatStampPrefix returns the part of a stamp that renaming or unlinking the file preserves.
func formatStampPrefix(stat fs.FileInfo) string {
	return strconv.FormatInt(stat.ModTime().UnixNano(), 10) + "/"
}

func newLocalError(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return newNotExistError(path)
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return errs.New(errs.Data, "cannot read %s: %w", path, err)
}

// errNotRegular marks pipes and devices, whose reads could block indefinitely.
var errNotRegular = errors.New("it is not a regular file")

// isIgnorable reports whether a listing skips the entry that failed with err. A writer may delete a temporary file at any time.
func isIgnorable(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotRegular)
}

func statLocal(path string) (Info, error) {
	stat, err := os.Stat(path)
	switch {
	case err != nil:
		return Info{}, newLocalError(path, err)
	case stat.IsDir():
		return Info{Path: path, IsDir: true}, nil
	case !stat.Mode().IsRegular():
		return Info{}, newLocalError(path, errNotRegular)
	}
	_, changeTime := getInodeAndChangeTime(stat)
	return Info{Path: path, Size: stat.Size(), Stamp: formatStamp(stat), StableAfter: changeTime.Add(ClockTick)}, nil
}

// listLocal returns the files and directories directly in dir.
func listLocal(ctx context.Context, dir string) ([]Info, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, newLocalError(dir, err)
	}
	var infos []Info
	for _, entry := range entries {
		if err := errs.CheckCanceled(ctx); err != nil {
			return nil, err
		}
		if info, err := statLocal(filepath.Join(dir, entry.Name())); err == nil {
			infos = append(infos, info)
		} else if !isIgnorable(err) {
			return nil, err
		}
	}
	return infos, nil
}
