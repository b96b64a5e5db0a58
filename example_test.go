package quiver_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
)

func Example() {
	ctx := context.Background()
	config, err := quiver.LoadConfig("testdata/people/graph.yaml")
	if err != nil {
		log.Fatal(err)
	}
	engine, err := quiver.Open(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	result, err := engine.Query(ctx,
		"MATCH (:Person {id: $id})-[k:KNOWS]->(f) RETURN f.name, k.since ORDER BY k.since", quiver.Params{"id": 1})
	if err != nil {
		log.Fatal(err)
	}
	for row, err := range result.Rows() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(row[0], row[1])
	}
	// Output:
	// Bo 2019
	// Cy 2021
}

func openExample(ctx context.Context) *quiver.Engine {
	config, err := quiver.LoadConfig("testdata/people")
	if err != nil {
		log.Fatal(err)
	}
	engine, err := quiver.Open(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	return engine
}

// One table of edges in memory is a whole graph.
func ExampleOpen() {
	ctx := context.Background()
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "payer", Type: arrow.BinaryTypes.String}, {Name: "payee", Type: arrow.BinaryTypes.String},
	}, nil)
	payments, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
		strings.NewReader(`[{"payer": "a", "payee": "b"}, {"payer": "b", "payee": "c"}]`))
	if err != nil {
		log.Fatal(err)
	}
	defer payments.Release()

	engine, err := quiver.Open(ctx, quiver.Config{
		Nodes: []quiver.NodeTable{{Labels: []string{"Account"}, Key: "number"}},
		Relationships: []quiver.RelationshipTable{{
			Type:   "PAID",
			Source: quiver.Source{Batches: []arrow.RecordBatch{payments}},
			From:   quiver.Endpoint{Label: "Account", Column: "payer"},
			To:     quiver.Endpoint{Label: "Account", Column: "payee"},
		}},
	}, quiver.WithMemoryLimit(1<<30))
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	result, err := engine.Query(ctx, "MATCH (a)-[:PAID*2]->(b) RETURN a.number, b.number", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Collect())
	// Output: [[a c]] <nil>
}

func ExampleResult_Next() {
	ctx := context.Background()
	engine := openExample(ctx)
	defer engine.Close()

	result, err := engine.Query(ctx, "MATCH ()-[k:KNOWS]->() RETURN k.since ORDER BY k.since", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer result.Close()
	for result.Next() {
		fmt.Println(result.RecordBatch().Column(0).(*array.Int64).Int64Values())
	}
	if err := result.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: [2019 2020 2021]
}

// A context's deadline stops a query wherever it is.
func ExampleEngine_Query_timeout() {
	engine := openExample(context.Background())
	defer engine.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	result, err := engine.Query(ctx, "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN max(a * b)", nil)
	if err == nil {
		_, err = result.Collect()
	}
	fmt.Println(errors.Is(err, quiver.ErrTimeout))
	// Output: true
}

func ExampleEngine_Explain() {
	ctx := context.Background()
	engine := openExample(ctx)
	defer engine.Close()

	plan, err := engine.Explain(ctx, "MATCH (p:Person {id: $id}) RETURN p.name", quiver.Params{"id": 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(plan, "Seek"))
	// Output: true
}

func ExampleWithMemoryLimit() {
	ctx := context.Background()
	config, err := quiver.LoadConfig("testdata/people")
	if err != nil {
		log.Fatal(err)
	}
	engine, err := quiver.Open(ctx, config, quiver.WithMemoryLimit(16<<20))
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	result, err := engine.Query(ctx, "UNWIND range(1, 10000) AS a UNWIND range(1, 10000) AS b RETURN a * b AS c ORDER BY c", nil)
	if err == nil {
		_, err = result.Collect()
	}
	fmt.Println(errors.Is(err, quiver.ErrMemory))
	fmt.Println(err)
	// Output:
	// true
	// Sort needs more memory than the limit of 16 MiB allows; raise it with --memory-limit or the memory limit option
}

func ExampleWithSink() {
	ctx := context.Background()
	engine := openExample(ctx)
	defer engine.Close()

	var rows atomic.Int64 // several workers may call the sink at once
	result, err := engine.Query(ctx, "MATCH (p:Person) RETURN p.name", nil, quiver.WithSink(func(batch arrow.RecordBatch) error {
		rows.Add(batch.NumRows())
		return nil
	}))
	if err == nil {
		_, err = result.Collect() // it has no rows, but has any error that arose
	}
	fmt.Println(rows.Load(), err)
	// Output: 3 <nil>
}

func ExampleAppendJSON() {
	text, err := quiver.AppendJSON(nil, []any{int64(1), "a", quiver.Date{Year: 2020, Month: time.May, Day: 17}})
	fmt.Println(string(text), err)
	// Output: [1,"a","2020-05-17"] <nil>
}

func ExampleNode() {
	ctx := context.Background()
	engine := openExample(ctx)
	defer engine.Close()

	result, err := engine.Query(ctx, "MATCH (p:Person {id: 1}) RETURN p", nil)
	if err != nil {
		log.Fatal(err)
	}
	rows, err := result.Collect()
	if err != nil {
		log.Fatal(err)
	}
	ada := rows[0][0].(quiver.Node)
	fmt.Println(ada.Labels, ada.Properties["born"].(quiver.Date).Month)
	// Output: [Person] December
}

func ExampleError() {
	ctx := context.Background()
	engine := openExample(ctx)
	defer engine.Close()

	_, err := engine.Query(ctx, "MATCH (p:Person) RETURN q.name", nil)
	if e, ok := errors.AsType[*quiver.Error](err); ok {
		fmt.Println(errors.Is(err, quiver.ErrSyntax), e.Line, e.Column)
		fmt.Println(e.Excerpt)
	}
	// Output:
	// true 1 25
	// MATCH (p:Person) RETURN q.name
	//                         ^
}

func ExampleEngine_Refresh() {
	ctx := context.Background()
	engine := openExample(ctx)
	defer engine.Close()

	if err := engine.Refresh(ctx); err != nil {
		log.Fatal(err)
	}
	for _, table := range engine.Stats().Relationships {
		fmt.Println(table.Type, table.Rows, table.Skipped, table.Change)
	}
	// Output: KNOWS 3 0 reused
}

func ExampleEngine_Schema() {
	ctx := context.Background()
	engine := openExample(ctx)
	defer engine.Close()

	schema, err := engine.Schema(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range schema.Patterns {
		fmt.Printf("(%s)-[:%s]->(%s): %d\n", p.From, p.Type, p.To, p.Count)
	}
	// Output: (Person)-[:KNOWS]->(Person): 3
}
