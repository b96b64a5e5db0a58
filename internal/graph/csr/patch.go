package csr

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/quivergraph/quiver/internal/base/parallel"
)

// Change is a small difference between two versions of a set of edges.
type Change struct {
	Rows *RowMap // must be Packed
	// Remaps maps, for each end, every old node position to the new one, or to None to drop its edges. Entries other than None
	// ascend. Nil is the identity.
	Remaps [2][]uint32
	Nodes  [2]int // the new sizes of the node tables
	// Added is in any order. An added edge must have a higher row than any surviving edge parallel to it.
	Added    *Edges
	OneTable bool // both ends are in the same node table
}

// Patch returns a new index with change applied. x must be Complete. It copies the runs between edits, and sorts only the added edges.
func (x *Index) Patch(ctx context.Context, arena *Arena, change *Change) (*Index, error) {
	next := &Index{arena: arena, threads: x.threads, nodes: change.Nodes, sorted: x.sorted}
	var directions [2]*patch
	stats := new(Stats)
	err := parallel.For(ctx, x.threads, len(directions), func(_, near int) error {
		p := &patch{Change: change, near: near, old: x.directions[near].Load().CSR, oldNodes: x.nodes, arena: arena, threads: x.threads}
		directions[near] = p
		if err := p.apply(ctx); err != nil {
			return err
		}
		degrees := stats.getDirections()[near]
		err := degrees.compute(ctx, x.threads, p.out.Offsets)
		p.out.MaxDegree = degrees.Max
		return err
	})
	if err != nil {
		return nil, err
	}
	next.edges = len(directions[0].out.Targets)
	stats.Edges = next.edges
	if err := directions[0].updateStats(ctx, x.Stats(), stats); err != nil {
		return nil, err
	}
	for near, p := range directions {
		next.publish(near, &p.out, NeedRows)
	}
	next.stats.Store(stats)
	return next, nil
}

// patch applies a change to one direction.
type patch struct {
	*Change
	near     int
	old      *CSR
	oldNodes [2]int
	arena    *Arena
	threads  int

	inverseRemaps [2][]uint32 // by end, the inverse of Moves: see findFirstOldNode
	removed       []uint32    // ascending indexes in old
	added         []addition  // in the order of the lists
	runs          []Run       // of indexes, from old to out
	out           CSR
}

type addition struct {
	near, far, row uint32
	index          uint32 // initially its insertion point in old; after computeRuns, its index in out
}

func (p *patch) apply(ctx context.Context) (err error) {
	for end, remap := range p.Remaps {
		p.inverseRemaps[end] = invertRemap(remap, p.Nodes[end])
	}
	if err := p.findRemoved(ctx); err != nil {
		return err
	}
	p.locateAdditions()
	if err := p.shiftOffsets(ctx); err != nil {
		return err
	}
	edges := p.computeRuns()
	if p.out.Targets, err = p.arena.Alloc(edges); err != nil {
		return err
	}
	if !p.rowsStayImplicit() {
		if p.out.Rows, err = p.arena.Alloc(edges); err != nil {
			return err
		}
	}
	if err := forEachRange(ctx, p.threads, edges, p.copyRuns); err != nil {
		return err
	}
	for _, a := range p.added {
		p.out.Targets[a.index] = a.far
		if p.out.Rows != nil {
			p.out.Rows[a.index] = a.row
		}
	}
	return nil
}

func invertRemap(remap []uint32, nodes int) []uint32 {
	if remap == nil {
		return nil
	}
	inverse := make([]uint32, 0, nodes+1)
	for old, position := range remap {
		for position != None && len(inverse) <= int(position) {
			inverse = append(inverse, uint32(old))
		}
	}
	for len(inverse) <= nodes {
		inverse = append(inverse, uint32(len(remap)))
	}
	return inverse
}

// findFirstOldNode returns the first old node at end whose new position is at least position, or the old node count if there is none.
func (p *patch) findFirstOldNode(end int, position uint32) uint32 {
	if p.inverseRemaps[end] == nil {
		return min(position, uint32(p.oldNodes[end]))
	}
	return p.inverseRemaps[end][position]
}

func (p *patch) findRemoved(ctx context.Context) error {
	var finders []func(indexes []uint32, from int, buffer []uint32) []uint32
	if p.Rows.Dropped() > 0 {
		rows := newRowColumn(p.old.Rows, p.old.FirstRow)
		finders = append(finders, func(indexes []uint32, from int, buffer []uint32) []uint32 {
			return p.Rows.appendDropped(indexes, from, rows(from, buffer))
		})
	}
	for end, nodes := range map[int]column{p.near: newNearColumn(p.old.Offsets), 1 - p.near: newStoredColumn(p.old.Targets)} {
		if remap := p.Remaps[end]; slices.Contains(remap, None) {
			finders = append(finders, func(indexes []uint32, from int, buffer []uint32) []uint32 {
				for i, node := range nodes(from, buffer) {
					if remap[node] == None {
						indexes = append(indexes, uint32(from+i))
					}
				}
				return indexes
			})
		}
	}
	if len(finders) == 0 {
		return nil
	}
	found := make([][]uint32, countTasks(len(p.old.Targets)))
	err := forEachRange(ctx, p.threads, len(p.old.Targets), func(task, from, to int) {
		var buffer [blockSize]uint32
		for ; from < to; from += blockSize {
			for _, find := range finders {
				found[task] = find(found[task], from, buffer[:min(blockSize, to-from)])
			}
		}
		slices.Sort(found[task])
		found[task] = slices.Compact(found[task])
	})
	p.removed = slices.Concat(found...)
	return err
}

// locateAdditions sorts the additions, and finds where each goes in the old lists.
func (p *patch) locateAdditions() {
	far := 1 - p.near
	p.added = make([]addition, p.Added.Len())
	for i := range p.added {
		a := &p.added[i]
		a.near, a.far, a.row = p.Added.Ends[p.near][i], p.Added.Ends[far][i], p.Added.FirstRow+uint32(i)
		if p.Added.Rows != nil {
			a.row = p.Added.Rows[i]
		}
	}
	slices.SortFunc(p.added, func(a, b addition) int {
		if a.near != b.near {
			return cmp.Compare(a.near, b.near)
		}
		return cmp.Compare(uint64(a.far)<<32|uint64(a.row), uint64(b.far)<<32|uint64(b.row))
	})
	for i := range p.added {
		a := &p.added[i]
		old := p.findFirstOldNode(p.near, a.near)
		if a.index = p.old.Offsets[old]; old != p.findFirstOldNode(p.near, a.near+1) { // the node had a list
			a.index = p.old.lowerBound(old, p.findFirstOldNode(far, a.far+1))
		}
	}
}

// shiftOffsets moves the start of each list by the edits before it.
func (p *patch) shiftOffsets(ctx context.Context) (err error) {
	if p.out.Offsets, err = p.arena.Alloc(p.Nodes[p.near] + 1); err != nil {
		return err
	}
	return forEachRange(ctx, p.threads, len(p.out.Offsets), func(_, from, to int) {
		removed, _ := slices.BinarySearch(p.removed, p.old.Offsets[p.findFirstOldNode(p.near, uint32(from))])
		added := sort.Search(len(p.added), func(i int) bool { return int(p.added[i].near) >= from })
		for node := from; node < to; node++ {
			start := p.old.Offsets[p.findFirstOldNode(p.near, uint32(node))]
			for removed < len(p.removed) && p.removed[removed] < start {
				removed++
			}
			for added < len(p.added) && int(p.added[added].near) < node {
				added++
			}
			p.out.Offsets[node] = start + uint32(added-removed)
		}
	})
}

// computeRuns finds the runs between edits, assigns the additions their indexes, and returns the number of edges.
func (p *patch) computeRuns() int {
	p.runs = make([]Run, 0, len(p.removed)+len(p.added)+1)
	from, to, removed := 0, 0, p.removed
	copyUpTo := func(end int) {
		if end > from {
			p.runs = append(p.runs, Run{from, to, end - from})
			to += end - from
		}
		from = end
	}
	advance := func(end int) {
		for ; len(removed) > 0 && int(removed[0]) < end; removed = removed[1:] {
			copyUpTo(int(removed[0]))
			from++
		}
		copyUpTo(end)
	}
	for i := range p.added {
		advance(int(p.added[i].index))
		p.added[i].index = uint32(to)
		to++
	}
	advance(len(p.old.Targets))
	return to
}

// rowsStayImplicit reports whether each edge's row is still its index plus a constant, and if so sets FirstRow.
func (p *patch) rowsStayImplicit() bool {
	if p.old.Rows != nil {
		return false
	}
	var first uint32
	if len(p.runs) > 0 {
		first = p.Rows.MapRow(p.old.Row(uint32(p.runs[0].From))) - uint32(p.runs[0].To)
	} else if len(p.added) > 0 {
		first = p.added[0].row
	}
	// A run's rows were consecutive and all stay, so they still are.
	if slices.ContainsFunc(p.runs, func(r Run) bool { return p.Rows.MapRow(p.old.Row(uint32(r.From))) != first+uint32(r.To) }) ||
		slices.ContainsFunc(p.added, func(a addition) bool { return a.row != first+a.index }) {
		return false
	}
	p.out.FirstRow = first
	return true
}

// copyRuns fills indexes [from, to) of p.out, except for the additions.
func (p *patch) copyRuns(_, from, to int) {
	remap := p.Remaps[1-p.near]
	first := sort.Search(len(p.runs), func(i int) bool { return p.runs[i].To+p.runs[i].Len > from })
	for _, run := range p.runs[first:] {
		start, end := max(from, run.To), min(to, run.To+run.Len)
		if start >= to {
			break
		}
		old := run.From + start - run.To
		if targets := p.out.Targets[start:end]; remap == nil {
			copy(targets, p.old.Targets[old:])
		} else {
			for i, target := range p.old.Targets[old:][:len(targets)] {
				targets[i] = remap[target]
			}
		}
		switch {
		case p.out.Rows == nil:
		case p.old.Rows == nil:
			fillSequence(p.out.Rows[start:end], p.Rows.MapRow(p.old.Row(uint32(old))))
		default:
			p.Rows.renumber(p.out.Rows[start:end], p.old.Rows[old:][:end-start])
		}
	}
}

// updateStats sets the parallel-edge and self-loop statistics of s from old, examining only what the patch may have changed.
func (p *patch) updateStats(ctx context.Context, old, s *Stats) (err error) {
	parallel := old.Out.Parallel
	if parallel && len(p.removed) > 0 {
		if parallel, err = p.out.hasParallel(ctx, p.threads); err != nil {
			return err
		}
	}
	var candidates []uint32
	for _, a := range p.added {
		parallel = parallel || a.index > p.out.Offsets[a.near] && p.out.Targets[a.index-1] == a.far
		if p.OneTable && a.near == a.far {
			candidates = append(candidates, a.near)
		}
	}
	s.Out.Parallel, s.In.Parallel = parallel, parallel
	for _, node := range old.LoopNodes {
		if remap := p.Remaps[p.near]; remap != nil {
			node = remap[node]
		}
		if node != None {
			candidates = append(candidates, node)
		}
	}
	slices.Sort(candidates)
	for _, node := range slices.Compact(candidates) {
		if from, to := p.out.FindEdgeRange(node, node); to > from {
			s.Loops, s.LoopNodes = s.Loops+int(to-from), append(s.LoopNodes, node)
		}
	}
	return nil
}
