package graph

import (
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// A catalog is a snapshot that was opened with Options.MetadataOnly. Its tables have columns and no rows, so it serves only to analyze
// a query for another engine. The values of its label and type columns are unknown, and no table is split by them.

// OpenCatalog returns the catalog of the same versions of the sources as s. The caller releases it.
func (s *Snapshot) OpenCatalog(ctx context.Context) (*Snapshot, error) {
	config, options := s.config, s.options
	options.MetadataOnly = true
	sources := newSourceSet(&config, &options)
	defer sources.release()
	for i, o := range s.listOrigins() {
		if o.table != nil {
			sources.opened[i] = origin{o.table.HideRows(), o.text}
		}
	}
	for _, t := range s.Nodes {
		sources.knownLabels = append(sources.knownLabels, t.RowLabels())
	}
	return buildSnapshot(ctx, sources, s.declaredConfig, config, indexStore{}, nil)
}

// IsCatalog reports whether s was opened with Options.MetadataOnly.
func (s *Snapshot) IsCatalog() bool { return s.options.MetadataOnly }

// loadKnownLabels finds the labels that the metadata shows in the label column, unless they are known already.
func (t *NodeTable) loadKnownLabels(ctx context.Context) (err error) {
	if t.spec.LabelColumn != "" && t.knownLabels == nil {
		t.knownLabels, err = t.Source.Column(t.spec.LabelColumn).ListKnownStrings(ctx)
	}
	return err
}

// findPossibleTables returns the tables of a catalog whose label column may hold label. If some table declares the label, these are
// only the tables that are known to hold it. Otherwise each label column would add its table to every pattern and endpoint.
func (s *Snapshot) findPossibleTables(label string) (tables value.Tables) {
	for _, t := range s.Nodes {
		if label != "" && t.spec.LabelColumn != "" && !slices.Contains(t.Labels, label) &&
			(s.always[label] == nil || slices.Contains(t.knownLabels, label)) {
			tables = append(tables, t.ID)
		}
	}
	return slices.Clip(tables)
}

// ListExcludedLabels returns the labels that a catalog assumes to be absent from the label column of t.
func (t *NodeTable) ListExcludedLabels() (labels []string) {
	for _, label := range t.snapshot.labels {
		if always, sometimes := t.snapshot.WithLabel(label); !always.Has(t.ID) && !sometimes.Has(t.ID) {
			labels = append(labels, label)
		}
	}
	return labels
}

// isTentative reports whether only the data, which a catalog lacks, shows if e references t.
func (e *endpoint) isTentative(t *NodeTable) bool {
	return t.snapshot.IsCatalog() && (e.LabelColumn != "" || e.Table == "" && !slices.Contains(t.Labels, e.Label))
}

// GetSpec returns the table's specification, with its mappings resolved.
func (t *NodeTable) GetSpec() NodeSpec { return *t.spec }

// GetSpec is like NodeTable.GetSpec.
func (t *RelTable) GetSpec() RelSpec { return *t.spec }

// GetOrigin returns the table's source after its mapping, or nil for nodes that have no source.
func (t *table) GetOrigin() *source.Table { return t.origin.table }

// VisitKeySources calls visit with each endpoint whose keys are the nodes of t, if t has no source. Side 0 is `from`, and 1 is `to`.
func (t *NodeTable) VisitKeySources(visit func(rel *RelTable, side int)) {
	for _, e := range t.findReferencingEndpoints() {
		visit(e.rel, e.side)
	}
}
