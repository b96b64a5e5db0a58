package value

import "slices"

// Tables is an immutable, ascending set of node or relationship table numbers.
type Tables []int

// Has reports whether table is in the set.
func (t Tables) Has(table int) bool {
	_, found := slices.BinarySearch(t, table)
	return found
}

// Filter returns the tables for which keep returns true.
func (t Tables) Filter(keep func(table int) bool) Tables {
	return slices.DeleteFunc(slices.Clone(t), func(table int) bool { return !keep(table) })
}

// Intersect returns the tables in both sets.
func (t Tables) Intersect(other Tables) Tables { return t.Filter(other.Has) }

// Union returns the tables in either set.
func (t Tables) Union(other Tables) Tables {
	all := slices.Concat(t, other)
	slices.Sort(all)
	return slices.Compact(all)
}
