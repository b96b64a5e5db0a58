package lance

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/storage"
)

// findManifest returns the manifest of a version: the latest, a number or a tag.
// It lists the directory, since the hint file that writers leave may be wrong.
func findManifest(ctx context.Context, store *storage.Store, path, version string) (storage.Info, uint64, error) {
	infos, err := store.List(ctx, storage.Join(path, "_versions"), false)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = store.Stat(ctx, path)
	}
	if err != nil {
		return storage.Info{}, 0, err
	}
	manifests := make(map[uint64]storage.Info, len(infos))
	oldest, latest := uint64(math.MaxUint64), uint64(0)
	for _, info := range infos {
		if n, ok := parseManifestName(filepath.Base(info.Path)); ok && !info.IsDir {
			manifests[n], oldest, latest = info, min(oldest, n), max(latest, n)
		}
	}
	if len(manifests) == 0 {
		return storage.Info{}, 0, errs.New(errs.Data, "%s is not a Lance dataset: it has no manifest in a _versions directory", path)
	}
	number := latest
	if version != "" {
		if number, err = resolveVersion(ctx, store, path, version, manifests); err != nil {
			return storage.Info{}, 0, err
		}
	}
	info, ok := manifests[number]
	if !ok {
		return info, 0, errs.New(errs.Data, "%s has no version %d; its oldest is %d and its latest is %d", path, number, oldest, latest)
	}
	return info, number, nil
}

// parseManifestName returns the version in a manifest's file name: either the number itself, or MaxUint64 minus it in 20 digits.
func parseManifestName(name string) (uint64, bool) {
	digits, ok := strings.CutSuffix(name, ".manifest")
	n, err := strconv.ParseUint(digits, 10, 64)
	if len(digits) == 20 {
		n = math.MaxUint64 - n
	}
	return n, ok && err == nil
}

// resolveVersion returns the number of version, which is "number:N", "tag:NAME", or either without its prefix.
// A tag may consist of digits, so a bare number is an error if it also is a tag on another of the versions in manifests.
func resolveVersion(ctx context.Context, store *storage.Store, path, version string, manifests map[uint64]storage.Info) (uint64, error) {
	digits, isExplicit := strings.CutPrefix(version, "number:")
	number, parseErr := strconv.ParseUint(digits, 10, 64)
	if isExplicit && parseErr == nil {
		return number, nil
	}
	name := strings.TrimPrefix(version, "tag:")
	if strings.ContainsAny(name, `/\:`) {
		return 0, errs.New(errs.Config, "%q is neither a version number nor a tag of %s", version, path)
	}
	tag, err := readTag(ctx, store, path, name)
	_, versionExists := manifests[number]
	switch isNumber := parseErr == nil; {
	case errors.Is(err, fs.ErrNotExist) && isNumber:
		return number, nil
	case errors.Is(err, fs.ErrNotExist):
		return 0, errs.New(errs.Data, "%s has no tag %q", path, name)
	case err != nil:
		return 0, err
	case isNumber && versionExists && (tag.Version != number || tag.Branch != ""):
		return 0, errs.New(errs.Config, `version %q of %s is ambiguous: it is a version number, and a tag on another version; `+
			`write "number:%d" or "tag:%s"`, version, path, number, name)
	case tag.Branch != "":
		return 0, errs.New(errs.Data, "the tag %q of %s is on the branch %q, and Quiver reads only the main branch", name, path, tag.Branch)
	}
	return tag.Version, nil
}

type tagFile struct {
	Version uint64
	Branch  string
}

func readTag(ctx context.Context, store *storage.Store, path, name string) (tag tagFile, err error) {
	// Lance percent-encodes the non-ASCII letters of a file name.
	file := storage.Join(path, "_refs", "tags", url.PathEscape(name)+".json")
	data, err := store.ReadFile(ctx, file)
	if err != nil {
		return tag, err
	}
	err = json.Unmarshal(data, &tag)
	return tag, wrapError(err, file, "")
}
