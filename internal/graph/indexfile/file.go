// Package indexfile stores named flat arrays in one memory-mapped file, with a checksum for each block.
// docs/indexes.md describes the format.
package indexfile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// FileName is the name of the index file in its directory.
const FileName = "graph.qidx"

// Version is the format version. It must change with the layout of any array, with a hash function of the key index, and
// with the way that keys are decoded or matched.
const Version = 1

const (
	magic        = "QUIVERIX"
	headerBytes  = 64 // the magic, the version, and zeros
	trailerBytes = 16 // the offset and the checksum of the manifest
	alignment    = 64
	blockBytes   = 64 << 10
)

// ErrDamaged is wrapped by every error about a file's content.
var ErrDamaged = errors.New("it is damaged")

// NewDamagedError formats an error that wraps ErrDamaged.
func NewDamagedError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// manifest is the table of contents of a file.
type manifest struct {
	Seed     uint64            `json:"seed"` // random, so that a block of another generation fails its checksum
	Arrays   map[string]extent `json:"arrays"`
	Metadata json.RawMessage   `json:"metadata"`
}

// extent is the location of an array, in bytes. Its checksums follow it.
type extent struct {
	Offset int `json:"offset"`
	Length int `json:"length"`
}

func countBlocks(length int) int { return (length + blockBytes - 1) / blockBytes }

// computeChecksum returns the checksum of the block at offset in the file.
func (m *manifest) computeChecksum(block []byte, offset int) uint64 {
	return xxh3.Hash(block) ^ m.Seed ^ uint64(offset)
}

// File is one generation of the index file. It starts with one reference, and is safe for concurrent use.
type File struct {
	data     []byte
	manifest manifest
	refs     atomic.Int32
}

// Open maps the index file in directory, and verifies its manifest. It returns nil and no error if there is no such file.
func Open(directory string) (*File, error) {
	path := filepath.Join(directory, FileName)
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil && !info.Mode().IsRegular() { // opening a pipe would block
		return nil, errors.New("it is not a regular file")
	}
	data, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	f, err := parseFile(data)
	if err != nil {
		unmapFile(data)
	}
	return f, err
}

func parseFile(data []byte) (*File, error) {
	if len(data) < headerBytes+trailerBytes || string(data[:len(magic)]) != magic {
		return nil, NewDamagedError("it has no valid header")
	}
	// The arrays have the writer's byte order, so a file of the other order must fail here.
	if version := binary.NativeEndian.Uint32(data[len(magic):]); version != Version {
		return nil, fmt.Errorf("it has format version %d, and this version of Quiver reads %d", version, Version)
	}
	end := len(data) - trailerBytes
	start, checksum := binary.NativeEndian.Uint64(data[end:]), binary.NativeEndian.Uint64(data[end+8:])
	if start < headerBytes || start > uint64(end) || xxh3.Hash(data[start:end]) != checksum {
		return nil, NewDamagedError("its manifest is truncated or fails its checksum")
	}
	f := &File{data: data}
	if err := json.Unmarshal(data[start:end], &f.manifest); err != nil {
		return nil, NewDamagedError("its manifest is malformed: %v", err)
	}
	for name, e := range f.manifest.Arrays {
		if e.Offset < headerBytes || e.Offset%alignment != 0 || e.Offset > int(start) || e.Length < 0 || e.Length > int(start) ||
			e.Offset+e.Length+8*countBlocks(e.Length) > int(start) {
			return nil, NewDamagedError("the array %q is outside the file", name)
		}
	}
	f.refs.Store(1)
	return f, nil
}

// DecodeMetadata decodes the metadata that was passed to Write into target.
func (f *File) DecodeMetadata(target any) error {
	if err := json.Unmarshal(f.manifest.Metadata, target); err != nil {
		return NewDamagedError("its metadata is malformed: %v", err)
	}
	return nil
}

// Retain adds a reference.
func (f *File) Retain() { f.refs.Add(1) }

// Release drops a reference. The last one unmaps the file, after which its arrays must not be read.
func (f *File) Release() {
	if f.refs.Add(-1) == 0 {
		unmapFile(f.data)
	}
}
