package lakehouse

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/storage"
)

// NormalizeURI converts a file: URI to a local path, and Hadoop's S3 schemes to s3://. It decodes nothing.
func NormalizeURI(uri string) string {
	for _, prefix := range []string{"file://localhost/", "file:///"} {
		if rest, ok := strings.CutPrefix(uri, prefix); ok {
			uri = "file:/" + rest
		}
	}
	if rest, ok := strings.CutPrefix(uri, "file:/"); ok && filepath.VolumeName(rest) != "" {
		return rest
	} else if ok && !strings.HasPrefix(rest, "/") {
		return "/" + rest
	}
	if scheme, rest, ok := strings.Cut(uri, "://"); ok && (scheme == "s3a" || scheme == "s3n") {
		return "s3://" + rest
	}
	return uri
}

// ResolvePath returns the location of a file that the log names by a URI or relative to the root.
// It fails unless that lies in the root or one of AllowedPaths, also after symbolic links are followed.
func (l *Location) ResolvePath(recorded string) (string, error) {
	path := NormalizeURI(recorded)
	switch {
	case storage.IsRemote(path) || filepath.IsAbs(path):
		path = storage.Join(path, ".")
	case strings.Contains(path, "://"):
		return "", errs.New(errs.Data, "the log of %s names the file %q, which is neither local nor on S3", l.Root, recorded)
	default:
		path = storage.Join(l.Root, path)
	}
	directories := append([]string{l.Root}, l.AllowedPaths...)
	for _, canonicalize := range []func(string) string{getAbsolutePath, getRealPath} {
		target := canonicalize(path)
		isAllowed := slices.ContainsFunc(directories, func(directory string) bool {
			return directory != "" && (target == "" || isInside(canonicalize(directory), target))
		})
		if !isAllowed {
			return "", errs.New(errs.Config, "the log of %s names the file %q, which is outside the table; "+
				"to read it, list its directory under allowed_paths", l.Root, target)
		}
	}
	return path, nil
}

func isInside(directory, path string) bool {
	return directory != "" && strings.HasPrefix(filepath.ToSlash(path), strings.TrimSuffix(filepath.ToSlash(directory), "/")+"/")
}

func getAbsolutePath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil && !storage.IsRemote(path) {
		return absolute
	}
	return storage.Join(path, ".")
}

// getRealPath follows symbolic links. It returns "" for a path that cannot be opened either.
func getRealPath(path string) string {
	if path = getAbsolutePath(path); !storage.IsRemote(path) {
		path, _ = filepath.EvalSymlinks(path)
	}
	return path
}
