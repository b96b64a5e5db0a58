package httpapi

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/types/value"
)

const point2DFormat, point3DFormat = "SRID=%d;POINT (%g %g)", "SRID=%d;POINT Z (%g %g %g)"

// valueEncoder writes values in the Query API's plain JSON, or in its typed JSON, where each is {"$type": ..., "_value": ...}.
type valueEncoder struct {
	buffer  []byte
	isTyped bool
}

func (e *valueEncoder) appendText(text string) { e.buffer = append(e.buffer, text...) }

// appendPlain appends a scalar or a list of strings, with no type.
func (e *valueEncoder) appendPlain(v any) {
	e.buffer, _ = quiver.AppendJSON(e.buffer, v) // it accepts every type in a result
}

// getTypeName returns the name of v's type in typed JSON. Decimal is an addition to Neo4j's names.
func getTypeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "Null"
	case bool:
		return "Boolean"
	case int64:
		return "Integer"
	case float64:
		return "Float"
	case string:
		return "String"
	case []byte:
		return "Base64"
	case []any:
		return "List"
	case map[string]any:
		return "Map"
	case time.Time:
		if value.OfDateTime(v).ZoneName() != "" {
			return "ZonedDateTime"
		}
		return "OffsetDateTime"
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", v), "quiver.") // the engine's types have Neo4j's names
}

func (e *valueEncoder) appendValue(v any) {
	if e.isTyped {
		e.appendText(`{"$type":"` + getTypeName(v) + `","_value":`)
		defer e.appendText("}")
	}
	switch v := v.(type) {
	case []any:
		e.appendItems(v)
	case map[string]any:
		e.appendEntries(v)
	case quiver.Node:
		e.appendElement(v.Properties, elementField{"elementId", "_element_id", v.ElementID}, elementField{"labels", "_labels", v.Labels})
	case quiver.Relationship:
		e.appendElement(v.Properties, elementField{"elementId", "_element_id", v.ElementID}, elementField{"type", "_type", v.Type},
			elementField{"startNodeElementId", "_start_node_element_id", v.Start}, elementField{"endNodeElementId", "_end_node_element_id", v.End})
	case quiver.Path:
		elements := []any{v.Nodes[0]}
		for i, relationship := range v.Relationships {
			elements = append(elements, relationship, v.Nodes[i+1])
		}
		e.appendItems(elements)
	case quiver.Point: // in extended well-known text
		if value.PointData(v).Is3D() {
			e.appendPlain(fmt.Sprintf(point3DFormat, v.SRID, v.X, v.Y, v.Z))
		} else {
			e.appendPlain(fmt.Sprintf(point2DFormat, v.SRID, v.X, v.Y))
		}
	case int64, float64, quiver.Decimal:
		start := len(e.buffer)
		// Typed numbers are strings, so that no JSON parser rounds them. NaN and the infinities are strings already.
		if e.appendPlain(v); e.isTyped && e.buffer[start] != '"' {
			e.buffer = append(slices.Insert(e.buffer, start, '"'), '"')
		}
	default:
		e.appendPlain(v)
	}
}

func (e *valueEncoder) appendItems(items []any) {
	e.appendText("[")
	for i, item := range items {
		if i > 0 {
			e.appendText(",")
		}
		e.appendValue(item)
	}
	e.appendText("]")
}

func (e *valueEncoder) appendEntries(entries map[string]any) {
	e.appendText("{")
	for i, key := range slices.Sorted(maps.Keys(entries)) {
		if i > 0 {
			e.appendText(",")
		}
		e.appendPlain(key)
		e.appendText(":")
		e.appendValue(entries[key])
	}
	e.appendText("}")
}

// elementField is a structural field of a node or a relationship, with its key in each format.
type elementField struct {
	plainKey, typedKey string
	value              any
}

func (e *valueEncoder) appendKey(field elementField) {
	if e.isTyped {
		e.appendText(`"` + field.typedKey + `":`)
	} else {
		e.appendText(`"` + field.plainKey + `":`)
	}
}

func (e *valueEncoder) appendElement(properties map[string]any, fields ...elementField) {
	e.appendText("{")
	for _, field := range fields {
		e.appendKey(field)
		e.appendPlain(field.value)
		e.appendText(",")
	}
	e.appendKey(elementField{plainKey: "properties", typedKey: "_properties"})
	e.appendEntries(properties)
	e.appendText("}")
}
