package graph

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/graph/indexfile"
	"github.com/quivergraph/quiver/internal/graph/keyindex"
	"github.com/quivergraph/quiver/internal/source"
)

// The values of TableStats.StoredIndex.
const (
	StoredUsed    = "used"    // the stored index is current
	StoredUpdated = "updated" // it is stale, and the index in memory was derived from it, reading only new rows
	StoredIgnored = "ignored" // it is missing or unusable, or is stale and has not been a starting point
)

// storedEntries is the metadata of an index file. An entry's key is the prefix of the names of its arrays.
type storedEntries map[string]*storedEntry

// storedEntry describes the stored index of one table.
type storedEntry struct {
	fingerprint
	RowCount int
	Keys     *keyindex.Header  `json:",omitempty"`
	KeyType  string            `json:",omitempty"`
	Edges    *storedEdgeHeader `json:",omitempty"`
}

type storedEdgeHeader struct {
	Partitions []csr.Header
	Distinct   [2]int
	Skipped    []storedSkippedRow
}

type storedSkippedRow struct {
	Row         int
	Column, Key string
}

// fingerprint identifies everything that an index is derived from. It is zero for a table that cannot be stored.
type fingerprint struct {
	Settings, Content string
}

// indexStore is the index file as Open found it. All snapshots of an engine share it.
type indexStore struct {
	file    *indexfile.File // nil if there is none, or if it is unusable
	entries storedEntries
	notice  string    // why it is unusable
	tables  *sync.Map // the latest *storedTable by prefix, so that its state outlasts a refresh
}

// openIndexStore never fails: the file is a cache, so every index can be built without it.
func openIndexStore(directory string) (store indexStore) {
	if directory == "" {
		return store
	}
	file, err := indexfile.Open(directory)
	if file != nil {
		if err = file.DecodeMetadata(&store.entries); err == nil {
			store.file, store.tables = file, new(sync.Map)
			return store
		}
		file.Release()
	}
	if err != nil {
		store.notice = fmt.Sprintf("%s is ignored, because %v%s", filepath.Join(directory, indexfile.FileName), err, rebuildHint)
	}
	return indexStore{notice: store.notice}
}

const rebuildHint = "; indexes are built in memory until `quiver index` stores them again"

func (s indexStore) retain() indexStore {
	if s.file != nil {
		s.file.Retain()
	}
	return s
}

func (s indexStore) release() {
	if s.file != nil {
		s.file.Release()
	}
}

// storedTable relates one table of a snapshot to its entry in the index file. A nil pointer means that there is no file,
// or that the table cannot be stored.
type storedTable struct {
	file      *indexfile.File
	prefix    string
	entry     *storedEntry // nil if the file has none
	current   fingerprint
	damage    atomic.Pointer[error]
	isUpdated atomic.Bool
	// lookupCount counts the lookups that verified only the blocks that they read: see maxPartialLookups.
	lookupCount atomic.Int64
}

// maxPartialLookups is the number of lookups after which a whole array is verified, so that later ones need no check.
const maxPartialLookups = 256

// maxLookupNodes is the largest number of nodes for which a lookup avoids loading or building a whole index.
const maxLookupNodes = 256

func (s indexStore) findTable(prefix string, computeFingerprint func() fingerprint) *storedTable {
	if s.file == nil {
		return nil
	}
	current := computeFingerprint()
	if current == (fingerprint{}) {
		return nil
	}
	if latest, found := s.tables.Load(prefix); found && latest.(*storedTable).current == current {
		return latest.(*storedTable)
	}
	table := &storedTable{file: s.file, prefix: prefix, entry: s.entries[prefix], current: current}
	s.tables.Store(prefix, table)
	return table
}

// hasSameSettings reports whether the entry is undamaged, and was built from some version of the same table.
func (s *storedTable) hasSameSettings() bool {
	return s != nil && s.entry != nil && s.entry.Settings == s.current.Settings && s.damage.Load() == nil
}

func (s *storedTable) isCurrent() bool {
	return s.hasSameSettings() && s.entry.Content == s.current.Content
}

func (s *storedTable) isStale() bool {
	return s.hasSameSettings() && s.entry.Content != s.current.Content
}

// absorbDamage returns err, unless it reports a damaged file. The entry is then no longer used.
func (s *storedTable) absorbDamage(err error) error {
	if !errors.Is(err, indexfile.ErrDamaged) {
		return err
	}
	s.damage.CompareAndSwap(nil, &err)
	return nil
}

// describe returns TableStats.StoredIndex, and a notice unless the entry is used. owner names the table.
func (s *storedTable) describe(owner string) (status, notice string) {
	switch {
	case s == nil:
		return "", ""
	case s.entry == nil:
		return StoredIgnored, owner + " has no stored index" + rebuildHint
	case s.damage.Load() != nil:
		return StoredIgnored, fmt.Sprintf("the stored index of %s is ignored, because %v%s", owner, *s.damage.Load(), rebuildHint)
	case !s.hasSameSettings():
		return StoredIgnored, "the stored index of " + owner + " is ignored, because it has other settings or sources" + rebuildHint
	case s.isCurrent():
		return StoredUsed, ""
	case s.isUpdated.Load():
		status = StoredUpdated
	default:
		status = StoredIgnored
	}
	return status, "the stored index of " + owner + " is stale, because a source changed" + rebuildHint
}

// findUnchangedRows returns the rows of the stored version of the table that are unchanged in current.
func (s *storedTable) findUnchangedRows(ctx context.Context, current *source.Table) ([]source.Run, error) {
	var state source.State
	if err := indexfile.LoadJSON(ctx, s.file, s.prefix+"state", &state); err != nil {
		return nil, err
	}
	// After an error, a full read of current succeeds or reports it.
	if unchanged, rowCount, err := current.DiffState(ctx, state); err == nil && rowCount == s.entry.RowCount {
		return unchanged, nil
	}
	return nil, nil
}

func (t *NodeTable) getStoredPrefix() string { return fmt.Sprintf("nodes/%q/", t.Name) }

func (t *RelTable) getStoredPrefix() string { return fmt.Sprintf("relationships/%q/", t.Name) }

// computeFingerprint covers the whole spec and all columns, although few affect the index, so that none can be overlooked.
func (t *NodeTable) computeFingerprint() fingerprint {
	if t.spec.Source != nil {
		return newFingerprint([]any{t.spec}, t.origin.table.Fingerprint())
	}
	settings, contents := []any{t.spec}, []string{}
	for _, e := range t.findReferencingEndpoints() {
		settings = append(settings, e.rel.spec, e.side)
		contents = append(contents, e.rel.Source.Fingerprint())
	}
	return newFingerprint(settings, contents...)
}

func (t *RelTable) computeFingerprint() fingerprint {
	if !t.Indexed {
		return fingerprint{}
	}
	settings, contents := []any{t.spec, t.Type}, []string{t.origin.table.Fingerprint(), t.Source.Fingerprint()}
	for _, e := range t.ends {
		for _, nodes := range e.tables {
			f := nodes.computeFingerprint()
			settings, contents = append(settings, e.side, nodes.Name, f.Settings), append(contents, f.Content)
		}
	}
	return newFingerprint(settings, contents...)
}

// newFingerprint returns zero if one of contents is empty.
func newFingerprint(settings []any, contents ...string) fingerprint {
	if slices.Contains(contents, "") {
		return fingerprint{}
	}
	return fingerprint{Settings: source.ComputeFingerprint(settings...), Content: source.ComputeFingerprint(contents)}
}
