package arrowext

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/jsonenc"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Graph describes nodes and relationships.
type Graph interface {
	Labels(node uint32) ([]string, error)
	RelType(rel int64) string
	Ends(rel int64) (from, to uint32, err error)
	Properties(entity value.Value) (value.Value, error)
	ElementID(entity value.Value) (string, error)
}

// Encoder writes values as tagged JSON.
type Encoder struct {
	Text  []byte // what has been written
	Graph Graph  // nil if no value holds a node, a relationship or a path
	// OnGrowth, if set, is called for each additional megabyte of Text. An error from it stops the encoding.
	// Nested values can be shared, so the text can be exponentially larger than the value.
	OnGrowth func(bytes int64) error

	reportedBytes int
	err           error
}

// Reset empties Text and clears the error.
func (e *Encoder) Reset() { e.Text, e.reportedBytes, e.err = e.Text[:0], 0, nil }

// Encode appends v to Text.
func (e *Encoder) Encode(v value.Value) error {
	e.recordError(value.CheckNesting(v))
	e.writeValue(v)
	return e.err
}

// BuildArray returns an array of Type. The values hold no nodes, relationships or paths.
func BuildArray(values []value.Value) (arrow.Array, error) {
	texts := array.NewStringBuilder(memory.DefaultAllocator)
	var e Encoder
	for _, v := range values {
		if v.IsNull() {
			texts.AppendNull()
			continue
		}
		e.Reset()
		if err := e.Encode(v); err != nil {
			return nil, err
		}
		texts.BinaryBuilder.Append(e.Text)
	}
	return array.NewExtensionArrayWithStorage(Type.(arrow.ExtensionType), texts.NewArray()), nil
}

func (e *Encoder) recordError(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *Encoder) writeRaw(s string)    { e.Text = append(e.Text, s...) }
func (e *Encoder) writeString(s string) { e.Text = jsonenc.AppendString(e.Text, s) }

// writeKey writes what comes before an object's entry: a brace or a comma, and the name.
func (e *Encoder) writeKey(before, name string) {
	e.writeRaw(before)
	e.writeString(name)
	e.writeRaw(":")
}

func (e *Encoder) writeValue(v value.Value) {
	if unreportedBytes := len(e.Text) - e.reportedBytes; unreportedBytes > 1<<20 && e.OnGrowth != nil {
		e.reportedBytes += unreportedBytes
		e.recordError(e.OnGrowth(int64(unreportedBytes)))
	}
	if e.err != nil {
		return
	}
	switch kind := v.Kind(); {
	case kind == value.Null:
		e.writeRaw("null")
	case kind == value.Bool:
		e.Text = strconv.AppendBool(e.Text, v.Bool())
	case kind == value.Int:
		e.Text = strconv.AppendInt(e.Text, v.Int(), 10)
	case kind == value.Float && !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0):
		e.Text = jsonenc.AppendFloat(e.Text, v.Float())
	case kind == value.String:
		e.writeString(v.Str())
	case kind == value.List:
		e.writeList(v.Len(), func(i int) { e.writeValue(v.At(i)) })
	case kind == value.Map && !hasTagLikeKey(v):
		e.writeEntries(v)
	default:
		e.writeRaw(`{"$`)
		e.writeRaw(tags[kind])
		e.writeRaw(`":`)
		e.writeTagContent(v)
		e.writeRaw("}")
	}
}

func hasTagLikeKey(m value.Value) bool {
	keys, _ := m.Entries()
	return len(keys) == 1 && strings.HasPrefix(keys[0], "$")
}

// writeTagContent writes what follows a tag.
func (e *Encoder) writeTagContent(v value.Value) {
	switch v.Kind() {
	case value.Float:
		e.Text = jsonenc.AppendFloat(e.Text, v.Float())
	case value.Bytes:
		e.writeString(base64.StdEncoding.EncodeToString(v.Bytes()))
	case value.Map:
		e.writeEntries(v)
	case value.Point:
		e.writeEntries(v.Point().Map())
	case value.Node, value.Rel, value.Path:
		if e.Graph == nil {
			e.recordError(errs.New(errs.Type, "a %s cannot be stored as a property value", tags[v.Kind()]))
			return
		}
		e.writeElement(v)
	default:
		e.writeString(v.Text())
	}
}

func (e *Encoder) writeList(n int, item func(i int)) {
	e.writeRaw("[")
	for i := 0; i < n && e.err == nil; i++ {
		if i > 0 {
			e.writeRaw(",")
		}
		item(i)
	}
	e.writeRaw("]")
}

func (e *Encoder) writeEntries(m value.Value) {
	keys, values := m.Entries()
	e.writeRaw("{")
	before := ""
	for i, key := range keys {
		e.writeKey(before, key)
		e.writeValue(values[i])
		before = ","
	}
	e.writeRaw("}")
}

func (e *Encoder) writeElement(v value.Value) {
	if v.Kind() == value.Path {
		nodes, rels := v.Path()
		e.writeKey("{", FieldNodes)
		e.writeList(len(nodes), func(i int) { e.writeValue(value.OfNode(nodes[i])) })
		e.writeKey(",", FieldRelationships)
		e.writeList(len(rels), func(i int) { e.writeValue(value.OfRel(rels[i])) })
		e.writeRaw("}")
		return
	}
	e.writeElementID("{", FieldElementID, v)
	if v.Kind() == value.Node {
		labels, err := e.Graph.Labels(v.Node())
		e.recordError(err)
		e.writeKey(",", FieldLabels)
		e.writeList(len(labels), func(i int) { e.writeString(labels[i]) })
	} else {
		from, to, err := e.Graph.Ends(v.Rel())
		e.recordError(err)
		e.writeKey(",", FieldType)
		e.writeString(e.Graph.RelType(v.Rel()))
		e.writeElementID(",", FieldStart, value.OfNode(from))
		e.writeElementID(",", FieldEnd, value.OfNode(to))
	}
	properties, err := e.Graph.Properties(v)
	e.recordError(err)
	e.writeKey(",", FieldProperties)
	e.writeValue(properties)
	e.writeRaw("}")
}

func (e *Encoder) writeElementID(before, name string, v value.Value) {
	if e.err == nil {
		id, err := e.Graph.ElementID(v)
		e.recordError(err)
		e.writeKey(before, name)
		e.writeString(id)
	}
}
