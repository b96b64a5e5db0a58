package source

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// batchSegment is an Arrow batch in memory.
type batchSegment struct {
	batch arrow.RecordBatch
	id    string // empty for the caller's own batch, whose arrays are identified by address
}

func (s batchSegment) RowCount() int { return int(s.batch.NumRows()) }

func (s batchSegment) AppendID(id []byte, field int) []byte {
	if s.id == "" {
		return fmt.Appendf(id, "%p", s.batch.Column(field))
	}
	return fmt.Append(id, s.id, "/", field)
}

func (s batchSegment) EstimateSize(field int) int64 {
	return max(arrowconv.EstimateSize(s.batch.Column(field)), 1)
}

// Read returns a slice that holds no reference of its own: the table retains the batch for as long as it is read.
func (s batchSegment) Read(_ context.Context, _ *segment.Cursor, field, from, to int) (arrow.Array, error) {
	return array.MakeFromData(newUnownedView(s.batch.Column(field).Data(), from, to)), nil
}

// newUnownedView returns rows [from, to) of data over buffers without reference counts, so it needs no Release.
func newUnownedView(data arrow.ArrayData, from, to int) *array.Data {
	buffers := make([]*memory.Buffer, len(data.Buffers()))
	for i, buffer := range data.Buffers() {
		if buffer != nil {
			buffers[i] = memory.NewBufferBytes(buffer.Bytes())
		}
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = newUnownedView(child, 0, child.Len())
	}
	nulls := array.UnknownNullCount
	if data.NullN() == 0 {
		nulls = 0
	}
	result := array.NewData(data.DataType(), to-from, buffers, children, nulls, data.Offset()+from)
	if dictionary, ok := data.Dictionary().(*array.Data); ok && dictionary != nil {
		result.SetDictionary(newUnownedView(dictionary, 0, dictionary.Len()))
	}
	return result
}

// Bounds reports only whether a uint64 column fits in an Int.
func (s batchSegment) Bounds(field int) (low, high value.Value) {
	numbers, ok := s.batch.Column(field).(*array.Uint64)
	if !ok {
		return low, high
	}
	for i, u := range numbers.Uint64Values() {
		if u > math.MaxInt64 && numbers.IsValid(i) {
			return low, high
		}
	}
	return value.OfInt(0), value.OfInt(math.MaxInt64)
}

// openBatches retains the caller's batches as one input.
func openBatches(spec Spec) (*input, error) {
	batches := slices.Clone(spec.Arrow)
	in := &input{File: &segment.File{Schema: spec.Schema, InMemory: true}}
	key := []byte(spec.Schema.String())
	for i, batch := range batches {
		if batch == nil || !haveSameColumns(batch.Schema(), spec.Schema) {
			return nil, errs.New(errs.Config, "%s: batch %d does not have the table's schema", getDisplayName(spec), i)
		}
		key = fmt.Appendf(key, " %p", batch)
		in.Segments = append(in.Segments, batchSegment{batch: batch})
	}
	for _, batch := range batches {
		batch.Retain()
	}
	in.key = string(key)
	in.Close = func() {
		for _, batch := range batches {
			batch.Release()
		}
	}
	return in.retain(), nil
}

func haveSameColumns(a, b *arrow.Schema) bool {
	return a == b || slices.EqualFunc(a.Fields(), b.Fields(), func(x, y arrow.Field) bool {
		return x.Name == y.Name && arrow.TypeEqual(x.Type, y.Type)
	})
}
