//go:build unix

package storage

import (
	"math"
	"os"
	"syscall"
)

// mapFile returns nil if mmap fails.
func mapFile(file *os.File, size int64) []byte {
	if size > math.MaxInt {
		return nil
	}
	data, _ := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_SHARED)
	return data
}

func unmapFile(data []byte) {
	if data != nil {
		_ = syscall.Munmap(data) // fails only for memory that Mmap did not return
	}
}
