package expr

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// exprInfo holds the properties of a subtree that compilation depends on.
type exprInfo struct {
	vars     []ir.Var // the variables that it reads, ascending
	volatile bool     // equal inputs may produce different values within a run
	size     int      // the number of operations that own a batch-sized buffer
}

func (f exprInfo) isConstant() bool { return len(f.vars) == 0 && !f.volatile }

// analyzeExpr returns e's exprInfo. It memoizes its results, or a deep expression would take quadratic time.
func (c *Compiler) analyzeExpr(e *ir.Expr) exprInfo {
	if e.Op == ir.Read {
		return exprInfo{vars: []ir.Var{e.Var}}
	}
	f := exprInfo{volatile: e.Op == ir.Extern || e.Op == ir.Apply && e.Func.Volatile}
	if len(e.Args) == 0 {
		return f
	}
	if cached, ok := c.infoCache[e]; ok {
		return cached
	}
	for _, arg := range e.Args {
		argInfo := c.analyzeExpr(arg)
		f = exprInfo{unionVars(f.vars, argInfo.vars), f.volatile || argInfo.volatile, f.size + argInfo.size}
	}
	if e.Var != 0 {
		f.vars = removeBoundVars(f.vars, e)
	}
	if !isArithmetic(e) || !isArithmetic(e.Args[0]) { // a chain shares its buffers
		f.size++
	}
	if f.isConstant() {
		f.size = 0
	}
	if c.infoCache == nil {
		c.infoCache = map[*ir.Expr]exprInfo{}
	}
	c.infoCache[e] = f
	return f
}

// collectReadVars returns the variables that exprs read, in ascending order.
func (c *Compiler) collectReadVars(exprs ...*ir.Expr) (vars []ir.Var) {
	for _, e := range exprs {
		vars = unionVars(vars, c.analyzeExpr(e).vars)
	}
	return vars
}

// unionVars merges the ascending lists a and b without modifying them.
func unionVars(a, b []ir.Var) []ir.Var {
	if len(a) == 0 {
		return b
	}
	for _, v := range b {
		if index, found := slices.BinarySearch(a, v); !found {
			a = slices.Insert(slices.Clip(a), index, v)
		}
	}
	return a
}

// removeBoundVars returns vars without those that e binds.
func removeBoundVars(vars []ir.Var, e *ir.Expr) []ir.Var {
	return slices.DeleteFunc(slices.Clone(vars), func(v ir.Var) bool { return v == e.Var || v == e.Acc })
}

// foldLiteral returns the value of a constant, or of a list or map of literals.
func (c *Compiler) foldLiteral(e *ir.Expr) (value.Value, bool) {
	if e.Op == ir.Const {
		return e.Value, true
	}
	if e.Op != ir.MakeList && e.Op != ir.MakeMap {
		return value.Value{}, false
	}
	var items []value.Value
	for _, arg := range e.Args {
		item, ok := c.foldLiteral(arg)
		if !ok {
			return value.Value{}, false
		}
		items = append(items, item)
	}
	x, err := buildCollection(e, items, &c.Env.Arena)
	return x, err == nil
}

// findReadType returns the type with which e reads v, or nil if e does not read v.
func findReadType(e *ir.Expr, v ir.Var) (t *value.Type) {
	e.Has(func(e *ir.Expr) bool {
		if e.Op == ir.Read && e.Var == v {
			t = &e.Type
		}
		return t != nil
	})
	return t
}

// IsSameValue reports whether a and b are guaranteed to have the same value in any row.
func IsSameValue(a, b *ir.Expr) bool {
	if a.Op != b.Op || a.Var != b.Var || a.Acc != b.Acc || a.Index != b.Index || a.Name != b.Name || a.Func != b.Func ||
		a.Type.Kind != b.Type.Kind || !slices.Equal(a.Names, b.Names) {
		return false
	}
	switch a.Op {
	case ir.Extern:
		return false
	case ir.Const:
		return a.Value.String() == b.Value.String() // equivalence would not distinguish 1 from 1.0
	}
	return (a.Func == nil || !a.Func.Volatile) && slices.EqualFunc(a.Args, b.Args, IsSameValue)
}

// flattenOperands appends the operands of e to list, recursing into those with the same operation.
func flattenOperands(list []*ir.Expr, e *ir.Expr) []*ir.Expr {
	for _, arg := range e.Args {
		if arg.Op == e.Op {
			list = flattenOperands(list, arg)
		} else {
			list = append(list, arg)
		}
	}
	return list
}
