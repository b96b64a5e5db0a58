package regex

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"
)

func reserveUnlimited(int64) error { return nil }

func TestAutomatonAgreesWithPackageRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	join := func(maxCount int, fragments ...string) (s string) {
		for range r.IntN(maxCount) {
			s += fragments[r.IntN(len(fragments))]
		}
		return s
	}
	for range 3000 {
		source := join(7, "a", "b", "ab", "é", "k", ".", ".*", "*", "+", "?", "|", "^", "$", "(a|b)", "(?i)", "(?s)", "[^a]", "{2}", `\b`,
			`\w`, "()", `\x{FFFD}a`)
		p, err := Compile(source, reserveUnlimited)
		searcher, _ := CompileSearcher(source, reserveUnlimited)
		for i := 0; err == nil && i < 40; i++ {
			text := join(5, "a", "b", "ab", "A", "é", "É", "\u212a", "\n", " ", "\xff")
			searcher.Reset(t.Context(), nil, text)
			expected := searcher.matchAt(0, len(text))
			if got, err := p.Match(t.Context(), nil, text); got != expected || err != nil {
				t.Fatalf("%q on %q returns %t (error: %v), unlike the backtracker", source, text, got, err)
			}
			if p.regexp != nil && p.regexp.MatchString(text) != expected {
				t.Fatalf("%q on %q returns %t, unlike package regexp", source, text, expected)
			}
		}
	}
}

func TestAutomatonFallsBackOnlyOnManyStates(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for range 5000 {
		text.WriteByte("ab"[r.IntN(2)])
	}
	for source, usesDFA := range map[string]bool{".*a.{3}": true, ".*a.{12}": false, `.*a\b`: false} {
		p, _ := Compile(source, reserveUnlimited)
		if !p.matches(t.Context(), text.String()+strings.Repeat("a", 13)) || (p.program != nil) != usesDFA {
			t.Errorf("%s misses, or its automaton's being kept is not %t", source, usesDFA)
		}
	}
}

func TestLongMatchStopsWhenCanceled(t *testing.T) {
	p, err := Compile(`(a|b)*\b`, reserveUnlimited)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.Repeat("a", maxUncheckedMatchSteps/4)
	ctx, cancel := context.WithCancel(t.Context())
	if !p.matches(ctx, text) {
		t.Error("expected a match")
	}
	if cancel(); p.matches(ctx, text) {
		t.Error("the match read its text after cancellation")
	}
}
