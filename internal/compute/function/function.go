// Package function is the registry of Cypher's scalar functions, with their signatures and implementations.
package function

import (
	"slices"
	"strings"
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Func is a scalar function. Unless it says otherwise, a null argument makes its result null.
type Func struct {
	Name string // as Neo4j spells it
	// Signature also defines the name, parameters and result type: see parseSignature.
	Signature  string
	Doc        string
	Volatile   bool // each call can return a different result
	ReadsClock bool // it can read Env.Now, so its result is valid for one run only
	Infallible bool // it never fails on arguments of the declared types: see CanFail

	// overloads are tried first, by the kind of the first argument. row handles all other kinds.
	overloads []overload
	row       func(c *call) value.Value
	// batch is tried before either, for arguments of which none is a constant null. Its results for null rows
	// are ignored. It reports false to fall back to them, for an unsupported physical type or a possible error.
	batch func(c *call, args []*vector.Vector, out *vector.Vector) bool
	// fieldBatch is batch for one argument that is a map of integers, given as its sorted keys and a column for each.
	fieldBatch func(keys []string, fields [][]int64, out *vector.Vector) bool
	// inferType refines the signature's result type.
	inferType func(args []value.Type, g Catalog) value.Type
	// isInfallibleOn reports for which argument types a function that is not Infallible cannot fail.
	isInfallibleOn func(args []value.Type) bool

	acceptsNull          bool // it is called on null arguments too
	checksTypesAtRuntime bool // a wrong argument type is a run-time Argument error, as openCypher specifies for range()
	unlisted             bool

	params   []param
	required int
	variadic bool
	result   value.Type
}

// Catalog lists a graph's tables.
type Catalog interface {
	AllNodes() value.Tables
	AllRels() value.Tables
}

type registry struct {
	listed []*Func
	byName map[string]*Func // in lower case
}

var getRegistry = sync.OnceValue(func() registry {
	all := slices.Concat(buildNumberFuncs(), buildStringFuncs(), buildConversionFuncs(), buildListFuncs(), buildGraphFuncs(),
		buildTemporalFuncs(), buildVectorFuncs(), buildMiscFuncs(), buildPointFuncs(), buildCollectionFuncs(), buildApocCollectionFuncs(),
		buildApocTextFuncs(), buildApocMapFuncs(), buildApocDateFuncs(), buildApocGraphFuncs(), buildLabelFuncs(), buildNodeIDFuncs(),
		buildLanceCSRFuncs())
	t := registry{byName: make(map[string]*Func, len(all))}
	for _, f := range all {
		f.parseSignature()
		t.byName[strings.ToLower(f.Name)] = f
	}
	t.listed = slices.DeleteFunc(all, func(f *Func) bool { return f.unlisted })
	return t
})

// Lookup finds a function by its name in any letter case, or returns nil.
func Lookup(name string) *Func { return getRegistry().byName[strings.ToLower(name)] }

// All returns the functions that users can call, sorted by name.
func All() []*Func {
	return slices.SortedFunc(slices.Values(getRegistry().listed), func(a, b *Func) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
}

// newAlias returns f under another name.
func newAlias(name string, f *Func) *Func {
	original, params, _ := strings.Cut(f.Signature, "(")
	other := *f
	other.Signature, other.Doc = name+"("+params, "Another name for "+original+"()."
	return &other
}

// Check returns the result type of a call, or a Syntax error if the call is invalid for every row.
func (f *Func) Check(args []value.Type, g Catalog) (value.Type, error) {
	if len(args) < f.required || len(args) > len(f.params) && !f.variadic {
		amount := "many"
		if len(args) < f.required {
			amount = "few"
		}
		return value.Type{}, errs.New(errs.Syntax, "too %s arguments for %s", amount, f.Signature)
	}
	for i, arg := range args {
		if !f.checksTypesAtRuntime && arg.Kind != value.Any && !f.getParam(i).kinds.has(arg.Kind) {
			return value.Type{}, f.newMismatchError(errs.Syntax, i, arg.Kind)
		}
	}
	if f.inferType != nil {
		return f.inferType(args, g), nil
	}
	return f.result, nil
}

// CanFail reports whether a call that passed Check can fail on some row, other than for a limit or an unreadable source.
func (f *Func) CanFail(args []value.Type) bool {
	for i, arg := range args {
		if arg.Kind == value.Any && f.getParam(i).kinds != anyKind {
			return true
		}
	}
	return !f.Infallible && (f.isInfallibleOn == nil || !f.isInfallibleOn(args))
}

// SupportsFields reports whether f supports EvalFields.
func (f *Func) SupportsFields() bool { return f.fieldBatch != nil }

// EvalFields computes f({keys[0]: fields[0], ...}) for the rows of out, which was Reset, without building maps. It reports false for
// unsupported keys or a possible error; the caller then uses Eval.
func (f *Func) EvalFields(keys []string, fields [][]int64, out *vector.Vector) bool {
	return f.fieldBatch(keys, fields, out)
}

// FindSingleFieldVariant returns the function g for which f({key: x}) equals g(x), or nil. Calling g avoids a map per row.
func (f *Func) FindSingleFieldVariant(key string) *Func {
	switch {
	case f.Name == "datetime" && strings.EqualFold(key, "epochMillis"):
		return Lookup("datetime.fromepochmillis")
	case f.Name == "datetime" && strings.EqualFold(key, "epochSeconds"):
		return Lookup("datetime.fromepoch")
	}
	return nil
}

func (f *Func) getParam(i int) *param { return &f.params[min(i, len(f.params)-1)] }

func (f *Func) newMismatchError(kind errs.Kind, i int, actual value.Kind) error {
	p := f.getParam(i)
	hint := ""
	if f.Name == "length" && (actual == value.List || actual == value.String) {
		hint = "; use size()"
	} else if f.Name == "datetime" && actual == value.Int {
		hint = "; write {epochMillis: x} or {epochSeconds: x}"
	}
	return errs.New(kind, "%s() expects %s for its argument %s, but got %s%s", f.Name, strings.ReplaceAll(p.types, " | ", " or "), p.name,
		actual, hint)
}
