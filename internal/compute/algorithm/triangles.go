package algorithm

import (
	"slices"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/simd"
)

// TriangleOptions configures CountTriangles.
type TriangleOptions struct {
	MaxDegree uint32                    // a node with more edges is in no triangle and has the count -1; None for no limit
	Accept    func(a, b, c uint32) bool // if not nil, selects the triangles to count; it is called concurrently
}

// orientedGraph keeps each undirected edge once, at its end of lower degree, which bounds a list by the square root of the edge count.
type orientedGraph struct {
	spans   []struct{ start, end uint32 }
	targets []uint32
}

// CountTriangles returns the number of triangles at each node of an undirected graph (Chiba and Nishizeki 1985).
// Self-loops and repeated edges are ignored.
func CountTriangles(r *Runner, a *Adjacency, options TriangleOptions) ([]int64, error) {
	nodeCount := a.NodeCount()
	if err := r.reserve(20*int64(nodeCount)+2*int64(a.EdgeCount()), 9*int64(nodeCount)+4*int64(blockCost)); err != nil {
		return nil, err
	}
	oriented, err := orientByDegree(r, a, options.MaxDegree)
	if err != nil {
		return nil, err
	}
	counters := newWorkerStates(r, func() *triangleCounter {
		return &triangleCounter{counts: make([]int64, nodeCount), marks: make([]uint8, nodeCount)}
	})
	var doneCount atomic.Int64
	err = r.forEachBlock(a.Offsets, func(worker int, first, end uint32) error {
		counter := counters.get(worker)
		for node := first; node < end; node++ {
			counter.countAt(oriented, node, options.Accept)
		}
		r.reportProgress(int(doneCount.Add(int64(end-first))), nodeCount)
		return nil
	})
	counts := make([]int64, nodeCount)
	for counter := range counters.all {
		addSlices(counts, counter.counts)
	}
	for node := range uint32(nodeCount) {
		if a.Degree(node) > options.MaxDegree {
			counts[node] = -1
		}
	}
	return counts, err
}

func orientByDegree(r *Runner, a *Adjacency, maxDegree uint32) (*orientedGraph, error) {
	oriented := &orientedGraph{
		spans: make([]struct{ start, end uint32 }, a.NodeCount()), targets: alloc.Uninitialized[uint32](a.EdgeCount() / 2),
	}
	degrees := make([]uint32, a.NodeCount()) // 0 for an excluded node, so that no edge is oriented toward it
	for node := range degrees {
		if degree := a.Degree(uint32(node)); degree <= maxDegree {
			degrees[node] = degree
		}
	}
	var usedCount atomic.Uint32
	buffers := make([][]uint32, r.Workers)
	return oriented, r.forEachBlock(a.Offsets, func(worker int, first, end uint32) error {
		edgeCount := int(a.Offsets[end] - a.Offsets[first])
		buffer, length := slices.Grow(buffers[worker], edgeCount)[:edgeCount], 0
		buffers[worker] = buffer[:0]
		for node := first; node < end; node++ {
			oriented.spans[node].start = uint32(length)
			if degrees[node] > 0 {
				rank, previous := uint64(degrees[node])<<32|uint64(node), uint32(None)
				for _, neighbor := range a.Neighbors(node) {
					buffer[length] = neighbor
					length += boolToInt(uint64(degrees[neighbor])<<32|uint64(neighbor) > rank) & boolToInt(neighbor != previous)
					previous = neighbor
				}
			}
			oriented.spans[node].end = uint32(length)
		}
		base := usedCount.Add(uint32(length)) - uint32(length)
		copy(oriented.targets[base:], buffer[:length])
		for node := first; node < end; node++ {
			oriented.spans[node].start += base
			oriented.spans[node].end += base
		}
		return nil
	})
}

type triangleCounter struct {
	counts               []int64
	marks                []uint8
	common, starts, ends []uint32
	lines                []uint32 // indexes into the cache lines to prefetch
}

// countAt counts the triangles whose node of lowest rank is node.
func (c *triangleCounter) countAt(g *orientedGraph, node uint32, accept func(a, b, c uint32) bool) {
	neighbors, marks := g.targets[g.spans[node].start:g.spans[node].end], c.marks
	if len(neighbors) < 2 {
		return
	}
	c.starts, c.ends, c.lines = c.starts[:0], c.ends[:0], c.lines[:0]
	for _, neighbor := range neighbors {
		span := g.spans[neighbor]
		marks[neighbor], c.starts, c.ends = 1, append(c.starts, span.start), append(c.ends, span.end)
		c.lines = append(c.lines, span.start, span.start+(span.end-span.start)/2, span.end)
	}
	simd.Prefetch(g.targets, c.lines)
	c.common = slices.Grow(c.common[:0], len(neighbors)+1)
	for i, second := range neighbors {
		common := selectMarked(c.common[:len(neighbors)+1], g.targets[c.starts[i]:c.ends[i]], marks)
		if accept != nil {
			common = slices.DeleteFunc(common, func(third uint32) bool { return !accept(node, second, third) })
		}
		for _, third := range common {
			c.counts[third]++
		}
		c.counts[second] += int64(len(common))
		c.counts[node] += int64(len(common))
	}
	for _, neighbor := range neighbors {
		marks[neighbor] = 0
	}
}

// selectMarked returns the items of list whose mark is 1, in buffer, which is longer than their number.
//
//go:noinline
func selectMarked(buffer, list []uint32, marks []uint8) []uint32 {
	length := 0
	for _, item := range list {
		buffer[length] = item
		length += int(marks[item])
	}
	return buffer[:length]
}

// ClusteringCoefficients returns 2t/(d(d-1)) for each node with t triangles and d distinct neighbors other than itself.
func ClusteringCoefficients(r *Runner, a *Adjacency, triangleCounts []int64) ([]float64, error) {
	if err := r.reserve(8*int64(a.NodeCount()), 0); err != nil {
		return nil, err
	}
	coefficients := make([]float64, a.NodeCount())
	return coefficients, r.forEachBlock(a.Offsets, func(_ int, first, end uint32) error {
		for node := first; node < end; node++ {
			degree, previous := 0, uint32(None)
			for _, neighbor := range a.Neighbors(node) {
				degree += boolToInt(neighbor != previous) & boolToInt(neighbor != node)
				previous = neighbor
			}
			if triangleCounts[node] > 0 && degree > 1 {
				coefficients[node] = 2 * float64(triangleCounts[node]) / (float64(degree) * float64(degree-1))
			}
		}
		return nil
	})
}
