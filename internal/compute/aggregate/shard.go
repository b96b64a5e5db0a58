package aggregate

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const consumer = "Aggregate"

// shard is a set of groups with their states: one worker's, or one partition's. One goroutine writes to it at a time.
type shard struct {
	spec    *Spec
	table   *hashtable.Table  // nil if there are no keys
	packer  *hashtable.Packer // not nil if the keys are packed into one column
	carried vector.Columns
	states  []state
	groups  int
	meter   budget.Meter
	used    bool

	results vector.Vectors
	columns []*vector.Vector // the cached result of finish
}

func newShard(spec *Spec, keys []hashtable.Spec) *shard {
	s := &shard{spec: spec}
	if len(keys) > 0 {
		s.table = hashtable.New(keys)
		s.table.DefersIndex = true
	}
	for i := range spec.Calls {
		created := spec.Calls[i].Func.newState(&spec.Calls[i])
		if p, ok := created.(*percentile); ok {
			p.shareValues(s.states)
		}
		s.states = append(s.states, created)
	}
	return s
}

func (s *shard) reset(memory *budget.Account, estimatedGroups int) {
	s.meter.Reset(memory, consumer)
	if s.table != nil {
		s.table.Reset(memory, consumer, estimatedGroups)
	}
	if !s.used {
		return
	}
	s.used, s.groups, s.columns = false, 0, s.columns[:0]
	s.packer.Release()
	s.carried.Release()
	s.results.Release()
	for _, state := range s.states {
		state.release()
	}
}

// reserveMemory charges the budget for the given number of groups and extraRows more rows.
func (s *shard) reserveMemory(groups, extraRows int) error {
	bytes := s.carried.Bytes(groups - s.groups)
	if s.packer != nil {
		bytes += 8 * int64(groups) * int64(len(s.spec.Keys))
	}
	for _, state := range s.states {
		bytes += state.estimateBytes(groups, extraRows)
	}
	return s.meter.Set(bytes)
}

// findOrCreateGroups returns the group ID of each of n rows, creating the missing groups. It returns nil if there are no keys.
func (s *shard) findOrCreateGroups(n int, keys, carried []*vector.Vector) (groups []uint32, err error) {
	s.used = true
	total := 1
	var newRows []uint32
	if s.table != nil {
		if groups, newRows, err = s.table.Insert(keys, n); err != nil {
			return nil, err
		}
		total = s.table.Len()
	}
	if err := s.reserveMemory(total, n); err != nil {
		return nil, err
	}
	if len(carried) > 0 && s.carried.Len < total {
		s.carried.Append(carried, newRows, total-s.carried.Len)
	}
	if s.groups < total {
		s.groups = total
		for _, state := range s.states {
			state.extend(total)
		}
	}
	return groups, nil
}

// countHeldRows returns the number of input rows that the states of s keep, and must sort or select from to finish.
func (s *shard) countHeldRows() (rowCount int) {
	for _, state := range s.states {
		if holder, ok := state.(interface{ countHeldRows() int }); ok {
			rowCount += holder.countHeldRows()
		}
	}
	return rowCount
}

// seal prepares s to be a merge source, and returns its keys.
func (s *shard) seal(ctx context.Context) ([]*vector.Vector, error) {
	for _, state := range s.states {
		if err := state.seal(ctx); err != nil {
			return nil, err
		}
	}
	if s.table == nil {
		return nil, nil
	}
	return s.table.Keys(), nil
}

// merge adds the groups of source that from lists to s. keys holds the keys of all groups of source.
func (s *shard) merge(source *shard, keys []*vector.Vector, from []uint32, w *worker) error {
	to, err := s.findOrCreateGroups(len(from), w.keys.Gather(keys, from),
		w.carried.Gather(source.carried.Vectors[:len(s.spec.Carried)], from))
	if err != nil {
		return err
	}
	if to == nil {
		to = from
	}
	for i, state := range s.states {
		if err := state.merge(source.states[i], from, to); err != nil {
			return errs.WithPosition(err, s.spec.Calls[i].Pos)
		}
	}
	return s.reserveMemory(s.groups, 0)
}

// finish returns the keys, carried values and results of every group.
func (s *shard) finish(ctx context.Context) ([]*vector.Vector, error) {
	if len(s.columns) > 0 {
		return s.columns, nil
	}
	s.used = true
	columns := s.columns
	if s.table != nil {
		columns = append(columns, s.packer.Unpack(s.table.Keys())...)
	} else if _, err := s.findOrCreateGroups(0, nil, nil); err != nil {
		return nil, err
	}
	for i, v := range s.carried.Vectors.Resize(len(s.spec.Carried)) {
		if s.carried.Len == 0 {
			v.SetConst(s.spec.Carried[i], value.Value{}, s.groups)
		}
		columns = append(columns, v)
	}
	for i, out := range s.results.Resize(len(s.states)) {
		if err := s.states[i].finish(ctx, out, &s.meter); err != nil {
			return nil, errs.WithPosition(err, s.spec.Calls[i].Pos)
		}
		columns = append(columns, out)
	}
	s.columns = columns
	return columns, nil
}
