// Package quiver is an embedded, read-only Cypher engine. It queries Parquet, Delta Lake, Iceberg, Lance, Arrow, CSV and
// JSON Lines tables in place, and returns Arrow batches or rows of Go values.
//
// A [Config] lists the node tables and the relationship tables. [Open] indexes them, and [Engine.Query]
// runs a query and streams its [Result]. Every error is an [*Error] of a kind that [errors.Is] can test.
package quiver
