package differential

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/enginetest"
	"github.com/quivergraph/quiver/internal/testkit/oracle"
)

// settings adds the choice of a CSR for each table to enginetest.Settings.
type settings struct {
	enginetest.Settings
	NoCSR uint64 // bit i is set if table i has no CSR
}

func (s settings) openEngine(t testing.TB, g *oracle.Graph, more ...quiver.Option) *quiver.Engine {
	t.Helper()
	var config quiver.Config
	for i, table := range g.Tables {
		source := quiver.Source{Batches: []arrow.RecordBatch{buildBatch(table)}}
		if table.Labels == nil {
			config.Relationships = append(config.Relationships, quiver.RelationshipTable{
				Type: table.Type, Source: source, NoCSR: s.NoCSR>>i&1 == 1,
				From: quiver.Endpoint{Label: table.From, Column: oracle.FromColumn}, To: quiver.Endpoint{Label: table.To, Column: oracle.ToColumn},
			})
			continue
		}
		nodes := quiver.NodeTable{Labels: table.Labels, Source: source, Key: oracle.KeyColumn}
		if table.Has(oracle.LabelColumn) {
			nodes.LabelColumn = oracle.LabelColumn
		}
		config.Nodes = append(config.Nodes, nodes)
	}
	engine, err := quiver.Open(t.Context(), config, append(append(more, quiver.WithLenient(true)), s.Options()...)...)
	if err != nil {
		t.Fatalf("%v\n%+v\n%s", err, s, g)
	}
	return engine
}

func buildBatch(table oracle.Table) arrow.RecordBatch {
	var fields []arrow.Field
	var columns []arrow.Array
	for _, c := range table.Columns {
		var column arrow.Array
		switch c.Zero.(type) {
		case string:
			column = buildColumn[string](array.NewStringBuilder(memory.DefaultAllocator), table, c.Name)
		case float64:
			column = buildColumn[float64](array.NewFloat64Builder(memory.DefaultAllocator), table, c.Name)
		default:
			column = buildColumn[int64](array.NewInt64Builder(memory.DefaultAllocator), table, c.Name)
		}
		fields, columns = append(fields, arrow.Field{Name: c.Name, Type: column.DataType(), Nullable: true}), append(columns, column)
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(len(table.Rows)))
}

func buildColumn[T any](b interface {
	array.Builder
	Append(T)
}, table oracle.Table, name string) arrow.Array {
	for _, row := range table.Rows {
		if x, ok := row[name].(T); ok {
			b.Append(x)
		} else {
			b.AppendNull()
		}
	}
	return b.NewArray()
}

var unboundedHop = regexp.MustCompile(`\.\.[ \]]|,9?\}`)

// quantifiedPredicate matches a quantified pattern with a WHERE. If that reads a variable from outside its step,
// the engine tests it only on complete paths.
var quantifiedPredicate = regexp.MustCompile(`WHERE .*\)\{\d`)

// mayBeSlow reports whether a correct plan may enumerate exponentially many paths, by testing a predicate later than the oracle.
func (s settings) mayBeSlow(q *oracle.Query) bool {
	return len(s.Disabled) > 0 || unboundedHop.MatchString(q.Text) || quantifiedPredicate.MatchString(q.Text)
}

// runQuery returns the engine's rows in the oracle's format, or its error as a single row.
func (s settings) runQuery(ctx context.Context, engine *quiver.Engine, q *oracle.Query) []string {
	limit := time.Minute
	if s.mayBeSlow(q) {
		limit = *slowQueryTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, rows, err := enginetest.RunQuery(ctx, engine, q.Text, q.Params)
	if err != nil {
		return []string{fmt.Sprint("error: ", err)}
	}
	for i, row := range rows {
		rows[i] = toOracleList(row)
	}
	return q.Canonical(rows)
}

func toOracle(x any) any {
	switch x := x.(type) {
	case []any:
		return toOracleList(x)
	case quiver.Node:
		return &oracle.Node{Properties: x.Properties}
	case quiver.Relationship:
		return &oracle.Rel{Properties: x.Properties}
	case quiver.Path:
		return &oracle.Path{Nodes: toOracleList(x.Nodes), Rels: toOracleList(x.Relationships)}
	}
	return x
}

func toOracleList[T any](items []T) []any {
	list := slices.Grow([]any{}, len(items))
	for _, item := range items {
		list = append(list, toOracle(item))
	}
	return list
}
