package function

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// buildLabelFuncs returns the functions that implement label expressions.
func buildLabelFuncs() []*Func {
	return []*Func{
		newDynamicLabelTest("$all", true), newDynamicLabelTest("$any", false),
		{
			Signature: "hasAnyLabel(element: NODE | RELATIONSHIP): BOOLEAN", Doc: "What :% tests.", Infallible: true, unlisted: true,
			row: func(c *call) value.Value { return value.OfBool(len(c.getLabelsOrType(c.args[0])) > 0) },
		},
	}
}

func (c *call) getLabelsOrType(element value.Value) []string {
	if element.Kind() == value.Rel {
		return []string{c.env.Graph.RelType(element.Rel())}
	}
	labels, err := c.env.Graph.Labels(element.Node())
	c.checkError(err)
	return labels
}

func newDynamicLabelTest(name string, needsAll bool) *Func {
	return &Func{
		Signature: name + "(element: NODE | RELATIONSHIP, names: STRING | LIST<STRING>): BOOLEAN", Doc: "What a dynamic label tests.",
		unlisted: true, acceptsNull: true,
		row: func(c *call) value.Value {
			if c.args[0].IsNull() {
				return c.returnNull()
			}
			names := c.args[1:]
			if c.args[1].Kind() == value.List {
				names = c.args[1].Items()
			}
			labels, foundCount := c.getLabelsOrType(c.args[0]), 0
			for _, name := range names {
				if name.Kind() != value.String {
					return c.fail(errs.Type, "a label or type must be a STRING, but got %s", name.Kind())
				} else if slices.Contains(labels, name.Str()) {
					foundCount++
				}
			}
			return value.OfBool(needsAll && foundCount == len(names) || !needsAll && foundCount > 0)
		},
	}
}
