package syntax_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/query/syntax"
)

// parameterize returns the shape of text, and the value of each literal that becomes a parameter.
func parameterize(text string) (shape string, values []string, err error) {
	statement, err := syntax.Parse(text)
	if err != nil {
		return "", nil, err
	}
	shapeBytes, literals := syntax.AppendShape(nil, nil, text)
	for i, param := range syntax.Parameterize(statement, literals) {
		if param.Name == "" {
			continue
		}
		v, err := param.Parse(text, literals[i])
		if err != nil {
			panic(fmt.Sprintf("literal %d of the valid query %q does not parse: %v", i, text, err))
		}
		values = append(values, v.String())
	}
	return string(shapeBytes), values, nil
}

var parameterizedLiterals = map[string]string{
	`MATCH (a {id: 1})-[r {w: -2.5}]->(b WHERE b.x <> "s") RETURN a LIMIT 3`:             `1 -2.5 's'`,
	`MATCH (a) WHERE 1 < a.x <= 2 OR NOT a.d = date('2020-01-01') RETURN a`:              `1 2 '2020-01-01'`,
	`MATCH (a) WHERE a.x IN [1, - 9223372036854775808] RETURN a`:                         `1 -9223372036854775808`,
	`UNWIND [4] AS x CALL () { MATCH (a) WHERE (a)-->({id: 5}) RETURN a } RETURN a`:      `4 5`,
	`MATCH (a)-[*1..2]->() WHERE a.x - 1 > a['y'] AND a.z = true RETURN a.x = 1 /* 7 */`: ``,
}

func TestOnlyComparedLiteralsBecomeParameters(t *testing.T) {
	for text, expected := range parameterizedLiterals {
		if _, values, err := parameterize(text); err != nil || strings.Join(values, " ") != expected {
			t.Errorf("%s: got %v and error %v, expected %s", text, values, err, expected)
		}
	}
}

func TestShapeIgnoresOnlyTheValuesOfLiterals(t *testing.T) {
	expected, _, _ := parameterize("MATCH (a1 {id: 1, name: 'x'}) RETURN a1")
	for text, isEqual := range map[string]bool{
		`MATCH (a1 {id: 23.5, name: "y'z"}) RETURN a1`: true,
		`MATCH (a1 {id: '1', name: 'x'}) RETURN a1`:    false,
		`MATCH (a1 {id: -1, name: 'x'}) RETURN a1`:     false,
		`MATCH (a2 {id: 1, name: 'x'}) RETURN a2`:      false,
	} {
		if shape, _, _ := parameterize(text); (shape == expected) != isEqual {
			t.Errorf("%s has the shape %q", text, shape)
		}
	}
}

func FuzzParameterize(f *testing.F) {
	for text := range parameterizedLiterals {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, literals := syntax.AppendShape(nil, nil, text)
		if _, values, _ := parameterize(text); len(values) > len(literals) {
			t.Errorf("%q has %d literals and %d parameters", text, len(literals), len(values))
		}
	})
}
