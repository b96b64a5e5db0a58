package quiver

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// StoreIndexes builds every index of the current snapshot, and writes them to the [Config]'s IndexDirectory. A later [Open]
// maps them instead of reading the sources. The file replaces the previous one atomically, and only its owner can read it.
// Tables that depend on Arrow data in memory are omitted.
func (e *Engine) StoreIndexes(ctx context.Context) (err error) {
	defer recoverToPublicError(&err, "")
	var c call
	if err := c.begin(ctx, e); err != nil {
		return err
	}
	defer c.end()
	return c.graph.StoreIndexes(c.ctx)
}

// resolveIndexDirectory makes directory absolute, so that a change of the working directory does not affect it.
func resolveIndexDirectory(directory string) (string, error) {
	switch {
	case directory == "":
		return "", nil
	case strings.Contains(directory, "://"):
		return "", errs.New(errs.Config, "the index directory must be local, not %s", directory)
	}
	return filepath.Abs(directory)
}
