package quiver_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestParamsRoundTrip(t *testing.T) {
	type name string
	oslo, err := time.LoadLocation("Europe/Oslo")
	must.Succeed(t, err)
	clock, day := quiver.LocalTime{Hour: 23, Nanosecond: 1}, quiver.Date{Year: -44, Month: time.March, Day: 15}
	engine := enginetest.OpenPeople(t)
	for _, c := range []struct {
		param    any
		expected string
	}{
		{(*int)(nil), "null"}, {new(int8(-3)), "-3"}, {name("x"), `"x"`}, {float32(0.5), "0.5"}, {math.Inf(1), `"Infinity"`},
		{uint64(math.MaxUint64), "18446744073709551615"}, {big.NewInt(7), "7"},
		{json.Number("9007199254740993"), "9007199254740993"}, {json.Number("1e2"), "100.0"},
		{quiver.Decimal{Unscaled: big.NewInt(-150), Scale: 2}, "-1.50"},
		{[]byte("hi"), `"aGk="`}, {[2]byte{'h', 'i'}, `"aGk="`}, {uuid.UUID{15: 1}, `"00000000-0000-0000-0000-000000000001"`},
		{[]float32{1, 2.5}, "[1.0,2.5]"}, {[2]bool{true}, "[true,false]"}, {[]string(nil), "[]"},
		{map[name][]int{"b": {1}, "a": nil}, `{"a":[],"b":[1]}`}, {quiver.Params{"$date": "x"}, `{"$date":"x"}`},
		{day, `"-0044-03-15"`}, {clock, `"23:00:00.000000001"`},
		{quiver.Time{Local: clock, OffsetSeconds: -3600}, `"23:00:00.000000001-01:00"`},
		{quiver.LocalDateTime{Date: day}, `"-0044-03-15T00:00"`}, {-90 * time.Second, `"PT-1M-30S"`},
		{quiver.Duration{Months: 14}, `"P1Y2M"`},
		{time.Date(2024, 7, 1, 12, 0, 0, 0, oslo), `"2024-07-01T12:00+02:00[Europe/Oslo]"`},
	} {
		// The second column passes the value through the quiver.value extension type.
		row := enginetest.CollectRows(t, engine, "RETURN $p, [$p, 0, ''][0]", quiver.Params{"p": c.param})[0]
		got, err := quiver.AppendJSON(nil, row)
		if err != nil || string(got) != "["+c.expected+","+c.expected+"]" || reflect.TypeOf(row[0]) != reflect.TypeOf(row[1]) {
			t.Errorf("%#v: got %s (%T, %T), %v; expected %s", c.param, got, row[0], row[1], err, c.expected)
		}
	}
}

func TestEqualBytesMatchFromAnyParameterType(t *testing.T) {
	type digest [2]byte
	params := quiver.Params{"slice": []byte{1, 2}, "array": digest{1, 2}, "pointer": &[2]byte{1, 2}, "raw": json.RawMessage{1, 2}}
	rows := enginetest.CollectRows(t, enginetest.OpenPeople(t), "RETURN $slice = $array = $pointer = $raw", params)
	must.Equal(t, "rows", rows, [][]any{{true}})
}

func TestMapParamsOfAnotherShapeGetTheirOwnPlan(t *testing.T) {
	engine := enginetest.OpenPeople(t)
	for _, m := range []map[string]any{{"a": int64(1)}, {"a": "x"}, {"a": 0.5, "b": true}, {}} {
		expected := [][]any{{m, m["a"], []any{m}}}
		got := enginetest.CollectRows(t, engine, "RETURN $m, $m.a, $list", quiver.Params{"m": m, "list": []any{m}})
		if !reflect.DeepEqual(got, expected) {
			t.Errorf("got %v, expected %v", got, expected)
		}
	}
}

func TestInvalidParamsAreRejected(t *testing.T) {
	cycle, wide := []any{nil}, []any{}
	cycle[0] = cycle
	for range 60 {
		wide = []any{wide, wide}
	}
	engine := enginetest.OpenPeople(t, quiver.WithMemoryLimit(16<<20))
	for i, c := range []struct {
		param    any
		expected error
	}{
		{cycle, quiver.ErrLimit}, {wide, quiver.ErrMemory}, {map[int]int{1: 1}, quiver.ErrParameter},
		{[]any{struct{}{}}, quiver.ErrParameter},
		{quiver.Node{}, quiver.ErrParameter}, {json.Number("seven"), quiver.ErrParameter},
		{quiver.Date{Year: 2023, Month: 2, Day: 30}, quiver.ErrParameter}, {quiver.LocalTime{Hour: 24}, quiver.ErrParameter},
	} {
		if _, err := engine.Query(t.Context(), "RETURN $p", quiver.Params{"p": c.param}); !errors.Is(err, c.expected) {
			t.Errorf("case %d: got %v, expected %v", i, err, c.expected)
		}
	}
}

func TestListParamWithMillionItems(t *testing.T) {
	ids := make([]int, 1_000_000)
	for i := range ids {
		ids[i] = 2 + i
	}
	rows := enginetest.CollectRows(t, enginetest.OpenPeople(t),
		"MATCH (p:Person) WHERE p.id IN $ids RETURN count(*)", quiver.Params{"ids": ids})
	if rows[0][0] != int64(2) {
		t.Errorf("got %v", rows)
	}
}

func TestElementsAreEqualWithStaticAndDynamicTypes(t *testing.T) {
	row := enginetest.CollectRows(t, enginetest.OpenPeople(t),
		"MATCH path = (p {id: 3})<-[r]-({id: 2}) RETURN p, r, path, [p, r, path]", nil)[0]
	node, rel, path := row[0].(quiver.Node), row[1].(quiver.Relationship), row[2].(quiver.Path)
	if !reflect.DeepEqual(row[:3], row[3]) || !reflect.DeepEqual(path.Nodes[0], node) ||
		rel.End != node.ElementID || rel.Start != path.Nodes[1].ElementID {
		t.Errorf("got %+v", row)
	}
	node.ElementID = "n"
	if got, err := json.Marshal(node); string(got) != `{"element_id":"n","labels":["Person"],"properties":{"id":3,"name":"Cy"}}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestElementsOfManyTablesHaveOnlyTheirOwnProperties(t *testing.T) {
	var config quiver.Config
	for i, dataType := range []arrow.DataType{arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64} {
		schema := arrow.NewSchema([]arrow.Field{
			{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: fmt.Sprint("p", i), Type: dataType, Nullable: true},
		}, nil)
		rows := fmt.Sprintf(`[{"id": %d, "p%d": "7"}, {"id": %d}]`, 2*i, i, 2*i+1)
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		must.Succeed(t, err)
		source := quiver.Source{Batches: []arrow.RecordBatch{batch}}
		config.Nodes = append(config.Nodes, quiver.NodeTable{Labels: []string{fmt.Sprint("L", i)}, Key: "id", Source: source})
	}
	engine := enginetest.Open(t, config)
	for ids, expected := range map[string]string{
		"[2, 0, 9, 3, 1]": "map[id:2 p1:7] map[id:0 p0:7] map[] map[id:3] map[id:1] ",
		"[4, 5]":          "map[id:4 p2:7] map[id:5] ",
		"[9]":             "map[] ",
	} {
		var actual strings.Builder
		for _, row := range enginetest.CollectRows(t, engine, "UNWIND "+ids+" AS id OPTIONAL MATCH (n {id: id}) RETURN n", nil) {
			node, _ := row[0].(quiver.Node)
			fmt.Fprintf(&actual, "%v ", node.Properties)
		}
		if actual.String() != expected {
			t.Errorf("%s: got %s, expected %s", ids, &actual, expected)
		}
	}
}
