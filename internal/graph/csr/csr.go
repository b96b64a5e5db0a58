// Package csr builds compressed sparse row (CSR) adjacency indexes from edge lists, and patches them when their tables change.
package csr

import (
	"math"
	"slices"
)

// None is the null position.
const None = math.MaxUint32

// taskSize is the number of edges per parallel task, and between two cancellation checks.
const taskSize = 1 << 16

// CSR holds the adjacency lists of one direction: for each near (source) node, its far (target) nodes. It is immutable.
type CSR struct {
	// Offsets has one more entry than there are near nodes: node n's edges are Offsets[n] to Offsets[n+1].
	Offsets []uint32
	// Targets holds the far nodes' positions in their table. Each list ascends; parallel edges are in row order.
	Targets []uint32
	// Rows holds the edges' rows. Under NeedRows, nil means that the row is FirstRow plus the index in Targets.
	Rows      []uint32
	FirstRow  uint32
	MaxDegree int
}

// Need specifies which arrays of a CSR the caller reads. Each level includes the preceding ones.
type Need uint8

// The levels of Need.
const (
	NeedOffsets Need = iota
	NeedTargets
	NeedRows
)

// Row returns the table row of the edge at an index of Targets.
func (c *CSR) Row(index uint32) uint32 {
	if c.Rows == nil {
		return c.FirstRow + index
	}
	return c.Rows[index]
}

// FindEdgeRange returns the range of indexes in Targets that holds the edges from near to far.
func (c *CSR) FindEdgeRange(near, far uint32) (from, to uint32) {
	return c.lowerBound(near, far), c.lowerBound(near, far+1)
}

// lowerBound returns the index of near's first edge whose target is at least far.
func (c *CSR) lowerBound(near, far uint32) uint32 {
	i, _ := slices.BinarySearch(c.Targets[c.Offsets[near]:c.Offsets[near+1]], far)
	return c.Offsets[near] + uint32(i)
}

// Edges is a list of edges, as positions in the node tables at their two ends.
type Edges struct {
	Ends     [2][]uint32 // from and to
	Rows     []uint32    // nil if the rows are consecutive from FirstRow
	FirstRow uint32
}

// Len returns the number of edges.
func (e *Edges) Len() int { return len(e.Ends[0]) }

// column returns one value per edge for edges [from, from+len(buffer)), either stored or computed into buffer.
type column func(from int, buffer []uint32) []uint32

func newStoredColumn(values []uint32) column {
	return func(from int, buffer []uint32) []uint32 { return values[from : from+len(buffer)] }
}

func newRowColumn(rows []uint32, first uint32) column {
	if rows != nil {
		return newStoredColumn(rows)
	}
	return func(from int, buffer []uint32) []uint32 {
		fillSequence(buffer, first+uint32(from))
		return buffer
	}
}

// newNearColumn expands offsets into the near node of each edge.
func newNearColumn(offsets []uint32) column {
	return func(from int, buffer []uint32) []uint32 {
		next, _ := slices.BinarySearch(offsets, uint32(from)+1)
		// A prefix sum over list-start marks avoids a branch that depends on list length.
		clear(buffer)
		for _, offset := range offsets[next:] {
			i := int(offset) - from
			if i >= len(buffer) {
				break
			}
			buffer[i]++
		}
		node := uint32(next - 1)
		for i, starts := range buffer {
			node += starts
			buffer[i] = node
		}
		return buffer
	}
}

func fillSequence(out []uint32, first uint32) {
	for i := range out {
		out[i] = first + uint32(i)
	}
}
