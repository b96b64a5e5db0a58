package sparksql

import (
	"slices"

	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Quiver fails on data that breaks the graph's rules. The SQL does too, in one subquery, where it would otherwise return extra rows.

// startCheck reports whether the check of a description is needed and has not been added.
func (t *translator) startCheck(description string) bool {
	if t.SkipsChecks || t.err != nil || slices.Contains(t.checks, description) {
		return false
	}
	t.checks = append(t.checks, description)
	return true
}

func (t *translator) addViolations(r *relation, message string) {
	r.vars = scope{valueVar: newOperand(stringType, message)}
	t.violations = append(t.violations, r)
}

// addRepeatedKeys adds a violation for each group of r, by keys, that has more than one row, or more than one value of
// distinct if that is set.
func (t *translator) addRepeatedKeys(r *relation, keys []ir.Var, distinct *ir.Expr, prefix, suffix string) {
	call := ir.AggregateCall{Var: t.newVar(), Func: aggregate.Lookup("count")}
	if distinct != nil {
		call.Args, call.Distinct = []*ir.Expr{distinct}, true
	}
	t.groupRows(r, keys, []ir.AggregateCall{call})
	key := t.convert(r.vars[keys[0]], stringType)
	r.where = []string{t.getSQL(r.vars[call.Var]) + " > 1", key + " IS NOT NULL"}
	t.addViolations(r, "concat("+quoteString(prefix)+", "+key+", "+quoteString(suffix)+")")
}

func (t *translator) checkUniqueKeys(nodes *graph.NodeTable) {
	spec := nodes.GetSpec()
	if spec.Source == nil || len(spec.KeyColumns) == 0 || spec.Duplicates != "" || !t.startCheck(describeNodeTable(nodes)) {
		return
	}
	r, keyType := t.scanView(t.getNodeTable(nodes.ID).view), t.getKeyType(value.Tables{nodes.ID})
	r.vars[valueVar] = newOperand(keyType, t.getField(r.vars[valueVar], newKeyField(keyType)))
	t.addRepeatedKeys(r, []ir.Var{valueVar}, nil, describeNodeTable(nodes)+" has the key ",
		" twice; to keep one, set `duplicates: first` or `duplicates: last`")
}

// checkUnambiguousEndpoints finds the endpoints whose key is in two tables of their label.
func (t *translator) checkUnambiguousEndpoints(rels *graph.RelTable) {
	if !t.startCheck(describeRelTable(rels)) {
		return
	}
	for side, endpointVar := range endpointVars {
		tables := t.findOverlappingTables(rels, side)
		if len(tables) < 2 {
			continue
		}
		var branches []*relation
		nodeVar, tableVar, labelVar := t.newVar(), t.newVar(), endpointLabelVars[side]
		for _, id := range tables {
			r := t.scanView(t.getRelTable(rels.ID).view)
			if key := r.vars[endpointVar]; t.resolveEndpoint(r, rels, side, t.Catalog.Nodes[id]) {
				t.joinNode(r, nodeVar, value.Tables{id}, r.vars[endpointVar])
				r.vars = scope{valueVar: key, labelVar: r.vars[labelVar], tableVar: newOperand(integerType, formatInteger(id))}
				branches = append(branches, r)
			}
		}
		if len(branches) > 1 {
			t.addRepeatedKeys(t.unite(branches), []ir.Var{valueVar, labelVar}, readVar(tableVar),
				describeRelTable(rels)+" is ambiguous: the key ", " is in two node tables that share a label; select one with `table:`")
		}
	}
}

// findOverlappingTables returns the node tables of an endpoint that may share its label with another.
func (t *translator) findOverlappingTables(rels *graph.RelTable, side int) (tables value.Tables) {
	hasLabelColumn := false
	for _, p := range rels.Partitions {
		nodes := [2]*graph.NodeTable{p.From, p.To}[side]
		tables, hasLabelColumn = tables.Union(value.Tables{nodes.ID}), hasLabelColumn || nodes.GetSpec().LabelColumn != ""
	}
	return tables.Filter(func(id int) bool {
		return hasLabelColumn || slices.ContainsFunc(t.Catalog.Nodes[id].Labels, func(label string) bool {
			always, _ := t.Catalog.WithLabel(label)
			return len(always) > 1
		})
	})
}

// checkExcludedLabels finds the labels that the catalog assumed to be absent from a label column.
func (t *translator) checkExcludedLabels(nodes *graph.NodeTable) {
	labels := nodes.ListExcludedLabels()
	if nodes.GetSpec().LabelColumn == "" || len(labels) == 0 || !t.startCheck("the labels of "+describeNodeTable(nodes)) {
		return
	}
	r := t.scanView(t.getNodeTable(nodes.ID).view)
	var conditions []string
	for _, label := range labels {
		conditions = append(conditions, t.getField(r.vars[valueVar], newHasLabelField(label)))
	}
	r.where = []string{formatJunction("OR", conditions)}
	t.addViolations(r, quoteString("the label_column of "+describeNodeTable(nodes)+
		" holds the label of another table, which its metadata does not show; translate the query with --metadata-only=false"))
}

// addChecks makes r fail if there is a violation.
func (t *translator) addChecks(r *relation) {
	for _, nodes := range t.Catalog.Nodes {
		t.checkExcludedLabels(nodes)
	}
	if len(t.violations) > 0 {
		violations := t.scanView(t.addView(t.violations...))
		message := "min(" + t.getSQL(violations.vars[valueVar]) + ")"
		r.where = append(r.where, "(SELECT if("+message+" IS NULL, true, raise_error("+message+")) FROM "+violations.from[0]+")")
	}
}
