package sparksql

import (
	"slices"
	"strconv"

	"github.com/quivergraph/quiver/internal/types/value"
)

// field is a part of a node, a relationship or a path. It is null if the element is.
type field struct {
	role fieldRole
	name string // of a property or a label
	typ  dataType
}

type fieldRole uint8

const (
	idRole        fieldRole = iota // a string that is unique among nodes, or among relationships
	tableRole                      // the table's ID
	keyRole                        // a node's key in the field's type, which is arbitrary if the key has another one
	rowNumberRole                  // unique within a table that is one Parquet file
	propertyRole
	labelsRole
	hasLabelRole
	typeRole
	lengthRole
	nodesRole
	relationshipsRole
	relationshipIDsRole // only of the path of a variable-length hop
)

var (
	idField              = field{role: idRole, typ: stringType}
	tableField           = field{role: tableRole, typ: integerType}
	rowNumberField       = field{role: rowNumberRole, typ: integerType}
	labelsField          = field{role: labelsRole, typ: newListType(stringType)}
	typeField            = field{role: typeRole, typ: stringType}
	lengthField          = field{role: lengthRole, typ: integerType}
	nodesField           = field{role: nodesRole, typ: newListType(dataType{kind: value.Node})}
	relationshipsField   = field{role: relationshipsRole, typ: newListType(dataType{kind: value.Rel})}
	relationshipIDsField = field{role: relationshipIDsRole, typ: newListType(stringType)}
)

func newKeyField(typ dataType) field { return field{role: keyRole, typ: typ} }

func newHasLabelField(label string) field {
	return field{role: hasLabelRole, name: label, typ: booleanType}
}

func newPackedFields() map[value.Kind][]field {
	return map[value.Kind][]field{value.Node: {idField, tableField}, value.Rel: {idField, tableField}, value.Path: {lengthField}}
}

func formatInteger(i int) string { return strconv.Itoa(i) + "L" }

// findPackedField returns the index of f in the struct of a kind of element, or -1.
func (t *translator) findPackedField(kind value.Kind, f field) int {
	return slices.IndexFunc(t.packedFields[kind], func(other field) bool {
		return other.role == f.role && other.name == f.name && other.typ.hasRepresentationOf(f.typ)
	})
}

// requirePackedField is like findPackedField, but adds a missing field, which makes another pass necessary.
func (t *translator) requirePackedField(kind value.Kind, f field) int {
	if index := t.findPackedField(kind, f); index >= 0 {
		return index
	}
	t.packedFields[kind], t.hasNewPackedField = append(t.packedFields[kind], f), true
	return len(t.packedFields[kind]) - 1
}

func (t *translator) getField(x operand, f field) string {
	switch {
	case x.formatField != nil:
		return x.formatField(f)
	case !x.typ.isElement():
		return t.formatCast("NULL", f.typ)
	}
	return t.getSQL(x) + ".f" + strconv.Itoa(t.requirePackedField(x.typ.kind, f))
}

// markKeyed records that node has a key. Its ID then derives from that key, which saves reading its row's identity.
func (t *translator) markKeyed(node operand) operand {
	formatField := node.formatField
	if formatField == nil || node.isKeyed {
		return node
	}
	node.isKeyed, node.formatField = true, func(f field) string {
		if f.role == idRole {
			return formatKeyedID(formatField)
		}
		return formatField(f)
	}
	return node
}

func formatKeyedID(formatField func(field) string) string {
	return "concat(CAST(" + formatField(tableField) + " AS STRING), ':', " + formatField(newKeyField(stringType)) + ")"
}

// newNodeReference returns a node of which only the table, the key and the ID can be read.
func (t *translator) newNodeReference(tables value.Tables, table, key operand) operand {
	return t.markKeyed(operand{typ: dataType{kind: value.Node, tables: tables}, isComputed: true, formatField: func(f field) string {
		if f.role == tableRole {
			return t.getSQL(table)
		}
		return t.castKey(key, f.typ)
	}})
}

func (t *translator) castKey(key operand, to dataType) string {
	if key.typ.kind == value.Null || key.typ.hasRepresentationOf(to) || to.kind == value.String {
		return t.convert(key, to)
	}
	return "try_cast(" + t.convert(key, stringType) + " AS " + t.formatType(to) + ")"
}

// getKeyType returns the type in which the keys of some node tables are compared.
func (t *translator) getKeyType(tables value.Tables) dataType {
	common := integerType
	for i, id := range tables {
		nodes := t.Catalog.Nodes[id]
		typ, ok := convertColumnType(getStoredKeyType(nodes))
		switch {
		case !ok || !typ.isScalar() || typ.kind == value.DateTime:
			t.refuse("Spark cannot join on the key of node table %s, which has the type %v", nodes.Name, nodes.KeyType)
		case i == 0 && typ.kind != value.Null:
			common = typ
		case typ.kind != value.Null && !typ.hasRepresentationOf(common):
			common = stringType
		}
	}
	return common
}

// listIdentityFields returns the fields that distinguish the values of the element x.
func (t *translator) listIdentityFields(x operand) []field {
	switch {
	case x.typ.kind == value.Path:
		return []field{nodesField, relationshipsField}
	case !x.isKeyed || x.typ.kind != value.Node:
		return []field{idField}
	case len(x.typ.tables) == 1:
		return []field{newKeyField(t.getKeyType(x.typ.tables))}
	}
	return []field{tableField, newKeyField(t.getKeyType(x.typ.tables))}
}

// requirePathIdentity makes the structs of the paths in a value of typ differ wherever those paths do.
func (t *translator) requirePathIdentity(typ dataType) {
	if typ.contains(func(inner dataType) bool { return inner.kind == value.Path }) {
		t.requirePackedField(value.Path, nodesField)
		t.requirePackedField(value.Path, relationshipsField)
	}
}

// listIdentityColumns returns expressions that are equal, nulls included, where grouping considers the values of x equal.
// They are comparable among all operands that pass the same model.
func (t *translator) listIdentityColumns(x, model operand) (columns []string) {
	if !model.typ.isElement() {
		t.requirePathIdentity(x.typ)
		return []string{t.getSQL(x)}
	}
	for _, f := range t.listIdentityFields(model) {
		columns = append(columns, t.getField(x, f))
	}
	return columns
}

// matchNodes returns the condition that a and b are one node. It may be null, rather than false, if only one of them is keyed.
func (t *translator) matchNodes(a, b operand) string {
	common := a.typ.tables.Intersect(b.typ.tables)
	if len(common) == 0 {
		return "false"
	}
	fields := []field{idField}
	if a.isKeyed || b.isKeyed {
		if fields[0] = newKeyField(t.getKeyType(common)); len(a.typ.tables) > 1 || len(b.typ.tables) > 1 {
			fields = append(fields, tableField)
		}
	}
	var conditions []string
	for _, f := range fields {
		conditions = append(conditions, "("+t.getField(a, f)+" = "+t.getField(b, f)+")")
	}
	return formatJunction("AND", conditions)
}

// readProperty returns a property of a node or a relationship.
func (t *translator) readProperty(x operand, name string) operand {
	var typ dataType
	for _, id := range x.typ.tables {
		stored, found := t.Catalog.PropertyType(value.Type{Kind: x.typ.kind, Tables: value.Tables{id}}, name)
		if found && x.typ.kind == value.Node && t.Catalog.Nodes[id].GetOrigin() == nil {
			stored = getStoredKeyType(t.Catalog.Nodes[id])
		}
		columnType, ok := convertColumnType(stored)
		if !ok {
			return t.refuse("Spark has no equivalent of the type of the property %s, %s", value.QuoteName(name), describeType(stored))
		}
		typ = t.unify(typ, columnType)
	}
	if typ.kind == value.Null {
		return newNull()
	}
	return newOperand(typ, t.getField(x, field{role: propertyRole, name: name, typ: typ}))
}

func describeType(column value.Type) string {
	if column.Arrow != nil {
		return column.Arrow.String()
	}
	return column.String()
}

// readPathList returns the nodes or the relationships of a path. All paths of the query then carry that list.
func (t *translator) readPathList(path operand, f field) operand {
	return newOperand(path.typ.entries[f.role-nodesRole].typ, t.getField(path, f))
}

// makePath joins a node, and then each relationship or path with the node after it.
func (t *translator) makePath(steps []operand) operand {
	var nodes, rels value.Tables
	for _, step := range steps {
		switch step.typ.kind {
		case value.Node:
			nodes = nodes.Union(step.typ.tables)
		case value.Rel:
			rels = rels.Union(step.typ.tables)
		case value.Path:
			nodes, rels = nodes.Union(step.typ.entries[0].typ.item.tables), rels.Union(step.typ.entries[1].typ.item.tables)
		default: // a pattern that no table matches
			return newNull()
		}
	}
	return operand{typ: newPathType(nodes, rels), isComputed: true, formatField: func(f field) string {
		result, operator := "0L", " + "
		switch f.role {
		case nodesRole:
			result, operator = "array("+t.getSQL(steps[0])+")", " || "
		case relationshipsRole:
			result, operator = t.formatCast("array()", f.typ), " || "
		}
		for i := 1; i < len(steps); i += 2 {
			result += operator + t.formatPathPart(steps[i], steps[i+1], f)
		}
		return "(" + result + ")"
	}}
}

// formatPathPart returns what hop, which ends at the node end, adds to a field of a path.
func (t *translator) formatPathPart(hop, end operand, f field) string {
	switch isPath := hop.typ.kind == value.Path; {
	case isPath && f.role == nodesRole:
		return t.expand(tailTemplate, t.getField(hop, f))
	case isPath:
		return t.getField(hop, f)
	case f.role == nodesRole:
		return "array(" + t.getSQL(end) + ")"
	case f.role == relationshipsRole:
		return "array(" + t.getSQL(hop) + ")"
	}
	return "1L"
}
