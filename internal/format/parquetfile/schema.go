package parquetfile

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/format/segment"
)

const maxDepth = 100 // keeps every level within a byte

// schemaNode is a field: a leaf, a struct, or a list or map, whose only child is its item.
type schemaNode struct {
	field    arrow.Field
	id       int32 // the field ID, or 0
	children []*schemaNode
	levels
	// firstLeaf and endLeaf bound the column chunks below the node.
	firstLeaf, endLeaf int

	// isVariant marks a group whose children encode one value of any type.
	isVariant bool

	// For a leaf:
	physical         format.Type
	width            int             // bytes per value; 0 for byte arrays
	arrayType        arrow.DataType  // the type of the arrays that it is read into
	calendar         *hybridCalendar // nil unless the values are dates or timestamps that need rebasing
	hasTimestampHint bool            // the Arrow schema specifies the unit of an INT96 leaf
	unsupportedErr   error           // set if the leaf cannot be read
}

// levels interprets the repetition and definition levels of any leaf below a node. An entry starts a value of the node if its
// repetition level is at most repetition and its definition level is at least present.
// That value is non-null if the definition level is at least definition.
type levels struct{ repetition, present, definition uint8 }

// schemaElement is an element of the Thrift schema, with its children.
type schemaElement struct {
	*format.SchemaElement
	children []schemaElement
}

func (e schemaElement) hasConvertedType(converted deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == converted
}

func (e schemaElement) isRepeated() bool { return e.RepetitionType.V == format.Repeated }

// hasListLayout reports whether e has the standard names and three levels of a list.
// The specification's newer list annotations, such as VECTOR, use that layout and decode as absent.
func (e schemaElement) hasListLayout() bool {
	return len(e.children) == 1 && e.children[0].Name == "list" && len(e.children[0].children) == 1 &&
		e.children[0].children[0].Name == "element"
}

// parseElement consumes one element and its descendants from flat, which is in depth-first order.
func parseElement(flat *[]format.SchemaElement, depth int) (schemaElement, error) {
	if len(*flat) == 0 {
		return schemaElement{}, errors.New("its schema is truncated")
	}
	if depth > maxDepth {
		return schemaElement{}, segment.NewUnsupportedError("its schema nests more than %d levels deep", maxDepth)
	}
	e := schemaElement{SchemaElement: &(*flat)[0]}
	*flat = (*flat)[1:]
	for range e.NumChildren.V {
		child, err := parseElement(flat, depth+1)
		if err != nil {
			return e, err
		}
		if child.Type.Valid || len(child.children) > 0 { // a group without leaves has no column chunk
			e.children = append(e.children, child)
		}
	}
	return e, nil
}

type schemaReader struct {
	leaves []*schemaNode
	// int96Types overrides the type of INT96 leaves, by leaf index.
	int96Types map[int]arrow.DataType
}

// readSchema returns the top-level fields and all leaves. hints, which may be nil, is the writer's Arrow schema.
func readSchema(root schemaElement, hints *arrow.Schema, int96Types map[int]arrow.DataType) (fields, leaves []*schemaNode) {
	r := schemaReader{int96Types: int96Types}
	var hintFields []arrow.Field
	if hints != nil {
		hintFields = hints.Fields()
	}
	fields = r.readFields(root.children, levels{}, hintFields)
	return fields, r.leaves
}

func (r *schemaReader) readFields(elements []schemaElement, parent levels, hints []arrow.Field) []*schemaNode {
	nodes := make([]*schemaNode, len(elements))
	for i, e := range elements {
		var hint arrow.Field
		if len(hints) == len(elements) {
			hint = hints[i]
		}
		nodes[i] = r.readField(e, parent, hint)
		nodes[i].id = e.FieldID
	}
	return nodes
}

func (r *schemaReader) readField(e schemaElement, parent levels, hint arrow.Field) *schemaNode {
	if e.isRepeated() { // a list with no annotation
		return r.readList(e.Name, parent, hint, func(item levels, hint arrow.Field) *schemaNode {
			return r.readValue(e, item, hint)
		})
	}
	if e.RepetitionType.V == format.Optional {
		parent.definition++
	}
	return r.readValue(e, parent, hint)
}

// readValue reads an element whose own repetition type is already included in nodeLevels.
func (r *schemaReader) readValue(e schemaElement, nodeLevels levels, hint arrow.Field) *schemaNode {
	hint, extension := unwrapHint(hint)
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	_, isVariant := e.LogicalType.Value.(*format.VariantType)
	isList = isList || e.hasConvertedType(deprecated.List) || e.hasListLayout()
	isMap = isMap || e.hasConvertedType(deprecated.Map) || e.hasConvertedType(deprecated.MapKeyValue)
	n := &schemaNode{field: arrow.Field{Name: e.Name, Nullable: true}, levels: nodeLevels, firstLeaf: len(r.leaves)}
	switch {
	case len(e.children) == 0:
		n.resolveLeafType(e, hint.Type, r.int96Types[len(r.leaves)])
		r.leaves = append(r.leaves, n)
	case (isList || isMap) && len(e.children) == 1 && e.children[0].isRepeated():
		n = r.readAnnotatedList(e, isMap, nodeLevels, hint)
	default:
		var hints []arrow.Field
		if t, ok := hint.Type.(*arrow.StructType); ok {
			hints = t.Fields()
		}
		n.children = r.readFields(e.children, nodeLevels, hints)
		n.field.Type = arrow.StructOf(getFields(n.children)...)
		if n.isVariant = isVariant || extension == "arrow.parquet.variant"; n.isVariant {
			n.field.Type, extension = arrow.BinaryTypes.String, arrowext.Type.(arrow.ExtensionType).ExtensionName()
		}
	}
	if extension != "" {
		n.field.Metadata = newExtensionMetadata(extension)
	}
	n.endLeaf = len(r.leaves)
	return n
}

func (r *schemaReader) readAnnotatedList(e schemaElement, isMap bool, nodeLevels levels, hint arrow.Field) *schemaNode {
	repeatedGroup := e.children[0]
	n := r.readList(e.Name, nodeLevels, hint, func(item levels, hint arrow.Field) *schemaNode {
		// In older files the repeated element is the item itself, and not a wrapper around it.
		if len(repeatedGroup.children) == 1 && repeatedGroup.Name != "array" && repeatedGroup.Name != e.Name+"_tuple" {
			return r.readField(repeatedGroup.children[0], item, hint)
		}
		return r.readValue(repeatedGroup, item, hint)
	})
	if entry := n.children[0]; isMap && len(repeatedGroup.children) == 2 && !entry.isVariant {
		n.field.Type = newMapType(getFields(entry.children))
	}
	return n
}

func (r *schemaReader) readList(
	name string, nodeLevels levels, hint arrow.Field, readItem func(levels, arrow.Field) *schemaNode,
) *schemaNode {
	var itemHint arrow.Field
	if t, ok := hint.Type.(arrow.ListLikeType); ok {
		itemHint = t.ElemField()
	}
	item := readItem(levels{nodeLevels.repetition + 1, nodeLevels.definition + 1, nodeLevels.definition + 1}, itemHint)
	n := &schemaNode{
		field: arrow.Field{Name: name, Nullable: true}, children: []*schemaNode{item},
		levels: nodeLevels, firstLeaf: item.firstLeaf, endLeaf: item.endLeaf,
	}
	itemField := item.field
	itemField.Name = "item"
	if t, ok := hint.Type.(*arrow.FixedSizeListType); ok && t.Len() > 0 {
		n.field.Type = arrow.FixedSizeListOfField(t.Len(), itemField)
	} else {
		n.field.Type = arrow.ListOfField(itemField)
	}
	return n
}

func newMapType(entry []arrow.Field) arrow.DataType {
	key, item := entry[0], entry[1]
	key.Name, key.Nullable, item.Name = "key", false, "value"
	return arrow.MapOfFields(key, item)
}

func getFields(nodes []*schemaNode) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = n.field
	}
	return fields
}

func getFieldIDs(nodes []*schemaNode) (ids []segment.FieldID) {
	for _, n := range nodes {
		ids = append(ids, segment.FieldID{ID: n.id, Children: getFieldIDs(n.children)})
	}
	return ids
}

func newExtensionMetadata(name string) arrow.Metadata {
	return arrow.NewMetadata([]string{arrowconv.ExtensionKey}, []string{name})
}

// unwrapHint removes the extension type and the dictionary encoding from hint.
func unwrapHint(hint arrow.Field) (_ arrow.Field, extension string) {
	extension, _ = hint.Metadata.GetValue(arrowconv.ExtensionKey)
	if t, ok := hint.Type.(arrow.ExtensionType); ok {
		hint.Type, extension = t.StorageType(), t.ExtensionName()
	}
	if t, ok := hint.Type.(*arrow.DictionaryType); ok {
		hint.Type = t.ValueType
	}
	return hint, extension
}
