package regex

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// The translation encodes each construct that Go's syntax lacks as a capture group, whose groupInfo the backtracker interprets.
type groupKind uint8

const (
	captureGroup groupKind = iota
	atomicGroup
	lookahead
	negativeLookahead
	lookbehind
	negativeLookbehind
	backReference // an empty group
)

type groupInfo struct {
	kind    groupKind
	number  int // in Java's numbering: of a captureGroup, or the target of a backReference
	flags   flagSet
	maxSize int // the most bytes that a lookbehind can match
}

// flagSet has one bit for each of flagLetters.
type flagSet uint8

const flagLetters = "idmsuxU"

const (
	ignoreCase flagSet = 1 << iota
	unixLines
	multiline
	dotAll
	unicodeCase
	comments
	unicodeClasses
)

const (
	maxGroupDepth      = 1000
	maxTranslatedBytes = 16 << 20
	lineTerminators    = `\n\r\x{85}\x{2028}\x{2029}`
)

// parsedPattern is a pattern in Go's syntax.
type parsedPattern struct {
	goSource          string
	tree              *syntax.Regexp
	size              int64       // see maxPatternSize
	groups            []groupInfo // by the number in the Go group's name
	groupNumbers      map[string]int
	groupCount        int // of Java's capture groups
	needsBacktracking bool
}

// translator is a recursive descent parser of Java's syntax. Its first error empties rest, which ends every loop.
type translator struct {
	parsedPattern
	rest        string
	out         []byte
	flags       flagSet
	depth       int
	isFullMatch bool // the current position is outside any lookaround, in a pattern that must match the entire text
	classBytes  int
	err         error
}

func newSyntaxError(format string, args ...any) error {
	return errs.New(errs.Argument, "invalid regular expression: "+format, args...)
}

// parseJava translates and parses source. isFullMatch tells whether it will only be matched against entire strings.
func parseJava(source string, isFullMatch bool, reserve func(bytes int64) error) (*parsedPattern, error) {
	size := estimateParseSize(source)
	if err := reservePatternSize(size, reserve); err != nil {
		return nil, err
	}
	t := &translator{rest: source, isFullMatch: isFullMatch, groupNumbers: map[string]int{}}
	if t.translateSequence(); t.rest != "" {
		t.fail("unmatched )")
	}
	if t.err != nil {
		return nil, t.err
	}
	t.goSource = string(t.out)
	var err error
	if t.tree, err = syntax.Parse(t.goSource, syntax.Perl); err != nil {
		return nil, newSyntaxError("%.200s", err.Error())
	}
	t.size = max(size, estimateProgramSize(t.tree))
	parsed := t.parsedPattern
	return &parsed, reservePatternSize(t.size, reserve)
}

func (t *translator) fail(format string, args ...any) {
	if t.err == nil {
		t.err = newSyntaxError(format, args...)
	}
	t.rest = ""
}

func (t *translator) accept(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

// acceptMatch consumes a match of the anchored expression token, and returns its submatches or nil.
func (t *translator) acceptMatch(token *regexp.Regexp) []string {
	match := token.FindStringSubmatch(t.rest)
	if match != nil {
		t.rest = t.rest[len(match[0]):]
	}
	return match
}

func (t *translator) nextRune() rune {
	r, width := utf8.DecodeRuneInString(t.rest)
	if width == 0 {
		t.fail("it ends unexpectedly")
	}
	t.rest = t.rest[width:]
	return r
}

func (t *translator) write(text string) {
	if t.out = append(t.out, text...); len(t.out) > maxTranslatedBytes {
		t.fail("it is too large")
	}
}

func (t *translator) skipComments() {
	for t.flags&comments != 0 {
		if t.rest = strings.TrimLeft(t.rest, " \t\n\v\f\r"); !t.accept("#") {
			return
		}
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	}
}

var (
	quantifierToken = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})`)
	flagsToken      = regexp.MustCompile(`^\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])`)
	groupNameToken  = regexp.MustCompile(`^(?:\?P?|k)<(\w+)>`)
)

// translateSequence translates alternatives up to a closing parenthesis or the end.
func (t *translator) translateSequence() {
	for t.skipComments(); t.rest != "" && t.rest[0] != ')'; t.skipComments() {
		if t.accept("|") {
			t.write("|")
			continue
		}
		atomStart := t.translateAtom()
		t.skipComments()
		if t.rest == "" || !strings.Contains("*+?{", t.rest[:1]) {
			continue
		}
		quantifier := t.acceptMatch(quantifierToken)
		switch {
		case quantifier == nil:
		case atomStart == len(t.out):
			t.fail("%s has nothing to repeat", quantifier[0])
		case t.accept("+"): // a possessive quantifier is an atomic group
			t.out = slices.Insert(t.out, atomStart, []byte(t.addGroup(groupInfo{kind: atomicGroup}))...)
			t.write(quantifier[0] + ")")
		case t.accept("?"):
			t.write(quantifier[0] + "?")
		default:
			t.write(quantifier[0])
		}
	}
}

// addGroup returns the Go syntax that opens a group.
func (t *translator) addGroup(group groupInfo) string {
	t.groups = append(t.groups, group)
	t.needsBacktracking = t.needsBacktracking || group.kind != captureGroup
	return "(?P<" + strconv.Itoa(len(t.groups)-1) + ">"
}

// translateAtom returns the offset in t.out of the atom to which a following quantifier applies.
func (t *translator) translateAtom() (atomStart int) {
	atomStart = len(t.out)
	if strings.Contains("*+?{", t.rest[:1]) && quantifierToken.MatchString(t.rest) {
		t.fail("%s has nothing to repeat", t.rest[:1])
		return atomStart
	}
	switch r := t.nextRune(); {
	case r == '(':
		t.translateGroup()
	case r == '[':
		t.write("[" + t.translateClass() + "]")
	case r == '.' && t.flags&dotAll != 0:
		t.write(`(?s:.)`)
	case r == '.':
		t.write(`[^` + t.getLineTerminators() + `]`)
	case r == '^' && t.flags&multiline != 0:
		t.translateMacro(`(?:\A|(?<=[` + t.getLineTerminators() + `])` + t.getCRLFGuard() + `)(?!\z)`)
	case r == '^':
		t.write(`\A`)
	case r == '$':
		t.translateEndAnchor(t.flags&multiline != 0)
	case r == '\\' && t.accept("Q"):
		var quoted string
		quoted, t.rest, _ = strings.Cut(t.rest, `\E`)
		for _, r := range quoted {
			atomStart = len(t.out)
			t.writeLiteral(r)
		}
	case r == '\\':
		t.translateEscape()
	default:
		t.writeLiteral(r)
	}
	return atomStart
}

func (t *translator) getLineTerminators() string {
	if t.flags&unixLines != 0 {
		return `\n`
	}
	return lineTerminators
}

// getCRLFGuard returns the assertion that the position is not inside the line terminator \r\n.
func (t *translator) getCRLFGuard() string {
	if t.flags&unixLines != 0 {
		return ""
	}
	return `(?!(?<=\r)\n)`
}

func (t *translator) translateEndAnchor(isMultiline bool) {
	switch terminator := `[` + t.getLineTerminators() + `]`; {
	case t.isFullMatch && (strings.TrimLeft(t.rest, ")") == "" || t.depth == 0 && t.rest[0] == '|'):
		t.write(`\z`) // nothing follows that could consume a line terminator
	case isMultiline:
		t.translateMacro(`(?=` + terminator + `|\z)` + t.getCRLFGuard())
	case t.flags&unixLines != 0:
		t.translateMacro(`(?=\n?\z)`)
	default:
		t.translateMacro(`(?=(?:\r\n|` + terminator + `)?\z)` + t.getCRLFGuard())
	}
}

// translateMacro translates source, which is in Java's syntax, as one atom.
func (t *translator) translateMacro(source string) {
	rest := t.rest
	t.rest = source
	t.write("(?:")
	t.translateSequence()
	if t.write(")"); t.err == nil {
		t.rest = rest
	}
}

func (t *translator) writeLiteral(r rune) {
	switch {
	case t.flags&ignoreCase != 0 && t.flags&unicodeCase != 0:
		t.write(`(?i:` + formatRune(r) + `)`)
	case t.flags&ignoreCase != 0 && isASCIILetter(r):
		t.write("[" + string(r) + string(r^asciiCaseBit) + "]")
	default:
		t.write(formatRune(r))
	}
}

const asciiCaseBit = 'a' - 'A'

func isASCIILetter(r rune) bool { return 'a' <= r|asciiCaseBit && r|asciiCaseBit <= 'z' }

func formatRune(r rune) string {
	if isASCIILetter(r) {
		return string(r)
	}
	return fmt.Sprintf(`\x{%x}`, r)
}

var groupPrefixes = [...]string{
	atomicGroup: "?>", lookahead: "?=", negativeLookahead: "?!", lookbehind: "?<=", negativeLookbehind: "?<!",
}

func (t *translator) translateGroup() {
	outerFlags, isFullMatch := t.flags, t.isFullMatch
	kind := slices.IndexFunc(groupPrefixes[:], func(prefix string) bool { return prefix != "" && t.accept(prefix) })
	if kind >= 0 {
		t.write(t.addGroup(groupInfo{kind: groupKind(kind)}))
		t.isFullMatch = false
	} else if match := t.acceptMatch(flagsToken); match != nil {
		if t.flags = t.flags&^parseFlags(match[2]) | parseFlags(match[1])&^parseFlags(match[2]); match[3] == ")" {
			return // the flags last until the enclosing group ends
		}
		t.write("(?:")
	} else {
		t.groupCount++
		if strings.HasPrefix(t.rest, "?") {
			if name := t.acceptMatch(groupNameToken); name != nil {
				t.groupNumbers[name[1]] = t.groupCount
			} else {
				t.fail("unknown group or flag (%.4s", t.rest)
			}
		}
		t.write(t.addGroup(groupInfo{number: t.groupCount}))
	}
	t.enterNesting()
	t.translateSequence()
	if t.depth--; !t.accept(")") {
		t.fail("unclosed (")
	}
	t.write(")")
	t.flags, t.isFullMatch = outerFlags, isFullMatch
}

func (t *translator) enterNesting() {
	if t.depth++; t.depth > maxGroupDepth {
		t.fail("it nests more than %d deep", maxGroupDepth)
	}
}

func parseFlags(letters string) (flags flagSet) {
	for _, letter := range letters {
		flags |= 1 << strings.IndexRune(flagLetters, letter)
	}
	if flags&unicodeClasses != 0 {
		flags |= unicodeCase
	}
	return flags
}

// translateEscape translates what follows a backslash outside a character class.
func (t *translator) translateEscape() {
	switch {
	case t.rest != "" && '1' <= t.rest[0] && t.rest[0] <= '9':
		number := int(t.nextRune() - '0')
		for t.rest != "" && t.rest[0]-'0' <= 9 && 10*number+int(t.rest[0]-'0') <= t.groupCount {
			number = 10*number + int(t.nextRune()-'0')
		}
		t.writeBackReference(number)
	case strings.HasPrefix(t.rest, "k"):
		if name := t.acceptMatch(groupNameToken); name != nil && t.groupNumbers[name[1]] != 0 {
			t.writeBackReference(t.groupNumbers[name[1]])
		} else {
			t.fail(`\k must name an earlier group, as in \k<name>`)
		}
	case t.flags&unicodeClasses != 0 && t.accept("b"):
		t.translateMacro(`(?<=\w)(?!\w)|(?<!\w)(?=\w)`)
	case t.flags&unicodeClasses != 0 && t.accept("B"):
		t.translateMacro(`(?<=\w)(?=\w)|(?<!\w)(?!\w)`)
	case t.rest != "" && strings.Contains("AzbB", t.rest[:1]) && !strings.HasPrefix(t.rest, "b{g}"):
		t.write(`\` + string(t.nextRune()))
	case t.accept("Z"):
		t.translateEndAnchor(false)
	case t.accept("R"):
		t.translateMacro(`\r\n|\v`)
	default:
		if class, found := t.parseClassEscape(); found {
			t.write("[" + class + "]")
		} else {
			t.writeLiteral(t.parseRuneEscape())
		}
	}
}

func (t *translator) writeBackReference(number int) {
	t.write(t.addGroup(groupInfo{kind: backReference, number: number, flags: t.flags}) + ")")
}
