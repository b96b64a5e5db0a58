package function

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/jsonenc"
	"github.com/quivergraph/quiver/internal/types/value"
)

func buildApocMapFuncs() []*Func {
	return []*Func{
		{
			Signature: "apoc.map.merge(first: MAP | NODE | RELATIONSHIP, second: MAP | NODE | RELATIONSHIP): MAP", acceptsNull: true,
			Doc: "The entries of both, of which the second's win. A null map is empty.",
			row: func(c *call) value.Value {
				entries := c.getEntriesArg(0)
				maps.Copy(entries, c.getEntriesArg(1))
				return c.buildMap(entries)
			},
		},
		{
			Signature: "apoc.map.fromPairs(pairs: LIST<LIST>): MAP", Doc: "The map of [key, value] pairs. A null list is empty.",
			acceptsNull: true, row: buildMapFromPairs,
		},
		{
			Signature: "apoc.map.setKey(map: MAP | NODE | RELATIONSHIP, key: STRING, value: ANY): MAP", acceptsNull: true,
			Doc: "The map with an entry added or replaced.",
			row: func(c *call) value.Value {
				if c.args[0].IsNull() || c.args[1].IsNull() {
					return c.returnNull()
				}
				entries := c.getEntriesArg(0)
				entries[c.args[1].Str()] = c.args[2]
				return c.buildMap(entries)
			},
		},
		{Signature: "apoc.map.removeKey(map: MAP | NODE | RELATIONSHIP, key: STRING): MAP", Doc: "The map without a key.", row: removeKeys},
		{
			Signature: "apoc.map.removeKeys(map: MAP | NODE | RELATIONSHIP, keys: LIST<STRING>): MAP", Doc: "The map without the keys.",
			row: removeKeys,
		},
		{
			Signature:   "apoc.convert.toJson(x: ANY): STRING",
			Doc:         "x as JSON, with sorted keys. Nodes and relationships have APOC's fields.",
			acceptsNull: true,
			row:         func(c *call) value.Value { return value.OfString(c.copyToArena(c.appendJSON(c.bytes[:0], c.args[0]))) },
		},
		newJSONParser("apoc.convert.fromJsonMap(json: STRING): MAP", "The map of a JSON object.", value.Map),
		newJSONParser("apoc.convert.fromJsonList(json: STRING): LIST<ANY>", "The list of a JSON array.", value.List),
	}
}

const mapEntryBytes = 96

// getEntriesArg returns a copy of the entries or properties of argument i, which may be null.
func (c *call) getEntriesArg(i int) map[string]value.Value {
	entries, m := map[string]value.Value{}, c.args[i]
	if m.Kind() == value.Node || m.Kind() == value.Rel {
		m = c.unwrapResult(c.env.Graph.Properties(m))
	}
	if m.Kind() == value.Map && c.reserve(mapEntryBytes*int64(m.Len())) {
		keys, values := m.Entries()
		for i, key := range keys {
			entries[key] = values[i]
		}
	}
	return entries
}

func (c *call) buildMap(entries map[string]value.Value) value.Value {
	keys := slices.Sorted(maps.Keys(entries))
	values := make([]value.Value, len(keys))
	for i, key := range keys {
		values[i] = entries[key]
	}
	return c.checkNesting(value.OfMap(keys, values))
}

func buildMapFromPairs(c *call) value.Value {
	entries := map[string]value.Value{}
	for i := 0; i < c.args[0].Len() && c.reserve(mapEntryBytes); i++ {
		pair := c.args[0].At(i)
		if pair.Kind() != value.List || pair.Len() == 0 || pair.At(0).Kind() != value.String {
			return c.fail(errs.Type, "item %d is not a list that starts with a string key", i)
		}
		entries[pair.At(0).Str()] = c.unwrapResult(value.Item(pair, value.OfInt(1)))
	}
	return c.buildMap(entries)
}

func removeKeys(c *call) value.Value {
	entries, keys := c.getEntriesArg(0), c.args[1]
	if keys.Kind() == value.String {
		delete(entries, keys.Str())
	} else if c.checkItemKinds(keys, 1<<value.String, "strings") {
		for i := range keys.Len() {
			delete(entries, keys.At(i).Str())
		}
	}
	return c.buildMap(entries)
}

func (c *call) appendJSON(text []byte, v value.Value) []byte {
	start := len(text)
	switch v.Kind() {
	case value.Null, value.Bool, value.Int, value.Decimal:
		text = v.AppendText(text)
	case value.Float:
		text = jsonenc.AppendFloat(text, v.Float())
	case value.Bytes:
		text = jsonenc.AppendString(text, base64.StdEncoding.EncodeToString(v.Bytes()))
	case value.List, value.Map:
		return c.appendJSONContainer(text, v)
	case value.Node, value.Rel, value.Path, value.Point:
		return c.appendJSON(text, c.describeAsJSON(v))
	default:
		text = jsonenc.AppendString(text, v.Text())
	}
	c.reserve(int64(len(text) - start))
	return text
}

func (c *call) appendJSONContainer(text []byte, v value.Value) []byte {
	brackets, items := "[]", v
	var keys []string
	if v.Kind() == value.Map {
		var values []value.Value
		keys, values = v.Entries()
		brackets, items = "{}", value.OfList(values)
	}
	text = c.appendText(text, brackets[:1])
	for i := 0; i < items.Len() && c.err == nil; i++ {
		if i > 0 {
			text = append(text, ',')
		}
		if keys != nil {
			text = append(c.appendJSON(text, value.OfString(keys[i])), ':')
		}
		text = c.appendJSON(text, items.At(i))
	}
	return append(text, brackets[1])
}

// describeAsJSON returns the map or list that represents a graph element or a point in APOC's JSON.
func (c *call) describeAsJSON(v value.Value) value.Value {
	fields := map[string]value.Value{}
	switch v.Kind() {
	case value.Path:
		nodes, rels := v.Path()
		return c.buildList(len(nodes)+len(rels), func(i int) value.Value {
			if i%2 == 0 {
				return value.OfNode(nodes[i/2])
			}
			return value.OfRel(rels[i/2])
		})
	case value.Point:
		names := []string{"crs", "x", "y", "z"}
		if v.Point().IsGeographic() {
			names = []string{"crs", "longitude", "latitude", "height"}
		}
		for _, name := range names {
			fields[name], _ = value.Component(v, name) // the third coordinate is null in two dimensions
		}
		return c.buildMap(fields)
	case value.Node:
		labels, err := c.env.Graph.Labels(v.Node())
		fields["type"], fields["labels"] = value.OfString("node"), c.unwrapResult(boxList(c, labels, value.OfString), err)
	default:
		from, to, err := c.env.Graph.Ends(v.Rel())
		if !c.checkError(err) {
			return value.Value{}
		}
		fields["type"], fields["label"] = value.OfString("relationship"), value.OfString(c.env.Graph.RelType(v.Rel()))
		fields["start"], fields["end"] = value.OfNode(from), value.OfNode(to)
	}
	fields["id"], fields["properties"] = value.OfString(strconv.FormatInt(v.Int(), 10)), c.unwrapResult(c.env.Graph.Properties(v))
	return c.buildMap(fields)
}

func newJSONParser(signature, doc string, kind value.Kind) *Func {
	const bytesPerInputByte = 64 // an upper bound for the decoded tree and its values
	return &Func{Signature: signature, Doc: doc, row: func(c *call) value.Value {
		text := c.args[0].Str()
		if !c.reserve(bytesPerInputByte * int64(len(text))) {
			return c.returnNull()
		}
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var tree any
		if err := decoder.Decode(&tree); err != nil {
			return c.fail(errs.Argument, "invalid JSON: %s", err.Error())
		}
		if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
			return c.fail(errs.Argument, "invalid JSON: text follows the value at byte %d", decoder.InputOffset())
		}
		v := c.checkNesting(c.boxJSON(tree))
		if v.Kind() != kind && !v.IsNull() {
			return c.fail(errs.Argument, "the JSON is a %s, not a %s", v.Kind(), kind)
		}
		return v
	}}
}

func (c *call) boxJSON(tree any) value.Value {
	switch tree := tree.(type) {
	case bool:
		return value.OfBool(tree)
	case string:
		return value.OfString(tree)
	case json.Number:
		if i, err := tree.Int64(); err == nil {
			return value.OfInt(i)
		}
		f, err := tree.Float64()
		if err != nil {
			return c.fail(errs.Argument, "the JSON number %.40s is out of range", tree)
		}
		return value.OfFloat(f)
	case []any:
		return c.buildList(len(tree), func(i int) value.Value { return c.boxJSON(tree[i]) })
	case map[string]any:
		entries := make(map[string]value.Value, len(tree))
		for key, item := range tree {
			entries[key] = c.boxJSON(item)
		}
		return c.buildMap(entries)
	}
	return value.Value{}
}
