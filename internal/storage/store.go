// Package storage reads local files and s3:// objects through one small interface.
package storage

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
)

const remotePrefix = "s3://"

// Options configures access to S3. Empty fields are filled from the environment or the AWS profile files.
type Options struct {
	Endpoint, Region, AccessKey, SecretKey, SessionToken, Profile string
	// InstanceMetadata allows requests to the EC2 instance metadata service.
	InstanceMetadata bool
}

// Info describes a file or a directory.
type Info struct {
	Path  string
	Size  int64
	Stamp string // identifies the version: the ETag, or the modification time, inode and change time; empty for an immutable file
	IsDir bool
	// StableAfter is the time from which any rewrite of a local file changes Stamp: one ClockTick after its last change.
	StableAfter time.Time
}

// Store lists and opens files. It is safe for concurrent use.
type Store struct {
	// AssumeStable clears Info.Settled in Stat, for tests that rewrite a file thousands of times and never refresh it.
	AssumeStable bool

	getS3Client  func() (*s3Client, error)
	activeClient atomic.Pointer[s3Client] // nil until an s3:// path is used
	handles      handleCache
}

// New returns a store. It looks for credentials only when an s3:// path is first used.
func New(options Options) *Store {
	return &Store{getS3Client: sync.OnceValues(func() (*s3Client, error) { return newS3Client(options) })}
}

// Close closes the idle connections to S3. It does not close any File.
func (s *Store) Close() {
	if client := s.activeClient.Load(); client != nil {
		client.transport.CloseIdleConnections()
	}
}

// IsRemote reports whether path names an S3 object or prefix.
func IsRemote(path string) bool { return strings.HasPrefix(path, remotePrefix) }

// Join appends elements to a local or remote path.
func Join(base string, elements ...string) string {
	if rest, ok := strings.CutPrefix(base, remotePrefix); ok {
		return remotePrefix + path.Join(rest, path.Join(elements...))
	}
	return filepath.Join(base, filepath.Join(elements...))
}

// Stat describes a file or a directory. On S3 a directory is a prefix of at least one key.
func (s *Store) Stat(ctx context.Context, path string) (Info, error) {
	if !IsRemote(path) {
		info, err := statLocal(path)
		if s.AssumeStable {
			info.StableAfter = time.Time{}
		}
		return info, err
	}
	o, err := s.newS3Object(path)
	if err != nil {
		return Info{}, err
	}
	return o.stat(ctx)
}

// List returns the entries of dir, sorted by path. A recursive listing contains only files.
// It follows symbolic links to directories, and lists each directory once however many links lead to it.
func (s *Store) List(ctx context.Context, dir string, recursive bool) (infos []Info, err error) {
	switch {
	case IsRemote(dir):
		var o *s3Object
		if o, err = s.newS3Object(dir); err == nil {
			infos, err = o.list(ctx, recursive, 0)
		}
	case recursive:
		infos, err = walkLocal(ctx, dir, globPattern{anyDepth})
	default:
		infos, err = listLocal(ctx, dir)
	}
	return sortByPath(infos), err
}

func sortByPath(infos []Info) []Info {
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Path, b.Path) })
	return infos
}

// maxMetadataFileSize bounds ReadFile, which is for metadata.
const maxMetadataFileSize = 1 << 30

// ReadFile returns the content of a small file.
func (s *Store) ReadFile(ctx context.Context, path string) ([]byte, error) {
	info, err := s.Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	if info.Size > maxMetadataFileSize {
		return nil, errs.New(errs.Data, "%s has %d bytes, more than the limit of %d for a metadata file", path, info.Size, maxMetadataFileSize)
	}
	file, err := s.Open(ctx, info)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, info.Size)
	return data, file.ReadAt(ctx, data, 0)
}

func newNotExistError(path string) error {
	return &errs.Error{Kind: errs.Data, Message: path + " does not exist", Cause: fs.ErrNotExist}
}

// NewMissingFileError returns the error for a file that a snapshot needs and that no longer exists.
func NewMissingFileError(path string) error {
	return &errs.Error{Kind: errs.Stale, Cause: fs.ErrNotExist,
		Message: path + " is gone: it was deleted or cleaned up after the source was opened; refresh to read the current version"}
}

func newChangedError(path string) error {
	return errs.New(errs.Stale, "%s changed after it was opened; refresh to read the current version", path)
}
