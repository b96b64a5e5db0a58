package procedure

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/algorithm"
	"github.com/quivergraph/quiver/internal/types/value"
)

func init() {
	registerAlgorithms(
		&gdsAlgorithm{
			name: "triangleCount", doc: "The number of triangles at each node.", columns: newNodeColumns("triangleCount", value.Int),
			access: requiresUndirected, configure: configureTriangleCount,
		},
		&gdsAlgorithm{
			name: "localClusteringCoefficient", doc: "The fraction of each node's pairs of neighbors that are adjacent.",
			columns: newNodeColumns("localClusteringCoefficient", value.Float), access: requiresUndirected, configure: configureClustering,
		},
		&gdsAlgorithm{
			name: "kcore", doc: "The highest k for which each node is in the k-core.", columns: newNodeColumns("coreValue", value.Int),
			access: requiresUndirected,
			configure: func(r *algorithmRun) func() error {
				return func() error {
					cores, err := algorithm.CoreValues(r.runner, r.graph.Out)
					return emitCounts(r, cores, err)
				}
			},
		},
	)
}

// emitCounts emits an integer for each node, unless err is not nil.
func emitCounts[T uint32 | int64](r *algorithmRun, counts []T, err error) error {
	if err != nil {
		return err
	}
	return r.emitRows(len(counts), r.newNodeIDSource(), newIntSource(func(row int) int64 { return int64(counts[row]) }))
}

func configureTriangleCount(r *algorithmRun) func() error {
	options := algorithm.TriangleOptions{MaxDegree: uint32(r.getCount("maxDegree", math.MaxInt32, 2))}
	labels := r.getStrings("labelFilter")
	if len(labels) > 3 {
		r.fail(errs.Argument, "labelFilter may have at most 3 labels, but has %d", len(labels))
	}
	return func() (err error) {
		if len(labels) > 0 {
			if options.Accept, err = newTriangleFilter(r, labels); err != nil {
				return err
			}
		}
		counts, err := algorithm.CountTriangles(r.runner, r.graph.Out, options)
		return emitCounts(r, counts, err)
	}
}

// newTriangleFilter accepts a triangle if each of labels can be assigned to a different node of it.
func newTriangleFilter(r *algorithmRun, labels []string) (func(a, b, c uint32) bool, error) {
	if err := r.runner.Reserve(int64(r.projection.Nodes.Count)); err != nil {
		return nil, err
	}
	masks := make([]uint8, r.projection.Nodes.Count) // bit i is set if the node has labels[i]
	for i, label := range labels {
		if err := r.projection.VisitLabel(label, func(index uint32) { masks[index] |= 1 << i }); err != nil {
			return nil, err
		}
	}
	matchesInOrder := func(a, b, c uint32) bool { return masks[a]&1|masks[b]&2|masks[c]&4 == 1<<len(labels)-1 }
	return func(a, b, c uint32) bool {
		return matchesInOrder(a, b, c) || matchesInOrder(a, c, b) || matchesInOrder(b, a, c) ||
			matchesInOrder(b, c, a) || matchesInOrder(c, a, b) || matchesInOrder(c, b, a)
	}, nil
}

func configureClustering(r *algorithmRun) func() error {
	property := r.getNodeProperty("triangleCountProperty")
	return func() error {
		stored, err := r.readNodeNumbers(property, 0)
		counts := make([]int64, len(stored))
		for node, count := range stored {
			counts[node] = int64(count)
		}
		if property == "" {
			counts, err = algorithm.CountTriangles(r.runner, r.graph.Out, algorithm.TriangleOptions{MaxDegree: algorithm.None})
		}
		if err != nil {
			return err
		}
		return r.emitScores(algorithm.ClusteringCoefficients(r.runner, r.graph.Out, counts))
	}
}
