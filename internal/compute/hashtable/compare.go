package hashtable

import (
	"runtime"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// keysMatch reports whether each row of keys equals the stored keys of its group. It skips rows whose group is vector.NoRow.
func keysMatch(keys, storedKeys []*vector.Vector, groups []uint32) bool {
	for column, key := range keys {
		if !columnMatches(key, storedKeys[column], groups) {
			return false
		}
	}
	return true
}

func columnMatches(key, storedKeys *vector.Vector, groups []uint32) bool {
	if key.Nulls != nil || storedKeys.Nulls != nil {
		a, b := key.Nulls, storedKeys.Nulls
		for i, group := range groups {
			if group != vector.NoRow && (a != nil && a[i]) != (b != nil && b[group]) {
				return false
			}
		}
	}
	switch key.PhysicalType {
	case vector.Nodes:
		return allEqual(key.IDs, storedKeys.IDs, key.Nulls, groups)
	case vector.Ints, vector.Rels, vector.Ticks:
		return allEqual(key.Ints, storedKeys.Ints, key.Nulls, groups)
	case vector.Floats:
		return allEqual(key.Floats, storedKeys.Floats, key.Nulls, groups)
	case vector.Bools:
		return allEqual(key.Bools, storedKeys.Bools, key.Nulls, groups)
	case vector.Strings:
		prefetchStrings(storedKeys.Strings, groups)
		for i, group := range groups {
			if group != vector.NoRow && key.Str(i) != storedKeys.Strings[group] && !key.IsNull(i) {
				return false
			}
		}
	default:
		for i, group := range groups {
			if group != vector.NoRow && !value.Same(key.Values[i], storedKeys.Values[group]) {
				return false
			}
		}
	}
	return true
}

// prefetchStrings loads the header and then the bytes of each group's string, in loops short enough for the cache misses to overlap.
func prefetchStrings(stored []string, groups []uint32) {
	const minStrings = 1 << 12
	if len(stored) < minStrings {
		return
	}
	lastGroup, seen := uint32(len(stored)-1), 0
	for _, group := range groups {
		seen |= len(stored[min(group, lastGroup)])
	}
	for _, group := range groups {
		if s := stored[min(group, lastGroup)]; s != "" {
			seen |= int(s[0] | s[len(s)-1])
		}
	}
	runtime.KeepAlive(seen)
}

func allEqual[T comparable](keys, storedKeys []T, nulls []bool, groups []uint32) bool {
	for i, group := range groups {
		if group == vector.NoRow {
			continue
		}
		a, b := keys[i], storedKeys[group]
		if a != b && (nulls == nil || !nulls[i]) && (a == keys[i] || b == storedKeys[group]) { // only NaN differs from itself
			return false
		}
	}
	return true
}

func rowMatches(keys, storedKeys []*vector.Vector, row, group int) bool {
	for column, key := range keys {
		if !value.Same(key.Value(row), storedKeys[column].Value(group)) {
			return false
		}
	}
	return true
}
