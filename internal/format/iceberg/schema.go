package iceberg

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/format/lakehouse"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

var primitiveTypes = map[string]arrow.DataType{
	"boolean": arrow.FixedWidthTypes.Boolean, "int": arrow.PrimitiveTypes.Int32, "long": arrow.PrimitiveTypes.Int64,
	"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"date": arrow.FixedWidthTypes.Date32, "time": arrow.FixedWidthTypes.Time64us,
	"timestamp": &arrow.TimestampType{Unit: arrow.Microsecond}, "timestamptz": arrow.FixedWidthTypes.Timestamp_us,
	"timestamp_ns": &arrow.TimestampType{Unit: arrow.Nanosecond}, "timestamptz_ns": arrow.FixedWidthTypes.Timestamp_ns,
	"string": arrow.BinaryTypes.String, "uuid": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary,
	"unknown": arrow.Null, "variant": arrowext.Type,
}

// binaryTypePrefixes start the names of the parameterized types that are read as bytes.
var binaryTypePrefixes = []string{"fixed[", "geometry", "geography"}

type structType struct {
	SchemaID int           `json:"schema-id"`
	Fields   []schemaField `json:"fields"`
}

type schemaField struct {
	ID             int32           `json:"id"`
	Name           string          `json:"name"`
	Type           json.RawMessage `json:"type"`
	InitialDefault json.RawMessage `json:"initial-default"`
}

// mappedField is an entry of the name mapping, which gives IDs to the columns of files that have none.
type mappedField struct {
	ID     int32         `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

// nameMapping holds the stored names of each field ID. It is nil if the table has no mapping.
type nameMapping map[int32][]string

func (m nameMapping) addFields(fields []mappedField) {
	for _, f := range fields {
		m[f.ID] = f.Names
		m.addFields(f.Fields)
	}
}

func (m *metadata) parseFields(fields []schemaField) ([]lakehouse.Field, error) {
	var mapping nameMapping
	if text := m.Properties["schema.name-mapping.default"]; text != "" {
		var mapped []mappedField
		if err := json.Unmarshal([]byte(text), &mapped); err != nil {
			return nil, fmt.Errorf("its name mapping is malformed: %w", err)
		}
		mapping = nameMapping{}
		mapping.addFields(mapped)
	}
	return mapping.parseFields(fields, 0)
}

func (m *metadata) getColumns(schemaID int) ([]lakehouse.Field, error) {
	index := slices.IndexFunc(m.Schemas, func(s structType) bool { return s.SchemaID == schemaID })
	if index < 0 {
		return nil, fmt.Errorf("its metadata lacks schema %d", schemaID)
	}
	return m.parseFields(m.Schemas[index].Fields)
}

// findColumns returns the latest definitions of the columns with the given IDs, which may since have been dropped.
func (m *metadata) findColumns(ids []int32) ([]lakehouse.Field, error) {
	fields := make([]schemaField, len(ids))
	for i, id := range ids {
		for _, schema := range m.Schemas {
			if index := slices.IndexFunc(schema.Fields, func(f schemaField) bool { return f.ID == id }); index >= 0 {
				fields[i] = schema.Fields[index]
			}
		}
		if fields[i].Type == nil {
			return nil, segment.NewUnsupportedError("it has equality deletes on field %d, which is not a top-level column", id)
		}
	}
	return m.parseFields(fields)
}

func (m nameMapping) parseFields(fields []schemaField, depth int) (parsed []lakehouse.Field, err error) {
	if depth > lakehouse.MaxDepth {
		return nil, segment.NewUnsupportedError("its schema nests more than %d levels deep", lakehouse.MaxDepth)
	}
	parsed = make([]lakehouse.Field, len(fields))
	for i, f := range fields {
		field := &parsed[i]
		if field.Name, field.ID, field.StoredNames = f.Name, f.ID, m[f.ID]; m == nil {
			field.StoredNames = []string{f.Name}
		}
		if err := m.parseType(field, f.Type, depth); err != nil {
			return nil, err
		}
		if field.Default, err = parseDefault(field, f.InitialDefault); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

// parseType sets the type and the children of field.
func (m nameMapping) parseType(field *lakehouse.Field, definition json.RawMessage, depth int) (err error) {
	var name string
	if json.Unmarshal(definition, &name) == nil {
		if slices.ContainsFunc(binaryTypePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			name = "binary"
		}
		field.Type, err = lakehouse.ParsePrimitiveType(name, primitiveTypes)
		return err
	}
	var nested struct {
		Type                string
		Fields              []schemaField
		Element, Key, Value json.RawMessage
	}
	if err := json.Unmarshal(definition, &nested); err != nil {
		return fmt.Errorf("the type of column %s is malformed: %w", field.Name, err)
	}
	switch nested.Type {
	case "struct":
	case "list":
		nested.Fields = []schemaField{{Type: nested.Element}}
	case "map":
		nested.Fields = []schemaField{{Type: nested.Key}, {Type: nested.Value}}
	default:
		return segment.NewUnsupportedError("its schema has the unknown type %q", nested.Type)
	}
	children, err := m.parseFields(nested.Fields, depth+1)
	if err == nil {
		field.SetNestedType(nested.Type, children)
	}
	return err
}

// parseDefault decodes the JSON serialization of a value of field.
func parseDefault(field *lakehouse.Field, encoded json.RawMessage) (v value.Value, err error) {
	if encoded == nil || string(encoded) == "null" {
		return v, nil
	}
	switch field.Type.ID() {
	case arrow.LIST:
		var encodedItems []json.RawMessage
		err = json.Unmarshal(encoded, &encodedItems)
		items := make([]value.Value, len(encodedItems))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = parseDefault(&field.Children[0], encodedItems[i])
		}
		return value.OfList(items), err
	case arrow.STRUCT:
		var byID map[string]json.RawMessage
		err = json.Unmarshal(encoded, &byID)
		entries := map[string]value.Value{}
		for _, child := range field.Children {
			entries[child.Name] = child.Default
			if encodedChild, found := byID[fmt.Sprint(child.ID)]; found {
				var childErr error
				entries[child.Name], childErr = parseDefault(&child, encodedChild)
				err = cmp.Or(err, childErr)
			}
		}
		return arrowext.BoxMap(entries), err
	}
	if v, err = field.ParseJSON(encoded); v.Kind() == value.Bytes {
		data, err := hex.DecodeString(v.Str())
		return value.OfBytes(data), err
	}
	return v, err
}
