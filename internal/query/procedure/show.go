package procedure

import (
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/aggregate"
	"github.com/quivergraph/quiver/internal/compute/function"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
)

func init() {
	const schemaColumns = "type STRING, entityType STRING, labelsOrTypes LIST<STRING>, properties LIST<STRING>"
	const routineColumns = "signature STRING, argumentDescription LIST<MAP>"
	Register(
		newShowCommand("INDEXES", 11, "id INTEGER, name STRING, state STRING, populationPercent FLOAT, "+schemaColumns+
			", indexProvider STRING, owningConstraint STRING, lastRead ZONED DATETIME, readCount INTEGER, "+
			"options MAP, failureMessage STRING",
			listIndexes),
		newShowCommand("CONSTRAINTS", 8, "id INTEGER, name STRING, "+schemaColumns+", ownedIndex STRING, propertyType STRING, options MAP",
			listConstraints),
		newShowCommand("PROCEDURES", 4, "name STRING, description STRING, mode STRING, worksOnSystem BOOLEAN, "+routineColumns+
			", returnDescription LIST<MAP>, admin BOOLEAN, isDeprecated BOOLEAN", listProcedures),
		newShowCommand("FUNCTIONS", 3, "name STRING, category STRING, description STRING, signature STRING, isBuiltIn BOOLEAN, "+
			"aggregating BOOLEAN, isDeprecated BOOLEAN", listFunctions),
		newShowCommand("DATABASES", 13, "name STRING, type STRING, aliases LIST<STRING>, access STRING, address STRING, role STRING, "+
			"writer BOOLEAN, requestedStatus STRING, currentStatus STRING, statusMessage STRING, default BOOLEAN, home BOOLEAN, "+
			"constituents LIST<STRING>, defaultLanguage STRING", listDatabases),
	)
}

// newShowCommand returns the procedure of SHOW subject. listRecords receives the words before the subject, without a lone ALL.
func newShowCommand(subject string, defaultColumnCount int, columns string,
	listRecords func(c *Call, filter string) ([]record, error)) *Procedure {
	p := newRecordLister("SHOW "+subject, "", columns, func(c *Call) ([]record, error) {
		if filter := c.Args[0].Str(); filter != "ALL" {
			return listRecords(c, filter)
		}
		return listRecords(c, "")
	}, Param{Name: "filter", Type: value.Of(value.String)})
	p.Unlisted, p.DefaultColumnCount = true, defaultColumnCount
	return p
}

func checkShowFilter(filter string, known ...string) error {
	if filter != "" && !slices.Contains(known, filter) {
		return errs.New(errs.Syntax, "SHOW cannot select by %s here; the choices are %s", filter, strings.Join(append(known, "ALL"), ", "))
	}
	return nil
}

// labelKey is a property that is the key of every node with a label.
type labelKey struct {
	label, property string
	table           *graph.NodeTable
}

func (k labelKey) getName() string { return k.label + "_" + k.property + "_key" }

// listLabelKeys returns the keys of the labels that have one table. Keys can repeat among the tables of any other label.
func listLabelKeys(g *graph.Snapshot) (keys []labelKey) {
	for _, label := range g.Labels() {
		if always, sometimes := g.WithLabel(label); len(always) == 1 && len(sometimes) == 0 && g.Nodes[always[0]].Key != "" {
			keys = append(keys, labelKey{label, g.Nodes[always[0]].Key, g.Nodes[always[0]]})
		}
	}
	return keys
}

func (k labelKey) toRecord(id int, kind string) record {
	return record{
		"id": boxInt(id), "name": value.OfString(k.getName()), "type": value.OfString(kind), "entityType": value.OfString("NODE"),
		"labelsOrTypes": boxStrings(k.label), "properties": boxStrings(k.property), "options": record{}.toValue(),
	}
}

func listIndexes(c *Call, filter string) (records []record, err error) {
	for i, key := range listLabelKeys(c.Graph) {
		r := key.toRecord(i+1, "RANGE")
		r["owningConstraint"] = r["name"]
		records = append(records, r)
	}
	for _, index := range c.Graph.SearchIndexes {
		r := labelKey{label: index.Spec.Label}.toRecord(len(records)+1, strings.ToUpper(index.Spec.Kind))
		r["name"], r["properties"] = value.OfString(index.Spec.Name), boxStrings(index.Spec.Properties...)
		records = append(records, r)
	}
	for _, r := range records {
		r["state"], r["populationPercent"], r["failureMessage"] = value.OfString("ONLINE"), value.OfFloat(100), value.OfString("")
		r["indexProvider"] = value.OfString("quiver")
	}
	records = slices.DeleteFunc(records, func(r record) bool { return filter != "" && r["type"].Str() != filter })
	return records, checkShowFilter(filter, "RANGE", "FULLTEXT", "VECTOR", "TEXT", "POINT", "LOOKUP")
}

func listConstraints(c *Call, filter string) (records []record, err error) {
	kind := strings.TrimPrefix(strings.TrimPrefix(filter, "NODE "), "PROPERTY ")
	if kind != "" && kind != "UNIQUE" && kind != "UNIQUENESS" {
		kind = filter[strings.LastIndex(filter, " ")+1:]
		return nil, checkShowFilter(kind, "UNIQUE", "UNIQUENESS", "KEY", "EXIST", "EXISTENCE", "TYPE")
	}
	for i, key := range listLabelKeys(c.Graph) {
		r := key.toRecord(i+1, "UNIQUENESS")
		r["ownedIndex"] = r["name"]
		records = append(records, r)
	}
	return records, nil
}

func listProcedures(_ *Call, filter string) (records []record, err error) {
	describeField := func(name string, t value.Type) value.Value {
		return record{"name": value.OfString(name), "type": value.OfString(t.String())}.toValue()
	}
	for _, p := range All() {
		var params, columns []value.Value
		for _, param := range p.Params {
			params = append(params, describeField(param.Name, param.Type))
		}
		for _, column := range p.Columns {
			columns = append(columns, describeField(column.Name, column.Type))
		}
		records = append(records, record{
			"name": value.OfString(p.Name), "description": value.OfString(p.Doc), "mode": value.OfString("READ"),
			"worksOnSystem": value.OfBool(true), "signature": value.OfString(p.Signature()), "argumentDescription": value.OfList(params),
			"returnDescription": value.OfList(columns), "admin": value.OfBool(false), "isDeprecated": value.OfBool(false),
		})
	}
	return records, checkShowFilter(filter)
}

func listFunctions(_ *Call, filter string) (records []record, err error) {
	addFunction := func(name, category, signature, doc string) {
		if isBuiltIn := !strings.HasPrefix(name, "apoc."); filter == "" || isBuiltIn == (filter == "BUILT IN") {
			records = append(records, record{
				"name": value.OfString(name), "category": value.OfString(category), "description": value.OfString(doc),
				"signature": value.OfString(signature), "isBuiltIn": value.OfBool(isBuiltIn),
				"aggregating": value.OfBool(category == "Aggregating"), "isDeprecated": value.OfBool(false),
			})
		}
	}
	for _, f := range function.All() {
		addFunction(f.Name, "Scalar", f.Signature, f.Doc)
	}
	for _, f := range aggregate.All() {
		addFunction(f.Name, "Aggregating", f.Signature, f.Doc)
	}
	slices.SortFunc(records, func(a, b record) int { return value.Order(a["name"], b["name"]) })
	return records, checkShowFilter(filter, "BUILT IN", "USER DEFINED")
}

func listDatabases(_ *Call, filter string) ([]record, error) {
	if !slices.Contains([]string{"", "DEFAULT", "HOME", databaseName}, filter) {
		return nil, nil
	}
	return []record{{
		"name": value.OfString(databaseName), "type": value.OfString("standard"), "aliases": boxStrings(),
		"access": value.OfString("read-only"),
		"role":   value.OfString("primary"), "writer": value.OfBool(false), "requestedStatus": value.OfString("online"),
		"currentStatus": value.OfString("online"), "statusMessage": value.OfString(""), "default": value.OfBool(true),
		"home": value.OfBool(true), "constituents": boxStrings(), "defaultLanguage": value.OfString("CYPHER 25"),
	}}, nil
}
