package regex

import (
	"math/rand/v2"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func TestPrefilterKeepsEveryMatch(t *testing.T) {
	r, rejectedCount := rand.New(rand.NewPCG(1, 0)), 0
	for _, source := range []string{`(?iu).*task.*`, `(?iu)(at)+.*`, `.*Ta(sk|at)?`, `(?iu).*atéta.*`, `(?iu).*(ta|sk).*`, `(?iu).*sk`,
		`(ta)*`} {
		compiled, err := Compile(source, func(int64) error { return nil })
		must.Succeed(t, err)
		for trial := range 100 {
			pieces := []string{"ta", "TA", "Ta", "sk", "SK", "at", " ", "ſ\u212A", "é", "É"}[:7+trial%2*3]
			texts := &vector.Vector{PhysicalType: vector.Strings, Len: 20, Strings: make([]string, 20)}
			for i := range 3 * texts.Len {
				texts.Strings[(i+r.IntN(2))%texts.Len] += pieces[r.IntN(len(pieces))]
			}
			isCandidate := make([]bool, texts.Len)
			if !new(Prefilter).MarkCandidates(isCandidate, texts, compiled) {
				continue
			}
			for i, text := range texts.Strings {
				if !isCandidate[i] {
					if rejectedCount++; compiled.matches(t.Context(), text) {
						t.Fatalf("%s matches %q, which the prefilter rejects", source, text)
					}
				}
			}
		}
	}
	if rejectedCount == 0 {
		t.Error("the prefilter rejects nothing")
	}
}
