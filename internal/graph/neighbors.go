package graph

import "github.com/quivergraph/quiver/internal/types/value"

// adjacencyList is the edges of one node in one direction of a partition.
type adjacencyList struct {
	partition  *EdgePartition
	csr        *CSR
	position   uint32 // the node's, in its table
	first, end uint32 // the range of its edges in csr
	far        *NodeTable
	skipLoops  bool // the self-loops are in the outgoing list too
}

func (r *Reader) visitAdjacencyLists(node uint32, need Need, accept func(relType string, isIncoming bool) bool,
	visit func(adjacencyList)) error {
	table := r.Snapshot.TableOf(node)
	for _, p := range r.Snapshot.Partitions {
		for side, near := range [...]*NodeTable{p.From, p.To} {
			isIncoming := side == 1
			if near != table || !p.Rel.HasRowTypes() && !accept(p.Rel.Type, isIncoming) {
				continue
			}
			if p.Rel.HasRowTypes() {
				need = NeedRows
			}
			lists, err := p.Adjacency(r, isIncoming, need)
			if err != nil {
				return err
			}
			for _, csr := range lists {
				position, far, mayLoop := node-table.Base, [...]*NodeTable{p.To, p.From}[side], isIncoming && p.From == p.To
				first, end := csr.Offsets[position], csr.Offsets[position+1]
				if !p.Rel.HasRowTypes() {
					visit(adjacencyList{p, csr, position, first, end, far, mayLoop && accept(p.Rel.Type, false)})
					continue
				}
				for i := first; i < end; i++ { // each edge is a list of its own
					relType := p.Rel.TypeAt(csr.Row(i))
					if accept(relType, isIncoming) && (!mayLoop || csr.Targets[i] != position || !accept(relType, false)) {
						visit(adjacencyList{p, csr, position, i, i + 1, far, false})
					}
				}
			}
		}
	}
	return nil
}

// Degree counts the relationships of node whose type and direction accept selects. A self-loop counts once.
func (r *Reader) Degree(node uint32, accept func(relType string, isIncoming bool) bool) (degree int64, err error) {
	err = r.visitAdjacencyLists(node, NeedTargets, accept, func(list adjacencyList) {
		degree += int64(list.end - list.first)
		if list.skipLoops {
			from, to := list.csr.FindEdgeRange(list.position, list.position)
			degree -= int64(to - from)
		}
	})
	return degree, err
}

// VisitNeighbors calls visit with each relationship that Degree counts, and the node at its other end.
func (r *Reader) VisitNeighbors(node uint32, accept func(relType string, isIncoming bool) bool,
	visit func(rel int64, neighbor uint32)) error {
	return r.visitAdjacencyLists(node, NeedRows, accept, func(list adjacencyList) {
		for i := list.first; i < list.end; i++ {
			if target := list.csr.Targets[i]; !list.skipLoops || target != list.position {
				visit(value.RelID(list.partition.Rel.ID, list.csr.Row(i)), list.far.Base+target)
			}
		}
	})
}
