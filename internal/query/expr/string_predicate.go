package expr

import (
	"cmp"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/regex"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// The limits on the compiled regular expressions that one =~ caches when its pattern varies by row.
const (
	maxCachedPatterns     = 32
	maxCachedPatternBytes = 4 << 20
)

// stringPredicateEvaluator evaluates StartsWith, EndsWith, Contains and Matches. They are null unless both operands are strings.
type stringPredicateEvaluator struct {
	evaluatorBase
	operands
	source    string
	compiled  *regex.Pattern // of source
	patterns  map[string]*regex.Pattern
	memory    reservation // for patterns
	prefilter regex.Prefilter
	flags     []bool
}

func (k *stringPredicateEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	n, err := k.evalArgs(b)
	if err != nil {
		return nil, err
	}
	return k.testRows(k.args[0], k.args[1], n)
}

func isConstString(v *vector.Vector) bool { return v.Const && v.Value(0).Kind() == value.String }

// testRows computes n rows from x and y.
func (k *stringPredicateEvaluator) testRows(x, y *vector.Vector, n int) (_ *vector.Vector, err error) {
	k.out.Reset(vector.Bools, n)
	if k.e.Op != ir.Matches && hasStoredWords(x) && isConstString(y) {
		if k.e.Op == ir.Contains {
			testContains(k.out.Bools, x, y.Value(0).Str(), &k.flags)
		} else {
			testAffix(k.e.Op, k.out.Bools, x, y.Value(0).Str())
		}
		k.out.InheritNulls(x)
		return &k.out, nil
	}
	if k.e.Op == ir.Matches && x.PhysicalType == vector.Strings && !x.Const && isConstString(y) {
		if isDone, err := k.matchCandidates(x, y.Value(0).Str()); isDone || err != nil {
			return &k.out, err
		}
	}
	parts := y.BoxRows(n, &k.env.boxes[1])
	for i, text := range x.BoxRows(n, &k.env.boxes[0]) {
		if part := parts[i]; text.Kind() != value.String || part.Kind() != value.String {
			k.out.Set(i, value.Value{})
		} else if k.out.Bools[i], err = k.testPair(text.Str(), part.Str()); err != nil {
			return nil, err
		}
	}
	return broadcast(&k.out, x.Len), errs.WithPosition(k.reservePatterns(0), k.e.Pos)
}

// reservePatterns charges the cached patterns, and extraBytes for one that is being compiled, to the memory limit.
func (k *stringPredicateEvaluator) reservePatterns(extraBytes int64) error {
	return k.memory.resize(k.env, k.sumPatternBytes()+extraBytes, "a regular expression")
}

func (k *stringPredicateEvaluator) sumPatternBytes() (bytes int64) {
	for _, p := range k.patterns {
		bytes += p.Bytes()
	}
	return bytes
}

func (k *stringPredicateEvaluator) testPair(text, part string) (bool, error) {
	switch k.e.Op {
	case ir.StartsWith:
		return strings.HasPrefix(text, part), nil
	case ir.EndsWith:
		return strings.HasSuffix(text, part), nil
	case ir.Contains:
		return strings.Contains(text, part), k.env.addWork(len(text) / 64)
	}
	if k.compiled == nil || part != k.source {
		if err := k.compile(part); err != nil {
			return false, errs.WithPosition(err, k.e.Pos)
		}
	}
	matched, err := k.compiled.Match(k.env.Ctx, k.env.Memory, text)
	if err != nil {
		return false, err
	}
	// An interrupted match counts enough steps to check the context here.
	return matched, k.env.addWork(len(text) + len(part) + int(int64(len(text))*k.compiled.Size()/64))
}

func (k *stringPredicateEvaluator) compile(source string) error {
	compiled := k.patterns[source]
	if compiled == nil {
		if k.patterns == nil || len(k.patterns) == maxCachedPatterns || k.sumPatternBytes() > maxCachedPatternBytes {
			k.patterns, k.compiled = map[string]*regex.Pattern{}, nil
		}
		var err error
		compiled, err = regex.Compile(source, func(bytes int64) error {
			return cmp.Or(errs.CheckCanceled(k.env.Ctx), k.reservePatterns(bytes))
		})
		if err != nil {
			return err
		}
		k.patterns[source] = compiled
	}
	k.source, k.compiled = source, compiled
	return nil
}

// matchCandidates evaluates =~ for a vector of Strings and a constant pattern, if the prefilter applies.
func (k *stringPredicateEvaluator) matchCandidates(texts *vector.Vector, source string) (isDone bool, err error) {
	if k.compiled == nil || source != k.source || !k.prefilter.MarkCandidates(k.out.Bools, texts, k.compiled) {
		return false, nil
	}
	for i, isCandidate := range k.out.Bools {
		if isCandidate && !texts.IsNull(i) {
			if k.out.Bools[i], err = k.testPair(texts.Str(i), source); err != nil {
				return false, err
			}
		}
	}
	k.out.InheritNulls(texts)
	return true, errs.WithPosition(k.reservePatterns(0), k.e.Pos)
}
