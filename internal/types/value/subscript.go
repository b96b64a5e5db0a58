package value

import "github.com/quivergraph/quiver/internal/base/errs"

// Item is list[index] or map[key]. A negative index counts from the end, and an index out of range returns null.
func Item(list, index Value) (Value, error) {
	switch {
	case list.kind == Null || index.kind == Null:
		return Value{}, nil
	case list.kind == List && index.kind == Int:
		i := resolveIndex(index.Int(), list.Len())
		if i < 0 || i >= int64(list.Len()) {
			return Value{}, nil
		}
		return list.At(int(i)), nil
	case list.kind == Map && index.kind == String:
		return list.Get(index.Str()), nil
	case list.kind.HasComponents() && index.kind == String:
		return Component(list, index.Str())
	}
	return Value{}, errs.New(errs.Type, "cannot index %s with %s; lists take integers, and maps strings", list.kind, index.kind)
}

// Range is list[from..to]. A null bound returns null, so pass 0 or math.MaxInt64 for an omitted one.
func Range(list, from, to Value) (Value, error) {
	switch {
	case list.kind == Null || from.kind == Null || to.kind == Null:
		return Value{}, nil
	case list.kind != List:
		return Value{}, errs.New(errs.Type, "only a list can be sliced, but got %s", list.kind)
	case from.kind != Int || to.kind != Int:
		return Value{}, errs.New(errs.Type, "a slice's bounds must be integers, but got %s and %s", from.kind, to.kind)
	}
	length := int64(list.Len())
	start := min(max(resolveIndex(from.Int(), list.Len()), 0), length)
	end := min(max(resolveIndex(to.Int(), list.Len()), start), length)
	return list.Slice(int(start), int(end)), nil
}

// resolveIndex converts a negative index, which counts from the end, to an offset from the start.
func resolveIndex(index int64, length int) int64 {
	if index < 0 {
		return index + int64(length)
	}
	return index
}
