package algorithm

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// laneCount is the number of sources of one multi-source search. Their path counts for a node fill one cache line.
const laneCount = 8

// SampleSources returns count nodes, drawn without replacement in proportion to their degree, or all nodes if there are no more.
func SampleSources(r *Runner, a *Adjacency, count int, seed uint64) ([]uint32, error) {
	type candidate struct {
		key  float64
		node uint32
	}
	if err := r.reserve(4*int64(a.NodeCount())+32*int64(min(count, a.NodeCount())), 0); err != nil {
		return nil, err
	}
	nodes := newSequence(a.NodeCount())
	if count >= len(nodes) {
		return nodes, nil
	}
	// The sample is the nodes with the lowest exponential keys (Efraimidis and Spirakis 2006).
	random, bound := rand.New(rand.NewPCG(seed, 0)), math.Inf(1)
	var sample []candidate
	truncate := func() {
		slices.SortFunc(sample, func(a, b candidate) int { return cmp.Compare(a.key, b.key) })
		sample, bound = sample[:count], sample[count-1].key
	}
	for _, node := range nodes {
		if key := random.ExpFloat64() / (float64(a.Degree(node)) + 1e-9); key < bound {
			if sample = append(sample, candidate{key, node}); len(sample) == 2*count {
				truncate()
			}
		}
	}
	truncate()
	for i, c := range sample {
		nodes[i] = c.node
	}
	return nodes[:count], nil
}

// Betweenness returns each node's share of the shortest paths from sources (Brandes 2001), halved if g is undirected.
// Parallel edges are distinct paths. Every weight must be positive.
func Betweenness(r *Runner, g Graph, sources []uint32) ([]float64, error) {
	nodeCount := g.Out.NodeCount()
	// A node is in at most laneCount levels of a search.
	if err := r.reserve(8*int64(nodeCount), (10+16*laneCount)*int64(nodeCount)); err != nil {
		return nil, err
	}
	workers := newWorkerStates(r, func() *brandesWorker {
		return &brandesWorker{
			runner: r, out: g.Out, scores: make([]float64, nodeCount), counts: make([][laneCount]float64, nodeCount),
			masks: make([]struct{ seen, level uint8 }, nodeCount),
		}
	})
	err := r.forEachTask((len(sources)+laneCount-1)/laneCount, func(worker, task int) error {
		batch := sources[task*laneCount : min(len(sources), (task+1)*laneCount)]
		if g.Out.Weights != nil {
			return workers.get(worker).searchWeighted(batch)
		}
		return workers.get(worker).searchUnweighted(batch)
	})
	if err != nil {
		return nil, err
	}
	scores := make([]float64, nodeCount)
	for worker := range workers.all {
		addSlices(scores, worker.scores)
	}
	for node, score := range scores {
		if math.IsNaN(score) || math.IsInf(score, 0) {
			return nil, errs.New(errs.Limit, "%s: two nodes have more than 1e308 shortest paths between them", r.Name)
		}
		if g.IsUndirected() {
			scores[node] /= 2
		}
	}
	return scores, nil
}

// laneVisit is a node of a level, with the sources that reach it at that distance.
type laneVisit struct {
	node  uint32
	lanes uint8
}

type brandesWorker struct {
	runner *Runner
	out    *Adjacency
	scores []float64
	// counts holds, for each source, a node's number of shortest paths; after its backward step, (1 + dependency) / that number.
	counts [][laneCount]float64
	masks  []struct{ seen, level uint8 } // the sources that have reached a node, and those for which it is in the next level
	visits []laneVisit
}

// searchUnweighted runs the breadth-first searches of up to laneCount sources in one pass (Then et al. 2014).
func (w *brandesWorker) searchUnweighted(sources []uint32) error {
	w.visits = w.visits[:0]
	for lane, source := range sources {
		w.visits = append(w.visits, laneVisit{source, 1 << lane})
		w.counts[source][lane], w.masks[source].seen = 1, 1<<lane
	}
	levelStarts := []int{0}
	for start := 0; start < len(w.visits); {
		end := len(w.visits)
		for i := start; i < end; i++ {
			if err := w.runner.pollCanceled(i); err != nil {
				return err
			}
			w.countPaths(w.visits[i])
		}
		for i := end; i < len(w.visits); i++ {
			mask := &w.masks[w.visits[i].node]
			w.visits[i].lanes, mask.seen, mask.level = mask.level, mask.seen|mask.level, 0
		}
		start, levelStarts = end, append(levelStarts, end)
	}
	var deeper []laneVisit
	for level := len(levelStarts) - 2; level >= 0; level-- {
		visits := w.visits[levelStarts[level]:levelStarts[level+1]]
		for i := 0; i < len(visits) && level > 0; i++ {
			if err := w.runner.pollCanceled(levelStarts[level] + i); err != nil {
				return err
			}
			w.addDependencies(visits[i])
		}
		for _, visit := range deeper {
			w.masks[visit.node].level = 0
		}
		for _, visit := range visits {
			w.masks[visit.node].level = visit.lanes
		}
		deeper = visits
	}
	for _, visit := range w.visits {
		w.counts[visit.node], w.masks[visit.node].seen, w.masks[visit.node].level = [laneCount]float64{}, 0, 0
	}
	return nil
}

func (w *brandesWorker) countPaths(visit laneVisit) {
	counts, masks := &w.counts[visit.node], w.masks
	for _, neighbor := range w.out.Neighbors(visit.node) {
		mask := &masks[neighbor]
		lanes := visit.lanes &^ mask.seen
		if lanes == 0 {
			continue
		}
		if mask.level == 0 {
			w.visits = append(w.visits, laneVisit{node: neighbor})
		}
		mask.level |= lanes
		for neighborCounts := &w.counts[neighbor]; lanes != 0; lanes &= lanes - 1 {
			lane := bits.TrailingZeros8(lanes) % laneCount
			neighborCounts[lane] += counts[lane]
		}
	}
}

func (w *brandesWorker) addDependencies(visit laneVisit) {
	var sums [laneCount]float64
	for _, neighbor := range w.out.Neighbors(visit.node) {
		for lanes := visit.lanes & w.masks[neighbor].level; lanes != 0; lanes &= lanes - 1 {
			lane := bits.TrailingZeros8(lanes) % laneCount
			sums[lane] += w.counts[neighbor][lane]
		}
	}
	for counts, lanes := &w.counts[visit.node], visit.lanes; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros8(lanes) % laneCount
		w.scores[visit.node] += counts[lane] * sums[lane]
		counts[lane] = 1/counts[lane] + sums[lane]
	}
}

// searchWeighted runs Dijkstra's algorithm from each source in turn, and uses only the first lane.
func (w *brandesWorker) searchWeighted(sources []uint32) error {
	search, err := NewSearch(w.runner, w.out)
	if err != nil {
		return err
	}
	defer search.Close()
	visitSuccessors := func(node uint32, visit func(successor uint32)) {
		for edge, cost := w.out.Offsets[node], search.Cost(node); edge < w.out.Offsets[node+1]; edge++ {
			// The second test excludes a cycle of weights that are too small to change the cost.
			if neighbor := w.out.Targets[edge]; cost+w.out.Weights[edge] == search.Cost(neighbor) &&
				w.counts[node][1] < w.counts[neighbor][1] {
				visit(neighbor)
			}
		}
	}
	for _, source := range sources {
		w.visits = w.visits[:0]
		search.Start(source)
		for node := search.Next(); node != None; node = search.Next() {
			w.visits = append(w.visits, laneVisit{node: node})
			w.counts[node] = [laneCount]float64{1: float64(len(w.visits))} // the second lane holds the order of settling
		}
		if search.Err() != nil {
			return search.Err()
		}
		w.counts[source][0] = 1
		for _, visit := range w.visits {
			visitSuccessors(visit.node, func(successor uint32) { w.counts[successor][0] += w.counts[visit.node][0] })
		}
		for _, visit := range slices.Backward(w.visits[1:]) {
			sum, count := 0.0, w.counts[visit.node][0]
			visitSuccessors(visit.node, func(successor uint32) { sum += w.counts[successor][0] })
			w.scores[visit.node] += count * sum
			w.counts[visit.node][0] = 1/count + sum
		}
	}
	return nil
}
