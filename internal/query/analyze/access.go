package analyze

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// lowerProperty lowers owner.name.
func (a *analyzer) lowerProperty(owner *ir.Expr, name syntax.Name) *ir.Expr {
	e := &ir.Expr{Op: ir.Property, Name: name.Text, Pos: name.Pos, Args: []*ir.Expr{owner}, Type: value.Of(value.Any)}
	var found bool
	switch t := owner.Type; {
	case t.Kind == value.Null:
		return newNull()
	case t.Kind == value.Node || t.Kind == value.Rel:
		if e.Type, found = a.graph.PropertyType(t, name.Text); !found {
			a.reportMissingProperty(t, name)
			return newNull()
		}
	case t.Kind == value.Map && t.Fields != nil:
		i, found := slices.BinarySearchFunc(t.Fields, name.Text,
			func(f value.Field, name string) int { return strings.Compare(f.Name, name) })
		if e.Type = value.Of(value.Null); found {
			e.Type = t.Fields[i].Type
		}
	case t.Kind.HasComponents():
		if e.Type, found = value.ComponentType(t.Kind, name.Text); !found {
			return a.failWith(errs.At(name.Pos, errs.Type, "a %v has no field %s", t, value.QuoteName(name.Text)))
		}
	case t.Kind == value.Path:
		return a.fail(name.Pos, "type mismatch: a path has no properties; use nodes() or relationships()")
	case t.Kind != value.Map && t.Kind != value.Any:
		hint := ""
		if t.Kind == value.Int && slices.Contains(a.graph.PropertyKeys(), name.Text) { // graph algorithms yield nodes as integer ids
			hint = "; if it is a node's id, convert it with gds.util.asNode()"
		}
		return a.failWith(errs.At(name.Pos, errs.Type,
			"type mismatch: cannot read the property %s of %v%s", value.QuoteName(name.Text), t, hint))
	}
	return e
}

// reportMissingProperty reports a property that no table of entity has: as a notice if another table has it, else as an error.
func (a *analyzer) reportMissingProperty(entity value.Type, name syntax.Name) {
	if a.lenient || a.err != nil {
		return
	}
	all := a.graph.PropertyKeys()
	hint := suggest.Hint(name.Text, slices.DeleteFunc(slices.Clone(all), func(key string) bool {
		_, has := a.graph.PropertyType(entity, key)
		return !has
	}))
	if !slices.Contains(all, name.Text) {
		if hint == "" {
			hint = suggest.Hint(name.Text, all)
		}
		a.failWith(errs.At(name.Pos, errs.UnknownName, "no table has the property %s%s", value.QuoteName(name.Text), hint))
	} else if len(entity.Tables) > 0 {
		a.addNotice("%s has no property %s, so it is null there%s", a.formatTables(entity), value.QuoteName(name.Text), hint)
	}
}

func (a *analyzer) lowerIndex(e *syntax.Expr) *ir.Expr {
	owner, index := a.lowerExpr(e.Args[0]), a.lowerExpr(e.Args[1])
	expected := value.String
	switch owner.Type.Kind {
	case value.Any, value.Null:
		return newItem(owner, index)
	case value.List:
		expected = value.Int
	case value.Map, value.Node, value.Rel:
	default:
		return a.failWith(errs.At(e.Pos, errs.Type, "type mismatch: cannot index %v", owner.Type))
	}
	switch {
	case !canBe(index.Type, expected):
		return a.failWith(errs.At(e.Pos, errs.Type, "type mismatch: an index of %v must be %v, not %v", owner.Type, expected, index.Type))
	case expected == value.Int:
		return newItem(owner, index)
	case index.Op == ir.Const && index.Type.Kind == value.String:
		return a.lowerProperty(owner, syntax.Name{Text: index.Value.Str(), Pos: index.Pos})
	case owner.Type.Fields == nil:
		return newOperation(ir.Item, value.Of(value.Any), owner, index)
	}
	var t value.Type
	for _, field := range owner.Type.Fields {
		t = value.Unify(t, field.Type)
	}
	return newOperation(ir.Item, t, owner, index)
}
