package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Format returns the same text for two values if and only if they are equivalent. Floats are rounded.
func Format(x any) string {
	switch x := x.(type) {
	case nil:
		return "null"
	case string:
		return "'" + x + "'"
	case int64:
		return strconv.FormatInt(x, 10)
	case float64:
		const epsilon = 1.234e-10 // moves round numbers off rounding ties
		if text := strconv.FormatFloat(x+epsilon, 'f', 6, 64); text != "0.000000" {
			return text
		}
		return "0" // an empty sum may be 0 or 0.0
	case []any:
		return "[" + join(x, ", ", Format) + "]"
	case *Node:
		return "(" + Format(x.Properties[SerialColumn]) + ")"
	case *Rel:
		return "-" + Format(x.Properties[SerialColumn]) + "-"
	case *Path:
		return "<" + Format(x.Nodes) + Format(x.Rels) + ">"
	}
	return fmt.Sprint(x)
}

func toFloat(x any) (float64, bool) {
	if i, ok := x.(int64); ok {
		return float64(i), true
	}
	f, ok := x.(float64)
	return f, ok
}

// getKindRank returns the position of x's kind in the ORDER BY order.
func getKindRank(x any) int {
	switch x.(type) {
	case string:
		return 0
	case bool:
		return 1
	case nil:
		return 3
	}
	return 2
}

// compareOrder compares two scalars as ORDER BY does.
func compareOrder(x, y any) int {
	if getKindRank(x) != getKindRank(y) {
		return getKindRank(x) - getKindRank(y)
	}
	if a, ok := x.(int64); ok {
		if b, ok := y.(int64); ok {
			return cmp.Compare(a, b)
		}
	}
	if a, ok := toFloat(x); ok {
		b, _ := toFloat(y)
		return cmp.Compare(a, b)
	}
	if a, ok := x.(string); ok {
		return strings.Compare(a, y.(string))
	}
	return strings.Compare(Format(x), Format(y))
}

// applyComparison applies a comparison operator to two scalars, or = or <> to two nodes or relationships.
func applyComparison(op string, x, y any) any {
	if x == nil || y == nil {
		return nil
	}
	if op == "=" || op == "<>" {
		_, xIsNumber := toFloat(x)
		_, yIsNumber := toFloat(y)
		return (x == y || xIsNumber && yIsNumber && compareOrder(x, y) == 0) == (op == "=")
	}
	if getKindRank(x) != getKindRank(y) {
		return nil
	}
	o := compareOrder(x, y)
	return o < 0 && op[0] == '<' || o > 0 && op[0] == '>' || o == 0 && len(op) == 2
}

func evaluateNot(x any) any {
	if x == nil {
		return nil
	}
	return x == false
}

func evaluateOr(truths ...any) any {
	switch {
	case slices.Contains(truths, true):
		return true
	case slices.Contains(truths, nil):
		return nil
	}
	return false
}

func evaluateAnd(truths ...any) any { return evaluateNot(evaluateOr(mapSlice(truths, evaluateNot)...)) }

func contains(list, x any) any {
	if list == nil {
		return nil
	}
	return evaluateOr(mapSlice(list.([]any), func(item any) any { return applyComparison("=", x, item) })...)
}

func getProperty(entity any, name string) any {
	switch e := entity.(type) {
	case *Node:
		return e.Properties[name]
	case *Rel:
		return e.Properties[name]
	}
	return nil
}

// removeDuplicates returns the first item for each key.
func removeDuplicates[T any](items []T, key func(T) string) (kept []T) {
	seen := map[string]bool{}
	for _, item := range items {
		if k := key(item); !seen[k] {
			seen[k] = true
			kept = append(kept, item)
		}
	}
	return kept
}
