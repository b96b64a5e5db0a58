package syntax

import "strings"

// Split splits script at semicolons outside strings, quoted names and comments, and drops empty statements. rest is the text after the last
// semicolon, or "" if that is only whitespace and comments.
func Split(script string) (statements []string, rest string) {
	start, isEmpty := 0, true
	for t := scanToken(script, 0); t.kind != endToken; t = scanToken(script, int(t.end)) {
		if tokenKeys[t.key] != ";" {
			isEmpty = false
			continue
		}
		if !isEmpty {
			statements = append(statements, strings.TrimSpace(script[start:t.start]))
		}
		start, isEmpty = int(t.end), true
	}
	if isEmpty {
		return statements, ""
	}
	return statements, strings.TrimSpace(script[start:])
}

// IsComplete reports whether every statement in script ends with a semicolon.
func IsComplete(script string) bool {
	_, rest := Split(script)
	return rest == ""
}
