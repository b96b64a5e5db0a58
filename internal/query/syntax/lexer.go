package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/base/errs"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken // `a name`
	numberToken
	stringToken
	parameterToken
	symbolToken
	invalidToken  // a character that is not valid in Cypher
	unclosedToken // a string, quoted name or comment that runs to the end of the text
)

type token struct {
	kind       tokenKind
	key        uint8 // index in keys
	start, end int32
	closer     int32 // for an opening bracket, the index of the token that closes it
}

func (t token) pos() errs.Pos { return errs.Pos(t.start + 1) }

// lookahead is the number of end tokens after the last real token, so that the parser can peek without bounds checks.
const lookahead = 6

// tokenize splits text into tokens and matches brackets, so that the parser can skip a bracketed range in constant time.
func tokenize(text string) ([]token, error) {
	tokens := make([]token, 0, min(len(text)/3, 1024)+2*lookahead)
	openBrackets := make([]int, 0, 16)
	t := scanToken(text, 0)
	for ; t.kind != endToken; t = scanToken(text, int(t.end)) {
		switch key := tokenKeys[t.key]; {
		case t.kind == invalidToken:
			r, _ := utf8.DecodeRuneInString(text[t.start:])
			return nil, errs.At(t.pos(), errs.Syntax, "unexpected character %q%s", r, getCharacterHint(r))
		case t.kind == unclosedToken:
			return nil, errs.At(t.pos(), errs.Syntax, "this %s is never closed", describeUnclosedToken(text[t.start]))
		case len(tokens) == MaxTokens:
			return nil, errs.At(t.pos(), errs.Limit, "the query has more than %d tokens; pass large lists as parameters", MaxTokens)
		case key == "(" || key == "[" || key == "{":
			openBrackets = append(openBrackets, len(tokens))
		case key == ")" || key == "]" || key == "}":
			if len(openBrackets) == 0 {
				return nil, errs.At(t.pos(), errs.Syntax, "this %s has no matching opening bracket", key)
			}
			opener := &tokens[openBrackets[len(openBrackets)-1]]
			if opener.key+1 != t.key {
				return nil, errs.At(t.pos(), errs.Syntax, "expected %s but found %s", tokenKeys[opener.key+1], key)
			}
			opener.closer, openBrackets = int32(len(tokens)), openBrackets[:len(openBrackets)-1]
		}
		tokens = append(tokens, t)
	}
	if len(openBrackets) > 0 {
		opener := tokens[openBrackets[len(openBrackets)-1]]
		return nil, errs.At(opener.pos(), errs.Syntax, "this %s is never closed", tokenKeys[opener.key])
	}
	for range lookahead {
		tokens = append(tokens, t)
	}
	return tokens, nil
}

func getCharacterHint(r rune) string {
	switch {
	case unicode.Is(unicode.Dash, r):
		return "; did you mean -?"
	case unicode.Is(unicode.Quotation_Mark, r):
		return `; a string is quoted with ' or "`
	}
	return ""
}

func describeUnclosedToken(first byte) string {
	switch first {
	case '/':
		return "comment"
	case '\'', '"':
		return "string"
	}
	return "quoted name"
}

// scanToken returns the first token at or after offset.
func scanToken(text string, offset int) token {
	offset = skipSpace(text, offset)
	kind, key, end := classifyToken(text, offset)
	if end < 0 {
		kind, end = unclosedToken, len(text)
	}
	return token{kind: kind, key: key, start: int32(offset), end: int32(end)}
}

// classifyToken returns the kind, key and end offset of the token at offset. end is -1 if the token is unterminated.
func classifyToken(text string, offset int) (kind tokenKind, key uint8, end int) {
	if offset == len(text) {
		return endToken, 0, offset
	}
	rest := text[offset:]
	switch c := rest[0]; {
	case c == '\'' || c == '"':
		return stringToken, 0, findStringEnd(text, offset)
	case c == '`':
		return quotedToken, 0, findQuotedNameEnd(text, offset)
	case strings.HasPrefix(rest, "$`"):
		return parameterToken, 0, findQuotedNameEnd(text, offset+1)
	case strings.HasPrefix(rest, "$("): // a dynamic label
		return symbolToken, 0, offset + 1
	case c == '$' && findWordEnd(text, offset+1) > offset+1:
		return parameterToken, 0, findWordEnd(text, offset+1)
	case isDigit(c) || c == '.' && len(rest) > 1 && isDigit(rest[1]):
		return numberToken, 0, findNumberEnd(text, offset)
	case strings.HasPrefix(rest, "/*"):
		return unclosedToken, 0, -1
	}
	if end := findWordEnd(text, offset); end > offset {
		return wordToken, findKeywordKey(text[offset:end]), end
	}
	if len(rest) > 1 && strings.IndexByte("=>~.:|", rest[1]) >= 0 {
		if key := keyIndex[rest[:2]]; key != 0 {
			return symbolToken, key, offset + 2
		}
	}
	if key := keyIndex[rest[:1]]; key != 0 {
		return symbolToken, key, offset + 1
	}
	_, size := utf8.DecodeRuneInString(rest)
	return invalidToken, 0, offset + size
}

// skipSpace returns the offset after any whitespace and comments. It stops at an unterminated comment.
func skipSpace(text string, offset int) int {
	const byteOrderMark = '\uFEFF'
	for offset < len(text) {
		rest := text[offset:]
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case unicode.IsSpace(r) || r == byteOrderMark:
			offset += size
		case strings.HasPrefix(rest, "//"):
			length := strings.IndexAny(rest, "\r\n")
			if length < 0 {
				return len(text)
			}
			offset += length
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				return offset
			}
			offset += length + len("/**/")
		default:
			return offset
		}
	}
	return offset
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func findWordEnd(text string, offset int) int {
	for offset < len(text) {
		if c := text[offset]; c < utf8.RuneSelf {
			if lower := c | ('a' - 'A'); (lower < 'a' || lower > 'z') && c != '_' && !isDigit(c) {
				break
			}
			offset++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[offset:])
		if !unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Sc) {
			break
		}
		offset += size
	}
	return offset
}

// findNumberEnd includes letters adjacent to the digits, so that 12ab is one invalid number.
func findNumberEnd(text string, start int) int {
	hasDigitAfter := func(offset int, separators string) bool {
		return offset+1 < len(text) && strings.IndexByte(separators, text[offset]) >= 0 && isDigit(text[offset+1])
	}
	offset := findWordEnd(text, start)
	if hasRadix(text[start:offset]) {
		return offset
	}
	if hasDigitAfter(offset, ".") {
		offset = findWordEnd(text, offset+1)
	}
	if last := text[offset-1]; (last == 'e' || last == 'E') && hasDigitAfter(offset, "+-") {
		offset = findWordEnd(text, offset+1)
	}
	return offset
}

func hasRadix(number string) bool {
	return len(number) > 1 && number[0] == '0' && strings.IndexByte("xXo", number[1]) >= 0
}

func findStringEnd(text string, start int) int {
	for offset := start + 1; offset < len(text); offset++ {
		switch text[offset] {
		case '\\':
			offset++
		case text[start]:
			return offset + 1
		}
	}
	return -1
}

func findQuotedNameEnd(text string, offset int) int {
	for offset < len(text) && text[offset] == '`' { // a doubled backtick closes the name and opens it again
		length := strings.IndexByte(text[offset+1:], '`')
		if length < 0 {
			return -1
		}
		offset += length + 2
	}
	return offset
}
