package algorithm

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/simd"
)

// ModularityOptions configures Louvain and Leiden.
type ModularityOptions struct {
	MaxLevels     int
	MaxIterations int      // of local moving, for each level
	Tolerance     float64  // the gain in modularity below which an iteration or a level is the last
	Gamma         float64  // the resolution; 1 is standard modularity
	Theta         float64  // Leiden: the randomness of the refinement
	Seed          uint64   // Leiden
	Initial       []uint32 // if not nil, each node's first community, which is below the node count
	KeepLevels    bool     // return the communities of every level instead of only the last
}

// Louvain returns each node's community at each level of the Louvain method (Blondel et al. 2008).
// The graph is undirected, and no weight is negative. There is at least one level.
func Louvain(r *Runner, a *Adjacency, options ModularityOptions) ([][]uint32, error) {
	return optimizeModularity(r, a, options, false)
}

// Leiden is Louvain with a refinement before each aggregation (Traag et al. 2019). Every community is connected.
func Leiden(r *Runner, a *Adjacency, options ModularityOptions) ([][]uint32, error) {
	return optimizeModularity(r, a, options, true)
}

// modularityOptimizer holds the current level: a graph whose nodes are sets of the original nodes.
type modularityOptimizer struct {
	ModularityOptions
	runner       *Runner
	accumulators *workerStates[labelAccumulator]
	// penalty is Gamma divided by the total strength. The gain of joining a community is the weight of the edges to it,
	// minus penalty times the strengths of the node and of the community.
	penalty, totalStrength float64

	graph       *compactGraph
	graphBytes  int64
	strengths   []float64 // each node's weighted degree, including the edges inside it, which graph omits
	communities []uint32
}

func optimizeModularity(r *Runner, a *Adjacency, options ModularityOptions, refines bool) ([][]uint32, error) {
	nodeCount := a.NodeCount()
	o, err := newModularityOptimizer(r, a, options)
	if err != nil {
		return nil, err
	}
	var levels [][]uint32
	levelNodes := newSequence(nodeCount) // maps each original node to its node in o.graph
	for level, previousNodeCount := 1, 0; ; level++ {
		gain, err := o.moveNodes()
		if err != nil {
			return nil, err
		}
		// Communities that this level started with can be a local optimum, and still gain from merging once they are single nodes.
		canMerge := len(o.communities) != previousNodeCount && (level > 1 && refines || level == 1 && o.Initial != nil)
		isLast := level >= o.MaxLevels || gain <= o.Tolerance && !canMerge
		previousNodeCount = len(o.communities)
		if !isLast || gain > 0 || level == 1 || refines {
			if levels, err = o.appendLevel(levels, levelNodes, refines, isLast); err != nil {
				return nil, err
			}
		} else if !o.KeepLevels {
			levels = [][]uint32{levelNodes}
		}
		if isLast {
			return levels, nil
		}
		groups := o.communities
		communityCount := renumberLabels(groups)
		if refines {
			if groups, err = o.refineCommunities(communityCount); err != nil {
				return nil, err
			}
		}
		if err := o.aggregateGroups(groups); err != nil {
			return nil, err
		}
		for node, levelNode := range levelNodes {
			levelNodes[node] = groups[levelNode]
		}
		r.reportProgress(level, o.MaxLevels)
	}
}

func newModularityOptimizer(r *Runner, a *Adjacency, options ModularityOptions) (*modularityOptimizer, error) {
	nodeCount := a.NodeCount()
	if err := r.reserve(72*int64(nodeCount), accumulatorNodeBytes*int64(nodeCount)); err != nil {
		return nil, err
	}
	graph, divisor, err := newCompactGraph(r, a)
	if err != nil {
		return nil, err
	}
	o := &modularityOptimizer{
		ModularityOptions: options, runner: r, accumulators: newAccumulators(r, nodeCount), graph: graph,
		communities: newSequence(nodeCount),
	}
	if o.strengths, err = Degrees(r, a); err != nil {
		return nil, err
	}
	for node := range o.strengths {
		o.strengths[node] /= divisor
		o.totalStrength += o.strengths[node]
	}
	if o.totalStrength == 0 {
		o.totalStrength = 1 // no move gains anything, whatever the value
	}
	o.penalty, o.Theta = o.Gamma/o.totalStrength, o.Theta/divisor
	copy(o.communities, options.Initial)
	return o, nil
}

// appendLevel appends the current communities of the original nodes, if the result includes this level.
func (o *modularityOptimizer) appendLevel(levels [][]uint32, levelNodes []uint32, splits, isLast bool) ([][]uint32, error) {
	if !o.KeepLevels && !isLast {
		return levels, nil
	}
	if err := o.runner.reserve(4*int64(len(levelNodes)), 0); err != nil {
		return nil, err
	}
	communities := o.communities
	if splits {
		// Each node of this level is connected, so a community's components here are its components in the original graph.
		parents, g := unionFind(newSequence(len(communities))), &Adjacency{Offsets: o.graph.offsets, Targets: o.graph.targets}
		err := parents.linkEdges(o.runner, g, func(node, edge uint32) bool { return communities[node] == communities[g.Targets[edge]] })
		if err != nil {
			return nil, err
		}
		communities = parents
	}
	level := make([]uint32, len(levelNodes))
	for node, levelNode := range levelNodes {
		level[node] = communities[levelNode]
	}
	return append(levels, level), nil
}

// moveNodes moves each node to the neighboring community that gains the most, until few do. It returns the gain in modularity.
func (o *modularityOptimizer) moveNodes() (float64, error) {
	totals := make([]atomicFloat, len(o.communities)) // the strength of each community
	for node, community := range o.communities {
		totals[community].bits = math.Float64bits(math.Float64frombits(totals[community].bits) + o.strengths[node])
	}
	active := newBitset(len(o.communities))
	simd.Fill(active, ^uint64(0))
	levelGain := 0.0
	for iteration := range o.MaxIterations {
		var gain atomicFloat
		err := o.runner.forEachBlock(o.graph.offsets, func(worker int, first, end uint32) error {
			accumulator, blockGain := o.accumulators.get(worker), 0.0
			for node := first; node < end; node++ {
				if active.has(node) {
					blockGain += o.moveNode(accumulator, totals, node, iteration > 0)
				}
			}
			gain.add(2 * blockGain / o.totalStrength)
			return nil
		})
		if err != nil {
			return 0, err
		}
		// Nearly every node moves in the first iteration, so the second visits all of them.
		if levelGain += gain.load(); iteration > 0 && !collectActivated(o.accumulators, active) || gain.load() <= o.Tolerance {
			break
		}
	}
	return levelGain, nil
}

func (o *modularityOptimizer) moveNode(accumulator *labelAccumulator, totals []atomicFloat, node uint32, activates bool) (gain float64) {
	accumulator.addEdges(o.graph, node, o.communities)
	current, strength := atomic.LoadUint32(&o.communities[node]), o.strengths[node]
	penalty := o.penalty * strength
	currentScore := float64(accumulator.takeSum(current)) - penalty*(totals[current].load()-strength)
	best, bestScore := current, currentScore
	for _, community := range accumulator.labels {
		// The sum bounds the score, which usually avoids the cache miss on the total.
		if sum := float64(accumulator.takeSum(community)); sum > bestScore && sum > 0 {
			if score := sum - penalty*totals[community].load(); score > bestScore {
				best, bestScore = community, score
			}
		}
	}
	if accumulator.labels = accumulator.labels[:0]; best == current {
		return 0
	}
	totals[current].add(-strength)
	totals[best].add(strength)
	atomic.StoreUint32(&o.communities[node], best)
	if activates {
		accumulator.activateNeighbors(o.graph.targets[o.graph.offsets[node]:o.graph.offsets[node+1]], o.communities, best)
	}
	return bestScore - currentScore
}

// renumberLabels replaces labels, which are below len(labels), with consecutive numbers in order of first occurrence.
// It returns the number of distinct labels.
func renumberLabels(labels []uint32) (count int) {
	numbers := slices.Repeat([]uint32{None}, len(labels))
	for i, label := range labels {
		if numbers[label] == None {
			numbers[label] = uint32(count)
			count++
		}
		labels[i] = numbers[label]
	}
	return count
}

// atomicFloat is a float64 that workers update concurrently. Its bits are accessible directly while no worker runs.
type atomicFloat struct{ bits uint64 }

func (f *atomicFloat) load() float64 { return math.Float64frombits(atomic.LoadUint64(&f.bits)) }

func (f *atomicFloat) add(delta float64) {
	for {
		old := atomic.LoadUint64(&f.bits)
		if atomic.CompareAndSwapUint64(&f.bits, old, math.Float64bits(math.Float64frombits(old)+delta)) {
			return
		}
	}
}
