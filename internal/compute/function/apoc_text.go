package function

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/regex"
	"github.com/quivergraph/quiver/internal/types/value"
)

func buildApocTextFuncs() []*Func {
	levenshtein := &Func{
		Signature: "apoc.text.levenshteinDistance(first: STRING, second: STRING): INTEGER", Infallible: true,
		Doc: "The fewest insertions, deletions and substitutions of characters that turn one string into the other.",
		row: func(c *call) value.Value {
			return value.OfInt(int64(c.computeLevenshtein(c.getRunesArg(0), c.getRunesArg(1))))
		},
	}
	return []*Func{
		levenshtein, newAlias("apoc.text.distance", levenshtein),
		{
			Signature: "apoc.text.levenshteinSimilarity(first: STRING, second: STRING): FLOAT", Infallible: true,
			Doc: "1 minus the Levenshtein distance divided by the greater length.",
			row: func(c *call) value.Value {
				a, b := c.getRunesArg(0), c.getRunesArg(1)
				length := max(len(a), len(b), 1)
				return value.OfFloat(float64(length-c.computeLevenshtein(a, b)) / float64(length))
			},
		},
		{
			Signature: "apoc.text.jaroWinklerDistance(first: STRING, second: STRING): FLOAT", Infallible: true,
			Doc: "1 minus the Jaro-Winkler similarity: 0 for equal strings.",
			row: func(c *call) value.Value {
				return value.OfFloat(1 - c.computeJaroWinkler(c.getRunesArg(0), c.getRunesArg(1)))
			},
		},
		{
			Signature: "apoc.text.join(texts: LIST<STRING>, delimiter: STRING): STRING", row: joinTexts,
			Doc: "The texts with the delimiter between them. A null item is 'null'.",
		},
		{
			Signature: "apoc.text.split(text: STRING, regex: STRING, limit?: INTEGER): LIST<STRING>", row: splitAtMatches,
			Doc: "The parts between matches: at most limit if that is positive, and without trailing empty parts if it is 0, the default.",
		},
		{
			Signature: "apoc.text.replace(text: STRING, regex: STRING, replacement: STRING): STRING", row: replaceMatches,
			Doc: "The text with every match replaced. In the replacement, $1 and ${name} are groups, and a backslash escapes a character.",
		},
		{
			Signature: "apoc.text.regexGroups(text: STRING, regex: STRING): LIST<LIST<STRING>>", acceptsNull: true, row: listMatchGroups,
			Doc: "For each match, its text and that of each group. Empty if an argument is null.",
		},
		newStringFunc("apoc.text.clean(text: STRING): STRING",
			"The letters and digits, in lower case and without accents. German umlauts become two letters.", true, cleanText),
	}
}

func (c *call) getRunesArg(i int) []rune {
	const bytesPerRune = 16 // with the working arrays of the distance functions
	if !c.reserve(bytesPerRune * int64(len(c.args[i].Str()))) {
		return nil
	}
	return []rune(c.args[i].Str())
}

// computeLevenshtein is the Wagner-Fischer algorithm with one row.
func (c *call) computeLevenshtein(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 0; i < len(a) && c.addWork(int64(len(b))); i++ {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func (c *call) computeJaroWinkler(shorter, longer []rune) float64 {
	const maxPrefix, prefixScale, boostThreshold = 4, 0.1, 0.7
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	if len(longer) == 0 {
		return 1
	}
	window, isMatched := max(len(longer)/2-1, 0), make([]bool, len(longer))
	var matches []rune
	for i := 0; i < len(shorter) && c.addWork(int64(window)); i++ {
		for j := max(i-window, 0); j < min(i+window+1, len(longer)); j++ {
			if !isMatched[j] && longer[j] == shorter[i] {
				isMatched[j], matches = true, append(matches, shorter[i])
				break
			}
		}
	}
	if len(matches) == 0 {
		return 0
	}
	matchCount, transpositions := float64(len(matches)), 0.0
	for j, r := range longer {
		if isMatched[j] {
			if r != matches[0] {
				transpositions += 0.5
			}
			matches = matches[1:]
		}
	}
	jaro := (matchCount/float64(len(shorter)) + matchCount/float64(len(longer)) + (matchCount-transpositions)/matchCount) / 3
	prefix := 0
	for jaro >= boostThreshold && prefix < min(maxPrefix, len(shorter)) && shorter[prefix] == longer[prefix] {
		prefix++
	}
	return jaro + prefixScale*float64(prefix)*(1-jaro)
}

// appendText appends s to text, unless that exceeds the memory limit or the limit on a string's length.
func (c *call) appendText(text []byte, s string) []byte {
	if len(text) > maxStringBytes-len(s) {
		c.fail(errs.Limit, "a string may hold at most 2 GiB")
	}
	if c.err != nil || !c.reserve(int64(len(s))) {
		return text
	}
	return append(text, s...)
}

func joinTexts(c *call) value.Value {
	list, text := c.args[0], c.bytes[:0]
	if !c.checkItemKinds(list, 1<<value.String|1<<value.Null, "strings") {
		return c.returnNull()
	}
	for i := 0; i < list.Len() && c.err == nil; i++ {
		if i > 0 {
			text = c.appendText(text, c.args[1].Str())
		}
		text = c.appendText(text, list.At(i).Text())
	}
	return value.OfString(c.copyToArena(text))
}

// forEachMatch is regex.Searcher.ForEachMatch for the text and the regular expression in the first two arguments.
func (c *call) forEachMatch(visit func(bounds []int) bool) {
	if source := c.args[1].Str(); c.searcher == nil || source != c.searcherSource {
		var reservedBytes int64
		searcher, err := regex.CompileSearcher(source, func(bytes int64) error {
			return c.env.Memory.Resize(&reservedBytes, bytes, c.f.Name+"()")
		})
		// The previous expression is freed, so only the compilation needs a reservation.
		if c.env.Memory.Shrink(reservedBytes); !c.checkError(err) {
			return
		}
		c.searcher, c.searcherSource = searcher, source
	}
	c.searcher.Reset(c.env.Ctx, c.env.Memory, c.args[0].Str())
	defer c.searcher.Release()
	c.checkError(c.searcher.ForEachMatch(func(bounds []int) bool { return visit(bounds) && c.err == nil }))
}

// splitAtMatches follows Java's String.split.
func splitAtMatches(c *call) value.Value {
	text, limit, start := c.args[0].Str(), c.getOptionalArg(2).Int(), 0
	var parts []value.Value
	c.forEachMatch(func(bounds []int) bool {
		if limit > 0 && int64(len(parts)) == limit-1 {
			return false
		}
		if bounds[1] > 0 { // an empty match at the start produces no part
			parts, start = append(parts, value.OfString(text[start:bounds[0]])), bounds[1]
		}
		return c.reserve(2 * value.SizeBytes)
	})
	parts = append(parts, value.OfString(text[start:]))
	for limit == 0 && text != "" && len(parts) > 0 && parts[len(parts)-1].Str() == "" {
		parts = parts[:len(parts)-1]
	}
	return value.OfList(parts)
}

func replaceMatches(c *call) value.Value {
	text, result, start := c.args[0].Str(), c.bytes[:0], 0
	c.forEachMatch(func(bounds []int) bool {
		result, start = c.appendReplacement(c.appendText(result, text[start:bounds[0]]), bounds), bounds[1]
		return c.addWork(int64(len(c.args[2].Str())))
	})
	return value.OfString(c.copyToArena(c.appendText(result, text[start:])))
}

// appendReplacement expands the replacement for one match, as Java's Matcher.appendReplacement does.
func (c *call) appendReplacement(result []byte, bounds []int) []byte {
	for rest := c.args[2].Str(); c.err == nil; {
		i := strings.IndexAny(rest, `\$`)
		if i < 0 {
			return c.appendText(result, rest)
		}
		result, rest = c.appendText(result, rest[:i]), rest[i:]
		if rest[0] == '\\' && len(rest) > 1 {
			result, rest = c.appendText(result, rest[1:2]), rest[2:]
			continue
		}
		var group int
		if group, rest = parseGroupReference(c.searcher, rest[1:]); group < 0 {
			c.fail(errs.Argument, `the replacement %.40q has a $ that names no group, or ends in a backslash; write \$ for a dollar sign`,
				c.args[2].Str())
		} else if bounds[2*group] >= 0 {
			result = c.appendText(result, c.args[0].Str()[bounds[2*group]:bounds[2*group+1]])
		}
	}
	return result
}

// parseGroupReference parses a {name}, or the longest number of a group, at the start of text. It returns -1 if there is neither.
func parseGroupReference(searcher *regex.Searcher, text string) (group int, rest string) {
	if named, ok := strings.CutPrefix(text, "{"); ok {
		if name, rest, ok := strings.Cut(named, "}"); ok && searcher.FindGroup(name) > 0 {
			return searcher.FindGroup(name), rest
		}
	}
	group, rest = -1, text
	for end := 1; end <= len(text); end++ {
		number, err := strconv.ParseUint(text[:end], 10, 31)
		if err != nil || int(number) > searcher.GroupCount() {
			break
		}
		group, rest = int(number), text[end:]
	}
	return group, rest
}

func listMatchGroups(c *call) value.Value {
	var matches []value.Value
	if !c.args[0].IsNull() && !c.args[1].IsNull() {
		c.forEachMatch(func(bounds []int) bool {
			matches = append(matches, c.buildList(len(bounds)/2, func(group int) value.Value {
				if bounds[2*group] < 0 {
					return value.Value{}
				}
				return value.OfString(c.args[0].Str()[bounds[2*group]:bounds[2*group+1]])
			}))
			return c.reserve(2 * value.SizeBytes)
		})
	}
	return value.OfList(matches)
}

var umlautReplacer = strings.NewReplacer("Ä", "Ae", "Ö", "Oe", "Ü", "Ue", "ä", "ae", "ö", "oe", "ü", "ue", "ß", "ss")

func cleanText(c *call, s string) string {
	if !c.reserve(3 * int64(len(s))) {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsNumber(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(umlautReplacer.Replace(s)))
}
