// Package tck_test runs the openCypher Technology Compatibility Kit through the public API.
package tck_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gherkin "github.com/cucumber/gherkin/go/v42"
	messages "github.com/cucumber/messages/go/v34"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/procedure"
	"github.com/quivergraph/quiver/internal/server/service"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/propertygraph"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

func TestTCK(t *testing.T) {
	root := suite.Path(t, "tck")
	executedCount, excludedCounts := 0, map[string]int{}
	for _, s := range readScenarios(t, root) {
		if reason := s.getExclusionReason(); reason != "" {
			excludedCounts[reason]++
			continue
		}
		executedCount++
		t.Run(s.name, func(t *testing.T) { s.run(t, enginetest.Matrix) })
	}
	must.Equal(t, "executed scenarios", executedCount, 3578)
	must.Equal(t, "excluded scenarios", excludedCounts, map[string]int{"marked @ignore": 1, "writes": 318})
}

// readScenarios reads every feature file under root.
func readScenarios(t *testing.T, root string) (scenarios []*scenario) {
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		feature, ok := strings.CutSuffix(filepath.Base(path), ".feature")
		if err != nil || !ok {
			return err
		}
		for _, pickle := range readFeature(t, filepath.Join(root, path)) {
			s := readScenario(t, root, pickle)
			s.name = feature + "/" + pickle.Name
			scenarios = append(scenarios, s)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return scenarios
}

func readFeature(t *testing.T, path string) []*messages.Pickle {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	ids := &messages.Incrementing{}
	document, err := gherkin.ParseGherkinDocument(file, ids.NewId)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return gherkin.Pickles(*document, path, ids.NewId)
}

type scenario struct {
	ignored           bool
	procedures        []*procedure.Procedure
	name, unknownStep string
	outcome           outcome
	setUp             []string
	params            [][]string
	query             string

	expectedError  string     // the kind of error that it expects, if any
	table          [][]string // the columns' names, then the rows
	ordered        bool
	unorderedLists bool
}

var (
	namedGraph = regexp.MustCompile(`^the (\S+) graph$`)
	errorStep  = regexp.MustCompile(`^an? (\w+) should be raised`)
)

func readScenario(t *testing.T, root string, pickle *messages.Pickle) *scenario {
	s := &scenario{ignored: slices.ContainsFunc(pickle.Tags, func(tag *messages.PickleTag) bool { return tag.Name == "@ignore" })}
	for _, step := range pickle.Steps {
		switch text := strings.TrimSpace(step.Text); {
		case text == "an empty graph", text == "any graph", strings.Contains(text, "side effects"):
		case text == "executing control query:":
			return s
		case namedGraph.MatchString(text):
			name := namedGraph.FindStringSubmatch(text)[1]
			script, err := os.ReadFile(filepath.Join(root, "graphs", name, name+".cypher"))
			if err != nil {
				t.Fatal(err)
			}
			s.setUp = append(s.setUp, string(script))
		case text == "having executed:":
			s.setUp = append(s.setUp, step.Argument.DocString.Content)
		case text == "parameters are:":
			s.params = readCells(step)
		case strings.HasPrefix(text, "there exists a procedure"):
			s.procedures = append(s.procedures, newTableProcedure(t, text, readCells(step)))
		case text == "executing query:":
			s.query = step.Argument.DocString.Content
		case strings.HasPrefix(text, "the result should be"):
			s.table, s.ordered, s.unorderedLists = readCells(step), strings.Contains(text, "in order"),
				strings.Contains(text, "ignoring element order")
		case errorStep.MatchString(text):
			s.expectedError = errorStep.FindStringSubmatch(text)[1]
		default:
			s.unknownStep = text
		}
	}
	return s
}

func readCells(step *messages.PickleStep) (table [][]string) {
	if step.Argument == nil {
		return nil
	}
	for _, row := range step.Argument.DataTable.Rows {
		var texts []string
		for _, cell := range row.Cells {
			texts = append(texts, cell.Value)
		}
		table = append(table, texts)
	}
	return table
}

// getExclusionReason returns the reason why a read-only engine cannot run the scenario, or "".
func (s *scenario) getExclusionReason() string {
	switch {
	case s.ignored:
		return "marked @ignore"
	case s.unknownStep != "":
		return "has an unknown step"
	case propertygraph.HasWriteClause(s.query):
		return "writes"
	}
	return ""
}

var errorKinds = map[string]errs.Kind{
	"SyntaxError": errs.Syntax, "TypeError": errs.Type, "ArgumentError": errs.Argument, "ArithmeticError": errs.Arithmetic,
	"ParameterMissing": errs.Parameter, "ProcedureError": errs.UnknownName,
}

func (s *scenario) run(t *testing.T, matrix []enginetest.Settings) {
	for _, p := range s.procedures {
		procedure.Register(p)
		defer procedure.Unregister(p)
	}
	params := quiver.Params{}
	for _, param := range s.params {
		params[param[0]] = parseCell(t, param[1])
		for i, script := range s.setUp { // the interpreter has no parameters
			s.setUp[i] = regexp.MustCompile(`\$`+regexp.QuoteMeta(param[0])+`\b`).ReplaceAllLiteralString(script, param[1])
		}
	}
	config := propertygraph.BuildConfig(t, s.setUp...)
	for _, settings := range matrix {
		engine := enginetest.Open(t, config, append(settings.Options(), quiver.WithLenient(true))...)
		if err := s.checkResult(t, engine, params); err != nil {
			t.Fatalf("with %s:\n%s\n%v", settings.Name, s.query, err)
		}
	}
	s.outcome = passed
}

// runQuery returns the query's result. The Go API returns a plan as a row, so EXPLAIN runs as it does for Neo4j's clients.
func (s *scenario) runQuery(t *testing.T, engine *quiver.Engine, params quiver.Params) (columns []string, rows [][]any, err error) {
	if !strings.HasPrefix(s.query, "EXPLAIN") {
		return enginetest.RunQuery(t.Context(), engine, s.query, params)
	}
	limits := service.Limits{QueryTimeout: must.Timeout, MaxConcurrentQueries: 1}
	server := service.New(service.Config{Engine: engine, Limits: limits, Logger: slog.Default()})
	cursor, err := server.RunQuery(t.Context(), service.Request{Query: s.query, Params: params})
	if err != nil {
		return nil, nil, err
	}
	defer cursor.Close()
	for row, err := range cursor.Rows() {
		must.Succeed(t, err)
		rows = append(rows, row)
	}
	return cursor.Columns, rows, nil
}

func (s *scenario) checkResult(t *testing.T, engine *quiver.Engine, params quiver.Params) error {
	columns, rows, err := s.runQuery(t, engine, params)
	if s.outcome = wrongRows; err != nil {
		s.outcome = refused
	}
	if s.expectedError != "" {
		if kind, known := errorKinds[s.expectedError]; !known || !errors.Is(err, kind) {
			return errors.Join(fmt.Errorf("expected a %s, got the rows %v", s.expectedError, rows), err)
		}
		return nil
	}
	if err != nil {
		return err
	}
	var got, expected []string
	for _, row := range rows {
		got = append(got, formatRow(row, s.unorderedLists))
	}
	if len(s.table) > 0 {
		if !slices.Equal(columns, s.table[0]) {
			return fmt.Errorf("got the columns %q, expected %q", columns, s.table[0])
		}
		for _, texts := range s.table[1:] {
			row := make([]any, len(texts))
			for i, text := range texts {
				row[i] = parseCell(t, text)
			}
			expected = append(expected, formatRow(row, s.unorderedLists))
		}
	}
	if !s.ordered {
		slices.Sort(got)
		slices.Sort(expected)
	}
	if !slices.Equal(got, expected) {
		return fmt.Errorf("got:\n  %s\nexpected:\n  %s", strings.Join(got, "\n  "), strings.Join(expected, "\n  "))
	}
	return nil
}

func formatRow(row []any, unorderedLists bool) string {
	texts := make([]string, len(row))
	for i, cell := range row {
		texts[i] = formatCell(cell, unorderedLists)
	}
	return strings.Join(texts, " | ")
}
