package infer

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/format/csvfile"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// readFirstLines returns the start of the file at the relative path, up to a line's end. It returns nil for an unreadable file.
func (f *finder) readFirstLines(ctx context.Context, relative string) []byte {
	const prefixBytes = 16 << 10
	info, err := f.store.Stat(ctx, f.resolvePath(relative))
	if err != nil || info.IsDir {
		return nil
	}
	file, err := f.store.Open(ctx, info)
	if err != nil {
		return nil
	}
	defer file.Close()
	prefix := make([]byte, min(info.Size, prefixBytes))
	if file.ReadAt(ctx, prefix, 0) != nil {
		return nil
	}
	if end := bytes.LastIndexByte(prefix, '\n'); end >= 0 && int64(len(prefix)) < info.Size {
		return prefix[:end+1]
	}
	return prefix
}

// applyEdgeListLayout sets the options of p if its first lines are a headerless edge list that is delimited by white space or has
// KONECT's comments. The CSV reader would take the first row of such a file for a header.
func (f *finder) applyEdgeListLayout(ctx context.Context, p *tableLocation) {
	const minRowCount, maxColumnCount = 2, 5
	if p.CSV.HasSettings() {
		return
	}
	prefix := f.readFirstLines(ctx, p.Path)
	options, columnCount, rowCount := csvfile.Options{Delimiter: "whitespace"}, 0, 0
	for line := range strings.Lines(string(prefix)) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0:
		case rowCount == 0 && strings.ContainsAny(line[:1], "#%"):
			options.Comment = line[:1]
		case strings.ContainsAny(line, ",;|") || options.Comment != konectComment && (strings.Contains(line, "\t") || source.IsTablePath(p.Path)),
			rowCount > 0 && len(fields) != columnCount, rowCount == 0 && hasEndpointNames(fields, directions, weakDirections):
			return
		default:
			columnCount, rowCount = len(fields), rowCount+1
		}
	}
	if rowCount < minRowCount || columnCount < 2 || columnCount > maxColumnCount {
		return
	}
	if options.Columns = csvfile.GenerateColumnNames(columnCount); bytes.HasPrefix(prefix, []byte("% bip")) {
		options.Columns[0], options.Columns[1] = "actor", "item" // a bipartite graph, each of whose sides counts from 1
	}
	p.CSV = options
	p.addGuess("the file has no header, and white space separates its %d columns", columnCount)
}

// hasEndpointNames reports whether two of names differ in one of the pairs.
func hasEndpointNames(names []string, pairs ...[][2]string) bool {
	return slices.ContainsFunc(names, func(from string) bool {
		return slices.ContainsFunc(names, func(to string) bool {
			return from != to && formsPair(splitColumnName(from), splitColumnName(to), slices.Concat(pairs...))
		})
	})
}

// headerIsData reports whether a narrow table of strings appears to have no header, which the CSV reader cannot detect.
func (t *table) headerIsData() bool {
	if len(t.columnNames) > 3 || len(t.columns) < 2 || t.CSV.HeaderLine > 0 || hasEndpointNames(t.columnNames, directions) {
		return false
	}
	a, b := t.columns[0], t.columns[1]
	if len(t.columns) == 3 && computeContainment(a.sample, t.columns[2].sample) > 0 && containsText(b.sample, b.name) {
		return true // triples, whose first relation occurs again
	}
	inFirst := containsText(a.sample, a.name) || containsText(a.sample, b.name)
	inSecond := containsText(b.sample, a.name) || containsText(b.sample, b.name)
	return inFirst && inSecond || (inFirst || inSecond) && computeContainment(a.sample, b.sample) > 0 ||
		a.isNamedLikeItsValues() && t.columns[len(t.columns)-1].isNamedLikeItsValues() && !hasEndpointNames(t.columnNames, weakDirections)
}

// isNamedLikeItsValues reports whether the name of c has the pattern of an identifier such as Q42 or /m/0x, and so has a value.
func (c *column) isNamedLikeItsValues() bool {
	getPattern := func(text string) string {
		return string(slices.Compact([]rune(strings.Map(func(r rune) rune {
			switch {
			case unicode.IsLetter(r):
				return 'a'
			case unicode.IsDigit(r):
				return '0'
			}
			return r
		}, text))))
	}
	return strings.ContainsAny(getPattern(c.name), "0/") && getPattern(c.name) == getPattern(c.example)
}

func containsText(hashes []uint64, text string) bool {
	_, found := slices.BinarySearch(hashes, xxh3.HashString(text))
	return found
}

// findHeaderObjection returns why the other tables suggest that the header of t is a row, or "".
func (t *table) findHeaderObjection(tables []*table) string {
	if !t.isCSV || t.CSV.Columns != nil || t.CSV.HeaderLine > 0 {
		return ""
	}
	if t.hasKeysAsHeader(tables) {
		return "its cells are keys"
	}
	headerlessMajority := 0
	for _, other := range tables {
		switch {
		case other == t || path.Ext(other.Path) != path.Ext(t.Path):
		case len(other.columns) > 0 && other.columns[0].hasGeneratedName():
			headerlessMajority++
		default:
			headerlessMajority--
		}
	}
	// Text above numbers, or a name that headers often have, shows a header.
	isHeader := len(t.textColumnNames) < len(t.columnNames) || slices.ContainsFunc(t.columns, func(c *column) bool {
		return c.isDirected || c.role != "" || c.rankAsKey() >= namedLikeName
	})
	if headerlessMajority > 1 && !isHeader {
		return "the other files have none"
	}
	return ""
}

// hasKeysAsHeader reports whether the header of t holds keys: those of other tables in two columns or in its only referring one,
// or its own key, which another table references.
func (t *table) hasKeysAsHeader(tables []*table) bool {
	referenceCount, matchCount := 0, 0
	for _, c := range t.columns {
		isReference, isMatch := false, false
		for _, other := range tables {
			if other == t || c.kind != value.String {
				continue
			}
			for _, key := range other.keys {
				if computeContainment(c.sample, key.hashes) >= majorityContainment {
					isReference, isMatch = true, isMatch || containsText(key.hashes, c.name)
				}
			}
			if slices.ContainsFunc(other.columns, func(from *column) bool {
				return containsText(from.sample, c.name) && computeContainment(from.sample, c.hashes) >= majorityContainment
			}) && !containsText(c.hashes, c.name) {
				return true
			}
		}
		if isReference {
			referenceCount++
		}
		if isMatch {
			matchCount++
		}
	}
	return matchCount >= 2 || matchCount == 1 && referenceCount == 1
}
