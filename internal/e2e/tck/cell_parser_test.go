package tck_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/types/value"
)

var cellToken = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|-?\.?\d[\d.]*(?:[eE][-+]?\d+)?|-Inf|\w+|\S`)

// cellParser reads the TCK's notation for values. It shares no code with the parser under test.
type cellParser struct {
	t         *testing.T
	tokens    []string
	nodeCount int
}

func parseCell(t *testing.T, text string) any {
	p := &cellParser{t: t, tokens: append(cellToken.FindAllString(text, -1), "")}
	v := p.parseValue()
	p.expect("")
	return v
}

func (p *cellParser) nextToken() string {
	if len(p.tokens) == 0 {
		p.t.Fatal("unexpected end of value")
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return token
}

func (p *cellParser) accept(token string) bool {
	found := p.tokens[0] == token
	if found {
		p.nextToken()
	}
	return found
}

func (p *cellParser) expect(token string) {
	if got := p.nextToken(); got != token {
		p.t.Fatalf("in a value: got %q, expected %q", got, token)
	}
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\n`, "\n", `\t`, "\t")

func (p *cellParser) parseValue() any {
	switch first := p.tokens[0]; {
	case first == "(":
		return p.parseNode()
	case first == "[" && p.tokens[1] == ":":
		return p.parseRelationship()
	case first == "{":
		return p.parseMap()
	case p.accept("<"):
		return p.parsePath()
	case p.accept("["):
		items := []any{}
		for !p.accept("]") {
			items = append(items, p.parseValue())
			p.accept(",")
		}
		return items
	}
	token := p.nextToken()
	switch {
	case token == "null":
		return nil
	case token == "true" || token == "false":
		return token == "true"
	case strings.HasPrefix(token, "'"):
		return unescaper.Replace(token[1 : len(token)-1])
	}
	if i, err := strconv.ParseInt(token, 10, 64); err == nil {
		return i
	}
	f, err := strconv.ParseFloat(token, 64)
	if err != nil {
		p.t.Fatal(err)
	}
	return f
}

func (p *cellParser) parseMap() map[string]any {
	entries := map[string]any{}
	if p.accept("{") {
		for !p.accept("}") {
			key := strings.Trim(p.nextToken(), "`")
			p.expect(":")
			entries[key] = p.parseValue()
			p.accept(",")
		}
	}
	return entries
}

func (p *cellParser) parseNode() (n quiver.Node) {
	p.expect("(")
	for p.accept(":") {
		n.Labels = append(n.Labels, p.nextToken())
	}
	p.nodeCount++
	n.ElementID, n.Properties = strconv.Itoa(p.nodeCount), p.parseMap()
	p.expect(")")
	return n
}

func (p *cellParser) parseRelationship() (r quiver.Relationship) {
	p.expect("[")
	p.expect(":")
	r.Type = p.nextToken()
	r.Properties = p.parseMap()
	p.expect("]")
	return r
}

func (p *cellParser) parsePath() quiver.Path {
	path := quiver.Path{Nodes: []quiver.Node{p.parseNode()}}
	for !p.accept(">") {
		backward := p.accept("<")
		p.expect("-")
		r := p.parseRelationship()
		p.expect("-")
		p.accept(">")
		path.Nodes = append(path.Nodes, p.parseNode())
		r.Start = path.Nodes[len(path.Nodes)-2].ElementID
		if backward {
			r.Start = path.Nodes[len(path.Nodes)-1].ElementID
		}
		path.Relationships = append(path.Relationships, r)
	}
	return path
}

// formatCell returns the same text for values that the TCK considers equal. It writes temporals as strings.
func formatCell(cell any, unorderedLists bool) string {
	var parts []string
	switch v := cell.(type) {
	case nil:
		return "null"
	case string:
		return strconv.Quote(v)
	case float64:
		if v == 0 {
			v = 0 // the TCK does not distinguish -0.0 from 0.0
		}
		return fmt.Sprint(v, "f")
	case time.Time:
		return strconv.Quote(value.OfDateTime(v).Text())
	case quiver.Date, quiver.LocalTime, quiver.Time, quiver.LocalDateTime, quiver.Duration:
		return strconv.Quote(fmt.Sprint(v))
	case []any:
		for _, item := range v {
			parts = append(parts, formatCell(item, unorderedLists))
		}
		if unorderedLists {
			slices.Sort(parts)
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, key+": "+formatCell(v[key], unorderedLists))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case quiver.Node:
		return "(" + strings.Join(slices.Sorted(slices.Values(v.Labels)), ":") + formatCell(v.Properties, unorderedLists) + ")"
	case quiver.Relationship:
		return "[:" + v.Type + formatCell(v.Properties, unorderedLists) + "]"
	case quiver.Path:
		text := formatCell(v.Nodes[0], unorderedLists)
		for i, r := range v.Relationships {
			arrow := "<-%s-%s"
			if r.Start == v.Nodes[i].ElementID {
				arrow = "-%s->%s"
			}
			text += fmt.Sprintf(arrow, formatCell(r, unorderedLists), formatCell(v.Nodes[i+1], unorderedLists))
		}
		return "<" + text + ">"
	}
	return fmt.Sprint(cell)
}
