package optimize

import "slices"

func mapSlice[A, B any](items []A, change func(A) B) []B {
	changed := make([]B, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

func filterSlice[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func allSatisfy[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}
