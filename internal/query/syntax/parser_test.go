package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/base/errs"
)

var opNames = map[Op]string{
	Property: ".", Index: "index", Slice: "slice", HasLabels: "has", IsType: "is", Or: "or", And: "and", Xor: "xor", Not: "not",
	IsNull: "null?", Compare: "chain", Equal: "=", NotEqual: "<>", Less: "<", LessEqual: "<=", Greater: ">", GreaterEqual: ">=",
	In: "in", StartsWith: "starts", EndsWith: "ends", Contains: "contains", Matches: "=~", Add: "+", Subtract: "-", Multiply: "*",
	Divide: "/", Modulo: "%", Power: "^", Negate: "neg", Plus: "pos", List: "list", Map: "map", MapProjection: "project", Case: "case",
	Subject: "subject", Comprehension: "for", All: "all", Any: "any", None: "none", Single: "single", Reduce: "reduce",
	Pattern: "pattern", PatternComprehension: "patterns", ShortestPath: "shortest", Exists: "exists", Count: "count", Collect: "collect",
}

func formatTree(e *Expr) string {
	switch {
	case e == nil:
		return "_"
	case e.Op == Literal:
		return e.Value.String()
	case e.Op == Variable:
		return e.Name
	case e.Op == Parameter:
		return fmt.Sprint("$", e.Index)
	}
	parts := []string{opNames[e.Op], e.Name}
	if e.Op == HasLabels {
		parts = append(parts, e.Labels.String())
	}
	for _, arg := range e.Args {
		parts = append(parts, formatTree(arg))
	}
	return "(" + strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " ") + ")"
}

func parseExpr(t *testing.T, text string) *Expr {
	t.Helper()
	s, err := Parse("RETURN " + text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s.Query.Parts[0].Clauses[0].(*Projection).Items[0].Expr
}

func TestExpressions(t *testing.T) {
	for text, expected := range map[string]string{
		"a OR b XOR c AND NOT d = e":         "(or a (xor b (and c (not (= d e)))))",
		"a or b or c":                        "(or a b c)",
		"1 - 2 - 3 * 4 ^ 5 ^ -x":             "(- (- 1 2) (* 3 (^ (^ 4 5) (neg x))))",
		"a < b <= c":                         "(chain (< a b) (<= b c))",
		"a != b IS NOT NULL":                 "(<> a (not (null? b)))",
		"a + 1 IN l[1..][..2][0]":            "(in (+ a 1) (index (slice (slice l 1 _) _ 2) 0))",
		"[-9223372036854775808, 0x1F, 0o17]": "(list -9223372036854775808 31 15)",
		"[.5, 1e-2, 1_000, 0xe-1]":           "(list 0.5 0.01 1000 (- 14 1))",
		`'\uD83D\uDE00\t\'' + "\d+"`:         `(+ '😀\t\'' '\\d+')`,
		"`a``b`.`c d` /* x */ // y":          "(. c d a`b)",
		"$b + $`a` + $b + $1":                "(+ (+ (+ $0 $1) $0) $2)",
		"end.order + count + limit":          "(+ (+ (. order end) count) limit)",
		"date.truncate('day', d).year":       "(. year (date.truncate 'day' d))",

		"(a)--(b)":       "(pattern)",
		"(a)<-[:T]-+(b)": "(pattern)",
		"(a)--(1)":       "(- a (neg 1))",
		"(a)<-1":         "(< a -1)",
		"(a)-[1][0]":     "(- a (index (list 1) 0))",

		"[x IN l]":                         "(for x l _ _)",
		"[x IN l, 1]":                      "(list (in x l) 1)",
		"[true IN l]":                      "(list (in true l))",
		"[x IN l WHERE x:A|x]":             "(for x l (has A x) x)",
		"[x IN l WHERE x:A|x.n]":           "(for x l (has A x) (. n x))",
		"[x IN l WHERE x:A|B]":             "(for x l (has A|B x) _)",
		"[x IN l WHERE x:A | y]":           "(for x l (has A x) y)",
		"[x IN l WHERE x:A|B | x:C|D]":     "(for x l (has A|B x) (has C|D x))",
		"[p = (a)-->(b) WHERE b:B | p]":    "(patterns)",
		"n:A:B|!(C|%)":                     "(has A&B|!(C|%) n)",
		"n {.a, b, c: 1, .*}":              "(project n (. a (subject)) b 1)",
		"reduce(s = 0, x IN l | s + x)":    "(reduce x l 0 (+ s x))",
		"CASE x WHEN 1, > 5 THEN 2 END":    "(case x (or (= (subject) 1) (> (subject) 5)) 2 _)",
		"trim(LEADING 'x' FROM s)":         "(ltrim s (trimCharacter 'x'))",
		"trim(from)":                       "(trim from)",
		"x IS NOT :: LIST<INT NOT NULL>":   "(not (is x))",
		"COUNT { (a)-->() WHERE a.x } > 1": "(> (count) 1)",
	} {
		if got := formatTree(parseExpr(t, text)); got != expected {
			t.Errorf("%s\n got %s\nexpected %s", text, got, expected)
		}
	}
}

func TestHopLengths(t *testing.T) {
	for hop, expected := range map[string][2]int{
		"-->": {1, 1}, "-[*]-": {1, Unbounded}, "-[*3]-": {3, 3}, "-[*0..]-": {0, Unbounded}, "-[*..4]-": {1, 4},
		"-[:A|:B*2..4 {x: 1}]-": {2, 4},
		"-->+":                  {1, Unbounded}, "-->*": {0, Unbounded}, "-[]->{2}": {2, 2}, "-[]->{,3}": {0, 3},
		" ((x)-->(y) WHERE x.n < y.n){2,} ": {2, Unbounded},
		"-[*99999999999]-":                  {Unbounded, Unbounded},
	} {
		s, err := Parse("MATCH (a)" + hop + "(b) RETURN a")
		if err != nil {
			t.Fatalf("%s: %v", hop, err)
		}
		path := s.Query.Parts[0].Clauses[0].(*Match).Paths[0]
		if got := [2]int{path.Hops[0].Min, path.Hops[0].Max}; got != expected || len(path.Nodes) != 2 {
			t.Errorf("%s: got %v with %d nodes, expected %v", hop, got, len(path.Nodes), expected)
		}
	}
}

func TestStatement(t *testing.T) {
	s, err := Parse("\uFEFFprofile MATCH (n:A {x: $x}) USING INDEX n:A(x) RETURN n.x  +  $y, `n`, $x AS z;\n")
	if err != nil {
		t.Fatal(err)
	}
	var columns []string
	for _, item := range s.Query.Parts[0].Clauses[1].(*Projection).Items {
		columns = append(columns, item.Name.Text)
	}
	if s.Mode != Profile || !slices.Equal(s.Params, []string{"x", "y"}) || !slices.Equal(columns, []string{"n.x  +  $y", "n", "z"}) {
		t.Errorf("got mode %d, parameters %q and columns %q", s.Mode, s.Params, columns)
	}
}

// In each query, ‸ marks the position of the error.
func TestErrors(t *testing.T) {
	for marked, expected := range map[string]string{
		"‸":                                             "expected a clause such as MATCH or RETURN but the query ends",
		"MATCH (n) ‸RETRUN n":                           "found RETRUN; did you mean RETURN?",
		"MATCH (n) WHERE ‸RETURN n":                     "expected an expression but found RETURN",
		"MATCH ‸(n RETURN n":                            "this ( is never closed",
		"RETURN [1‸)":                                   "expected ] but found )",
		"RETURN ‸'a":                                    "this string is never closed",
		"RETURN 1 ‸/* a":                                "this comment is never closed",
		"RETURN ‸“a”":                                   "a string is quoted with",
		`RETURN 'a‸\u12'`:                               "four hexadecimal digits",
		"RETURN ‸9223372036854775808":                   "does not fit in 64 bits",
		"RETURN ‸012":                                   "drop the leading zero",
		"RETURN x ORDER BY x DESC ‸NULLS LAST":          "ORDER BY x IS NULL, x DESC to put them last",
		"RETURN 1; ‸RETURN 2":                           "only one statement",
		"RETURN 1 ‸MATCH (n)":                           "RETURN must be the last clause",
		"MATCH (a)-[*1..‸$n]-(b) RETURN a":              "cannot be a parameter",
		"MATCH (a)-[:A:‸B]-(b) RETURN a":                "write :A|B",
		"MATCH SHORTEST ‸0 (a)--+(b) RETURN a":          "positive integer",
		"MATCH ‸((a))+ RETURN a":                        "at least one relationship",
		"MATCH ((a)‸-->+(b))+ RETURN a":                 "another quantifier",
		"MATCH (‸p = (a)-->(b)) RETURN a":               "subpath variable",
		"MATCH ANY (‸p = (a)-->(b))+ RETURN a":          "subpath variable",
		"MATCH (a)-->‸((b)-->(c))+ RETURN a":            "needs a node",
		"MATCH REPEATABLE ELEMENTS (a)‸--+(b) RETURN a": "upper bound",
		"MATCH ‸DIFFERENT RELATIONSHIPS shortestPath((a)-[*]-(b)) RETURN a": "match mode",
		"MATCH ‸shortestPath((a)) RETURN a":                                 "exactly one relationship",
		"MATCH (n) ‸SET n.x = 1":                                            "SET would write",
		"CALL { ‸CREATE (n) } RETURN 1":                                     "CREATE would write",
		"MATCH (n) ‸detach delete n RETURN 1 ":                              "DETACH would write",
	} {
		_, err := Parse(strings.Replace(marked, "‸", "", 1))
		kind := errs.Syntax
		if strings.HasSuffix(expected, "would write") {
			kind = errs.ReadOnly
		}
		e, ok := errors.AsType[*errs.Error](err)
		if !ok || e.Kind != kind || int(e.Pos) != strings.Index(marked, "‸")+1 || !strings.Contains(e.Message, expected) {
			t.Errorf("%s: got %#v, expected %q", marked, err, expected)
		}
	}
}

func TestLimits(t *testing.T) {
	repeat := strings.Repeat
	nest := func(open, closer string, n int) string { return "RETURN " + repeat(open, n) + "1" + repeat(closer, n) }
	for name, text := range map[string]string{
		"ORs": "RETURN x" + repeat(" OR x = 1", 100_000), "sum": "RETURN 1" + repeat(" + 1", 10_000),
		"list":        "RETURN [0" + repeat(",1", 400_000) + "]",
		"parentheses": nest("(", ")", 400), "pattern": "MATCH ()" + repeat("--()", MaxElements-1) + " RETURN 1",
	} {
		if _, err := Parse(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, text := range map[string]string{
		"bytes": repeat(" ", MaxBytes+1), "tokens": repeat("1 ", MaxTokens+1),
		"parentheses": nest("(", ")", 1e5), "lists": nest("[", "]", 1e5),
		"NOTs": nest("NOT ", "", 1e5), "signs": nest("- ", "", 1e5), "CASEs": nest("CASE WHEN ", " THEN 1 END", 1e4),
		"subqueries": nest("EXISTS { RETURN ", "}", 1e4), "labels": "MATCH (:" + repeat("!", 1e5) + "A) RETURN 1",
		"sum": nest("", " + 1", 1e5), "properties": "RETURN x" + repeat(".a", 1e5), "comparisons": nest("", " < 1", 1e5),
		"deep subqueries": nest("COUNT { RETURN ", repeat(" + 1", 5000)+"}", 5), "clauses": repeat("WITH 1 AS x ", 1e4) + "RETURN x",
		"pattern": "MATCH ()" + repeat("--()", MaxElements) + " RETURN 1", "columns": "RETURN 1" + repeat(", 1", MaxColumns),
	} {
		if _, err := Parse(text); !errors.Is(err, errs.Limit) {
			t.Errorf("%s: got %v, expected a limit error", name, err)
		}
	}
}

func TestSame(t *testing.T) {
	for pair, expected := range map[[2]string]bool{
		{"SUM( (a.x) )", "sum(a.x)"}: true, {"1", "1.0"}: false, {"count(DISTINCT a)", "count(a)"}: false, {"{a: 1}", "{b: 1}"}: false,
		{"n:A", "n:B"}: false, {"$a + $b", "$a + $a"}: false, {"a < b < c", "a<b<c"}: true, {"a < b < c", "a < b <= c"}: false,
	} {
		both := parseExpr(t, "["+pair[0]+", "+pair[1]+"]").Args
		if got := Same(both[0], both[1]); got != expected {
			t.Errorf("Same(%s, %s) = %t", pair[0], pair[1], got)
		}
	}
}

func TestSplit(t *testing.T) {
	for script, expected := range map[string][]string{
		"RETURN ';'; ; RETURN `;` /* ; */; // ;": {"RETURN ';'", "RETURN `;` /* ; */", ""},
		"RETURN 1; RETURN 'a;":                   {"RETURN 1", "RETURN 'a;"},
		"RETURN # ; /* ;":                        {"RETURN #", "/* ;"},
	} {
		statements, rest := Split(script)
		if got := append(statements, rest); !slices.Equal(got, expected) || IsComplete(script) != (rest == "") {
			t.Errorf("Split(%q) = %q, expected %q", script, got, expected)
		}
	}
}

const typicalQuery = `MATCH (p:Person {id: $id})-[:KNOWS*1..2]-(friend:Person)<-[:HAS_CREATOR]-(m:Message)
WHERE m.creationDate < $before AND NOT friend = p
RETURN friend.id AS id, coalesce(m.content, m.imageFile) AS content, count(*) AS n ORDER BY n DESC, id LIMIT 20`

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse(typicalQuery); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(typicalQuery)
	f.Add(`MATCH p = ANY SHORTEST (a) ((x:A|!B)-[r WHERE r.x IS :: LIST<INT>]->(y)){1,2} (b) CALL (a) { RETURN 1 AS i UNION RETURN 2 AS i }
		RETURN [z IN l WHERE z:A | z {.*}], CASE a WHEN > 1 THEN '\u00e9' END, trim(BOTH 'x' FROM s),
		reduce(s = 0, x IN [(a)-->(c) | c] | s)`)
	f.Fuzz(func(t *testing.T, text string) {
		Split(text)
		_, err := Parse(text)
		if e, ok := errors.AsType[*errs.Error](err); err != nil && (!ok || int(e.Pos) > len(text)+1) {
			t.Errorf("%q returned %#v", text, err)
		}
	})
}
