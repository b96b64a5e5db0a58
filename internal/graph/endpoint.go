package graph

import (
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// endpoint is one end of a relationship table, bound to the node tables that it references.
//
// It resolves a key to a node ref: the node's position if there is one such table, and otherwise the node ID.
type endpoint struct {
	Endpoint
	rel    *RelTable
	side   int // 0 is from, 1 is to
	column *source.Column
	tables []*NodeTable
	// isUnmatched is set if the rows' LabelColumn names no node table. No key resolves, and tables has an arbitrary entry.
	isUnmatched bool
}

// bindEndpoints binds every endpoint, and creates an EdgePartition for each pair of node tables that a table may connect.
func (s *Snapshot) bindEndpoints() error {
	for _, t := range s.Rels {
		for side, spec := range t.spec.getEndpoints() {
			t.ends[side] = &endpoint{Endpoint: spec, rel: t, side: side, column: t.Source.Column(spec.Column)}
			if err := t.ends[side].bind(s); err != nil {
				return err
			}
		}
		for _, from := range t.ends[0].tables {
			for _, to := range t.ends[1].tables {
				p := &EdgePartition{ID: len(s.Partitions), Rel: t, From: from, To: to, localIndex: len(t.Partitions)}
				t.Partitions, s.Partitions = append(t.Partitions, p), append(s.Partitions, p)
			}
		}
	}
	return nil
}

func (e *endpoint) bind(s *Snapshot) error {
	always, sometimes := s.WithLabel(e.Label)
	var names []string
	for _, t := range s.Nodes {
		if t.Name == e.Table || always.Has(t.ID) || sometimes.Has(t.ID) || e.LabelColumn != "" && s.IsCatalog() {
			e.tables = append(e.tables, t)
		}
		names = append(names, t.Name)
	}
	switch {
	case len(e.tables) > 0:
		return e.checkKeyColumns()
	case e.LabelColumn != "" && len(s.Nodes) > 0:
		e.tables, e.isUnmatched = s.Nodes[:1], true
		return nil
	case e.Table != "":
		return errs.New(errs.Config, "`%s` of relationship table %s names the table %s, but no node table has that name%s",
			endNames[e.side], e.rel.Name, e.Table, formatNameHint(e.Table, "names", names))
	}
	return errs.New(errs.Config, "`%s` of relationship table %s names the label %s, but no node table has that label%s",
		endNames[e.side], e.rel.Name, e.Label, formatNameHint(e.Label, "labels", s.Labels()))
}

// checkKeyColumns drops the tables whose key has another number of components than e, and fails if none remains.
func (e *endpoint) checkKeyColumns() error {
	first := e.tables[0]
	if e.tables = slices.DeleteFunc(e.tables, func(t *NodeTable) bool {
		return t.spec.countKeyColumns() != len(e.Columns)
	}); len(e.tables) > 0 {
		return nil
	}
	if first.spec.countKeyColumns() == 0 {
		return errs.New(errs.Config, "node table %s needs a key, since `%s` of relationship table %s refers to it",
			first.Name, endNames[e.side], e.rel.Name)
	}
	return errs.New(errs.Config, "`%s` of relationship table %s has %d key columns, but node table %s has %d",
		endNames[e.side], e.rel.Name, len(e.Columns), first.Name, first.spec.countKeyColumns())
}

func (e *endpoint) getColumnRef() columnRef {
	return columnRef{len(e.rel.snapshot.Nodes) + e.rel.specIndex, e.rel.Source, e.column}
}

// getRefBase returns the node ref of the first node of t.
func (e *endpoint) getRefBase(t *NodeTable) uint32 {
	if len(e.tables) == 1 {
		return 0
	}
	return t.Base
}

// buildKeyIndexes builds the key indexes that findRefs needs.
func (e *endpoint) buildKeyIndexes(ctx context.Context) error {
	for _, t := range e.tables {
		_, err := t.Keys(ctx)
		if err == nil && e.matchesNormalized(t) {
			_, err = t.getDenormalizedKeys(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *endpoint) findInTable(t *NodeTable, keys *vector.Vector, positions []uint32) {
	t.keys.Peek().Find(keys, positions)
	if rows := t.getLabelRows(e.Label); rows != nil {
		flags := rows.getFlagsByCode()
		for i, position := range positions {
			if position != vector.NoRow && !flags[rows.codes[position]] {
				positions[i] = vector.NoRow
			}
		}
	}
}

// findRefs writes the node ref of each key, or vector.NoRow, to refs. It returns the indexes of keys found in several tables,
// whose ref is vector.NoRow too.
func (e *endpoint) findRefs(keys *vector.Vector, refs []uint32, scratch *[]uint32) (ambiguous []int) {
	if e.isUnmatched {
		vector.Fill(refs, vector.NoRow)
		return nil
	}
	if len(e.tables) == 1 {
		e.findInTable(e.tables[0], keys, refs)
		return e.findNormalizedRefs(keys, refs, nil)
	}
	vector.Fill(refs, vector.NoRow)
	*scratch = vector.Grow(*scratch, len(refs))
	for _, t := range e.tables {
		e.findInTable(t, keys, *scratch)
		for i, position := range *scratch {
			if position == vector.NoRow {
				continue
			}
			if refs[i] != vector.NoRow {
				ambiguous = append(ambiguous, i)
			}
			refs[i] = t.Base + position
		}
	}
	ambiguous = e.findNormalizedRefs(keys, refs, ambiguous)
	for _, i := range ambiguous {
		refs[i] = vector.NoRow
	}
	return ambiguous
}

// resolve is findRefs, but a key found in several tables is an error. rows supplies the row number for the message.
func (e *endpoint) resolve(keys *vector.Vector, rows rowList, refs []uint32, scratch *[]uint32) error {
	ambiguous := e.findRefs(keys, refs, scratch)
	if len(ambiguous) == 0 {
		return nil
	}
	i := slices.Min(ambiguous)
	var key vector.Vector
	key.View(keys, i, i+1)
	matchingTables := slices.DeleteFunc(slices.Clone(e.tables), func(t *NodeTable) bool {
		var position [1]uint32
		e.findInTable(t, &key, position[:])
		return position[0] == vector.NoRow
	})
	if len(matchingTables) == 0 {
		matchingTables = slices.DeleteFunc(slices.Clone(e.tables), func(t *NodeTable) bool {
			return !e.matchesNormalized(t) || e.findNormalized(t, keys.Value(i).Str()) == vector.NoRow
		})
	}
	return errs.New(errs.Data,
		"row %d of relationship table %s (%s) is ambiguous: the key %s in column %s is in both %s and %s, "+
			"which share the label %s; select one with `table:`",
		e.rel.getSourceRowNumber(int(rows.at(i))), e.rel.Name, e.rel.Source.Name(), keys.Value(i), e.Column,
		matchingTables[0].Name, matchingTables[1].Name, e.Label)
}

// rowList is a list of row numbers: explicit, or if that is nil, consecutive from first.
type rowList struct {
	explicit []uint32
	first    uint32
}

func (r rowList) at(i int) uint32 {
	if r.explicit != nil {
		return r.explicit[i]
	}
	return r.first + uint32(i)
}
