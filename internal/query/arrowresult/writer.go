package arrowresult

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Writer turns vectors into record batches. It serves one worker at a time.
type Writer struct {
	schema    *arrow.Schema
	columns   []*columnWriter
	arrays    []arrow.Array
	batch     batchState
	converter *Converter
}

// NewWriter returns a writer of batches with the schema that Schema returned for these types.
func NewWriter(g *graph.Snapshot, schema *arrow.Schema, types []value.Type) *Writer {
	w := &Writer{schema: schema, columns: make([]*columnWriter, len(types)), arrays: make([]arrow.Array, len(types))}
	for i, t := range types {
		w.columns[i] = newColumnWriter(g, t)
		w.columns[i].arrowType = schema.Field(i).Type // an equal type, but the batch's check is quicker on the same one
	}
	return w
}

// Write copies the first n rows of columns into a batch, which outlives the vectors and the snapshot.
// Its buffers come from mem, or from Go's heap if mem is nil.
func (w *Writer) Write(r *graph.Reader, mem memory.Allocator, columns []*vector.Vector, n int) (arrow.RecordBatch, error) {
	b := &w.batch
	b.begin(r, mem)
	defer w.end()
	for i, c := range w.columns {
		data := b.writeColumn(c, columns[i], n)
		if b.err != nil {
			return nil, b.err
		}
		w.arrays[i] = array.MakeFromData(data)
	}
	batch := array.NewRecordBatch(w.schema, w.arrays, int64(n))
	switch {
	case w.converter != nil:
		return &deferredBatch{RecordBatch: batch, converter: w.converter, leaves: b.leaves}, nil
	case b.integerIDs != nil:
		return &batchWithIntegerIDs{batch, b.integerIDs}, nil
	}
	return batch, nil
}

func (w *Writer) end() {
	for _, a := range w.arrays {
		if a != nil && w.batch.mem != nil {
			a.Release()
		}
	}
	clear(w.arrays)
	w.batch.end()
}

const (
	maxSlabBufferBytes = 256     // a buffer up to this size is allocated from a shared slab
	slabSize           = 4096    // in bytes
	chargeStepBytes    = 1 << 20 // the budget is charged in steps of this size, so a small batch never accesses it
)

// batchState is the state of one Write. After its first error every step does nothing, and returns nil.
type batchState struct {
	reader *graph.Reader
	mem    memory.Allocator // nil for Go's heap, where nothing needs counting or releasing
	err    error

	references                   []interface{ Release() } // the references that this Write must release
	requestedBytes, chargedBytes int64

	// A small batch would spend most of its time allocating, so its buffers and headers come from slabs.
	// Headers point to buffers, so each batch has its own, as many as the last one used.
	slab                      []byte
	headers                   []memory.Buffer
	pointers                  []*memory.Buffer
	usedHeaders, usedPointers int

	encoder    arrowext.Encoder
	leaves     [][]value.Value  // see deferredBatch
	integerIDs map[string]int64 // see GetIntegerIDs
}

func (b *batchState) begin(r *graph.Reader, mem memory.Allocator) {
	if _, onHeap := mem.(*memory.GoAllocator); onHeap {
		mem = nil
	}
	b.reader, b.mem, b.err = r, mem, nil
	b.headers, b.pointers = make([]memory.Buffer, b.usedHeaders), make([]*memory.Buffer, b.usedPointers)
	b.usedHeaders, b.usedPointers = 0, 0
}

func (b *batchState) end() {
	for _, reference := range b.references {
		reference.Release()
	}
	clear(b.references)
	if b.chargedBytes > 0 {
		b.reader.Memory.Shrink(b.chargedBytes)
	}
	if cap(b.encoder.Text) > chargeStepBytes {
		b.encoder.Text = nil
	}
	b.references, b.requestedBytes, b.chargedBytes = b.references[:0], 0, 0
	b.reader, b.mem, b.headers, b.pointers, b.encoder.Graph, b.leaves, b.integerIDs = nil, nil, nil, nil, nil, nil, nil
}

// recordError records the first error, and reports whether there is none.
func (b *batchState) recordError(err error) bool {
	if b.err == nil {
		b.err = err
	}
	return b.err == nil
}

// reserve accounts for memory that is about to be allocated, and checks for cancellation.
func (b *batchState) reserve(bytes int64) error {
	b.requestedBytes += bytes
	unchargedBytes := b.requestedBytes - b.chargedBytes
	if unchargedBytes >= chargeStepBytes && b.recordError(errs.CheckCanceled(b.reader.Ctx)) &&
		b.recordError(b.reader.Memory.Grow(unchargedBytes, "a batch of the result")) {
		b.chargedBytes += unchargedBytes
	}
	return b.err
}

// writeColumn copies the first n rows of any vector of c's type.
func (b *batchState) writeColumn(c *columnWriter, v *vector.Vector, n int) arrow.ArrayData {
	if b.err != nil {
		return nil
	}
	if v.Const && n > 1 || v.PhysicalType != vector.PhysicalTypeOf(c.valueType) {
		if c.flat == nil {
			c.flat = new(vector.Vector)
		}
		defer c.flat.Release()
		v = v.As(c.valueType, new(vector.Vector)).Flatten(c.flat)
	}
	return c.write(c, b, v, n)
}

// allocate returns a buffer of n zero elements, or nil if the batch has failed.
func allocate[T any](b *batchState, n int) (*memory.Buffer, []T) {
	size := n * int(unsafe.Sizeof(*new(T)))
	if b.reserve(int64(size)) != nil {
		return nil, nil
	}
	var buffer *memory.Buffer
	if b.mem != nil && size > 0 {
		buffer = memory.NewBufferWithAllocator(b.mem.Allocate(size), b.mem)
		b.references = append(b.references, buffer)
		clear(buffer.Bytes())
	} else {
		b.usedHeaders++
		buffer = &takeFromSlab(&b.headers, 1, 16)[0]
		// Rounding up keeps every buffer aligned for the widest element.
		if padded := (size + 15) &^ 15; size <= maxSlabBufferBytes {
			buffer.Reset(takeFromSlab(&b.slab, padded, slabSize)[:size])
		} else {
			buffer.Reset(make([]byte, padded)[:size])
		}
	}
	return buffer, unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(buffer.Bytes()))), n)
}

// takeFromSlab takes n elements from a slab, first replacing it with one of the given size if it has too few.
func takeFromSlab[T any](slab *[]T, n, size int) []T {
	if len(*slab) < n {
		*slab = make([]T, size)
	}
	taken := (*slab)[:n:n]
	*slab = (*slab)[n:]
	return taken
}

// buildArrayData assembles an array of n rows, which are null where v's are, or nowhere if v is nil.
func (b *batchState) buildArrayData(
	arrowType arrow.DataType, v *vector.Vector, n int, children []arrow.ArrayData, buffers ...*memory.Buffer,
) arrow.ArrayData {
	b.usedPointers += 1 + len(buffers)
	all := takeFromSlab(&b.pointers, 1+len(buffers), 32)
	copy(all[1:], buffers)
	nulls := 0
	if v != nil && (v.Nulls != nil || v.PhysicalType == vector.Boxed) {
		all[0], nulls = b.buildValidityBitmap(v, n)
	}
	if b.err != nil {
		return nil
	}
	data := array.NewData(arrowType, n, all, children, nulls, 0)
	if b.mem != nil {
		b.references = append(b.references, data)
	}
	return data
}

func (b *batchState) buildValidityBitmap(v *vector.Vector, n int) (*memory.Buffer, int) {
	buffer, bits := allocate[byte](b, (n+7)/8)
	if buffer == nil {
		return nil, 0
	}
	if v.PhysicalType == vector.Boxed {
		for i, x := range v.Values[:n] {
			bits[i>>3] |= boolToBit(!x.IsNull()) << (i & 7)
		}
	} else {
		for i, null := range v.Nulls[:n] {
			bits[i>>3] |= boolToBit(!null) << (i & 7)
		}
	}
	if nulls := n - bitutil.CountSetBits(bits, 0, n); nulls > 0 {
		return buffer, nulls
	}
	return nil, 0
}

func boolToBit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
