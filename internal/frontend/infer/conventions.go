package infer

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// exportConvention maps the column names of a database's export to the roles of Neo4j's import header.
type exportConvention struct {
	roles map[string]string
	// labelDelimiter separates the labels of one node.
	labelDelimiter string
}

// exportConventions apply to a table that has all their columns. The first that applies is used.
var exportConventions = []exportConvention{
	{roles: map[string]string{"~from": "START_ID", "~to": "END_ID", "~label": "TYPE"}}, // Neptune
	{roles: map[string]string{"~from": "START_ID", "~to": "END_ID"}},
	{map[string]string{"~id": "ID", "~label": "LABEL"}, ";"},
	{roles: map[string]string{"~id": "ID"}},
	{map[string]string{"_id": "ID", "_labels": "LABEL", "_start": "START_ID", "_end": "END_ID", "_type": "TYPE"}, ":"}, // APOC
}

func findConvention(data *source.Table) exportConvention {
	for _, convention := range exportConventions {
		applies := true
		for name := range convention.roles {
			applies = applies && data.Column(name) != nil
		}
		if applies {
			return convention
		}
	}
	return exportConvention{}
}

// declareLabelList makes the label column a list if it has the convention's delimiter, and reports whether it did.
func (t *table) declareLabelList(convention exportConvention) bool {
	c, delimiter := t.labels, convention.labelDelimiter
	if c == nil || delimiter == "" || !t.isCSV || c.kind != value.String ||
		c.categories != nil && !strings.Contains(strings.Join(c.categories, ""), delimiter) {
		return false
	}
	if t.CSV.Types == nil {
		t.CSV.Types = map[string]string{}
	}
	t.CSV.Types[c.name], t.CSV.ListDelimiter = "string[]", delimiter
	return true
}

// konectComment starts the comments of a KONECT edge list.
const konectComment = "%"

// isKONECTFile reports whether base is the name of a KONECT edge list, out.NAME.
func isKONECTFile(base string) bool {
	return strings.HasPrefix(base, "out.") && !source.IsTablePath(base)
}

// findTriple returns the columns of a table of head, relation and tail. Without a header, they are recognized by their values:
// the middle column holds text that repeats, or that shares no value with the other two while they share some.
func (t *table) findTriple() (endpoints [2]*column, relation *column) {
	if len(t.columns) != 3 || len(t.columnNames) != 3 || !t.columns[0].hasGeneratedName() {
		return endpoints, nil
	}
	overlaps := func(a, b *column) bool { return computeContainment(a.sample, b.sample) > 0 }
	for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}} {
		head, middle, tail := t.columns[order[0]], t.columns[order[1]], t.columns[order[2]]
		isAttributes := strings.HasPrefix(middle.example, "{") // as NetworkX writes them
		if middle.kind == value.String && !isAttributes && overlaps(head, tail) && !overlaps(head, middle) &&
			len(middle.sample) < middle.sampledCount {
			return [2]*column{head, tail}, middle
		}
	}
	return endpoints, nil
}

// findTypeColumn returns the column that names the type of each row of a relationship table, or nil.
func (t *table) findTypeColumn() *column {
	if _, relation := t.findTriple(); relation != nil {
		return relation
	}
	if declared := t.findColumnByRole("TYPE"); declared != nil {
		return declared
	}
	for _, c := range t.columns {
		if name := c.words.removeWords("type"); c.kind == value.String && len(name) == 1 && (name.endsIn(words{"predicate", "relation", "rel"}) ||
			name.endsIn(edgeWords) && len(c.words) == 2) { // a column called only relationship often holds prose
			return c
		}
	}
	return nil
}

// findLabelColumn returns the column that names the label of the endpoint c, as start_vertex_type does for start_id, or nil.
func (c *column) findLabelColumn() *column {
	for _, other := range c.table.columns {
		name := other.words.dropStopWords()
		if other != c && other.kind == value.String && other.categories != nil && name.endsIn(labelWords) &&
			slices.Equal(name[:len(name)-1], c.words.dropStopWords().removeWords(idWords...)) && len(name) > 1 {
			return other
		}
	}
	return nil
}
