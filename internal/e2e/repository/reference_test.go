package repository

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/query/analyze"
	"github.com/quivergraph/quiver/internal/query/procedure"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/propertygraph"
	"github.com/quivergraph/quiver/internal/testkit/script"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

var referencePath = suite.RepositoryPath("docs/cypher.md")

// TestReferenceTables checks the reference's tables against the code's. With -rewrite it updates them.
func TestReferenceTables(t *testing.T) {
	tables := map[string]string{}
	addRow := func(heading, first, second string) {
		cell := strings.NewReplacer("|", `\|`).Replace
		tables[heading] += "| " + cell(first) + " | " + cell(second) + " |\n"
	}
	escapeProse := strings.NewReplacer("<", `\<`, "*", `\*`).Replace
	for _, f := range aggregate.All() {
		addRow("Aggregate", "`"+f.Signature+"`", escapeProse(f.Doc))
	}
	for _, f := range function.All() {
		addRow("Function", "`"+f.Signature+"`", escapeProse(f.Doc))
	}
	for _, p := range procedure.All() {
		addRow("Procedure", "`"+p.Signature()+"`", escapeProse(p.Doc))
	}
	addRow("Limit", "Text", fmt.Sprint(syntax.MaxBytes>>20, " MiB"))
	addRow("Limit", "Names, literals and symbols", fmt.Sprint(syntax.MaxTokens))
	addRow("Limit", "Levels of nesting", fmt.Sprint(syntax.MaxNesting))
	addRow("Limit", "Operators in a row, as in `a + b + c`; `AND` and `OR` do not count", fmt.Sprint(syntax.MaxHeight))
	addRow("Limit", "Clauses, with those of subqueries and patterns in expressions", fmt.Sprint(syntax.MaxClauses))
	addRow("Limit", "Nodes written in one MATCH", fmt.Sprint(syntax.MaxElements))
	addRow("Limit", "Items in one WITH or RETURN", fmt.Sprint(syntax.MaxColumns))
	addRow("Limit", "Variables, with those of loops and unnamed pattern elements", fmt.Sprint(analyze.MaxVariables))

	checkTables(t, referencePath, map[string]string{"Limit": tables["Limit"]})
	delete(tables, "Limit")
	checkTables(t, suite.RepositoryPath("docs/functions.md"), tables)
}

// checkTables compares the tables of the page at path with the expected rows, which tables holds by first heading.
func checkTables(t *testing.T, path string, tables map[string]string) {
	got := must.ReadFile(t, path)
	expected := got
	for heading, rows := range tables {
		table := regexp.MustCompile(`(?m)^(\| ` + heading + ` \|.*\n.*\n)(?:\|.*\n)*`).FindStringSubmatch(expected)
		if table == nil {
			t.Fatalf("%s has no table headed %s", path, heading)
		}
		expected = strings.Replace(expected, table[0], table[1]+rows, 1)
	}
	if flag.Lookup("rewrite").Value.String() == "true" {
		if err := os.WriteFile(path, []byte(expected), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != expected {
		t.Errorf("%s is out of date; run go test ./internal/e2e/repository -run TestReferenceTables -rewrite", path)
	}
}

func TestReferenceExamples(t *testing.T) {
	config := propertygraph.BuildConfig(t, `CREATE (a:Person {name: 'Ana', age: 25})-[:KNOWS {since: 2010}]->
		(:Person {name: 'Bo', age: 40})-[:KNOWS {since: 2015}]->
		(c:Person {name: 'Cy', age: 31}), (a)-[:KNOWS {since: 2024}]->(c), (a)-[:LIVES_IN]->(:City {name: 'Oslo'})`)
	engine := enginetest.Open(t, config)
	expected := []string{
		`"Bo" | 1` + "\n" + `"Cy" | 1`,
		`["Ana","Bo","Cy"]`,
		`["Ana","Bo","Cy"]`,
		`"Ana" | 2` + "\n" + `"Bo" | 1` + "\n" + `"Cy" | 1`,
		`{"band":"young","friends":2,"name":"Ana"}`,
	}
	examples := regexp.MustCompile("(?s)```cypher\n(.*?)```").FindAllStringSubmatch(must.ReadFile(t, referencePath), -1)
	if len(examples) != len(expected) {
		t.Fatalf("%d examples, but %d answers", len(examples), len(expected))
	}
	for i, example := range examples {
		if got := script.FormatAnswer(t, engine, example[1], nil); got != expected[i] {
			t.Errorf("%s\ngot %s\nexpected %s", example[1], got, expected[i])
		}
	}
}
