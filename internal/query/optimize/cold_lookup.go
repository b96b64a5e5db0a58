package optimize

import (
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/plan"
)

// maxColdLookupRows is the largest estimated input of a hop that runs as a filtered scan.
const maxColdLookupRows = 128

// tryColdLookup plans a query without building the adjacency indexes that exact statistics require. It returns nil unless the plan
// used no estimate, or is a lookup whose filtered scans cost less than those indexes.
func tryColdLookup(ctx context.Context, in Input) (*plan.Query, Probes) {
	var none Probes
	if in.estimatedPartitions != nil || !slices.ContainsFunc(in.Graph.Partitions, (*graph.EdgePartition).PrefersFilteredScan) {
		return nil, none
	}
	in.estimatedPartitions = map[*graph.EdgePartition]bool{}
	query, probes, err := Optimize(ctx, in) // an error recurs with exact statistics
	if err != nil || len(in.estimatedPartitions) > 0 && !isColdLookup(query, in.estimatedPartitions) {
		return nil, none
	}
	return query, probes
}

// isColdLookup reports whether query starts at a seek, and reads the estimated partitions only by expanding a few rows.
// Any other graph operator reads a whole index, and deserves exact statistics.
func isColdLookup(query *plan.Query, estimated map[*graph.EdgePartition]bool) bool {
	scanCounts, inputRows := map[*graph.RelTable]int{}, 1.0
	for _, step := range query.Root.Steps {
		switch op := step.Op.(type) {
		case *plan.Expand:
			for _, route := range op.Routes {
				if route.IsReduced() { // it scans the whole table
					return false
				}
				if estimated[route.Partition] {
					if scanCounts[route.Partition.Rel]++; inputRows > maxColdLookupRows || scanCounts[route.Partition.Rel] > graph.MaxFilteredScans {
						return false
					}
				}
			}
		case *plan.Seek, *plan.Filter, *plan.Project, *plan.Unwind, *plan.DictionaryEncode, *plan.Flatten,
			*plan.Aggregate, *plan.Distinct, *plan.Sort, *plan.Limit:
		default:
			return false
		}
		inputRows = step.Rows
	}
	return len(scanCounts) > 0 && len(query.Externs) == 0
}
