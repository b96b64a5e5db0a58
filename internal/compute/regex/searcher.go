package regex

import (
	"context"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
)

// Searcher finds matches and their groups by backtracking, which can take exponential time. It polls its context, and charges
// its stack to a memory account. It is not safe for concurrent use.
type Searcher struct {
	program      *syntax.Prog
	groups       []groupInfo // by the program's capture index
	groupEnds    map[uint32]uint32
	groupNumbers map[string]int
	groupCount   int

	ctx    context.Context
	memory budget.Meter
	text   string
	// registers holds the bounds of each group, then each group's tentative start, then the position at which each
	// alternation was last entered. An unset register is -1.
	registers []int
	stack     []stackEntry
	stepCount int
	err       error
}

// stackEntry is a choice point, or with a negative pc the previous value of register ^pc.
type stackEntry struct{ pc, position int }

const (
	stackEntryBytes     = 16
	maxUnchargedEntries = 1 << 12
	stepsPerCancelCheck = 1 << 12
	anyPosition         = -1
	unboundedSize       = 1 << 30
)

// CompileSearcher is like Compile.
func CompileSearcher(source string, reserve func(bytes int64) error) (*Searcher, error) {
	parsed, err := parseJava(source, false, reserve)
	if err != nil {
		return nil, err
	}
	return newSearcher(parsed)
}

func newSearcher(parsed *parsedPattern) (*Searcher, error) {
	s := &Searcher{groupNumbers: parsed.groupNumbers, groupCount: parsed.groupCount, groupEnds: map[uint32]uint32{}}
	s.groups = make([]groupInfo, parsed.tree.MaxCap()+1)
	s.describeGroups(parsed.tree, parsed.groups)
	var err error
	if s.program, err = syntax.Compile(parsed.tree.Simplify()); err != nil {
		return nil, newSyntaxError("%w", err)
	}
	s.registers = slices.Repeat([]int{-1}, 3*(s.groupCount+1)+len(s.program.Inst))
	return s, nil
}

// describeGroups fills s.groups, and returns the most bytes that tree can match.
func (s *Searcher) describeGroups(tree *syntax.Regexp, groups []groupInfo) (maxSize int) {
	for _, child := range tree.Sub {
		maxSize = min(maxSize+s.describeGroups(child, groups), unboundedSize)
	}
	switch tree.Op {
	case syntax.OpCapture:
		index, _ := strconv.Atoi(tree.Name)
		s.groups[tree.Cap] = groups[index]
		if s.groups[tree.Cap].maxSize = maxSize; groups[index].kind == backReference {
			return unboundedSize
		}
	case syntax.OpLiteral:
		return utf8.UTFMax * len(tree.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	case syntax.OpStar, syntax.OpPlus:
		return unboundedSize
	case syntax.OpRepeat:
		if tree.Max < 0 {
			return unboundedSize
		}
		return int(min(int64(maxSize)*int64(tree.Max), unboundedSize))
	}
	return maxSize
}

// GroupCount returns the number of capture groups.
func (s *Searcher) GroupCount() int { return s.groupCount }

// FindGroup returns the number of the group called name, or 0.
func (s *Searcher) FindGroup(name string) int { return s.groupNumbers[name] }

// Reset starts the search of text. Release must follow.
func (s *Searcher) Reset(ctx context.Context, memory *budget.Account, text string) {
	s.ctx, s.text, s.err = ctx, text, nil
	s.memory.Reset(memory, "a regular expression")
}

// Release frees the memory of a search.
func (s *Searcher) Release() {
	s.unwindStack(0)
	if cap(s.stack) > maxUnchargedEntries {
		s.stack = nil
	}
	s.memory.Reset(nil, "")
	s.ctx, s.text = nil, ""
}

// ForEachMatch calls visit for each successive match until it returns false. Group n of the match is text[bounds[2*n]:bounds[2*n+1]],
// unless these bounds are negative. Group 0 is the whole match.
func (s *Searcher) ForEachMatch(visit func(bounds []int) bool) error {
	for start := 0; start <= len(s.text) && s.err == nil; {
		if s.matchAt(start, anyPosition) {
			if !visit(s.registers[:2*(s.groupCount+1)]) {
				break
			}
			if s.registers[1] > start {
				start = s.registers[1]
				continue
			}
		}
		_, width := utf8.DecodeRuneInString(s.text[start:])
		start += max(width, 1)
	}
	return s.err
}

// matchAt reports whether the text from start to end, which may be anyPosition, matches.
func (s *Searcher) matchAt(start, end int) bool {
	s.unwindStack(0)
	position, matched := s.run(uint32(s.program.Start), start, 0, end)
	s.registers[0], s.registers[1] = start, position
	return matched
}

func (s *Searcher) push(pc, position int) {
	if len(s.stack) == cap(s.stack) && len(s.stack) >= maxUnchargedEntries {
		if s.err == nil {
			s.err = s.memory.Set(3 * stackEntryBytes * int64(len(s.stack)))
		}
	}
	s.stack = append(s.stack, stackEntry{pc, position})
}

func (s *Searcher) setRegister(index, position int) {
	s.push(^index, s.registers[index])
	s.registers[index] = position
}

// unwindStack pops the entries above height, and restores their registers.
func (s *Searcher) unwindStack(height int) {
	for _, entry := range slices.Backward(s.stack[height:]) {
		if entry.pc < 0 {
			s.registers[^entry.pc] = entry.position
		}
	}
	s.stack = s.stack[:height]
}

// run executes the program from pc until it reaches stopPC, or a match if that is 0, at the position end.
// On success, the stack keeps only the entries that restore registers, so the caller cannot backtrack into this run.
func (s *Searcher) run(pc uint32, position int, stopPC uint32, end int) (endPosition int, matched bool) {
	height := len(s.stack)
	for s.err == nil {
		if s.stepCount++; s.stepCount >= stepsPerCancelCheck {
			s.stepCount, s.err = 0, errs.CheckCanceled(s.ctx)
		}
		inst, ok := &s.program.Inst[pc], true
		next := inst.Out
		switch {
		case inst.Op == syntax.InstFail:
			ok = false
		case inst.Op == syntax.InstMatch || pc == stopPC:
			if ok = end == anyPosition || position == end; ok {
				s.stack = s.stack[:height+len(slices.DeleteFunc(s.stack[height:], func(e stackEntry) bool { return e.pc >= 0 }))]
				return position, true
			}
		case inst.Op == syntax.InstAlt:
			// Entering an alternation again without consuming input would loop forever, and can find no new match.
			register := 3*(s.groupCount+1) + int(pc)
			if ok = s.registers[register] != position; ok {
				s.setRegister(register, position)
				s.push(int(inst.Arg), position)
			}
		case inst.Op == syntax.InstEmptyWidth:
			ok = s.isAssertionTrue(inst, position)
		case inst.Op == syntax.InstCapture:
			next, position, ok = s.runGroup(pc, position)
		case inst.Op != syntax.InstNop:
			r, width := utf8.DecodeRuneInString(s.text[position:])
			ok, position = width > 0 && inst.MatchRune(r), position+width
		}
		for pc = next; !ok; {
			if len(s.stack) == height {
				return 0, false
			}
			entry := s.stack[len(s.stack)-1]
			s.unwindStack(len(s.stack) - 1)
			ok, pc, position = entry.pc >= 0, uint32(entry.pc), entry.position
		}
	}
	return 0, false
}

func (s *Searcher) isAssertionTrue(inst *syntax.Inst, position int) bool {
	before, after := rune(-1), rune(-1)
	if position > 0 {
		before, _ = utf8.DecodeLastRuneInString(s.text[:position])
	}
	if position < len(s.text) {
		after, _ = utf8.DecodeRuneInString(s.text[position:])
	}
	return inst.MatchEmptyWidth(before, after)
}

// runGroup executes the capture instruction at pc, and for any kind but captureGroup the whole group.
func (s *Searcher) runGroup(pc uint32, position int) (next uint32, nextPosition int, ok bool) {
	inst := &s.program.Inst[pc]
	group := &s.groups[inst.Arg/2]
	if group.kind == captureGroup {
		// The bounds change together, so that a back-reference inside the group reads its previous repetition.
		if startRegister := 2*(s.groupCount+1) + group.number; inst.Arg%2 == 0 {
			s.setRegister(startRegister, position)
		} else {
			s.setRegister(2*group.number, s.registers[startRegister])
			s.setRegister(2*group.number+1, position)
		}
		return inst.Out, position, true
	}
	endPC, height := s.findGroupEnd(pc), len(s.stack)
	switch group.kind {
	case backReference:
		position, ok = s.matchBackReference(group, position)
	case atomicGroup:
		position, ok = s.run(inst.Out, position, endPC, anyPosition)
	case lookahead, negativeLookahead:
		_, ok = s.run(inst.Out, position, endPC, anyPosition)
	default:
		for start := position; !ok && s.err == nil && start >= max(0, position-group.maxSize); start-- {
			if start == len(s.text) || utf8.RuneStart(s.text[start]) {
				_, ok = s.run(inst.Out, start, endPC, position)
			}
		}
	}
	s.resetAlternations(height)
	if group.kind == negativeLookahead || group.kind == negativeLookbehind {
		s.unwindStack(height)
		ok = !ok
	}
	return s.program.Inst[endPC].Out, position, ok
}

// resetAlternations unsets the alternation registers that a finished group set, since it may run again over the same text.
func (s *Searcher) resetAlternations(height int) {
	s.stack = s.stack[:height+len(slices.DeleteFunc(s.stack[height:], func(e stackEntry) bool {
		isAlternation := ^e.pc >= 3*(s.groupCount+1)
		if isAlternation {
			s.registers[^e.pc] = -1
		}
		return isAlternation
	}))]
}

// findGroupEnd returns the instruction that closes the group which startPC opens.
func (s *Searcher) findGroupEnd(startPC uint32) uint32 {
	endPC, isKnown := s.groupEnds[startPC]
	if isKnown {
		return endPC
	}
	// The compiler emits the group's instructions consecutively.
	for pc := int(startPC) + 1; pc < len(s.program.Inst) && endPC == 0; pc++ {
		if inst := &s.program.Inst[pc]; inst.Op == syntax.InstCapture && inst.Arg == s.program.Inst[startPC].Arg+1 {
			endPC = uint32(pc)
		}
	}
	s.groupEnds[startPC] = endPC
	return endPC
}

func (s *Searcher) matchBackReference(group *groupInfo, position int) (endPosition int, ok bool) {
	if group.number > s.groupCount || s.registers[2*group.number] < 0 {
		return position, false
	}
	captured := s.text[s.registers[2*group.number]:s.registers[2*group.number+1]]
	s.stepCount += len(captured)
	for _, expected := range captured {
		r, width := utf8.DecodeRuneInString(s.text[position:])
		isFolded := group.flags&ignoreCase != 0 && (group.flags&unicodeCase != 0 || isASCIILetter(r) && isASCIILetter(expected))
		if width == 0 || r != expected && (!isFolded || !strings.EqualFold(string(r), string(expected))) {
			return position, false
		}
		position += width
	}
	return position, true
}
