// Package analyze checks a parsed statement against a graph and lowers it to ir: it resolves names, infers types and
// enforces the rules of scope and aggregation.
package analyze

import (
	"context"
	"fmt"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// MaxVariables limits a statement's variables, named or not.
const MaxVariables = 100_000

// maxSteps limits the work on one statement. Only nested reduce() calls, whose types are inferred by fixed-point iteration, approach it.
const maxSteps = 3 * syntax.MaxTokens

// Analyze lowers a statement, given its parameters' types.
// If lenient, a label, type or property that the graph lacks is no error: it matches nothing, or is null.
func Analyze(ctx context.Context, s *syntax.Statement, g *graph.Snapshot, params map[string]value.Type, lenient bool) (*ir.Query, error) {
	a := analyzer{ctx: ctx, graph: g, params: params, lenient: lenient, isExplain: s.Mode == syntax.Explain,
		vars: make([]ir.Variable, 1, 16)}
	body, columns := a.lowerQuery(s.Query, topLevel, nil)
	if a.err != nil {
		return nil, a.err
	}
	q := &ir.Query{Vars: a.vars, Params: s.Params, Body: body, Notices: a.notices, Columns: make([]string, len(columns))}
	for i, column := range columns {
		q.Columns[i] = column.Text
	}
	return q, nil
}

// analyzer records only its first error. After that every expression lowers to null, so callers need no error checks.
type analyzer struct {
	ctx       context.Context
	graph     *graph.Snapshot
	params    map[string]value.Type
	lenient   bool
	isExplain bool // the query does not run, so it needs no parameters

	vars    []ir.Variable
	notices []string
	steps   int
	err     error
	frame
}

// frame is the state of one part of a query or subquery.
type frame struct {
	scope    *scope
	firstVar ir.Var // lower variables belong to enclosing queries
	clauses  []ir.Clause
	context  exprContext
}

// exprContext holds what the position of an expression in its clause implies for lowering it.
type exprContext struct {
	projection *projectionState // set while lowering aggregating items, ORDER BY and WHERE
	inLoop     bool
	subject    *ir.Expr // the value of syntax.Subject
}

func (a *analyzer) emit(c ir.Clause) { a.clauses = append(a.clauses, c) }

func (a *analyzer) nextVar() ir.Var { return ir.Var(len(a.vars)) }

func (a *analyzer) newVar(name string, t value.Type) ir.Var {
	a.vars = append(a.vars, ir.Variable{Name: name, Type: t})
	return a.nextVar() - 1
}

func (a *analyzer) readVar(v ir.Var) *ir.Expr { return ir.Ref(v, a.vars[v].Type) }

// emitProject assigns e to a new variable.
func (a *analyzer) emitProject(name string, e *ir.Expr) ir.Var {
	v := a.newVar(name, e.Type)
	a.emit(&ir.Project{Var: v, Expr: e})
	return v
}

// emitFilters emits a Filter for each conjunct of a predicate.
func (a *analyzer) emitFilters(predicate *ir.Expr) {
	for _, conjunct := range splitConjuncts(predicate) {
		a.emit(&ir.Filter{Predicate: conjunct})
	}
}

// failWith records err if it is the first error, and returns a null placeholder.
func (a *analyzer) failWith(err error) *ir.Expr {
	if a.err == nil {
		a.err = err
	}
	return newNull()
}

func (a *analyzer) fail(pos errs.Pos, format string, args ...any) *ir.Expr {
	return a.failWith(errs.At(pos, errs.Syntax, format, args...))
}

func (a *analyzer) addNotice(format string, args ...any) {
	const maxNotices = 20
	if text := fmt.Sprintf(format, args...); len(a.notices) < maxNotices && !slices.Contains(a.notices, text) {
		a.notices = append(a.notices, text)
	}
}

// countStep counts a unit of work, checks the limits and cancellation, and reports whether analysis may continue.
func (a *analyzer) countStep() bool {
	a.steps++
	if a.steps%64 == 0 && a.err == nil {
		a.err = errs.CheckCanceled(a.ctx)
	}
	if len(a.vars) > MaxVariables && a.err == nil {
		a.err = errs.New(errs.Limit, "the query has more than %d variables", MaxVariables)
	}
	if a.steps > maxSteps && a.err == nil {
		a.err = errs.New(errs.Limit, "the query is too complex to analyze")
	}
	return a.err == nil
}
