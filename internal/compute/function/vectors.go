package function

import (
	"math"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func buildVectorFuncs() []*Func {
	const operands = "(a: LIST<NUMBER>, b: LIST<NUMBER>"
	return []*Func{
		newVectorFunc("vector_distance"+operands+", metric: STRING): FLOAT",
			"The distance by a metric: 'cosine' (1 minus the cosine, or 2 for a zero vector), "+
				"'l2' (Euclidean) or 'dot' (the negated product).",
			func(c *call, a, b []float32) float64 {
				distance, _ := computeMetric(c, a, b)
				return distance
			}),
		newVectorFunc("vector_similarity"+operands+", metric: STRING): FLOAT",
			"The similarity by a metric: 'cosine' (the cosine, or -1 for a zero vector), 'l2' (1 / (1 + distance)) or 'dot' (the product).",
			func(c *call, a, b []float32) float64 {
				_, similarity := computeMetric(c, a, b)
				return similarity
			}),
		newVectorFunc("vector.similarity.cosine"+operands+"): FLOAT", "(1 + cosine) / 2, from 0 to 1. A zero vector is an error.",
			func(c *call, a, b []float32) float64 {
				cos, defined := computeCosine(a, b)
				if !defined {
					c.fail(errs.Argument, "the cosine is undefined for a zero vector")
				}
				return (1 + cos) / 2
			}),
		newVectorFunc("vector.similarity.euclidean"+operands+"): FLOAT", "1 / (1 + the squared Euclidean distance), from 0 to 1.",
			func(_ *call, a, b []float32) float64 { return 1 / (1 + simd.SquaredDistance(a, b)) }),
	}
}

// newVectorFunc returns a function of two vectors. Their items are converted to 32-bit floats, as in Lance and Neo4j.
func newVectorFunc(signature, doc string, f func(c *call, a, b []float32) float64) *Func {
	return &Func{Signature: signature, Doc: doc, row: func(c *call) value.Value {
		a, b := c.getVectorArg(0), c.getVectorArg(1)
		switch {
		case c.noResult:
			return value.Value{}
		case len(a) != len(b):
			return c.fail(errs.Argument, "the vectors have different lengths, %d and %d", len(a), len(b))
		}
		return value.OfFloat(f(c, a, b))
	}}
}

// float32Cache caches the conversion of an argument's latest boxed list, so that a constant is converted once per batch.
type float32Cache struct {
	source *value.Value
	items  []float32
}

func (c *call) getVectorArg(arg int) []float32 {
	if packed, ok := c.args[arg].Float32s(); ok {
		return packed
	}
	items, last := c.args[arg].Items(), &c.floats[arg]
	if len(items) == 0 {
		return nil
	}
	if last.source == &items[0] && len(last.items) == len(items) {
		return last.items
	}
	last.source, last.items = &items[0], vector.Grow(last.items, len(items))
	for i, item := range items {
		if !item.Kind().IsNumber() {
			c.fail(errs.Type, "a vector must contain only numbers, but item %d is %s", i, item.Kind())
			return nil
		}
		last.items[i] = float32(item.Number())
	}
	return last.items
}

func computeMetric(c *call, a, b []float32) (distance, similarity float64) {
	switch metric := c.args[2].Str(); {
	case strings.EqualFold(metric, "l2"):
		distance = math.Sqrt(simd.SquaredDistance(a, b))
		return distance, 1 / (1 + distance)
	case strings.EqualFold(metric, "dot"):
		similarity = simd.Dot(a, b)
		return 0 - similarity, similarity
	case strings.EqualFold(metric, "cosine"):
		similarity, _ = computeCosine(a, b)
		return 1 - similarity, similarity
	default:
		c.fail(errs.Argument, "unknown metric %.40q: use 'cosine', 'l2' or 'dot'", metric)
		return 0, 0
	}
}

// computeCosine returns -1 and false if a vector is zero, so that it ranks last.
func computeCosine(a, b []float32) (cos float64, defined bool) {
	ab, aa, bb := simd.DotProducts(a, b)
	if aa == 0 || bb == 0 {
		return -1, false
	}
	return min(max(ab/math.Sqrt(aa*bb), -1), 1), true
}
