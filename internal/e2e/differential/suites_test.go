package differential

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

type suiteCase struct {
	Name, Query    string
	Params         map[string]any
	Columns        []string
	Rows           []any
	Ordered        bool
	UnorderedLists bool `json:"unordered_lists"`
}

func TestSuites(t *testing.T) {
	for _, name := range []string{"social", "snb", "lsqb", "pitfalls", "paths", "released/96cde25"} {
		for variant, csr := range map[string]bool{"csr": true, "joins": false} {
			t.Run(name+"/"+variant, func(t *testing.T) { runSuite(t, suite.Path(t, name), csr) })
		}
	}
}

// runSuite runs all cases on one engine, in order, so that a stale cached plan is detected.
func runSuite(t *testing.T, dir string, csr bool) {
	config, err := quiver.LoadConfig(filepath.Join(dir, "graph.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	engine, err := quiver.Open(t.Context(), config, quiver.WithCSR(csr))
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	for _, c := range readCases(t, dir) {
		t.Run(c.Name, func(t *testing.T) {
			columns, rows, err := enginetest.RunQuery(t.Context(), engine, c.Query, convertNumbers(c.Params).(map[string]any))
			if err != nil {
				t.Fatalf("%s\n%v", c.Query, err)
			}
			got := make([]any, len(rows))
			for i, row := range rows {
				got[i] = roundTripJSON(t, row)
			}
			sameRow := func(expected, got any) bool { return slices.EqualFunc(expected.([]any), got.([]any), c.isSame) }
			if !slices.Equal(columns, c.Columns) || !equalItems(c.Rows, got, !c.Ordered, sameRow) {
				t.Errorf("%s\n got %q %v\nexpected %q %v", c.Query, columns, got, c.Columns, c.Rows)
			}
		})
	}
}

func readCases(t *testing.T, dir string) (cases []suiteCase) {
	files, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			cases = append(cases, decode[suiteCase](t, line))
		}
	}
	if len(cases) == 0 {
		t.Fatalf("%s has no cases", dir)
	}
	return cases
}

func decode[T any](t *testing.T, data []byte) (x T) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&x); err != nil {
		t.Fatal(err)
	}
	return x
}

func roundTripJSON(t *testing.T, row []any) any {
	data, err := quiver.AppendJSON(nil, row)
	if err != nil {
		t.Fatal(err)
	}
	return decode[any](t, data)
}

// convertNumbers replaces each JSON number by an int64 or a float64, in place.
func convertNumbers(x any) any {
	switch x := x.(type) {
	case json.Number:
		if i, err := x.Int64(); err == nil {
			return i
		}
		f, _ := x.Float64()
		return f
	case []any:
		for i, item := range x {
			x[i] = convertNumbers(item)
		}
	case map[string]any:
		for key, item := range x {
			x[key] = convertNumbers(item)
		}
	}
	return x
}

func (c suiteCase) isSame(expected, got any) bool {
	switch expected := expected.(type) {
	case json.Number:
		got, ok := got.(json.Number)
		x, _ := expected.Float64()
		y, _ := got.Float64()
		return ok && (expected == got || strings.ContainsAny(fmt.Sprint(expected, got), ".eE") && math.Abs(x-y) <= 1e-9*math.Abs(x))
	case []any:
		got, ok := got.([]any)
		return ok && equalItems(expected, got, c.UnorderedLists, c.isSame)
	case map[string]any:
		got, ok := got.(map[string]any)
		return ok && maps.EqualFunc(expected, got, c.isSame)
	}
	return expected == got
}

func equalItems(expected, got []any, anyOrder bool, same func(expected, got any) bool) bool {
	if !anyOrder {
		return slices.EqualFunc(expected, got, same)
	}
	got = slices.Clone(got)
	for _, item := range expected {
		i := slices.IndexFunc(got, func(other any) bool { return same(item, other) })
		if i < 0 {
			return false
		}
		got = slices.Delete(got, i, i+1)
	}
	return len(got) == 0
}
