package analyze

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// canBe reports whether a value of type t may have one of kinds. Null is compatible with every kind.
func canBe(t value.Type, kinds ...value.Kind) bool {
	return t.Kind == value.Any || t.Kind == value.Null || slices.Contains(kinds, t.Kind)
}

// getItemType returns the type of a list's items. Any other value unwinds to itself.
func getItemType(t value.Type) value.Type {
	if t.Kind == value.List {
		return *t.Elem
	}
	return t
}

func listTypes(exprs []*ir.Expr) []value.Type {
	types := make([]value.Type, len(exprs))
	for i, e := range exprs {
		types[i] = e.Type
	}
	return types
}

func unifyAll(exprs []*ir.Expr) (t value.Type) {
	for _, e := range exprs {
		t = value.Unify(t, e.Type)
	}
	return t
}

// The limits on a type. Each WITH could double one, as in WITH {a: x, b: x} AS x.
const (
	maxTypeDepth = 32
	maxTypeParts = 2048
)

// limitTypeSize erases the element or field types of t if t exceeds maxTypeDepth or maxTypeParts.
func limitTypeSize(t value.Type) value.Type {
	parts := 0
	var isWithinLimits func(t *value.Type, depth int) bool
	isWithinLimits = func(t *value.Type, depth int) bool {
		if parts++; parts > maxTypeParts || depth > maxTypeDepth {
			return false
		}
		for i := range t.Fields {
			if !isWithinLimits(&t.Fields[i].Type, depth+1) {
				return false
			}
		}
		return t.Elem == nil || isWithinLimits(t.Elem, depth+1)
	}
	switch {
	case t.Kind != value.List && t.Kind != value.Map || isWithinLimits(&t, 0):
		return t
	case t.Kind == value.List:
		return value.ListOf(value.Of(value.Any))
	}
	return value.Of(value.Map)
}

// isWidened reports whether wide, which Unify made from t, differs from t.
func isWidened(t, wide value.Type) bool {
	return t.Kind != wide.Kind || len(t.Tables) != len(wide.Tables) || (t.Arrow == nil) != (wide.Arrow == nil) ||
		t.Elem != nil && isWidened(*t.Elem, *wide.Elem) || (t.Fields == nil) != (wide.Fields == nil) ||
		!slices.EqualFunc(t.Fields, wide.Fields, func(x, y value.Field) bool { return !isWidened(x.Type, y.Type) })
}
