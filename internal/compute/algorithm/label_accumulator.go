package algorithm

import (
	"math"
	"slices"
	"sync/atomic"
)

// compactGraph is a CSR whose lists need not be sorted. Its float32 weights keep the accumulators within the processor's cache.
type compactGraph struct {
	offsets, targets []uint32
	weights          []float32 // nil if every weight is 1
}

// newCompactGraph returns a with its weights divided by divisor, so that they fit float32. No weight may be negative.
func newCompactGraph(r *Runner, a *Adjacency) (g *compactGraph, divisor float64, err error) {
	g = &compactGraph{offsets: a.Offsets, targets: a.Targets}
	if len(a.Weights) == 0 {
		return g, 1, nil
	}
	if err := r.reserve(4*int64(len(a.Weights)), 0); err != nil {
		return nil, 0, err
	}
	g.weights, divisor = normalizeWeights(a.Weights)
	return g, divisor, nil
}

// normalizeWeights divides weights by a power of two near the highest, which preserves ties between sums.
func normalizeWeights(weights []float64) (normalized []float32, divisor float64) {
	divisor, normalized = roundUpToPowerOfTwo(slices.Max(weights)), make([]float32, len(weights))
	for i, weight := range weights {
		normalized[i] = float32(weight / divisor)
	}
	return normalized, divisor
}

// labelAccumulator sums edge weights by the label of their target, in a dense array (Sahu 2023). Each worker has one.
type labelAccumulator struct {
	sums []float32 // by label; all zero between two nodes
	// labels lists the labels that were added. One is repeated only while its sum is zero.
	labels []uint32
	// activated holds the nodes to visit in the next iteration.
	activated bitset
	_         [64]byte // keeps other workers' accumulators out of the cache line
}

// accumulatorNodeBytes bounds the size of a labelAccumulator for each node.
const accumulatorNodeBytes = 9

func newAccumulators(r *Runner, nodeCount int) *workerStates[labelAccumulator] {
	return newWorkerStates(r, func() *labelAccumulator {
		return &labelAccumulator{sums: make([]float32, nodeCount), activated: newBitset(nodeCount)}
	})
}

// addEdges adds the edges of node, except for self-loops. Other workers may store to labels concurrently.
func (a *labelAccumulator) addEdges(g *compactGraph, node uint32, labels []uint32) {
	first, end := g.offsets[node], g.offsets[node+1]
	targets, sums, length := g.targets[first:end], a.sums, len(a.labels)
	added := slices.Grow(a.labels, len(targets))[:length+len(targets)]
	// The labels are loaded first, so that their cache misses do not wait for the stores below.
	loaded := added[length:]
	for i, target := range targets {
		loaded[i] = atomic.LoadUint32(&labels[target])
	}
	for i, label := range loaded {
		if targets[i] == node {
			continue
		}
		sum, weight := sums[label], float32(1)
		if g.weights != nil {
			weight = g.weights[int(first)+i]
		}
		added[length], sums[label] = label, sum+weight
		length += boolToInt(isZero(sum))
	}
	a.labels = added[:length]
}

// takeSum returns the sum of label, and resets it.
func (a *labelAccumulator) takeSum(label uint32) (sum float32) {
	sum, a.sums[label] = a.sums[label], 0
	return sum
}

// activateNeighbors schedules the neighbors whose label is not newLabel. The others have only gained a reason to stay.
func (a *labelAccumulator) activateNeighbors(neighbors, labels []uint32, newLabel uint32) {
	activated := a.activated
	for _, neighbor := range neighbors {
		activated[neighbor/64] |= uint64(boolToInt(atomic.LoadUint32(&labels[neighbor]) != newLabel)) << (neighbor % 64)
	}
}

// collectActivated moves the scheduled nodes of every worker to active, and reports whether there are any.
func collectActivated(accumulators *workerStates[labelAccumulator], active bitset) bool {
	clear(active)
	var union uint64
	for accumulator := range accumulators.all {
		for i := range active {
			active[i] |= accumulator.activated[i]
			union |= accumulator.activated[i]
			accumulator.activated[i] = 0
		}
	}
	return union != 0
}

// isZero compares the bits of a sum that is not negative, which takes one flag where a float comparison takes two.
func isZero(sum float32) bool { return math.Float32bits(sum) == 0 }

func roundUpToPowerOfTwo(x float64) float64 {
	_, exponent := math.Frexp(x)
	return math.Ldexp(1, min(exponent, 1023))
}
