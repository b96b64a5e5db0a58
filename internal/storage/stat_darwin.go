package storage

import (
	"io/fs"
	"syscall"
	"time"
)

func getInodeAndChangeTime(stat fs.FileInfo) (uint64, time.Time) {
	raw := stat.Sys().(*syscall.Stat_t)
	return raw.Ino, time.Unix(raw.Ctimespec.Unix())
}
