// Package suggest finds spelling suggestions for unknown names.
package suggest

import "strings"

// maxNameBytes bounds the cost of the quadratic comparison. Longer names get no suggestion.
const maxNameBytes = 256

// FindNearest returns the candidate with the smallest edit distance to name, ignoring case and underscores.
// The distance must be at most a third of name's length, clamped to between 1 and 3.
func FindNearest(name string, candidates []string) (best string, found bool) {
	if len(name) > maxNameBytes {
		return "", false
	}
	normalized := normalizeName(name)
	limit := min(max(len(normalized)/3, 1), 3)
	for _, candidate := range candidates {
		if candidate == name || len(candidate) > maxNameBytes {
			continue
		}
		d := computeEditDistance(normalized, normalizeName(candidate))
		if d <= limit && (!found || d < limit || candidate < best) {
			best, found, limit = candidate, true, d
		}
	}
	return best, found
}

// Hint returns the message suffix "; did you mean X?" for the nearest candidate, or "" if there is none.
func Hint(name string, candidates []string) string {
	if best, found := FindNearest(name, candidates); found {
		return "; did you mean " + best + "?"
	}
	return ""
}

func normalizeName(name string) []rune {
	return []rune(strings.ToLower(strings.ReplaceAll(name, "_", "")))
}

// computeEditDistance returns the optimal string alignment distance: insertions, deletions, substitutions and adjacent transpositions.
func computeEditDistance(a, b []rune) int {
	secondPrevious, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		secondPrevious, previous, row = previous, row, secondPrevious
		row[0] = i + 1
		for j := range b {
			cost := 1
			if a[i] == b[j] {
				cost = 0
			}
			row[j+1] = min(previous[j]+cost, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], secondPrevious[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
