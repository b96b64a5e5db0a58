package regex

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
)

var javaCases = []struct{ source, matching, other string }{
	{`[a-z&&[^aeiou]]+`, "xyz", "xa"},
	{`[a&&b]?`, "", "&"},
	{`[a-c&&b-d&&c-e]`, "c", "b"},
	{`[a[0-9]]`, "5", "5]"},
	{`[^a[b]]`, "c", "b"},
	{`[]a]+`, "]a", "b"},
	{`[\w-]+`, "a-b", "a b"},
	{`[[:alpha:]]`, "z", "1"},
	{`[\S&&[^a]]`, "b", "\v"},
	{`a.b`, "a\tb", "a\rb"},
	{`(?d)a.b`, "a\rb", "a\nb"},
	{`(?s)a.b`, "a\nb", "ab"},
	{`\s\h\v`, "\v\u00a0\n", "\v\n\n"},
	{`a\Rb`, "a\r\nb", "a\n\nb"},
	{`a$\n`, "a\n", "a"},
	{`^a$|^b$`, "a", "a\n"},
	{`(?m)a$\r\n^b`, "a\r\nb", "a\nb"},
	{`(?i)ké`, "Ké", "kÉ"},
	{`(?i)[^k]`, "\u212a", "K"},
	{`(?iu)é[à-â]`, "ÉÁ", "ea"},
	{`(?i:a)b`, "Ab", "AB"},
	{`(a(?i)b)c`, "aBc", "aBC"},
	{`(?U)\w+\b`, "été", "é!"},
	{`\w+`, "ete", "été"},
	{"(?x) a b # comment\n [c d]", "abd", "ab "},
	{`\0101\x41\u0041\cA\e\uD83D\uDE00`, "AAA\x01\x1b😀", "A"},
	{`\Qa.\E+`, "a..", "a.a."},
	{`\p{IsGreek}\p{javaUpperCase}\P{Alpha}`, "αÉé", "aÉé"},
	{`(?!x).*`, "ab", "xb"},
	{`(?=.*\d)(?=.*[a-z]).{3}`, "a1B", "abc"},
	{`(?:(?=.*c).)*`, "abc", "acb"},
	{`.*(?<=ab|é)c`, "xéc", "xbc"},
	{`.*(?<!a+)c`, "bc", "aac"},
	{`(\w+) \1`, "ab ab", "ab ac"},
	{`(?i)(?<x>a)\k<x>`, "aA", "ab"},
	{`(?:(a)|b)\1`, "aa", "b"},
	{`(a)\11`, "aa1", "a\t"},
	{`a*+b|a*+a`, "aab", "aa"},
	{`(?>a|ab)c`, "ac", "abc"},
	{`(?=a)(a*)*b`, "aab", "aa"},
	{`(?![a&&b])a`, "a", "b"},
}

func TestJavaSyntax(t *testing.T) {
	for _, test := range javaCases {
		p, err := Compile(test.source, reserveUnlimited)
		if err != nil {
			t.Errorf("%s: %v", test.source, err)
			continue
		}
		for text, expected := range map[string]bool{test.matching: true, test.other: false} {
			if got, err := p.Match(t.Context(), nil, text); got != expected || err != nil {
				t.Errorf("%s on %q returns %t (error: %v)", test.source, text, got, err)
			}
		}
	}
}

func TestInvalidPatterns(t *testing.T) {
	for _, source := range []string{`(`, `)`, `[a`, `[b-a]`, `*`, `a**`, `\`, `\y`, `\k<x>`, `(?z)`, `\p{Nothing}`, `(?i)*`, `a{2,1}`} {
		if _, err := Compile(source, reserveUnlimited); !errors.Is(err, errs.Argument) {
			t.Errorf("%s: got %v, expected an argument error", source, err)
		}
	}
}

func TestBacktrackingRespectsLimits(t *testing.T) {
	p, err := Compile(`(a|aa)+\1b`, reserveUnlimited)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := p.Match(ctx, nil, strings.Repeat("a", 200)); !errors.Is(err, errs.Timeout) {
		t.Errorf("got %v, expected a timeout", err)
	}
	memory := budget.New(1 << 20).Open()
	if _, err := p.Match(t.Context(), memory, strings.Repeat("a", 1<<20)); !errors.Is(err, errs.Memory) || memory.Reserved() != 0 {
		t.Errorf("got %v with %d bytes reserved, expected a memory error and none", err, memory.Reserved())
	}
}

func FuzzCompile(f *testing.F) {
	for _, test := range javaCases {
		f.Add(test.source, test.matching)
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		p, err := Compile(source, reserveUnlimited)
		if err == nil {
			_, err = p.Match(ctx, nil, text)
		}
		if errors.Is(err, errs.Internal) {
			t.Fatal(err)
		}
	})
}
