package exec

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// encode outputs the dictionary code of a property.
type encode struct {
	*operatorBase
	op    *plan.DictionaryEncode
	index *source.Index
	ids   []uint32
	codes vector.Vector
}

func (o *encode) push(b *vector.Batch) (err error) {
	if o.index == nil {
		if o.index, err = o.op.Column.Index(o.run.reader.Lease, true); err != nil {
			return err
		}
	}
	o.codes.Reset(vector.Ints, b.Len)
	codes, base, out, nullCode := o.index.Codes, o.op.FirstNode, o.codes.Ints, int64(o.index.GetNullCode())
	for i, id := range flattenIDs(b.Cols[o.op.Element], &o.ids) {
		if out[i] = nullCode; uint(id-base) < uint(len(codes)) {
			out[i] = int64(codes[id-base])
		}
	}
	if o.op.KeepsNulls && slices.Contains(out, nullCode) {
		simd.MarkInRange(o.codes.MakeNulls(), out, nullCode, 0)
	}
	o.passThrough(b)
	o.out.Cols[o.op.Var] = &o.codes
	return o.emitBatch()
}

func (o *encode) release() { o.index = nil }
