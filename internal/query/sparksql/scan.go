package sparksql

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

const tableAdvice = "; register the table in Spark, and name it with --table"

var (
	namePartPattern = regexp.MustCompile("`(?:[^`]|``)+`|[^.`]+")
	sqlNamePattern  = regexp.MustCompile(`^(?:` + namePartPattern.String() + `)(?:\.(?:` + namePartPattern.String() + `))*$`)
)

// resolveTableNames returns the quoted Spark name of each table in sqlNames, by the table's description.
func resolveTableNames(catalog *graph.Snapshot, sqlNames map[string]string) (map[string]string, error) {
	descriptions, resolved := map[string][]string{}, map[string]string{}
	for _, nodes := range catalog.Nodes {
		if nodes.GetOrigin() != nil {
			descriptions[nodes.Name] = append(descriptions[nodes.Name], describeNodeTable(nodes))
		}
	}
	for _, rels := range catalog.Rels {
		descriptions[rels.Name] = append(descriptions[rels.Name], describeRelTable(rels))
	}
	for _, name := range slices.Sorted(maps.Keys(sqlNames)) {
		switch {
		case len(descriptions[name]) == 0:
			return nil, errs.New(errs.Config, "no table with a source is named %s; the names are %s", name,
				strings.Join(slices.Sorted(maps.Keys(descriptions)), ", "))
		case len(descriptions[name]) > 1:
			return nil, errs.New(errs.Config, "a node table and a relationship table are both named %s; give the node table another name", name)
		case !sqlNamePattern.MatchString(sqlNames[name]):
			return nil, errs.New(errs.Config, "the Spark name of %s, %q, must be identifiers with dots between them", name, sqlNames[name])
		}
		parts := namePartPattern.FindAllString(sqlNames[name], -1)
		for i, part := range parts {
			if part[0] == '`' {
				parts[i] = strings.ReplaceAll(part[1:len(part)-1], "``", "`")
			}
		}
		resolved[descriptions[name][0]] = quoteName(parts...)
	}
	return resolved, nil
}

// scanSource sets the relation of s to the stored rows of base. For each column it returns a variable, and why Spark cannot read it, or "".
func (s *sourceRows) scanSource(spec source.Spec, base *source.Table, needsRowOrder bool) (columnVars []ir.Var, problems []string) {
	scan := s.getFileScan(spec, base, needsRowOrder)
	types, problems := make([]dataType, len(base.Columns())), slices.Clone(scan.problems)
	for i, c := range base.Columns() {
		var ok bool
		if types[i], ok = convertColumnType(c.Type); !ok {
			types[i], problems[i] = dataType{}, "has the type "+describeType(c.Type)+", of which Spark has no equivalent"
		}
		columnVars = append(columnVars, s.newVar())
	}
	groupVar, fileVar, splitVar, rowVar := s.newVar(), s.newVar(), s.newVar(), s.newVar()
	var branches []*relation
	for index, group := range scan.groups {
		r := &relation{block: &block{from: []string{group.table + " AS f"}, scanCount: 1}, vars: scope{
			groupVar: newOperand(integerType, formatInteger(index)), fileVar: newOperand(stringType, "f._metadata.file_path"),
			splitVar: newOperand(integerType, "f._metadata.file_block_start"), rowVar: newOperand(integerType, "f._metadata.row_index"),
		}}
		if !scan.isParquet {
			r.vars[rowVar] = newOperand(integerType, "monotonically_increasing_id()")
		}
		for i, column := range group.columns {
			r.vars[columnVars[i]] = operand{typ: types[i], isComputed: true, format: func() string {
				if column.name == nil {
					return s.convert(s.newLiteral(column.constant), types[i])
				}
				return s.readStored(quoteName("f", *column.name), types[i])
			}}
		}
		branches = append(branches, r)
	}
	s.relation, s.rowOrder = s.unite(branches), []ir.Var{groupVar, fileVar, splitVar, rowVar}
	if s.isOrdered = false; scan.isParquet && scan.fileCount == 1 {
		s.identity = []ir.Var{rowVar}
	} else if scan.isParquet {
		s.identity = []ir.Var{fileVar, rowVar}
	}
	return columnVars, problems
}

// getFileScan plans the scan of a source once for all passes.
func (s *sourceRows) getFileScan(spec source.Spec, base *source.Table, needsRowOrder bool) *fileScan {
	if scan := s.scans[s.description]; scan != nil {
		return scan
	}
	scan := &fileScan{problems: make([]string, len(base.Columns()))}
	s.scans[s.description] = scan
	if sqlName := s.sqlNames[s.description]; sqlName == "" {
		if err := scan.plan(s.ctx, spec, base, needsRowOrder); err != nil {
			s.failWith(cmp.Or(errs.CheckCanceled(s.ctx), errs.New(errs.Limit, refusalPrefix+"%s: %w"+tableAdvice, s.description, err)))
		}
	} else if needsRowOrder {
		s.refuse("%s sets duplicates, but a Spark table has no row order; remove the repeated keys in a view", s.description)
	} else {
		scan.groups = []*fileGroup{{table: sqlName}}
		for _, c := range base.Columns() {
			scan.groups[0].columns = append(scan.groups[0].columns, storedColumn{name: &c.Name})
		}
	}
	return scan
}

// readStored converts a column, whatever its exact type in Spark, to the representation of typ.
func (t *translator) readStored(column string, typ dataType) string {
	switch typ.kind {
	case value.Null:
		return "NULL"
	case value.LocalDateTime, value.DateTime:
		return t.readTimestamp(column, typ)
	case value.List:
		return t.mapItems("transform", newOperand(typ, column), func(item operand) string { return t.readStored(t.getSQL(item), item.typ) })
	case value.Map:
		fields := make([]string, len(typ.entries))
		for i, e := range typ.entries {
			fields[i] = formatStructField(i, t.readStored(column+"["+quoteString(e.key)+"]", e.typ))
		}
		return formatStruct(column, fields)
	}
	return t.formatCast(column, typ)
}
