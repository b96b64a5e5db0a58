package optimize_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/query/optimize"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/script"
)

func TestRules(t *testing.T) { script.Run(t, "testdata") }

func TestEveryRuleHasASourceFileAndPositiveAndNegativeCases(t *testing.T) {
	for _, rule := range optimize.Rules() {
		_, err := os.Stat("rule_" + strings.ReplaceAll(rule, "-", "_") + ".go")
		must.Succeed(t, err)
		cases := must.ReadFile(t, filepath.Join("testdata", rule))
		for _, argument := range []string{"fires", "never"} {
			if !regexp.MustCompile(`(?m)^query .*\b` + argument + `=` + rule + `\s`).MatchString(cases) {
				t.Errorf("testdata/%s has no query with %s=%s", rule, argument, rule)
			}
		}
	}
}

func TestArchitecturePageListsEveryRule(t *testing.T) {
	page := must.ReadFile(t, "../../../docs/architecture.md")
	for _, rule := range optimize.Rules() {
		if !strings.Contains(page, "`"+rule+"`") {
			t.Errorf("the table of rules in docs/architecture.md lacks %s", rule)
		}
	}
}
