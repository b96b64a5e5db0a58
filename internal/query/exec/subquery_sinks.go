package exec

import "github.com/quivergraph/quiver/internal/types/vector"

// countSink counts a subquery's rows for each outer row.
type countSink struct {
	*operatorBase
	counts       []int64
	isActive     bool
	matchedCount int // the number of outer rows that have a match, if existsOnly
	// existsOnly lets the subquery stop once every outer row has a match.
	existsOnly bool
	scratch    []uint32
}

type countSinkProvider interface{ getCountSink() *countSink }

func (c *countSink) getCountSink() *countSink { return c }

func (c *countSink) activate() {
	if !c.isActive {
		c.counts = vector.Grow(c.counts, c.input.Len)
		clear(c.counts)
		c.isActive, c.matchedCount = true, 0
	}
}

func (c *countSink) push(b *vector.Batch) error {
	c.activate()
	counts, outerRowIDs := c.counts, c.getOuterRowIDs(b, &c.scratch)
	if c.existsOnly {
		for _, outerRowID := range outerRowIDs {
			c.matchedCount += int(1 - counts[outerRowID])
			counts[outerRowID] = 1
		}
		if c.matchedCount == len(counts) {
			c.stopUpTo(c.stepIndex)
		}
		return nil
	}
	if b.Multiplicities == nil {
		for _, outerRowID := range outerRowIDs {
			counts[outerRowID]++
		}
		return nil
	}
	var signBits int64
	for i, outerRowID := range outerRowIDs {
		counts[outerRowID] += b.Multiplicities[i]
		signBits |= counts[outerRowID]
	}
	if signBits < 0 {
		return newCountOverflowError()
	}
	return nil
}

// mergeCounts returns the sum of all workers' counts after the pipeline has run, and resets their sinks.
func (p *pipeline) mergeCounts() ([]int64, error) {
	getSink := func(wp *workerPipeline) *countSink {
		return wp.operators[len(wp.operators)-1].(countSinkProvider).getCountSink()
	}
	total := getSink(p.workerPipelines[p.owner.id])
	total.activate()
	total.isActive = false
	for _, wp := range p.workerPipelines {
		if wp == nil || !getSink(wp).isActive {
			continue
		}
		getSink(wp).isActive = false
		for i, count := range getSink(wp).counts {
			if total.counts[i] += count; total.counts[i] < 0 {
				return nil, newCountOverflowError()
			}
		}
	}
	return total.counts, nil
}

// collectSink buffers a subquery's rows, with the outer row ID as their bucket.
type collectSink struct {
	*operatorBase
	buffer  *rowBuffer
	scratch []uint32
}

func (c *collectSink) push(b *vector.Batch) error {
	c.buffer.mutex.Lock()
	defer c.buffer.mutex.Unlock()
	return c.buffer.appendRows(b, c.plan.Out, c.getOuterRowIDs(b, &c.scratch))
}

// getExistsSink returns this worker's sink, if the pipeline is an existence test; or nil.
func (s *operatorBase) getExistsSink() *countSink {
	if sink, ok := s.operators[len(s.operators)-1].(*countSink); ok && sink.existsOnly && s.plan.OuterRowID != 0 {
		return sink
	}
	return nil
}

// hasMatch reports whether the sink, which may be nil, has received a match for the outer row of the given row of b.
func (c *countSink) hasMatch(b *vector.Batch, row int) bool {
	return c != nil && c.isActive && c.counts[b.Cols[c.plan.OuterRowID].Value(row).Node()] > 0
}
