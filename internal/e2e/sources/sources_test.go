package sources

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/s3test"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

func TestFiltersSkipRowGroups(t *testing.T) {
	const rowsPerPart = 20_000
	type event struct {
		ID    int64  `parquet:"id"`
		Place string `parquet:"place"`
	}
	dir := t.TempDir()
	for i, place := range []string{"Bern", "Oslo", "Rome"} {
		events := make([]event, rowsPerPart)
		for k := range events {
			events[k] = event{int64(i*rowsPerPart + k), place}
		}
		path := filepath.Join(dir, fmt.Sprint("year=", 2023+i), "part.parquet")
		must.Succeed(t, os.Mkdir(filepath.Dir(path), 0o700))
		must.Succeed(t, parquet.WriteFile(path, events))
	}
	config := quiver.Config{Nodes: []quiver.NodeTable{{Labels: []string{"Event"}, Key: "id", Source: quiver.Source{Path: dir}}}}
	for filter, scanned := range map[string]string{
		"e.year = 2024": "20,000", "e.place = $place": "20,000", "e.year >= 2024 AND e.id <= 39999": "20,000",
		"e.place STARTS WITH 'O'": "60,000", "e.year = 2024 OR e.id < 0": "60,000",
	} {
		engine := enginetest.Open(t, config, quiver.WithColumnCache(0))
		query, params := "MATCH (e:Event) WHERE "+filter+" RETURN min(e.id), max(e.id)", quiver.Params{"place": "Oslo"}
		must.Equal(t, filter, enginetest.CollectRows(t, engine, query, params), [][]any{{int64(rowsPerPart), int64(2*rowsPerPart - 1)}})
		profile := fmt.Sprint(enginetest.CollectRows(t, engine, "PROFILE "+query, params))
		if _, first, _ := strings.Cut(profile, "actual="); !strings.HasPrefix(first, scanned) {
			t.Errorf("%s should scan %s rows:\n%s", filter, scanned, profile)
		}
	}
	ends := quiver.Endpoint{Label: "Event", Column: "id"}
	config.Relationships = []quiver.RelationshipTable{{Type: "SELF", Source: quiver.Source{Path: dir}, From: ends, To: ends}}
	// With this rule the scan applies the filter itself, so its row count does not show what it skipped.
	settings := enginetest.Settings{Joins: true, Disabled: []string{"edge-scan"}}
	engine := enginetest.Open(t, config, append(settings.Options(), quiver.WithColumnCache(0))...)
	for filter, scanned := range map[string]string{"r.year = 2024": "20,000", "r.year % 2 = 0": "60,000"} {
		query := "MATCH (a)-[r]->(b) WHERE " + filter + " RETURN min(a.id), max(b.id)"
		must.Equal(t, filter, enginetest.CollectRows(t, engine, query, nil), [][]any{{int64(rowsPerPart), int64(2*rowsPerPart - 1)}})
		profile := fmt.Sprint(enginetest.CollectRows(t, engine, "PROFILE "+query, nil))
		if _, first, _ := strings.Cut(profile, "actual="); !strings.HasPrefix(first, scanned) {
			t.Errorf("%s should scan %s relationships:\n%s", filter, scanned, profile)
		}
	}
}

func TestDecimalLookingKeysStayDistinct(t *testing.T) {
	for _, test := range []struct{ nodes, edges, expected string }{
		{"1.1\n1.10\n2\n", "1.1,2\n2,1.10\n", "[[1.1 2] [2 1.10]]"},
		{"", "1.1,2\n2,1.10\n", "[[1.1 2] [2 1.10]]"},
		{"", "1.0,10\n10.0,1\n", "[[1 10] [10 1]]"},
		{"", "1.0,10\n10.00,1\n", "[[1.0 10] [10.00 1]]"},
	} {
		write := func(text string) quiver.Source {
			path := filepath.Join(t.TempDir(), "t.csv")
			must.Succeed(t, os.WriteFile(path, []byte(text), 0o600))
			return quiver.Source{Path: path}
		}
		nodes := quiver.NodeTable{Labels: []string{"N"}, Key: "id"}
		if test.nodes != "" {
			nodes.Source = write("id\n" + test.nodes)
		}
		from, to := quiver.Endpoint{Label: "N", Column: "a"}, quiver.Endpoint{Label: "N", Column: "b"}
		edges := quiver.RelationshipTable{Type: "R", Source: write("a,b\n" + test.edges), From: from, To: to}
		engine := enginetest.Open(t, quiver.Config{Nodes: []quiver.NodeTable{nodes}, Relationships: []quiver.RelationshipTable{edges}})
		if got := fmt.Sprint(enginetest.CollectRows(t, engine, "MATCH (a)-->(b) RETURN a.id, b.id ORDER BY a.id", nil)); got != test.expected {
			t.Errorf("%q returns %s", test.edges, got)
		}
	}
}

func TestS3Option(t *testing.T) {
	server := s3test.Start(t)
	path := server.Upload(t, suite.RepositoryPath("testdata/people/people.csv"), "people.csv")
	config := quiver.Config{Nodes: []quiver.NodeTable{{Labels: []string{"Person"}, Key: "id", Source: quiver.Source{Path: path}}}}
	options := quiver.S3Options(server.Options)
	engine := enginetest.Open(t, config, quiver.WithS3(options))
	must.Equal(t, path, enginetest.CollectRows(t, engine, "MATCH (p {id: 2}) RETURN p.name", nil), [][]any{{"Bo"}})

	options.SecretKey = "not-the-secret"
	if _, err := quiver.Open(t.Context(), config, quiver.WithS3(options)); err == nil || strings.Contains(err.Error(), options.SecretKey) {
		t.Errorf("a wrong secret returns %v", err)
	}
}
