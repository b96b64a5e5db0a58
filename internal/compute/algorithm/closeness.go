package algorithm

import (
	"math/bits"
)

type closenessWorker struct {
	distanceSums, sourceCounts []int64
	masks                      []struct{ seen, current, next uint64 }
	frontier, next, reached    []uint32
}

// Closeness returns, for each node that k other nodes reach, k divided by the sum of their distances to it, or 0 if k is 0.
// usesWassermanFaust multiplies that by k/(n-1). It runs 64 breadth-first searches at once (Then et al. 2014).
func Closeness(r *Runner, out *Adjacency, usesWassermanFaust bool) ([]float64, error) {
	nodeCount := out.NodeCount()
	if err := r.reserve(24*int64(nodeCount), 52*int64(nodeCount)); err != nil {
		return nil, err
	}
	workers := newWorkerStates(r, func() *closenessWorker {
		return &closenessWorker{
			distanceSums: make([]int64, nodeCount), sourceCounts: make([]int64, nodeCount),
			masks: make([]struct{ seen, current, next uint64 }, nodeCount),
		}
	})
	err := r.forEachTask((nodeCount+63)/64, func(worker, task int) error {
		return workers.get(worker).search(r, out, uint32(task*64), uint32(min(nodeCount, task*64+64)))
	})
	distanceSums, sourceCounts, scores := make([]int64, nodeCount), make([]int64, nodeCount), make([]float64, nodeCount)
	for worker := range workers.all {
		addSlices(distanceSums, worker.distanceSums)
		addSlices(sourceCounts, worker.sourceCounts)
	}
	for node, sourceCount := range sourceCounts {
		if sourceCount > 0 {
			if scores[node] = float64(sourceCount) / float64(distanceSums[node]); usesWassermanFaust {
				scores[node] *= float64(sourceCount) / float64(nodeCount-1)
			}
		}
	}
	return scores, err
}

// search adds the distances from the sources [first, end).
func (w *closenessWorker) search(r *Runner, out *Adjacency, first, end uint32) error {
	w.frontier = w.frontier[:0]
	for source := first; source < end; source++ {
		w.masks[source].seen, w.masks[source].current = 1<<(source-first), 1<<(source-first)
		w.frontier = append(w.frontier, source)
	}
	w.reached = append(w.reached[:0], w.frontier...)
	for distance, step := int64(1), 0; len(w.frontier) > 0; distance++ {
		w.next = w.next[:0]
		for _, node := range w.frontier {
			step++
			if err := r.pollCanceled(step); err != nil {
				return err
			}
			current := w.masks[node].current
			for _, neighbor := range out.Neighbors(node) {
				if mask := &w.masks[neighbor]; current&^mask.seen != 0 {
					if mask.seen == 0 {
						w.reached = append(w.reached, neighbor)
					}
					if mask.next == 0 {
						w.next = append(w.next, neighbor)
					}
					mask.next, mask.seen = mask.next|current&^mask.seen, mask.seen|current
				}
			}
		}
		for _, node := range w.next {
			mask := &w.masks[node]
			mask.current, mask.next = mask.next, 0
			w.sourceCounts[node] += int64(bits.OnesCount64(mask.current))
			w.distanceSums[node] += int64(bits.OnesCount64(mask.current)) * distance
		}
		w.frontier, w.next = w.next, w.frontier
	}
	for _, node := range w.reached {
		w.masks[node].seen = 0
	}
	return nil
}
