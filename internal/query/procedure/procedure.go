// Package procedure is the registry of the procedures that CALL can name, with their signatures and implementations.
package procedure

import (
	"slices"
	"strings"
	"sync"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Procedure produces rows from a snapshot and its arguments. It runs once for each input row.
type Procedure struct {
	Name, Doc string
	Params    []Param
	// Columns is empty for a void procedure, which passes each input row through.
	Columns []Column
	// Run emits the rows of one call.
	Run func(c *Call) error
	// EstimateRows returns the expected row count of one call. It may be nil.
	EstimateRows func(g *graph.Snapshot) float64
	// Volatile means that it reads or changes the engine's state, or is random, so the optimizer may not merge or skip its calls.
	Volatile bool
	// Unordered means that the order of its rows is unspecified, so several workers may consume them.
	Unordered bool
	// Unlisted means that it only implements a command such as SHOW, and CALL cannot name it.
	Unlisted bool
	// DefaultColumnCount is the number of leading columns that a SHOW command returns without YIELD. Zero means all.
	DefaultColumnCount int
}

// Param is a parameter. Every type includes null. An integer or decimal argument is converted if Type is FLOAT.
type Param struct {
	Name     string
	Type     value.Type
	Optional bool
	Default  value.Value // the value of an omitted optional argument
}

// Column is an output column. A node or relationship type without Tables includes every table.
type Column struct {
	Name string
	Type value.Type
}

var (
	registryMutex sync.RWMutex
	registry      = map[string]*Procedure{} // by lower-case name
)

// Register adds procedures to the registry. Each file of this package calls it from init.
func Register(procedures ...*Procedure) {
	registryMutex.Lock()
	defer registryMutex.Unlock()
	for _, p := range procedures {
		if registry[strings.ToLower(p.Name)] != nil {
			panic("procedure " + p.Name + " is registered twice")
		}
		registry[strings.ToLower(p.Name)] = p
	}
}

// Unregister removes a procedure that a test registered.
func Unregister(p *Procedure) {
	registryMutex.Lock()
	defer registryMutex.Unlock()
	delete(registry, strings.ToLower(p.Name))
}

// All returns the procedures that CALL can name, sorted by name.
func All() (all []*Procedure) {
	registryMutex.RLock()
	defer registryMutex.RUnlock()
	for _, p := range registry {
		if !p.Unlisted {
			all = append(all, p)
		}
	}
	slices.SortFunc(all, func(a, b *Procedure) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Lookup returns the procedure whose name equals name, ignoring case, or nil.
func Lookup(name string) *Procedure {
	registryMutex.RLock()
	defer registryMutex.RUnlock()
	return registry[strings.ToLower(name)]
}

// Signature returns the signature in Neo4j's notation, such as "p(limit = 1 :: INTEGER) :: (name :: STRING)".
func (p *Procedure) Signature() string {
	var params, columns []string
	for _, param := range p.Params {
		name := param.Name
		if param.Optional {
			name += " = " + param.Default.String()
		}
		params = append(params, name+" :: "+param.Type.String())
	}
	for _, column := range p.Columns {
		columns = append(columns, column.Name+" :: "+column.Type.String())
	}
	return p.Name + "(" + strings.Join(params, ", ") + ") :: (" + strings.Join(columns, ", ") + ")"
}

// ColumnNames returns the names of p.Columns.
func (p *Procedure) ColumnNames() []string {
	names := make([]string, len(p.Columns))
	for i, column := range p.Columns {
		names[i] = column.Name
	}
	return names
}

// Accepts reports whether an argument of type actual can be valid for the parameter.
func (p Param) Accepts(actual value.Type) bool { return isAssignable(actual, p.Type) }

func isAssignable(actual, declared value.Type) bool {
	switch {
	case declared.Kind == value.Any || actual.Kind == value.Any || actual.Kind == value.Null:
		return true
	case declared.Kind == value.Float:
		return actual.Kind.IsNumber()
	case declared.Kind == value.List && actual.Kind == value.List:
		return isAssignable(*actual.Elem, *declared.Elem)
	}
	return actual.Kind == declared.Kind
}

// convertArgument returns v as a value of type declared, and reports whether it is one.
func convertArgument(v value.Value, declared value.Type) (value.Value, bool) {
	switch kind := v.Kind(); {
	case declared.Kind == value.Any || kind == value.Null:
		return v, true
	case declared.Kind == value.Float && kind.IsNumber():
		return value.OfFloat(v.Number()), true
	case declared.Kind == value.List && kind == value.List && declared.Elem.Kind != value.Any:
		items := make([]value.Value, v.Len())
		for i := range items {
			var ok bool
			if items[i], ok = convertArgument(v.At(i), *declared.Elem); !ok {
				return v, false
			}
		}
		return value.OfList(items), true
	}
	return v, v.Kind() == declared.Kind
}

// ResolveTables returns t with every table of g in each node or relationship type that lists none.
func ResolveTables(t value.Type, g *graph.Snapshot) value.Type {
	switch {
	case t.Kind == value.Node && t.Tables == nil:
		t.Tables = g.AllNodes()
	case t.Kind == value.Rel && t.Tables == nil:
		t.Tables = g.AllRels()
	case t.Kind == value.List:
		t.Elem = new(ResolveTables(*t.Elem, g))
	case t.Kind == value.Map:
		t.Fields = slices.Clone(t.Fields)
		for i := range t.Fields {
			t.Fields[i].Type = ResolveTables(t.Fields[i].Type, g)
		}
	}
	return t
}
