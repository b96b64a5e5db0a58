package graph

import (
	"context"
	"errors"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/compute/textindex"
	"github.com/quivergraph/quiver/internal/compute/vectorindex"
	"github.com/quivergraph/quiver/internal/graph/indexfile"
	"github.com/quivergraph/quiver/internal/types/value"
)

// SearchIndex is a full-text or vector index in a snapshot. Its documents are the rows of all tables that can have its label,
// in order; those without the label are empty.
type SearchIndex struct {
	Spec *SearchIndexSpec

	snapshot *Snapshot
	tables   []*NodeTable
	data     *shared[SearchData]
}

// SearchData is the content of a SearchIndex. Only the field for its kind is set.
type SearchData struct {
	Text    *textindex.Index
	Vectors *vectorindex.Index
}

// FindSearchIndex returns the index of a name, which must have a kind.
func (s *Snapshot) FindSearchIndex(name, kind string) (*SearchIndex, error) {
	var names []string
	for _, x := range s.SearchIndexes {
		switch {
		case x.Spec.Name == name && x.Spec.Kind == kind:
			return x, nil
		case x.Spec.Name == name:
			return nil, errs.New(errs.Argument, "%s is a %s index, not a %s index", name, x.Spec.Kind, kind)
		}
		names = append(names, x.Spec.Name)
	}
	hint := suggest.Hint(name, names)
	if hint == "" {
		hint = "; declare it under indexes in the graph file"
	}
	return nil, errs.New(errs.UnknownName, "there is no %s index %s%s", kind, name, hint)
}

// DocumentCount returns the number of documents.
func (x *SearchIndex) DocumentCount() (count int) {
	for _, t := range x.tables {
		count += int(t.Count)
	}
	return count
}

// GetNode returns the node of a document.
func (x *SearchIndex) GetNode(document uint32) uint32 {
	i := 0
	for ; document >= x.tables[i].Count; i++ {
		document -= x.tables[i].Count
	}
	return x.tables[i].Base + document
}

// GetDocument returns the document of a node that has the index's label.
func (x *SearchIndex) GetDocument(node uint32) (document uint32) {
	i := 0
	for ; node-x.tables[i].Base >= x.tables[i].Count; i++ {
		document += x.tables[i].Count
	}
	return document + node - x.tables[i].Base
}

// Load returns the content of the index, which on first use it maps from the index file, derives from a stale one, or builds.
func (x *SearchIndex) Load(ctx context.Context) (*SearchData, error) {
	return x.data.Get(ctx, func() (*SearchData, error) {
		stored, err := x.loadStored(ctx)
		switch {
		case err != nil && !errors.Is(err, indexfile.ErrDamaged):
			return nil, err
		case stored == nil:
			return x.build(ctx, nil)
		case stored.isCurrent(x):
			return stored.data, nil
		}
		return x.build(ctx, stored.asPrevious(ctx, x))
	})
}

// bindSearchIndexes validates the indexes, and updates those that old has built.
func (s *Snapshot) bindSearchIndexes(ctx context.Context, old *Snapshot) error {
	for i := range s.options.SearchIndexes {
		x := &SearchIndex{Spec: &s.options.SearchIndexes[i], snapshot: s}
		always, sometimes := s.WithLabel(x.Spec.Label)
		for _, id := range always.Union(sometimes) {
			x.tables = append(x.tables, s.Nodes[id])
		}
		if err := x.validate(); err != nil {
			return err
		}
		s.SearchIndexes = append(s.SearchIndexes, x)
		if old == nil {
			x.data = newShared[SearchData](&s.options)
			continue
		}
		previous := old.SearchIndexes[i]
		if slices.EqualFunc(x.tables, previous.tables, func(a, b *NodeTable) bool { return a.Source == b.Source }) {
			x.data = previous.data.retain()
			continue
		}
		if x.data = newShared[SearchData](&s.options); previous.data.Peek() != nil {
			if _, err := x.data.Get(ctx, func() (*SearchData, error) { return x.build(ctx, previous.asPrevious(ctx)) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *SearchIndex) validate() error {
	s, spec := x.snapshot, x.Spec
	if slices.ContainsFunc(s.SearchIndexes, func(other *SearchIndex) bool { return other.Spec.Name == spec.Name }) {
		return errs.New(errs.Config, "two indexes have the name %s", spec.Name)
	}
	if len(x.tables) == 0 {
		return errs.New(errs.Config, "index %s: there is no label %s%s", spec.Name, spec.Label, suggest.Hint(spec.Label, s.labels))
	}
	for _, name := range spec.Properties {
		isFound := false
		for _, t := range x.tables {
			column := t.Property(name)
			if column != nil && !spec.acceptsType(column.Type) {
				return errs.New(errs.Config, "index %s: a %s index cannot hold %s.%s, which is %s", spec.Name, spec.Kind, t.Name, name, column.Type)
			}
			isFound = isFound || column != nil
		}
		if !isFound {
			return errs.New(errs.Config, "index %s: %s has no property %s%s", spec.Name, spec.Label, name, suggest.Hint(name, s.keys))
		}
	}
	return nil
}

func (s *SearchIndexSpec) acceptsType(t value.Type) bool {
	isList := t.Kind == value.List
	if isList {
		t = *t.Elem
	}
	if t.Kind == value.Null || t.Kind == value.Any {
		return true
	}
	if s.Kind == FullTextKind {
		return t.Kind == value.String
	}
	return isList && t.Kind.IsNumber()
}

// ConvertToVector returns the components of v, in *buffer unless they are packed, and reports whether v is a list of numbers.
func ConvertToVector(v value.Value, buffer *[]float32) ([]float32, bool) {
	if packed, ok := v.Float32s(); ok || v.Kind() != value.List {
		return packed, ok
	}
	*buffer = slices.Grow((*buffer)[:0], v.Len())
	for i := range v.Len() {
		item := v.At(i)
		if !item.Kind().IsNumber() {
			return nil, false
		}
		*buffer = append(*buffer, float32(item.Number()))
	}
	return *buffer, true
}
