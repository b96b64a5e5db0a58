package sparksql

import (
	"maps"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// sourceRows is the rows of a source after its mapping.
type sourceRows struct {
	*translator
	*relation
	description string
	// varsByColumn holds the columns that Spark can read, by their new names. problems says why it cannot read the others.
	varsByColumn map[string]ir.Var
	problems     map[string]string
	// identity holds values that together distinguish a row in every evaluation. It is nil until identifyRows if the source has none.
	identity []ir.Var
	// rowOrder holds the values that sort the rows as Quiver reads them.
	rowOrder []ir.Var
}

// readSource applies a mapping to the files or the Spark table of a source. mapped is the source after that mapping.
func (t *translator) readSource(description string, spec source.Spec, mapped *source.Table, needsRowOrder bool) *sourceRows {
	s := &sourceRows{translator: t, description: description, varsByColumn: map[string]ir.Var{}, problems: map[string]string{}}
	base := mapped.GetBase()
	columnVars, problems := s.scanSource(spec, base, needsRowOrder)
	for i, v := range columnVars {
		s.varsByColumn[mapped.Columns()[i].Name], s.problems[mapped.Columns()[i].Name] = v, problems[i]
	}
	if spec.Mapping.Where != "" {
		s.applyWhere(spec.Mapping.Where, mapped)
	}
	for _, name := range spec.Mapping.Explode {
		if list := s.readColumn(name); list.typ.kind == value.List {
			if indexVar := t.explode(s.relation, list, s.varsByColumn[name]); s.identity != nil {
				s.identity = append(s.identity, indexVar)
			}
		}
	}
	return s
}

func (s *sourceRows) applyWhere(text string, mapped *source.Table) {
	predicate, columns, err := s.AnalyzeWhere(text, mapped.GetBase())
	if err != nil {
		s.failWith(err)
		return
	}
	vars := scope{}
	for _, v := range slices.Sorted(maps.Keys(columns)) {
		if predicate.ReadsVar(v) {
			vars[v] = s.readColumn(mapped.Columns()[slices.Index(mapped.GetBase().Columns(), columns[v])].Name)
		}
	}
	s.isPosFixed = true
	s.where = append(s.where, s.getCondition(s.translateExpr(vars, predicate)))
	s.isPosFixed = false
}

func (s *sourceRows) readColumn(name string) operand {
	if problem := s.problems[name]; problem != "" {
		return s.refuse("the column %s of %s %s", value.QuoteName(name), s.description, problem)
	}
	return s.vars[s.varsByColumn[name]]
}

// readOptionalColumn returns null if name is empty.
func (s *sourceRows) readOptionalColumn(name string) operand {
	if name == "" {
		return newNull()
	}
	return s.readColumn(name)
}

// readName returns the type or label in a column, if there is one, or else defaultName.
func (s *sourceRows) readName(column, defaultName string) string {
	x := s.readOptionalColumn(column)
	if isNull(x) {
		return quoteString(defaultName)
	} else if x.typ.kind != value.String {
		x = s.refuse("the column %s of %s must hold strings", value.QuoteName(column), s.description)
	}
	return "coalesce(nullif(" + s.getSQL(x) + ", ''), " + quoteString(defaultName) + ")"
}

// readPropertyField returns null if the table lacks the property, or if f is for other tables that have it with another type.
func (s *sourceRows) readPropertyField(hasProperty bool, f field) string {
	if hasProperty {
		x := s.readColumn(f.name)
		if common, ok := findCommonType(x.typ, f.typ); ok && common.hasRepresentationOf(f.typ) {
			return s.convert(x, f.typ)
		}
	}
	return s.formatCast("NULL", f.typ)
}

// readKey returns the key in some columns. A composite key is text, as in package source, so that an integer equals its digits.
func (s *sourceRows) readKey(columns []string) operand {
	switch len(columns) {
	case 0:
		return newNull()
	case 1:
		return s.readColumn(columns[0])
	}
	var components []operand
	for _, name := range columns {
		switch x := s.readColumn(name); x.typ.kind {
		case value.Null, value.String, value.Int, value.Bool, value.Date:
			components = append(components, x)
		default:
			s.refuse("the column %s of %s has the type %v, which cannot be in a composite key", value.QuoteName(name), s.description, x.typ)
		}
	}
	return operand{typ: stringType, isComputed: true, format: func() string {
		texts := make([]string, len(components))
		for i, x := range components {
			texts[i] = `replace(replace(` + s.convert(x, stringType) + `, '\\', '\\\\'), '|', '\\|')`
		}
		return "concat(" + strings.Join(texts, ", '|', ") + ")"
	}}
}

// dropDuplicates keeps the first or the last row of each key. Rows with a null key are distinct nodes.
func (s *sourceRows) dropDuplicates(keyColumns []string, keepsLast bool) {
	keyVar := s.newVar()
	s.vars[keyVar] = s.readKey(keyColumns)
	s.wrap(s.relation)
	for _, v := range s.rowOrder {
		s.order = append(s.order, sortKey{v, keepsLast})
	}
	numberVar := s.numberRows(s.relation, func(input *relation) ([]string, func() []string) {
		order := s.formatOrder(input)
		return []string{s.getSQL(input.vars[keyVar])}, func() []string { return order }
	})
	s.order, s.where = nil, []string{"(" + s.getSQL(s.vars[numberVar]) + " = 1 OR " + s.getSQL(s.vars[keyVar]) + " IS NULL)"}
}

// identifyRows gives the rows an identity if the source has no row numbers: a hash of keyColumns, and a number among the rows
// with that hash.
// They are numbered in the order of all columns that the query reads, so only interchangeable rows can trade numbers.
func (s *sourceRows) identifyRows(keyColumns []string) {
	if s.identity != nil {
		return
	}
	hashVar, key := s.newVar(), []operand{newOperand(integerType, "0L")}
	for _, name := range keyColumns {
		key = append(key, s.readColumn(name))
	}
	s.vars[hashVar] = operand{typ: integerType, format: func() string {
		columns := make([]string, len(key))
		for i, x := range key {
			columns[i] = s.getSQL(x)
		}
		return "xxhash64(" + strings.Join(columns, ", ") + ")"
	}}
	s.wrap(s.relation)
	s.identity = []ir.Var{hashVar, s.numberRows(s.relation, func(input *relation) ([]string, func() []string) {
		return []string{s.getSQL(input.vars[hashVar])}, input.listInputColumns
	})}
}

func (s *sourceRows) formatRowID() string {
	parts := []string{"':'"}
	for _, v := range s.identity {
		parts = append(parts, s.formatCast(s.getSQL(s.vars[v]), stringType))
	}
	return "concat_ws(" + strings.Join(parts, ", ") + ")"
}
