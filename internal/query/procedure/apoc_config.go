package procedure

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

var apocConfigParam = Param{Name: "config", Type: value.Of(value.Map), Optional: true, Default: value.OfMap(nil, nil)}

// apocConfig reads the configuration map of an APOC procedure, which may be null. It records its first error.
type apocConfig struct {
	entries value.Value
	err     error
}

func (c *apocConfig) fail(kind errs.Kind, format string, args ...any) {
	if c.err == nil {
		c.err = errs.New(kind, format, args...)
	}
}

// getValue returns the value of key, or defaultValue, whose kind it must have.
func (c *apocConfig) getValue(key string, defaultValue value.Value) value.Value {
	if c.entries.IsNull() || c.entries.Get(key).IsNull() {
		return defaultValue
	}
	v := c.entries.Get(key)
	if v.Kind() != defaultValue.Kind() {
		c.fail(errs.Type, "the option %s must be %s, but got %s", key, defaultValue.Kind(), v.Kind())
		return defaultValue
	}
	return v
}

// getList returns the items of the list at key, which must have itemKind.
func (c *apocConfig) getList(key string, itemKind value.Kind) []value.Value {
	items := c.getValue(key, value.OfList(nil)).Items()
	if i := slices.IndexFunc(items, func(item value.Value) bool { return item.Kind() != itemKind }); i >= 0 {
		c.fail(errs.Type, "the items of the option %s must be %s, but one is %s", key, itemKind, items[i].Kind())
		return nil
	}
	return items
}
