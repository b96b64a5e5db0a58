package output

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/alltypes"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func render(t *testing.T, name string, options Options, batches ...arrow.RecordBatch) string {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(name, &out, batches[0].Schema(), options)
	must.Succeed(t, err)
	for _, batch := range batches {
		must.Succeed(t, w.Write(batch))
	}
	must.Succeed(t, w.Close())
	return out.String()
}

func newTextAndNumberBatch(t *testing.T, rows string) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true}, {Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	must.Succeed(t, err)
	return batch
}

func decode(t *testing.T, text []byte, into any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	must.Succeed(t, decoder.Decode(into))
}

func TestEveryTypeInEveryFormat(t *testing.T) {
	batch := alltypes.Batch(t)
	batches := []arrow.RecordBatch{batch.NewSlice(0, 1), batch.NewSlice(1, 3)}
	rows, err := quiver.BatchRows(batch)
	must.Succeed(t, err)
	var objects []map[string]any
	decode(t, []byte(render(t, JSON, Options{}, batches...)), &objects)
	records, err := csv.NewReader(strings.NewReader(render(t, CSV, Options{Raw: true}, batches...))).ReadAll()
	must.Succeed(t, err)
	for i, row := range rows {
		for c, cell := range row {
			var expected, inCSV any
			decode(t, appendJSON(nil, cell), &expected)
			if _, isText := expected.(string); isText {
				inCSV = records[i+1][c]
			} else if text := records[i+1][c]; text != "" {
				decode(t, []byte(text), &inCSV)
			}
			if name := batch.ColumnName(c); !reflect.DeepEqual(objects[i][name], expected) || !reflect.DeepEqual(inCSV, expected) {
				t.Errorf("%s, row %d: JSON has %v and CSV %v, expected %v", name, i, objects[i][name], inCSV, expected)
			}
		}
	}
	if table := render(t, Table, Options{}, batches...); strings.Count(table, "\n") != 6 || !strings.Contains(table, "{a: ['x'], z: 1}") {
		t.Errorf("got\n%s", table)
	}
	reader, err := ipc.NewReader(strings.NewReader(render(t, Arrow, Options{}, batches[0])))
	must.Succeed(t, err)
	if !reader.Next() || !array.RecordEqual(reader.RecordBatch(), batches[0]) {
		t.Errorf("the Arrow stream differs: %v", reader.Err())
	}
}

func TestCSVQuotesStringsThatReadAsNull(t *testing.T) {
	batch := newTextAndNumberBatch(t, `[{"text": "NULL"}, {"text": "\\N"}]`)
	if got := render(t, CSV, Options{}, batch); got != "text,n\n\"NULL\",\n\"\\N\",\n" {
		t.Errorf("got %q", got)
	}
}

func TestCSVKeepsTextAsText(t *testing.T) {
	batch := newTextAndNumberBatch(t, `[{"text": "=1+1", "n": -1}, {"text": " @x"}, {"text": "-1.5"}, {"text": "a;=b"},
		{"text": ""}, {}, {"text": "\u001b[m"}]`)
	for expected, options := range map[string]Options{
		"text,n\n'=1+1,-1\n' @x,\n-1.5,\n\"a;=b\",\n\"\",\n,\n\x1b[m,\n":    {},
		"text,n\n=1+1,-1\n\" @x\",\n-1.5,\n\"a;=b\",\n\"\",\n,\n\\x1b[m,\n": {Raw: true, TerminalWidth: 80},
	} {
		if got := render(t, CSV, options, batch); got != expected {
			t.Errorf("got %q\nexpected %q", got, expected)
		}
	}
}

func TestTableFitsTerminalAndReportsOmissions(t *testing.T) {
	batch := newTextAndNumberBatch(t, `[{"text": "東京", "n": 12345}, {"text": "a long\nline of text"}, {"text": "é", "n": 7}]`)
	for expected, options := range map[string]Options{
		`text                 |     n
---------------------+------
東京                 | 12345
a long\nline of text |  null
é                    |     7
(3 rows)
`: {},
		`text       |     n
-----------+------
東京       | 12345
a long\nl… |  null
(3 rows; --max-rows left out the last 1; … marks text cut to fit)
`: {TerminalWidth: 18, MaxRows: 2},
		`text
----
東京
(3 rows; --max-rows left out the last 2; 1 column not shown: n)
`: {TerminalWidth: 10, MaxRows: 1},
	} {
		if got := render(t, Table, options, batch, batch.NewSlice(0, 0)); got != expected {
			t.Errorf("got\n%s\nexpected\n%s", got, expected)
		}
	}
}

func TestTableStreamsRowsPastItsSample(t *testing.T) {
	batch := newTextAndNumberBatch(t, "["+strings.Repeat(`{"text": "a", "n": 1},`, sampleRows+1)+`{"text": "wider\t", "n": 22}]`)
	if got := render(t, Table, Options{}, batch); !strings.HasSuffix(got, "a    | 1\nwider\\t | 22\n(1,002 rows)\n") {
		t.Errorf("got %s", got[len(got)-60:])
	}
}

func TestManyBatchesKeepTheirOrder(t *testing.T) {
	var rows []string
	for n := range 3 * sampleRows {
		rows = append(rows, `{"text": "a", "n": `+strconv.Itoa(9999-n)+"}")
	}
	whole := newTextAndNumberBatch(t, "["+strings.Join(rows, ",")+"]")
	batches := []arrow.RecordBatch{whole.NewSlice(0, 0)}
	for from := int64(0); from < whole.NumRows(); from += 7 {
		batches = append(batches, whole.NewSlice(from, min(from+7, whole.NumRows())))
	}
	for _, name := range TextNames {
		if got := render(t, name, Options{}, batches...); got != render(t, name, Options{}, whole) || strings.Count(got, "\n") < len(rows) {
			t.Errorf("%s differs when split into batches", name)
		}
	}
}

func BenchmarkFormats(b *testing.B) {
	const rows = 2048
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "name", Type: arrow.BinaryTypes.String},
		{Name: "born", Type: arrow.FixedWidthTypes.Date32}, {Name: "score", Type: arrow.PrimitiveTypes.Float64},
	}, nil))
	for i := range rows {
		builder.Field(0).(*array.Int64Builder).Append(int64(i * 7919))
		builder.Field(1).(*array.StringBuilder).Append("Person " + strconv.Itoa(i*i))
		builder.Field(2).(*array.Date32Builder).Append(arrow.Date32(i * 7))
		builder.Field(3).(*array.Float64Builder).Append(float64(i) / 3)
	}
	batch := builder.NewRecordBatch()
	for _, name := range Names {
		b.Run(name, func(b *testing.B) {
			w, err := NewWriter(name, io.Discard, batch.Schema(), Options{})
			for err == nil && b.Loop() {
				err = w.Write(batch)
			}
			must.Succeed(b, err)
			must.Succeed(b, w.Close())
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
