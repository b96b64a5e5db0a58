package function

import (
	"unicode"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/quivergraph/quiver/internal/types/vector"
)

// letterCase is a Unicode case mapping.
type letterCase struct {
	first   byte            // of the ASCII letters that change
	simple  func(rune) rune // maps each character to one other
	special func(rune) bool // is true for any character that simple may map incorrectly
	full    func(language.Tag, ...cases.Option) cases.Caser
}

var (
	lowerCase = letterCase{'A', unicode.ToLower, func(r rune) bool { return r == 'İ' || r == 'Σ' }, cases.Lower}
	upperCase = letterCase{'a', unicode.ToUpper, expandsInUpperCase, cases.Upper}
)

// expandsInUpperCase covers the characters whose upper case is several characters, as ß becomes SS.
func expandsInUpperCase(r rune) bool {
	switch r {
	case 'ß', 'ŉ', 'ǰ', 'ΐ', 'ΰ', 'և':
		return true
	}
	return 0x1E96 <= r && r <= 0x1E9A || 0x1F50 <= r && r <= 0x1FFC || 0xFB00 <= r && r <= 0xFB17
}

func (to *letterCase) newFunc(name, caseName string) *Func {
	f := newStringFunc(name+"(text: STRING): STRING", "The text in "+caseName+" case.", true, func(c *call, s string) string {
		one := [1]string{s}
		to.convertChunk(c, one[:])
		return one[0]
	})
	f.batch = func(c *call, args []*vector.Vector, out *vector.Vector) bool {
		if args[0].PhysicalType != vector.Strings || out.PhysicalType != vector.Strings {
			return false
		}
		args[0].CopyStrings(out.Strings)
		for i, null := range args[0].Nulls {
			if null {
				out.Strings[i] = ""
			}
		}
		for rest := out.Strings; len(rest) > 0 && c.err == nil; {
			rest = rest[to.convertChunk(c, rest):]
		}
		return true
	}
	return f
}

// caseChunkBytes is the approximate number of bytes converted together, chosen to fit in the CPU cache.
const caseChunkBytes = 4 << 10

// convertChunk converts a prefix of texts in place and returns its length. It concatenates them, so that one pass converts all their
// ASCII letters.
func (to *letterCase) convertChunk(c *call, texts []string) (n int) {
	size := 0
	for ; n < len(texts) && size < caseChunkBytes; n++ {
		size += len(texts[n])
	}
	if !c.reserve(int64(size)) {
		return n
	}
	c.bytes = c.bytes[:0]
	for _, s := range texts[:n] {
		c.bytes = append(c.bytes, s...)
	}
	c.bytes = append(c.bytes, 0, 0, 0, 0, 0, 0, 0) // padding to a multiple of 8 bytes
	flipped, ascii := flipASCIICase(c.bytes, to.first), countASCIIPrefixBytes(c.bytes)
	if !flipped && ascii >= size {
		return n
	}
	all := c.env.Arena.Bytes(size)
	copy(all, c.bytes)
	for i, s := range texts[:n] {
		text := all[:len(s)]
		texts[i], all = unsafe.String(unsafe.SliceData(text), len(text)), all[len(s):]
		if ascii -= len(s); ascii >= 0 {
			continue
		}
		if !to.convertNonASCII(text) {
			texts[i] = to.full(language.Und).String(s)
		}
		ascii = countASCIIPrefixBytes(all)
	}
	return n
}

// convertNonASCII converts the non-ASCII characters of text in place. It reports false if one needs the full mapping.
func (to *letterCase) convertNonASCII(text []byte) bool {
	for text = text[countASCIIPrefixBytes(text):]; len(text) > 0; {
		r, width := utf8.DecodeRune(text)
		changed := to.simple(r)
		if to.special(r) || utf8.RuneLen(changed) != width {
			return false
		}
		text = text[utf8.EncodeRune(text, changed):]
		text = text[countASCIIPrefixBytes(text):]
	}
	return true
}
