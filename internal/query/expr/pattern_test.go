package expr

import (
	"errors"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

func TestPatternsRespectLimits(t *testing.T) {
	for name, test := range map[string]struct {
		source   string
		expected error
	}{
		"small":                {strings.Repeat("a{1000}", 2), nil},
		"above memory limit":   {strings.Repeat("a{1000}", 100), errs.Memory},
		"many repetitions":     {strings.Repeat("a{1000}", 3000), errs.Limit},
		"long source":          {strings.Repeat("a", 250_001), errs.Limit},
		"many Unicode classes": {strings.Repeat(`\pL`, 10_000), errs.Limit},
		"wide folded ranges":   {"(?i)" + strings.Repeat(`[B-\x{1e942}]`, 100), errs.Limit},
		"wide ranges":          {strings.Repeat(`[B-\x{1e942}]`, 100), nil},
	} {
		c := newCompiler(t)
		c.Env.Memory = budget.New(16 << 20).Open()
		_, err := c.Evaluator(ir.NewPredicate(ir.Matches, newLiteral(value.OfString("x")),
			newLiteral(value.OfString(test.source)))).Eval(newSequenceBatch(1))
		if !errors.Is(err, test.expected) {
			t.Errorf("%s: got %v, expected %v", name, err, test.expected)
		}
	}
}
