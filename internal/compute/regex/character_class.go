package regex

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// In this file a class is a string in Go's syntax for the inside of brackets, without negation, so concatenation is union.

const emptyClass = `\P{Any}`

// translateClass translates what follows an opening bracket, with Java's nested classes and intersections.
func (t *translator) translateClass() string {
	t.enterNesting()
	isNegated := t.accept("^")
	class := t.translateClassOperand(true)
	for t.accept("&&") {
		if operand := t.translateClassOperand(false); class == "" {
			class = operand
		} else if operand != "" {
			class = t.complementClass(t.complementClass(class) + t.complementClass(operand)) // De Morgan's law
		}
	}
	if t.depth--; !t.accept("]") || class == "" {
		t.fail("unclosed or empty character class")
	}
	if isNegated {
		return t.complementClass(class)
	}
	return class
}

var posixClassToken = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)

// translateClassOperand translates the members of a class up to && or its closing bracket. A first ] is a literal.
func (t *translator) translateClassOperand(isFirst bool) string {
	var literals, classes strings.Builder
	for t.skipComments(); t.rest != "" && (isFirst || t.rest[0] != ']') && !strings.HasPrefix(t.rest, "&&"); t.skipComments() {
		isFirst = false
		if t.rest[0] == '[' {
			if posix := t.acceptMatch(posixClassToken); posix != nil {
				classes.WriteString(posix[0])
			} else if t.accept("[") {
				classes.WriteString(t.translateClass())
			}
			continue
		}
		if t.accept(`\Q`) {
			var quoted string
			quoted, t.rest, _ = strings.Cut(t.rest, `\E`)
			for _, r := range quoted {
				t.writeRange(&literals, r, r)
			}
			continue
		}
		low := t.nextRune()
		if low == '\\' {
			if class, found := t.parseClassEscape(); found {
				classes.WriteString(class)
				continue
			}
			low = t.parseRuneEscape()
		}
		high := low
		if len(t.rest) > 1 && t.rest[1] != ']' && t.rest[1] != '[' && t.accept("-") {
			if high = t.nextRune(); high == '\\' {
				high = t.parseRuneEscape()
			}
		}
		if high < low {
			t.fail("the range %c-%c is reversed", low, high)
		}
		t.writeRange(&literals, low, high)
	}
	if literals.Len() > 0 && t.flags&ignoreCase != 0 && t.flags&unicodeCase != 0 {
		return t.expandClass("(?i)["+literals.String()+"]") + classes.String()
	}
	return literals.String() + classes.String()
}

// writeRange writes a range, and with ignoreCase the other case of its ASCII letters.
func (t *translator) writeRange(class *strings.Builder, low, high rune) {
	class.WriteString(formatRune(low) + "-" + formatRune(high))
	for _, a := range "aA" {
		if from, to := max(low, a), min(high, a+'z'-'a'); from <= to && t.flags&ignoreCase != 0 {
			class.WriteString(formatRune(from^asciiCaseBit) + "-" + formatRune(to^asciiCaseBit))
		}
	}
}

func (t *translator) complementClass(class string) string { return t.expandClass("[^" + class + "]") }

// expandClass returns the ranges of a bracketed class in Go's syntax.
func (t *translator) expandClass(source string) string {
	if t.countClassBytes(source); t.err != nil {
		return ""
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		t.fail("%.200s", err.Error())
		return ""
	}
	ranges := tree.Rune
	switch tree.Op {
	case syntax.OpAnyChar:
		ranges = []rune{0, unicode.MaxRune}
	case syntax.OpAnyCharNotNL:
		ranges = []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	case syntax.OpLiteral:
		first := tree.Rune[0]
		ranges = []rune{first, first}
		for r := unicode.SimpleFold(first); r != first && tree.Flags&syntax.FoldCase != 0; r = unicode.SimpleFold(r) {
			ranges = append(ranges, r, r)
		}
	}
	var class strings.Builder
	for i := 0; i < len(ranges); i += 2 {
		class.WriteString(formatRune(ranges[i]) + "-" + formatRune(ranges[i+1]))
	}
	return t.countClassBytes(cmp.Or(class.String(), emptyClass))
}

// countClassBytes returns class. It bounds the work on classes, counting a Unicode class as its expansion.
func (t *translator) countClassBytes(class string) string {
	const unicodeClassBytes = 4 << 10
	if t.classBytes += len(class) + unicodeClassBytes*strings.Count(class, `\p`); t.classBytes > maxTranslatedBytes {
		t.fail("its character classes are too large")
	}
	return class
}

const (
	alphabeticClass   = `\p{L}\p{Nl}`
	unicodeSpaceClass = `\p{Z}\t-\r\x{85}`
	unicodeWordClass  = alphabeticClass + `\p{M}\p{Nd}\p{Pc}\x{200c}-\x{200d}`
)

// namedClasses maps the letters of \d and its like, and the names of POSIX classes, to their ASCII and their Unicode definitions.
var namedClasses = map[string][2]string{
	"d": {`\d`, `\p{Nd}`}, "s": {`[:space:]`, unicodeSpaceClass}, "w": {`\w`, unicodeWordClass},
	"h": {`\t\p{Zs}\x{180e}`}, "v": {`\n-\r\x{85}\x{2028}\x{2029}`},
	"Lower": {`[:lower:]`, `\p{Ll}`}, "Upper": {`[:upper:]`, `\p{Lu}`}, "Alpha": {`[:alpha:]`, alphabeticClass},
	"Digit": {`\d`, `\p{Nd}`}, "Alnum": {`[:alnum:]`, alphabeticClass + `\p{Nd}`}, "Punct": {`[:punct:]`, `\p{P}`},
	"Graph": {`[:graph:]`, `\p{L}\p{M}\p{N}\p{P}\p{S}`}, "Print": {`[:print:]`, `\p{L}\p{M}\p{N}\p{P}\p{S}\p{Zs}`},
	"Blank": {`[:blank:]`, `\t\p{Zs}`}, "Cntrl": {`[:cntrl:]`, `\p{Cc}`}, "XDigit": {`[:xdigit:]`, `[:xdigit:]\p{Nd}`},
	"Space": {`[:space:]`, unicodeSpaceClass}, "ASCII": {`[:ascii:]`},
	"IsAlphabetic": {alphabeticClass}, "IsLetter": {`\p{L}`}, "IsDigit": {`\p{Nd}`}, "IsWhite_Space": {unicodeSpaceClass},
	"IsLowercase": {`\p{Ll}`}, "IsUppercase": {`\p{Lu}`}, "IsPunctuation": {`\p{P}`},
	"javaLowerCase": {`\p{Ll}`}, "javaUpperCase": {`\p{Lu}`}, "javaLetter": {`\p{L}`}, "javaDigit": {`\p{Nd}`},
	"javaLetterOrDigit": {`\p{L}\p{Nd}`},
}

var propertyToken = regexp.MustCompile(`^[pP](?:([A-Z])|\{(?:(?:sc|script|gc|general_category)=)?([\^\w ]+)\})`)

// parseClassEscape consumes what follows a backslash, if that names a class.
func (t *translator) parseClassEscape() (class string, found bool) {
	if t.rest == "" || !strings.Contains("dswhvpDSWHVP", t.rest[:1]) {
		return "", false
	}
	isNegated, name := t.rest[0] < 'a', strings.ToLower(t.rest[:1])
	if name != "p" {
		t.nextRune()
	} else if match := t.acceptMatch(propertyToken); match != nil {
		name = match[1] + match[2]
	} else {
		t.fail(`\p must name a Unicode category or script, as in \p{L}`)
	}
	definitions := namedClasses[name]
	class = cmp.Or(definitions[0], `\p{`+strings.TrimPrefix(name, "Is")+`}`)
	if t.flags&unicodeClasses != 0 {
		class = cmp.Or(definitions[1], class)
	}
	if t.flags&ignoreCase != 0 {
		switch class {
		case `[:lower:]`, `[:upper:]`:
			class = `[:alpha:]`
		case `\p{Ll}`, `\p{Lu}`, `\p{Lt}`:
			class = `\p{Ll}\p{Lu}\p{Lt}`
		}
	}
	if isNegated {
		return t.complementClass(class), true
	}
	return t.countClassBytes(class), true
}

var (
	hexEscapeToken   = regexp.MustCompile(`^(?:x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4}))`)
	octalEscapeToken = regexp.MustCompile(`^0([0-3]?[0-7]{1,2})`)
)

// parseRuneEscape consumes what follows a backslash, and returns the character that it denotes.
func (t *translator) parseRuneEscape() rune {
	if match := t.acceptMatch(hexEscapeToken); match != nil {
		code, _ := strconv.ParseInt(match[1]+match[2]+match[3], 16, 32)
		if code >= 0xd800 && code < 0xdc00 && strings.HasPrefix(strings.ToLower(t.rest[:min(3, len(t.rest))]), `\ud`) && t.accept(`\`) {
			return utf16.DecodeRune(rune(code), t.parseRuneEscape())
		}
		return rune(code)
	}
	if match := t.acceptMatch(octalEscapeToken); match != nil {
		code, _ := strconv.ParseInt(match[1], 8, 32)
		return rune(code)
	}
	r := t.nextRune()
	if i := strings.IndexRune("tnrfae", r); i >= 0 {
		return rune("\t\n\r\f\a\x1b"[i])
	} else if r == 'c' {
		return t.nextRune() ^ '@'
	} else if isASCIILetter(r) || '0' <= r && r <= '9' {
		t.fail(`the escape sequence \%c is invalid or unsupported`, r)
	}
	return r
}
