package shell

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
	"github.com/quivergraph/quiver/internal/query/procedure"
	"github.com/quivergraph/quiver/internal/types/value"
)

// cursorContext is the lexical context of the cursor. Completion cannot use the parser, because the query is usually incomplete.
type cursorContext struct {
	word         string // the partial word before the cursor
	before       string // the text before word
	openBrackets []int  // byte offsets of the unclosed brackets
	isInLiteral  bool   // the cursor is in a string or a comment
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

func scanCursorContext(text string) (p cursorContext) {
	for offset := 0; offset < len(text); offset++ {
		closer := ""
		switch c := text[offset]; {
		case strings.IndexByte("([{", c) >= 0:
			p.openBrackets = append(p.openBrackets, offset)
		case strings.IndexByte(")]}", c) >= 0:
			p.openBrackets = p.openBrackets[:max(len(p.openBrackets)-1, 0)]
		case strings.IndexByte("'\"`", c) >= 0:
			closer = text[offset : offset+1]
		case strings.HasPrefix(text[offset:], "//"):
			closer = "\n"
		case strings.HasPrefix(text[offset:], "/*"):
			closer = "*/"
		}
		if closer == "" {
			continue
		}
		start := offset
		for offset++; offset < len(text) && !strings.HasPrefix(text[offset:], closer); offset++ {
			if text[offset] == '\\' && (closer == "'" || closer == `"`) {
				offset++
			}
		}
		if offset >= len(text) {
			p.before, p.word, p.isInLiteral = text[:start], text[start:], closer != "`"
			return p
		}
		offset += len(closer) - 1
	}
	p.before = strings.TrimRightFunc(text, isWordRune)
	p.word = text[len(p.before):]
	return p
}

// findEnclosingBracket returns the innermost unclosed bracket, and the text before it.
func (p cursorContext) findEnclosingBracket() (bracket byte, before string) {
	if len(p.openBrackets) == 0 {
		return 0, ""
	}
	offset := p.openBrackets[len(p.openBrackets)-1]
	return p.before[offset], strings.TrimSpace(p.before[:offset])
}

// findCompletions returns the partial word at the end of text, and its candidates. fullQuery supplies the labels of variables.
func (s *Session) findCompletions(text, fullQuery string) (word string, candidates []string) {
	p := scanCursorContext(text)
	addCandidates := func(texts ...string) {
		for _, text := range texts {
			prefix := strings.ToLower(strings.TrimPrefix(p.word, "`"))
			hasPrefix := strings.HasPrefix(strings.ToLower(strings.TrimPrefix(text, "`")), prefix)
			// The editor would send a name's control characters to the terminal.
			if hasPrefix && terminal.Escape(text) == text && !slices.Contains(candidates, text) {
				candidates = append(candidates, text)
			}
		}
	}
	addNames := func(names []string) {
		for _, name := range names {
			addCandidates(value.QuoteName(name))
		}
	}
	bracket, beforeBracket := p.findEnclosingBracket()
	preceding := strings.TrimSpace(p.before)
	follows := func(characters string) bool {
		return preceding != "" && strings.Contains(characters, preceding[len(preceding)-1:])
	}
	call, yield := getTrailingCallPattern().FindStringSubmatch(text), getTrailingYieldPattern().FindStringSubmatch(p.before)
	switch {
	case strings.HasPrefix(text, ":"):
		name, argument, hasArgument := strings.Cut(text, " ")
		for _, c := range listCommands() {
			if p.word = argument; hasArgument && c.name == name {
				addCandidates(c.choices...)
			} else if !hasArgument {
				p.word = name
				addCandidates(c.name)
			}
		}
	case p.isInLiteral:
	case call != nil:
		p.word = call[1]
		for _, candidate := range procedure.All() {
			addCandidates(candidate.Name + "(")
		}
	case yield != nil && procedure.Lookup(yield[1]) != nil:
		addNames(procedure.Lookup(yield[1]).ColumnNames())
	case follows("$"):
		addNames(slices.Sorted(maps.Keys(s.Params)))
	case follows(":|&!") && bracket == '[' && strings.HasSuffix(beforeBracket, "-"):
		addNames(listNames(s.schema.Types))
	case follows(":&!") && (bracket != '{' || opensQuery(beforeBracket)),
		follows("|") && bracket == '(' && getTrailingLabelPattern().MatchString(preceding[:len(preceding)-1]):
		addNames(listNames(s.schema.Labels))
	case follows("."):
		owner := scanCursorContext(preceding[:len(preceding)-1]).word
		for _, f := range quiver.Functions() {
			if _, rest, ok := strings.Cut("."+f.Name, "."+owner+"."); ok {
				addCandidates(rest + "(")
			}
		}
		if candidates == nil {
			addNames(s.listProperties(findVariableLabel(owner, fullQuery)))
		}
	case follows("{,") && bracket == '{' && !opensQuery(beforeBracket):
		addNames(s.listProperties(getTrailingLabelPattern().FindStringSubmatch(beforeBracket)))
	default:
		for _, match := range getDeclarationPattern().FindAllStringSubmatch(p.before, -1) {
			addCandidates(match[1] + match[2])
		}
		addCandidates(quiver.Keywords()...)
		addCandidates("shortestPath(", "allShortestPaths(")
		for _, f := range quiver.Functions() {
			addCandidates(f.Name + "(")
		}
	}
	return p.word, candidates
}

const namePattern = "([\\pL_][\\pL\\pN_]*|`[^`]+`)"

var (
	getTrailingLabelPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[:|]\s*` + namePattern + `\s*$`)
	})
	// getTrailingCallPattern captures a partial procedure name.
	getTrailingCallPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:^|[\s;{)])CALL\s+([\w.]*)$`) })
	// getTrailingYieldPattern captures the name of the last procedure, if one of its columns comes next.
	getTrailingYieldPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)^.*\bCALL\s+([\w.]+).*\bYIELD\s+(?:\w+(?:\s+AS\s+\w+)?\s*,\s*)*$`)
	})
	getDeclarationPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[(\[]\s*` + namePattern + `\s*[:)\]{]|(?i:\bAS)\s+` + namePattern)
	})
)

// opensQuery reports whether a brace after the text before starts a subquery rather than a map.
func opensQuery(before string) bool {
	return slices.Contains([]string{"CALL", "COLLECT", "COUNT", "EXISTS"}, strings.ToUpper(scanCursorContext(before).word))
}

// findVariableLabel returns the regexp submatches for the label or type of variable in query, or nil.
func findVariableLabel(variable, query string) []string {
	return regexp.MustCompile(`[(\[]\s*` + regexp.QuoteMeta(variable) + `\s*:\s*` + namePattern).FindStringSubmatch(query)
}

// listProperties returns the property names of the label or type in match[1], or all property names if there is none.
func (s *Session) listProperties(match []string) (names []string) {
	for _, element := range slices.Concat(s.schema.Labels, s.schema.Types) {
		if match != nil && element.Name == strings.Trim(match[1], "`") {
			for _, p := range element.Properties {
				names = append(names, p.Name)
			}
			return names
		}
	}
	return s.schema.PropertyKeys
}

func listNames(elements []quiver.ElementSchema) (names []string) {
	for _, element := range elements {
		names = append(names, element.Name)
	}
	return names
}
