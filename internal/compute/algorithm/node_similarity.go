package algorithm

import (
	"cmp"
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Metric is a similarity of two sets of neighbors.
type Metric uint8

// The metrics. With weights, an intersection is the sum of the minima and a union the sum of the maxima.
const (
	Jaccard Metric = iota // intersection over union
	Overlap               // intersection over the smaller set
	Cosine                // dot product over the product of the norms
)

// SimilarityOptions configures NodeSimilarity.
type SimilarityOptions struct {
	Metric               Metric
	K, N                 int  // the number of pairs for each first node; the number overall, or 0 for all
	KeepsLowest          bool // K and N select the lowest similarities
	Cutoff               float64
	MinDegree, MaxDegree uint32   // of the nodes to compare; MinDegree is at least 1
	Components           []uint32 // if not nil, only nodes with equal values are compared
}

// SimilarPair is a result of NodeSimilarity.
type SimilarPair struct {
	First, Second uint32
	Similarity    float64
}

type similarityFinder struct {
	SimilarityOptions
	out, in    *Adjacency
	sizes      []float64 // the sum of each node's weights, or for Cosine their norm; -1 if the node is not compared
	candidates []uint32  // the compared nodes
}

type similarityWorker struct {
	intersections []float64
	touched       []uint32
	selected      []SimilarPair
	pairs         []SimilarPair
}

// NodeSimilarity compares the nodes' sets of out-neighbors, in which parallel edges are one neighbor with the sum of their weights.
// The pairs are ordered by first node and rank, or only by rank if N is set. No weight may be negative.
func NodeSimilarity(r *Runner, g Graph, options SimilarityOptions) ([]SimilarPair, error) {
	nodeCount := g.Out.NodeCount()
	if err := r.reserve(12*int64(nodeCount), 12*int64(nodeCount)+32*int64(min(options.K, nodeCount))); err != nil {
		return nil, err
	}
	f, err := newSimilarityFinder(r, g, options)
	if err != nil {
		return nil, err
	}
	const taskSize = 64
	workers := newWorkerStates(r, func() *similarityWorker { return &similarityWorker{intersections: make([]float64, nodeCount)} })
	parts := make([][]SimilarPair, (len(f.candidates)+taskSize-1)/taskSize)
	err = r.forEachTask(len(parts), func(worker, task int) error {
		w := workers.get(worker)
		w.pairs = w.pairs[:0]
		for _, node := range f.candidates[task*taskSize : min(len(f.candidates), (task+1)*taskSize)] {
			selected := f.findSimilar(w, node)
			// The pairs are held by the task and then by the result.
			if err := cmp.Or(errs.CheckCanceled(r.Ctx), r.Reserve(32*int64(len(selected)))); err != nil {
				return err
			}
			w.pairs = append(w.pairs, selected...)
		}
		parts[task] = slices.Clone(w.pairs)
		return nil
	})
	if err != nil || options.N == 0 {
		return slices.Concat(parts...), err
	}
	var best []SimilarPair
	for _, part := range parts {
		if best = append(best, part...); len(best)/2 > options.N {
			best = f.selectBest(best, options.N)
		}
	}
	return f.selectBest(best, options.N), nil
}

func newSimilarityFinder(r *Runner, g Graph, options SimilarityOptions) (f *similarityFinder, err error) {
	f = &similarityFinder{SimilarityOptions: options, sizes: make([]float64, g.Out.NodeCount())}
	if f.out, err = MergeParallelEdges(r, g.Out, AddWeights); err != nil {
		return nil, err
	}
	if f.in = f.out; !g.IsUndirected() {
		if f.in, err = MergeParallelEdges(r, g.In, AddWeights); err != nil {
			return nil, err
		}
	}
	for node := range uint32(len(f.sizes)) {
		if degree := f.out.Degree(node); degree < f.MinDegree || degree > f.MaxDegree {
			f.sizes[node] = -1
			continue
		}
		f.candidates = append(f.candidates, node)
		for edge := f.out.Offsets[node]; edge < f.out.Offsets[node+1]; edge++ {
			f.sizes[node] += f.intersectWeights(f.out.Weight(edge), f.out.Weight(edge))
		}
		if f.Metric == Cosine {
			f.sizes[node] = math.Sqrt(f.sizes[node])
		}
	}
	return f, nil
}

func (f *similarityFinder) intersectWeights(a, b float64) float64 {
	if f.Metric == Cosine {
		return a * b
	}
	return min(a, b)
}

// findSimilar returns the best pairs of node, in a buffer of w. It reaches the nodes that share a neighbor through that neighbor.
func (f *similarityFinder) findSimilar(w *similarityWorker, node uint32) []SimilarPair {
	w.touched, w.selected = w.touched[:0], w.selected[:0]
	for edge := f.out.Offsets[node]; edge < f.out.Offsets[node+1]; edge++ {
		shared, weight := f.out.Targets[edge], f.out.Weight(edge)
		for inEdge := f.in.Offsets[shared]; inEdge < f.in.Offsets[shared+1]; inEdge++ {
			other, term := f.in.Targets[inEdge], f.intersectWeights(weight, f.in.Weight(inEdge))
			if w.intersections[other] == 0 && term > 0 {
				w.touched = append(w.touched, other)
			}
			w.intersections[other] += term
		}
	}
	others := w.touched
	if f.Cutoff <= 0 {
		others = f.candidates
	}
	var worst *SimilarPair // the last of K selected pairs, once there are that many
	for _, other := range others {
		if other == node || f.sizes[other] < 0 || f.Components != nil && f.Components[other] != f.Components[node] {
			continue
		}
		pair := SimilarPair{node, other, f.computeSimilarity(w.intersections[other], f.sizes[node], f.sizes[other])}
		if pair.Similarity >= f.Cutoff && (worst == nil || f.comparePairs(pair, *worst) < 0) {
			if w.selected = append(w.selected, pair); len(w.selected)/2 >= f.K {
				w.selected = f.selectBest(w.selected, f.K)
				worst = &w.selected[f.K-1]
			}
		}
	}
	for _, other := range w.touched {
		w.intersections[other] = 0
	}
	return f.selectBest(w.selected, f.K)
}

func (f *similarityFinder) computeSimilarity(intersection, firstSize, secondSize float64) float64 {
	switch {
	case intersection == 0:
		return 0
	case f.Metric == Jaccard:
		return min(1, intersection/(firstSize+secondSize-intersection))
	case f.Metric == Overlap:
		return min(1, intersection/min(firstSize, secondSize))
	}
	return min(1, intersection/(firstSize*secondSize))
}

func (f *similarityFinder) comparePairs(a, b SimilarPair) int {
	switch {
	case a.Similarity == b.Similarity:
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Second, b.Second))
	case a.Similarity < b.Similarity == f.KeepsLowest:
		return -1
	}
	return 1
}

func (f *similarityFinder) selectBest(pairs []SimilarPair, count int) []SimilarPair {
	slices.SortFunc(pairs, f.comparePairs)
	return pairs[:min(len(pairs), count)]
}
