package syntax

// Limits on a statement. They bound the memory and stack depth of every later stage.
const (
	MaxBytes    = 8 << 20   // length of the query text
	MaxTokens   = 1_000_000 // names, literals and symbols
	MaxNesting  = 500       // depth of nested brackets, CASE expressions and prefix operators
	MaxHeight   = 20_000    // height of an expression tree, as in a + b + c; a chain of AND or OR is one level
	MaxClauses  = 2_000     // including subqueries; a pattern in an expression counts as one
	MaxElements = 250       // node patterns in one MATCH, and so relationships too
	MaxColumns  = 2_000     // items in one WITH or RETURN
)
