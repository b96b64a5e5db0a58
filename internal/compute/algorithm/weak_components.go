package algorithm

import (
	"slices"
	"sync/atomic"
)

// unionFind is a lock-free disjoint-set forest. A parent is never above its child, so a root is the lowest node of its set.
type unionFind []uint32

func (parents unionFind) findRoot(node uint32) uint32 {
	for {
		parent := atomic.LoadUint32(&parents[node])
		grandparent := atomic.LoadUint32(&parents[parent])
		if parent == grandparent {
			return parent
		}
		atomic.StoreUint32(&parents[node], grandparent) // path halving: node is no root, and any ancestor is a valid parent
		node = grandparent
	}
}

func (parents unionFind) link(a, b uint32) {
	for {
		a, b = parents.findRoot(a), parents.findRoot(b)
		if a == b || atomic.CompareAndSwapUint32(&parents[max(a, b)], max(a, b), min(a, b)) {
			return
		}
	}
}

// compress makes every parent a root. No link may run concurrently.
func (parents unionFind) compress() {
	for node, parent := range parents {
		parents[node] = parents[parent]
	}
}

// WeakComponentsOptions configures WeakComponents.
type WeakComponentsOptions struct {
	Threshold *float64 // if set, only edges with a higher weight connect
	// Initial, if not nil, maps each node to the lowest node that is known to be in its component.
	Initial []uint32
}

// WeakComponents returns the lowest node of each node's weakly connected component.
// It uses Afforest (Sutton et al. 2018): a sample of the edges finds the largest component, whose other edges are then skipped.
func WeakComponents(r *Runner, g Graph, options WeakComponentsOptions) ([]uint32, error) {
	nodeCount := g.Out.NodeCount()
	if err := r.reserve(8*int64(nodeCount), 0); err != nil || nodeCount == 0 {
		return nil, err
	}
	parents := unionFind(newSequence(nodeCount))
	copy(parents, options.Initial)
	if options.Threshold != nil {
		return parents, parents.linkEdges(r, g.Out, func(_, edge uint32) bool { return g.Out.Weight(edge) > *options.Threshold })
	}
	// Linking each node to its lowest neighbor below it writes only the node's own parent, so it needs no atomic operation.
	err := r.forEachRange(nodeCount, func(_ int, first, end uint32) error {
		for node := first; node < end && options.Initial == nil; node++ {
			parents[node] = min(getFirstNeighbor(g.Out, node), getFirstNeighbor(g.In, node), node)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	parents.compress()
	// Later rounds skip the nodes that are already in the largest set. The last round follows every edge of the others.
	for _, sampleSize := range []uint32{1, None} {
		roots := slices.Clone(parents)
		largest := findFrequentValue(roots)
		err := r.forEachRange(nodeCount, func(_ int, first, end uint32) error {
			for node := first; node < end; node++ {
				if roots[node] != largest {
					parents.linkLastNeighbors(g.Out, node, sampleSize)
					if !g.IsUndirected() && sampleSize == None {
						parents.linkLastNeighbors(g.In, node, sampleSize)
					}
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		parents.compress()
	}
	return parents, nil
}

func getFirstNeighbor(a *Adjacency, node uint32) uint32 {
	if first := a.Offsets[node]; first < a.Offsets[node+1] {
		return a.Targets[first]
	}
	return None
}

func (parents unionFind) linkLastNeighbors(a *Adjacency, node, count uint32) {
	neighbors := a.Neighbors(node)
	for _, neighbor := range neighbors[uint32(len(neighbors))-min(count, uint32(len(neighbors))):] {
		if atomic.LoadUint32(&parents[node]) != atomic.LoadUint32(&parents[neighbor]) {
			parents.link(node, neighbor)
		}
	}
}

// linkEdges links the ends of each edge that connects accepts, and compresses the forest.
func (parents unionFind) linkEdges(r *Runner, a *Adjacency, connects func(node, edge uint32) bool) error {
	defer parents.compress()
	return r.forEachBlock(a.Offsets, func(_ int, first, end uint32) error {
		for node := first; node < end; node++ {
			for edge := a.Offsets[node]; edge < a.Offsets[node+1]; edge++ {
				if connects(node, edge) {
					parents.link(node, a.Targets[edge])
				}
			}
		}
		return nil
	})
}

// findFrequentValue returns the most frequent value in a sample of values, which is not empty.
func findFrequentValue(values []uint32) (frequent uint32) {
	counts := map[uint32]int{}
	for i := 0; i < len(values); i += len(values)/256 + 1 {
		if counts[values[i]]++; counts[values[i]] > counts[frequent] {
			frequent = values[i]
		}
	}
	return frequent
}
