package socialgraph

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// getFirstRows returns the first row of each query.
func getFirstRows(t *testing.T, config quiver.Config, queries ...string) (first [][]any) {
	engine, err := quiver.Open(t.Context(), config)
	must.Succeed(t, err)
	defer engine.Close()
	for _, table := range engine.Stats().Relationships {
		if table.Skipped > 0 {
			t.Errorf("%s has dangling rows: %v", table.Type, table.SkippedExamples)
		}
	}
	for _, query := range queries {
		result, err := engine.Query(t.Context(), query, nil)
		must.Succeed(t, err)
		rows, err := result.Collect()
		must.Succeed(t, err)
		first = append(first, rows[0])
	}
	return first
}

func TestFilesAndArrowAgreeForOneSeed(t *testing.T) {
	const digest = "MATCH (a)-[:FOLLOWS]->(b)-[:LIVES_IN]->(c) RETURN count(*), sum(a.id * b.age * c.id), max(b.name), min(a.birthday)"
	options, dir := Options{People: 3000, Seed: 1}, t.TempDir()
	must.Succeed(t, Write(t.Context(), dir, options))
	files, err := quiver.LoadConfig(dir)
	must.Succeed(t, err)
	expected := getFirstRows(t, files, digest)
	for seed := range uint64(2) {
		options.Seed = seed
		config, err := Config(options)
		must.Succeed(t, err)
		if got := getFirstRows(t, config, digest); reflect.DeepEqual(got, expected) != (seed == 1) {
			t.Errorf("seed %d produces %v, and the files of seed 1 produce %v", seed, got, expected)
		}
	}
}

func TestFollowsAreDistinctAndSkewed(t *testing.T) {
	config, err := Config(Options{People: 5000, Follows: 50_000})
	must.Succeed(t, err)
	rows := getFirstRows(t, config,
		"MATCH (a)-[:FOLLOWS]->(b) WITH a, b, count(*) AS n RETURN count(*), max(n), sum(CASE WHEN a = b THEN 1 ELSE 0 END)",
		"MATCH ()-[:FOLLOWS]->(b) WITH b, count(*) AS n RETURN max(n)",
		"MATCH (:Person)-[:LIVES_IN]->(c {city: 'London'})-[:CITY_IN]->()-[:STATE_IN]->(n) WHERE c.country = n.country RETURN max(n.country)")
	if n := rows[0][0].(int64); n < 40_000 || n > 60_000 || rows[0][1] != int64(1) || rows[0][2] != int64(0) ||
		rows[1][0].(int64) < 500 || rows[2][0] != "United Kingdom" {
		t.Errorf("got %v", rows)
	}
}

func TestWriteOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "city.parquet"), nil, 0o666))
	err := Write(t.Context(), dir, Options{People: 1})
	if left, _ := os.ReadDir(dir); !errors.Is(err, fs.ErrExist) || len(left) != 1 {
		t.Errorf("got %v, and left %v", err, left)
	}
	if _, err := Config(Options{People: 3, Follows: 100}); err == nil {
		t.Error("three people have a hundred follows")
	}
}
