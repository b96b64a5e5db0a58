package csvfile

import (
	"cmp"
	"encoding/json"
	"iter"
	"strings"
)

// splitList yields each item of a list cell, and whether the item is null. A list is written a;b, with delimiter if it is set, or
// [a, b] with optionally
// quoted items, as JSON, Python, DuckDB and Kuzu write it.
func splitList(cell, delimiter string) iter.Seq2[string, bool] {
	return func(yield func(item string, isNull bool) bool) {
		cell := trimSpace(cell)
		if !isBracketedList(cell) {
			for item := range strings.SplitSeq(cell, cmp.Or(delimiter, ";")) {
				if item = trimSpace(item); item != "" && !yield(item, false) {
					return
				}
			}
			return
		}
		if trimSpace(cell[1:len(cell)-1]) == "" {
			return
		}
		for start := 1; start < len(cell); {
			end := findItemEnd(cell, start)
			item := trimSpace(cell[start:end])
			if !yield(unquoteItem(item), item == "NULL" || item == "null" || item == "None" || item == `\N`) {
				return
			}
			start = end + 1
		}
	}
}

// isBracketedList reports whether cell starts with a bracket that its last byte closes. [a];[b] is two items instead.
func isBracketedList(cell string) bool {
	if !strings.HasPrefix(cell, "[") {
		return false
	}
	end := findItemEnd(cell, 1)
	for end < len(cell) && cell[end] == ',' {
		end = findItemEnd(cell, end+1)
	}
	return end == len(cell)-1
}

// findItemEnd returns the offset of the first comma or closing bracket from start that is outside quotes and nested brackets,
// or len(cell). A quote that does not enclose a whole item, as in ['90s,it's], is a literal character.
func findItemEnd(cell string, start int) int {
	depth, isItemStart := 0, true
	for offset := start; offset < len(cell); offset++ {
		c := cell[offset]
		switch {
		case (c == '"' || c == '\'') && isItemStart:
			offset = skipQuotedItem(cell, offset)
		case (c == ',' || c == ']') && depth == 0:
			return offset
		case c == '[':
			depth++
		case c == ']':
			depth--
		}
		isItemStart = c == '[' || c == ',' || c == ' ' && isItemStart
	}
	return len(cell)
}

// skipQuotedItem returns the offset of the quote that closes the one at openOffset and ends the item, or openOffset if there is none.
func skipQuotedItem(cell string, openOffset int) int {
	quote := cell[openOffset]
	for offset := openOffset + 1; offset < len(cell)-1; offset++ {
		switch {
		case cell[offset] == '\\', cell[offset] == quote && cell[offset+1] == quote:
			offset++
		case cell[offset] == quote:
			if rest := strings.TrimLeft(cell[offset+1:], " "); rest != "" && (rest[0] == ',' || rest[0] == ']') {
				return offset
			}
			return openOffset
		}
	}
	return openOffset
}

var itemUnescapers = map[byte]*strings.Replacer{
	'"':  strings.NewReplacer(`""`, `"`, `\"`, `"`, `\\`, `\`),
	'\'': strings.NewReplacer(`''`, `'`, `\'`, `'`, `\\`, `\`),
}

// unquoteItem removes the quotes around item, if it has any, and decodes its escape sequences.
func unquoteItem(item string) string {
	if len(item) < 2 || item[0] != item[len(item)-1] || itemUnescapers[item[0]] == nil {
		return item
	}
	var decoded string
	if item[0] == '"' && strings.Contains(item, `\`) && json.Unmarshal([]byte(item), &decoded) == nil {
		return decoded
	}
	return itemUnescapers[item[0]].Replace(item[1 : len(item)-1])
}
