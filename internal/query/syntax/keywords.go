package syntax

import (
	"slices"
	"strings"
)

// keywords lists the supported keywords. None is reserved: each may also be an identifier.
var keywords = strings.Fields(`ALL AND ANY AS ASC ASCENDING BY CALL CASE COLLECT CONTAINS COUNT DESC DESCENDING DISTINCT
	ELSE END ENDS EXISTS EXPLAIN FALSE FILTER FINISH IN IS LET LIMIT MATCH NEXT NONE NOT NULL OFFSET OPTIONAL OR ORDER PROFILE REDUCE RETURN
	SHORTEST SHOW SINGLE SKIP STARTS THEN TRUE TYPED UNION UNWIND WHEN WHERE WITH XOR YIELD`)

// labelKeywords are the keywords that are a label after IS.
var labelKeywords = strings.Fields("FILTER FINISH LET NEXT SHOW")

// writeKeywords begin the clauses that modify a graph.
var writeKeywords = strings.Fields("CREATE DELETE DETACH DROP FOREACH INSERT MERGE NODETACH REMOVE SET")

var contextualKeywords = strings.Fields("ALLSHORTESTPATHS SHORTESTPATH BOTH FROM LEADING TRAILING TRIM JOIN LOAD ON PATH PATHS USING " +
	"BINDINGS DIFFERENT ELEMENT ELEMENTS RELATIONSHIP RELATIONSHIPS REPEATABLE " +
	"CYPHER GROUP GROUPS NORMALIZED NFC NFD NFKC NFKD")

// unsupportedKeywordHints maps SQL keywords and unsupported Neo4j keywords to a hint for the error message.
var unsupportedKeywordHints = map[string]string{
	"SELECT":  "a query begins with MATCH and ends with RETURN",
	"GROUP":   "there is no GROUP BY: rows group by the items that contain no aggregate",
	"HAVING":  "aggregate in a WITH, and put a WHERE after it",
	"LIKE":    "use STARTS WITH, ENDS WITH, CONTAINS or =~",
	"ILIKE":   "use toLower() with CONTAINS, or =~ '(?i)...'",
	"BETWEEN": "write low <= x <= high",
	"NOT":     "NOT goes before the whole predicate, as in NOT x IN list",
	"NULLS": "nulls sort last under ASC and first under DESC; write ORDER BY x IS NULL, x DESC to put them last, " +
		"or ORDER BY x IS NOT NULL, x to put them first",
	"OVER": "there are no window functions; use collect() and UNWIND, or a CALL subquery",
	"USE":  "USE is not supported: an engine has one graph",
}

var symbols = strings.Fields("( ) [ ] { } , ; : . | & ! % * + - / ^ = < > <> != <= >= =~ .. :: || +=")

// tokenKeys holds the text of every keyword and symbol. A token refers to it by index; index 0 means neither.
var tokenKeys = slices.Concat([]string{""}, symbols, keywords, writeKeywords, contextualKeywords)

var keyIndex = func() map[string]uint8 {
	index := make(map[string]uint8, len(tokenKeys))
	for i, key := range tokenKeys {
		index[key] = uint8(i)
	}
	return index
}()

// Keywords returns the language's keywords, in upper case and sorted.
func Keywords() []string { return slices.Clone(keywords) }

// findKeywordKey returns the index of word in tokenKeys, ignoring case, or 0.
func findKeywordKey(word string) uint8 {
	var upper [len("ALLSHORTESTPATHS")]byte
	if len(word) < 2 || len(word) > len(upper) {
		return 0
	}
	for i := range len(word) {
		upper[i] = word[i] &^ ('a' - 'A')
	}
	return keyIndex[string(upper[:len(word)])]
}
