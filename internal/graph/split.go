package graph

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/source"
)

// maxSubsetCount limits the tables that one source is split into, since each has its own adjacency offsets and a deletion vector of
// all other rows. With more types than this, the types share tables.
const maxSubsetCount = 256

// rowSubset is the rows of a source that one RelTable has.
type rowSubset struct {
	rows  []uint32  // in origin
	types *rowNames // nil if every row has the table's Type
}

// subsetKey holds the codes of a subset's type, `from` label and `to` label.
type subsetKey [3]uint32

// splitTables replaces each table that has a type column or label columns with one table for each combination of their values.
func (s *Snapshot) splitTables(ctx context.Context, old *Snapshot) error {
	for i := 0; i < len(s.Rels); i++ {
		unsplit := s.Rels[i]
		if spec := unsplit.spec; spec.TypeColumn+spec.From.LabelColumn+spec.To.LabelColumn == "" || unsplit.Source.Rows() == 0 {
			continue
		}
		tables, err := unsplit.split(ctx, old)
		s.Rels = slices.Insert(s.Rels, i+1, tables...) // for the snapshot to release, even after an error
		if err != nil {
			return err
		}
		unsplit.release()
		s.Rels, i = slices.Delete(s.Rels, i, i+1), i+len(tables)-1
	}
	names := nameSet{}
	for id, t := range s.Rels {
		t.ID, t.Name = id, names.addUnique(t.Type)
	}
	return nil
}

func (t *RelTable) split(ctx context.Context, old *Snapshot) (tables []*RelTable, err error) {
	if old != nil && old.findFirstTable(t.specIndex).origin.table == t.origin.table {
		for _, oldTable := range old.Rels {
			if oldTable.specIndex == t.specIndex {
				oldTable.Source.Retain()
				tables = append(tables, t.newSubsetTable(oldTable.Type, oldTable.spec, oldTable.Source, oldTable.subset.retain()))
			}
		}
		return tables, nil
	}
	scratch := t.snapshot.options.newAccount()
	defer scratch.Close()
	var columns [3]*rowNames
	for i, c := range [3][3]string{
		{"type_column", t.spec.TypeColumn, t.Type},
		{"label_column", t.spec.From.LabelColumn, t.spec.From.Label}, {"label_column", t.spec.To.LabelColumn, t.spec.To.Label},
	} {
		if columns[i], err = t.readRowNames(ctx, c[0], c[1], c[2], scratch); err != nil {
			return nil, err
		}
	}
	groups, hasRowTypes := groupRows(columns, true), false
	if groups == nil {
		groups, hasRowTypes = groupRows(columns, false), true
	}
	if groups == nil {
		return nil, errs.New(errs.Limit, "the label_column values of relationship table %s form more than %d pairs", t.Name, maxSubsetCount)
	}
	getNames := func(key subsetKey) []string {
		return []string{columns[0].names[key[0]], columns[1].names[key[1]], columns[2].names[key[2]]}
	}
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b subsetKey) int { return slices.Compare(getNames(a), getNames(b)) }) {
		names, spec, subset, bytes := getNames(key), new(*t.spec), &rowSubset{rows: groups[key]}, int64(0)
		if spec.From.Label, spec.To.Label = names[1], names[2]; hasRowTypes {
			names[0] = t.Type
			subset.types, bytes = columns[0].selectRows(subset.rows)
		}
		holder := newShared[rowSubset](&t.snapshot.options)
		err := cmp.Or(errs.CheckCanceled(ctx), holder.memory.Grow(bytes+8*int64(t.Source.Rows()), "the type_column or label_column of "+t.Name))
		if err == nil {
			_, err = holder.Get(ctx, func() (*rowSubset, error) { return subset, nil })
		}
		if err != nil {
			holder.release()
			return tables, err
		}
		tables = append(tables, t.newSubsetTable(names[0], spec, t.Source.SelectRows(subset.rows), holder))
	}
	return tables, nil
}

// groupRows returns the ascending rows of each combination of labels and, with byType, of type. It returns nil if there are too many.
func groupRows(columns [3]*rowNames, byType bool) map[subsetKey][]uint32 {
	groups := map[subsetKey][]uint32{}
	for row, typeCode := range columns[0].codes {
		key := subsetKey{0, columns[1].codes[row], columns[2].codes[row]}
		if byType {
			key[0] = typeCode
		}
		if groups[key] = append(groups[key], uint32(row)); len(groups) > maxSubsetCount {
			return nil
		}
	}
	return groups
}

// newSubsetTable returns the table for some rows of t. It takes ownership of a reference to rows and to subset.
func (t *RelTable) newSubsetTable(typeName string, spec *RelSpec, rows *source.Table, subset *shared[rowSubset]) *RelTable {
	t.origin.table.Retain()
	part := &RelTable{Type: typeName, Source: rows, Indexed: t.Indexed, spec: spec, specIndex: t.specIndex, subset: subset}
	part.table = table{snapshot: t.snapshot, origin: t.origin}
	part.initProperties()
	return part
}

// findFirstTable returns the first table created from Config.Rels[specIndex]. All such tables share one origin.
func (s *Snapshot) findFirstTable(specIndex int) *RelTable {
	return s.Rels[slices.IndexFunc(s.Rels, func(t *RelTable) bool { return t.specIndex == specIndex })]
}

// findMatchingTable returns the table of s with the same spec, type and endpoint labels as t, or nil. s may be nil.
func (s *Snapshot) findMatchingTable(t *RelTable) *RelTable {
	if s != nil {
		for _, oldTable := range s.Rels {
			if oldTable.specIndex == t.specIndex && oldTable.Type == t.Type &&
				oldTable.spec.From.Label == t.spec.From.Label && oldTable.spec.To.Label == t.spec.To.Label {
				return oldTable
			}
		}
	}
	return nil
}

// getSourceRowNumber converts row to a 1-based row number in the source, for messages.
func (t *RelTable) getSourceRowNumber(row int) int {
	if t.subset != nil {
		row = int(t.subset.Peek().rows[row])
	}
	return row + 1
}

// HasUnmatchedLabel reports whether the table holds the rows whose label_column names no node table, and so has no edges.
func (t *RelTable) HasUnmatchedLabel() bool { return t.ends[0].isUnmatched || t.ends[1].isUnmatched }
