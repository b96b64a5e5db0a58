//go:build !linux

package alloc

func adviseHugePages(_, _ uintptr) {}
