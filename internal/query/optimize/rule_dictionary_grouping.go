package optimize

import (
	"slices"

	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/value"
)

const dictionaryGrouping ruleName = "dictionary-grouping"

// markDictionaryKeys prepares grouping by the dictionary code of a node property. The group carries one of its nodes and reads
// the property from it afterwards, so the key's own value is never read. The rule applies only if planDictionaryEncode follows.
func (o *optimizer) markDictionaryKeys(clauses []ir.Clause, _ varSet) ([]ir.Clause, bool) {
	for i, clause := range slices.Backward(clauses) {
		group, ok := clause.(*ir.Aggregate)
		if !ok {
			continue
		}
		group, defined, matched := cloneAggregate(group), findGroupKeyExprs(clauses[:i]), findMatchedVars(clauses[:i])
		var before, after []ir.Clause
		for k, key := range group.Keys {
			e := defined[key]
			if e == nil {
				continue
			}
			if node, ok := asNodeProperty(e); ok && matched[node] && o.isDictionaryKeyCandidate(e, len(group.Keys)) {
				code := o.newVar(o.lookUpVar(key).Name, e.Type)
				o.editVar(code).isDictionaryKey = true
				group.Keys[k], group.Carried = code, append(group.Carried, node)
				before, after = append(before, &ir.Project{Var: code, Expr: e}), append(after, &ir.Project{Var: key, Expr: e})
			}
		}
		group.Keys, group.Carried = newVarSet(group.Keys).sorted(), newVarSet(group.Carried).sorted()
		clauses = slices.Replace(clauses, i, i+1, slices.Concat(before, []ir.Clause{group}, after)...)
	}
	return clauses, false
}

// isDictionaryKeyCandidate reports whether to group by the dictionary code of property. A string always benefits,
// and another type does if there are several keys, whose codes can be packed into one word.
func (o *optimizer) isDictionaryKeyCandidate(property *ir.Expr, keyCount int) bool {
	tables := o.getType(property.Args[0].Var).Tables
	if len(tables) != 1 {
		return false
	}
	table := o.Graph.Nodes[tables[0]]
	return property.Type.Kind == value.String ||
		keyCount > 1 && table.Count <= maxEagerIndexRows && table.Property(property.Name) != nil && o.isIndexable(table.ID, property.Name)
}

// encodeCountedStrings returns group with dictionary codes in place of the string properties whose distinct values it counts.
func (o *optimizer) encodeCountedStrings(pb *planBuilder, group *ir.Aggregate) *ir.Aggregate {
	group = cloneAggregate(group)
	for i, call := range group.Calls {
		if call.Func != countFunc || !call.Distinct || !o.isEnabled(dictionaryGrouping) || !o.isWorthEncoding(call.Args[0]) {
			continue
		}
		if code := o.newVar(call.Args[0].Name, call.Args[0].Type); o.planDictionaryEncode(pb, code, call.Args[0], true) {
			group.Calls[i].Args = []*ir.Expr{o.ref(code)}
		}
	}
	return group
}

// isWorthEncoding reports whether e is a string property of one table that has many values. A column with few has its own dictionary.
func (o *optimizer) isWorthEncoding(e *ir.Expr) bool {
	const minDistinctShare = 0.2
	if e.Op != ir.Property || e.Type.Kind != value.String || !isAlias(e) {
		return false
	}
	element := e.Args[0].Var
	if len(o.getType(element).Tables) != 1 {
		return false
	}
	frequencies, sampleLength := o.sampler.sampleFrequencies(element, o.getType(element), e)
	return o.isCheaper(minDistinctShare*float64(sampleLength), float64(len(frequencies)))
}

// planDictionaryEncode assigns code the dictionary code of property, if there are enough rows to amortize
// building the dictionary, and reports whether it did.
func (o *optimizer) planDictionaryEncode(pb *planBuilder, code ir.Var, property *ir.Expr, keepsNulls bool) bool {
	op := &plan.DictionaryEncode{Var: code, Element: property.Args[0].Var, KeepsNulls: keepsNulls}
	elementType := o.getType(op.Element)
	if len(elementType.Tables) == 0 { // table narrowing showed that the pattern has no match
		return false
	}
	table := elementType.Tables[0]
	if op.Column = getProperty(o.Graph, elementType.Kind, table, property.Name); elementType.Kind == value.Node {
		op.FirstNode = o.Graph.Nodes[table].Base
	}
	tableRows := float64(countTableRows(o.Graph, elementType.Kind, table))
	if op.Column == nil || !op.Column.IsNarrow() || pb.rows*maxNodesPerEncodedRow < tableRows {
		return false
	}
	index, err := op.Column.Index(o.sampler.reader.Lease, tableRows <= max(pb.rows, maxEagerIndexRows))
	if err != nil || index == nil || !o.fireRule(dictionaryGrouping) {
		o.recordError(err)
		return false
	}
	o.editVar(code).Type = value.Of(value.Int)
	if pb.dictionarySizes == nil {
		pb.dictionarySizes = map[ir.Var]uint32{}
	}
	pb.dictionarySizes[code] = index.Count
	pb.addStep(op, pb.rows, 1)
	return true
}

const maxNodesPerEncodedRow = 16
