package arrowresult

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// A result identifies an element only by its element ID, from which id() cannot be computed: a hidden key is hashed.
// Bolt sends both, so a batch can carry the mapping beside its columns.

type integerIDsKey struct{}

// WithIntegerIDs returns a context whose queries support GetIntegerIDs, if their batches are lossless.
func WithIntegerIDs(ctx context.Context) context.Context {
	return context.WithValue(ctx, integerIDsKey{}, true)
}

type batchWithIntegerIDs struct {
	arrow.RecordBatch
	integerIDs map[string]int64
}

// GetIntegerIDs maps the element ID of each node, relationship and endpoint in batch to its id(). It is nil without WithIntegerIDs.
func GetIntegerIDs(batch arrow.RecordBatch) map[string]int64 {
	if batch, ok := batch.(*batchWithIntegerIDs); ok {
		return batch.integerIDs
	}
	return nil
}

// reserveIntegerIDs reports whether the query records integer IDs, and if so prepares b.integerIDs for entryCount more.
func (b *batchState) reserveIntegerIDs(entryCount int) bool {
	const entryBytes = 48
	if b.integerIDs == nil && b.reader.Ctx.Value(integerIDsKey{}) != nil {
		b.integerIDs = map[string]int64{}
	}
	return b.integerIDs != nil && b.reserve(int64(entryCount)*entryBytes) == nil
}

func (b *batchState) recordIntegerID(elementID string, element value.Value) {
	if element.Kind() == value.Node {
		b.integerIDs[elementID] = int64(element.Node())
	} else {
		b.integerIDs[elementID] = element.Rel()
	}
}

// recordIntegerIDs records the first n elements, whose element IDs are in elementIDs. For relationships, ends has those of their nodes.
func (b *batchState) recordIntegerIDs(elements, elementIDs *vector.Vector, ends [2]*vector.Vector, n int) {
	if !b.reserveIntegerIDs(n) {
		return
	}
	for i := range n {
		element := elements.Value(i)
		if !element.IsNull() {
			b.recordIntegerID(elementIDs.Str(i), element)
		}
		if element.Kind() == value.Rel && b.reserveIntegerIDs(len(ends)) {
			from, to, err := b.reader.Ends(element.Rel())
			b.recordError(err)
			b.recordIntegerID(ends[0].Str(i), value.OfNode(from))
			b.recordIntegerID(ends[1].Str(i), value.OfNode(to))
		}
	}
}

// integerIDRecorder is the graph that the tagged JSON encoder reads. It records each element that is encoded.
type integerIDRecorder struct {
	*graph.Reader
	batch *batchState
}

func (r integerIDRecorder) ElementID(element value.Value) (string, error) {
	elementID, err := r.Reader.ElementID(element)
	if err == nil && r.batch.reserveIntegerIDs(1) {
		r.batch.recordIntegerID(elementID, element)
	}
	return elementID, err
}
