package sparksql

import (
	"fmt"

	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// maxUnrolledLength is the longest hop that becomes a chain of joins, rather than a recursive query.
const maxUnrolledLength = 5

// The names of a search's columns. The first three describe the path's last node.
const (
	tableColumn, keyColumn, idColumn                 = "node_table", "node_key", "node_id"
	lengthColumn, startColumn                        = "path_length", "start_id"
	nodesColumn, relationshipsColumn, trailIDsColumn = "nodes", "relationships", "relationship_ids"
)

// search extends paths by one relationship at a time. A row of its columns is a path.
type search struct {
	*translator
	*ir.VarLength
	// steps has the relationships that pass the predicates in valueVar, and their ends in fromVar and toVar.
	steps      *view
	pathType   dataType
	keyType    dataType
	columns    []searchColumn
	isKeyed    bool // the last node of each path in the result has a key
	isReversed bool // it starts from the hop's To
}

type searchColumn struct {
	name string
	// formatInitial returns its value in the path of length zero at start.
	formatInitial func(start operand) string
	// formatExtended returns its value after a path with the value previous has taken step.
	formatExtended func(previous string, step *relation) string
}

// pathRow returns a column of a search's row.
type pathRow func(column string) string

// pushIntoHop adds predicate to one of hops if it is all() or none() over that hop's path, and reads nothing else.
// It returns the filters that remain to be applied to the hop's ends.
func (m *matcher) pushIntoHop(hops []ir.Hop, predicate *ir.Expr, projects []*ir.Project) (endFilters []ir.Clause, isPushed bool) {
	for _, project := range projects {
		if project.Expr.IsCallTo("relationships") {
			predicate = ir.Substitute(predicate, project.Var, project.Expr)
		}
	}
	for i, hop := range hops {
		if hop.VarLength == nil || hop.IsShortestPath() {
			continue
		}
		if step := m.FindStepPredicate(hop.Var, predicate); step != nil && readsOnly(step.Predicate, step.Var) {
			return hops[i].AddStepPredicate(step), true
		}
	}
	return nil, false
}

// extractCorrelatedPredicate turns a relationship predicate of hop that reads outer variables into a filter on its whole path.
func (m *matcher) extractCorrelatedPredicate(hop *ir.Hop) []ir.Clause {
	v := hop.VarLength
	if v == nil || hop.IsShortestPath() || readsOnly(v.RelPredicate, v.RelVar) {
		return nil
	}
	hop.VarLength = new(*v)
	hop.VarLength.RelPredicate = nil
	list := &ir.Expr{Op: ir.Apply, Func: function.Lookup("relationships"), Args: []*ir.Expr{readVar(hop.Var)}}
	return []ir.Clause{&ir.Filter{Predicate: &ir.Expr{Op: ir.All, Var: v.RelVar, Args: []*ir.Expr{list, v.RelPredicate}}}}
}

// readsOnly reports whether e, which may be nil, reads no variable but v.
func readsOnly(e *ir.Expr, v ir.Var) bool {
	result := true
	if e != nil {
		e.Reads(func(read ir.Var) { result = result && read == v })
	}
	return result
}

// checkSearch refuses the variable-length hops that search does not implement.
func (t *translator) checkSearch(hop ir.Hop) {
	switch v := hop.VarLength; {
	case v.Pattern != nil:
		t.refuse("this path pattern needs Quiver's automaton; only a single repeated relationship is translated")
	case v.PathPredicate != nil || !readsOnly(v.RelPredicate, v.RelVar) || !readsOnly(v.NodePredicate, v.NodeVar):
		t.refuse("a condition on a shortest path must be all() or none() over its nodes or relationships, and read no other variable")
	case hop.IsShortestPath() && (v.Min > 1 || v.Min == 1 && v.MatchesCycles && hop.Dir == ir.Both):
		t.refuse("this shortest path may visit a node twice, which a breadth-first search does not find; use shortestPath() from length 0 or 1")
	}
}

// joinSearch joins a variable-length hop, of which at least one end is assigned.
func (m *matcher) joinSearch(hop ir.Hop) {
	if m.checkSearch(hop); m.err != nil {
		return
	}
	s := &search{translator: m.translator, VarLength: hop.VarLength, isReversed: !m.isAssigned(hop.From)}
	if s.isReversed {
		hop.From, hop.To, hop.Dir = hop.To, hop.From, hop.Dir.Reverse()
	}
	s.initialize(hop, m.r.vars[hop.From])
	var row pathRow
	if hop.IsShortestPath() || s.Max > maxUnrolledLength {
		row = s.joinRecursive(m.r, hop)
	} else {
		row = s.joinUnrolled(m.r, hop.From)
	}
	m.r.where = append(m.r.where, fmt.Sprint(row(lengthColumn), " >= ", s.Min))
	m.r.vars[hop.Var] = s.makePath(row)
	m.joinPatternNode(hop.To, s.getLastNode(row))
}

func (s *search) initialize(hop ir.Hop, start operand) {
	steps := s.scanEdges(hop.Tables, hop.Dir, s.Catalog.AllNodes(), s.Catalog.AllNodes())
	s.joinNode(steps, toVar, steps.vars[toVar].typ.tables, steps.vars[toVar])
	steps.vars[s.RelVar] = steps.vars[valueVar]
	if s.RelPredicate != nil {
		s.filter(steps, s.RelPredicate)
	}
	if steps.vars[s.NodeVar] = steps.vars[toVar]; s.NodePredicate != nil {
		s.filter(steps, s.NodePredicate)
	}
	s.steps, s.isKeyed = s.addView(steps), start.isKeyed || s.Min > 0
	nodeTables := start.typ.tables.Union(steps.vars[toVar].typ.tables)
	s.pathType, s.keyType = newPathType(nodeTables, steps.vars[valueVar].typ.tables), s.getKeyType(nodeTables)

	s.columns = []searchColumn{
		s.newNodeColumn(tableColumn, tableField), s.newNodeColumn(keyColumn, newKeyField(s.keyType)),
		newCounterColumn(lengthColumn),
	}
	if !s.isKeyed {
		s.columns = append(s.columns, s.newNodeColumn(idColumn, idField))
	}
	if !hop.IsShortestPath() {
		s.addListColumn(trailIDsColumn, relationshipIDsField, func(step *relation) string { return s.getField(step.vars[valueVar], idField) })
	}
	if s.findPackedField(value.Path, nodesField) >= 0 {
		s.addListColumn(nodesColumn, nodesField, func(step *relation) string { return s.convert(step.vars[toVar], *nodesField.typ.item) })
	}
	if s.findPackedField(value.Path, relationshipsField) >= 0 {
		s.addListColumn(relationshipsColumn, relationshipsField, func(step *relation) string {
			return s.convert(step.vars[valueVar], *relationshipsField.typ.item)
		})
	}
}

func newCounterColumn(name string) searchColumn {
	return searchColumn{name, func(operand) string { return "0L" }, func(previous string, _ *relation) string {
		return "(" + previous + " + 1L)"
	}}
}

func (s *search) newNodeColumn(name string, f field) searchColumn {
	return searchColumn{
		name, func(start operand) string { return s.getField(start, f) },
		func(_ string, step *relation) string { return s.getField(step.vars[toVar], f) },
	}
}

func (s *search) addListColumn(name string, f field, formatItem func(step *relation) string) {
	s.columns = append(s.columns, searchColumn{
		name,
		func(start operand) string {
			if f.role == nodesRole {
				return s.formatCast("array("+s.getSQL(start)+")", f.typ)
			}
			return s.formatCast("array()", f.typ)
		},
		func(previous string, step *relation) string {
			return "concat(" + previous + ", array(" + formatItem(step) + "))"
		},
	})
}

func (s *search) getLastNode(row pathRow) operand {
	tables := s.pathType.entries[0].typ.item.tables
	node := s.newNodeReference(tables, newOperand(integerType, row(tableColumn)), newOperand(s.keyType, row(keyColumn)))
	if formatField := node.formatField; !s.isKeyed {
		node.isKeyed, node.formatField = false, func(f field) string {
			if f.role == idRole {
				return row(idColumn)
			}
			return formatField(f)
		}
	}
	return node
}

func (s *search) makePath(row pathRow) operand {
	return operand{typ: s.pathType, formatField: func(f field) string {
		column := nodesColumn
		switch f.role {
		case lengthRole:
			return row(lengthColumn)
		case relationshipIDsRole:
			return row(trailIDsColumn)
		case relationshipsRole:
			column = relationshipsColumn
		}
		if s.requirePackedField(value.Path, f); s.isReversed {
			return "reverse(" + row(column) + ")"
		}
		return row(column)
	}}
}

// formatStepCondition returns the condition that step continues the path in row.
func (s *search) formatStepCondition(row pathRow, step *relation) string {
	condition := s.matchNodes(s.getLastNode(row), step.vars[fromVar])
	if s.Search == ir.AllTrails {
		condition += " AND NOT array_contains(" + row(trailIDsColumn) + ", " + s.getField(step.vars[valueVar], idField) + ")"
	}
	return condition
}

// joinUnrolled joins each step to r, so that r is evaluated once.
func (s *search) joinUnrolled(r *relation, startVar ir.Var) pathRow {
	varsByColumn := map[string]ir.Var{}
	getRow := func() pathRow {
		vars := r.vars
		return func(column string) string { return s.getSQL(vars[varsByColumn[column]]) }
	}
	for _, column := range s.columns {
		varsByColumn[column.name] = s.newVar()
		r.vars[varsByColumn[column.name]] = newOperand(dataType{}, column.formatInitial(r.vars[startVar]))
	}
	for length := range s.Max {
		step, extends := s.scanView(s.steps), ""
		if length < s.Min {
			r.join(innerJoin, step, s.formatStepCondition(getRow(), step))
		} else {
			// A path of this length is duplicated: one copy ends here, and the other is extended.
			choices := fmt.Sprintf("if(%s = %d, array(false, true), array(false))", getRow()(lengthColumn), length)
			extendsVar := s.newVar()
			s.explode(r, newOperand(newListType(booleanType), choices), extendsVar)
			extends = s.getSQL(r.vars[extendsVar])
			r.join(leftJoin, step, extends, s.formatStepCondition(getRow(), step))
			r.where = append(r.where, "(NOT "+extends+" OR "+s.getNullIndicator(step.vars[valueVar])+" IS NOT NULL)")
		}
		for _, column := range s.columns {
			previous := getRow()(column.name)
			next := column.formatExtended(previous, step)
			if extends != "" {
				next = "if(" + extends + ", " + next + ", " + previous + ")"
			}
			r.vars[varsByColumn[column.name]] = newOperand(dataType{}, next)
		}
		s.wrap(r)
	}
	s.materialize(r)
	return getRow()
}
