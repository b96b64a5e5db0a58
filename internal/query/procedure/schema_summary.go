package procedure

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// elementSummary describes a label or a relationship type.
type elementSummary struct {
	name       string
	entityType value.Type // with its tables
	count      int
	properties []value.Field // sorted by name
}

// labelPattern is (:from)-[:relType]->(:to).
type labelPattern struct{ from, relType, to string }

// schemaSummary is the graph's schema by label and type. It omits those without elements.
type schemaSummary struct {
	labels, relTypes []elementSummary
	patterns         []labelPattern // sorted
	patternCounts    map[labelPattern]int
}

func summarizeSchema(c *Call) (*schemaSummary, error) {
	g, s := c.Graph, &schemaSummary{patternCounts: map[labelPattern]int{}}
	for _, label := range g.Labels() {
		always, sometimes := g.WithLabel(label)
		e := elementSummary{name: label, entityType: value.Type{Kind: value.Node, Tables: always.Union(sometimes)}}
		for _, id := range e.entityType.Tables {
			e.count += int(math.Round(g.Nodes[id].LabelFraction(label) * float64(g.Nodes[id].Count)))
		}
		if e.properties = listProperties(g, e.entityType); e.count > 0 {
			s.labels = append(s.labels, e)
		}
	}
	edgeCounts := map[string]int{}
	for _, partition := range g.Partitions {
		if err := s.countPatterns(c, partition, edgeCounts); err != nil {
			return nil, err
		}
	}
	for _, name := range g.RelTypes() {
		tables := g.WithType(name).Union(g.WithRowType(name))
		e := elementSummary{name: name, entityType: value.Type{Kind: value.Rel, Tables: tables}, count: edgeCounts[name]}
		if e.properties = listProperties(g, e.entityType); e.count > 0 {
			s.relTypes = append(s.relTypes, e)
		}
	}
	s.patterns = slices.SortedFunc(maps.Keys(s.patternCounts), func(a, b labelPattern) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.relType, b.relType), cmp.Compare(a.to, b.to))
	})
	return s, nil
}

// listProperties returns the properties of the tables of a node or relationship type, sorted by name.
func listProperties(g *graph.Snapshot, entityType value.Type) (properties []value.Field) {
	var columns []*source.Column
	for _, id := range entityType.Tables {
		if entityType.Kind == value.Node {
			columns = append(columns, g.Nodes[id].Properties()...)
		} else {
			columns = append(columns, g.Rels[id].Properties()...)
		}
	}
	slices.SortFunc(columns, func(a, b *source.Column) int { return cmp.Compare(a.Name, b.Name) })
	for _, column := range slices.CompactFunc(columns, func(a, b *source.Column) bool { return a.Name == b.Name }) {
		t, _ := g.PropertyType(entityType, column.Name)
		properties = append(properties, value.Field{Name: column.Name, Type: t})
	}
	return properties
}

// countPatterns adds the edges of p to s.patternCounts and to edgeCounts, which is by type.
// It reads them only if their type or the labels of an endpoint vary by row.
func (s *schemaSummary) countPatterns(c *Call, p *graph.EdgePartition, edgeCounts map[string]int) error {
	addEdges := func(fromLabels []string, relType string, toLabels []string, count int) {
		edgeCounts[relType] += count
		for _, from := range fromLabels {
			for _, to := range toLabels {
				s.patternCounts[labelPattern{from, relType, to}] += count
			}
		}
	}
	stats, err := p.Stats(c.Ctx)
	if err != nil || stats.Edges == 0 {
		return err
	}
	if len(p.From.RowLabels())+len(p.To.RowLabels()) == 0 && !p.Rel.HasRowTypes() {
		addEdges(p.From.Labels, p.Rel.Type, p.To.Labels, stats.Edges)
		return nil
	}
	lists, err := p.Adjacency(c.Reader, false, graph.NeedRows)
	for _, csr := range lists {
		for from := uint32(0); from < p.From.Count && err == nil; from++ {
			for i := csr.Offsets[from]; i < csr.Offsets[from+1]; i++ {
				addEdges(p.From.LabelsAt(from), p.Rel.TypeAt(csr.Row(i)), p.To.LabelsAt(csr.Targets[i]), 1)
			}
			err = errs.CheckCanceled(c.Ctx)
		}
	}
	return err
}

// newSchemaLister is newRecordLister for records that are derived from the schema's summary.
func newSchemaLister(name, doc, columns string, listRecords func(*graph.Snapshot, *schemaSummary) []record, params ...Param) *Procedure {
	return newRecordLister(name, doc, columns, func(c *Call) ([]record, error) {
		s, err := summarizeSchema(c)
		if err == nil && len(params) > 0 {
			err = s.applyFilters(c.Args[0])
		}
		if err != nil {
			return nil, err
		}
		return listRecords(c.Graph, s), nil
	}, params...)
}

// applyFilters removes the labels and types that the filters of an APOC configuration exclude.
func (s *schemaSummary) applyFilters(config value.Value) error {
	isExcluded := map[value.Kind]map[string]bool{value.Node: {}, value.Rel: {}}
	for suffix, elements := range map[string]*[]elementSummary{"Labels": &s.labels, "Rels": &s.relTypes} {
		reader := apocConfig{entries: config}
		included, excluded := reader.getList("include"+suffix, value.String), reader.getList("exclude"+suffix, value.String)
		if reader.err != nil {
			return reader.err
		}
		*elements = slices.DeleteFunc(*elements, func(e elementSummary) bool {
			hasName := func(v value.Value) bool { return v.Str() == e.name }
			isExcluded[e.entityType.Kind][e.name] = slices.ContainsFunc(excluded, hasName) ||
				len(included) > 0 && !slices.ContainsFunc(included, hasName)
			return isExcluded[e.entityType.Kind][e.name]
		})
	}
	s.patterns = slices.DeleteFunc(s.patterns, func(p labelPattern) bool {
		return isExcluded[value.Node][p.from] || isExcluded[value.Rel][p.relType] || isExcluded[value.Node][p.to]
	})
	return nil
}
