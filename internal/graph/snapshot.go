// Package graph holds the snapshot: the catalog of a graph's tables at fixed versions, with their key indexes,
// adjacency and statistics.
package graph

import (
	"maps"
	"math"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Snapshot is an immutable view of a graph. It is safe for concurrent use, and lives until its last Release.
type Snapshot struct {
	Nodes      []*NodeTable
	Rels       []*RelTable
	Partitions []*EdgePartition

	SearchIndexes []*SearchIndex // in the order of Options.SearchIndexes
	// Attachments is closed by the last Release, before the tables are released.
	Attachments Attachments

	declaredConfig Config // as given to Open
	config         Config // with its mappings resolved
	options        Options
	store          indexStore
	refs           atomic.Int32

	allNodes, allRels      value.Tables
	always, sometimes      map[string]value.Tables // node tables by label
	types, rowTypes        map[string]value.Tables
	declaredTypes          map[string]bool // see DeclaresRelType
	labels, relTypes, keys []string
}

// Retain adds a reference. The caller must already hold one.
func (s *Snapshot) Retain() { s.refs.Add(1) }

// Release drops a reference. The last one frees whatever no other snapshot shares.
func (s *Snapshot) Release() {
	if s.refs.Add(-1) != 0 {
		return
	}
	s.Attachments.Close()
	for _, x := range s.SearchIndexes {
		x.data.release()
	}
	for _, t := range s.Nodes {
		t.release()
	}
	for _, t := range s.Rels {
		t.release()
	}
	s.store.release()
}

// MemoryLimit returns the limit in bytes of the engine's memory budget.
func (s *Snapshot) MemoryLimit() int64 {
	if s.options.Budget == nil {
		return math.MaxInt64
	}
	return s.options.Budget.Limit()
}

// ReportProgress passes the progress of a task to Options.Progress. It is safe for concurrent use.
func (s *Snapshot) ReportProgress(task string, done, total int64) {
	if s.options.Progress != nil {
		s.options.Progress(task, done, total)
	}
}

// AllNodes returns every node table.
func (s *Snapshot) AllNodes() value.Tables { return s.allNodes }

// AllRels returns every relationship table.
func (s *Snapshot) AllRels() value.Tables { return s.allRels }

// Labels returns every label, sorted. The caller must not change the list.
func (s *Snapshot) Labels() []string { return s.labels }

// RelTypes returns every relationship type, sorted. The caller must not change the list.
func (s *Snapshot) RelTypes() []string { return s.relTypes }

// DeclaresRelType reports whether name is a type in the configuration, in this snapshot or in an earlier one.
// Unlike RelTypes, this includes the types of a type column whose last row was deleted.
func (s *Snapshot) DeclaresRelType(name string) bool {
	return s.declaredTypes[name] || s.IsCatalog() && s.HasTypeColumn()
}

// HasTypeColumn reports whether the relationship types depend on the data.
func (s *Snapshot) HasTypeColumn() bool {
	return slices.ContainsFunc(s.config.Rels, func(r RelSpec) bool { return r.TypeColumn != "" })
}

// PropertyKeys returns every property's name, sorted. The caller must not change the list.
func (s *Snapshot) PropertyKeys() []string { return s.keys }

// WithLabel returns the tables in which all rows have label, and those in which the label column assigns it to some.
func (s *Snapshot) WithLabel(label string) (always, sometimes value.Tables) {
	if s.IsCatalog() {
		return s.always[label], s.findPossibleTables(label)
	}
	return s.always[label], s.sometimes[label]
}

// WithType returns the tables in which every row has a relationship type. See also WithRowType.
func (s *Snapshot) WithType(name string) value.Tables { return s.types[name] }

// NodeCount returns the number of nodes. Their ids are the numbers below it.
func (s *Snapshot) NodeCount() uint32 {
	if len(s.Nodes) == 0 {
		return 0
	}
	last := s.Nodes[len(s.Nodes)-1]
	return last.Base + last.Count
}

// TableOf returns the table that holds a node.
func (s *Snapshot) TableOf(node uint32) *NodeTable {
	return s.Nodes[sort.Search(len(s.Nodes), func(i int) bool { return node < s.Nodes[i].Base+s.Nodes[i].Count })]
}

// PropertyType returns a property's type over the tables of a node or relationship type, or false if none has it.
func (s *Snapshot) PropertyType(entity value.Type, name string) (t value.Type, found bool) {
	for _, id := range entity.Tables {
		if c := s.getTable(entity.Kind, id).Property(name); c != nil {
			if found {
				t = value.Unify(t, c.Type)
			} else {
				t, found = c.Type, true
			}
		}
	}
	return t, found
}

func (s *Snapshot) getTable(kind value.Kind, id int) *table {
	if kind == value.Node {
		return &s.Nodes[id].table
	}
	return &s.Rels[id].table
}

// buildCatalog collects the relationship types and property keys of the loaded tables.
func (s *Snapshot) buildCatalog(old *Snapshot) {
	keys := map[string]bool{}
	addKeys := func(t *table) {
		for _, c := range t.properties {
			keys[c.Name] = true
		}
	}
	for _, t := range s.Nodes {
		s.allNodes = append(s.allNodes, t.ID)
		addKeys(&t.table)
	}
	s.types, s.rowTypes = map[string]value.Tables{}, map[string]value.Tables{}
	for _, t := range s.Rels {
		s.allRels = append(s.allRels, t.ID)
		if types := t.getRowTypes(); types != nil {
			for _, name := range types.names {
				s.rowTypes[name] = slices.Clip(append(s.rowTypes[name], t.ID))
			}
		} else if !s.IsCatalog() || t.spec.TypeColumn == "" {
			s.types[t.Type] = slices.Clip(append(s.types[t.Type], t.ID))
		}
		addKeys(&t.table)
	}
	s.declaredTypes = map[string]bool{}
	if old != nil {
		maps.Copy(s.declaredTypes, old.declaredTypes)
	}
	for _, t := range s.Rels {
		s.declaredTypes[t.Type], s.declaredTypes[t.spec.Type] = true, true
	}
	s.allNodes, s.allRels = slices.Clip(s.allNodes), slices.Clip(s.allRels)
	allTypes := maps.Clone(s.types)
	maps.Copy(allTypes, s.rowTypes)
	for name := range s.rowTypes {
		s.declaredTypes[name] = true
	}
	s.relTypes, s.keys = listSortedKeys(allTypes), listSortedKeys(keys)
}

// buildLabelCatalog indexes the node tables by label, including the label columns read so far.
func (s *Snapshot) buildLabelCatalog() {
	s.always, s.sometimes = map[string]value.Tables{}, map[string]value.Tables{}
	for _, t := range s.Nodes {
		for _, label := range t.Labels {
			s.always[label] = slices.Clip(append(s.always[label], t.ID))
		}
		for _, label := range t.RowLabels() {
			s.sometimes[label] = slices.Clip(append(s.sometimes[label], t.ID))
		}
	}
	all := maps.Clone(s.always)
	maps.Copy(all, s.sometimes)
	s.labels = listSortedKeys(all)
}

func listSortedKeys[T any](m map[string]T) []string { return slices.Clip(slices.Sorted(maps.Keys(m))) }

// table is what node and relationship tables have in common.
type table struct {
	snapshot   *Snapshot
	origin     origin
	change     Change
	stored     *storedTable
	properties []*source.Column
	byName     map[string]*source.Column
}

// Property returns the column that holds a property, or nil if the table has no such property.
func (t *table) Property(name string) *source.Column { return t.byName[name] }

// Properties returns the columns that are properties, in the source's order. The caller must not change the list.
func (t *table) Properties() []*source.Column { return t.properties }

func (t *table) setProperties(from *source.Table, hidden []string) {
	t.byName = map[string]*source.Column{}
	for _, c := range from.Columns() {
		if !slices.Contains(hidden, c.Name) {
			t.properties = append(t.properties, c)
			t.byName[c.Name] = c
		}
	}
	t.properties = slices.Clip(t.properties)
}

// shared is a lazily built, reference-counted index, shared by all snapshots in which its sources are unchanged.
type shared[T any] struct {
	parallel.Once[T]
	memory *budget.Account
	refs   atomic.Int32
}

func newShared[T any](o *Options) *shared[T] {
	return (&shared[T]{memory: o.newAccount()}).retain()
}

func (s *shared[T]) retain() *shared[T] {
	s.refs.Add(1)
	return s
}

func (s *shared[T]) release() {
	if s != nil && s.refs.Add(-1) == 0 {
		if x, ok := any(s.Peek()).(*edgeIndex); ok && x != nil {
			x.close() // returns its arrays to the pool for the next refresh
		}
		s.memory.Close()
	}
}
