package quiver

import (
	"fmt"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
)

// SearchIndex is a full-text or vector index of the nodes with a label. It is built on first use, and updated by a refresh.
type SearchIndex struct {
	// Name is the first argument of db.index.fulltext.queryNodes or db.index.vector.queryNodes.
	Name string `json:"name"`
	// Kind is "fulltext" or "vector".
	Kind  string `json:"kind"`
	Label string `json:"label"`
	// Properties are the indexed properties. A vector index has one.
	Properties []string `json:"properties"`
	// Analyzer, for a full-text index, is "standard-no-stop-words" (the default), "standard" or "english".
	Analyzer string `json:"analyzer,omitempty"`
	// Metric, for a vector index, is "cosine" (the default) or "euclidean".
	Metric string `json:"metric,omitempty"`
}

func resolveSearchIndexes(indexes []SearchIndex) (specs []graph.SearchIndexSpec, _ error) {
	for i, index := range indexes {
		spec, err := index.toSpec()
		if err != nil {
			return nil, fmt.Errorf("config.Indexes[%d]: %w", i, err)
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

func (x SearchIndex) toSpec() (graph.SearchIndexSpec, error) {
	spec := graph.SearchIndexSpec(x)
	spec.Properties = slices.Clone(x.Properties)
	if problem := spec.ValidationMessage(); problem != "" {
		return spec, errs.New(errs.Config, "this index %s", problem)
	}
	return spec, nil
}
