package sparksql_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

var runsAllCases = flag.Bool("all", false, "run every case on Spark, not only those marked slice")

type sparkCase struct {
	name, sql            string
	expected             result
	isOrdered, isInSlice bool
}

// result is the outcome of a statement, as run_spark.py prints it.
type result struct {
	Columns []string
	Rows    [][]any
	Error   string
}

func decodeJSON(t *testing.T, text []byte, target any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	must.Succeed(t, decoder.Decode(target))
}

func runOnEngine(t *testing.T, engine *quiver.Engine, query string, params quiver.Params) (r result) {
	columns, rows, err := enginetest.RunQuery(t.Context(), engine, query, params)
	if err != nil {
		return result{Error: err.Error()}
	}
	r.Columns, r.Rows = columns, make([][]any, len(rows))
	for i, row := range rows {
		decodeJSON(t, must.Get(quiver.AppendJSON(nil, row)), &r.Rows[i])
	}
	return r
}

// normalizeValue rounds floats, and drops the zone of a datetime in UTC, which PySpark omits.
func normalizeValue(v any) any {
	switch v := v.(type) {
	case json.Number:
		if strings.ContainsAny(string(v), ".eE") {
			return json.Number(fmt.Sprintf("%.11g", must.Get(v.Float64())+0))
		}
	case string:
		return strings.TrimSuffix(v, "Z")
	case []any:
		for i := range v {
			v[i] = normalizeValue(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = normalizeValue(v[key])
		}
	}
	return v
}

func (r result) format(isOrdered bool) string {
	var lines []string
	for _, row := range r.Rows {
		lines = append(lines, string(must.Get(json.Marshal(normalizeValue(row)))))
	}
	if !isOrdered {
		slices.Sort(lines)
	}
	return fmt.Sprintf("%s%q\n%s", r.Error, r.Columns, strings.Join(lines, "\n"))
}

// compareOnSpark runs cases with the Python in QUIVER_SPARK_PYTHON. Each takes about a second, so by default it runs only a slice.
func compareOnSpark(t *testing.T, cases []sparkCase) {
	python := os.Getenv("QUIVER_SPARK_PYTHON")
	if python == "" {
		suite.Missing(t, "a Python with pyspark in QUIVER_SPARK_PYTHON")
	}
	statements := []string{}
	cases = slices.DeleteFunc(cases, func(c sparkCase) bool { return !c.isInSlice && !*runsAllCases })
	for _, c := range cases {
		statements = append(statements, c.sql)
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), python, "testdata/run_spark.py")
	command.Env, command.Stdin, command.Stderr = append(os.Environ(), "TZ=UTC"), bytes.NewReader(must.Get(json.Marshal(statements))), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	var results []result
	decodeJSON(t, output, &results)
	for i, c := range cases {
		got, expected := results[i].format(c.isOrdered), c.expected.format(c.isOrdered)
		if got != expected && (c.expected.Error == "" || !strings.Contains(results[i].Error, c.expected.Error)) {
			t.Errorf("%s\nSpark:  %s\nQuiver: %s", c.name, got, expected)
		}
	}
}
