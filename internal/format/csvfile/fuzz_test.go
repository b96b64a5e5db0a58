package csvfile

import (
	"encoding/csv"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
)

var fuzzOptions = []Options{
	{}, {Decimal: ",", DateOrder: "ymd"}, {HeaderLine: 2, DataLine: 4, TotalRow: "skip"}, {Columns: []string{"a:int[]", "", "c:datetime"}},
	{Quote: "none", Delimiter: " ", Nulls: []string{"0"}}, {Encoding: "shift_jis", Text: []string{"id"}},
	{Keys: []string{"id", "score"}, Types: map[string]string{"name": "string[]"}},
}

// FuzzRead checks that any input yields a valid table or an error of an expected kind.
func FuzzRead(f *testing.F) {
	for i, seed := range []string{
		canonicalCSV, compressGzip(canonicalCSV), "Title\n\n" + canonicalCSV + "Total,,3,\n", "1;2,,2024-01-02T03:04:05.5+01:00\n",
		"a;b;c\r1.234,5;3 Feb 24 1:02 PM;\"x\"\"\ry\"\r(5);13.01.2024;n/a\r", ":ID(P),:LABEL,t:localtime,d:date\n1,A;B,10:15,45352\n",
		"id\tname\tscore\n12e3\t['a,', [b], NULL]\t\"x\n1.0\t\\N\ty\"\n", "a,b\n99999999999999999999,1e3\n0.5,99999999999999999999\n",
	} {
		f.Add(seed, uint8(len(fuzzOptions)-1))
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		opts := fuzzOptions[int(choice)%len(fuzzOptions)]
		schema, batches, err := readFiles(t.Context(), opts, budget.New(64<<20).Open(), newFile(text))
		if err != nil && !errors.Is(err, errs.Data) && !errors.Is(err, errs.Memory) && (opts.Types == nil || !errors.Is(err, errs.Config)) {
			t.Fatal(err)
		}
		for _, batch := range batches {
			for i, column := range batch.Columns() {
				if err := array.ValidateFull(column); err != nil {
					t.Fatal(schema.Field(i), err)
				}
			}
		}
	})
}

func scanRecords(d dialect, text string) (records [][]string, ends []int, err error) {
	s := newScanner(d, text)
	for s.scanRecord() {
		if ends = append(ends, s.offset); !s.blank {
			records = append(records, slices.Clone(s.cells))
		}
	}
	return records, ends, s.err
}

func TestScannerMatchesEncodingCSVAndRecordBoundaries(t *testing.T) {
	r, d := rand.New(rand.NewPCG(1, 0)), dialect{delimiter: ',', quotes: true}
	tokens := []string{"a", "bc", ",", ",", "\n", "\r\n", `"`, `""`, `"x"`, "\"y\n,\"", " ", "\r"}
	for range 30_000 {
		text := ""
		for range r.IntN(12) {
			text += tokens[r.IntN(len(tokens))]
		}
		actual, ends, err := scanRecords(d, text)
		for prefixLength := 0; prefixLength <= len(text) && err == nil; prefixLength++ {
			if offset := d.findLastBoundary(text[:prefixLength]); offset > 0 && !slices.Contains(ends, offset) {
				t.Fatalf("%q cut at %d has a boundary at %d, but its records end at %v", text, prefixLength, offset, ends)
			}
		}
		standard := csv.NewReader(strings.NewReader(text))
		standard.FieldsPerRecord = -1
		expected, standardErr := standard.ReadAll()
		if standardErr != nil || strings.ContainsAny(strings.ReplaceAll(text, "\r\n", ""), " \r") {
			continue
		}
		expected = slices.DeleteFunc(expected, func(cells []string) bool { return strings.Join(cells, "") == "" })
		if err != nil || !slices.EqualFunc(actual, expected, slices.Equal) {
			t.Fatalf("%q returned %q, %v; expected %q", text, actual, err, expected)
		}
	}
}

func TestQuotedLineBreaksAcrossBlocks(t *testing.T) {
	longValue := strings.Repeat("1,x\r\n", 150_000)
	text := "id,note\r\n" + strings.Repeat("1,\"a\r\n2,b\"\r\n", 90_000) + "2,\"" + longValue + "\"\r\n3,c\r\n"
	expected := "id int64: " + strings.Repeat("1|", 90_000) + "2|3\n" +
		"note utf8: " + strings.Repeat("a\n2,b|", 90_000) + strings.ReplaceAll(longValue, "\r", "") + "|c"
	if actual := readText(t, text, ""); actual != expected {
		t.Errorf("%.200s", actual)
	}
}
