// Package enginetest opens engines and runs queries for tests that use the public API.
package enginetest

import (
	"context"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
)

// Open returns an engine that is closed when the test ends.
func Open(t testing.TB, config quiver.Config, options ...quiver.Option) *quiver.Engine {
	t.Helper()
	engine, err := quiver.Open(t.Context(), config, options...)
	must.Succeed(t, err)
	t.Cleanup(func() { engine.Close() })
	return engine
}

// OpenPeople opens the repository's graph testdata/people.
func OpenPeople(t testing.TB, options ...quiver.Option) *quiver.Engine {
	t.Helper()
	config, err := quiver.LoadConfig(suite.RepositoryPath("testdata/people"))
	must.Succeed(t, err)
	return Open(t, config, options...)
}

// RunQuery returns the result's column names and rows. It fails after must.Timeout.
func RunQuery(ctx context.Context, engine *quiver.Engine, query string, params quiver.Params) (columns []string, rows [][]any, err error) {
	ctx, cancel := context.WithTimeout(ctx, must.Timeout)
	defer cancel()
	result, err := engine.Query(ctx, query, params)
	if err != nil {
		return nil, nil, err
	}
	rows, err = result.Collect()
	return result.Columns(), rows, err
}

// CollectRows returns the rows of a query that must succeed.
func CollectRows(t testing.TB, engine *quiver.Engine, query string, params quiver.Params) [][]any {
	t.Helper()
	_, rows, err := RunQuery(t.Context(), engine, query, params)
	must.Succeed(t, err)
	return rows
}
