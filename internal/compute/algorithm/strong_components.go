package algorithm

import (
	"math/bits"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/parallel"
)

// StrongComponents returns, for each node, one node of its strongly connected component.
// It uses Multistep (Slota et al. 2014): a forward and a backward search from a hub find the largest component, and Tarjan's
// algorithm finds the others.
func StrongComponents(r *Runner, g Graph) ([]uint32, error) {
	nodeCount := g.Out.NodeCount()
	if err := r.reserve(34*int64(nodeCount), 0); err != nil || nodeCount == 0 {
		return nil, err
	}
	var pivot uint32
	var bestProduct uint64
	for node := range uint32(nodeCount) {
		if product := uint64(g.Out.Degree(node)) * uint64(g.In.Degree(node)); product > bestProduct {
			pivot, bestProduct = node, product
		}
	}
	directions := [2]Graph{g, {Out: g.In, In: g.Out}}
	var reached [2]bitset
	err := parallel.For(r.Ctx, r.Workers, 2, func(_, side int) (err error) {
		reached[side], err = findReachable(r, directions[side], pivot)
		return err
	})
	if err != nil {
		return nil, err
	}
	components := make([]uint32, nodeCount)
	for node := range uint32(nodeCount) {
		switch {
		case reached[0].has(node) && reached[1].has(node):
			components[node] = pivot
		case g.Out.Degree(node) == 0 || g.In.Degree(node) == 0:
			components[node] = node
		default:
			components[node] = None
		}
	}
	return components, runTarjan(r, g.Out, components)
}

// findReachable returns the nodes that source reaches, by a direction-optimizing search (Beamer et al. 2012).
func findReachable(r *Runner, g Graph, source uint32) (bitset, error) {
	nodeCount := g.Out.NodeCount()
	reached, previous := newBitset(nodeCount), newBitset(nodeCount)
	reached.add(source)
	// A bottom-up step reads up to all edges, so the frontier must hold a fixed share of them for the total to stay linear.
	bottomUpEdges := (nodeCount + g.Out.EdgeCount()) / 64
	frontier, next := []uint32{source}, []uint32(nil)
	for step := 0; len(frontier) > 0; frontier, next = next, frontier[:0] {
		frontierEdges := 0
		for _, node := range frontier {
			frontierEdges += int(g.Out.Degree(node))
		}
		if frontierEdges > bottomUpEdges {
			copy(previous, reached)
			if err := sweepBottomUp(r, g.In, reached); err != nil {
				return nil, err
			}
			for i, word := range reached {
				for added := word &^ previous[i]; added != 0; added &= added - 1 {
					next = append(next, uint32(i*64+bits.TrailingZeros64(added)))
				}
			}
			continue
		}
		for _, node := range frontier {
			step++
			if err := r.pollCanceled(step); err != nil {
				return nil, err
			}
			for _, neighbor := range g.Out.Neighbors(node) {
				if !reached.has(neighbor) {
					reached.add(neighbor)
					next = append(next, neighbor)
				}
			}
		}
	}
	return reached, nil
}

// sweepBottomUp adds to reached each node that has an in-neighbor in it. A task writes only its own words.
func sweepBottomUp(r *Runner, in *Adjacency, reached bitset) error {
	wordsPerTask := max(1, blockCost/256)
	return parallel.For(r.Ctx, r.Workers, (len(reached)+wordsPerTask-1)/wordsPerTask, func(_, task int) error {
		for i := task * wordsPerTask; i < min(len(reached), (task+1)*wordsPerTask); i++ {
			word := atomic.LoadUint64(&reached[i])
			for missing := ^word; missing != 0; missing &= missing - 1 {
				node := i*64 + bits.TrailingZeros64(missing)
				if node >= in.NodeCount() {
					break
				}
				for _, neighbor := range in.Neighbors(uint32(node)) {
					if atomic.LoadUint64(&reached[neighbor/64])>>(neighbor%64)&1 != 0 {
						word |= missing & -missing
						break
					}
				}
			}
			atomic.StoreUint64(&reached[i], word)
		}
		return nil
	})
}

// runTarjan assigns the nodes whose component is None, with an explicit stack.
func runTarjan(r *Runner, out *Adjacency, components []uint32) error {
	type frame struct{ node, nextEdge, lowLink uint32 }
	var frames []frame
	var stack []uint32
	indexes, visitCount := make([]uint32, len(components)), uint32(0) // an index of 0 means unvisited
	push := func(node uint32) {
		visitCount++
		indexes[node], stack, frames = visitCount, append(stack, node), append(frames, frame{node, out.Offsets[node], visitCount})
	}
	step := 0
	for root := range uint32(len(components)) {
		if components[root] != None {
			continue
		}
		for push(root); len(frames) > 0; step++ {
			if err := r.pollCanceled(step); err != nil {
				return err
			}
			top := &frames[len(frames)-1]
			child := uint32(None)
			for end := out.Offsets[top.node+1]; top.nextEdge < end && child == None; top.nextEdge++ {
				switch neighbor := out.Targets[top.nextEdge]; {
				case components[neighbor] != None:
				case indexes[neighbor] == 0:
					child = neighbor
				default:
					top.lowLink = min(top.lowLink, indexes[neighbor])
				}
			}
			if child != None {
				push(child)
				continue
			}
			frames = frames[:len(frames)-1]
			if top.lowLink < indexes[top.node] {
				parent := &frames[len(frames)-1]
				parent.lowLink = min(parent.lowLink, top.lowLink)
				continue
			}
			for components[top.node] == None {
				components[stack[len(stack)-1]], stack = top.node, stack[:len(stack)-1]
			}
		}
	}
	return nil
}
