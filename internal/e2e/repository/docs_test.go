package repository

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

func readCodeBlocks(t testing.TB, path, language string) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(must.ReadFile(t, path), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s blocks", path, language)
	}
	return blocks
}

func TestPagesQuoteTheExamples(t *testing.T) {
	collapseSpaces := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	examples := collapseSpaces(must.ReadFile(t, suite.RepositoryPath("example_test.go")))
	for _, block := range slices.Concat(readCodeBlocks(t, suite.RepositoryPath("README.md"), "go"),
		readCodeBlocks(t, suite.RepositoryPath("docs/go.md"), "go")) {
		if !strings.Contains(examples, collapseSpaces(block)) {
			t.Errorf("no example runs this:\n%s", block)
		}
	}
}

func TestGraphFilePageLoads(t *testing.T) {
	for _, block := range readCodeBlocks(t, suite.RepositoryPath("docs/graph-file.md"), "yaml") {
		path := filepath.Join(t.TempDir(), "graph.yaml")
		must.Succeed(t, os.WriteFile(path, []byte(block), 0o666))
		_, err := quiver.LoadConfig(path)
		must.Succeed(t, err)
	}
}

func TestValuesPageMatchesTheEngine(t *testing.T) {
	engine := enginetest.OpenPeople(t)
	rows := regexp.MustCompile("(?m)^\\| `(.+?)` \\| `(.+?)` \\| `(.+?)` \\| (?:`(.+)`|an "+
		"object.*) \\|$").FindAllStringSubmatch(must.ReadFile(t, suite.RepositoryPath("docs/values.md")), -1)
	if len(rows) < 19 {
		t.Fatalf("found only %d examples", len(rows))
	}
	for _, row := range rows {
		result, err := engine.Query(t.Context(), "MATCH path = (p {id: 2})-[r]->() RETURN "+row[1], nil)
		must.Succeed(t, err)
		values, err := result.Collect()
		must.Succeed(t, err)
		json, err := quiver.AppendJSON(nil, values[0][0])
		must.Succeed(t, err)
		arrowType := strings.NewReplacer(", nullable", "", " nullable", "").Replace(result.Schema().Field(0).Type.String())
		goType := strings.ReplaceAll(fmt.Sprintf("%T", values[0][0]), "interface {}", "any")
		if arrowType != row[2] || goType != row[3] || row[4] != "" && string(json) != row[4] {
			t.Errorf("%s gives %s, %s and %s", row[1], arrowType, goType, json)
		}
	}
}
