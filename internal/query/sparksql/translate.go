// Package sparksql translates an analyzed query to one Spark SQL statement that returns the same rows, or refuses it.
//
// Each clause extends a SELECT, and starts another, as a common table expression, where SQL needs that. A column is added to a SELECT
// only when a later one reads it. Subqueries become joins here, because Spark decorrelates only some shapes.
package sparksql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/analyze"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Request is a statement to translate.
type Request struct {
	Statement *syntax.Statement
	Params    map[string]value.Value
	// Catalog is the result of graph.Snapshot.OpenCatalog.
	Catalog *graph.Snapshot
	Lenient bool
	// Tables maps the names of the graph's tables to the Spark tables or views that replace their files.
	Tables map[string]string
	// SkipsChecks omits the subquery that fails the statement on data that breaks the graph's rules.
	SkipsChecks bool
	// AnalyzeWhere returns the predicate of a mapping, and the variable of each column of table that it reads.
	AnalyzeWhere func(text string, table *source.Table) (*ir.Expr, map[ir.Var]*source.Column, error)
	// Memory is charged for the evaluation of constants.
	Memory *budget.Account
}

// Translate returns the SQL for request. An error of kind errs.Limit names a part of the statement that has no faithful translation.
func Translate(ctx context.Context, request Request) (string, error) {
	if request.Statement.Mode != syntax.Run {
		return "", errs.At(1, errs.Limit, refusalPrefix+"EXPLAIN and PROFILE describe Quiver's plans; put EXPLAIN before the SQL instead")
	}
	types := map[string]value.Type{}
	for name, v := range request.Params {
		types[name] = value.TypeOf(v)
	}
	query, err := analyze.Analyze(ctx, request.Statement, request.Catalog, types, request.Lenient)
	if err != nil {
		return "", err
	}
	shared := &sharedState{
		Request: request, ctx: ctx, packedFields: newPackedFields(), scans: map[string]*fileScan{}, foldable: map[*ir.Expr]bool{},
	}
	if shared.sqlNames, err = resolveTableNames(request.Catalog, request.Tables); err != nil {
		return "", err
	}
	// The struct of a packed element needs every field that is read from one, which only a complete pass shows.
	for {
		t := &translator{sharedState: shared, pos: 1, lastVar: firstTemporaryVar, tables: map[string]*table{}}
		if sql := t.translateQuery(query); t.err != nil {
			return "", t.err
		} else if !t.hasNewPackedField {
			return sql, nil
		}
	}
}

// sharedState is the state that all passes of a translation share.
type sharedState struct {
	Request
	ctx          context.Context
	sqlNames     map[string]string // Request.Tables, quoted
	packedFields map[value.Kind][]field
	scans        map[string]*fileScan // by table description
	foldable     map[*ir.Expr]bool
}

// translator is one pass. It records only its first error, after which its results are placeholders.
type translator struct {
	*sharedState
	err error
	// pos is the position of the construct being translated. isPosFixed is set inside a mapping, whose positions are not in the query.
	pos        errs.Pos
	isPosFixed bool

	views  []*view           // in dependency order
	tables map[string]*table // by table description
	checks []string          // the descriptions of the checks so far
	// violations have a row, with a message in valueVar, for each violation of the graph's rules.
	violations []*relation
	// reevaluatedViewCount is the number of leading views that Spark may evaluate more than once.
	reevaluatedViewCount int

	nameCount, exprDepth int
	lastVar              ir.Var
	hasNewPackedField    bool
	hasFloatAggregate    bool
	hasRecursion         bool
}

// The variables that the translator introduces are negative.
const (
	valueVar ir.Var = -1 - iota // the element of a scan, or the one column of another internal relation
	fromVar                     // the ends of a relationship, or in a table the keys of its endpoints
	toVar
	fromLabelVar
	toLabelVar
	firstTemporaryVar
)

const refusalPrefix = "cannot translate to Spark SQL: "

// failWith records err if it is the first error, and returns a placeholder.
func (t *translator) failWith(err error) operand {
	if t.err == nil {
		t.err = errs.WithPosition(err, t.pos)
	}
	return newNull()
}

func (t *translator) refuse(format string, args ...any) operand {
	return t.failWith(errs.New(errs.Limit, refusalPrefix+format, args...))
}

func (t *translator) setPos(pos errs.Pos) {
	if pos != 0 && !t.isPosFixed {
		t.pos = pos
	}
}

// canContinue checks for cancellation, and reports whether there is no error.
func (t *translator) canContinue() bool {
	if t.err == nil {
		t.err = errs.CheckCanceled(t.ctx)
	}
	return t.err == nil
}

func (t *translator) newName(prefix string) string {
	t.nameCount++
	return prefix + strconv.Itoa(t.nameCount)
}

func (t *translator) newVar() ir.Var {
	t.lastVar--
	return t.lastVar
}

func (t *translator) translateQuery(query *ir.Query) string {
	if len(query.Columns) == 0 {
		t.refuse("the query returns no columns")
	}
	r := t.translateBody(query.Body, newUnitRelation)
	if t.err != nil {
		return ""
	}
	if r.isOrdered && len(r.order) > 0 {
		t.materialize(r)
		order := t.formatOrder(r)
		r.formatSuffix = func() string { return "ORDER BY " + strings.Join(order, ", ") }
	}
	items := make([]string, len(query.Columns))
	for i, name := range query.Columns {
		t.setPos(findColumnPos(t.Statement.Query, name))
		items[i] = t.formatOutput(r.vars[query.Body.Out[i]]) + " AS " + quoteName(name)
	}
	t.addChecks(r)
	if t.err != nil {
		return ""
	}
	return t.formatViews() + r.formatSelect(items, "")
}

// findColumnPos returns the position of the item that defines a result column, or else of the query's last part.
func findColumnPos(query *syntax.Query, name string) errs.Pos {
	part := query.Parts[len(query.Parts)-1]
	projection, ok := part.Clauses[len(part.Clauses)-1].(*syntax.Projection)
	if !ok {
		return part.Pos
	}
	if i := slices.IndexFunc(projection.Items, func(item syntax.Item) bool { return item.Name.Text == name }); i >= 0 {
		return projection.Items[i].Name.Pos
	}
	return projection.Pos
}

// formatOutput returns the value of a result column: a map has its own keys there, and a value of varying type is a VARIANT.
func (t *translator) formatOutput(x operand) string {
	switch {
	case x.typ.contains(dataType.isElement):
		t.refuse("a result cannot hold a node, a relationship or a path; return their properties")
	case x.typ.kind == value.Any:
		return "parse_json(" + t.getSQL(x) + ")"
	case x.typ.kind == value.Map:
		return t.rebuildMap(x, func(i int, entry operand) string {
			return fmt.Sprintf("%s, %s", quoteString(x.typ.entries[i].key), t.formatOutput(entry))
		})
	case x.typ.contains(func(inner dataType) bool { return inner.kind == value.Any || inner.kind == value.Map }):
		return t.mapItems("transform", x, t.formatOutput)
	}
	return t.getSQL(x)
}
