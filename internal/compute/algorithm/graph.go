// Package algorithm implements graph algorithms on compressed sparse row (CSR) arrays. It knows nothing of tables or Cypher.
// The numeric conventions are those of Neo4j's Graph Data Science library.
package algorithm

import (
	"math"
	"slices"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/errs"
)

// None is the null node, edge or community.
const None = math.MaxUint32

// Adjacency lists the edges of each node in one direction. It is immutable.
type Adjacency struct {
	Offsets []uint32  // the edges of node v are Offsets[v] to Offsets[v+1], and Offsets[0] is 0
	Targets []uint32  // each list ascends
	Weights []float64 // parallel to Targets; nil if every weight is 1
}

// NodeCount returns the number of nodes.
func (a *Adjacency) NodeCount() int { return len(a.Offsets) - 1 }

// EdgeCount returns the number of edges.
func (a *Adjacency) EdgeCount() int { return int(a.Offsets[len(a.Offsets)-1]) }

// Degree returns the number of edges of node.
func (a *Adjacency) Degree(node uint32) uint32 { return a.Offsets[node+1] - a.Offsets[node] }

// Neighbors returns the targets of the edges of node.
func (a *Adjacency) Neighbors(node uint32) []uint32 {
	return a.Targets[a.Offsets[node]:a.Offsets[node+1]]
}

// Weight returns the weight of the edge at an index of Targets.
func (a *Adjacency) Weight(edge uint32) float64 {
	if a.Weights == nil {
		return 1
	}
	return a.Weights[edge]
}

// Bytes returns the size of the arrays.
func (a *Adjacency) Bytes() int64 {
	return int64(4*len(a.Offsets) + 4*len(a.Targets) + 8*len(a.Weights))
}

// AllocateWeights returns count uninitialized weights. Unlike make, it uses huge pages, which spares a search most of its TLB misses.
func AllocateWeights(count int) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(alloc.Uninitialized[int64](count)))), count)
}

// Graph is both directions of a set of edges. They are the same pointer if the graph is undirected.
type Graph struct{ Out, In *Adjacency }

// IsUndirected reports whether each edge is stored in both directions.
func (g Graph) IsUndirected() bool { return g.Out == g.In }

// Symmetrize returns the undirected adjacency of g: the union of its two directions, in which a self-loop occurs twice.
func Symmetrize(r *Runner, g Graph) (*Adjacency, error) {
	nodeCount, edgeCount := g.Out.NodeCount(), 2*g.Out.EdgeCount()
	if edgeCount >= None {
		return nil, errs.New(errs.Limit, "an undirected projection may have at most %d relationships", None/2)
	}
	if err := r.reserve(2*g.Out.Bytes(), 0); err != nil {
		return nil, err
	}
	union := &Adjacency{Offsets: make([]uint32, nodeCount+1), Targets: alloc.Uninitialized[uint32](edgeCount)}
	if g.Out.Weights != nil {
		union.Weights = AllocateWeights(edgeCount)
	}
	for node := range union.Offsets {
		union.Offsets[node] = g.Out.Offsets[node] + g.In.Offsets[node]
	}
	return union, r.forEachBlock(union.Offsets, func(_ int, first, end uint32) error {
		for node := first; node < end; node++ {
			out, outEnd, in, inEnd := g.Out.Offsets[node], g.Out.Offsets[node+1], g.In.Offsets[node], g.In.Offsets[node+1]
			for edge := union.Offsets[node]; edge < union.Offsets[node+1]; edge++ {
				side, index := g.In, in
				if in == inEnd || out < outEnd && g.Out.Targets[out] <= g.In.Targets[in] {
					side, index = g.Out, out
					out++
				} else {
					in++
				}
				if union.Targets[edge] = side.Targets[index]; union.Weights != nil {
					union.Weights[edge] = side.Weights[index]
				}
			}
		}
		return nil
	})
}

// AddWeights is the sum, as an argument of MergeParallelEdges.
func AddWeights(a, b float64) float64 { return a + b }

// MergeParallelEdges returns a with one edge for each pair of nodes. If a has weights, combine reduces those of parallel edges.
func MergeParallelEdges(r *Runner, a *Adjacency, combine func(a, b float64) float64) (*Adjacency, error) {
	if err := r.reserve(a.Bytes(), 0); err != nil {
		return nil, err
	}
	merged := &Adjacency{Offsets: make([]uint32, len(a.Offsets)), Targets: make([]uint32, 0, len(a.Targets))}
	if a.Weights != nil {
		merged.Weights = make([]float64, 0, len(a.Weights))
	}
	for node := range uint32(a.NodeCount()) {
		if err := r.pollCanceled(int(node)); err != nil {
			return nil, err
		}
		for edge := a.Offsets[node]; edge < a.Offsets[node+1]; edge++ {
			if edge == a.Offsets[node] || a.Targets[edge] != a.Targets[edge-1] {
				if merged.Targets = append(merged.Targets, a.Targets[edge]); a.Weights != nil {
					merged.Weights = append(merged.Weights, a.Weights[edge])
				}
			} else if a.Weights != nil {
				last := &merged.Weights[len(merged.Weights)-1]
				*last = combine(*last, a.Weights[edge])
			}
		}
		merged.Offsets[node+1] = uint32(len(merged.Targets))
	}
	return merged, nil
}

// Degrees returns each node's number of edges, or the sum of its positive weights.
func Degrees(r *Runner, a *Adjacency) ([]float64, error) {
	if err := r.reserve(8*int64(a.NodeCount()), 0); err != nil {
		return nil, err
	}
	degrees := make([]float64, a.NodeCount())
	return degrees, r.forEachBlock(a.Offsets, func(_ int, first, end uint32) error {
		for node := first; node < end; node++ {
			if a.Weights == nil {
				degrees[node] = float64(a.Degree(node))
				continue
			}
			for _, weight := range a.Weights[a.Offsets[node]:a.Offsets[node+1]] {
				if weight > 0 {
					degrees[node] += weight
				}
			}
		}
		return nil
	})
}

// findLowerBound returns the index of the first item of the sorted list that is at least target.
func findLowerBound(list []uint32, target uint32) int {
	index, _ := slices.BinarySearch(list, target)
	return index
}
