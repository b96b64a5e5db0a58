package infer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// maxCandidateKeys is the maximum number of columns per table that may be its key. Each is read in full.
const maxCandidateKeys = 5

// Ranks of how strongly a column's name suggests that it is the table's key.
const (
	namedRowIndex = iota
	notNamed
	namedLikeName
	namedLikeID
	namedOwnCode // such as order_no in orders
	namedOwnID
)

func (c *column) rankAsKey() int {
	subject := c.words.removeWords(idWords...).removeWords("row").dropStopWords()
	namesOwnTable := len(subject) == 0 || subject.matchesName(c.table.words)
	switch {
	case c.isRowIndex():
		return namedRowIndex
	case c.role == "ID", namesOwnTable && (c.words.endsIn(strictIDWords) || len(subject) > 0 && c.words[0] == "id"):
		return namedOwnID
	case subject.matchesName(c.table.words) && c.words.endsIn(idWords):
		return namedOwnCode
	case c.words.isID():
		return namedLikeID
	case subject.matchesName(c.table.words) || c.words.endsIn(words{"name", "title"}):
		return namedLikeName
	}
	return notNamed
}

// findKeys reads in full the columns whose sample is nearly unique, and records the candidate keys. A column named like a key may have some
// duplicates.
func (t *table) findKeys(ctx context.Context, data *source.Table) error {
	ranked := slices.Clone(t.columns)
	slices.SortStableFunc(ranked, func(a, b *column) int { return cmp.Compare(b.rankAsKey(), a.rankAsKey()) })
	firstName := t.columnNames[:min(len(t.columnNames), 1)]
	if len(t.columns) > 1 && t.columns[0].isRowIndex() { // never an endpoint, and a key only as a last resort
		firstName, t.columns = t.columnNames[1:2], t.columns[1:]
	}
	for _, c := range ranked {
		rank := c.rankAsKey()
		isUniqueEnough := func(distinctCount, rowCount int) bool {
			return distinctCount == rowCount || c.role == "ID" || rank >= namedOwnCode && 2*distinctCount > rowCount ||
				rank >= namedLikeName && 10*distinctCount >= 9*rowCount
		}
		// Amounts and years are often unique without being keys.
		isAmount := c.kind == value.Int && rank < namedLikeName && !slices.Contains(firstName, c.name) && !c.isRowIndex()
		if len(t.keys) == maxCandidateKeys || isAmount || c.isList || c.isDirected && rank < namedOwnCode ||
			c.role == "TYPE" || strings.HasSuffix(c.role, "_ID") || c.role == "" && c.words.endsIn(proseWords) ||
			!isUniqueEnough(len(c.sample), c.sampledCount) {
			continue
		}
		hashes := make([]uint64, 0, t.rowCount)
		if err := c.scanValues(ctx, data, 0, t.rowCount, func(_ int, text []byte) {
			hashes = append(hashes, xxh3.Hash(text))
		}); err != nil {
			return err
		}
		if c.hashes = sortDistinct(hashes); isUniqueEnough(len(c.hashes), len(hashes)) && (2*len(hashes) >= t.rowCount || c.role == "ID") {
			c.duplicateCount, t.keys = len(hashes)-len(c.hashes), append(t.keys, c)
		}
	}
	return t.findCompositeKey(ctx, data)
}

// findCompositeKey sets compositeKey to the fewest leading columns that are unique together, as a primary key usually is.
// It serves a table that references others but has no identifier of its own.
func (t *table) findCompositeKey(ctx context.Context, data *source.Table) error {
	const maxComponentCount, maxColumnCount = 5, 8
	hasOwnID := len(t.keys) > 0 && t.keys[0].rankAsKey() >= namedOwnCode && t.keys[0].duplicateCount == 0
	isEdgeList := slices.ContainsFunc(t.columns, func(c *column) bool { return c.isDirected || c.role != "" })
	if hasOwnID || isEdgeList || len(t.columnNames) < 3 {
		return nil
	}
	var names []string
	tuples := make([]uint64, t.rowCount)
	for _, from := range data.Columns()[:min(len(data.Columns()), maxColumnCount)] {
		kinds := []value.Kind{value.Int, value.String, value.Date, value.LocalDateTime, value.DateTime}
		if !slices.Contains(kinds, from.Type.Kind) || len(names) == maxComponentCount {
			continue
		}
		extended := make([]uint64, 0, t.rowCount)
		err := (&column{source: from}).scanValues(ctx, data, 0, t.rowCount, func(row int, text []byte) {
			extended = append(extended, xxh3.HashSeed(text, tuples[row]))
		})
		if err != nil {
			return err
		}
		if len(extended) < t.rowCount { // a null component would make the key null
			continue
		}
		copy(tuples, extended)
		if names = append(names, from.Name); len(sortDistinct(extended)) == t.rowCount {
			if len(names) > 1 {
				t.compositeKey = names
			}
			break
		}
	}
	return nil
}

// isRowIndex reports whether c is the row number that a data frame writes under no name.
func (c *column) isRowIndex() bool {
	return c.kind == value.Int && slices.Contains([]string{"index", "Unnamed: 0", "__index_level_0__"}, c.name) && c.minInt <= 1
}
