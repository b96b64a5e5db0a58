package jsonlfile

import (
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/format/csvfile"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
)

func readText(text string) ([]csvfile.Table, error) {
	files := []csvfile.File{{Name: "t.jsonl", Reader: strings.NewReader(text)}}
	request := csvfile.Request{Partitions: [][]csvfile.File{files}, Threads: 2, Memory: budget.New(64 << 20).Open()}
	return Read(context.Background(), request)
}

// boxRows returns each row of table as a map.
func boxRows(table csvfile.Table) (rows []value.Value) {
	for _, batch := range table.Batches {
		boxers := map[string]arrowconv.Boxer{}
		for i, field := range table.Schema.Fields() {
			boxers[field.Name] = arrowconv.NewBoxer(batch.Column(i), arrowconv.TypeOf(field))
		}
		for row := range int(batch.NumRows()) {
			entries := map[string]value.Value{}
			for name, box := range boxers {
				entries[name] = must.Get(box(row))
			}
			rows = append(rows, arrowext.BoxMap(entries))
		}
	}
	return rows
}

// equalsJSON reports whether v equals a value that package json decoded. A struct has a null for each key that the object lacks.
func equalsJSON(v value.Value, decoded any) bool {
	switch decoded := decoded.(type) {
	case json.Number:
		expected, err := arrowext.ParseNumber(string(decoded))
		return err == nil && value.Equal(v, expected).Bool()
	case []any:
		isEqual := v.Kind() == value.List && v.Len() == len(decoded)
		for i := 0; i < len(decoded) && isEqual; i++ {
			isEqual = equalsJSON(v.At(i), decoded[i])
		}
		return isEqual
	case map[string]any:
		if v.Kind() != value.Map {
			return false
		}
		keys, values := v.Entries()
		for i, key := range keys {
			if !equalsJSON(values[i], decoded[key]) {
				return false
			}
			delete(decoded, key)
		}
		return len(decoded) == 0
	case string:
		return v.Kind() == value.String && v.Str() == decoded
	case bool:
		return v.Kind() == value.Bool && v.Bool() == decoded
	}
	return v.IsNull()
}

// checkAgainstStandardLibrary requires that Read accepts text only if each line is valid, and then returns the same values.
func checkAgainstStandardLibrary(t *testing.T, text string) {
	var expected []any
	isValid := true
	for line := range strings.Lines(text) {
		if line = strings.Trim(strings.TrimPrefix(line, "\uFEFF"), " \t\r\n"); line != "" {
			decoder := json.NewDecoder(strings.NewReader(line))
			decoder.UseNumber()
			expected = append(expected, nil)
			isValid = isValid && line[0] == '{' && jsontext.Value(line).IsValid() && decoder.Decode(&expected[len(expected)-1]) == nil
		}
	}
	tables, err := readText(text)
	exceedsLimit := errors.Is(err, errs.Limit) || strings.Contains(fmt.Sprint(err), "levels deep") ||
		strings.Contains(fmt.Sprint(err), " is not a ")
	if errors.Is(err, errs.Internal) || (err == nil) != isValid && !exceedsLimit {
		t.Fatalf("got the error %v, though validity is %t", err, isValid)
	}
	if err == nil {
		rows := boxRows(tables[0])
		must.Equal(t, "row count", len(rows), len(expected))
		for i, row := range rows {
			if !equalsJSON(row, expected[i]) {
				t.Fatalf("row %d is %s", i, row)
			}
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for _, line := range []string{
		`[1]`, `{"a": 1} 2`, `{"a": `, `{"a": 1, "a": 2}`, `{"a":` + strings.Repeat("[", 200), "{\"a\": \"\xff\"}", `{"a": 01}`, `{"a": 1.}`,
		`{"a": 1e999}`, `{"a": [1,]}`, `{"a": "\`, `{"a": 1, "\u0061": 2}`,
		`{"a": ` + formatObject(0, 300)[:1] + `"k299": 0, ` + formatObject(0, 300)[1:] + "}",
	} {
		if _, err := readText("{}\n\n" + line); !errors.Is(err, errs.Data) || !strings.Contains(fmt.Sprint(err), "t.jsonl, line 3") {
			t.Errorf("%q: got %v", line, err)
		}
	}
	if _, err := readText(strings.Repeat("{}\n", blockBytes) + "x\n" + strings.Repeat("y\n", blockBytes)); !strings.Contains(fmt.Sprint(err),
		"line 1048577:") {
		t.Errorf("after several blocks: got %v", err)
	}
}

// formatObject returns an object with the keys numbered [from, to).
func formatObject(from, to int) string {
	var entries []string
	for i := from; i < to; i++ {
		entries = append(entries, fmt.Sprintf(`"k%d": {"n": [%d]}`, i, i))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func TestTypesComeFromAllBlocks(t *testing.T) {
	text := `{"float": 1, "mixed": 1, "large": 9007199254740993, "list": [], "struct": {"a": 1}, "map": ` + formatObject(0, 200) + "}\n" +
		`{"padding": "` + strings.Repeat("x", blockBytes) + "\"}\n" +
		`{"struct": {"b": "\u00e9"}, "list": [null, true], "large": 0.5, "mixed": "a", "float": 2.5, "map": ` + formatObject(100, 300) + "}"
	table := must.Get(readText(text))[0]
	must.Equal(t, "batch count", len(table.Batches), 2)
	var types []string
	for _, field := range table.Schema.Fields() {
		types = append(types, field.Name+" "+field.Type.Name())
	}
	must.Equal(t, "types", strings.Join(types, ", "),
		"float float64, mixed extension, large extension, list list, struct struct, map extension, padding utf8")
	checkAgainstStandardLibrary(t, text)
}

func FuzzRead(f *testing.F) {
	f.Add(`{"a": 1, "b": [{"c": null}, {"d": 1e3}], "e": {}}` + "\n" +
		`{"a": "x", "b": null, "f": [[], [1, true]], "g": 123456789012345678901}`)
	f.Add("\uFEFF" + `{"s": "a\"\ud83d\ude00é", "o": {"$date": -0}}` + "\r\n \n" + `{ "o" : [ {"x": false} , -1.5E+2 ] , "s" : "" }`)
	f.Add(`{"m": ` + formatObject(0, 260) + "}\n{}\n" + `{"m": {"z": 1, "k259": null}}`)
	f.Fuzz(checkAgainstStandardLibrary)
}

func BenchmarkRead(b *testing.B) {
	text := strings.Repeat(`{"id":123456,"name":"Ada Lovelace","score":0.25,"tags":["a","b"]}`+"\n", 100_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		must.Get(readText(text))
	}
}
