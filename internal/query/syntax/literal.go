package syntax

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// parseNumber consumes a number token. It takes the sign because the absolute value of the minimum int64 overflows.
func (p *parser) parseNumber(sign string) value.Value {
	t := p.next()
	text := p.getText(t)
	var number value.Value
	var err error
	switch {
	case !hasRadix(text) && strings.ContainsAny(text, ".eE"):
		var f float64
		f, err = strconv.ParseFloat(sign+trimFloatSuffix(text), 64)
		number = value.OfFloat(f)
	case len(text) > 1 && text[0] == '0' && !hasRadix(text):
		p.failAt(t.pos(), "%s is not a valid number: drop the leading zero, or write 0o for octal", truncateText(text))
	default:
		var i int64
		i, err = strconv.ParseInt(sign+text, 0, 64)
		number = value.OfInt(i)
	}
	if errors.Is(err, strconv.ErrRange) {
		p.failAt(t.pos(), "the number %s%s does not fit in 64 bits", sign, truncateText(text))
	} else if err != nil {
		p.failAt(t.pos(), "%s is not a valid number", truncateText(text))
	}
	return number
}

// trimFloatSuffix removes Java's suffix f or d, which has no effect.
func trimFloatSuffix(text string) string {
	if strings.ContainsAny(text[len(text)-1:], "fFdD") {
		return text[:len(text)-1]
	}
	return text
}

// parseString consumes a string token. A backslash that starts no escape sequence is kept, for regular expressions.
func (p *parser) parseString() string {
	t := p.next()
	rest := p.text[t.start+1 : t.end-1]
	if !strings.Contains(rest, `\`) {
		return rest
	}
	var b strings.Builder
	for {
		plain, escape, found := strings.Cut(rest, `\`)
		b.WriteString(plain)
		if !found {
			return b.String()
		}
		if i := strings.IndexByte(`tbnrf'"\`+"`", escape[0]); i >= 0 {
			b.WriteByte("\t\b\n\r\f'\"\\`"[i])
			rest = escape[1:]
		} else if r, after, ok := parseCodePoint(escape); ok {
			b.WriteRune(r)
			rest = after
		} else if escape[0] == 'u' {
			p.failAt(errs.Pos(int(t.end)-len(escape)-1), `\u needs the four hexadecimal digits of a character`)
			return ""
		} else {
			b.WriteByte('\\')
			rest = escape
		}
	}
}

// parseCodePoint decodes uXXXX, a surrogate pair of such escapes, or UXXXXXXXX.
func parseCodePoint(escape string) (r rune, rest string, ok bool) {
	if r, rest, ok = parseHexEscape(escape, "U", 8); ok {
		return r, rest, utf8.ValidRune(r)
	}
	r, rest, ok = parseHexEscape(escape, "u", 4)
	if !ok || !utf16.IsSurrogate(r) {
		return r, rest, ok
	}
	low, rest, _ := parseHexEscape(rest, `\u`, 4)
	r = utf16.DecodeRune(r, low)
	return r, rest, r != utf8.RuneError
}

func parseHexEscape(text, prefix string, digitCount int) (r rune, rest string, ok bool) {
	text, ok = strings.CutPrefix(text, prefix)
	if !ok || len(text) < digitCount {
		return 0, "", false
	}
	n, err := strconv.ParseUint(text[:digitCount], 16, 32)
	return rune(n), text[digitCount:], err == nil
}

// unquote removes the backticks from a quoted name.
func unquote(name string) string {
	if name[0] != '`' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], "``", "`")
}

// truncateText shortens query text for an error message.
func truncateText(text string) string {
	const maxBytes = 40
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "") + "..."
}
