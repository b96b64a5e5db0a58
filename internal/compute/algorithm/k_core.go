package algorithm

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/base/simd"
)

// CoreValues returns the core number of each node of an undirected graph, by peeling one level at a time (Kabir and Madduri 2017).
// Every stored edge counts toward a degree, including self-loops and parallel edges.
func CoreValues(r *Runner, a *Adjacency) ([]uint32, error) {
	nodeCount := a.NodeCount()
	if err := r.reserve(20*int64(nodeCount), 0); err != nil {
		return nil, err
	}
	degrees, cores, remaining := make([]uint32, nodeCount), make([]uint32, nodeCount), newSequence(nodeCount)
	for node := range degrees {
		degrees[node] = a.Degree(uint32(node))
	}
	frontier, parts := make([]uint32, 0, nodeCount+1), make([][]uint32, r.Workers)
	for level := uint32(0); len(remaining) > 0; {
		// A node with a degree below level was peeled earlier, since degrees only decrease.
		frontier = frontier[:len(remaining)+1]
		frontierLength, remainingLength, minDegree := 0, 0, uint32(math.MaxUint32)
		for _, node := range remaining {
			degree := degrees[node]
			frontier[frontierLength], remaining[remainingLength] = node, node
			frontierLength += boolToInt(degree == level)
			remainingLength += boolToInt(degree > level)
			minDegree = min(minDegree, degree-level) // wraps around for a peeled node
		}
		frontier, remaining = frontier[:frontierLength], remaining[:remainingLength]
		if frontierLength == 0 {
			level += minDegree
			continue
		}
		for len(frontier) > 0 {
			for _, node := range frontier {
				cores[node] = level
			}
			// Each task updates the degrees of its own range of nodes, so none needs an atomic operation.
			partCount := min(r.Workers, len(frontier)*int(level)/max(1, blockCost/4)+1)
			err := parallel.For(r.Ctx, partCount, partCount, func(_, part int) (err error) {
				low, high := uint32(nodeCount*part/partCount), uint32(nodeCount*(part+1)/partCount)
				parts[part], err = peelFrontier(r, a, frontier, degrees, level, low, high, parts[part][:0])
				return err
			})
			if err != nil {
				return nil, err
			}
			frontier = frontier[:0]
			for _, part := range parts[:partCount] {
				frontier = append(frontier, part...)
			}
		}
		r.reportProgress(nodeCount-len(remaining), nodeCount)
		level++
	}
	return cores, nil
}

// peelFrontier decrements the degrees of the frontier's neighbors in [low, high), and appends to next those that reach level.
func peelFrontier(r *Runner, a *Adjacency, frontier, degrees []uint32, level, low, high uint32, next []uint32) ([]uint32, error) {
	const batchSize = 16
	var lines [2 * batchSize]uint32
	for start := 0; start < len(frontier); start += batchSize {
		if start%pollInterval == 0 {
			if err := errs.CheckCanceled(r.Ctx); err != nil {
				return nil, err
			}
		}
		batch := frontier[start:min(len(frontier), start+batchSize)]
		for i, node := range batch {
			lines[2*i], lines[2*i+1] = a.Offsets[node], a.Offsets[node+1]
		}
		simd.Prefetch(a.Targets, lines[:2*len(batch)])
		for i := range batch {
			neighbors := a.Targets[lines[2*i]:lines[2*i+1]]
			if int(high) == len(degrees) { // the last range is a suffix of the list, and needs no search
				for j := len(neighbors) - 1; j >= 0 && neighbors[j] >= low; j-- {
					if degrees[neighbors[j]]--; degrees[neighbors[j]] == level {
						next = append(next, neighbors[j])
					}
				}
				continue
			}
			if low > 0 {
				neighbors = neighbors[findLowerBound(neighbors, low):]
			}
			for _, neighbor := range neighbors {
				if neighbor >= high {
					break
				}
				if degrees[neighbor]--; degrees[neighbor] == level {
					next = append(next, neighbor)
				}
			}
		}
	}
	return next, nil
}
