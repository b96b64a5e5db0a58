package value

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// kindRank orders the kinds for ORDER BY. Only values of the same rank can be equal or compared.
var kindRank = [...]uint8{
	Map: 1, Node: 2, Rel: 3, List: 4, Path: 5, Bytes: 6, Point: 7, DateTime: 8, LocalDateTime: 9, Date: 10, Time: 11, LocalTime: 12,
	Duration: 13, String: 14, Bool: 15, Int: 16, Float: 16, Decimal: 16, Null: 17,
}

// Order is the total order of ORDER BY, in which null is last. It returns -1, 0 or 1.
func Order(a, b Value) int {
	if kindRank[a.kind] != kindRank[b.kind] {
		return cmp.Compare(kindRank[a.kind], kindRank[b.kind])
	}
	switch a.kind {
	case Int, Float, Decimal:
		return orderNumbers(a, b)
	case String, Bytes:
		return strings.Compare(a.Str(), b.Str())
	case LocalDateTime, DateTime:
		return orderDateTimes(a, b)
	case Time:
		return cmp.Or(cmp.Compare(a.getUTCNanos(), b.getUTCNanos()), cmp.Compare(a.Offset(), b.Offset()))
	case Duration:
		return orderDurations(a, b)
	case List:
		for i := range min(a.Len(), b.Len()) {
			if order := Order(a.At(i), b.At(i)); order != 0 {
				return order
			}
		}
		return cmp.Compare(a.Len(), b.Len())
	case Map:
		if order := orderKeys(a, b); order != 0 {
			return order
		}
		return Order(a.mapValues(), b.mapValues())
	case Point:
		return orderPoints(a.Point(), b.Point())
	case Path:
		return orderPaths(a, b)
	}
	return cmp.Compare(a.Int(), b.Int())
}

func orderKeys(a, b Value) int {
	x, _ := a.Entries()
	y, _ := b.Entries()
	return cmp.Or(cmp.Compare(len(x), len(y)), slices.Compare(x, y))
}

// mapValues views a Map's values as a List.
func (v Value) mapValues() Value {
	_, values := v.Entries()
	return OfList(values)
}

// orderPaths compares two paths as sequences of alternating nodes and relationships.
func orderPaths(a, b Value) int {
	aNodes, aRels := a.Path()
	bNodes, bRels := b.Path()
	order := cmp.Compare(aNodes[0], bNodes[0])
	for i := 0; order == 0 && i < min(len(aRels), len(bRels)); i++ {
		order = cmp.Or(cmp.Compare(aRels[i], bRels[i]), cmp.Compare(aNodes[i+1], bNodes[i+1]))
	}
	return cmp.Or(order, cmp.Compare(len(aRels), len(bRels)))
}

// Same is the equivalence of grouping and DISTINCT: equality, except that null matches null and NaN matches NaN.
func Same(a, b Value) bool {
	switch {
	case a.kind == String && b.kind == String:
		return a.Str() == b.Str()
	case a.kind == List && b.kind == List && a.Len() != b.Len():
		return false
	}
	return Order(a, b) == 0
}

// Equal is the = operator: true, false or null.
func Equal(a, b Value) Value {
	switch {
	case a.kind == Null || b.kind == Null:
		return Value{}
	case a.kind == Int && b.kind == Int:
		return OfBool(a.bits == b.bits)
	case a.kind == List && b.kind == List:
		return equalLists(a, b)
	case a.kind == Map && b.kind == Map:
		if orderKeys(a, b) != 0 {
			return OfBool(false)
		}
		return equalLists(a.mapValues(), b.mapValues())
	}
	return OfBool(!a.isNaN() && Same(a, b))
}

func equalLists(a, b Value) Value {
	if a.Len() != b.Len() {
		return OfBool(false)
	}
	result := OfBool(true)
	for i := range a.Len() {
		if equal := Equal(a.At(i), b.At(i)); equal.IsNull() {
			result = equal
		} else if !equal.Bool() {
			return equal
		}
	}
	return result
}

// The results of comparePartial other than -1, 0 and 1.
const (
	unordered    = 2 // a NaN: every comparison is false
	incomparable = 3 // every comparison is null
)

// comparePartial is the partial order of < and <=. It returns -1, 0, 1, unordered or incomparable.
func comparePartial(a, b Value) int {
	switch {
	case kindRank[a.kind] != kindRank[b.kind] || a.kind == Null || a.kind == Duration || a.kind == Point:
		return incomparable
	case a.isNaN() || b.isNaN():
		return unordered
	case a.kind == List:
		for i := range min(a.Len(), b.Len()) {
			if order := comparePartial(a.At(i), b.At(i)); order != 0 {
				return order
			}
		}
		return cmp.Compare(a.Len(), b.Len())
	case a.kind == Map:
		if order := orderKeys(a, b); order != 0 {
			return order
		}
		return comparePartial(a.mapValues(), b.mapValues())
	}
	return Order(a, b)
}

func isOrderBelow(order, limit int) Value {
	if order == incomparable {
		return Value{}
	}
	return OfBool(order < limit)
}

// Less is the < operator: true, false or null.
func Less(a, b Value) Value { return isOrderBelow(comparePartial(a, b), 0) }

// LessEqual is the <= operator: true, false or null. It is true for equal values that have no order, such as durations.
func LessEqual(a, b Value) Value {
	order := comparePartial(a, b)
	if order == incomparable && Equal(a, b).Bool() {
		order = 0
	}
	return isOrderBelow(order, 1)
}

// In is the IN operator: true, false or null.
func In(item, list Value) (Value, error) {
	if list.kind == Null {
		return Value{}, nil
	}
	if list.kind != List {
		return Value{}, errs.New(errs.Type, "IN needs a list on its right, but got %s", list.kind)
	}
	result := OfBool(false)
	for i := range list.Len() {
		if equal := Equal(item, list.At(i)); equal.IsNull() {
			result = equal
		} else if equal.Bool() {
			return equal, nil
		}
	}
	return result, nil
}
