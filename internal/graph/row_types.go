package graph

import (
	"context"
	"strings"
	"sync"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// rowNames is a dictionary-encoded column of types or labels: row i has names[codes[i]].
type rowNames struct {
	names      []string
	codeByName map[string]uint32
	codes      []uint32
}

// encodeName returns the code of name, which it adds to the dictionary if it is new.
func (n *rowNames) encodeName(name string) (code uint32, isNew bool) {
	code, found := n.codeByName[name]
	if !found {
		code, name = uint32(len(n.names)), strings.Clone(name) // a scan reuses its buffers
		n.codeByName[name], n.names = code, append(n.names, name)
	}
	return code, !found
}

const nameOverheadBytes = 96

// readRowNames reads the column that setting names. A null or empty value means defaultName, as does every row if column is "".
func (t *RelTable) readRowNames(ctx context.Context, setting, column, defaultName string, memory *budget.Account) (*rowNames, error) {
	consumer := "the " + setting + " of " + t.Name
	if err := memory.Grow(4*int64(t.Source.Rows()), consumer); err != nil {
		return nil, err
	}
	n := &rowNames{codeByName: map[string]uint32{}, codes: make([]uint32, t.Source.Rows())}
	if column == "" {
		n.encodeName(defaultName)
		return n, nil
	}
	c := t.Source.Column(column)
	if kind := c.Type.Kind; kind != value.String && kind != value.Null {
		return nil, errs.New(errs.Config, "the %s %s of relationship table %s must have type STRING, but has %s", setting, column, t.Name, c.Type)
	}
	var mu sync.Mutex
	columnScan := scan{task: "reading " + consumer, table: t.Source, columns: []*source.Column{c}}
	return n, columnScan.run(ctx, &t.snapshot.options, func(_, first int, columns []*vector.Vector) error {
		mu.Lock()
		defer mu.Unlock()
		var newBytes int64
		for i := range columns[0].Len {
			name := defaultName
			if cell := columns[0].Value(i); cell.Kind() == value.String && cell.Str() != "" {
				name = t.normalizeName(cell.Str())
			}
			var isNew bool
			if n.codes[first+i], isNew = n.encodeName(name); isNew {
				newBytes += nameOverheadBytes + int64(len(name))
			}
		}
		return memory.Grow(newBytes, consumer)
	})
}

// selectRows returns the names of the given rows, with a dictionary of only those, and its size.
func (n *rowNames) selectRows(rows []uint32) (selected *rowNames, bytes int64) {
	selected = &rowNames{codeByName: map[string]uint32{}, codes: make([]uint32, len(rows))}
	for i, row := range rows {
		name := n.names[n.codes[row]]
		var isNew bool
		if selected.codes[i], isNew = selected.encodeName(name); isNew {
			bytes += nameOverheadBytes + int64(len(name))
		}
	}
	return selected, bytes + 4*int64(len(rows))
}

// getRowTypes returns nil if every row has t.Type.
func (t *RelTable) getRowTypes() *rowNames {
	if t.subset == nil {
		return nil
	}
	return t.subset.Peek().types
}

// HasRowTypes reports whether the type varies among the table's rows. Type is then only the default.
func (t *RelTable) HasRowTypes() bool { return t.getRowTypes() != nil }

// TypeAt returns the type of the relationship in row.
func (t *RelTable) TypeAt(row uint32) string {
	if types := t.getRowTypes(); types != nil {
		return types.names[types.codes[row]]
	}
	return t.Type
}

// HasOneType reports whether all rows in the table of rel have one type.
func (r *Reader) HasOneType(rel int64) bool {
	id, _ := value.SplitRelID(rel)
	return IsVirtualRel(rel) || !r.Snapshot.Rels[id].HasRowTypes()
}

// WithRowType returns the tables with HasRowTypes in which some rows have the type name.
func (s *Snapshot) WithRowType(name string) value.Tables {
	if s.IsCatalog() {
		return s.allRels.Filter(func(id int) bool { return s.Rels[id].spec.TypeColumn != "" })
	}
	return s.rowTypes[name]
}

// CountEdgesByType returns the number of the partition's edges of each type.
func (p *EdgePartition) CountEdgesByType(r *Reader) (map[string]int, error) {
	if !p.Rel.HasRowTypes() {
		stats, err := p.Stats(r.Ctx)
		if err != nil {
			return nil, err
		}
		return map[string]int{p.Rel.Type: stats.Edges}, nil
	}
	lists, err := p.Adjacency(r, false, NeedRows)
	counts := map[string]int{}
	for _, c := range lists {
		for edge := range uint32(len(c.Targets)) {
			counts[p.Rel.TypeAt(c.Row(edge))]++
		}
	}
	return counts, err
}

// rowTypeTest matches the rows of one table that have one type.
type rowTypeTest struct {
	table int
	code  uint32
	codes []uint32
}

func (s *Snapshot) newRowTypeTests(name string) (tests []rowTypeTest) {
	for _, id := range s.rowTypes[name] {
		types := s.Rels[id].getRowTypes()
		tests = append(tests, rowTypeTest{id, types.codeByName[name], types.codes})
	}
	return tests
}

// markRels sets out for each of rels that is in the table. The ID of a null relationship is arbitrary.
func (t rowTypeTest) markRels(rels []int64, out []bool) {
	for i, rel := range rels {
		if id, row := value.SplitRelID(rel); id == t.table && int(row) < len(t.codes) {
			out[i] = t.codes[row] == t.code
		}
	}
}
