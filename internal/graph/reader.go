package graph

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/graph/csr"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Reader is the access of one query execution to a snapshot, shared by its workers. The caller keeps the snapshot retained.
type Reader struct {
	Snapshot *Snapshot
	Ctx      context.Context
	Memory   *budget.Account
	Lease    *source.Lease

	joins parallel.Once[[]parallel.Once[edgeIndex]] // by table, for those that are not Indexed

	arenaMutex sync.Mutex
	arenas     []*csr.Arena
}

// NewReader returns a reader that charges its allocations to memory.
func (s *Snapshot) NewReader(ctx context.Context, memory *budget.Account) *Reader {
	return &Reader{Snapshot: s, Ctx: ctx, Memory: memory, Lease: source.NewLease(ctx, memory)}
}

// NodeCount is Snapshot.NodeCount.
func (r *Reader) NodeCount() uint32 { return r.Snapshot.NodeCount() }

// Close frees the reader's memory. All workers must have stopped.
func (r *Reader) Close() {
	if joins := r.joins.Peek(); joins != nil {
		for i := range *joins {
			if x := (*joins)[i].Peek(); x != nil {
				x.close()
			}
		}
	}
	for _, arena := range r.arenas {
		arena.Close()
	}
	r.Lease.Close()
}

// NewArena returns a pooled arena that is charged to r.Memory under the name consumer. Its arrays are invalid after r.Close.
func (r *Reader) NewArena(consumer string) *csr.Arena {
	r.arenaMutex.Lock()
	defer r.arenaMutex.Unlock()
	r.arenas = append(r.arenas, &csr.Arena{Memory: r.Memory, Consumer: consumer, Pooled: true})
	return r.arenas[len(r.arenas)-1]
}

// getJoinIndex returns an index of t that is private to the reader, building it on first use.
func (r *Reader) getJoinIndex(t *RelTable) (*edgeIndex, error) {
	joins, err := r.joins.Get(r.Ctx, func() (*[]parallel.Once[edgeIndex], error) {
		return new(make([]parallel.Once[edgeIndex], len(r.Snapshot.Rels))), nil
	})
	if err != nil {
		return nil, err
	}
	return (*joins)[t.ID].Get(r.Ctx, func() (*edgeIndex, error) {
		resolver, err := t.newResolver(r.Ctx, r.Memory)
		if err != nil {
			return nil, err
		}
		resolver.lease = r.Lease
		return resolver.resolveAndIndex(r.Ctx, "")
	})
}

// rowScratch is the scratch space for reading one row.
type rowScratch struct {
	row   [1]uint32
	cell  vector.Vector
	edges Edges
}

var rowScratchPool = sync.Pool{New: func() any { return new(rowScratch) }}

func (s *rowScratch) release() {
	s.cell.Release()
	s.edges.keys.Release()
	rowScratchPool.Put(s)
}

func (r *Reader) readValue(c *source.Column, row uint32) (value.Value, error) {
	s := rowScratchPool.Get().(*rowScratch)
	defer s.release()
	s.row[0] = row
	if err := c.Take(r.Lease, s.row[:], 0, &s.cell); err != nil {
		return value.Value{}, err
	}
	return s.cell.Value(0), nil
}

// locateEntity returns the table and row of a node or relationship.
func (s *Snapshot) locateEntity(entity value.Value) (*table, uint32, error) {
	switch entity.Kind() {
	case value.Node:
		t := s.TableOf(entity.Node())
		return &t.table, entity.Node() - t.Base, nil
	case value.Rel:
		if IsVirtualRel(entity.Rel()) {
			return new(table), 0, nil
		}
		id, row := value.SplitRelID(entity.Rel())
		return &s.Rels[id].table, row, nil
	}
	return nil, 0, errs.New(errs.Type, "expected a node or a relationship, but got %s", entity.Kind())
}

// Labels returns a node's labels. The caller must not change the list.
func (r *Reader) Labels(node uint32) ([]string, error) {
	t := r.Snapshot.TableOf(node)
	return t.LabelsAt(node - t.Base), nil
}

// RelType returns a relationship's type.
func (r *Reader) RelType(rel int64) string {
	if IsVirtualRel(rel) {
		return virtualRelType
	}
	id, row := value.SplitRelID(rel)
	return r.Snapshot.Rels[id].TypeAt(row)
}

// Ends returns the start and end nodes of rel. RelTable.ResolveEndpoints is the batch version.
func (r *Reader) Ends(rel int64) (from, to uint32, err error) {
	if IsVirtualRel(rel) {
		from, to = getVirtualEnds(rel)
		return from, to, nil
	}
	s := rowScratchPool.Get().(*rowScratch)
	defer s.release()
	id, row := value.SplitRelID(rel)
	s.row[0] = row
	if err := r.Snapshot.Rels[id].ResolveEndpoints(r, s.row[:], &s.edges); err != nil {
		return 0, 0, err
	}
	return s.edges.From[0], s.edges.To[0], nil
}

// Property returns a property of a node or relationship, or null if its table has none of that name.
func (r *Reader) Property(entity value.Value, name string) (value.Value, error) {
	t, row, err := r.Snapshot.locateEntity(entity)
	if err != nil || t.Property(name) == nil {
		return value.Value{}, err
	}
	return r.readValue(t.Property(name), row)
}

// Properties returns a map of the properties of a node or relationship that are not null.
func (r *Reader) Properties(entity value.Value) (value.Value, error) {
	t, row, err := r.Snapshot.locateEntity(entity)
	if err != nil {
		return value.Value{}, err
	}
	columns := slices.SortedFunc(slices.Values(t.properties), func(a, b *source.Column) int { return strings.Compare(a.Name, b.Name) })
	keys, values := make([]string, 0, len(columns)), make([]value.Value, 0, len(columns))
	for _, c := range columns {
		v, err := r.readValue(c, row)
		if err != nil {
			return value.Value{}, err
		}
		if !v.IsNull() {
			keys, values = append(keys, c.Name), append(values, v)
		}
	}
	return value.OfMap(keys, values), nil
}
