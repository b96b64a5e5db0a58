package sparksql_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

func newLabeledConfig(t *testing.T) quiver.Config {
	path := filepath.Join(t.TempDir(), "table.parquet")
	writeFile(t, path, "UNWIND ['A', 'M', 'Z'] AS kind RETURN 1 AS id, kind, [1] AS ids")
	source := quiver.Source{Path: path, Where: "id > 0"}
	return quiver.Config{
		Nodes: []quiver.NodeTable{
			{Labels: []string{"N"}, Source: source, Key: "kind", LabelColumn: "kind", Duplicates: "first"}, {Labels: []string{"M"}, Key: "id"},
		},
		Relationships: []quiver.RelationshipTable{{
			Type: "R", TypeColumn: "kind", Source: source,
			From: quiver.Endpoint{Table: "N", Column: "kind"}, To: quiver.Endpoint{Table: "M", Column: "ids"},
		}},
	}
}

func TestTranslationReadsNoDataPage(t *testing.T) {
	const query, magicBytes, trailerBytes = "MATCH (:A)-[:Z]->(m) RETURN m.id", 4, 8
	config := newLabeledConfig(t)
	expected := must.Get(enginetest.Open(t, config, quiver.WithMetadataOnly(true)).SQL(t.Context(), query, nil))

	path := config.Nodes[0].Source.Path
	content := []byte(must.ReadFile(t, path))
	footerStart := len(content) - trailerBytes - int(binary.LittleEndian.Uint32(content[len(content)-trailerBytes:]))
	copy(content[magicBytes:footerStart], bytes.Repeat([]byte{0xff}, footerStart))
	must.WriteFile(t, path, string(content))
	if _, err := quiver.Open(t.Context(), config); !errors.Is(err, quiver.ErrData) {
		t.Fatalf("opening the damaged file: %v", err)
	}

	engine := enginetest.Open(t, config, quiver.WithMetadataOnly(true))
	must.Equal(t, "the SQL", must.Get(engine.SQL(t.Context(), query, nil)), expected)
	if _, err := engine.Query(t.Context(), query, nil); !errors.Is(err, quiver.ErrConfig) {
		t.Errorf("a query with only metadata: %v", err)
	}
}

func TestOpenEngineKnowsItsLabelColumns(t *testing.T) {
	sql := must.Get(enginetest.Open(t, newLabeledConfig(t)).SQL(t.Context(), "MATCH (m:M) RETURN count(*)", nil))
	if !strings.Contains(sql, "<=> 'M'") || strings.Contains(sql, "label_column") {
		t.Errorf("the SQL should select the label M from the label column:\n%s", sql)
	}
}

func TestOversizedQueriesAreRefused(t *testing.T) {
	engine := enginetest.OpenPeople(t)
	for name, query := range map[string]string{
		"projections": "MATCH (p) WITH p.id AS x " + strings.Repeat("WITH x + x AS x ", 200) + "RETURN x",
		"subqueries":  "MATCH (p) " + strings.Repeat("OPTIONAL MATCH (p)-->()-->()-->() ", 30) + "RETURN 1",
		"operators":   "MATCH (p) RETURN p.id" + strings.Repeat(" + p.id", 5000),
	} {
		if _, err := engine.SQL(t.Context(), query, nil); !errors.Is(err, quiver.ErrLimit) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNestedFunctionsTakeLinearSpace(t *testing.T) {
	const depth = 50
	query := "MATCH (p) RETURN " + strings.Repeat("floor(", depth) + "p.id" + strings.Repeat(")", depth)
	if sql := must.Get(enginetest.OpenPeople(t).SQL(t.Context(), query, nil)); len(sql) > 200*depth {
		t.Errorf("the SQL has %d bytes", len(sql))
	}
}
