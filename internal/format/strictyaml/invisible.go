package strictyaml

import (
	"fmt"
	"strings"
	"unicode"
)

// explainInvisibleCharacter rewrites err if an invisible character is its likely cause, since the original message then
// describes a symptom. A syntax error may be detected one line after its cause, so the previous line is searched too.
func explainInvisibleCharacter(err *Error, text string, isSyntaxError bool) {
	lines := strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n")
	if err.Line < 1 || err.Line > len(lines) {
		return
	}
	candidates := []int{err.Line}
	if isSyntaxError && err.Line > 1 {
		candidates = append(candidates, err.Line-1)
	}
	for _, line := range candidates {
		if column, problem := findInvisibleCharacter(lines[line-1]); column > 0 {
			*err = Error{Position{line, column}, problem}
			return
		}
	}
}

// findInvisibleCharacter returns the column of a tab in the indentation, or of an invisible character in the line's
// structure: its indentation, its first key, or the separator after that key. The column is 0 if there is none.
func findInvisibleCharacter(line string) (column int, problem string) {
	inIndentation, afterColon := true, false
	for i, r := range []rune(line) {
		switch {
		case r == '\t' && inIndentation && strings.TrimSpace(line) != "":
			return i + 1, "this line is indented with a tab; YAML requires spaces"
		case r != ' ' && unicode.Is(unicode.Zs, r):
			return i + 1, fmt.Sprintf("this line contains the non-ASCII space %U; replace it with an ordinary space", r)
		case unicode.Is(unicode.Cf, r):
			return i + 1, fmt.Sprintf("this line contains the invisible character %U; delete it", r)
		case afterColon || strings.ContainsRune(`#"'`, r):
			return 0, ""
		}
		inIndentation, afterColon = inIndentation && (r == ' ' || r == '-'), r == ':'
	}
	return 0, ""
}
