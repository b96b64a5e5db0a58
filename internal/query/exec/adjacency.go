package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// adjacency is one CSR of a route, with the table offsets that hot loops need.
type adjacency struct {
	graph.CSR
	sourceBase, sourceCount uint32 // the first node ID and the size of the source table
	targetBase              uint32 // the first node ID of the target table
	firstRelID              int64  // the ID of the relationship table's first row
	skipLoops               bool

	adaptive *adaptiveRoute // nil unless a subset may still replace the CSR
	// If hasRowSpan is set, the hop's predicates reject every edge outside the rowCount rows from firstRow.
	hasRowSpan         bool
	firstRow, rowCount uint32
}

// getEdgeRange returns the range of a.Targets that holds the edges of node id. It is empty for a node of another table.
func (a *adjacency) getEdgeRange(id uint32) (from, to uint32) {
	if p := id - a.sourceBase; p < a.sourceCount {
		return a.Offsets[p], a.Offsets[p+1]
	}
	return 0, 0
}

// findEdges returns the range of a.Targets that holds the edges from source to target.
func (a *adjacency) findEdges(source, target uint32) (from, to uint32) {
	if a.skipLoops && source == target {
		return 0, 0
	}
	return a.findEdgesWithLoops(source, target)
}

// findEdgesWithLoops is findEdges that ignores skipLoops.
func (a *adjacency) findEdgesWithLoops(source, target uint32) (from, to uint32) {
	from, to = a.getEdgeRange(source)
	first, end := simd.FindEqualRange(a.Targets[from:to], target-a.targetBase)
	return from + uint32(first), from + uint32(end)
}

// countSelfLoops returns the number of edges from node id to itself.
func (a *adjacency) countSelfLoops(id uint32) int64 {
	from, to := a.findEdgesWithLoops(id, id)
	return int64(to - from)
}

// nodeIDs is a list of node IDs. If isSequential, each is one more than its predecessor.
type nodeIDs struct {
	ids          []uint32
	isSequential bool
}

func (n nodeIDs) slice(from, to int) nodeIDs { return nodeIDs{n.ids[from:to], n.isSequential} }

// getContiguousOffsets returns the CSR offsets of n if it is sequential and within the source table, and otherwise nil.
func (a *adjacency) getContiguousOffsets(n nodeIDs) []uint32 {
	if n.isSequential && n.ids[0]-a.sourceBase < a.sourceCount && n.ids[len(n.ids)-1]-a.sourceBase < a.sourceCount {
		return a.Offsets[n.ids[0]-a.sourceBase:][:len(n.ids)+1]
	}
	return nil
}

// isOutsideTable reports whether n is sequential and has no node of the source table.
func (a *adjacency) isOutsideTable(n nodeIDs) bool {
	return n.isSequential && (n.ids[len(n.ids)-1] < a.sourceBase || n.ids[0] >= a.sourceBase+a.sourceCount)
}

// minPrefetchEdges is the edge count above which a CSR is unlikely to fit in the CPU cache.
const minPrefetchEdges = 1 << 18

// getEdgeRanges returns the edge range of each node of n, or nil if no node has an edge.
// It loads all offsets before any is used, so that their cache misses overlap.
func (a *adjacency) getEdgeRanges(n nodeIDs, scratch *[]uint32) (from, to []uint32) {
	if offsets := a.getContiguousOffsets(n); offsets != nil {
		return offsets[:len(n.ids)], offsets[1:]
	}
	if a.isOutsideTable(n) {
		return nil, nil
	}
	*scratch = vector.Grow(*scratch, 2*len(n.ids))
	from, to = (*scratch)[:len(n.ids)], (*scratch)[len(n.ids):][:len(n.ids)]
	offsets, source, count, anyEdges := a.Offsets, a.sourceBase, a.sourceCount, uint32(0)
	for i, id := range n.ids {
		var first, end uint32
		if p := id - source; p < count {
			first, end = offsets[p], offsets[p+1]
		}
		nonEmptyMask := uint32((int64(first) - int64(end)) >> 63) // an empty range becomes [0, 0), which is in the CPU cache
		from[i], to[i], anyEdges = first&nonEmptyMask, end&nonEmptyMask, anyEdges|nonEmptyMask
	}
	if anyEdges == 0 {
		return nil, nil
	}
	if len(a.Targets) > minPrefetchEdges && len(from) > 1 {
		simd.Prefetch(a.Targets, from)
	}
	return from, to
}

// addDegrees adds the degree of each node of n to sums. It counts self-loops even if skipLoops is set.
func (a *adjacency) addDegrees(n nodeIDs, sums []int64) {
	if offsets := a.getContiguousOffsets(n); offsets != nil {
		simd.AddListLengths(sums, offsets)
	} else if !a.isOutsideTable(n) {
		offsets, source, count, sums := a.Offsets, a.sourceBase, a.sourceCount, sums[:len(n.ids)]
		for i, id := range n.ids {
			if p := id - source; p < count {
				sums[i] += int64(offsets[p+1] - offsets[p])
			}
		}
	}
}

func (a *adjacency) getRelID(edge uint32) int64 {
	if a.Rows == nil {
		return a.firstRelID + int64(a.FirstRow+edge)
	}
	return a.firstRelID + int64(a.Rows[edge])
}

func (a *adjacency) getRelIDs(edges []uint32, relIDs []int64) {
	relIDs, rows, base := relIDs[:len(edges)], a.Rows, a.firstRelID
	if rows == nil {
		base += int64(a.FirstRow)
		for i, edge := range edges {
			relIDs[i] = base + int64(edge)
		}
		return
	}
	for i, edge := range edges {
		relIDs[i] = base + int64(rows[edge])
	}
}

// adjacencySet holds the CSRs of a traversal's routes, loaded once for each run.
type adjacencySet struct {
	routes           []plan.Route
	need             graph.Need
	loadedGeneration uint64
	partitions       []adjacency
	// isFunctional means that no node has more than one edge.
	isFunctional bool
	// isPartial means that partitions are valid only for the nodes of the last call of loadLists.
	isPartial bool

	subsetLayout   csr.Layout      // what the operator requires of the CSR of a subset
	adaptiveRoutes []adaptiveRoute // by route; nil if none is adaptive
	reducedCount   int             // the number of routes that traverse their subset
}

func newAdjacencySet(routes []plan.Route, relIDs bool) adjacencySet {
	if relIDs {
		return adjacencySet{routes: routes, need: graph.NeedRows}
	}
	return adjacencySet{routes: routes, need: graph.NeedTargets}
}

func (a *adjacencySet) load(r *queryRun) error {
	if a.loadedGeneration == r.generation || a.isPartial {
		return nil
	}
	return a.loadLists(r, nil)
}

// loadLists is load for an operator that calls it for each batch, and reads only the lists of nodes. Nil means all nodes.
func (a *adjacencySet) loadLists(r *queryRun, nodes []uint32) error {
	if a.loadedGeneration == r.generation {
		return nil
	}
	a.partitions, a.isFunctional, a.isPartial, a.reducedCount = a.partitions[:0], true, false, 0
	for i, route := range a.routes {
		parts, err := a.loadRoute(r, route, nodes)
		if err != nil {
			return err
		}
		source := route.Source()
		for _, part := range parts {
			hasSameSource := slices.ContainsFunc(a.partitions, func(other adjacency) bool { return other.sourceBase == source.Base })
			a.isFunctional = a.isFunctional && part.MaxDegree <= 1 && !hasSameSource && !route.SkipLoops
			a.partitions = append(a.partitions, adjacency{
				CSR: *part, sourceBase: source.Base, sourceCount: source.Count, targetBase: route.Target().Base,
				firstRelID: value.RelID(route.Partition.Rel.ID, 0), skipLoops: route.SkipLoops, adaptive: a.resetAdaptiveRoute(r, i),
			})
		}
	}
	if !a.isPartial {
		a.loadedGeneration = r.generation
	}
	return nil
}

func (a *adjacencySet) loadRoute(r *queryRun, route plan.Route, nodes []uint32) ([]*graph.CSR, error) {
	if route.IsReduced() {
		a.reducedCount++
		reduced, err := getRunState[edgeSubset](r, route.Subset).getCSR(r, route, a.subsetLayout)
		if reduced == nil {
			return nil, err
		}
		return []*graph.CSR{reduced}, nil
	}
	need := a.need
	if route.SkipLoops {
		need = max(need, graph.NeedTargets)
	}
	if nodes == nil {
		return route.Partition.Adjacency(r.reader, route.Reverse, need)
	}
	parts, isComplete, err := route.Partition.LookUpAdjacency(r.reader, route.Reverse, need, nodes)
	a.isPartial = a.isPartial || !isComplete
	return parts, err
}

// sumDegrees returns the total degree of ids, including any self-loops that are to be skipped.
func (a *adjacencySet) sumDegrees(ids ...uint32) (edges int) {
	for i := range a.partitions {
		edges += a.partitions[i].sumDegrees(ids)
	}
	return edges
}

func (a *adjacency) sumDegrees(ids []uint32) (edges int) {
	for _, id := range ids {
		from, to := a.getEdgeRange(id)
		edges += int(to - from)
	}
	return edges
}

// findSingleEdges sets targets[i], and rels[i] unless rels is nil, for each node of n that has an edge, and returns their number.
// It leaves the other elements unchanged. No node may have two edges.
func (a *adjacency) findSingleEdges(n nodeIDs, targets []uint32, rels []int64) (foundCount int) {
	list, sourceBase, targetBase := a.Targets, a.sourceBase, a.targetBase
	targets = targets[:len(n.ids)]
	switch allHaveEdge := len(list) == int(a.sourceCount); {
	case a.isOutsideTable(n):
	case allHaveEdge && rels == nil && a.getContiguousOffsets(n) != nil:
		simd.AddScalar(targets, list[n.ids[0]-sourceBase:][:len(targets)], targetBase)
		return len(targets)
	case allHaveEdge:
		for i, id := range n.ids {
			if p := uint(id - sourceBase); p < uint(len(list)) {
				targets[i] = list[p] + targetBase
				if foundCount++; rels != nil {
					rels[i] = a.getRelID(uint32(p))
				}
			}
		}
	case rels == nil:
		for i, id := range n.ids {
			from, to := a.getEdgeRange(id)
			hasEdgeMask := from - to // all bits set if the node has an edge, else zero
			targets[i] ^= (targets[i] ^ (list[from&hasEdgeMask] + targetBase)) & hasEdgeMask
			foundCount += int(to - from)
		}
	default:
		for i, id := range n.ids {
			if from, to := a.getEdgeRange(id); from < to {
				targets[i], rels[i] = list[from]+targetBase, a.getRelID(from)
				foundCount++
			}
		}
	}
	return foundCount
}

// followSingleEdges sets targets[i] to the only neighbor of node i of n, or to vector.NoRow, and returns how many nodes have one.
// It requires isFunctional.
func (a *adjacencySet) followSingleEdges(n nodeIDs, targets []uint32, rels []int64) (foundCount int) {
	vector.Fill(targets, vector.NoRow)
	for k := 0; k < len(a.partitions) && foundCount < len(targets); k++ {
		foundCount += a.partitions[k].findSingleEdges(n, targets, rels)
	}
	return foundCount
}
