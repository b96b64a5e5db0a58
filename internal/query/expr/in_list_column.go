package expr

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// listColumnSearch evaluates a constant IN lists that are adjacent views of one vector, as those of a scanned column are.
// It compares all their items with one kernel call.
type listColumnSearch struct {
	equal          comparer
	items, subject vector.Vector
}

// search writes whether each of lists contains subject to out. It reports false, and writes nothing, if it does not apply.
func (s *listColumnSearch) search(out, subject *vector.Vector, lists []value.Value) (isDone bool, err error) {
	const maxItems = 1 << 18 // the comparison's results are not charged to the budget
	var items *vector.Vector
	start, end, itemCount := math.MaxInt, 0, 0
	for _, list := range lists {
		if list.IsNull() || list.Kind() == value.List && list.Len() == 0 {
			continue
		}
		column, first := vector.ItemsOf(list)
		if column == nil || items != nil && column != items {
			return false, nil
		}
		items, start, end, itemCount = column, min(start, first), max(end, first+list.Len()), itemCount+list.Len()
	}
	if items == nil || end-start > min(4*itemCount, maxItems) || subject.IsNull(0) {
		return false, nil
	}
	defer s.items.Release()
	s.items.View(items, start, end)
	s.subject.View(subject, 0, 1)
	s.subject.Const, s.subject.Len = true, end-start
	matches, err := s.equal.compare(&s.items, &s.subject)
	if err != nil || vector.AnyTrue(matches.Nulls) {
		return false, err
	}
	for i, list := range lists {
		out.Bools[i] = false
		if list.IsNull() {
			out.MakeNulls()[i] = true
		} else if list.Len() > 0 {
			_, first := list.Column()
			out.Bools[i] = slices.Contains(matches.Bools[first-start:][:list.Len()], true)
		}
	}
	return true, nil
}
