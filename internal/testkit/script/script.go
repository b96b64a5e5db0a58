// Package script runs text files of graphs, queries and expected answers, in the format of package datadriven.
//
//	nodes LABEL [generated]                           a node table with the key id: CSV, or a query that generates it
//	relationships TYPE FROM TO [generated] [no-csr]   the same, with the endpoint columns src and dst
//	graph                                             replaces all tables by the graph that CREATE statements describe
//	load PATH                                         replaces all tables by a graph file's; PATH is relative to the repository
//	params                                            JSON parameters for the following commands
//	query [fires=(RULES)] [never=(RULES)]             the rows (sorted unless it ends with ORDER BY) and notices, or the error
//	query ... skip-unoptimized                        the same, for a query that is too slow with no optimizer rules
//	plan FIELD [joins]                                FIELD of each plan step that has it; "actual" runs PROFILE
//
// A query must have the same answer under all settings of enginetest.Matrix. A table replaces an earlier one of the same name.
package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/query/exec"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/propertygraph"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

// runner is the state of one file. Its engines last until a table changes, so later queries meet a warm plan cache.
type runner struct {
	t             *testing.T
	nodes         map[string]quiver.NodeTable
	relationships map[string]quiver.RelationshipTable
	config        quiver.Config
	params        quiver.Params
	engines       map[string]*quiver.Engine // by the name of their settings
}

// Run runs each file in directory as a subtest.
func Run(t *testing.T, directory string) {
	datadriven.Walk(t, directory, func(t *testing.T, path string) {
		r := &runner{
			t: t, nodes: map[string]quiver.NodeTable{}, relationships: map[string]quiver.RelationshipTable{}, engines: map[string]*quiver.Engine{},
		}
		datadriven.RunTest(t, path, r.runCommand)
	})
}

func (r *runner) runCommand(t *testing.T, d *datadriven.TestData) string {
	getArgument := func(index int) string { return d.CmdArgs[index].Key }
	switch d.Cmd {
	case "nodes":
		r.nodes[getArgument(0)] = quiver.NodeTable{Labels: []string{getArgument(0)}, Key: "id", Source: r.buildSource(d)}
		r.setConfig(quiver.Config{Nodes: sortByName(r.nodes), Relationships: sortByName(r.relationships)})
	case "relationships":
		r.relationships[getArgument(0)] = quiver.RelationshipTable{
			Type: getArgument(0), Source: r.buildSource(d), NoCSR: d.HasArg("no-csr"),
			From: quiver.Endpoint{Label: getArgument(1), Column: "src"}, To: quiver.Endpoint{Label: getArgument(2), Column: "dst"},
		}
		r.setConfig(quiver.Config{Nodes: sortByName(r.nodes), Relationships: sortByName(r.relationships)})
	case "graph":
		r.setConfig(propertygraph.BuildConfig(t, d.Input))
	case "load":
		config, err := quiver.LoadConfig(suite.RepositoryPath(getArgument(0)))
		r.checkError(d, err)
		r.setConfig(config)
	case "params":
		decoder := json.NewDecoder(strings.NewReader(d.Input))
		decoder.UseNumber()
		r.params = nil
		r.checkError(d, decoder.Decode(&r.params))
	case "query":
		r.checkRules(d)
		return r.runUnderAllSettings(d)
	case "plan":
		return r.getPlanField(d, getArgument(0))
	default:
		d.Fatalf(t, "unknown command %s", d.Cmd)
	}
	return ""
}

func (r *runner) checkError(d *datadriven.TestData, err error) {
	if err != nil {
		d.Fatalf(r.t, "%v", err)
	}
}

func (r *runner) setConfig(config quiver.Config) {
	r.config = config
	clear(r.engines)
}

func (r *runner) buildSource(d *datadriven.TestData) (source quiver.Source) {
	if !d.HasArg("generated") {
		return quiver.Source{Path: must.WriteFile(r.t, filepath.Join(r.t.TempDir(), "table.csv"), d.Input)}
	}
	result, err := enginetest.Open(r.t, quiver.Config{}).Query(r.t.Context(), d.Input, nil, quiver.WithLosslessTypes())
	r.checkError(d, err)
	for result.Next() {
		result.RecordBatch().Retain()
		source.Batches = append(source.Batches, result.RecordBatch())
	}
	r.checkError(d, result.Err())
	return source
}

func (r *runner) getEngine(settings enginetest.Settings) *quiver.Engine {
	if r.engines[settings.Name] == nil {
		r.engines[settings.Name] = enginetest.Open(r.t, r.config, settings.Options()...)
	}
	return r.engines[settings.Name]
}

func sortByName[T any](tables map[string]T) (sorted []T) {
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		sorted = append(sorted, tables[name])
	}
	return sorted
}

// checkRules expects the rules of "fires" in the plan with the CSR, and those of "never" in no plan.
func (r *runner) checkRules(d *datadriven.TestData) {
	for _, argument := range d.CmdArgs {
		for _, rule := range argument.Vals {
			if !slices.Contains(exec.Rules(), rule) || argument.Key != "fires" && argument.Key != "never" {
				d.Fatalf(r.t, "unknown argument %s=%s", argument.Key, rule)
			}
			for _, settings := range []enginetest.Settings{enginetest.WithCSR, enginetest.WithJoins} {
				plan, err := r.getEngine(settings).Explain(r.t.Context(), d.Input, r.params)
				r.checkError(d, err)
				_, firedRules, _ := strings.Cut(plan, "\nrules: ")
				fired := slices.Contains(strings.Split(firedRules, ", "), rule)
				if argument.Key == "never" && fired || argument.Key == "fires" && !fired && !settings.Joins {
					r.t.Errorf("%s: expected %s=%s, but the plan with %s is:\n%s", d.Pos, argument.Key, rule, settings.Name, plan)
				}
			}
		}
	}
}

func (r *runner) runUnderAllSettings(d *datadriven.TestData) string {
	expected := FormatAnswer(r.t, r.getEngine(enginetest.WithCSR), d.Input, r.params)
	for _, settings := range enginetest.Matrix {
		if settings.Name == enginetest.WithNoRules.Name && d.HasArg("skip-unoptimized") {
			continue
		}
		if got := FormatAnswer(r.t, r.getEngine(settings), d.Input, r.params); got != expected {
			r.t.Errorf("%s: with %s the answer is:\n%s", d.Pos, settings.Name, got)
		}
	}
	return expected
}

// FormatAnswer runs query and returns the text that the query command compares: a line of JSON cells for each row, then the notices.
func FormatAnswer(t testing.TB, engine *quiver.Engine, query string, params quiver.Params) string {
	var rows [][]any
	ctx, cancel := context.WithTimeout(t.Context(), must.Timeout)
	defer cancel()
	result, err := engine.Query(ctx, query, params)
	if err == nil {
		rows, err = result.Collect()
	}
	if queryError, ok := errors.AsType[*quiver.Error](err); ok && !errors.Is(err, quiver.ErrInternal) {
		return fmt.Sprintf("%v: %v", queryError.Kind, queryError)
	}
	must.Succeed(t, err)
	var lines []string
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(must.Get(quiver.AppendJSON(nil, cell)))
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	if strings.LastIndex(query, "ORDER BY") < strings.LastIndex(query, "RETURN") {
		slices.Sort(lines)
	}
	for _, notice := range result.Notices() {
		lines = append(lines, "notice: "+notice)
	}
	return strings.Join(lines, "\n")
}

func (r *runner) getPlanField(d *datadriven.TestData, field string) string {
	engine := r.getEngine(enginetest.WithCSR)
	if d.HasArg("joins") {
		engine = r.getEngine(enginetest.WithJoins)
	}
	describePlan := engine.Explain
	if field == "actual" {
		describePlan = engine.Profile
	}
	plan, err := describePlan(r.t.Context(), d.Input, r.params)
	r.checkError(d, err)
	return strings.Join(regexp.MustCompile(`\b`+field+`=(\[.*?\]|[\w,/]+)`).FindAllString(plan, -1), "\n")
}
