package graph

import (
	"context"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Editors save the same text in different Unicode normal forms, so CSV files can spell one key with different bytes.
// Keys are stored as written, and equal bytes always match. If the key or the endpoint comes from a CSV file, an endpoint
// with no exact match falls back to the key that has the same NFC form.

// denormalizedKeys maps the NFC form of each key that is not in NFC to the first position that has such a key.
type denormalizedKeys map[string]uint32

// hasCSVKeys reports whether the keys of t come from a CSV file.
func (t *NodeTable) hasCSVKeys() bool {
	if t.spec.Source != nil {
		return t.origin.table.IsCSV()
	}
	return slices.ContainsFunc(t.findReferencingEndpoints(), func(e *endpoint) bool { return e.rel.origin.table.IsCSV() })
}

// matchesNormalized reports whether e falls back to NFC matching in t.
func (e *endpoint) matchesNormalized(t *NodeTable) bool {
	return t.KeyType.Kind == value.String && (e.rel.origin.table.IsCSV() || t.hasCSVKeys())
}

// getDenormalizedKeys returns the index of the keys that are not in NFC, building it on first use. The key index must be built.
func (t *NodeTable) getDenormalizedKeys(ctx context.Context) (*denormalizedKeys, error) {
	return t.denormalized.Get(ctx, func() (*denormalizedKeys, error) {
		const entryBytes = 48
		index, positions := t.keys.Peek(), denormalizedKeys{}
		for position := range uint32(index.Len()) {
			if position%scanBatchRows == 0 && ctx.Err() != nil {
				return nil, errs.CheckCanceled(ctx)
			}
			key := index.Key(position)
			if key.IsNull() || norm.NFC.IsNormalString(key.Str()) {
				continue
			}
			normalized := norm.NFC.String(key.Str())
			if _, found := positions[normalized]; !found {
				if err := t.keys.memory.Grow(entryBytes+int64(len(normalized)), "the key index of "+t.Name); err != nil {
					return nil, err
				}
				positions[normalized] = position
			}
		}
		return &positions, nil
	})
}

// findNormalized returns the position of the node in t whose key has the same NFC form as key, or vector.NoRow.
func (e *endpoint) findNormalized(t *NodeTable, key string) uint32 {
	normalized := norm.NFC.String(key)
	if normalized != key {
		if position := t.keys.Peek().FindValue(value.OfString(normalized)); position != vector.NoRow && t.hasLabel(e.Label, position) {
			return position
		}
	}
	if position, found := (*t.denormalized.Peek())[normalized]; found && t.hasLabel(e.Label, position) {
		return position
	}
	return vector.NoRow
}

// findNormalizedRefs resolves the keys whose entry in refs is vector.NoRow by their NFC form.
// It appends the indexes of those found in several tables to ambiguous.
func (e *endpoint) findNormalizedRefs(keys *vector.Vector, refs []uint32, ambiguous []int) []int {
	if keys.PhysicalType != vector.Strings || !slices.Contains(refs, vector.NoRow) {
		return ambiguous
	}
	tables := slices.DeleteFunc(slices.Clone(e.tables), func(t *NodeTable) bool { return !e.matchesNormalized(t) })
	for i := 0; i < len(refs) && len(tables) > 0; i++ {
		if refs[i] != vector.NoRow || keys.IsNull(i) {
			continue
		}
		for _, t := range tables {
			if position := e.findNormalized(t, keys.Value(i).Str()); position != vector.NoRow {
				if refs[i] != vector.NoRow {
					ambiguous = append(ambiguous, i)
				}
				refs[i] = e.getRefBase(t) + position
			}
		}
	}
	return ambiguous
}

// hasDenormalizedKeys reports whether an endpoint of t may match a key that is not in NFC. A node's key then does not
// determine which endpoints resolve to it, so the table cannot be updated incrementally when its nodes change.
func (t *RelTable) hasDenormalizedKeys(ctx context.Context) (bool, error) {
	for _, e := range t.ends {
		if err := e.buildKeyIndexes(ctx); err != nil {
			return false, err
		}
		if slices.ContainsFunc(e.tables, func(nodes *NodeTable) bool {
			return e.matchesNormalized(nodes) && len(*nodes.denormalized.Peek()) > 0
		}) {
			return true, nil
		}
	}
	return false, nil
}

// dropEquivalentKeys keeps, of the groups of distinct listed in rows, one per NFC form: the one in NFC, or else the first.
func dropEquivalentKeys(distinct *hashtable.Table, rows []uint32) []uint32 {
	keys, seen := distinct.Keys()[0], map[string]bool{}
	var probe hashtable.Probe
	defer probe.Release()
	return slices.DeleteFunc(rows, func(row uint32) bool {
		key := keys.Str(int(row))
		if norm.NFC.IsNormalString(key) {
			return false
		}
		normalized := norm.NFC.String(key)
		lookup := []*vector.Vector{{PhysicalType: vector.Strings, Len: 1, Strings: []string{normalized}}}
		isRedundant := seen[normalized] || distinct.Find(lookup, 1, &probe)[0] != vector.NoRow
		seen[normalized] = true
		return isRedundant
	})
}

// normalizeName returns a label or type read from the source of t. Those from CSV files are converted to NFC, like column names.
func (t *table) normalizeName(name string) string {
	if t.origin.table.IsCSV() {
		return norm.NFC.String(name)
	}
	return name
}
