package quiver

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/analyze"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/sparksql"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/source"
)

// WithMetadataOnly sets whether Open reads only the tables' metadata, so that they may be of any size.
// Such an engine supports [Engine.SQL], and every call that needs rows fails with [ErrConfig].
func WithMetadataOnly(on bool) Option { return func(o *options) { o.metadataOnly = on } }

var errMetadataOnly = errs.New(errs.Config, "the engine was opened with only its metadata, so it can only translate queries to SQL")

// SQLOption is a setting for [Engine.SQL].
type SQLOption func(*sparksql.Request)

// WithSQLTable reads the graph's table called name from the Spark table or view sqlName, such as "sales.orders", instead of its files.
func WithSQLTable(name, sqlName string) SQLOption {
	return func(r *sparksql.Request) { r.Tables[name] = sqlName }
}

// WithSQLChecks sets whether the SQL fails on data that breaks the graph's rules, such as a repeated key. The default is true.
func WithSQLChecks(on bool) SQLOption { return func(r *sparksql.Request) { r.SkipsChecks = !on } }

// SQL translates a query to one Spark SQL statement that returns the same rows, with the parameters as literals. It builds no index.
// If Spark would answer some part of the query differently, the error is an [ErrLimit] with that part's position.
func (e *Engine) SQL(ctx context.Context, query string, params Params, options ...SQLOption) (_ string, err error) {
	defer recoverToPublicError(&err, query)
	c := call{readsOnlyMetadata: true}
	if err := c.begin(ctx, e); err != nil {
		return "", err
	}
	defer c.end()
	request := sparksql.Request{Lenient: e.settings.Lenient, Tables: map[string]string{}, Memory: c.memory}
	for _, option := range options {
		option(&request)
	}
	if request.Statement, err = syntax.Parse(query); err != nil {
		return "", err
	}
	analyze.BindImplicitArgs(request.Statement)
	if request.Params, err = c.bindParams(params, request.Statement.Params); err != nil {
		return "", err
	}
	if request.Catalog, err = c.graph.OpenCatalog(c.ctx); err != nil {
		return "", err
	}
	defer request.Catalog.Release()
	request.AnalyzeWhere = func(text string, table *source.Table) (*ir.Expr, map[ir.Var]*source.Column, error) {
		where, err := analyzeWhere(c.ctx, text, table, new(graph.Snapshot))
		if err != nil {
			return nil, nil, err
		}
		columns := map[ir.Var]*source.Column{}
		for i, v := range where.variables {
			columns[v] = where.columns[i]
		}
		return where.predicate, columns, nil
	}
	return sparksql.Translate(c.ctx, request)
}
