package graph

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/graph/keyindex"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// findReferencingEndpoints returns the endpoints that reference only t. If t has no source, their keys are its nodes.
func (t *NodeTable) findReferencingEndpoints() (ends []*endpoint) {
	for _, rel := range t.snapshot.Rels {
		for _, e := range rel.ends {
			if (len(e.tables) == 1 || e.LabelColumn != "" && t.snapshot.IsCatalog()) && slices.Contains(e.tables, t) && !e.isUnmatched {
				ends = append(ends, e)
			}
		}
	}
	return ends
}

// deriveFromEndpoints builds a table without a source from the distinct keys of its referencing endpoints, in ascending order.
func (t *NodeTable) deriveFromEndpoints(ctx context.Context, old *NodeTable) error {
	ends := t.findReferencingEndpoints()
	if len(ends) == 0 {
		return errs.New(errs.Config, "node table %s has no source, and no relationship endpoint references only this table", t.Name)
	}
	t.stored = t.snapshot.store.findTable(t.getStoredPrefix(), t.computeFingerprint)
	if old != nil && slices.EqualFunc(ends, old.findReferencingEndpoints(), func(a, b *endpoint) bool { return a.column == b.column }) {
		t.reuse(old)
		return nil
	}
	for _, e := range ends {
		if !e.rel.Source.IsEmpty() {
			t.KeyType = value.Unify(t.KeyType, e.column.Type)
		}
	}
	t.keys = newShared[KeyIndex](&t.snapshot.options)
	index, err := t.keys.Get(ctx, func() (*KeyIndex, error) { return t.collectDistinctKeys(ctx, ends, old) })
	if err != nil {
		return err
	}
	keys := new(vector.Vector)
	index.Slice(0, index.Len(), keys)
	if err := t.keys.memory.Grow(keys.Bytes(), "the keys of "+t.Name); err != nil {
		return err
	}
	t.Source = source.FromVectors([]string{t.spec.Key}, []value.Type{t.KeyType}, []*vector.Vector{keys})
	t.initMetadata()
	return nil
}

// findRunsIfAppendOnly returns the unchanged rows of each of ends, or nil if any has lost or changed a row since old.
func findRunsIfAppendOnly(ctx context.Context, ends []*endpoint, old *NodeTable) [][]source.Run {
	before := old.findReferencingEndpoints()
	if len(before) != len(ends) {
		return nil
	}
	unchanged := make([][]source.Run, len(ends))
	for i, e := range ends {
		oldEndpoint := before[i]
		if oldEndpoint.rel.ID != e.rel.ID || oldEndpoint.side != e.side {
			return nil
		}
		unchanged[i] = findUnchangedRows(ctx, oldEndpoint.rel.Source, e.rel.Source, e.Column)
		if countRunRows(unchanged[i]) < oldEndpoint.rel.Source.Rows() {
			return nil
		}
	}
	return unchanged
}

func (t *NodeTable) collectDistinctKeys(ctx context.Context, ends []*endpoint, old *NodeTable) (*KeyIndex, error) {
	if old == nil && t.stored.isCurrent() {
		if index, err := t.loadStoredKeys(ctx); index != nil || err != nil {
			return index, err
		}
	}
	memory := t.snapshot.options.newAccount()
	defer memory.Close()
	distinct := hashtable.New([]hashtable.Spec{{Type: t.KeyType}})
	distinct.Reset(memory, "the keys of "+t.Name, 0)
	var mu sync.Mutex
	var scratch vector.Vector
	insert := func(_, _ int, columns []*vector.Vector) error {
		mu.Lock()
		defer mu.Unlock()
		_, _, err := distinct.Insert([]*vector.Vector{columns[0].As(t.KeyType, &scratch)}, columns[0].Len)
		return err
	}
	var unchanged [][]source.Run
	if old != nil {
		t.change, unchanged = Rebuilt, findRunsIfAppendOnly(ctx, ends, old)
	}
	if unchanged == nil {
		unchanged = make([][]source.Run, len(ends))
	} else {
		t.change = Updated
		if err := (scan{table: old.Source, columns: old.Source.Columns()}).run(ctx, &t.snapshot.options, insert); err != nil {
			return nil, err
		}
	}
	for i, e := range ends {
		keys := scan{
			task: "finding the nodes of " + t.Name, table: e.rel.Source, columns: []*source.Column{e.column}, unchanged: unchanged[i],
		}
		if err := keys.run(ctx, &t.snapshot.options, insert); err != nil {
			return nil, err
		}
	}
	return t.buildSortedKeyIndex(ctx, distinct)
}

// buildSortedKeyIndex indexes the keys in distinct. It sorts them because the order of parallel scans is nondeterministic.
func (t *NodeTable) buildSortedKeyIndex(ctx context.Context, distinct *hashtable.Table) (*KeyIndex, error) {
	keys := distinct.Keys()[0]
	rows := make([]uint32, 0, distinct.Len())
	for i := range distinct.Len() {
		if !keys.IsNull(i) {
			rows = append(rows, uint32(i))
		}
	}
	compare := func(a, b uint32) int { return value.Order(keys.Value(int(a)), keys.Value(int(b))) }
	switch keys.PhysicalType {
	case vector.Ints:
		compare = func(a, b uint32) int { return cmp.Compare(keys.Ints[a], keys.Ints[b]) }
	case vector.Strings:
		compare = func(a, b uint32) int { return cmp.Compare(keys.Str(int(a)), keys.Str(int(b))) }
	}
	// After cancellation all keys compare equal, which ends the sort quickly.
	var comparisons int
	var cancelErr error
	slices.SortFunc(rows, func(a, b uint32) int {
		if comparisons++; comparisons%scanBatchRows == 0 {
			cancelErr = errs.CheckCanceled(ctx)
		}
		if cancelErr != nil {
			return 0
		}
		return compare(a, b)
	})
	if t.KeyType.Kind == value.String && t.hasCSVKeys() {
		rows = dropEquivalentKeys(distinct, rows)
	}
	b, err := keyindex.NewBuilder(t.KeyType, len(rows), t.keys.memory, "the key index of "+t.Name)
	var batch vector.Vector
	for from := 0; from < len(rows) && err == nil; from += scanBatchRows {
		batch.Gather(keys, rows[from:min(len(rows), from+scanBatchRows)])
		err = cmp.Or(errs.CheckCanceled(ctx), b.Put(from, &batch))
	}
	if err != nil {
		return nil, err
	}
	return b.Finish(ctx, t.newDuplicateKeyError)
}
