package limits

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/socialgraph"
)

var socialConfig = sync.OnceValues(func() (quiver.Config, error) { return socialgraph.Config(socialgraph.Options{People: 20_000}) })

func openSocial(t testing.TB, options ...quiver.Option) *quiver.Engine {
	t.Helper()
	config, err := socialConfig()
	must.Succeed(t, err)
	return enginetest.Open(t, config, options...)
}

// openLine opens the graph (:N {id: 0})-[:NEXT]->(:N {id: 1})... with the given number of hops.
func openLine(t testing.TB, hops int, options ...quiver.Option) *quiver.Engine {
	t.Helper()
	schema := arrow.NewSchema([]arrow.Field{{Name: "src", Type: arrow.PrimitiveTypes.Int64},
		{Name: "dst", Type: arrow.PrimitiveTypes.Int64}}, nil)
	edges := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range int64(hops) {
		edges.Field(0).(*array.Int64Builder).Append(i)
		edges.Field(1).(*array.Int64Builder).Append(i + 1)
	}
	return enginetest.Open(t, quiver.Config{
		Nodes: []quiver.NodeTable{{Labels: []string{"N"}, Key: "id"}},
		Relationships: []quiver.RelationshipTable{{
			Type: "NEXT", Source: quiver.Source{Batches: []arrow.RecordBatch{edges.NewRecordBatch()}},
			From: quiver.Endpoint{Label: "N", Column: "src"}, To: quiver.Endpoint{Label: "N", Column: "dst"},
		}},
	}, options...)
}

// getFirstValue returns the first value of a query's answer, and discards the rest.
func getFirstValue(ctx context.Context, engine *quiver.Engine, query string, params quiver.Params,
	options ...quiver.QueryOption) (value any, err error) {
	ctx, cancel := context.WithTimeout(ctx, must.Timeout)
	defer cancel()
	result, err := engine.Query(ctx, query, params, options...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	if result.Next() {
		values, err := quiver.Values(array.NewSlice(result.RecordBatch().Column(0), 0, 1))
		if err != nil {
			return nil, err
		}
		value = values[0]
	}
	for result.Next() {
		continue
	}
	return value, result.Err()
}

// repeatTemplate joins n copies of text, in which # is the copy's index and @ that index plus one.
func repeatTemplate(n int, text, separator string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(strings.ReplaceAll(text, "#", strconv.Itoa(i)), "@", strconv.Itoa(i+1))
	}
	return strings.Join(copies, separator)
}
