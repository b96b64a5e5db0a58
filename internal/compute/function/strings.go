package function

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func newStringFunc(signature, doc string, isInfallible bool, f func(c *call, s string) string) *Func {
	return &Func{Signature: signature, Doc: doc, Infallible: isInfallible, overloads: listOverloads(newStringOverload(text, f))}
}

func newTrimFunc(name, side string, trimFunc func(string, func(rune) bool) string, trimCutset func(s, cutset string) string) *Func {
	return newStringFunc(name+"(text: STRING, characters?: STRING): STRING",
		"The text without white space, or the given characters, at "+side+".", true,
		func(c *call, s string) string {
			if len(c.args) > 1 {
				return trimCutset(s, c.args[1].Str())
			}
			return trimFunc(s, unicode.IsSpace)
		})
}

func buildStringFuncs() []*Func {
	lower, upper := lowerCase.newFunc("toLower", "lower"), upperCase.newFunc("toUpper", "upper")
	trim := newTrimFunc("trim", "both ends", strings.TrimFunc, strings.Trim)
	length := &Func{
		Signature: "char_length(text: STRING): INTEGER", Doc: "The number of Unicode code points.", Infallible: true,
		overloads: listOverloads(textLength),
	}
	return []*Func{
		lower, newAlias("lower", lower), upper, newAlias("upper", upper), trim, newAlias("btrim", trim), length,
		newAlias("character_length", length),
		newTrimFunc("ltrim", "its start", strings.TrimLeftFunc, strings.TrimLeft),
		newTrimFunc("rtrim", "its end", strings.TrimRightFunc, strings.TrimRight),
		newStringFunc("left(text: STRING, length: INTEGER): STRING", "The first characters of the text.", false,
			func(c *call, s string) string { return s[:findByteOffset(s, c.getCountArg(1))] }),
		newStringFunc("right(text: STRING, length: INTEGER): STRING", "The last characters of the text.", false,
			func(c *call, s string) string { return s[findByteOffset(s, countCodePoints(s)-c.getCountArg(1)):] }),
		newStringFunc("substring(text: STRING, start: INTEGER, length?: INTEGER): STRING",
			"The characters from start, which counts from 0.", false, extractSubstring),
		newStringFunc("replace(text: STRING, search: STRING, replacement: STRING): STRING",
			"The text with every occurrence of search replaced.", true, replace),
		newStringFunc("normalize(text: STRING, form?: STRING): STRING",
			"The text in a Unicode normal form: NFC (the default), NFD, NFKC or NFKD.", false, normalize),
		{
			Signature: "trimCharacter(character: STRING): STRING", Doc: "The character of trim(... FROM text).", unlisted: true,
			overloads: listOverloads(newStringOverload(text, checkTrimCharacter)),
		},
		{
			Signature: "isNormalized(text: ANY, form: STRING): BOOLEAN", Doc: "What IS NORMALIZED tests.", unlisted: true,
			row:       (*call).returnNull,
			overloads: listOverloads(newStringOverload(boolean, func(c *call, s string) bool { return normalize(c, s) == s })),
		},
		{
			Signature: "split(text: STRING, delimiter: STRING | LIST<STRING>): LIST<STRING>",
			Doc:       "The parts of the text between delimiters. An empty delimiter returns its characters.",
			overloads: listOverloads(newStringOverload(boxed, split)), batch: splitBatch,
			isInfallibleOn: func(args []value.Type) bool { return args[1].Kind == value.String },
		},
	}
}

func checkTrimCharacter(c *call, s string) string {
	if countCodePoints(s) != 1 {
		c.checkError(errs.New(errs.Argument, "trim(... FROM text) takes one character, but got %.40q; use btrim() for several", s))
	}
	return s
}

var textLength = newStringOverload(integer, func(_ *call, s string) int64 { return countCodePoints(s) })

// getCountArg returns the integer argument i, and fails the call if it is negative.
func (c *call) getCountArg(i int) int64 {
	n := c.args[i].Int()
	if n < 0 {
		c.fail(errs.Argument, "%s must not be negative, but got %d", c.f.params[i].name, n)
	}
	return max(n, 0)
}

// findByteOffset returns the byte offset in s after n code points, or len(s).
func findByteOffset(s string, n int64) int {
	if end := int(min(max(n, 0), int64(len(s)))); isASCII(s[:end]) {
		return end
	}
	for i := range s {
		if n <= 0 {
			return i
		}
		n--
	}
	return len(s)
}

func extractSubstring(c *call, s string) string {
	s = s[findByteOffset(s, c.getCountArg(1)):]
	if len(c.args) > 2 {
		return s[:findByteOffset(s, c.getCountArg(2))]
	}
	return s
}

func replace(c *call, s string) string {
	search, replacement := c.args[1].Str(), c.args[2].Str()
	count := strings.Count(s, search)
	if count == 0 {
		return s
	}
	size := float64(len(s)) + float64(count)*float64(len(replacement)-len(search))
	if size > maxStringBytes {
		c.fail(errs.Limit, "a string may hold at most 2 GiB")
		return ""
	}
	if size > maxRetainedBytes || search == "" {
		if !c.reserve(int64(size)) {
			return ""
		}
		return strings.ReplaceAll(s, search, replacement)
	}
	replaced := c.bytes[:0]
	for range count {
		before, after, _ := strings.Cut(s, search)
		replaced, s = append(append(replaced, before...), replacement...), after
	}
	return c.copyToArena(append(replaced, s...))
}

const maxStringBytes = 1<<31 - 1

var normalForms = [...]string{norm.NFC: "NFC", norm.NFD: "NFD", norm.NFKC: "NFKC", norm.NFKD: "NFKD"}

func normalize(c *call, s string) string {
	for i, name := range normalForms {
		if form := norm.Form(i); len(c.args) == 1 || strings.EqualFold(c.args[1].Str(), name) {
			if form.QuickSpanString(s) == len(s) {
				return s
			}
			return c.copyToArena(form.AppendString(c.bytes[:0], s))
		}
	}
	c.fail(errs.Argument, "unknown normal form %.40q: use NFC, NFD, NFKC or NFKD", c.args[1].Str())
	return ""
}

func reverseString(c *call, s string) string {
	reversed := c.bytes[:0]
	if isASCII(s) {
		reversed = append(reversed, s...)
		slices.Reverse(reversed)
		return c.copyToArena(reversed)
	}
	for end := len(s); end > 0; {
		_, width := utf8.DecodeLastRuneInString(s[:end])
		reversed, end = append(reversed, s[end-width:end]...), end-width
	}
	return c.copyToArena(reversed)
}

// splitBatch splits at one constant delimiter, and stores all the parts in one vector.
func splitBatch(c *call, args []*vector.Vector, out *vector.Vector) bool {
	if args[0].PhysicalType != vector.Strings || !args[1].Const || args[1].PhysicalType != vector.Strings || args[1].Str(0) == "" {
		return false
	}
	texts, delimiter, total := loadStrings(c, args[0])[:out.Len], args[1].Str(0), 0
	defer c.clearStrings()
	for _, s := range texts {
		if total += strings.Count(s, delimiter) + 1; total > math.MaxInt32 || !c.addWork(int64(len(s))) {
			return false
		}
	}
	if !c.reserve(int64(total) * 16) {
		return false
	}
	parts := make([]string, 0, total)
	column := &value.Column{}
	for i, s := range texts {
		from := len(parts)
		for index := strings.Index(s, delimiter); index >= 0; index = strings.Index(s, delimiter) {
			parts, s = append(parts, s[:index]), s[index+len(delimiter):]
		}
		parts = append(parts, s)
		out.Values[i] = column.List(from, len(parts))
	}
	*column = *vector.NewColumn(&vector.Vector{PhysicalType: vector.Strings, Len: total, Strings: parts})
	return true
}

func split(c *call, s string) value.Value {
	delimiters := c.args[1:2]
	if c.args[1].Kind() == value.List {
		delimiters = c.args[1].Items()
		for _, d := range delimiters {
			if d.IsNull() {
				return d
			}
			if d.Kind() != value.String {
				return c.fail(errs.Type, "a delimiter must be a STRING, but got %s", d.Kind())
			}
		}
	}
	parts := 1
	for _, rest, found := cutAtDelimiter(c, s, delimiters); found; _, rest, found = cutAtDelimiter(c, rest, delimiters) {
		parts++
	}
	return c.buildList(parts, func(int) value.Value {
		var part string
		part, s, _ = cutAtDelimiter(c, s, delimiters)
		return value.OfString(part)
	})
}

// cutAtDelimiter splits s at the first occurrence of any of delimiters. An empty delimiter matches between any two characters.
func cutAtDelimiter(c *call, s string, delimiters []value.Value) (before, after string, found bool) {
	if len(delimiters) == 1 && delimiters[0].Str() != "" {
		return strings.Cut(s, delimiters[0].Str())
	}
	for i := range s {
		if !c.addWork(8 * int64(len(delimiters))) {
			break
		}
		for _, d := range delimiters {
			if strings.HasPrefix(s[i:], d.Str()) && (i > 0 || d.Str() != "") {
				return s[:i], s[i+len(d.Str()):], true
			}
		}
	}
	return s, "", false
}
