package aggregate

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/testkit/randcol"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// makeUniformBatches draws keys from their spans, and one argument from argument's.
func makeUniformBatches(rows int, keys []hashtable.Spec, argument hashtable.Spec) []batch {
	r := rand.New(rand.NewPCG(1, 0))
	generate := func(spec hashtable.Spec) []*vector.Vector {
		if spec.Span == 0 {
			return randcol.Uniform(r, spec.Type, 4*rows, rows, 2048)
		}
		return randcol.Uniform(r, spec.Type, int(spec.Span), rows, 2048)
	}
	var batches []batch
	for _, v := range generate(argument) {
		batches = append(batches, batch{n: v.Len, args: [][]*vector.Vector{{v}}})
	}
	for _, key := range keys {
		for i, v := range generate(key) {
			batches[i].keys = append(batches[i].keys, v)
		}
	}
	return batches
}

func makeSpecs(t value.Type, spans ...uint32) (specs []hashtable.Spec) {
	for _, span := range spans {
		specs = append(specs, hashtable.Spec{Type: t, Span: span})
	}
	return specs
}

func BenchmarkGrouping(b *testing.B) {
	small, node := makeSpecs(intType, 100)[0], makeSpecs(nodeType, 100_000)[0]
	for _, test := range []struct {
		name, function              string
		rows, estimatedGroups       int
		keys                        []hashtable.Spec
		argument                    hashtable.Spec
		distinct, hasMultiplicities bool
	}{
		{"10 rows by node", "count", 10, 10, makeSpecs(nodeType, 3e6), small, false, false},
		{"100k by four codes", "count", 1e5, 9e4, makeSpecs(intType, 70_000, 7000, 300, 3), small, false, true},
		{"100k by 7k nodes", "avg", 1e5, 7000, makeSpecs(nodeType, 7000), small, false, false},
		{"2M by 100k nodes", "count", 2e6, 1e5, makeSpecs(nodeType, 1e5), small, false, false},
		{"2M by 3M nodes", "count", 2e6, 1e6, makeSpecs(nodeType, 3e6), small, false, false},
		{"2M by many ints", "sum", 2e6, 1e6, makeSpecs(intType, 0), small, false, false},
		{"2M distinct nodes", "count", 2e6, 1, nil, node, true, false},
		{"2M distinct nodes by node", "count", 2e6, 7000, makeSpecs(nodeType, 7000), node, true, false},
		{"100k collected by 7k nodes", "collect", 1e5, 7000, makeSpecs(nodeType, 7000), node, false, false},
	} {
		batches := makeUniformBatches(test.rows, test.keys, test.argument)
		for i := range batches {
			if test.hasMultiplicities {
				batches[i].multiplicities = batches[i].args[0][0].Ints
			}
		}
		call := newCall(b, test.function, test.distinct, test.argument.Type)
		call.Span = test.argument.Span
		for _, workers := range []int{1, 2} {
			b.Run(fmt.Sprintf("%s/%d", test.name, workers), func(b *testing.B) {
				g, memory := NewGrouping(Spec{Keys: test.keys, Calls: []Call{call}, EstimatedGroups: test.estimatedGroups}, workers),
					budget.New(1<<32).Open()
				for b.Loop() {
					g.Reset(memory)
					if err := runGrouping(b, g, batches); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func runGrouping(b *testing.B, g *Grouping, batches []batch) error {
	err := parallel.For(b.Context(), len(g.workers), len(batches), func(worker, i int) error {
		return g.Add(worker, batches[i].n, batches[i].keys, nil, batches[i].args, batches[i].multiplicities)
	})
	if err != nil {
		return err
	}
	parts, err := g.Finish(b.Context())
	if err != nil {
		return err
	}
	return parallel.For(b.Context(), len(g.workers), parts, func(_, part int) error {
		_, _, err := g.FinishPart(part)
		return err
	})
}
