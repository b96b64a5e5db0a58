package algorithm

import (
	"math"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/simd"
)

// LabelPropagationOptions configures PropagateLabels.
type LabelPropagationOptions struct {
	MaxIterations int
	NodeWeights   []float64 // if not nil, multiplies each node's vote; none may be negative
	Initial       []uint32  // if not nil, each node's first label, which is below the node count
}

// PropagateLabels returns a label for each node, after repeatedly giving each the heaviest label among its out-neighbors
// (Raghavan et al. 2007). A hash of the node and the label breaks ties: one global order would let the first label flood the graph.
// No weight may be negative.
func PropagateLabels(r *Runner, g Graph, options LabelPropagationOptions) ([]uint32, error) {
	nodeCount := g.Out.NodeCount()
	if err := r.reserve(9*int64(nodeCount), accumulatorNodeBytes*int64(nodeCount)); err != nil {
		return nil, err
	}
	votes, err := buildVoteGraph(r, g.Out, options.NodeWeights)
	if err != nil {
		return nil, err
	}
	labels, active, accumulators := newSequence(nodeCount), newBitset(nodeCount), newAccumulators(r, nodeCount)
	copy(labels, options.Initial)
	simd.Fill(active, ^uint64(0))
	for iteration := range options.MaxIterations {
		err := r.forEachBlock(votes.offsets, func(worker int, first, end uint32) error {
			accumulator := accumulators.get(worker)
			for node := first; node < end; node++ {
				if !active.has(node) {
					continue
				}
				accumulator.addEdges(votes, node, labels)
				if best := accumulator.takeHeaviestLabel(node); best != None && best != atomic.LoadUint32(&labels[node]) {
					atomic.StoreUint32(&labels[node], best)
					if iteration > 0 {
						accumulator.activateNeighbors(g.In.Neighbors(node), labels, best)
					}
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		// Nearly every node changes in the first iteration, so the second visits all of them.
		if iteration > 0 && !collectActivated(accumulators, active) {
			break
		}
		r.reportProgress(iteration+1, options.MaxIterations)
	}
	return labels, nil
}

// buildVoteGraph multiplies each edge's weight by the weight of its target.
func buildVoteGraph(r *Runner, out *Adjacency, nodeWeights []float64) (*compactGraph, error) {
	votes, _, err := newCompactGraph(r, out)
	if err != nil || len(nodeWeights) == 0 {
		return votes, err
	}
	if votes.weights == nil {
		if err := r.reserve(4*int64(out.EdgeCount()), 0); err != nil {
			return nil, err
		}
		votes.weights = make([]float32, out.EdgeCount())
		simd.Fill(votes.weights, 1)
	}
	factors, _ := normalizeWeights(nodeWeights)
	return votes, r.forEachRange(out.EdgeCount(), func(_ int, first, end uint32) error {
		for edge := first; edge < end; edge++ {
			votes.weights[edge] *= factors[out.Targets[edge]]
		}
		return nil
	})
}

// takeHeaviestLabel empties the accumulator, and returns the label with the highest positive sum, or None.
func (a *labelAccumulator) takeHeaviestLabel(node uint32) uint32 {
	best, bestKey := uint32(None), uint64(1<<32-1)
	for _, label := range a.labels {
		// Floats that are not negative are ordered like their bits.
		if key := uint64(math.Float32bits(a.takeSum(label)))<<32 | hashPair(node, label, 0)>>32; key > bestKey {
			best, bestKey = label, key
		}
	}
	a.labels = a.labels[:0]
	return best
}
