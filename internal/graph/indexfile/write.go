package indexfile

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/errs"
)

const temporaryPrefix = "." + FileName + ".tmp-"

// Arrays maps the names of arrays to their bytes: see AsBytes.
type Arrays map[string][]byte

// AddAll adds the arrays of other, with prefix before each name.
func (a Arrays) AddAll(prefix string, other Arrays) {
	for name, data := range other {
		a[prefix+name] = data
	}
}

// Write replaces the index file in directory atomically, with one that only its owner can read. metadata is encoded as JSON.
// The previous generation stays valid for the processes that have it open.
func Write(ctx context.Context, directory string, metadata any, arrays Arrays) error {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	unlock, err := lockDirectory(ctx, directory)
	if err != nil {
		return err
	}
	defer unlock()
	removeTemporaryFiles(directory)
	file, err := os.CreateTemp(directory, temporaryPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := encodeFile(ctx, file, metadata, arrays); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(directory, FileName))
}

// removeTemporaryFiles removes the files of writers that were killed. The caller holds the directory's lock.
func removeTemporaryFiles(directory string) {
	entries, _ := os.ReadDir(directory) // a file that remains only wastes space
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), temporaryPrefix) {
			_ = os.Remove(filepath.Join(directory, entry.Name()))
		}
	}
}

func encodeFile(ctx context.Context, destination io.Writer, metadata any, arrays Arrays) (err error) {
	m := manifest{Seed: rand.Uint64(), Arrays: map[string]extent{}}
	if m.Metadata, err = json.Marshal(metadata); err != nil {
		return err
	}
	out, offset := bufio.NewWriterSize(destination, 16*blockBytes), 0
	write := func(data []byte) {
		_, err = out.Write(data) // after an error, every call returns it
		offset += len(data)
	}
	write(binary.NativeEndian.AppendUint32([]byte(magic), Version))
	write(make([]byte, headerBytes-offset))
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		write(make([]byte, -offset&(alignment-1)))
		m.Arrays[name] = extent{Offset: offset, Length: len(arrays[name])}
		var checksums []byte
		for block := range slices.Chunk(arrays[name], blockBytes) {
			checksums = binary.NativeEndian.AppendUint64(checksums, m.computeChecksum(block, offset))
			if write(block); err != nil {
				return err
			}
			if err := errs.CheckCanceled(ctx); err != nil {
				return err
			}
		}
		write(checksums)
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	write(appendTrailer(text, offset))
	return out.Flush()
}

// appendTrailer appends the trailer to text, a manifest at offset in the file.
func appendTrailer(text []byte, offset int) []byte {
	return binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(text, uint64(offset)), xxh3.Hash(text))
}
