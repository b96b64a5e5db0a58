//go:build !unix

package storage

import "os"

// mapFile returns nil: on Windows a mapping would prevent writers from deleting old files.
func mapFile(*os.File, int64) []byte { return nil }

func unmapFile([]byte) {}
