package procedure

import (
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
)

func init() {
	Register(
		newNameLister("db.labels", "label", "Every label.", (*graph.Snapshot).Labels),
		newNameLister("db.propertyKeys", "propertyKey", "Every property's name.", (*graph.Snapshot).PropertyKeys),
		newNameLister("db.relationshipTypes", "relationshipType", "Every relationship type.", (*graph.Snapshot).RelTypes),
	)
}

// newNameLister returns a procedure that emits the result of listNames in one column.
func newNameLister(name, column, doc string, listNames func(*graph.Snapshot) []string) *Procedure {
	return &Procedure{
		Name: name, Doc: doc, Columns: []Column{{column, value.Of(value.String)}},
		EstimateRows: func(g *graph.Snapshot) float64 { return float64(len(listNames(g))) },
		Run: func(c *Call) error {
			for _, name := range listNames(c.Graph) {
				if err := c.EmitRow(value.OfString(name)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
