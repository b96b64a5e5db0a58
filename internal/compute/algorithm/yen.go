package algorithm

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/base/parallel"
)

// yenCandidate is a path that shares the first spurIndex edges with the path that it was derived from.
type yenCandidate struct {
	Path
	cost      float64
	spurIndex int
}

// compareCandidates is a total order, so that the result does not depend on the order in which workers finish.
func compareCandidates(a, b yenCandidate) int {
	return cmp.Or(cmp.Compare(a.cost, b.cost), slices.Compare(a.Edges, b.Edges))
}

func (c yenCandidate) getBytes() int64 { return 8*int64(len(c.Nodes)) + 128 }

type yenFinder struct {
	runner *Runner
	target uint32
	k      int
	paths  []yenCandidate

	mutex      sync.Mutex
	candidates []yenCandidate // ascending; at most as many as paths lacks
}

// KShortestPaths returns up to k loopless paths from source to target by ascending cost (Yen 1971, with Lawler's rule that a path
// is varied only from its own deviation). Parallel edges give distinct paths. No weight may be negative or NaN.
// One backward search from target guides all the others, as in A*.
func KShortestPaths(r *Runner, g Graph, source, target uint32, k int) ([]Path, error) {
	guide, err := NewSearch(r, g.In)
	if err != nil {
		return nil, err
	}
	defer guide.Close()
	if guide.Start(target); !guide.runUntil(source, math.Inf(1)) {
		return nil, guide.err
	}
	searches := make([]*Search, r.Workers)
	defer func() {
		for _, search := range searches {
			if search != nil {
				search.Close()
			}
		}
	}()
	f := &yenFinder{runner: r, target: target, k: k}
	for previous, spurEnd := (yenCandidate{Path: Path{Nodes: []uint32{source}}}), 1; len(f.paths) < k; spurEnd = len(previous.Edges) {
		costs := previous.Costs(g.Out)
		err := parallel.For(r.Ctx, r.Workers, spurEnd-previous.spurIndex, func(worker, task int) (err error) {
			if searches[worker] == nil {
				if searches[worker], err = NewSearch(r, g.Out); err != nil {
					return err
				}
				searches[worker].guide = guide
			}
			return f.searchSpur(searches[worker], previous.Path, previous.spurIndex+task, costs[previous.spurIndex+task])
		})
		if err != nil {
			return nil, err
		}
		if len(f.candidates) == 0 {
			break
		}
		previous, f.candidates = f.candidates[0], f.candidates[1:]
		f.paths = append(f.paths, previous)
		r.reportProgress(len(f.paths), k)
	}
	slices.SortFunc(f.paths, compareCandidates) // rounding errors can reorder paths of nearly equal cost
	paths := make([]Path, len(f.paths))
	for i, each := range f.paths {
		paths[i] = each.Path
	}
	return paths, nil
}

// searchSpur adds the best path that follows previous up to spurIndex, at rootCost, and then leaves every known path with that prefix.
func (f *yenFinder) searchSpur(search *Search, previous Path, spurIndex int, rootCost float64) error {
	spurNode := previous.Nodes[spurIndex]
	search.Start(spurNode)
	for _, node := range previous.Nodes[:spurIndex] {
		search.blockNode(node)
	}
	for _, path := range f.paths {
		if len(path.Edges) > spurIndex && slices.Equal(path.Edges[:spurIndex], previous.Edges[:spurIndex]) {
			search.blockedEdges = append(search.blockedEdges, path.Edges[spurIndex])
		}
	}
	if !search.runUntil(f.target, f.getCostBound()-rootCost-search.guide.getLowerBound(spurNode)) {
		return search.err
	}
	spur := search.TracePath(f.target)
	path := Path{slices.Concat(previous.Nodes[:spurIndex], spur.Nodes), slices.Concat(previous.Edges[:spurIndex], spur.Edges)}
	return f.addCandidate(yenCandidate{path, path.Costs(search.adjacency)[len(path.Edges)], spurIndex})
}

// getCostBound returns a cost above which a path cannot be among the k cheapest. It has a margin for rounding errors.
func (f *yenFinder) getCostBound() float64 {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.candidates) < f.k-len(f.paths) {
		return math.Inf(1)
	}
	return f.candidates[len(f.candidates)-1].cost * (1 + 1e-9)
}

func (f *yenFinder) addCandidate(candidate yenCandidate) error {
	if math.IsInf(candidate.cost, 1) {
		return newCostOverflowError(f.runner)
	}
	if err := f.runner.Reserve(candidate.getBytes()); err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	index, _ := slices.BinarySearchFunc(f.candidates, candidate, compareCandidates)
	f.candidates = slices.Insert(f.candidates, index, candidate)
	if last := len(f.candidates) - 1; last >= f.k-len(f.paths) {
		f.runner.release(f.candidates[last].getBytes())
		f.candidates = slices.Delete(f.candidates, last, last+1)
	}
	return nil
}
