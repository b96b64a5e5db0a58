package alloc

import "syscall"

// adviseHugePages avoids most page faults while an array is filled, and most TLB misses while it is read at random.
// The advice covers only the pages that lie entirely within the size bytes at start: other memory may belong to the host program.
func adviseHugePages(start, size uintptr) {
	pageMask := uintptr(syscall.Getpagesize() - 1)
	from, to := (start+pageMask)&^pageMask, (start+size)&^pageMask
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, from, to-from, syscall.MADV_HUGEPAGE) // a failure only costs speed
}
