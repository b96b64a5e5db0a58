package graph

import (
	"context"
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// nodeRemap maps the node positions of one table across a refresh, for one endpoint label. Nil arrays are the identity.
type nodeRemap struct {
	// positions maps each old position to the new one, or to vector.NoRow if its key no longer resolves to this table.
	positions []uint32
	// monotonic is positions with vector.NoRow also for nodes that changed order, so that it keeps sorted lists sorted.
	monotonic []uint32
}

// nodeRemapCache computes each nodeRemap once per refresh, for all relationship tables.
type nodeRemapCache struct {
	memory *budget.Account
	remaps sync.Map // remapKey to *parallel.Once[nodeRemap]
}

type remapKey struct {
	label string
	table int
}

// get returns the remap of a node table that e references. old is that table in the previous snapshot.
func (m *nodeRemapCache) get(ctx context.Context, e *endpoint, old *NodeTable) (*nodeRemap, error) {
	slot, _ := m.remaps.LoadOrStore(remapKey{e.Label, old.ID}, new(parallel.Once[nodeRemap]))
	return slot.(*parallel.Once[nodeRemap]).Get(ctx, func() (*nodeRemap, error) {
		if err := m.memory.Grow(8*int64(old.Count), "the refresh of "+old.Name); err != nil {
			return nil, err
		}
		return e.computeRemap(ctx, old)
	})
}

// computeRemap looks up every key of old, which finds the nodes after any update, compaction or overwrite.
func (e *endpoint) computeRemap(ctx context.Context, old *NodeTable) (*nodeRemap, error) {
	current := e.rel.snapshot.Nodes[old.ID]
	origin := e.getRefBase(current)
	positions := make([]uint32, old.Count)
	var keys vector.Vector
	var scratch []uint32
	isIdentity := current.Count >= old.Count
	for from := 0; from < len(positions); from += scanBatchRows {
		if err := errs.CheckCanceled(ctx); err != nil {
			return nil, err
		}
		batch := positions[from:min(len(positions), from+scanBatchRows)]
		old.keys.Peek().Slice(from, from+len(batch), &keys)
		e.findRefs(&keys, batch, &scratch)
		for i, ref := range batch {
			if batch[i] = ref - origin; batch[i] >= current.Count {
				batch[i] = vector.NoRow
			}
			// A node that this endpoint could not reference has no edges to remap.
			isIdentity = isIdentity && (batch[i] == uint32(from+i) || keys.IsNull(i) || !old.hasLabel(e.Label, uint32(from+i)))
		}
	}
	if isIdentity {
		return &nodeRemap{}, nil
	}
	// An update moves its row to the end of the table, so the nodes that changed order are those that now follow a later one.
	monotonic := slices.Clone(positions)
	minPosition := uint32(vector.NoRow)
	for i, position := range slices.Backward(monotonic) {
		if position > minPosition {
			monotonic[i] = vector.NoRow
		}
		minPosition = min(minPosition, position)
	}
	return &nodeRemap{positions, monotonic}, nil
}

// hasLabel reports whether the node at position has label. Some node of the table must have it.
func (t *NodeTable) hasLabel(label string, position uint32) bool {
	rows := t.getLabelRows(label)
	return rows == nil || rows.getFlagsByCode()[rows.codes[position]]
}

// hasSameTables reports whether e and its previous version old reference the same tables.
func (e *endpoint) hasSameTables(old *endpoint) bool {
	return !e.isUnmatched && !old.isUnmatched && slices.EqualFunc(e.tables, old.tables, func(a, b *NodeTable) bool { return a.ID == b.ID })
}

// hasSameNodes reports whether e and its previous version old are known to resolve every key identically.
func (e *endpoint) hasSameNodes(old *endpoint) bool {
	return e.isUnmatched == old.isUnmatched && slices.EqualFunc(e.tables, old.tables, func(a, b *NodeTable) bool {
		return a.keys == b.keys && a.getLabelRows(e.Label) == b.getLabelRows(e.Label)
	})
}
