package queries

import (
	"math/big"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/script"
)

// openNodeTable opens a graph of one table with the key id, the given other fields, and the rows of a JSON array.
func openNodeTable(t *testing.T, rows string, fields ...arrow.Field) *quiver.Engine {
	schema := arrow.NewSchema(append(fields, arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}), nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	if err != nil {
		t.Fatal(err)
	}
	engine, err := quiver.Open(t.Context(), quiver.Config{
		Nodes: []quiver.NodeTable{{Labels: []string{"N"}, Key: "id", Source: quiver.Source{Batches: []arrow.RecordBatch{batch}}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

func TestDecimalArithmeticIsExact(t *testing.T) {
	engine := openNodeTable(t, `[{"id": 1, "amount": "0.10", "wide": "9007199254740993"}, {"id": 2, "amount": "0.20", "wide": "9e37"},
		{"id": 3, "amount": "-0.30", "wide": "-9e37"}, {"id": 4}]`,
		arrow.Field{Name: "amount", Type: &arrow.Decimal128Type{Precision: 12, Scale: 2}, Nullable: true},
		arrow.Field{Name: "wide", Type: &arrow.Decimal128Type{Precision: 38}, Nullable: true})
	params := quiver.Params{"fee": quiver.Decimal{Unscaled: big.NewInt(5), Scale: 3}}
	for _, test := range []struct{ expression, expected, arrowType string }{
		{"sum(n.amount)", "0.00", "decimal(38, 2)"},
		{"sum(abs(-n.amount))", "0.60", "decimal(38, 2)"},
		{"sum(n.amount * n.amount)", "0.1400", "decimal(38, 4)"},
		{"sum(DISTINCT n.amount * 0)", "0.00", "decimal(38, 2)"},
		{"sum(n.wide)", "9007199254740993", "decimal(38, 0)"},
		{"avg(n.amount)", "0.0", "float64"},
		{"max(n.wide % 2)", "1", "decimal(19, 0)"},
		{"max(n.amount + n.amount)", "0.40", "decimal(13, 2)"},
		{"min(n.amount - $fee)", "-0.305", "decimal(38, 3)"},
		{"max(n.amount / 2)", "0.1", "float64"},
		{"sum(coalesce(n.amount, 1))", "1.00", ""},
		{"reduce(total = 0, x IN collect(n.amount) | total + x)", "0.00", ""},
	} {
		query := "MATCH (n) RETURN " + test.expression
		if actual := script.FormatAnswer(t, engine, query, params); actual != test.expected {
			t.Errorf("%s is %s, expected %s", test.expression, actual, test.expected)
		}
		result, err := engine.Query(t.Context(), query, params)
		if err != nil {
			t.Fatal(err)
		}
		if actual := result.Schema().Field(0).Type.String(); test.arrowType != "" && actual != test.arrowType {
			t.Errorf("%s has the type %s, expected %s", test.expression, actual, test.arrowType)
		}
		result.Release()
	}
	for _, expression := range []string{"n.wide + n.wide", "sum(abs(n.wide))"} {
		if actual := script.FormatAnswer(t, engine, "MATCH (n) RETURN "+expression, nil); !strings.Contains(actual, "decimal overflow") {
			t.Errorf("%s is %s, expected an overflow error", expression, actual)
		}
	}
}

func TestEqualBytesMatchAcrossArrowTypes(t *testing.T) {
	engine := openNodeTable(t, `[{"id": 1, "a": "Af8=", "b": "Af8=", "c": "Af8=", "d": "Af8="}]`,
		arrow.Field{Name: "a", Type: arrow.BinaryTypes.Binary}, arrow.Field{Name: "b", Type: arrow.BinaryTypes.LargeBinary},
		arrow.Field{Name: "c", Type: arrow.BinaryTypes.BinaryView}, arrow.Field{Name: "d", Type: &arrow.FixedSizeBinaryType{ByteWidth: 2}})
	for _, query := range []string{
		"MATCH (n {a: $x, b: $x, c: $x, d: $x}) RETURN count(*)",
		"MATCH (n), (m) WHERE n.a = m.d AND n.b IN [m.c] RETURN count(*)",
		"MATCH (n) UNWIND [n.a, n.b, n.c, n.d, $x] AS x RETURN count(DISTINCT x)",
	} {
		if actual := script.FormatAnswer(t, engine, query, quiver.Params{"x": []byte{1, 255}}); actual != "1" {
			t.Errorf("%s returns %s, expected 1", query, actual)
		}
	}
}

func TestDecimalColumnsCompareWithOtherNumbers(t *testing.T) {
	engine := openNodeTable(t, `[{"id": 1, "short": "19.99", "long": "19.99"}, {"id": 2, "short": "5", "long": "5"}, {"id": 3}]`,
		arrow.Field{Name: "short", Type: &arrow.Decimal128Type{Precision: 9, Scale: 2}, Nullable: true},
		arrow.Field{Name: "long", Type: &arrow.Decimal128Type{Precision: 38, Scale: 20}, Nullable: true})
	for condition, expected := range map[string]string{
		"= 19.99": "1", "= 5": "2", "= 5.001": "", "IN [5.0, 'x', 7]": "2", "> 5": "1", "< 19.99": "2", "* 2 = 10": "2",
	} {
		for _, column := range []string{"short", "long"} {
			if got := script.FormatAnswer(t, engine, "MATCH (n) WHERE n."+column+" "+condition+" RETURN n.id", nil); got != expected {
				t.Errorf("%s %s returns %q, expected %q", column, condition, got, expected)
			}
		}
	}
}
