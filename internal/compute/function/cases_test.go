package function

import (
	"errors"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// chainGraph is a graph in which relationship i goes from node i to node i+1.
type chainGraph struct{}

func (chainGraph) NodeCount() uint32 { return 4 }

func (chainGraph) AllNodes() value.Tables                  { return value.Tables{0, 1} }
func (chainGraph) AllRels() value.Tables                   { return value.Tables{0} }
func (chainGraph) Labels(uint32) ([]string, error)         { return []string{"A", "B"}, nil }
func (chainGraph) RelType(int64) string                    { return "NEXT" }
func (chainGraph) ElementID(v value.Value) (string, error) { return v.String(), nil }

func (chainGraph) Ends(rel int64) (from, to uint32, err error) {
	return uint32(rel), uint32(rel) + 1, nil
}

func (chainGraph) Property(v value.Value, _ string) (value.Value, error) {
	return value.OfInt(v.Int()), nil
}

func (chainGraph) Properties(v value.Value) (value.Value, error) {
	return value.OfMap([]string{"n"}, []value.Value{value.OfInt(v.Int())}), nil
}

func newEnv(t testing.TB) *Env {
	return &Env{Ctx: t.Context(), Graph: chainGraph{}, Now: time.Date(2024, 6, 30, 23, 30, 15, 0, time.UTC)}
}

// variables are the values that have no literal.
var variables = map[string]value.Value{
	"node":    value.OfNode(3),
	"rel":     value.OfRel(3),
	"path":    value.OfPath([]uint32{3, 4}, []int64{3}),
	"bytes":   value.OfBytes([]byte{1, 255}),
	"decimal": value.OfDecimal(big.NewInt(-90071992547409935), 1),
	"packed":  value.OfFloat32s([]float32{3, 4}),
	"nan":     value.OfFloat(math.NaN()),
}

func withNilError(f func(a, b value.Value) value.Value) func(a, b value.Value) (value.Value, error) {
	return func(a, b value.Value) (value.Value, error) { return f(a, b), nil }
}

var operators = map[syntax.Op]func(a, b value.Value) (value.Value, error){
	syntax.Add: value.Add, syntax.Subtract: value.Subtract, syntax.Multiply: value.Multiply, syntax.Divide: value.Divide,
	syntax.Modulo: value.Modulo, syntax.Power: value.Power, syntax.Index: value.Item, syntax.In: value.In,
	syntax.Equal: withNilError(value.Equal), syntax.Less: withNilError(value.Less), syntax.LessEqual: withNilError(value.LessEqual),
}

// evaluate computes a constant expression.
func evaluate(env *Env, e *syntax.Expr) (_ value.Value, err error) {
	args := make([]value.Value, len(e.Args))
	for i, arg := range e.Args {
		if args[i], err = evaluate(env, arg); err != nil {
			return value.Value{}, err
		}
	}
	switch e.Op {
	case syntax.Literal:
		return e.Value, nil
	case syntax.Variable:
		return variables[e.Name], nil
	case syntax.Property:
		return value.Component(args[0], e.Name)
	case syntax.Negate:
		return value.Negate(args[0])
	case syntax.Slice:
		return value.Range(args[0], args[1], args[2])
	case syntax.List:
		return value.OfList(args), nil
	case syntax.Map:
		var keys []string
		for _, key := range e.Keys {
			keys = append(keys, key.Text)
		}
		sorted := slices.Sorted(slices.Values(keys))
		values := make([]value.Value, len(keys))
		for i, key := range sorted {
			values[i] = args[slices.Index(keys, key)]
		}
		return value.OfMap(sorted, values), nil
	case syntax.Call:
		return callOnce(env, Lookup(e.Name), args...)
	}
	return operators[e.Op](args[0], args[1])
}

func callOnce(env *Env, f *Func, args ...value.Value) (value.Value, error) {
	types, vectors := make([]value.Type, len(args)), make([]*vector.Vector, len(args))
	for i, arg := range args {
		types[i], vectors[i] = value.TypeOf(arg), new(vector.Vector)
		vectors[i].SetConst(types[i], arg, 1)
	}
	result, err := f.Check(types, chainGraph{})
	if err != nil {
		return value.Value{}, err
	}
	var out vector.Vector
	if err := f.Eval(env, vectors, 1, result, &out); err != nil {
		return value.Value{}, err
	}
	return out.Value(0), nil
}

func evaluateText(t testing.TB, expression string) (value.Value, error) {
	t.Helper()
	statement, err := syntax.Parse("RETURN " + expression)
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return evaluate(newEnv(t), statement.Query.Parts[0].Clauses[0].(*syntax.Projection).Items[0].Expr)
}

// TestCases runs the lines "expression => expected" in testdata.
// The expected value is a literal, a temporal value's text, or an error kind.
func TestCases(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(content), "\n") {
			expression, expected, isCase := strings.Cut(strings.TrimSpace(line), " => ")
			if !isCase {
				continue
			}
			v, err := evaluateText(t, expression)
			got := v.String()
			if failure, ok := errors.AsType[*errs.Error](err); ok {
				got = failure.Kind.Error()
			} else if v.Kind().IsInstant() || v.Kind() == value.Duration {
				got = v.Text()
			}
			if got != expected {
				t.Errorf("%s:%d: %s returns %s (error: %v), expected %s", file, i+1, expression, got, err, expected)
			}
		}
	}
}

func (chainGraph) Degree(_ uint32, accept func(string, bool) bool) (int64, error) {
	return value.OfBool(accept("NEXT", false)).Int() + value.OfBool(accept("NEXT", true)).Int(), nil
}

func (chainGraph) HasOneType(int64) bool { return true }
