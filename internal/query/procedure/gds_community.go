package procedure

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/compute/algorithm"
	"github.com/quivergraph/quiver/internal/types/value"
)

func init() {
	componentColumns, communityColumns := newNodeColumns("componentId", value.Int), newNodeColumns("communityId", value.Int)
	levelColumns := append(slices.Clone(communityColumns), newListColumn("intermediateCommunityIds", value.Int))
	registerAlgorithms(
		&gdsAlgorithm{
			name: "wcc", doc: "Weakly connected components.", columns: componentColumns,
			weights: finiteWeights, access: bothDirections, configure: configureWeakComponents,
		},
		&gdsAlgorithm{
			name: "scc", doc: "Strongly connected components.", columns: componentColumns, access: bothDirections,
			configure: func(r *algorithmRun) func() error {
				output := &communityOutput{run: r, isConsecutive: r.getBool("consecutiveIds")}
				return func() error { return output.emitCommunities(algorithm.StrongComponents(r.runner, r.graph)) }
			},
		},
		&gdsAlgorithm{
			name: "louvain", doc: "Communities of high modularity, by the Louvain method.", columns: levelColumns,
			weights: nonNegativeWeights, access: symmetrizedEdges,
			configure: func(r *algorithmRun) func() error {
				options := algorithm.ModularityOptions{MaxIterations: r.getCount("maxIterations", 10, 1), Gamma: 1}
				return configureModularity(r, options, algorithm.Louvain)
			},
		},
		&gdsAlgorithm{
			name: "leiden", doc: "Connected communities of high modularity, by the Leiden method.", columns: levelColumns,
			weights: nonNegativeWeights, access: requiresUndirected,
			configure: func(r *algorithmRun) func() error {
				return configureModularity(r, algorithm.ModularityOptions{
					MaxIterations: 10, Gamma: r.getFloat("gamma", 1, math.MaxFloat32), Theta: r.getFloat("theta", 0.01, math.MaxFloat32),
					Seed: r.getSeed("randomSeed"),
				}, algorithm.Leiden)
			},
		},
		&gdsAlgorithm{
			name: "labelPropagation", doc: "Communities, by label propagation.", columns: communityColumns,
			weights: nonNegativeWeights, access: bothDirections, configure: configureLabelPropagation,
		},
	)
}

func configureWeakComponents(r *algorithmRun) func() error {
	var options algorithm.WeakComponentsOptions
	if threshold, ok := r.getTyped("threshold", value.Float); ok {
		options.Threshold = new(threshold.Number())
		r.requireKey("relationshipWeightProperty")
	}
	output := newCommunityOutput(r, "minComponentSize")
	return func() (err error) {
		if options.Initial, err = output.loadSeeds(); err != nil {
			return err
		}
		return output.emitCommunities(algorithm.WeakComponents(r.runner, r.graph, options))
	}
}

func configureLabelPropagation(r *algorithmRun) func() error {
	options := algorithm.LabelPropagationOptions{MaxIterations: r.getCount("maxIterations", 10, 1)}
	output, nodeWeight := newCommunityOutput(r, "minCommunitySize"), r.getNodeProperty("nodeWeightProperty")
	output.labelsAreSeeds = true
	return func() (err error) {
		if options.Initial, err = output.loadSeeds(); err != nil {
			return err
		}
		if options.NodeWeights, err = r.readNodeNumbers(nodeWeight, 1); err != nil {
			return err
		}
		return output.emitCommunities(algorithm.PropagateLabels(r.runner, r.graph, options))
	}
}

func configureModularity(
	r *algorithmRun, options algorithm.ModularityOptions,
	detect func(*algorithm.Runner, *algorithm.Adjacency, algorithm.ModularityOptions) ([][]uint32, error),
) func() error {
	options.MaxLevels, options.Tolerance = r.getCount("maxLevels", 10, 1), r.getFloat("tolerance", 1e-4, math.MaxFloat64)
	options.KeepLevels = r.getBool("includeIntermediateCommunities")
	output := newCommunityOutput(r, "minCommunitySize")
	return func() (err error) {
		if options.Initial, err = output.loadSeeds(); err != nil {
			return err
		}
		levels, err := detect(r.runner, r.graph.Out, options)
		if err != nil {
			return err
		}
		return output.emitLevels(levels, options.KeepLevels)
	}
}
