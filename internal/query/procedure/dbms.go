package procedure

import "github.com/quivergraph/quiver/internal/types/value"

// What Neo4j's clients are told about the server, from which they choose the syntax to send.
const (
	neo4jVersion = "5.26.0"
	databaseName = "neo4j"
	userName     = "neo4j"
)

func init() {
	Register(
		newRecordLister("db.ping", "One row, which shows that the engine answers.", "success BOOLEAN",
			returnRecords(record{"success": value.OfBool(true)})),
		newRecordLister("dbms.components", "The version of Neo4j whose language Quiver follows, for its clients.",
			"name STRING, versions LIST<STRING>, edition STRING",
			returnRecords(record{"name": value.OfString("Neo4j Kernel"), "versions": boxStrings(neo4jVersion),
				"edition": value.OfString("community")})),
		newRecordLister("dbms.showCurrentUser", "The one user that Neo4j's clients see.",
			"username STRING, roles LIST<STRING>, flags LIST<STRING>",
			returnRecords(record{"username": value.OfString(userName), "flags": boxStrings()})),
		newRecordLister("dbms.clientConfig", "No rows: Quiver has no settings for Neo4j Browser.",
			"name STRING, description STRING, value STRING",
			returnRecords()),
	)
}
