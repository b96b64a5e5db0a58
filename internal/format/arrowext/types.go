// Package arrowext defines the Arrow extension types for the Cypher values that Arrow has no type for:
// values whose type varies by row, some temporals, and graph elements. docs/values.md specifies them.
package arrowext

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/types/value"
)

// The fields of nodes, relationships and paths, in their Arrow structs and in JSON.
const (
	FieldElementID     = "element_id"
	FieldLabels        = "labels"
	FieldType          = "type"
	FieldStart         = "start"
	FieldEnd           = "end"
	FieldProperties    = "properties"
	FieldNodes         = "nodes"
	FieldRelationships = "relationships"
)

const (
	namePrefix = "quiver."
	// nameKey is where a field carries its extension's name when its reader did not resolve the type.
	nameKey = "ARROW:extension:name"
)

// tags name the kinds that JSON lacks: after "$" in a tagged value, and after namePrefix as an extension type.
var tags = [...]string{
	value.Float: "float", value.Decimal: "decimal", value.Bytes: "bytes", value.Map: "map",
	value.Date: "date", value.LocalTime: "localtime", value.Time: "time", value.LocalDateTime: "localdatetime",
	value.DateTime: "datetime", value.Duration: "duration",
	value.Node: "node", value.Rel: "relationship", value.Path: "path", value.Point: "point", value.Any: "value",
}

// extensionKinds lists the kinds that have an extension type.
var extensionKinds = []value.Kind{
	value.Any, value.Time, value.LocalDateTime, value.DateTime, value.Duration, value.Node, value.Rel, value.Path,
}

// Type is the extension type "quiver.value": any value, as tagged JSON text.
var Type = NewExtensionType(value.Any, arrow.BinaryTypes.String)

func init() {
	for _, kind := range extensionKinds {
		// A name that is already registered belongs to another copy of this package, which is harmless: KindOf compares names.
		_ = arrow.RegisterExtensionType(&extension{arrow.ExtensionBase{Storage: arrow.BinaryTypes.String}, kind})
	}
}

// NewExtensionType returns the extension type of a kind: Any or a temporal over text, or a graph element over a struct.
func NewExtensionType(kind value.Kind, storage arrow.DataType) arrow.DataType {
	return &extension{arrow.ExtensionBase{Storage: storage}, kind}
}

// KindOf returns the kind that one of this package's types holds.
func KindOf(t arrow.DataType) (value.Kind, bool) {
	if e, ok := t.(arrow.ExtensionType); ok {
		return lookupKind(e.ExtensionName())
	}
	return value.Null, false
}

func lookupKind(name string) (value.Kind, bool) {
	for _, kind := range extensionKinds {
		if name == namePrefix+tags[kind] {
			return kind, true
		}
	}
	return value.Null, false
}

// getTextKind returns the kind of a field of one of the types that are stored as text.
func getTextKind(f arrow.Field) (value.Kind, bool) {
	storage := f.Type
	name, _ := f.Metadata.GetValue(nameKey)
	if e, ok := f.Type.(arrow.ExtensionType); ok {
		storage, name = e.StorageType(), e.ExtensionName()
	}
	if id := storage.ID(); id != arrow.STRING && id != arrow.LARGE_STRING && id != arrow.STRING_VIEW {
		return value.Null, false
	}
	return lookupKind(name)
}

// IsDynamicField reports whether the field holds values of Type, according to its type or its metadata.
func IsDynamicField(f arrow.Field) bool {
	kind, ok := getTextKind(f)
	return ok && kind == value.Any
}

// TemporalKind returns the kind of a field that holds temporals as ISO 8601 text, according to its type or its metadata.
func TemporalKind(f arrow.Field) (value.Kind, bool) {
	kind, ok := getTextKind(f)
	return kind, ok && kind >= value.Time && kind <= value.Duration
}

type extension struct {
	arrow.ExtensionBase
	kind value.Kind
}

// Array is an array of one of this package's types.
type Array struct{ array.ExtensionArrayBase }

func (e *extension) ArrayType() reflect.Type { return reflect.TypeFor[Array]() }
func (e *extension) ExtensionName() string   { return namePrefix + tags[e.kind] }
func (e *extension) Serialize() string       { return "" }
func (e *extension) String() string          { return "extension<" + e.ExtensionName() + ">" }

func (e *extension) Deserialize(storage arrow.DataType, _ string) (arrow.ExtensionType, error) {
	return &extension{arrow.ExtensionBase{Storage: storage}, e.kind}, nil
}

func (e *extension) ExtensionEquals(other arrow.ExtensionType) bool {
	return e == other || e.ExtensionName() == other.ExtensionName() && arrow.TypeEqual(e.Storage, other.StorageType())
}
