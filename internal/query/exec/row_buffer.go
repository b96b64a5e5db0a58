package exec

import (
	"context"
	"sync"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// rowBuffer stores rows, each with a bucket number. Its last column holds their multiplicities.
type rowBuffer struct {
	mutex             sync.Mutex
	meter             budget.Meter
	columns           vector.Columns
	hasMultiplicities bool
	buckets           alloc.Buffer[uint32] // by row
	// After buildIndex, the rows of bucket k are rows[offsets[k]:offsets[k+1]], in insertion order.
	offsets, rows alloc.Buffer[uint32]

	sources        []*vector.Vector
	multiplicities vector.Vector
}

func (s *rowBuffer) reset(r *queryRun, consumer string) {
	s.release()
	s.meter.Reset(r.memory, consumer)
}

func (s *rowBuffer) release() {
	s.meter.Reset(nil, "")
	s.columns.Release()
	s.buckets.Release()
	s.offsets.Release()
	s.rows.Release()
	s.hasMultiplicities = false
}

// appendRows stores the columns vars of b, with row i in buckets[i]. The caller holds s.mutex.
func (s *rowBuffer) appendRows(b *vector.Batch, vars []ir.Var, buckets []uint32) error {
	n := s.columns.Len + b.Len
	if err := vector.CheckRows(n); err != nil {
		return err
	}
	if err := s.meter.Set(s.columns.Bytes(b.Len) + 3*s.buckets.Bytes(n)); err != nil {
		return err
	}
	s.hasMultiplicities = s.hasMultiplicities || b.Multiplicities != nil
	s.sources = append(appendColumns(b, vars, s.sources[:0]), viewMultiplicities(b, &s.multiplicities))
	copy(s.buckets.Resize(n)[s.columns.Len:], buckets)
	s.columns.Append(s.sources, nil, b.Len)
	return nil
}

// buildIndex groups the rows by bucket, for getBucketRows.
func (s *rowBuffer) buildIndex(ctx context.Context, bucketCount int) error {
	return vector.GroupRows(ctx, s.buckets, s.offsets.Resize(bucketCount+2), s.rows.Resize(len(s.buckets)))
}

func (s *rowBuffer) getBucketRows(k uint32) []uint32 { return s.rows[s.offsets[k]:s.offsets[k+1]] }
