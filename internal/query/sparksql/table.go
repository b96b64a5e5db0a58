package sparksql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// table is a node or relationship table of the graph. Its view has the element in valueVar.
type table struct {
	view          *view
	hasRowNumbers bool // see rowNumberRole
}

var (
	endpointVars      = [2]ir.Var{fromVar, toVar}
	endpointLabelVars = [2]ir.Var{fromLabelVar, toLabelVar}
)

func describeNodeTable(nodes *graph.NodeTable) string { return "node table " + nodes.Name }

func describeRelTable(rels *graph.RelTable) string { return "relationship table " + rels.Name }

func getEndpointSpec(rels *graph.RelTable, side int) graph.Endpoint {
	spec := rels.GetSpec()
	return [2]graph.Endpoint{spec.From, spec.To}[side]
}

// addTable makes the view of a table from r, with only the variables vars.
func (t *translator) addTable(description string, r *relation, vars scope) *table {
	r.vars = vars
	t.tables[description] = &table{view: t.addView(r)}
	return t.tables[description]
}

func (t *translator) getNodeTable(id int) *table {
	nodes := t.Catalog.Nodes[id]
	description, spec := describeNodeTable(nodes), nodes.GetSpec()
	if known := t.tables[description]; known != nil {
		return known
	}
	var rows *sourceRows
	if spec.Source == nil {
		rows = t.deriveNodes(nodes)
	} else {
		rows = t.readSource(description, *spec.Source, nodes.GetOrigin(), spec.Duplicates != "")
		if spec.Duplicates != "" {
			rows.dropDuplicates(spec.KeyColumns, spec.Duplicates == "last")
		}
		rows.identifyRows(spec.KeyColumns)
	}
	var formatField func(f field) string
	formatField = func(f field) string {
		switch f.role {
		case tableRole:
			return formatInteger(id)
		case keyRole:
			return t.castKey(rows.readKey(spec.KeyColumns), f.typ)
		case idRole:
			return fmt.Sprintf("coalesce(%s, concat('%d#', %s))", formatKeyedID(formatField), id, rows.formatRowID())
		case labelsRole, hasLabelRole:
			return t.formatLabelField(nodes, rows.readOptionalColumn(spec.LabelColumn), f)
		}
		return rows.readPropertyField(nodes.Property(f.name) != nil, f)
	}
	if spec.Source == nil {
		spec.KeyColumns = []string{spec.Key}
	}
	node := operand{typ: dataType{kind: value.Node, tables: value.Tables{id}}, formatField: formatField, isKeyed: spec.Source == nil}
	return t.addTable(description, new(*rows.relation), scope{valueVar: node})
}

// formatLabelField returns the labels of a node, or whether it has one. column is its label column, or null.
func (t *translator) formatLabelField(nodes *graph.NodeTable, column operand, f field) string {
	if f.role == labelsRole {
		declared := t.formatCast("array("+strings.Join(quoteStrings(nodes.Labels), ", ")+")", f.typ)
		if isNull(column) {
			return declared
		}
		return t.expand("array_distinct(concat($1, filter(coalesce($2, array()), label -> label <> '')))",
			declared, t.convert(t.makeConcatenable(column), f.typ))
	}
	switch isDeclared := slices.Contains(nodes.Labels, f.name); {
	case isDeclared || isNull(column) || f.name == "":
		return fmt.Sprint(isDeclared)
	case column.typ.kind == value.List:
		return "coalesce(array_contains(" + t.convert(column, labelsField.typ) + ", " + quoteString(f.name) + "), false)"
	}
	return "(" + t.getSQL(column) + " <=> " + quoteString(f.name) + ")"
}

// getStoredKeyType returns the type of a table's key. For a table with no source, an endpoint with a label column counts only
// if there is no other, since it may never name that table.
func getStoredKeyType(nodes *graph.NodeTable) value.Type {
	var certain value.Type
	if nodes.GetOrigin() == nil {
		nodes.VisitKeySources(func(rels *graph.RelTable, side int) {
			if end := getEndpointSpec(rels, side); end.LabelColumn == "" && !rels.GetOrigin().IsEmpty() {
				certain = value.Unify(certain, rels.GetOrigin().Column(end.Column).Type)
			}
		})
	}
	if certain.Kind == value.Null {
		return nodes.KeyType
	}
	return certain
}

// deriveNodes returns the distinct keys of the endpoints that refer to a table with no source.
func (t *translator) deriveNodes(nodes *graph.NodeTable) *sourceRows {
	var branches []*relation
	keyType := t.getKeyType(value.Tables{nodes.ID})
	nodes.VisitKeySources(func(rels *graph.RelTable, side int) {
		r := t.scanView(t.getRelTable(rels.ID).view)
		if r.vars[endpointVars[side]].typ.kind != keyType.kind {
			return
		}
		key := t.convert(r.vars[endpointVars[side]], keyType)
		if r.where = []string{key + " IS NOT NULL"}; getEndpointSpec(rels, side).LabelColumn != "" {
			ownLabels := slices.DeleteFunc(slices.Clone(nodes.Labels), func(label string) bool {
				always, sometimes := t.Catalog.WithLabel(label)
				return len(always)+len(sometimes) > 1
			})
			r.where = append(r.where, formatIn(t.getSQL(r.vars[endpointLabelVars[side]]), quoteStrings(ownLabels)))
		}
		r.vars, branches = scope{valueVar: newOperand(keyType, key)}, append(branches, r)
	})
	r := t.unite(branches)
	t.groupRows(r, []ir.Var{valueVar}, nil)
	return &sourceRows{translator: t, relation: r, varsByColumn: map[string]ir.Var{nodes.GetSpec().Key: valueVar}}
}

func (t *translator) getRelTable(id int) *table {
	rels := t.Catalog.Rels[id]
	description, spec := describeRelTable(rels), rels.GetSpec()
	if known := t.tables[description]; known != nil {
		return known
	}
	rows := t.readSource(description, spec.Source, rels.GetOrigin(), false)
	rows.identifyRows(slices.Concat(spec.From.Columns, spec.To.Columns))
	vars := scope{valueVar: {typ: dataType{kind: value.Rel, tables: value.Tables{id}}, formatField: func(f field) string {
		switch f.role {
		case tableRole:
			return formatInteger(id)
		case idRole:
			return fmt.Sprintf("concat('%d#', %s)", id, rows.formatRowID())
		case rowNumberRole:
			return t.getSQL(rows.vars[rows.identity[0]])
		case typeRole:
			return rows.readName(spec.TypeColumn, spec.Type)
		}
		return rows.readPropertyField(rels.Property(f.name) != nil, f)
	}}}
	for side := range endpointVars {
		end := getEndpointSpec(rels, side)
		vars[endpointVars[side]] = rows.readKey(end.Columns)
		vars[endpointLabelVars[side]] = newOperand(stringType, rows.readName(end.LabelColumn, end.Label))
	}
	result := t.addTable(description, new(*rows.relation), vars)
	result.hasRowNumbers = len(rows.identity) == 1
	return result
}

// scanNodes returns the nodes of some tables, in valueVar.
func (t *translator) scanNodes(tables value.Tables) *relation {
	var branches []*relation
	for _, id := range tables {
		branches = append(branches, t.scanView(t.getNodeTable(id).view))
		t.checkUniqueKeys(t.Catalog.Nodes[id])
	}
	r := t.unite(branches)
	if len(branches) == 0 {
		r.vars[valueVar] = t.newNullElement(value.Node)
	}
	return r
}

// newNullElement returns the element of a scan of no tables.
func (t *translator) newNullElement(kind value.Kind) operand {
	return operand{typ: dataType{kind: kind}, isComputed: true, formatField: func(f field) string { return t.formatCast("NULL", f.typ) }}
}

// scanEdges returns the relationships of some tables that lead from one set of node tables to another, in valueVar.
// fromVar and toVar hold references to their ends in that direction. Those nodes may not exist.
func (t *translator) scanEdges(tables value.Tables, direction ir.Direction, from, to value.Tables) *relation {
	var branches []*relation
	for _, id := range tables {
		for _, p := range t.Catalog.Rels[id].Partitions {
			for _, branchDirection := range []ir.Direction{ir.Out, ir.In} {
				near, far := p.From, p.To
				if branchDirection == ir.In {
					near, far = far, near
				}
				if direction&branchDirection == 0 || !from.Has(near.ID) || !to.Has(far.ID) || !t.canContinue() {
					continue
				}
				r := t.scanView(t.getRelTable(id).view)
				if !t.resolveEndpoint(r, p.Rel, 0, p.From) || !t.resolveEndpoint(r, p.Rel, 1, p.To) {
					continue
				}
				if branchDirection == ir.In {
					r.vars[fromVar], r.vars[toVar] = r.vars[toVar], r.vars[fromVar]
					if direction == ir.Both && near == far { // a self-loop matches once
						r.where = append(r.where, "NOT "+t.matchNodes(r.vars[fromVar], r.vars[toVar]))
					}
				}
				branches = append(branches, r)
			}
		}
		t.checkUnambiguousEndpoints(t.Catalog.Rels[id])
	}
	r := t.unite(branches)
	if len(branches) == 0 {
		node := t.markKeyed(t.newNullElement(value.Node))
		r.vars = scope{valueVar: t.newNullElement(value.Rel), fromVar: node, toVar: node}
	}
	return r
}

// resolveEndpoint restricts r, a scan of rels, to the rows whose endpoint on one side may be in nodes, and replaces that endpoint's key
// with a reference. It returns false if no row can be.
func (t *translator) resolveEndpoint(r *relation, rels *graph.RelTable, side int, nodes *graph.NodeTable) bool {
	tables, end := value.Tables{nodes.ID}, getEndpointSpec(rels, side)
	key, keyType, label := r.vars[endpointVars[side]], t.getKeyType(tables), r.vars[endpointLabelVars[side]]
	switch {
	case key.typ.hasRepresentationOf(keyType):
	case key.typ.kind.IsNumber() && keyType.kind.IsNumber():
		converted := "try_cast($1 AS " + t.formatType(keyType) + ")"
		key = t.apply(keyType, "CASE WHEN "+converted+" = $1 THEN "+converted+" END", key)
	default:
		if origin := nodes.GetOrigin(); !isNull(key) && nodes.KeyType.Kind != value.Null &&
			(rels.GetOrigin().IsCSV() || origin != nil && origin.IsCSV()) {
			t.refuse("%s and %s have keys of different types; set csv.types", describeRelTable(rels), describeNodeTable(nodes))
		}
		return false
	}
	reference := t.newNodeReference(tables, newOperand(integerType, formatInteger(nodes.ID)), key)
	r.vars[endpointVars[side]] = reference
	switch {
	case end.LabelColumn == "" && (end.Table != "" || slices.Contains(nodes.Labels, end.Label)):
	case nodes.GetSpec().LabelColumn == "":
		r.where = append(r.where, formatIn(t.getSQL(label), quoteStrings(nodes.Labels)))
	default:
		labeled := t.scanView(t.getNodeTable(nodes.ID).view)
		node := labeled.vars[valueVar]
		if end.LabelColumn == "" {
			r.join(semiJoin, labeled, t.matchNodes(reference, node), t.getField(node, newHasLabelField(end.Label)))
		} else {
			r.join(semiJoin, labeled, t.matchNodes(reference, node), "array_contains("+t.getField(node, labelsField)+", "+t.getSQL(label)+")")
		}
	}
	return true
}
