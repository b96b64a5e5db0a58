package graph

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/graph/keyindex"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// KeyIndex maps the keys of a node table to positions.
type KeyIndex = keyindex.Index

// NodeTable is a table whose rows are the nodes Base to Base+Count-1.
type NodeTable struct {
	ID          int
	Name        string   // unique among node tables
	Labels      []string // those that every row has
	Base, Count uint32
	Key         string // the key's property name; empty if it is hidden
	KeyType     value.Type
	Source      *source.Table // excludes the rows dropped as duplicates

	table
	spec *NodeSpec
	keys *shared[KeyIndex]
	// storedKeys is the stored index, which becomes keys once all of it is verified.
	storedKeys    parallel.Once[keyindex.Stored]
	duplicateRows []uint32 // the rows of origin that Source excludes
	// denormalized accompanies keys, and is shared together with it.
	denormalized *parallel.Once[denormalizedKeys]
	// elementIDSalt is shared by all snapshots of an engine: see appendHiddenKey.
	elementIDSalt *parallel.Once[[sha256.Size]byte]
	rowLabels     *shared[rowLabels] // nil without a label column
	knownLabels   []string           // in a catalog, labels that the label column is known to hold
}

func (t *NodeTable) release() {
	t.origin.release()
	if t.Source != nil {
		t.Source.Release()
	}
	t.keys.release()
	t.rowLabels.release()
}

// Keys returns the table's key index, which it builds on first use.
func (t *NodeTable) Keys(ctx context.Context) (*KeyIndex, error) {
	if index := t.keys.Peek(); index != nil {
		return index, nil
	}
	return t.keys.Get(ctx, func() (*KeyIndex, error) { return t.loadOrBuildKeys(ctx, nil, nil) })
}

func (t *NodeTable) getKeyColumn() *source.Column { return t.Source.Column(t.spec.Key) }

func (t *NodeTable) newDuplicateKeyError(index *KeyIndex, earlier, later uint32) error {
	return errs.New(errs.Data, "node table %s (%s) has the key %s twice, in rows %d and %d; "+
		"to keep one, set `duplicates: %s` or `duplicates: %s`",
		t.Name, t.Source.Name(), index.Key(later), int64(earlier)+1, int64(later)+1, keepFirst, keepLast)
}

// buildKeyIndex indexes the keys of t.Source. It copies the runs in unchanged from previous, and reads the other rows.
func (t *NodeTable) buildKeyIndex(
	ctx context.Context, previous *KeyIndex, unchanged []source.Run, onDuplicate func(*KeyIndex, uint32, uint32) error,
) (index *KeyIndex, err error) {
	b, err := keyindex.NewBuilder(t.KeyType, t.Source.Rows(), t.keys.memory, "the key index of "+t.Name)
	defer func() {
		if err != nil {
			b.Abandon()
		}
	}()
	if err != nil {
		return nil, err
	}
	b.Threads = t.snapshot.options.Threads
	for _, run := range unchanged {
		if err := b.Copy(ctx, previous, run.From, run.To, run.Len); err != nil {
			return nil, err
		}
	}
	keys := scan{
		task: "indexing " + t.Name, table: t.Source, columns: []*source.Column{t.getKeyColumn()}, unchanged: unchanged, borrowsStrings: true,
	}
	err = keys.run(ctx, &t.snapshot.options, func(_, first int, columns []*vector.Vector) error {
		return b.Put(first, columns[0])
	})
	if err != nil {
		return nil, err
	}
	return b.Finish(ctx, onDuplicate)
}

// load determines the table's rows and labels, reusing the unchanged data of old, which may be nil.
func (t *NodeTable) load(ctx context.Context, old *NodeTable) error {
	t.stored = t.snapshot.store.findTable(t.getStoredPrefix(), t.computeFingerprint)
	if old != nil && old.origin.table == t.origin.table {
		t.reuse(old)
		return nil
	}
	t.Source = t.origin.table
	t.Source.Retain()
	if err := t.loadKeys(ctx, old); err != nil {
		return err
	}
	t.initMetadata()
	if t.snapshot.IsCatalog() {
		return t.loadKnownLabels(ctx)
	}
	return t.loadLabels(ctx, old)
}

func (t *NodeTable) reuse(old *NodeTable) {
	t.Source, t.keys, t.change = old.Source, old.keys.retain(), Reused
	t.denormalized, t.duplicateRows = old.denormalized, old.duplicateRows
	t.Source.Retain()
	if old.rowLabels != nil {
		t.rowLabels = old.rowLabels.retain()
	}
	t.initMetadata()
}

// initMetadata sets the fields that derive from t.Source.
func (t *NodeTable) initMetadata() {
	t.Count, t.KeyType = uint32(t.Source.Rows()), t.getKeyColumn().Type
	t.setProperties(t.Source, t.spec.Hidden)
	if t.Property(t.spec.Key) != nil {
		t.Key = t.spec.Key
	}
}

// loadKeys builds the key index if old had one, or if deduplication needs it.
func (t *NodeTable) loadKeys(ctx context.Context, old *NodeTable) error {
	t.KeyType = t.getKeyColumn().Type
	var previous *KeyIndex
	var unchanged []source.Run
	if old != nil {
		t.change, previous = Rebuilt, old.keys.Peek()
	}
	if previous != nil {
		if unchanged = findUnchangedRows(ctx, old.Source, t.Source, t.spec.Key); len(unchanged) > 0 {
			t.change = Updated
		}
		if areAllRowsUnchanged(unchanged, old.Source, t.Source) {
			t.keys, t.denormalized = old.keys.retain(), old.denormalized
			return nil
		}
	}
	t.keys = newShared[KeyIndex](&t.snapshot.options)
	if previous == nil && t.spec.Duplicates == "" {
		return nil
	}
	_, err := t.keys.Get(ctx, func() (*KeyIndex, error) { return t.loadOrBuildKeys(ctx, previous, unchanged) })
	return err
}

// dropDuplicates restricts t.Source to one row per key, and returns the index of those rows.
func (t *NodeTable) dropDuplicates(ctx context.Context, previous *KeyIndex, unchanged []source.Run) (*KeyIndex, error) {
	var dropped []uint32
	all, err := t.buildKeyIndex(ctx, previous, unchanged, func(_ *KeyIndex, earlier, later uint32) error {
		if t.spec.Duplicates == keepLast {
			later = earlier
		}
		dropped = append(dropped, later)
		return nil
	})
	if err != nil || len(dropped) == 0 {
		return all, err
	}
	defer all.Close()
	slices.Sort(dropped)
	retained := computeRetainedRuns(all.Len(), dropped)
	t.excludeDuplicates(dropped)
	return t.buildKeyIndex(ctx, all, retained, t.newDuplicateKeyError)
}

func (t *NodeTable) excludeDuplicates(rows []uint32) {
	deduplicated := t.Source.ExcludeRows(rows)
	t.Source.Release()
	t.Source, t.duplicateRows = deduplicated, rows
}

// computeRetainedRuns maps n rows to their positions after removing the ascending rows in dropped.
func computeRetainedRuns(n int, dropped []uint32) (runs []source.Run) {
	from := 0
	for i, end := range append(slices.Clip(dropped), uint32(n)) {
		if int(end) > from {
			runs = append(runs, source.Run{From: from, To: from - i, Len: int(end) - from})
		}
		from = int(end) + 1
	}
	return runs
}
