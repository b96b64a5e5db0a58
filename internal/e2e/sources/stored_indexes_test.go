package sources

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestStoredIndexesFollowTheLanceSuite(t *testing.T) {
	r := newReplay(t)
	config := buildKnowsConfig(r.dir, ".lance")
	stored := config
	stored.IndexDirectory = t.TempDir()
	statuses := map[string]bool{}
	for i, step := range r.steps {
		r.advanceTo(t, i)
		engine, fresh := enginetest.Open(t, stored, quiver.WithLazyIndexes(i%2 == 0)), enginetest.Open(t, config)
		for _, query := range refreshQueries {
			must.Equal(t, step.Change+": "+query, enginetest.CollectRows(t, engine, query, nil), enginetest.CollectRows(t, fresh, query, nil))
		}
		statuses[engine.Stats().Relationships[0].StoredIndex] = true
		must.Succeed(t, engine.StoreIndexes(t.Context()))
		got, expected := enginetest.Open(t, stored).Stats().Relationships[0], fresh.Stats().Relationships[0]
		expected.StoredIndex, expected.IndexBytes = "used", 0
		must.Equal(t, step.Change, got, expected)
	}
	must.Equal(t, "some version was updated", statuses["updated"], true)
}

// writeLookupGraph writes enough relationships for filtered scans. Node 7 is a hub, and some endpoints are null or dangling.
func writeLookupGraph[K any](t *testing.T, toKey func(int) K, options ...parquet.WriterOption) quiver.Config {
	const nodeCount, edgeCount = 20_000, 140_000
	type person struct {
		ID     K   `parquet:"id"`
		Number int `parquet:"number"`
	}
	type knows struct {
		Source *K  `parquet:"src,optional"`
		Target K   `parquet:"dst"`
		Row    int `parquet:"row"`
	}
	people, edges, directory := make([]person, nodeCount), make([]knows, edgeCount), t.TempDir()
	for i := range people {
		people[i] = person{toKey(i), i}
	}
	for i := range edges {
		edges[i] = knows{new(toKey(i / 8)), toKey(i * 31 % (nodeCount + 900)), i}
		if i%20 == 1 {
			edges[i].Source = new(toKey(7))
		} else if i%50 == 2 {
			edges[i].Source = nil
		}
	}
	must.Succeed(t, parquet.WriteFile(filepath.Join(directory, "Person.parquet"), people))
	must.Succeed(t, parquet.WriteFile(filepath.Join(directory, "KNOWS.parquet"), edges,
		append(options, parquet.MaxRowsPerRowGroup(30_000))...))
	return buildKnowsConfig(directory, ".parquet")
}

func checkLookups[K any](t *testing.T, toKey func(int) K, options ...parquet.WriterOption) {
	config := writeLookupGraph(t, toKey, options...)
	stored := config
	stored.IndexDirectory = t.TempDir()
	reference := enginetest.Open(t, stored)
	must.Succeed(t, reference.StoreIndexes(t.Context()))
	for query, isScanned := range map[string]bool{
		"MATCH (:Person {id: $id})-[k]->(b) RETURN b.number, k.row AS row ORDER BY row":                 true,
		"MATCH (:Person {id: $id})<-[k]-(b) RETURN b.number, k.row AS row ORDER BY row":                 true,
		"MATCH (:Person {id: $id})-[k]-(b) RETURN count(k), sum(b.number), sum(k.row)":                  true,
		"MATCH (a:Person)-[k]->(b) WHERE a.id IN [$id, $other] RETURN sum(a.number * b.number + k.row)": true,
		"MATCH (:Person {id: $id})-[*1..4]->(b) RETURN count(DISTINCT b)":                               false,
		"MATCH (a)-[k]->(b) WHERE a.id <> $id RETURN sum(b.number)":                                     false,
	} {
		for _, number := range []int{0, 7, 19_999, 20_001} {
			params := quiver.Params{"id": toKey(number), "other": toKey(9000)}
			expected, cold := enginetest.CollectRows(t, reference, query, params), enginetest.Open(t, config, quiver.WithLazyIndexes(true))
			must.Equal(t, "cold: "+query, enginetest.CollectRows(t, cold, query, params), expected)
			must.Equal(t, "the index is built: "+query, cold.Stats().Relationships[0].Counted, !isScanned)
			mapped := enginetest.Open(t, stored, quiver.WithLazyIndexes(true))
			must.Equal(t, "stored: "+query, enginetest.CollectRows(t, mapped, query, params), expected)
			must.Equal(t, "the bytes of a mapped index", mapped.Stats().Relationships[0].IndexBytes, int64(0))
		}
	}
	engine := enginetest.Open(t, config, quiver.WithLazyIndexes(true))
	for number := range 6 {
		query, params := "MATCH (:Person {id: $id})-->(b) RETURN b.number AS n ORDER BY n", quiver.Params{"id": toKey(number)}
		must.Equal(t, query, enginetest.CollectRows(t, engine, query, params), enginetest.CollectRows(t, reference, query, params))
	}
	must.Equal(t, "repeated lookups build the index", engine.Stats().Relationships[0].Counted, true)
}

func TestColdLookupsIgnoreNodesWithoutTheEndpointLabel(t *testing.T) {
	config := writeLookupGraph(t, func(number int) int64 { return int64(number) })
	people := must.WriteFile(t, filepath.Join(t.TempDir(), "people.csv"), "id,kind\n0,Member\n1,Guest\n93,Member\n248,Member\n")
	config.Nodes[0].Source.Path, config.Nodes[0].LabelColumn, config.Relationships[0].From.Label = people, "kind", "Member"
	for id, expected := range []int64{1, 0} { // rows 3 and 8 lead from 0 to 93, and from 1 to 248
		cold := enginetest.Open(t, config, quiver.WithLazyIndexes(true))
		rows := enginetest.CollectRows(t, cold, "MATCH (:Person {id: $id})-->(b) WHERE b.id > 1 RETURN count(b.kind)", quiver.Params{"id": id})
		must.Equal(t, "relationships", rows, [][]any{{expected}})
	}
}

func TestLookupsWithoutAnIndexInMemory(t *testing.T) {
	formatKey := func(number int) string { return fmt.Sprint("k", number, strings.Repeat("x", number%3)) }
	bloomFilters := parquet.BloomFilters(parquet.SplitBlockFilter(10, "src"), parquet.SplitBlockFilter(10, "dst"))
	t.Run("integers", func(t *testing.T) {
		checkLookups(t, func(number int) int64 { return int64(number) * 1001 }, bloomFilters)
	})
	t.Run("strings", func(t *testing.T) { checkLookups(t, formatKey, bloomFilters, parquet.DefaultEncoding(&parquet.Plain)) })
	t.Run("dictionaries", func(t *testing.T) {
		checkLookups(t, formatKey, parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.RLEDictionary))
	})
}
