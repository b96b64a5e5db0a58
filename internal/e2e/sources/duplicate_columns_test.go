package sources

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestDuplicateColumnsMustBeHiddenAndUnused(t *testing.T) {
	x := arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int64}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "id", Type: x.Type}, x, x}, nil))
	for _, field := range builder.Fields() {
		field.(*array.Int64Builder).Append(1)
	}
	batch := builder.NewRecordBatch()
	open := func(key string, hidden ...string) error {
		table := quiver.NodeTable{Labels: []string{"T"}, Source: quiver.Source{Batches: []arrow.RecordBatch{batch}}, Key: key, Hidden: hidden}
		engine, err := quiver.Open(t.Context(), quiver.Config{Nodes: []quiver.NodeTable{table}})
		if err == nil {
			engine.Close()
		}
		return err
	}
	must.Succeed(t, open("id", "x"))
	for _, err := range []error{open("id"), open("x", "x")} {
		if !errors.Is(err, quiver.ErrData) || !strings.Contains(err.Error(), `two columns named "x"`) {
			t.Errorf("got %v, expected an error for the duplicate name", err)
		}
	}
}
