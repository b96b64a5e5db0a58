package optimize

import (
	"testing"

	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
)

func TestForkIsInvisibleUntilCommitted(t *testing.T) {
	root := &optimizer{environment: &environment{}}
	wide, narrow := value.Type{Kind: value.Node, Tables: value.Tables{0, 1}}, value.Type{Kind: value.Node, Tables: value.Tables{1}}
	a, b := root.newVar("a", wide), root.newVar("b", wide)

	discarded, chosen := root.newFork(), root.newFork()
	discarded.editVar(a).Type = value.Of(value.Int)
	discarded.newVar("discarded", wide)
	discarded.addExtern(&plan.Extern{Cost: 1})
	discarded.fireRule(topK)
	must.Equal(t, "type in a sibling fork", chosen.getType(a), wide)

	nested := chosen.newFork()
	nested.editVar(a).Type, nested.editVar(b).Type = narrow, narrow
	added, extern := nested.newVar("added", wide), nested.addExtern(&plan.Extern{Cost: 2})
	nested.fireRule(hashJoin)
	chosen.commitFork(nested, nil)
	must.Equal(t, "type before the commit", root.getType(a), wide)

	root.commitFork(chosen, varSet{b: true})
	must.Equal(t, "committed type", root.getType(a), narrow)
	must.Equal(t, "excluded type", root.getType(b), wide)
	must.Equal(t, "new variable", root.lookUpVar(added).Name, "added")
	must.Equal(t, "extern cost", root.lookUpExtern(extern).Cost, 2.0)
	must.Equal(t, "fired rules", root.firedRules, ruleSet{hashJoin})
}
