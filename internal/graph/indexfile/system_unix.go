//go:build unix

package indexfile

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quivergraph/quiver/internal/base/errs"
)

func mapFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	return unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
}

func unmapFile(data []byte) {
	_ = unix.Munmap(data) // fails only for an empty file, which has no mapping
}

// lockDirectory waits until no other writer uses directory. The system releases the lock of a killed process.
func lockDirectory(ctx context.Context, directory string) (unlock func(), _ error) {
	const retryInterval = 20 * time.Millisecond
	file, err := os.Open(directory)
	if err != nil {
		return nil, err
	}
	// On a file system without locks, the rename is still atomic, and one of two concurrent writers may fail.
	for errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		if err := errs.CheckCanceled(ctx); err != nil {
			file.Close()
			return nil, err
		}
		time.Sleep(retryInterval)
	}
	return func() { file.Close() }, nil
}
