package lance

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/datafile"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// fieldKind identifies how a field's values are stored.
type fieldKind uint8

const (
	kindPlain fieldKind = iota
	kindList
	kindStruct
	kindJSON
	kindBlob
	kindUnknown
)

// field is a node of a dataset's schema.
type field struct {
	arrow.Field
	id       int32
	logical  string
	kind     fieldKind
	children []*field

	depth             int            // 0 for a top-level field
	lists             int            // the number of enclosing lists
	minInListValidity byte           // the lowest validity byte of an entry that is inside all of those lists
	leaf              *datafile.Leaf // its column from format 2.1 on; for a struct, if it is packed
	legacy            *datafile.Leaf // its column in format 2.0
}

const (
	extensionKey = "ARROW:extension:name"
	// bfloat16 is the name of an extension type, and the logical type of a fixed-size list's items, which have no field metadata.
	bfloat16 = "lance.bfloat16"
)

// parseSchema turns the manifest's flat list of fields, parents first, into trees.
func parseSchema(manifest wire.Message) ([]*field, error) {
	var roots []*field
	byID := map[int32]*field{}
	for m := range manifest.Children(1) {
		f := &field{id: int32(m.Uint(3)), logical: m.Text(5)}
		f.Name, f.Nullable = m.Text(2), m.Uint(6) != 0
		metadata := map[string]string{}
		for entry := range m.Children(10) {
			metadata[entry.Text(1)] = entry.Text(2)
		}
		f.classify(metadata)
		parentID := int32(m.Uint(4))
		switch parent := byID[parentID]; {
		case f.id < 0 || byID[f.id] != nil || parentID != -1 && parent == nil:
			return nil, fmt.Errorf("the field %q has an invalid ID or parent ID", f.Name)
		case parent == nil:
			roots = append(roots, f)
		case parent.depth+1 >= datafile.MaxDepth:
			return nil, codec.UnsupportedError(fmt.Sprintf("fields that are nested more than %d levels deep", datafile.MaxDepth))
		default:
			f.depth, parent.children = parent.depth+1, append(parent.children, f)
		}
		byID[f.id] = f
	}
	for _, f := range roots {
		if err := f.resolve(nil); err != nil {
			return nil, err
		}
	}
	return roots, nil
}

// classify sets f.kind, and keeps the metadata that still applies to the decoded values.
func (f *field) classify(metadata map[string]string) {
	_, blob := metadata["lance-encoding:blob"]
	switch {
	case metadata[extensionKey] == "lance.blob.v2" && f.logical == "struct", blob && f.logical == "large_binary":
		f.kind = kindBlob
		return
	case f.logical == "json":
		f.kind = kindJSON
		return
	case f.logical == "struct":
		f.kind = kindStruct
	case slices.Contains([]string{"list", "list.struct", "large_list", "large_list.struct", "map"}, f.logical):
		f.kind = kindList
	}
	if len(metadata) > 0 {
		f.Metadata = arrow.MetadataFrom(metadata)
	}
}

// resolve computes the Arrow type and column descriptions of f and its children. parentPath is the Leaf.Path of f's parent.
func (f *field) resolve(parentPath []bool) error {
	for depth, isList := range parentPath {
		if isList {
			f.lists, f.minInListValidity = f.lists+1, datafile.EmptyAt(depth)+1
		}
	}
	path := append(slices.Clip(parentPath), f.kind == kindList)
	var shape codec.Shape
	var members []arrow.Field
	for _, child := range f.children {
		if err := child.resolve(path); err != nil {
			return err
		}
		members, shape.Fields = append(members, child.Field), append(shape.Fields, child.leaf.Shape)
	}
	switch f.kind {
	case kindStruct:
		f.Type = arrow.StructOf(members...)
	case kindList:
		if f.Type = makeListType(f); f.Type == nil {
			return fmt.Errorf("the %s %q has invalid child fields", f.logical, f.Name)
		}
		shape = codec.Shape{Width: 4}
	case kindJSON:
		f.Type, shape = arrow.BinaryTypes.String, codec.Shape{Variable: true}
	case kindBlob:
		if f.Type, shape = arrow.BinaryTypes.LargeBinary, datafile.BlobV1; f.logical == "struct" {
			shape = datafile.BlobV2
		}
		f.children = nil
	default:
		var err error
		if f.Type, shape, err = parseLeafType(f.logical); err != nil {
			// An unknown type fails only when its column is read, so that the rest of the table stays usable.
			f.kind, f.Type, shape = kindUnknown, arrow.BinaryTypes.Binary, codec.Shape{}
		}
		f.children = nil
	}
	dictionary := strings.HasPrefix(f.logical, "dict:")
	f.leaf, f.legacy = datafile.NewLeaf(shape, path, dictionary), datafile.NewLeaf(shape, path[len(parentPath):], dictionary)
	return nil
}

// makeListType returns the Arrow type of a list or map field, or nil if its children are invalid.
func makeListType(f *field) arrow.DataType {
	if len(f.children) != 1 {
		return nil
	}
	switch item := f.children[0]; {
	case strings.HasPrefix(f.logical, "large_"):
		return arrow.LargeListOfField(item.Field)
	case f.logical != "map":
		return arrow.ListOfField(item.Field)
	case item.kind == kindStruct && len(item.children) == 2:
		t := arrow.MapOf(item.children[0].Type, item.children[1].Type)
		item.Type = t.Elem()
		return t
	}
	return nil
}

var simpleTypes = map[string]arrow.DataType{
	"null": arrow.Null, "bool": arrow.FixedWidthTypes.Boolean,
	"int8": arrow.PrimitiveTypes.Int8, "int16": arrow.PrimitiveTypes.Int16, "int32": arrow.PrimitiveTypes.Int32,
	"int64": arrow.PrimitiveTypes.Int64,
	"uint8": arrow.PrimitiveTypes.Uint8, "uint16": arrow.PrimitiveTypes.Uint16, "uint32": arrow.PrimitiveTypes.Uint32,
	"uint64":    arrow.PrimitiveTypes.Uint64,
	"halffloat": arrow.FixedWidthTypes.Float16, "float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String, "large_string": arrow.BinaryTypes.LargeString,
	"binary": arrow.BinaryTypes.Binary, "large_binary": arrow.BinaryTypes.LargeBinary,
	bfloat16:     &arrow.FixedSizeBinaryType{ByteWidth: 2},
	"date32:day": arrow.PrimitiveTypes.Date32, "date64:ms": arrow.PrimitiveTypes.Date64,
	"time32:s": arrow.FixedWidthTypes.Time32s, "time32:ms": arrow.FixedWidthTypes.Time32ms,
	"time64:us": arrow.FixedWidthTypes.Time64us, "time64:ns": arrow.FixedWidthTypes.Time64ns,
	"duration:s": arrow.FixedWidthTypes.Duration_s, "duration:ms": arrow.FixedWidthTypes.Duration_ms,
	"duration:us": arrow.FixedWidthTypes.Duration_us, "duration:ns": arrow.FixedWidthTypes.Duration_ns,
}

var timeUnits = map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond}

const (
	maxValueBytes = 16 << 20 // of a fixed-size value
	maxTypeName   = 256
)

var errType = errors.New("unknown type")

// parseLeafType parses the logical type of a field without children. A dictionary reads as its values.
func parseLeafType(logical string) (arrow.DataType, codec.Shape, error) {
	kind, rest, _ := strings.Cut(logical, ":")
	switch {
	case len(logical) > maxTypeName:
		return nil, codec.Shape{}, errType
	case kind == "dict":
		rest, _, _ = strings.CutLast(rest, ":")
		rest, _, _ = strings.CutLast(rest, ":")
		return parseLeafType(rest)
	case kind == "fixed_size_list":
		item, length, _ := strings.CutLast(rest, ":")
		t, shape, err := parseLeafType(item)
		n, _ := strconv.Atoi(length)
		if err != nil || n <= 0 || shape.Width == 0 || n > maxValueBytes/shape.Width {
			return nil, shape, errType
		}
		shape.Width, shape.Lists = n*shape.Width, append([]int{n}, shape.Lists...)
		itemField := arrow.Field{Name: "item", Type: t, Nullable: true}
		if item == bfloat16 {
			itemField.Metadata = arrow.MetadataFrom(map[string]string{extensionKey: bfloat16})
		}
		return arrow.FixedSizeListOfField(int32(n), itemField), shape, nil
	}
	t := simpleTypes[logical]
	if t == nil {
		t = parseParameterizedType(kind, rest)
	}
	switch t := t.(type) {
	case *arrow.NullType:
		return t, codec.Shape{}, nil
	case *arrow.BooleanType:
		return t, codec.Shape{Width: 1, Bits: true}, nil
	case arrow.FixedWidthDataType:
		return t, codec.Shape{Width: t.Bytes()}, nil
	case arrow.BinaryDataType:
		return t, codec.Shape{Variable: true}, nil
	}
	return nil, codec.Shape{}, errType
}

// parseParameterizedType returns nil for an unknown type.
func parseParameterizedType(kind, parameters string) arrow.DataType {
	switch kind {
	case "fixed_size_binary":
		if n, _ := strconv.Atoi(parameters); n > 0 && n <= maxValueBytes {
			return &arrow.FixedSizeBinaryType{ByteWidth: n}
		}
	case "timestamp":
		name, zone, _ := strings.Cut(parameters, ":")
		if zone == "-" {
			zone = ""
		}
		if unit, ok := timeUnits[name]; ok {
			return &arrow.TimestampType{Unit: unit, TimeZone: zone}
		}
	case "decimal":
		var bits, precision uint16
		var scale int8
		if _, err := fmt.Sscanf(parameters, "%d:%d:%d", &bits, &precision, &scale); err != nil || precision == 0 {
			return nil
		}
		if bits == 128 && precision <= 38 {
			return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
		} else if bits == 256 && precision <= 76 {
			return &arrow.Decimal256Type{Precision: int32(precision), Scale: int32(scale)}
		}
	}
	return nil
}
