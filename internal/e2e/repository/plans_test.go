package repository

import (
	"flag"
	"os"
	"regexp"
	"testing"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/testkit/suite"
	"github.com/quivergraph/quiver/socialgraph"
)

// TestPagesShowCurrentPlans compares each plan in the docs with the engine's, apart from times and estimated rows.
// With -rewrite it brings them up to date.
func TestPagesShowCurrentPlans(t *testing.T) {
	config, err := socialgraph.Config(socialgraph.Options{People: 2000})
	must.Succeed(t, err)
	engine, err := quiver.Open(t.Context(), config)
	must.Succeed(t, err)
	defer engine.Close()

	example := regexp.MustCompile("(?s)(```cypher\n(.*?)```\n\n```text\n)(.*?)\n```")
	volatileFields := regexp.MustCompile(`[\d.]+ms|rows=[\d,]+`)
	rewrite := flag.Lookup("rewrite").Value.String() == "true"
	for _, path := range []string{suite.RepositoryPath("docs/architecture.md"), suite.RepositoryPath("docs/plans.md")} {
		page, err := os.ReadFile(path)
		must.Succeed(t, err)
		if !example.Match(page) {
			t.Errorf("%s has no examples", path)
		}
		current := example.ReplaceAllStringFunc(string(page), func(text string) string {
			parts := example.FindStringSubmatch(text)
			prefix, query, documented := parts[1], parts[2], parts[3]
			plan := getPlan(t, engine, query)
			if !rewrite && volatileFields.ReplaceAllString(plan, "") != volatileFields.ReplaceAllString(documented, "") {
				t.Errorf("run go test ./internal/e2e/repository -run Pages -rewrite, and reread %s; the plan of\n%sis now\n%s", path, query, plan)
			}
			return prefix + plan + "\n```"
		})
		if rewrite {
			must.Succeed(t, os.WriteFile(path, []byte(current), 0o666))
		}
	}
}

func getPlan(t *testing.T, engine *quiver.Engine, query string) string {
	result, err := engine.Query(t.Context(), query, nil)
	must.Succeed(t, err)
	rows, err := result.Collect()
	must.Succeed(t, err)
	return rows[0][0].(string)
}
