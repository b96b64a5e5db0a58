package algorithm

import (
	"sync/atomic"
)

// minCompactNodeCount is the size from which float64 messages no longer fit in the processor's cache.
var minCompactNodeCount = 1 << 16

// PageRankOptions configures PageRank.
type PageRankOptions struct {
	DampingFactor float64
	MaxIterations int // the first iteration only sends, so there is one update fewer
	Tolerance     float64
	// Biases, if not nil, personalizes the ranking: each node starts at its bias times 1-DampingFactor.
	Biases map[uint32]float64
}

// PageRank returns unnormalized scores. Each update adds the damped increments that a node receives, and a node forwards its
// increment only if that exceeds Tolerance. Weights that are not positive are ignored.
func PageRank(r *Runner, g Graph, options PageRankOptions) ([]float64, error) {
	// Without biases every score is at least 1-DampingFactor, so the rounding error of the compact kernel is relative to it.
	if g.In.Weights == nil && options.Biases == nil && g.In.NodeCount() >= minCompactNodeCount {
		return iteratePageRank(r, g, options, sumMessagesByPrefix)
	}
	return iteratePageRank(r, g, options, sumMessages)
}

// sumKernel sets sums[i] to the sum of the messages that node first+i receives.
type sumKernel[T float32 | float64] func(in *Adjacency, messages []T, first uint32, sums []float64)

func iteratePageRank[T float32 | float64](r *Runner, g Graph, options PageRankOptions, sum sumKernel[T]) ([]float64, error) {
	nodeCount := g.In.NodeCount()
	factors, err := Degrees(r, g.Out)
	if err != nil {
		return nil, err
	}
	if err := r.reserve(24*int64(nodeCount), 8*int64(blockCost)); err != nil {
		return nil, err
	}
	scores, messages, nextMessages := make([]float64, nodeCount), make([]T, nodeCount), make([]T, nodeCount)
	for node, bias := range options.Biases {
		scores[node] = bias * (1 - options.DampingFactor)
	}
	for node, degree := range factors {
		if degree > 0 {
			factors[node] = options.DampingFactor / degree
		}
		if options.Biases == nil {
			scores[node] = 1 - options.DampingFactor
		}
		messages[node] = T(scores[node] * factors[node])
	}
	buffers := newWorkerStates(r, func() *[]float64 { return new(make([]float64, min(nodeCount, blockCost))) })
	for iteration := 1; iteration < options.MaxIterations; iteration++ {
		var isActive atomic.Bool
		err := r.forEachBlock(g.In.Offsets, func(worker int, first, end uint32) error {
			increments := (*buffers.get(worker))[:end-first]
			sum(g.In, messages, first, increments)
			blockScores, blockFactors, blockMessages := scores[first:end], factors[first:end], nextMessages[first:end]
			activeCount := 0
			for i, increment := range increments {
				sends := boolToInt(increment > options.Tolerance)
				blockScores[i] += increment
				blockMessages[i] = T(increment * blockFactors[i] * float64(sends))
				activeCount += sends
			}
			if activeCount > 0 {
				isActive.Store(true)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if !isActive.Load() {
			break
		}
		messages, nextMessages = nextMessages, messages
		r.reportProgress(iteration, options.MaxIterations)
	}
	return scores, nil
}

func sumMessages(in *Adjacency, messages []float64, first uint32, sums []float64) {
	for i := range sums {
		sum := 0.0
		for edge := in.Offsets[first+uint32(i)]; edge < in.Offsets[first+uint32(i)+1]; edge++ {
			if weight := in.Weight(edge); weight > 0 {
				sum += weight * messages[in.Targets[edge]]
			}
		}
		sums[i] = sum
	}
}

// sumMessagesByPrefix computes prefix sums over windows of edges, and subtracts them at the list boundaries.
// A loop per list would mispredict its exit for every node, which also stops the cache misses from overlapping.
func sumMessagesByPrefix(in *Adjacency, messages []float32, first uint32, sums []float64) {
	const windowSize = 1024
	var prefixes [windowSize + 1]float64
	ends := in.Offsets[first+1:][:len(sums)]
	node, previous := 0, 0.0 // previous is the prefix at the start of node's list, relative to the window
	for start := in.Offsets[first]; node < len(sums); {
		length := min(windowSize, ends[len(ends)-1]-start)
		computePrefixSums(prefixes[1:], in.Targets[start:start+length], messages)
		for ; node < len(sums) && ends[node]-start <= length; node++ {
			prefix := prefixes[ends[node]-start]
			sums[node], previous = prefix-previous, prefix
		}
		previous -= prefixes[length]
		start += length
	}
}

func computePrefixSums(prefixes []float64, sources []uint32, messages []float32) {
	sum := 0.0
	for ; len(sources) >= 4 && len(prefixes) >= 4; sources, prefixes = sources[4:], prefixes[4:] {
		// Only the last addition is on the loop's dependency chain.
		a := float64(messages[sources[0]])
		b := a + float64(messages[sources[1]])
		c := b + float64(messages[sources[2]])
		d := c + float64(messages[sources[3]])
		prefixes[0], prefixes[1], prefixes[2] = sum+a, sum+b, sum+c
		sum += d
		prefixes[3] = sum
	}
	for i, source := range sources {
		sum += float64(messages[source])
		prefixes[i] = sum
	}
}
