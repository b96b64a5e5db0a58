//go:build !linux && !darwin

package storage

import (
	"io/fs"
	"time"
)

// getInodeAndChangeTime returns the modification time: on Windows, os.Stat reports neither an inode nor a change time.
func getInodeAndChangeTime(stat fs.FileInfo) (uint64, time.Time) { return 0, stat.ModTime() }
