// Package regex matches regular expressions in Java's syntax, which Neo4j uses. It translates them to Go's syntax, and matches in
// linear time unless they need backtracking. Compilation is charged to a memory limit, and matching can be canceled.
package regex

import (
	"context"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/base/budget"
)

// Above these sizes, which few patterns reach, matching falls back from the DFA to package regexp.
const (
	maxStates               = 512
	maxInstructions         = 2000
	maxAutomatonPatternSize = 16 * maxInstructions
	maxNonASCIITransitions  = 1 << 13
)

// Pattern is a regular expression that must match an entire string. Package regexp takes tens of nanoseconds per byte, so Pattern
// builds a lazy DFA by subset construction. It is not safe for concurrent use.
type Pattern struct {
	backtracker    *Searcher // set instead of the other fields if the pattern is not regular
	regexp         *regexp.Regexp
	required       string // a substring of every match
	literals       foldedLiterals
	program        *syntax.Prog // nil if the automaton is not in use
	size           int64        // see maxPatternSize
	automatonBytes int64

	states              []patternState
	stateIDs            map[string]int32  // of states, by their instructions
	transitions         []int32           // by state and ASCII character: the next state's offset in this table, or unknownState
	nonASCIITransitions map[[2]rune]int32 // the same for other characters
}

type patternState struct {
	threads []uint32 // the instructions that wait for a character or the end
	accepts bool
}

// A state's ID is its offset in the transition table. Every DFA has a dead state and an initial state.
const (
	unknownState = -1
	deadState    = 0
	initialState = utf8.RuneSelf
)

// Compile compiles source. Before each step it calls reserve with an upper bound on the memory that the pattern needs,
// and it stops at reserve's first error.
func Compile(source string, reserve func(bytes int64) error) (*Pattern, error) {
	parsed, err := parseJava(source, true, reserve)
	if err != nil {
		return nil, err
	}
	tree, size := parsed.tree, parsed.size
	p := &Pattern{size: size, stateIDs: map[string]int32{}, nonASCIITransitions: map[[2]rune]int32{}}
	if parsed.needsBacktracking {
		p.backtracker, err = newSearcher(parsed)
		return p, err
	}
	if p.regexp, err = regexp.Compile(`\A(?:` + parsed.goSource + `)\z`); err != nil {
		return nil, newSyntaxError("%w", err)
	}
	p.literals = findFoldedLiterals(tree)
	if tree.Op == syntax.OpConcat {
		for _, part := range tree.Sub[1:] { // the DFA rejects a wrong prefix faster than a search would
			if part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && len(part.Rune) > len(p.required) &&
				!slices.Contains(part.Rune, utf8.RuneError) {
				p.required = string(part.Rune)
			}
		}
	}
	if size > maxAutomatonPatternSize {
		return p, nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err == nil && len(program.Inst) <= maxInstructions && !slices.ContainsFunc(program.Inst, isBoundaryAssertion) {
		p.program = program
		p.addState(nil)
		p.addState(p.computeClosure([]uint32{uint32(program.Start)}, syntax.EmptyBeginText))
	}
	return p, err
}

// Size returns the approximate number of instructions of p.
func (p *Pattern) Size() int64 { return p.size }

// Bytes returns an upper bound on the memory of p.
func (p *Pattern) Bytes() int64 { return p.size*bytesPerPatternUnit + p.automatonBytes }

// Match reports whether all of text matches. If ctx is canceled, it returns an error or a meaningless result.
func (p *Pattern) Match(ctx context.Context, memory *budget.Account, text string) (bool, error) {
	if p.backtracker == nil {
		return p.matches(ctx, text), nil
	}
	p.backtracker.Reset(ctx, memory, text)
	defer p.backtracker.Release()
	matched := p.backtracker.matchAt(0, len(text))
	return matched, p.backtracker.err
}

// isBoundaryAssertion reports whether inst tests for a word or line boundary.
func isBoundaryAssertion(inst syntax.Inst) bool {
	return inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
}

// matches reports whether all of text matches. The result is meaningless if ctx is canceled.
func (p *Pattern) matches(ctx context.Context, text string) bool {
	if len(p.required) > 1 && !strings.Contains(text, p.required) {
		return false
	}
	if p.program == nil || text == "" {
		return p.matchWithRegexp(ctx, text)
	}
	state, transitions := int32(initialState), p.transitions
	for i := 0; i < len(text) && state != deadState; {
		if c := text[i]; c < utf8.RuneSelf {
			if next := transitions[state+int32(c)]; next != unknownState {
				state, i = next, i+1
				continue
			}
		}
		r, width := utf8.DecodeRuneInString(text[i:])
		if state = p.computeTransition(state, r); len(p.states) > maxStates || len(p.nonASCIITransitions) > maxNonASCIITransitions {
			*p = Pattern{regexp: p.regexp, required: p.required, literals: p.literals, size: p.size}
			return p.matches(ctx, text)
		}
		transitions, i = p.transitions, i+width
	}
	return p.states[state/utf8.RuneSelf].accepts
}

// computeTransition returns the state that follows state on r, and caches the transition.
func (p *Pattern) computeTransition(state int32, r rune) int32 {
	if next, ok := p.nonASCIITransitions[[2]rune{state, r}]; ok {
		return next
	}
	var reached []uint32
	for _, pc := range p.states[state/utf8.RuneSelf].threads {
		if inst := &p.program.Inst[pc]; len(inst.Rune) > 0 && inst.MatchRune(r) {
			reached = append(reached, inst.Out)
		}
	}
	threads := p.computeClosure(reached, 0)
	next, ok := p.stateIDs[encodeStateKey(threads)]
	if !ok {
		next = p.addState(threads)
	}
	if r < utf8.RuneSelf {
		p.transitions[state+r] = next
	} else {
		p.nonASCIITransitions[[2]rune{state, r}] = next
	}
	return next
}

func encodeStateKey(threads []uint32) string {
	key, _ := binary.Append(nil, binary.LittleEndian, threads)
	return string(key)
}

func (p *Pattern) addState(threads []uint32) int32 {
	first := int32(len(p.transitions))
	if _, exists := p.stateIDs[encodeStateKey(threads)]; !exists {
		p.stateIDs[encodeStateKey(threads)] = first
	}
	accepts := slices.ContainsFunc(p.computeClosure(slices.Clone(threads), syntax.EmptyEndText), func(pc uint32) bool {
		return p.program.Inst[pc].Op == syntax.InstMatch
	})
	p.automatonBytes += 8 * int64(len(threads)+utf8.RuneSelf)
	p.states = append(p.states, patternState{threads, accepts})
	p.transitions = append(p.transitions, slices.Repeat([]int32{unknownState}, utf8.RuneSelf)...)
	return first
}

// computeClosure returns the epsilon closure of the pending instructions, at a position where assertions hold.
func (p *Pattern) computeClosure(pending []uint32, assertions syntax.EmptyOp) (threads []uint32) {
	seen := make([]bool, len(p.program.Inst))
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &p.program.Inst[pc]; {
		case inst.Op == syntax.InstAlt:
			pending = append(pending, inst.Out, inst.Arg)
		case inst.Op == syntax.InstNop, inst.Op == syntax.InstCapture,
			inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^assertions == 0:
			pending = append(pending, inst.Out)
		default:
			threads = append(threads, pc)
		}
	}
	slices.Sort(threads)
	return threads
}
