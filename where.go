package quiver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/analyze"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// newWhereCompiler returns the compiler of Source.Where, whose predicates charge memory.
func newWhereCompiler(memory *budget.Budget) source.PredicateCompiler {
	return func(ctx context.Context, text string, t *source.Table) (*source.Predicate, error) {
		wrapError := func(err error, kind errs.Kind) error {
			if err == nil || errors.Is(err, errs.Internal) || errors.Is(err, errs.Limit) || ctx.Err() != nil {
				return err
			}
			return errs.New(kind, "where %q of %s: %v", text, t.Name(), err)
		}
		emptyGraph := new(graph.Snapshot)
		where, err := analyzeWhere(ctx, text, t, emptyGraph)
		if err != nil {
			return nil, wrapError(err, errs.Config)
		}
		account := memory.Open()
		reader := emptyGraph.NewReader(ctx, account)
		env := &expr.Env{Ctx: ctx, Graph: reader, Memory: account, Now: time.Now(), Reader: reader, Run: 1}
		compiler := &expr.Compiler{Graph: emptyGraph, Env: env}
		selector := compiler.Selector(where.predicate)
		batch := vector.Batch{Cols: make([]*vector.Vector, where.variableCount)}
		return &source.Predicate{
			Columns: where.columns, IsVolatile: isVolatile(where.predicate), Bounds: where.deriveBounds(where.predicate, compiler),
			Select: func(columns []*vector.Vector) ([]uint32, error) {
				for i, v := range where.variables {
					batch.Cols[v], batch.Len = columns[i], columns[i].Len
				}
				rows, err := selector.Select(&batch)
				return rows, wrapError(err, errs.Data)
			},
			Close: func() {
				reader.Close()
				account.Close()
			},
		}, nil
	}
}

// whereClause is an analyzed predicate, which reads columns[i] from variables[i].
type whereClause struct {
	predicate     *ir.Expr
	columns       []*source.Column
	variables     []ir.Var
	variableCount int
}

// deriveBounds returns a bound for each conjunct of e that compares a column with a value that is the same for all rows.
func (w *whereClause) deriveBounds(e *ir.Expr, compiler *expr.Compiler) (bounds []source.Bound) {
	isRowDependent := func(e *ir.Expr) bool { return e.Op == ir.Read || e.Func != nil && e.Func.Volatile }
	for side, arg := range e.Args {
		if e.Op == ir.And {
			bounds = append(bounds, w.deriveBounds(arg, compiler)...)
		}
		if e.Op != ir.Less && e.Op != ir.LessEqual && e.Op != ir.Equal || arg.Op != ir.Read || e.Args[1-side].Has(isRowDependent) {
			continue
		}
		limit, err := compiler.Evaluator(e.Args[1-side]).Eval(&vector.Batch{Len: 1, Cols: make([]*vector.Vector, w.variableCount)})
		if err != nil { // the predicate reports it
			continue
		}
		var ends [2]value.Value
		if ends[1-side] = limit.Value(0); e.Op == ir.Equal {
			ends[side] = ends[1-side]
		}
		bounds = append(bounds, source.Bound{Column: w.columns[slices.Index(w.variables, arg.Var)], Low: ends[0], High: ends[1]})
	}
	return bounds
}

// analyzeWhere analyzes text as the WHERE of a query in which UNWIND declares a variable of the type of each column of t.
func analyzeWhere(ctx context.Context, text string, t *source.Table, g *graph.Snapshot) (*whereClause, error) {
	columns := slices.DeleteFunc(slices.Clone(t.Columns()), func(c *source.Column) bool { return c.Name == "" || c.IsAmbiguous })
	var declarations strings.Builder
	params := map[string]value.Type{}
	for i, c := range columns {
		params[fmt.Sprint("column", i)] = value.ListOf(c.Type)
		fmt.Fprintf(&declarations, "UNWIND $column%d AS `%s` ", i, strings.ReplaceAll(c.Name, "`", "``"))
	}
	statement, err := syntax.Parse(declarations.String() + "WITH * WHERE " + text + "\nRETURN 1")
	if err != nil {
		return nil, err
	}
	errNotPredicate := errors.New("it must be one predicate over the table's columns, without parameters or subqueries")
	if parts := statement.Query.Parts; len(parts) != 1 || len(parts[0].Clauses) != len(columns)+2 || len(statement.Params) != len(columns) {
		return nil, errNotPredicate
	}
	query, err := analyze.Analyze(ctx, statement, g, params, false)
	if err != nil {
		return nil, err
	}
	where, clauses := &whereClause{variableCount: len(query.Vars)}, query.Body.Parts[0].Clauses
	var conjuncts []*ir.Expr
	for _, clause := range clauses {
		if filter, ok := clause.(*ir.Filter); ok {
			conjuncts = append(conjuncts, filter.Predicate)
		}
	}
	where.predicate = &ir.Expr{Op: ir.Const, Type: value.Of(value.Bool), Value: value.OfBool(true)}
	for _, conjunct := range conjuncts {
		where.predicate = ir.NewPredicate(ir.And, where.predicate, conjunct)
	}
	isRead := map[ir.Var]bool{}
	if !collectVariables(where.predicate, isRead) {
		return nil, errNotPredicate
	}
	for i, c := range columns {
		// A scan needs a column even for a constant predicate.
		if v := clauses[i].(*ir.Unwind).Var; isRead[v] || i == len(columns)-1 && where.columns == nil {
			where.columns, where.variables = append(where.columns, c), append(where.variables, v)
		}
	}
	return where, nil
}

// collectVariables adds the variables that e reads to isRead. It returns false if e has a subquery or a parameter.
func collectVariables(e *ir.Expr, isRead map[ir.Var]bool) bool {
	if e == nil {
		return true
	}
	if e.Op == ir.Read {
		isRead[e.Var] = true
	}
	return e.Body == nil && e.Op != ir.Param && !slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return !collectVariables(arg, isRead) })
}

// isVolatile reports whether the value of e can differ between two evaluations for one row.
func isVolatile(e *ir.Expr) bool {
	if e == nil {
		return false
	}
	if f := e.Func; f != nil && (f.Volatile || f.ReadsClock && !hasTemporalInput(e)) {
		return true
	}
	return slices.ContainsFunc(e.Args, isVolatile)
}

// hasTemporalInput reports whether a call such as date('2024-01-31') or date.truncate('month', day) has an input, and so ignores the
// clock. A map may hold only a time zone.
func hasTemporalInput(call *ir.Expr) bool {
	inputIndex := strings.Count(call.Func.Name, ".")
	return inputIndex < len(call.Args) && call.Args[inputIndex].Type.Kind != value.Map && call.Args[inputIndex].Type.Kind != value.Any
}
