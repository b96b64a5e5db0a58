package csr

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

// blockSize is the number of computed values buffered at once, chosen to fit the L1 cache.
const blockSize = 2048

// forEachRange calls visit in parallel for ranges of taskSize that cover [0, n).
func forEachRange(ctx context.Context, threads, n int, visit func(task, from, to int)) error {
	return parallel.For(ctx, threads, countTasks(n), func(_, task int) error {
		visit(task, task*taskSize, min(n, (task+1)*taskSize))
		return nil
	})
}

func countTasks(n int) int { return (n + taskSize - 1) / taskSize }

// forEachPart divides [0, n) into parts, one per worker, and calls visit for the ranges of each part in ascending order.
func forEachPart(ctx context.Context, parts, n int, visit func(part, from, to int)) error {
	return parallel.For(ctx, parts, parts, func(_, part int) error {
		end := n * (part + 1) / parts
		for from := n * part / parts; from < end; from += taskSize {
			if err := errs.CheckCanceled(ctx); err != nil {
				return err
			}
			visit(part, from, min(end, from+taskSize))
		}
		return nil
	})
}

// computePartCount limits the workers of a counting sort, so that their histograms take at most four bytes per edge.
func (x *Index) computePartCount(edges, nodes int) int {
	return max(1, min(x.threads, edges/taskSize, edges/(nodes+1)))
}

// computeHistograms counts each value of key>>shift, which is less than nodes, in each part of keys.
func (x *Index) computeHistograms(ctx context.Context, keys []uint32, shift, nodes, parts int) ([][]uint32, error) {
	counts := make([][]uint32, parts)
	for part := range counts {
		var err error
		if counts[part], err = x.arena.Alloc(nodes + 1); err != nil {
			return nil, err
		}
	}
	err := forEachRange(ctx, x.threads, nodes+1, func(_, from, to int) {
		for _, count := range counts {
			clear(count[from:to])
		}
	})
	if err != nil {
		return nil, err
	}
	return counts, forEachPart(ctx, parts, len(keys), func(part, from, to int) {
		count := counts[part]
		for _, key := range keys[from:to] {
			count[key>>(shift&31)]++
		}
	})
}

// computeOffsets returns a CSR that has only its offsets.
func (x *Index) computeOffsets(ctx context.Context, keys []uint32, nodes int) (*CSR, error) {
	counts, err := x.computeHistograms(ctx, keys, 0, nodes, x.computePartCount(len(keys), nodes))
	if err != nil {
		return nil, err
	}
	offsets := counts[0]
	var total, maxDegree uint32
	err = forEachRange(ctx, 1, nodes+1, func(_, from, to int) {
		degrees := offsets[from:to]
		for _, count := range counts[1:] {
			for i, n := range count[from:to] {
				degrees[i] += n
			}
		}
		sum, rangeMax := total, maxDegree
		for i, degree := range degrees {
			degrees[i] = sum
			sum += degree
			rangeMax = max(rangeMax, degree)
		}
		total, maxDegree = sum, rangeMax
	})
	return &CSR{Offsets: offsets, MaxDegree: int(maxDegree)}, err
}

// computeCursors returns, for each part of keys, its first write index in each node's list.
func (x *Index) computeCursors(ctx context.Context, keys []uint32, shift int, offsets []uint32) ([][]uint32, error) {
	nodes := len(offsets) - 1
	parts := x.computePartCount(len(keys), nodes)
	if parts == 1 {
		cursor, err := x.arena.Alloc(nodes + 1)
		if err != nil {
			return nil, err
		}
		return [][]uint32{cursor}, forEachRange(ctx, x.threads, nodes, func(_, from, to int) { copy(cursor[from:to], offsets[from:]) })
	}
	counts, err := x.computeHistograms(ctx, keys, shift, nodes, parts)
	if err != nil {
		return nil, err
	}
	return counts, forEachRange(ctx, x.threads, nodes, func(_, from, to int) {
		for node := from; node < to; node++ {
			index := offsets[node]
			for _, count := range counts {
				count[node], index = index, index+count[node]
			}
		}
	})
}

// scatter is a stable counting sort by keys into the offsets of counted. Each list ascends if targets ascends.
func (x *Index) scatter(ctx context.Context, counted *CSR, keys []uint32, targets, rows column, need Need) (c *CSR, err error) {
	c = &CSR{Offsets: counted.Offsets, MaxDegree: counted.MaxDegree}
	if c.Targets, err = x.arena.Alloc(len(keys)); err != nil {
		return nil, err
	}
	payloads := []payload{{targets, c.Targets}}
	if need == NeedRows {
		if c.Rows, err = x.arena.Alloc(len(keys)); err != nil {
			return nil, err
		}
		payloads = append(payloads, payload{rows, c.Rows})
	}
	if b := x.newBucketSorter(keys, c.Offsets); b != nil {
		return c, b.scatter(ctx, keys, payloads)
	}
	cursors, err := x.computeCursors(ctx, keys, 0, c.Offsets)
	if err != nil {
		return nil, err
	}
	return c, scatterPayloads(ctx, cursors, keys, 0, payloads, nil)
}

// payload is a per-edge column that a counting sort permutes into out.
type payload struct {
	values column
	out    []uint32
}

// scatterPayloads writes each edge's payloads at the cursor of key>>shift. Each part of keys has its own cursors. If
// lowBits is not nil, it receives the bits that were shifted out.
func scatterPayloads(ctx context.Context, cursors [][]uint32, keys []uint32, shift int, payloads []payload, lowBits []uint16) error {
	buffers := make([][2][blockSize]uint32, len(cursors))
	return forEachPart(ctx, len(cursors), len(keys), func(part, from, to int) {
		for buffer := &buffers[part]; from < to; from += blockSize {
			n := min(blockSize, to-from)
			destinations := buffer[0][:n]
			advanceCursors(cursors[part], keys[from:from+n], shift, destinations)
			for _, l := range payloads {
				scatterValues(l.out, destinations, l.values(from, buffer[1][:n]))
			}
			if lowBits != nil {
				mask := uint32(1)<<shift - 1
				for i, key := range keys[from : from+n] {
					lowBits[destinations[i]] = uint16(key & mask)
				}
			}
		}
	})
}

func advanceCursors[K uint16 | uint32](cursor []uint32, keys []K, shift int, destinations []uint32) {
	destinations = destinations[:len(keys)]
	for i, key := range keys {
		index := &cursor[uint32(key)>>(shift&31)]
		destinations[i] = *index
		*index++
	}
}

func scatterValues(out, destinations, values []uint32) {
	values = values[:len(destinations)]
	for i, index := range destinations {
		out[index] = values[i]
	}
}
