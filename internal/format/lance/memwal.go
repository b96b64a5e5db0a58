package lance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"path/filepath"
	"strconv"
	"strings"
	"uuid"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
	"github.com/quivergraph/quiver/internal/storage"
)

// A MemWAL is an LSM tree in front of the base table. Each shard under _mem_wal logs rows as WAL entries, and flushes those as
// numbered generations. Its rows belong to no version until a compaction merges their generation into the base table.

// memWAL is the state that a manifest records about the dataset's MemWAL.
type memWAL struct {
	compactedGenerations map[string]uint64 // the last generation in the base table, by shard ID
}

// parseMemWAL reads the index section at position of a manifest file. It returns nil if the dataset has no MemWAL.
func parseMemWAL(manifest []byte, position uint64) (*memWAL, error) {
	section, err := parseMessageAt(manifest, position)
	if err != nil {
		return nil, err
	}
	for index := range section.Children(1) {
		if index.Text(3) != "__lance_mem_wal" {
			continue
		}
		wal := &memWAL{compactedGenerations: map[string]uint64{}}
		for compacted := range index.Child(6).Child(2).Children(9) {
			var shardID uuid.UUID
			copy(shardID[:], compacted.Child(1).Bytes(1))
			wal.compactedGenerations[shardID.String()] = compacted.Uint(2)
		}
		return wal, section.Err()
	}
	return nil, section.Err()
}

// checkMemWAL returns an error if the dataset's MemWAL has rows that d lacks.
func (d *Dataset) checkMemWAL(ctx context.Context) error {
	if d.memWAL == nil {
		return nil
	}
	shards, err := listIfExists(ctx, d.store, storage.Join(d.path, "_mem_wal"))
	if err != nil {
		return err
	}
	for _, shard := range shards {
		if !shard.IsDir {
			continue
		}
		hasRows, err := hasUncompactedRows(ctx, d.store, shard.Path, d.memWAL.compactedGenerations[filepath.Base(shard.Path)])
		if err != nil {
			return err
		}
		if hasRows {
			return errs.New(errs.Data, "%s has rows in its MemWAL (write-ahead log), which Quiver cannot read; "+
				"compact them into the base table, %s, or set version to %d to read the base table without them",
				d.path, copyRowsHint, d.version)
		}
	}
	return nil
}

// hasUncompactedRows reports whether the shard at shardPath has a generation after compactedGeneration, or an unflushed WAL entry.
func hasUncompactedRows(ctx context.Context, store *storage.Store, shardPath string, compactedGeneration uint64) (bool, error) {
	manifest, manifestPath, err := readShardManifest(ctx, store, shardPath)
	if err != nil {
		return false, err
	}
	for sstable := range manifest.Children(8) {
		if sstable.Uint(1) > compactedGeneration {
			return true, nil
		}
	}
	lastFlushedPosition := manifest.Uint(3)
	if err := manifest.Err(); err != nil {
		return false, wrapError(err, manifestPath, "")
	}
	// WAL positions have no gaps, so the first missing entry ends the log.
	for position := lastFlushedPosition + 1; ; position++ {
		entry, err := store.ReadFile(ctx, storage.Join(shardPath, "wal", fmt.Sprintf("%064b.arrow", bits.Reverse64(position))))
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if hasRecordBatch(entry) {
			return true, nil
		}
	}
}

// readShardManifest returns the latest manifest of the shard at shardPath, and its path. The message is empty if there is none.
func readShardManifest(ctx context.Context, store *storage.Store, shardPath string) (_ wire.Message, path string, err error) {
	infos, err := listIfExists(ctx, store, storage.Join(shardPath, "manifest"))
	var latest uint64
	for _, info := range infos {
		reversed, parseErr := strconv.ParseUint(strings.TrimSuffix(filepath.Base(info.Path), ".binpb"), 2, 64)
		if version := bits.Reverse64(reversed); parseErr == nil && version > latest {
			latest, path = version, info.Path
		}
	}
	var data []byte
	if path != "" {
		data, err = store.ReadFile(ctx, path)
	}
	return wire.Parse(data), path, err
}

// hasRecordBatch reports whether an Arrow IPC stream has a message after its schema. The WAL entry that fences a writer has none.
func hasRecordBatch(stream []byte) bool {
	const prefixBytes, endOfStream = 8, "\xff\xff\xff\xff\x00\x00\x00\x00"
	if len(stream) < prefixBytes {
		return true
	}
	schemaEnd := prefixBytes + codec.Uint(stream[4:prefixBytes])
	return schemaEnd > uint64(len(stream)) || !bytes.HasPrefix([]byte(endOfStream), stream[schemaEnd:])
}

func listIfExists(ctx context.Context, store *storage.Store, directory string) ([]storage.Info, error) {
	infos, err := store.List(ctx, directory, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return infos, err
}
