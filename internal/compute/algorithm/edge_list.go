package algorithm

import (
	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/errs"
)

// EdgeList is a set of edges in any order.
type EdgeList struct {
	Sources, Targets []uint32
	Weights          []float64 // nil if every weight is 1
}

// BuildAdjacency returns the edges of list by source. Parallel edges keep their order.
func BuildAdjacency(r *Runner, nodeCount int, list *EdgeList) (*Adjacency, error) {
	if len(list.Sources) >= None {
		return nil, errs.New(errs.Limit, "a projection may have at most %d relationships", None-1)
	}
	byTarget, err := groupEdges(r, nodeCount, list.Targets, list.Weights, func(edge uint32) uint32 { return list.Sources[edge] })
	if err != nil {
		return nil, err
	}
	defer r.release(byTarget.Bytes())
	return Transpose(r, byTarget)
}

// Transpose returns the opposite direction of a. Its lists ascend even if those of a do not.
func Transpose(r *Runner, a *Adjacency) (*Adjacency, error) {
	node := uint32(0)
	return groupEdges(r, a.NodeCount(), a.Targets, a.Weights, func(edge uint32) uint32 {
		for a.Offsets[node+1] <= edge {
			node++
		}
		return node
	})
}

// groupEdges is a stable counting sort of edges by nearNodes. It calls getFarNode for each edge in order.
func groupEdges(r *Runner, nodeCount int, nearNodes []uint32, weights []float64, getFarNode func(edge uint32) uint32) (*Adjacency, error) {
	if err := r.Reserve(int64(4*(nodeCount+1) + 4*len(nearNodes) + 8*len(weights))); err != nil {
		return nil, err
	}
	cursors := make([]uint32, nodeCount+2)
	a := &Adjacency{Offsets: cursors[:nodeCount+1], Targets: alloc.Uninitialized[uint32](len(nearNodes))}
	if weights != nil {
		a.Weights = AllocateWeights(len(weights))
	}
	for edge, node := range nearNodes {
		if err := r.pollCanceled(edge); err != nil {
			return nil, err
		}
		cursors[node+2]++
	}
	for node := range nodeCount {
		cursors[node+2] += cursors[node+1]
	}
	for edge, node := range nearNodes {
		if err := r.pollCanceled(edge); err != nil {
			return nil, err
		}
		if a.Targets[cursors[node+1]] = getFarNode(uint32(edge)); weights != nil {
			a.Weights[cursors[node+1]] = weights[edge]
		}
		cursors[node+1]++
	}
	return a, nil
}
