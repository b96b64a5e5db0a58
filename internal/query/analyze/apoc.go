package analyze

import (
	"strings"

	"github.com/quivergraph/quiver/internal/base/suggest"
)

// apocAlternatives maps unsupported APOC names and namespaces, in lower case and without "apoc.", to plain Cypher.
var apocAlternatives = map[string]string{
	"agg.first": "collect(x)[0]", "agg.last": "collect(x)[-1]", "agg.median": "percentileCont(x, 0.5)",
	"agg.percentiles": "percentileCont()", "agg.slice": "collect(x)[from..to]", "agg.statistics": "min(), max(), avg() and stDev()",
	"algo.dijkstra": "shortestPath() or gds.shortestPath.dijkstra.stream", "algo.allsimplepaths": "MATCH p = (a)-[*..n]-(b)",
	"any.properties": "properties(x)", "case": "WHEN ... THEN ... ELSE", "when": "WHEN ... THEN ... ELSE",
	"coll.containsall": "all(x IN items WHERE x IN list)", "coll.disjunction": "apoc.coll.subtract() in both directions",
	"coll.insert": "coll.insert()", "coll.occurrences": "size([x IN list WHERE x = item])", "coll.remove": "coll.remove()",
	"coll.removeall": "[x IN list WHERE NOT x IN items]", "coll.reverse": "reverse(list)",
	"coll.sortnodes": "COLLECT { UNWIND nodes AS n RETURN n ORDER BY n.key }", "coll.unionall": "first + second",
	"coll.zip": "[i IN range(0, size(a) - 1) | [a[i], b[i]]]", "convert": "toInteger(), toFloat(), toString() or toBoolean()",
	"create.uuid": "randomUUID()", "cypher": "a CALL { } subquery", "date": "date(), datetime() and duration()",
	"date.currenttimestamp": "timestamp()", "label.exists": "n:$(label)", "map": "a map projection such as m {.a, b: 1}",
	"map.get": "coalesce(map[key], default)", "map.values": "[key IN keys | map[key]]", "math.round": "round(x, precision)",
	"meta.cypher.type": "valueType(x)", "neighbors": "MATCH (n)-[*1..k]-(m) RETURN DISTINCT m", "node.labels": "labels(n)",
	"node.relationship.exists": "EXISTS { (n)-[:TYPE]-() }",
	"node.relationship.types":  "COLLECT { MATCH (n)-[r]-() RETURN DISTINCT type(r) }",
	"nodes.connected":          "EXISTS { (a)--(b) }", "rel.type": "type(r)", "temporal": "toString() and fields such as x.year",
	"text.indexof": "CONTAINS, or size(split(text, part)[0])", "text.regreplace": "apoc.text.replace()",
}

// explainUnsupportedApoc returns the suffix of the error for an unknown name, or "" if that is not in APOC's namespace.
func explainUnsupportedApoc(name string, supportedNames []string) string {
	rest, isApoc := strings.CutPrefix(strings.ToLower(name), "apoc.")
	if !isApoc {
		return ""
	}
	const prefix = "; Quiver supports only part of APOC"
	if hint := suggest.Hint(name, supportedNames); hint != "" && apocAlternatives[rest] == "" {
		return prefix + hint
	}
	namespace, _, _ := strings.Cut(rest, ".")
	for _, key := range [...]string{rest, namespace} {
		if alternative := apocAlternatives[key]; alternative != "" {
			return prefix + "; use " + alternative
		}
	}
	return prefix + ", which SHOW FUNCTIONS and SHOW PROCEDURES list"
}
