package shell

import (
	"strings"
	"testing"

	"github.com/quivergraph/quiver"
)

func TestComplete(t *testing.T) {
	newElement := func(name string, properties ...string) (e quiver.ElementSchema) {
		for _, property := range properties {
			e.Properties = append(e.Properties, quiver.Property{Name: property})
		}
		e.Name = name
		return e
	}
	s := Session{Params: quiver.Params{"who": 1}, schema: quiver.Schema{
		Labels: []quiver.ElementSchema{
			newElement("City", "name", "zip code"), newElement("Person", "name", "age"), newElement("\x1b[2J"),
		},
		Types:        []quiver.ElementSchema{newElement("KNOWS", "since"), newElement("LIVES_IN")},
		PropertyKeys: []string{"age", "name", "since", "zip code"},
	}}
	// § is the cursor, if it is not at the end.
	for text, expected := range map[string]string{
		"MATCH (p:":                          "City Person",
		"MATCH (p:City|p":                    "Person",
		"MATCH (p) WHERE p:C":                "City",
		"MATCH (p)-[:":                       "KNOWS LIVES_IN",
		"MATCH (p)<-[r:KNOWS|l":              "LIVES_IN",
		"RETURN [(p)-->(c:":                  "City Person",
		"MATCH (p:Person) RETURN p.":         "name age",
		"MATCH ()-[k:KNOWS]->() RETURN k.":   "since",
		"MATCH (p) RETURN p.":                "age name since `zip code`",
		"RETURN c.§ // (c:City)":             "name `zip code`",
		"MATCH (c:City) RETURN c.`zip c":     "`zip code`",
		"MATCH (p:Person {name: ')', ":       "name age",
		"MATCH (p:Person {name: toUpp":       "toUpper(",
		"MATCH (p) WHERE EXISTS { MAT":       "MATCH",
		"MATCH (somebody:Person) RETURN som": "somebody",
		"RETURN date.trun":                   "truncate(",
		"RETURN $":                           "who",
		`RETURN 'it\'s (p:`:                  "",
		"RETURN 1 // (p:":                    "",
		"CALL db.lab":                        "db.labels(",
		"WITH 1 AS x call DB.schema.":        "db.schema.nodeTypeProperties( db.schema.relTypeProperties( db.schema.visualization(",
		"CALL { MAT":                         "MATCH",
		"RETURN 'CALL db.":                   "",
		"CALL db.labels() YIELD ":            "label",

		"CALL db.ping() YIELD success CALL dbms.components() YIELD name AS n, v": "versions",

		"CALL db.labels() YIELD label RETU": "RETURN",
		":format v":                         "vertical",
		":re":                               ":refresh",
		":schema m":                         "mermaid",
	} {
		before, after, _ := strings.Cut(text, "§")
		if _, got := s.findCompletions(before, before+after); strings.Join(got, " ") != expected {
			t.Errorf("%s returned %q", text, got)
		}
	}
}
