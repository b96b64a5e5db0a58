package graph

import (
	"context"
	"fmt"
	"slices"

	"github.com/quivergraph/quiver/internal/graph/indexfile"
	"github.com/quivergraph/quiver/internal/graph/keyindex"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// FindKeys is KeyIndex.Find. For a few keys, it verifies only the blocks of a stored index that it reads.
func (t *NodeTable) FindKeys(ctx context.Context, keys *vector.Vector, positions []uint32) error {
	if t.keys.Peek() == nil && keys.Len <= maxLookupNodes && t.stored.isCurrent() && t.stored.lookupCount.Add(1) <= maxPartialLookups {
		stored, err := t.openStoredKeys(ctx)
		for i := 0; i < keys.Len && stored != nil && err == nil; i++ {
			positions[i], err = stored.FindValue(keys.Value(i))
		}
		if stored != nil && err == nil {
			return nil
		}
		if err := t.stored.absorbDamage(err); err != nil {
			return err
		}
	}
	index, err := t.Keys(ctx)
	if err == nil {
		index.Find(keys, positions)
	}
	return err
}

// CheckKeys returns an error if a key is repeated, and reports whether one is null. A stored index answers without being read.
func (t *NodeTable) CheckKeys(ctx context.Context) (hasNulls bool, _ error) {
	if t.keys.Peek() == nil && t.stored.isCurrent() {
		if stored, _ := t.openStoredKeys(ctx); stored != nil { // an error recurs in Keys
			return stored.HasNulls(), nil
		}
	}
	index, err := t.Keys(ctx)
	return err == nil && index.HasNulls(), err
}

func (t *NodeTable) formatKeyType() string { return fmt.Sprint(t.KeyType, t.KeyType.Arrow) }

// openStoredKeys returns the stored key index, current or stale, or nil if there is none for the table's key type.
func (t *NodeTable) openStoredKeys(ctx context.Context) (*keyindex.Stored, error) {
	s := t.stored
	if !s.hasSameSettings() || s.entry.Keys == nil || s.entry.KeyType != t.formatKeyType() {
		return nil, nil
	}
	return t.storedKeys.Get(ctx, func() (*keyindex.Stored, error) {
		if s.entry.Keys.Length != s.entry.RowCount ||
			s.isCurrent() && t.spec.Source != nil && t.spec.Duplicates == "" && s.entry.RowCount != t.Source.Rows() {
			return nil, indexfile.NewDamagedError("the length of %q does not match its table", s.prefix)
		}
		return keyindex.OpenStored(s.file, s.prefix, *s.entry.Keys, t.KeyType)
	})
}

// loadStoredKeys is openStoredKeys, with every block verified. It returns nil if the index is damaged.
func (t *NodeTable) loadStoredKeys(ctx context.Context) (index *KeyIndex, _ error) {
	stored, err := t.openStoredKeys(ctx)
	if stored != nil {
		index, err = stored.Load(ctx, t.snapshot.options.Threads)
	}
	return index, t.stored.absorbDamage(err)
}

// loadOrBuildKeys returns the stored index of a table with a source if it is current. Otherwise it builds one, from the keys of
// previous or else of a stale stored index, which it copies for the runs in unchanged.
func (t *NodeTable) loadOrBuildKeys(ctx context.Context, previous *KeyIndex, unchanged []source.Run) (_ *KeyIndex, err error) {
	if previous == nil && t.stored.hasSameSettings() {
		if previous, err = t.loadStoredKeys(ctx); err != nil {
			return nil, err
		}
		if previous != nil && t.stored.isCurrent() {
			if err = t.dropStoredDuplicates(ctx); err == nil {
				return previous, nil
			}
		} else if previous != nil {
			unchanged, err = t.stored.findUnchangedRows(ctx, t.Source)
			t.stored.isUpdated.Store(len(unchanged) > 0)
		}
		if err := t.stored.absorbDamage(err); err != nil {
			return nil, err
		}
	}
	if t.spec.Duplicates == "" {
		return t.buildKeyIndex(ctx, previous, unchanged, t.newDuplicateKeyError)
	}
	return t.dropDuplicates(ctx, previous, unchanged)
}

// dropStoredDuplicates excludes from t.Source the rows that dropDuplicates found when the index was stored.
func (t *NodeTable) dropStoredDuplicates(ctx context.Context) error {
	s := t.stored
	dropped, err := indexfile.LoadArray(ctx, s.file, 1, s.prefix+"duplicates", indexfile.RequireBelow(t.Source.Rows()))
	if err != nil {
		return err
	}
	dropped = slices.Compact(slices.Sorted(slices.Values(dropped)))
	if t.Source.Rows()-len(dropped) != s.entry.RowCount {
		return indexfile.NewDamagedError("the duplicates of %q do not match its table", s.prefix)
	}
	if len(dropped) > 0 {
		t.excludeDuplicates(dropped)
	}
	return nil
}

// getStoredVersion returns the table as it was when the index file was written: t itself if it is unchanged, or a table that has
// only a size and keys. It returns nil if those do not determine the node that each endpoint resolved to.
func (t *NodeTable) getStoredVersion(ctx context.Context) (*NodeTable, error) {
	if t.stored.isCurrent() {
		return t, nil
	}
	if t.rowLabels != nil {
		return nil, nil
	}
	index, err := t.loadStoredKeys(ctx)
	if index == nil {
		return nil, err
	}
	old := &NodeTable{ID: t.ID, Name: t.Name, Count: uint32(index.Len()), KeyType: t.KeyType, spec: t.spec, keys: new(shared[KeyIndex])}
	_, err = old.keys.Get(ctx, func() (*KeyIndex, error) { return index, nil })
	return old, err
}
