package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/graph/keyindex"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// origin is a table's source as it was opened.
type origin struct {
	table *source.Table // nil for nodes that have no source
	text  []string      // the CSV columns that are read as text in order to match other text
}

func (o origin) release() {
	if o.table != nil {
		o.table.Release()
	}
}

// sourceSet holds the open sources while a snapshot is built: those of node tables, then those of relationship tables.
type sourceSet struct {
	options *Options
	specs   []*source.Spec
	opened  []origin
	// knownLabels, if not nil, holds NodeTable.knownLabels for each node table.
	knownLabels [][]string
}

// columnRef is a column of one of the sources.
type columnRef struct {
	source int
	table  *source.Table
	*source.Column
}

func newSourceSet(config *Config, options *Options) *sourceSet {
	s := &sourceSet{options: options}
	for _, n := range config.Nodes {
		s.specs = append(s.specs, withKeyColumns(n.Source, n.KeyColumns, nil))
	}
	for _, r := range config.Rels {
		s.specs = append(s.specs, withKeyColumns(&r.Source, nil, slices.Concat(r.From.Columns, r.To.Columns)))
	}
	s.opened = make([]origin, len(s.specs))
	return s
}

// withKeyColumns returns a copy of spec, which may be nil, that tells the CSV reader to preserve the spelling of keys and endpoints.
func withKeyColumns(spec *source.Spec, keys, endpoints []string) *source.Spec {
	if spec == nil {
		return nil
	}
	result := *spec
	result.CSV.Endpoints = getStoredNames(&spec.Mapping, endpoints)
	result.CSV.Keys = append(getStoredNames(&spec.Mapping, keys), result.CSV.Endpoints...)
	return &result
}

func (s *sourceSet) release() {
	for _, o := range s.opened {
		o.release()
	}
}

func (s *sourceSet) retainSource(i int) origin {
	if t := s.opened[i].table; t != nil {
		t.Retain()
	}
	return s.opened[i]
}

// reopen opens source i, and keeps previous if that is still current.
func (s *sourceSet) reopen(ctx context.Context, i int, text []string, previous *source.Table) error {
	spec := *s.specs[i]
	spec.CSV.Text = slices.Concat(spec.CSV.Text, getStoredNames(&spec.Mapping, text))
	spec.HasNoRowLimit = s.options.MetadataOnly
	base, err := source.Open(ctx, s.options.Store, s.options.Cache, spec, previous)
	if err != nil {
		return err
	}
	defer base.Release()
	if s.options.MetadataOnly {
		base = base.HideRows()
		defer base.Release()
	}
	t, err := base.ApplyMapping(ctx, spec.Mapping, s.options.CompileWhere, previous)
	if err != nil {
		return err
	}
	s.opened[i].release()
	s.opened[i] = origin{t, text}
	return nil
}

// listOrigins returns the sources of s in the order of a sourceSet.
func (s *Snapshot) listOrigins() (origins []origin) {
	for _, t := range s.Nodes {
		origins = append(origins, t.origin)
	}
	for specIndex := range s.config.Rels {
		origins = append(origins, s.findFirstTable(specIndex).origin)
	}
	return origins
}

func (s *sourceSet) open(ctx context.Context, old *Snapshot) error {
	previous := make([]origin, len(s.specs))
	if old != nil {
		previous = old.listOrigins()
	}
	err := parallel.For(ctx, s.options.Threads, len(s.specs), func(_, i int) error {
		if s.specs[i] == nil {
			return nil
		}
		return s.reopen(ctx, i, previous[i].text, previous[i].table)
	})
	if err != nil || slices.EqualFunc(s.opened, previous, func(a, b origin) bool { return a.table == b.table }) {
		return err
	}
	// The change may have removed the reason to read a column as text.
	return parallel.For(ctx, s.options.Threads, len(s.specs), func(_, i int) error {
		if s.opened[i].text == nil {
			return nil
		}
		return s.reopen(ctx, i, nil, nil)
	})
}

func (s *sourceSet) readAsText(ctx context.Context, columns []columnRef) error {
	return parallel.For(ctx, s.options.Threads, len(s.specs), func(_, i int) error {
		text := slices.Clone(s.opened[i].text)
		for _, c := range columns {
			if c.source == i && !slices.Contains(text, c.Name) {
				text = append(text, c.Name)
			}
		}
		if len(text) == len(s.opened[i].text) {
			return nil
		}
		return s.reopen(ctx, i, text, nil)
	})
}

// matchKeyTypes verifies that the type of each endpoint column is comparable with its key column. It returns the CSV
// columns that must be read again as text to become so.
func (s *Snapshot) matchKeyTypes() (asText []columnRef, err error) {
	for _, t := range s.Rels {
		for _, e := range t.ends {
			for _, nodes := range e.tables {
				end, key := e.getColumnRef(), nodes.getKeyColumnRef()
				if e.isUnmatched || e.isTentative(nodes) || key.table == nil || key.table.IsEmpty() || t.Source.IsEmpty() {
					continue
				}
				endType, keyType, mismatch := findTypeMismatch(end.Column, key.Column)
				if !mismatch {
					continue
				}
				found := len(asText)
				for _, pair := range [][2]columnRef{{end, key}, {key, end}} {
					if s.canRereadAsText(pair[0]) && (pair[1].Type.Kind == value.String || s.canRereadAsText(pair[1])) {
						asText = append(asText, pair[0])
					}
				}
				if len(asText) == found {
					err = cmp.Or(err, errs.New(errs.Config,
						"relationship table %s cannot match its nodes: column %s of %s has %s values, "+
							"but the key of %s, column %s of %s, has %s values",
						t.Name, end.Name, end.table.Name(), endType, nodes.Name, key.Name, key.table.Name(), keyType))
				}
			}
		}
	}
	if len(asText) > 0 {
		return asText, nil
	}
	return nil, err
}

// canRereadAsText reports whether c is not text and has not been requested as text. Only CSV sources honor the request.
func (s *Snapshot) canRereadAsText(c columnRef) bool {
	var requested []string
	if c.source < len(s.Nodes) {
		requested = s.Nodes[c.source].origin.text
	} else {
		requested = s.findFirstTable(c.source - len(s.Nodes)).origin.text
	}
	return c.Type.Kind != value.String && !slices.Contains(requested, c.Name)
}

// findTypeMismatch returns a type of some file of end and a type of some file of key whose values can never be equal.
func findTypeMismatch(end, key *source.Column) (endType, keyType value.Type, found bool) {
	keyTypes := key.FileTypes()
	for _, endType := range end.FileTypes() {
		for _, keyType := range keyTypes {
			if !canMatch(endType, keyType) {
				return endType, keyType, true
			}
		}
	}
	return endType, keyType, false
}

func canMatch(a, b value.Type) bool {
	isNumber := func(t value.Type) bool { return t.Kind.IsNumber() || keyindex.IsUnsigned(t) }
	isUnknown := func(t value.Type) bool { return t.Kind == value.Null || t.Kind == value.Any && !isNumber(t) }
	return a.Kind == b.Kind || isUnknown(a) || isUnknown(b) || isNumber(a) && isNumber(b)
}

// getKeyColumnRef returns the column that determines the key type of t. Its table is nil if there is none.
func (t *NodeTable) getKeyColumnRef() (ref columnRef) {
	if t.spec.Source != nil {
		return columnRef{t.ID, t.origin.table, t.getKeyColumn()}
	}
	for _, e := range t.findReferencingEndpoints() {
		kind := e.column.Type.Kind
		if !e.rel.Source.IsEmpty() && kind != value.Null && (ref.table == nil || kind == value.String && ref.Type.Kind != kind) {
			ref = e.getColumnRef()
		}
	}
	return ref
}
