package procedure

import (
	"cmp"
	"math"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/algorithm"
	"github.com/quivergraph/quiver/internal/graph/projection"
	"github.com/quivergraph/quiver/internal/types/value"
)

func init() {
	scoreColumns := newNodeColumns("score", value.Float)
	registerAlgorithms(
		&gdsAlgorithm{
			name: "pageRank", doc: "PageRank, optionally weighted or personalized.", columns: scoreColumns,
			weights: finiteWeights, access: bothDirections, configure: configurePageRank,
		},
		&gdsAlgorithm{
			name: "betweenness", doc: "Each node's share of the shortest paths.", columns: scoreColumns,
			weights: positiveWeights, access: bothDirections, configure: configureBetweenness,
		},
		&gdsAlgorithm{
			name: "closeness", doc: "The inverse of the mean distance to each node.", columns: scoreColumns,
			configure: func(r *algorithmRun) func() error {
				usesWassermanFaust := r.getBool("useWassermanFaust")
				return func() error { return r.emitScores(algorithm.Closeness(r.runner, r.graph.Out, usesWassermanFaust)) }
			},
		},
		&gdsAlgorithm{
			name: "degree", doc: "Each node's number of relationships, or the sum of their weights.", columns: scoreColumns,
			weights: finiteWeights, configure: configureDegree,
		},
		&gdsAlgorithm{
			name: "nodeSimilarity", doc: "The pairs of nodes with the most similar neighbors.",
			columns: []Column{newTypedColumn("node1", value.Int), newTypedColumn("node2", value.Int), newTypedColumn("similarity", value.Float)},
			weights: nonNegativeWeights, access: bothDirections, configure: configureNodeSimilarity,
		},
	)
}

func configurePageRank(r *algorithmRun) func() error {
	options := algorithm.PageRankOptions{
		DampingFactor: r.getFloat("dampingFactor", 0.85, 1), MaxIterations: r.getCount("maxIterations", 20, 1),
		Tolerance: r.getFloat("tolerance", 1e-7, math.MaxFloat64),
	}
	if options.DampingFactor == 1 {
		r.fail(errs.Argument, "dampingFactor must be below 1")
	}
	sources, scaler := listItems(r.getValue("sourceNodes")), algorithm.Scaler(r.getChoice("scaler", algorithm.ScalerNames))
	return func() error {
		if len(sources) > 0 {
			options.Biases = map[uint32]float64{}
		}
		for _, source := range sources {
			bias := 1.0
			if source.Kind() == value.List {
				if source.Len() != 2 || !source.At(1).Kind().IsNumber() || !(source.At(1).Number() >= 0) || math.IsInf(source.At(1).Number(), 0) {
					return errs.New(errs.Argument, "%s: a list in sourceNodes must be [node, bias], with a finite bias of at least 0", r.owner)
				}
				source, bias = source.At(0), source.At(1).Number()
			}
			options.Biases[r.findNode("sourceNodes", source)] = bias
		}
		if r.err != nil {
			return r.err
		}
		scores, err := algorithm.PageRank(r.runner, r.graph, options)
		scaler.Scale(scores)
		return r.emitScores(scores, err)
	}
}

func configureBetweenness(r *algorithmRun) func() error {
	sampleSize, seed := r.getCount("samplingSize", math.MaxInt, 1), r.getSeed("samplingSeed")
	return func() error {
		sources, err := algorithm.SampleSources(r.runner, r.graph.Out, sampleSize, seed)
		if err != nil {
			return err
		}
		return r.emitScores(algorithm.Betweenness(r.runner, r.graph, sources))
	}
}

func configureDegree(r *algorithmRun) func() error {
	orientation := parseOrientation(r.settings)
	return func() error {
		if r.isInline || orientation == projection.Natural { // an inline projection has the orientation already
			return r.emitScores(algorithm.Degrees(r.runner, r.graph.Out))
		}
		g, err := r.projection.GetGraph()
		if err != nil {
			return err
		}
		degrees, err := algorithm.Degrees(r.runner, g.In)
		if err != nil || orientation == projection.Reverse {
			return r.emitScores(degrees, err)
		}
		outDegrees, err := algorithm.Degrees(r.runner, g.Out)
		for node, degree := range outDegrees {
			degrees[node] += degree
		}
		return r.emitScores(degrees, err)
	}
}

func configureNodeSimilarity(r *algorithmRun) func() error {
	topK, topN, bottomK, bottomN := r.getCount("topK", 0, 1), r.getCount("topN", 0, 0), r.getCount("bottomK", 0, 1),
		r.getCount("bottomN", 0, 0)
	options := algorithm.SimilarityOptions{
		Metric: algorithm.Metric(r.getChoice("similarityMetric", []string{"JACCARD", "OVERLAP", "COSINE"})),
		K:      cmp.Or(topK, bottomK, 10), N: cmp.Or(topN, bottomN), KeepsLowest: bottomK > 0 || bottomN > 0,
		Cutoff:    r.getFloat("similarityCutoff", 1e-42, 1),
		MinDegree: uint32(r.getCount("degreeCutoff", 1, 1)), MaxDegree: uint32(r.getCount("upperDegreeCutoff", math.MaxInt32, 1)),
	}
	if options.KeepsLowest && (topK > 0 || topN > 0) {
		r.fail(errs.Argument, "topK and topN cannot be combined with bottomK or bottomN")
	}
	usesComponents := r.getBool("useComponents")
	return func() (err error) {
		if usesComponents {
			if options.Components, err = algorithm.WeakComponents(r.runner, r.graph, algorithm.WeakComponentsOptions{}); err != nil {
				return err
			}
		}
		pairs, err := algorithm.NodeSimilarity(r.runner, r.graph, options)
		if err != nil {
			return err
		}
		return r.emitRows(len(pairs),
			newIntSource(func(row int) int64 { return r.getNodeID(pairs[row].First) }),
			newIntSource(func(row int) int64 { return r.getNodeID(pairs[row].Second) }),
			newFloatSource(func(row int) float64 { return pairs[row].Similarity }))
	}
}
