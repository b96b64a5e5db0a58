package graph

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// ElementID returns an identifier of a node or relationship that is independent of row order, and so stable across refreshes.
//
// A node's is its table and key, as in Person:7, or its table and position if the key is null. A hidden key is hashed.
// A relationship's is its table, its nodes, and its rank among parallel edges, as in KNOWS(Person:7,Person:9,0).
func (r *Reader) ElementID(entity value.Value) (string, error) {
	if _, _, err := r.Snapshot.locateEntity(entity); err != nil {
		return "", err
	}
	if entity.Kind() == value.Rel {
		return r.formatRelElementID(entity.Rel())
	}
	return r.formatNodeElementID(entity.Node())
}

func (r *Reader) formatNodeElementID(node uint32) (string, error) {
	t := r.Snapshot.TableOf(node)
	key, err := r.readValue(t.getKeyColumn(), node-t.Base)
	if err != nil {
		return "", err
	}
	id, err := r.appendNodeID(append(make([]byte, 0, 64), value.QuoteName(t.Name)...), t, node-t.Base, key)
	return string(id), err
}

// appendNodeID appends the part of a node's element ID that follows the name of its table t.
func (r *Reader) appendNodeID(b []byte, t *NodeTable, position uint32, key value.Value) ([]byte, error) {
	switch {
	case key.IsNull():
		return strconv.AppendUint(append(b, '#'), uint64(position), 10), nil
	case t.Key == "":
		return r.appendHiddenKey(append(b, '@'), t, key)
	}
	return key.AppendLiteral(append(b, ':')), nil
}

// appendHiddenKey appends a salted hash of key. An unsalted hash would let anyone confirm a guessed key, and a random salt
// would give each process different IDs for the same files. So the salt is a hash of the table's first keys, which are
// hidden too. It is computed once, and survives refreshes.
func (r *Reader) appendHiddenKey(b []byte, t *NodeTable, key value.Value) ([]byte, error) {
	const saltKeyCount, digestBytes = 256, 16
	salt := t.elementIDSalt.Peek()
	if salt == nil {
		var err error
		salt, err = t.elementIDSalt.Get(r.Ctx, func() (*[sha256.Size]byte, error) {
			var keys vector.Vector
			if err := t.getKeyColumn().Slice(r.Lease, 0, min(int(t.Count), saltKeyCount), &keys); err != nil {
				return nil, err
			}
			text := []byte(t.Name)
			for i := range keys.Len {
				text = keys.Value(i).AppendLiteral(append(text, ','))
			}
			return new(sha256.Sum256(text)), nil
		})
		if err != nil {
			return nil, err
		}
	}
	start := len(b)
	b = key.AppendLiteral(append(b, salt[:]...))
	digest := sha256.Sum256(b[start:])
	return hex.AppendEncode(b[:start], digest[:digestBytes]), nil
}

func appendRelID(b []byte, table, from, to string, rank int) []byte {
	b = append(append(append(b, table...), '('), from...)
	b = append(append(append(b, ','), to...), ',')
	return append(strconv.AppendInt(b, int64(rank), 10), ')')
}

// findPartition returns the edge partition of t that connects the tables of the nodes from and to.
func (s *Snapshot) findPartition(t *RelTable, from, to uint32) *EdgePartition {
	if len(t.Partitions) == 1 {
		return t.Partitions[0]
	}
	fromTable, toTable := s.TableOf(from), s.TableOf(to)
	return t.Partitions[slices.IndexFunc(t.Partitions, func(partition *EdgePartition) bool {
		return partition.From == fromTable && partition.To == toTable
	})]
}

func (r *Reader) formatRelElementID(rel int64) (string, error) {
	from, to, err := r.Ends(rel)
	if err != nil {
		return "", err
	}
	var ends [2]string
	for i, node := range [2]uint32{from, to} {
		if ends[i], err = r.formatNodeElementID(node); err != nil {
			return "", err
		}
	}
	tableName := virtualRelType
	if id, _ := value.SplitRelID(rel); !IsVirtualRel(rel) {
		tableName = value.QuoteName(r.Snapshot.Rels[id].Name)
	}
	rank, err := r.getParallelEdgeRank(rel, from, to)
	return string(appendRelID(make([]byte, 0, 96), tableName, ends[0], ends[1], rank)), err
}

// getParallelEdgeRank counts the earlier rows of the table of rel that also lead from the node from to the node to.
func (r *Reader) getParallelEdgeRank(rel int64, from, to uint32) (int, error) {
	if IsVirtualRel(rel) {
		return virtualRelRank, nil
	}
	id, row := value.SplitRelID(rel)
	partition := r.Snapshot.findPartition(r.Snapshot.Rels[id], from, to)
	stats, err := partition.Stats(r.Ctx)
	if err != nil || !stats.Out.Parallel {
		return 0, err
	}
	lists, err := partition.Adjacency(r, false, NeedRows)
	if err != nil {
		return 0, err
	}
	c := lists[0]
	first, end := c.FindEdgeRange(from-partition.From.Base, to-partition.To.Base)
	if c.Rows == nil {
		return int(row - c.Row(first)), nil
	}
	rank, _ := slices.BinarySearch(c.Rows[first:end], row)
	return rank, nil
}

// ElementIDEncoder computes the ElementID of a vector of nodes or relationships. It is not safe for concurrent use.
type ElementIDEncoder struct {
	// Ends holds the ElementIDs of the start and end nodes of the latest relationships.
	Ends [2]*vector.Vector

	entity value.Type
	tables []string // quoted table names, filled on first use
	keys   *Fetcher // for nodes

	endEncoders   [2]*ElementIDEncoder // for relationships
	endNodes      [2]vector.Vector
	indexes, rows []uint32
	edges         Edges

	text           []byte
	ids, flat, out vector.Vector
}

// NewElementIDEncoder returns an encoder for entities of a node or relationship type.
func (s *Snapshot) NewElementIDEncoder(entity value.Type) *ElementIDEncoder {
	e := &ElementIDEncoder{entity: entity, tables: make([]string, max(len(s.Nodes), len(s.Rels)))}
	if entity.Kind == value.Rel {
		ends := [2]value.Type{value.Of(value.Node), value.Of(value.Node)}
		for _, id := range entity.Tables {
			for _, partition := range s.Rels[id].Partitions {
				ends[0].Tables = ends[0].Tables.Union(value.Tables{partition.From.ID})
				ends[1].Tables = ends[1].Tables.Union(value.Tables{partition.To.ID})
			}
		}
		if len(entity.Tables) == len(s.Rels) { // the type of a path's relationships, of which a virtual one can join any nodes
			ends[0].Tables, ends[1].Tables = s.allNodes, s.allNodes
		}
		e.endEncoders = [2]*ElementIDEncoder{s.NewElementIDEncoder(ends[0]), s.NewElementIDEncoder(ends[1])}
		return e
	}
	e.keys = &Fetcher{snapshot: s, entity: entity, columns: make([]*source.Column, len(s.Nodes))}
	for _, id := range entity.Tables {
		e.keys.columns[id] = s.Nodes[id].getKeyColumn()
		e.keys.result = value.Unify(e.keys.result, e.keys.columns[id].Type)
	}
	return e
}

// Encode returns Strings, null for a null entity. The vector is valid until the next call.
func (e *ElementIDEncoder) Encode(r *Reader, ids *vector.Vector) (_ *vector.Vector, err error) {
	ids = ids.As(e.entity, &e.ids).Flatten(&e.flat)
	offsets := make([]int64, ids.Len+1)
	if e.text = e.text[:0]; e.keys != nil {
		err = e.encodeNodeIDs(r, ids, offsets[1:])
	} else {
		err = e.encodeRelIDs(r, ids, offsets[1:])
	}
	e.out = vector.Vector{PhysicalType: vector.Strings, Len: ids.Len, Nulls: ids.Nulls,
		Texts: &vector.Texts{Offsets: offsets, Bytes: slices.Clone(e.text)}}
	return &e.out, err
}

func (e *ElementIDEncoder) getQuotedName(table int, name string) string {
	if e.tables[table] == "" {
		e.tables[table] = value.QuoteName(name)
	}
	return e.tables[table]
}

func (e *ElementIDEncoder) encodeNodeIDs(r *Reader, nodes *vector.Vector, ends []int64) error {
	defer e.keys.Release()
	keys, err := e.keys.Fetch(r, nodes)
	if err != nil {
		return err
	}
	var t *NodeTable
	for i, node := range nodes.IDs[:len(ends)] {
		if !nodes.IsNull(i) {
			if t == nil || node-t.Base >= t.Count {
				t = r.Snapshot.TableOf(node)
			}
			e.text = append(e.text, e.getQuotedName(t.ID, t.Name)...)
			if e.text, err = r.appendNodeID(e.text, t, node-t.Base, keys.Value(i)); err != nil {
				return err
			}
		}
		ends[i] = int64(len(e.text))
	}
	return nil
}

func (e *ElementIDEncoder) encodeRelIDs(r *Reader, rels *vector.Vector, ends []int64) error {
	err := e.findEndNodes(r, rels)
	for side := 0; side < len(e.Ends) && err == nil; side++ {
		e.Ends[side], err = e.endEncoders[side].Encode(r, &e.endNodes[side])
	}
	for i := 0; i < len(ends) && err == nil; i++ {
		if !rels.IsNull(i) {
			rel, tableName := rels.Ints[i], virtualRelType
			if id, _ := value.SplitRelID(rel); !IsVirtualRel(rel) {
				tableName = e.getQuotedName(id, r.Snapshot.Rels[id].Name)
			}
			var rank int
			rank, err = r.getParallelEdgeRank(rel, e.endNodes[0].IDs[i], e.endNodes[1].IDs[i])
			e.text = appendRelID(e.text, tableName, e.Ends[0].Str(i), e.Ends[1].Str(i), rank)
		}
		ends[i] = int64(len(e.text))
	}
	return err
}

// findEndNodes fills e.endNodes with the start and end nodes of rels, one table at a time.
func (e *ElementIDEncoder) findEndNodes(r *Reader, rels *vector.Vector) error {
	for side := range e.endNodes {
		e.endNodes[side].Reset(vector.Nodes, rels.Len)
		e.endNodes[side].InheritNulls(rels)
	}
	present := make([]bool, len(r.Snapshot.Rels))
	for i, id := range rels.Ints[:rels.Len] {
		switch table, _ := value.SplitRelID(id); {
		case rels.IsNull(i):
		case IsVirtualRel(id):
			e.endNodes[0].IDs[i], e.endNodes[1].IDs[i] = getVirtualEnds(id)
		default:
			present[table] = true
		}
	}
	for table := range present {
		if !present[table] {
			continue
		}
		e.indexes, e.rows = e.indexes[:0], e.rows[:0]
		for i, id := range rels.Ints[:rels.Len] {
			if tableID, row := value.SplitRelID(id); tableID == table && !rels.IsNull(i) {
				e.indexes, e.rows = append(e.indexes, uint32(i)), append(e.rows, row)
			}
		}
		if err := r.Snapshot.Rels[table].ResolveEndpoints(r, e.rows, &e.edges); err != nil {
			return err
		}
		for i, index := range e.indexes {
			e.endNodes[0].IDs[index], e.endNodes[1].IDs[index] = e.edges.From[i], e.edges.To[i]
		}
	}
	return nil
}
