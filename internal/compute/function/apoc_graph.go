package function

import (
	"strings"

	"github.com/quivergraph/quiver/internal/types/value"
)

func buildApocGraphFuncs() []*Func {
	return []*Func{
		newDegreeFunc("apoc.node.degree", "The number of the node's relationships that pass a filter such as 'KNOWS>|<LIKES'.", true, true),
		newDegreeFunc("apoc.node.degree.in", "The number of incoming relationships, optionally of one type.", false, true),
		newDegreeFunc("apoc.node.degree.out", "The number of outgoing relationships, optionally of one type.", true, false),
		{
			Signature: "apoc.any.property(x: NODE | RELATIONSHIP | MAP, key: STRING): ANY", Doc: "x[key].", Infallible: true,
			row: func(c *call) value.Value {
				if c.args[0].Kind() == value.Map {
					return c.args[0].Get(c.args[1].Str())
				}
				return c.unwrapResult(c.env.Graph.Property(c.args[0], c.args[1].Str()))
			},
		},
	}
}

func newDegreeFunc(name, doc string, countsOutgoing, countsIncoming bool) *Func {
	return &Func{
		Signature: name + "(node: NODE, types?: STRING): INTEGER", Doc: doc, Infallible: true,
		row: func(c *call) value.Value {
			filter := c.getOptionalArg(1).Str()
			degree, err := c.env.Graph.Degree(c.args[0].Node(), func(relType string, isIncoming bool) bool {
				return (isIncoming && countsIncoming || !isIncoming && countsOutgoing) &&
					MatchRelationshipFilter(filter, relType, isIncoming)
			})
			return c.unwrapResult(value.OfInt(degree), err)
		},
	}
}

// MatchRelationshipFilter reports whether a type and direction pass a filter in APOC's syntax: alternatives separated by |,
// each with an optional type, and < for incoming or > for outgoing.
func MatchRelationshipFilter(filter, relType string, isIncoming bool) bool {
	for alternative := range strings.SplitSeq(filter, "|") {
		name, onlyIncoming := strings.Trim(alternative, " <>:`"), strings.Contains(alternative, "<")
		onlyOutgoing := !onlyIncoming && strings.Contains(alternative, ">")
		if (name == "" || name == relType) && (isIncoming && !onlyOutgoing || !isIncoming && !onlyIncoming) {
			return true
		}
	}
	return false
}
