package source

import (
	"fmt"
	"maps"
	"math/big"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/types/value"
)

// partitionValue is a Hive partition directory name, column=text, which applies to every row below it.
type partitionValue struct{ column, text string }

// partitionTypes lists the candidate types of a partition column in order of preference.
var partitionTypes = []value.Type{
	{Kind: value.Int, Arrow: arrow.PrimitiveTypes.Int64},
	{Kind: value.Date, Arrow: arrow.FixedWidthTypes.Date32},
	{Kind: value.String, Arrow: arrow.BinaryTypes.String},
}

func parsePartitionPath(directories []string) (values []partitionValue) {
	for _, directory := range directories {
		if column, text, ok := strings.Cut(directory, "="); ok && column != "" {
			values = append(values, partitionValue{unescape(column), unescape(text)})
		}
	}
	return values
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

const nullPartitionText = "__HIVE_DEFAULT_PARTITION__"

func (p partitionValue) isNull() bool { return p.text == nullPartitionText }

// parseAs returns the value as type t, or null if it does not parse. Only canonical integers parse: 007 is text.
func (p partitionValue) parseAs(t value.Type) value.Value {
	switch {
	case p.isNull():
	case t.Kind == value.String:
		return value.OfString(p.text)
	case t.Kind == value.Int:
		if i, err := strconv.ParseInt(p.text, 10, 64); err == nil && strconv.FormatInt(i, 10) == p.text {
			return value.OfInt(i)
		}
	default:
		if day, err := time.Parse(time.DateOnly, p.text); err == nil {
			return value.OfDate(day.Unix() / (24 * 60 * 60))
		}
	}
	return value.Value{}
}

// inferPartitionTypes returns, for each partition column, the first of partitionTypes that parses all its values.
func inferPartitionTypes(inputs []*input) map[string]value.Type {
	values := map[string][]partitionValue{}
	for _, in := range inputs {
		for _, p := range in.partition {
			values[p.column] = append(values[p.column], p)
		}
	}
	types := map[string]value.Type{}
	for column, all := range values {
		types[column] = partitionTypes[slices.IndexFunc(partitionTypes, func(t value.Type) bool {
			return !slices.ContainsFunc(all, func(p partitionValue) bool { return !p.isNull() && p.parseAs(t).IsNull() })
		})]
	}
	return types
}

// sortByPartitionValues orders files by path, but compares partition directories by value, so month=10 follows month=9.
func sortByPartitionValues(files []dataFile) {
	ranksByColumn := map[string]map[string]int{} // the rank of each value
	for _, f := range files {
		for _, p := range f.partition {
			if ranksByColumn[p.column] == nil {
				ranksByColumn[p.column] = map[string]int{}
			}
			ranksByColumn[p.column][p.text] = 0
		}
	}
	if len(ranksByColumn) == 0 {
		return
	}
	for _, ranks := range ranksByColumn {
		for rank, text := range sortPartitionTexts(slices.Collect(maps.Keys(ranks))) {
			ranks[text] = rank
		}
	}
	sortKeys := make(map[string]string, len(files))
	for _, f := range files {
		elements := strings.Split(filepath.ToSlash(f.Path), "/")
		for i := range len(elements) - 1 {
			for _, p := range parsePartitionPath(elements[i : i+1]) {
				elements[i] = fmt.Sprintf("%s=%010d", p.column, ranksByColumn[p.column][p.text])
			}
		}
		sortKeys[f.Path] = strings.Join(elements, "/")
	}
	slices.SortStableFunc(files, func(a, b dataFile) int { return strings.Compare(sortKeys[a.Path], sortKeys[b.Path]) })
}

// sortPartitionTexts sorts the values of one partition column: numerically if all are numbers, and otherwise as text. Null is last.
func sortPartitionTexts(texts []string) []string {
	slices.Sort(texts)
	nullIndex := slices.Index(texts, nullPartitionText)
	if nullIndex >= 0 {
		return append(sortPartitionTexts(slices.Delete(texts, nullIndex, nullIndex+1)), nullPartitionText)
	}
	numbers := make(map[string]*big.Rat, len(texts))
	for _, text := range texts {
		if strings.Trim(text, "+-.0123456789") != "" { // excludes exponents, fractions and other bases
			return texts
		}
		number, ok := new(big.Rat).SetString(text)
		if !ok {
			return texts
		}
		numbers[text] = number
	}
	slices.SortStableFunc(texts, func(a, b string) int { return numbers[a].Cmp(numbers[b]) })
	return texts
}
