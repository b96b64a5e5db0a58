package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/compute/textindex"
	"github.com/quivergraph/quiver/internal/compute/vectorindex"
)

// The values of SearchIndexSpec.Kind.
const (
	FullTextKind = "fulltext"
	VectorKind   = "vector"
)

// SearchIndexSpec describes a full-text or vector index of the nodes with a label.
type SearchIndexSpec struct {
	Name, Kind, Label string
	Properties        []string
	Analyzer, Metric  string // empty for the default
}

// ValidationMessage is like NodeSpec.ValidationMessage.
func (s *SearchIndexSpec) ValidationMessage() string {
	switch {
	case s.Name == "" || s.Label == "" || len(s.Properties) == 0:
		return "needs a name, a label and a property"
	case s.Kind != FullTextKind && s.Kind != VectorKind:
		return fmt.Sprintf("has the kind %q; expected %s or %s", s.Kind, FullTextKind, VectorKind)
	case len(slices.Compact(slices.Sorted(slices.Values(s.Properties)))) < len(s.Properties):
		return "lists a property twice"
	case s.Kind == VectorKind && (len(s.Properties) > 1 || s.Analyzer != ""):
		return "is a vector index, which has one property and no analyzer"
	case s.Kind == FullTextKind && s.Metric != "":
		return "is a full-text index, which has no metric"
	case s.Analyzer != "" && !slices.Contains(textindex.AnalyzerNames, s.Analyzer):
		return fmt.Sprintf("has the analyzer %q; expected one of %s", s.Analyzer, strings.Join(textindex.AnalyzerNames, ", "))
	case s.Metric != "" && !slices.Contains(vectorindex.MetricNames, s.Metric):
		return fmt.Sprintf("has the metric %q; expected one of %s", s.Metric, strings.Join(vectorindex.MetricNames, ", "))
	}
	return ""
}

func (s *SearchIndexSpec) getAnalyzer() textindex.Analyzer {
	return textindex.Analyzer(slices.Index(textindex.AnalyzerNames, cmp.Or(s.Analyzer, textindex.AnalyzerNames[0])))
}

func (s *SearchIndexSpec) getMetric() vectorindex.Metric {
	return vectorindex.Metric(slices.Index(vectorindex.MetricNames, cmp.Or(s.Metric, vectorindex.MetricNames[0])))
}
