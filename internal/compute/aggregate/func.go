// Package aggregate holds the table of aggregating functions, and the parallel GROUP BY and DISTINCT that run them.
package aggregate

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Func is one aggregating function.
type Func struct {
	Name, Signature, Doc string
	// IgnoresDuplicates means that repeating a row cannot change the result.
	IgnoresDuplicates bool
	// Ordered means that the result depends on the order of the rows.
	Ordered bool

	params   [][]value.Kind // the kinds that each argument may have; nil accepts any
	optional int            // the number of trailing arguments that may be omitted
	result   func(arg value.Type) value.Type
	newState func(call *Call) state
}

var (
	numericKinds  = []value.Kind{value.Int, value.Float, value.Decimal}
	summableKinds = []value.Kind{value.Int, value.Float, value.Decimal, value.Duration}
)

var funcs = []*Func{
	{
		Name: "avg", Signature: "avg(number or duration)", Doc: "The mean, or null if there are no values.",
		params: [][]value.Kind{summableKinds}, result: inferAvgType, newState: newAvg,
	},
	{
		Name: "collect", Signature: "collect(value)", Doc: "The values as a list, without nulls.", Ordered: true,
		params: [][]value.Kind{nil}, result: value.ListOf, newState: newCollect,
	},
	{
		Name: "count", Signature: "count(value or *)", Doc: "The number of values that are not null, or of rows.",
		params: [][]value.Kind{nil}, optional: 1, result: returnFixedType(value.Int), newState: newCount,
	},
	{
		Name: "max", Signature: "max(value)", Doc: "The last value in the order of ORDER BY, or null.", IgnoresDuplicates: true,
		params: [][]value.Kind{nil}, result: returnArgumentType, newState: newMax,
	},
	{
		Name: "min", Signature: "min(value)", Doc: "The first value in the order of ORDER BY, or null.", IgnoresDuplicates: true,
		params: [][]value.Kind{nil}, result: returnArgumentType, newState: newMin,
	},
	{
		Name: "percentileCont", Signature: "percentileCont(number, fraction)",
		Doc:    "The percentile, interpolated between the two nearest values.",
		params: [][]value.Kind{numericKinds, numericKinds}, result: returnFixedType(value.Float), newState: newPercentileCont,
	},
	{
		Name: "percentileDisc", Signature: "percentileDisc(number, fraction)", Doc: "The first value at or above the percentile.",
		params: [][]value.Kind{numericKinds, numericKinds}, result: returnArgumentType, newState: newPercentileDisc,
	},
	{
		Name: "stDev", Signature: "stDev(number)", Doc: "The standard deviation of a sample; 0.0 for fewer than two values.",
		params: [][]value.Kind{numericKinds}, result: returnFixedType(value.Float), newState: newStDev,
	},
	{
		Name: "stDevP", Signature: "stDevP(number)", Doc: "The standard deviation of a whole population; 0.0 for fewer than two values.",
		params: [][]value.Kind{numericKinds}, result: returnFixedType(value.Float), newState: newStDevP,
	},
	{
		Name: "sum", Signature: "sum(number or duration)", Doc: "The total, or 0 if there are no values.",
		params: [][]value.Kind{summableKinds}, result: sumType, newState: newSum,
	},
}

// Lookup returns the function of that name in any letter case, or nil.
func Lookup(name string) *Func {
	for _, f := range funcs {
		if strings.EqualFold(f.Name, name) {
			return f
		}
	}
	return nil
}

// All returns every function, by name.
func All() []*Func { return slices.Clone(funcs) }

// Check returns the result type for arguments of the given types, or an errs.Syntax error. count(*) has no arguments.
func (f *Func) Check(args []value.Type) (value.Type, error) {
	if len(args) > len(f.params) || len(args) < len(f.params)-f.optional {
		return value.Type{}, errs.New(errs.Syntax, "wrong number of arguments: expected %s, but found %d", f.Signature, len(args))
	}
	for i, arg := range args {
		if kinds := f.params[i]; kinds != nil && arg.Kind != value.Any && arg.Kind != value.Null && !slices.Contains(kinds, arg.Kind) {
			return value.Type{}, errs.New(errs.Syntax, "type mismatch: expected %s, but argument %d is %v", f.Signature, i+1, arg)
		}
	}
	if len(args) == 0 {
		return f.result(value.Type{}), nil
	}
	return f.result(args[0]), nil
}

func returnFixedType(kind value.Kind) func(value.Type) value.Type {
	return func(value.Type) value.Type { return value.Of(kind) }
}

func returnArgumentType(arg value.Type) value.Type { return arg }

func inferAvgType(arg value.Type) value.Type {
	if arg.Kind == value.Duration || arg.Kind == value.Any {
		return value.Of(arg.Kind)
	}
	return value.Of(value.Float)
}

func sumType(arg value.Type) value.Type {
	switch arg.Kind {
	case value.Int, value.Null:
		return value.Of(value.Int)
	case value.Float:
		return value.Of(value.Float)
	case value.Decimal:
		return value.DecimalSumType(arg)
	}
	return value.Of(value.Any) // the sum of no durations is the integer 0
}
