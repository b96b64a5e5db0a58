package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/storage"
)

// MetadataDirectory is the child of a table's root that holds its metadata files.
const MetadataDirectory = "metadata"

const versionHintName = "version-hint.text"

// versionPattern matches the number that starts the name of a metadata file, or a version hint.
var versionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^v?(\d+)`) })

func parseVersionNumber(text string) (number int64, ok bool) {
	number, err := strconv.ParseInt(strings.TrimPrefix(versionPattern().FindString(text), "v"), 10, 64)
	return number, err == nil
}

// IsMetadataName reports whether name is that of a table metadata file.
func IsMetadataName(name string) bool {
	return versionPattern().MatchString(name) && strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json")
}

// metadataFile is an entry of the metadata directory. Its stamp is storage.Info.Stamp.
type metadataFile struct {
	name, stamp string
	number      int64
}

// metadataListing is the content of the metadata directory, for a table without a catalog.
type metadataListing struct {
	directory string
	files     []metadataFile // in ascending order of number, and at least one
	hintStamp string         // empty if there is no version hint
}

func listMetadata(ctx context.Context, l *lakehouse.Location) (*metadataListing, error) {
	listing := &metadataListing{directory: storage.Join(l.Root, MetadataDirectory)}
	entries, err := l.Store.List(ctx, listing.directory, false)
	for _, entry := range entries {
		name := filepath.Base(entry.Path)
		// A name that is only a UUID belongs to a commit in progress.
		if number, ok := parseVersionNumber(name); ok && IsMetadataName(name) && entry.Size > 0 && strings.Count(name, "-") != 4 {
			listing.files = append(listing.files, metadataFile{name, entry.Stamp, number})
		} else if name == versionHintName {
			listing.hintStamp = entry.Stamp
		}
	}
	if err == nil && listing.files == nil {
		err = errors.New("it has no metadata file")
	}
	slices.SortStableFunc(listing.files, func(a, b metadataFile) int { return cmp.Compare(a.number, b.number) })
	return listing, err
}

func (m *metadataListing) getHighest() metadataFile { return m.files[len(m.files)-1] }

// checkHighestIsCurrent fails if the directory shows that the file with the highest number, whose content t has, may not be the
// table's current metadata. A writer creates the file before it asks the catalog to commit, and leaves it if that fails.
func (t *table) checkHighestIsCurrent(ctx context.Context, listing *metadataListing) error {
	highest := listing.getHighest()
	newError := func(conflict string) error {
		return errs.New(errs.Data, "the current metadata of the Iceberg table %s is unknown: %s has the highest number, but %s; "+
			"set catalog, or set source to the current metadata file", t.Root, highest.name, conflict)
	}
	// The rename that creates vN.metadata.json is the commit itself, and its hint may lag.
	if listing.hintStamp != "" && !strings.HasPrefix(highest.name, "v") {
		hint, err := t.Store.ReadFile(ctx, storage.Join(listing.directory, versionHintName))
		if err != nil {
			return err
		}
		if number, ok := parseVersionNumber(string(hint)); ok && number < highest.number {
			return newError(versionHintName + " names version " + strconv.FormatInt(number, 10))
		}
	}
	heads := t.findOtherHeads(listing)
	return parallel.For(ctx, t.Concurrency, len(heads), func(_, i int) error {
		if heads[i].number == highest.number {
			return newError("so has " + heads[i].name)
		}
		var other metadata
		switch data, err := readMetadataFile(ctx, t.Store, storage.Join(listing.directory, heads[i].name)); {
		case errors.Is(err, fs.ErrNotExist): // a writer has deleted it as obsolete
		case err != nil:
			return err
		// An attempt to create a table that exists, as pyiceberg's create_table_if_not_exists makes, leaves a file without snapshots.
		case json.Unmarshal(data, &other) == nil && other.UpdateTime > t.UpdateTime && len(other.Snapshots) > 0:
			return newError(heads[i].name + " is newer")
		}
		return nil
	})
}

// findOtherHeads returns the files that may end a history other than that of t: failed commits, and the last files of tables that
// were created again or registered in the same directory. Each is neither an ancestor of t nor followed by the next number.
func (t *table) findOtherHeads(listing *metadataListing) []metadataFile {
	isInHistory := map[string]bool{listing.getHighest().name: true}
	for _, ancestor := range t.Ancestors {
		isInHistory[path.Base(ancestor.Path)] = true
	}
	others := slices.DeleteFunc(slices.Clone(listing.files), func(f metadataFile) bool { return isInHistory[f.name] })
	countsByNumber := map[int64]int{}
	for _, f := range others {
		countsByNumber[f.number]++
	}
	return slices.DeleteFunc(others, func(f metadataFile) bool { return countsByNumber[f.number] <= countsByNumber[f.number+1] })
}

// readMetadataFile returns the content of a file that may be gzip-compressed.
func readMetadataFile(ctx context.Context, store *storage.Store, path string) ([]byte, error) {
	data, err := store.ReadFile(ctx, path)
	if err != nil || !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return data, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return readLimited(reader)
}
