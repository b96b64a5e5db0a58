package sparksql_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/format/parquetwriter"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
)

// TestScripts runs the files in testdata/scripts, whose commands are:
//
//	file PATH                       writes a file. For Parquet, the input is a query that returns its rows
//	graph                           opens the graph file in the input
//	params                          JSON parameters for the following commands
//	sql [checks] [table=(NAME,SQL)] the SQL of a query
//	refuse                          the error for each line's query
//	compare [checks] [slice]        each line's query must have the engine's rows on Spark. See compareOnSpark
//	fail MESSAGE                    the query must fail on Spark, with MESSAGE
func TestScripts(t *testing.T) {
	var cases []sparkCase
	root := t.TempDir()
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		s := &script{t: t, directory: filepath.Join(root, filepath.Base(path))}
		datadriven.RunTest(t, path, s.runCommand)
		cases = append(cases, s.cases...)
	})
	t.Run("spark", func(t *testing.T) { compareOnSpark(t, cases) })
}

type script struct {
	t         *testing.T
	directory string
	// engine answers queries, and catalog, which has only metadata, translates them.
	engine, catalog *quiver.Engine
	params          quiver.Params
	cases           []sparkCase
}

func (s *script) runCommand(t *testing.T, d *datadriven.TestData) string {
	var lines []string
	switch d.Cmd {
	case "file":
		writeFile(t, filepath.Join(s.directory, d.CmdArgs[0].String()), d.Input)
	case "graph":
		path := filepath.Join(s.directory, "graph.yaml")
		writeFile(t, path, d.Input)
		config := must.Get(quiver.LoadConfig(path))
		s.engine = enginetest.Open(s.t, config, quiver.WithLazyIndexes(true))
		s.catalog = enginetest.Open(s.t, config, quiver.WithMetadataOnly(true))
	case "params":
		decoder := json.NewDecoder(strings.NewReader(d.Input))
		decoder.UseNumber()
		must.Succeed(t, decoder.Decode(&s.params))
	case "sql":
		lines = append(lines, s.translate(d, d.Input))
	case "refuse":
		for query := range strings.Lines(d.Input) {
			lines = append(lines, s.translate(d, query))
		}
	case "compare", "fail":
		for query := range strings.Lines(d.Input) {
			c := sparkCase{name: d.Pos + ": " + strings.TrimSpace(query), sql: s.translate(d, query), isInSlice: d.HasArg("slice")}
			if d.Cmd == "fail" {
				c.expected.Error = d.CmdArgs[0].Key
			} else {
				c.expected = runOnEngine(t, s.engine, query, s.params)
			}
			if strings.HasPrefix(c.sql, "error") || c.expected.Error != "" && d.Cmd != "fail" {
				lines = append(lines, strings.TrimSpace(query)+"\n  "+getFirstError(c))
			} else {
				c.isOrdered = strings.LastIndex(query, "ORDER BY") > strings.LastIndex(query, "RETURN")
				s.cases = append(s.cases, c)
			}
		}
	default:
		d.Fatalf(t, "unknown command %s", d.Cmd)
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), filepath.ToSlash(s.directory), "/data")
}

func getFirstError(c sparkCase) string {
	if c.expected.Error != "" {
		return c.expected.Error
	}
	return c.sql
}

// translate returns the SQL of query, or its error.
func (s *script) translate(d *datadriven.TestData, query string) string {
	options := []quiver.SQLOption{quiver.WithSQLChecks(d.HasArg("checks") || d.Cmd == "fail")}
	if table, found := d.Arg("table"); found {
		options = append(options, quiver.WithSQLTable(table.Vals[0], table.Vals[1]))
	}
	sql, err := s.catalog.SQL(s.t.Context(), query, s.params, options...)
	if errors.Is(err, quiver.ErrInternal) {
		s.t.Errorf("%s: %v", query, err)
	}
	if err != nil {
		return fmt.Sprint("error: ", err)
	}
	return sql
}

func writeFile(t *testing.T, path, input string) {
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o777))
	if filepath.Ext(path) != ".parquet" {
		must.WriteFile(t, path, input+"\n")
		return
	}
	result, err := enginetest.Open(t, quiver.Config{}).Query(t.Context(), input, nil)
	must.Succeed(t, err)
	var content bytes.Buffer
	writer := must.Get(parquetwriter.NewWriter(&content, result.Schema()))
	for result.Next() {
		must.Succeed(t, writer.Write(result.RecordBatch()))
	}
	must.Succeed(t, errors.Join(result.Err(), writer.Close()))
	must.WriteFile(t, path, content.String())
}
