package delta

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/format/segment"
)

var primitiveTypes = map[string]arrow.DataType{
	"string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary, "boolean": arrow.FixedWidthTypes.Boolean,
	"byte": arrow.PrimitiveTypes.Int8, "short": arrow.PrimitiveTypes.Int16, "integer": arrow.PrimitiveTypes.Int32,
	"long": arrow.PrimitiveTypes.Int64, "float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"date": arrow.FixedWidthTypes.Date32, "timestamp": arrow.FixedWidthTypes.Timestamp_us,
	"timestamp_ntz": &arrow.TimestampType{Unit: arrow.Microsecond}, "void": arrow.Null, "variant": arrowext.Type,
}

type schemaField struct {
	Name     string
	Type     json.RawMessage
	Metadata struct {
		ID           int32  `json:"delta.columnMapping.id"`
		PhysicalName string `json:"delta.columnMapping.physicalName"`
	}
}

// parseSchema returns the columns of a schemaString. mappingMode is the table property delta.columnMapping.mode.
func parseSchema(text, mappingMode string) ([]lakehouse.Field, error) {
	if mappingMode != "" && mappingMode != "none" && mappingMode != "name" && mappingMode != "id" {
		return nil, segment.NewUnsupportedError("it uses the column mapping mode %q", mappingMode)
	}
	root, err := parseField(schemaField{Type: json.RawMessage(text)}, mappingMode, 0)
	if err == nil && root.Type.ID() != arrow.STRUCT {
		err = fmt.Errorf("its schema is %s, not a struct", root.Type)
	}
	return root.Children, err
}

func parseField(f schemaField, mappingMode string, depth int) (field lakehouse.Field, err error) {
	field = lakehouse.Field{Name: f.Name, StoredNames: []string{f.Name}}
	if mappingMode == "name" || mappingMode == "id" {
		field.StoredNames[0] = cmp.Or(f.Metadata.PhysicalName, f.Name)
	}
	if mappingMode == "id" {
		field.ID = f.Metadata.ID
	}
	var name string
	if json.Unmarshal(f.Type, &name) == nil {
		field.Type, err = lakehouse.ParsePrimitiveType(name, primitiveTypes)
		return field, err
	}
	var nested struct {
		Type                            string
		Fields                          []schemaField
		ElementType, KeyType, ValueType json.RawMessage
	}
	if err := json.Unmarshal(f.Type, &nested); err != nil {
		return field, fmt.Errorf("its schema is malformed: %w", err)
	}
	switch {
	case depth > lakehouse.MaxDepth:
		return field, segment.NewUnsupportedError("its schema nests more than %d levels deep", lakehouse.MaxDepth)
	case nested.Type == "array":
		nested.Type, nested.Fields = "list", []schemaField{{Type: nested.ElementType}}
	case nested.Type == "map":
		nested.Fields = []schemaField{{Type: nested.KeyType}, {Type: nested.ValueType}}
	case nested.Type != "struct":
		return field, segment.NewUnsupportedError("its schema has the unknown type %q", nested.Type)
	}
	children := make([]lakehouse.Field, len(nested.Fields))
	for i, child := range nested.Fields {
		if children[i], err = parseField(child, mappingMode, depth+1); err != nil {
			return field, err
		}
	}
	field.SetNestedType(nested.Type, children)
	return field, nil
}
