package algorithm

import (
	"math"
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/base/simd"
)

// grouping lists the nodes of each group of a partition.
type grouping struct {
	offsets, members []uint32
	edgeOffsets      []uint32 // the number of edges of the members of all earlier groups, which balances the tasks
}

func groupNodes(g *compactGraph, groups []uint32, groupCount int) *grouping {
	p := &grouping{offsets: make([]uint32, groupCount+2), members: make([]uint32, len(groups)), edgeOffsets: make([]uint32, groupCount+1)}
	for node, group := range groups {
		p.offsets[group+2]++
		p.edgeOffsets[group+1] += g.offsets[node+1] - g.offsets[node]
	}
	for group := range groupCount {
		p.offsets[group+2] += p.offsets[group+1]
		p.edgeOffsets[group+1] += p.edgeOffsets[group]
	}
	for node, group := range groups {
		p.members[p.offsets[group+1]] = uint32(node)
		p.offsets[group+1]++
	}
	return p
}

// visitMembers visits the members of the groups [first, end) in order. It prefetches their adjacency lists, which are scattered.
func (p *grouping) visitMembers(r *Runner, g *compactGraph, first, end uint32, visit func(node uint32)) error {
	const batchSize = 8
	var lines [2 * batchSize]uint32
	members := p.members[p.offsets[first]:p.offsets[end]]
	for i, node := range members {
		if i%batchSize == 0 {
			batch := members[min(len(members), i+batchSize):min(len(members), i+2*batchSize)]
			for j, member := range batch {
				lines[2*j], lines[2*j+1] = g.offsets[member], g.offsets[member+1]
			}
			simd.Prefetch(g.targets, lines[:2*len(batch)])
		}
		if err := r.pollCanceled(i); err != nil {
			return err
		}
		visit(node)
	}
	return nil
}

// gumbelQuantiles samples the Gumbel distribution. The maximum of gain + theta*sample selects each candidate with a probability
// proportional to exp(gain/theta).
var gumbelQuantiles = sync.OnceValue(func() (quantiles *[256]float64) {
	quantiles = new([256]float64)
	for i := range quantiles {
		quantiles[i] = -math.Log(-math.Log((float64(i) + 0.5) / 256))
	}
	return quantiles
})

// refineCommunities splits each community into connected groups: a node that is still alone joins a neighboring group of its
// community, unless that loses modularity. One worker refines a whole community, and reads no other community's state.
func (o *modularityOptimizer) refineCommunities(communityCount int) ([]uint32, error) {
	g, communities, noise := o.graph, o.communities, gumbelQuantiles()
	p := groupNodes(g, communities, communityCount)
	groups, totals, hasJoiner := newSequence(len(communities)), slices.Clone(o.strengths), make([]bool, len(communities))
	return groups, o.runner.forEachBlock(p.edgeOffsets, func(worker int, first, end uint32) error {
		a := o.accumulators.get(worker)
		return p.visitMembers(o.runner, g, first, end, func(node uint32) {
			if hasJoiner[node] {
				return
			}
			for edge := g.offsets[node]; edge < g.offsets[node+1]; edge++ {
				if neighbor := g.targets[edge]; communities[neighbor] == communities[node] && neighbor != node {
					group, weight := groups[neighbor], float32(1)
					if g.weights != nil {
						weight = g.weights[edge]
					}
					a.labels = append(a.labels, group)
					a.sums[group] += weight
				}
			}
			best, bestScore, penalty := node, math.Inf(-1), o.penalty*o.strengths[node]
			for _, group := range a.labels {
				sum := float64(a.takeSum(group))
				if gain := sum - penalty*totals[group]; sum > 0 && gain >= 0 {
					if score := gain + o.Theta*noise[hashPair(node, group, o.Seed)>>56]; score > bestScore {
						best, bestScore = group, score
					}
				}
			}
			if a.labels = a.labels[:0]; best != node {
				groups[node], hasJoiner[best] = best, true
				totals[best] += o.strengths[node]
			}
		})
	})
}

// aggregateGroups replaces the graph with one that has a node for each group, and renumbers groups to match.
func (o *modularityOptimizer) aggregateGroups(groups []uint32) error {
	type block struct {
		first   uint32
		targets []uint32
		weights []float32
	}
	r, g, groupCount := o.runner, o.graph, renumberLabels(groups)
	p, next := groupNodes(g, groups, groupCount), &compactGraph{offsets: make([]uint32, groupCount+1)}
	blocks, buffers := make([][]block, r.Workers), make([]block, r.Workers)
	err := r.forEachBlock(p.edgeOffsets, func(worker int, first, end uint32) error {
		a, targets, weights := o.accumulators.get(worker), buffers[worker].targets[:0], buffers[worker].weights[:0]
		err := p.visitMembers(r, g, first, end, func(node uint32) {
			a.addEdges(g, node, groups)
			group := groups[node]
			if node != p.members[p.offsets[group+1]-1] {
				return
			}
			a.takeSum(group)
			start := len(targets)
			for _, target := range a.labels {
				if sum := a.takeSum(target); sum > 0 {
					targets, weights = append(targets, target), append(weights, sum)
				}
			}
			a.labels, next.offsets[group+1] = a.labels[:0], uint32(len(targets)-start)
		})
		if buffers[worker] = (block{targets: targets, weights: weights}); err == nil {
			err = r.Reserve(16 * int64(len(targets))) // the block, and its copy in next
		}
		if err == nil {
			blocks[worker] = append(blocks[worker], block{first, slices.Clone(targets), slices.Clone(weights)})
		}
		return err
	})
	if err != nil {
		return err
	}
	for group := range groupCount {
		next.offsets[group+1] += next.offsets[group]
	}
	edgeCount := next.offsets[groupCount]
	next.targets, next.weights = make([]uint32, edgeCount), make([]float32, edgeCount)
	for _, b := range slices.Concat(blocks...) {
		copy(next.targets[next.offsets[b.first]:], b.targets)
		copy(next.weights[next.offsets[b.first]:], b.weights)
	}
	r.release(o.graphBytes + 8*int64(edgeCount))
	strengths, communities := make([]float64, groupCount), make([]uint32, groupCount)
	for node, group := range groups {
		strengths[group] += o.strengths[node]
		communities[group] = o.communities[node]
	}
	o.graph, o.graphBytes, o.strengths, o.communities = next, 8*int64(edgeCount), strengths, communities
	return nil
}
