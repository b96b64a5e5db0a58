//go:build !unix

package indexfile

import (
	"context"
	"os"
)

// mapFile reads the file: on Windows a mapping would prevent a writer from replacing it.
func mapFile(path string) ([]byte, error) { return os.ReadFile(path) }

func unmapFile([]byte) {}

// lockDirectory needs no lock, since Windows refuses to remove a temporary file that another writer has open.
func lockDirectory(context.Context, string) (unlock func(), _ error) { return func() {}, nil }
