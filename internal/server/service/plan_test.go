package service

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

const profileText = `Graph plan
  Return n
Physical plan
├─ Scan (a)  rows=2,000 actual=1,500 time=0.500ms
├─ Apply  rows=1 actual=1 time=0.001ms
│  ├─ Expand (a)-->(b)  rows=1 actual=1 time=0.001ms
│  └─ Filter b.name = ' rows=7'  rows=1 actual=1 time=0.001ms
│  └─ Unwind [1] AS x  rows=1 actual=1 time=0.001ms
└─ Limit count=3  rows=3 actual=2 time=0.001ms
rules: top-k`

func formatOperators(step *planStep) string {
	var children []string
	for _, child := range step.children {
		children = append(children, formatOperators(child))
	}
	return fmt.Sprintf("%s:%d(%s)", step.operator, step.actualRows, strings.Join(children, " "))
}

func TestParsePlanNestsInputsAndSubqueries(t *testing.T) {
	plan := parsePlan(profileText)
	must.Equal(t, "IsProfile", plan.IsProfile, true)
	must.Equal(t, "the tree", formatOperators(plan.root), "ProduceResults:2(Limit:2(Apply:1(Scan:1500() Filter:1(Expand:1()) Unwind:1())))")
}

func FuzzParsePlan(f *testing.F) {
	f.Add(profileText)
	f.Add("│  │  └─ Scan  rows=1\n├─ Scan  rows=1")
	f.Fuzz(func(t *testing.T, text string) {
		must.Equal(t, "the root", parsePlan(text).FormatTree("args", "rows")["operatorType"], "ProduceResults")
	})
}
