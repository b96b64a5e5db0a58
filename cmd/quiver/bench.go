package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/output"
	"github.com/quivergraph/quiver/internal/frontend/params"
	"github.com/quivergraph/quiver/internal/frontend/report"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

// A case has one warm-up run, then at least minRuns and at most maxRuns timed runs within timePerCase.
const (
	minRuns     = 3
	maxRuns     = 25
	timePerCase = time.Second
)

type benchCommand struct {
	engine engineFlags
	format string
}

type benchCase struct {
	name, query string
	paramSets   []quiver.Params // the runs rotate through them
}

// measurement holds the first and the median time of a query, and the result of its last run.
type measurement struct {
	first, median time.Duration
	runCount      int
	result        *quiver.Result
	batches       []arrow.RecordBatch
}

func newBenchCommand() *cobra.Command {
	var b benchCommand
	command := &cobra.Command{
		Use:   "bench [flags] CASES.jsonl...",
		Short: "Time a workload on one engine",
		Long: `Time each line of {"name", "query", "params"}, from the query's text to its last Arrow batch.
A case runs once to warm up, then up to 25 times within a second (at least 3). The median and the first run are shown.
With "param_sets", a list of objects, the runs rotate through them.`,
		Example: `  quiver bench -g graph.yaml cases.jsonl
  quiver bench -g graph.yaml --csr=false --format jsonl cases.jsonl`,
		Args: cobra.MinimumNArgs(1),
		RunE: wrapRunErrors(b.run),
	}
	command.Flags().StringVar(&b.format, "format", output.Table, "table, or jsonl, which adds each case's columns and rows")
	b.engine.register(command)
	return command
}

func (b *benchCommand) run(command *cobra.Command, paths []string) error {
	if err := output.ValidateFormat(b.format, []string{output.Table, output.JSONL}); err != nil {
		return usageError{err}
	}
	config, err := b.engine.loadConfig()
	if err != nil {
		return err
	}
	var cases []benchCase
	for _, path := range paths {
		if cases, err = appendCases(cases, path, command.InOrStdin()); err != nil {
			return err
		}
	}
	ctx, stop := withInterrupt(command.Context())
	defer stop()
	engine, err := b.engine.openEngine(ctx, config, terminal.NewProgress(command.ErrOrStderr()))
	if err != nil {
		return err
	}
	defer engine.Close()
	report.WriteWarnings(command.ErrOrStderr(), engine.Stats())
	runtime.GC() // so that the first case does not pay for the garbage from opening the graph

	failedCount, nameWidth := 0, 0
	for _, c := range cases {
		nameWidth = max(nameWidth, terminal.Width(terminal.Escape(c.name)))
	}
	for _, c := range cases {
		m, err := b.engine.measureCase(ctx, engine, c)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		var line []byte
		if b.format == output.JSONL {
			line, err = formatJSONLine(c, m, err)
		} else {
			line = formatTableLine(c, m, err, nameWidth)
		}
		if err != nil {
			failedCount++
		}
		if _, err := command.OutOrStdout().Write(append(line, '\n')); err != nil {
			return err
		}
	}
	if failedCount > 0 {
		return fmt.Errorf("%d of %s failed", failedCount, output.FormatCount(int64(len(cases)), "case"))
	}
	return nil
}

func appendCases(cases []benchCase, path string, stdin io.Reader) ([]benchCase, error) {
	input, err := openText(path, stdin)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	text, err := io.ReadAll(input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	initialCount := len(cases)
	for i, line := range bytes.Split(text, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		c, err := parseCase(line)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
		c.name = cmp.Or(c.name, fmt.Sprintf("line %d", i+1))
		cases = append(cases, c)
	}
	if len(cases) == initialCount {
		return nil, fmt.Errorf("%s contains no cases", path)
	}
	return cases, nil
}

func parseCase(line []byte) (c benchCase, err error) {
	fields, err := params.ParseObject(string(line))
	if err != nil {
		return c, err
	}
	c.name, _ = fields["name"].(string)
	c.query, _ = fields["query"].(string)
	sharedParams, hasParams := fields["params"].(map[string]any)
	if c.query == "" || !hasParams && fields["params"] != nil {
		return c, errors.New(`a case is {"name": "...", "query": "...", "params": {...}}`)
	}
	if fields["param_sets"] == nil {
		c.paramSets = []quiver.Params{sharedParams}
		return c, nil
	}
	sets, _ := fields["param_sets"].([]any)
	for i, set := range sets {
		overrides, isObject := set.(map[string]any)
		if !isObject {
			return c, fmt.Errorf(`item %d of "param_sets" is not an object`, i+1)
		}
		merged := quiver.Params{}
		maps.Copy(merged, sharedParams)
		maps.Copy(merged, overrides)
		c.paramSets = append(c.paramSets, merged)
	}
	if len(c.paramSets) == 0 {
		return c, errors.New(`"param_sets" must be a list of at least one object`)
	}
	return c, nil
}

// measureCase times a case through the public API.
func (f *engineFlags) measureCase(ctx context.Context, engine *quiver.Engine, c benchCase) (m measurement, err error) {
	var times []time.Duration
	var totalTime time.Duration
	for run := 0; run <= maxRuns && (run <= minRuns || totalTime < timePerCase); run++ {
		clear(m.batches)
		m.batches = m.batches[:0]
		var paramSet quiver.Params
		if len(c.paramSets) > 0 {
			paramSet = c.paramSets[run%len(c.paramSets)]
		}
		start := time.Now()
		err = f.runWithTimeout(ctx, func(ctx context.Context) error { return m.runOnce(ctx, engine, c.query, paramSet) })
		elapsed := time.Since(start)
		if err != nil {
			return m, err
		}
		if run == 0 {
			m.first = elapsed
		} else {
			times, totalTime = append(times, elapsed), totalTime+elapsed
		}
	}
	slices.Sort(times)
	m.median, m.runCount = times[len(times)/2], len(times)
	return m, nil
}

func (m *measurement) runOnce(ctx context.Context, engine *quiver.Engine, query string, paramSet quiver.Params) (err error) {
	if m.result, err = engine.Query(ctx, query, paramSet, quiver.WithLosslessTypes()); err != nil {
		return err
	}
	defer m.result.Close()
	for m.result.Next() {
		batch := m.result.RecordBatch()
		batch.Retain() // never released: the batch is on the Go heap
		m.batches = append(m.batches, batch)
	}
	return m.result.Err()
}

func toMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func formatTableLine(c benchCase, m measurement, err error, nameWidth int) []byte {
	name := terminal.Escape(c.name)
	line := fmt.Appendf(nil, "%s%*s  ", name, nameWidth-terminal.Width(name), "")
	if err != nil {
		return append(line, "error: "+terminal.Escape(err.Error())...)
	}
	var rows int64
	for _, batch := range m.batches {
		rows += batch.NumRows()
	}
	return fmt.Appendf(line, "%10.3f ms  %2d runs  first %10.3f ms  %s",
		toMilliseconds(m.median), m.runCount, toMilliseconds(m.first), output.FormatCount(rows, "row"))
}

// formatJSONLine encodes a case's measurement or failure as JSON. It returns failure, or the error from converting the rows.
func formatJSONLine(c benchCase, m measurement, failure error) ([]byte, error) {
	rows := []any{}
	for i := 0; i < len(m.batches) && failure == nil; i++ {
		var batchRows [][]any
		batchRows, failure = quiver.BatchRows(m.batches[i])
		for _, row := range batchRows {
			rows = append(rows, row)
		}
	}
	var line []byte
	appendField := func(separator, key string, v any) {
		line, _ = quiver.AppendJSON(fmt.Appendf(line, "%s%q:", separator, key), v) // cannot fail: v has a result type
	}
	appendField("{", "name", c.name)
	if failure != nil {
		appendField(",", "error", failure.Error())
	} else {
		appendField(",", "median_ms", toMilliseconds(m.median))
		appendField(",", "columns", m.result.Columns())
		appendField(",", "rows", rows)
		appendField(",", "first_ms", toMilliseconds(m.first))
	}
	return append(line, '}'), failure
}
