package procedure

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/graph/projection"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// namedGraphBytes is charged for each named projection besides its arguments, which bounds their number.
const namedGraphBytes = 4 << 10

// namedGraph is an immutable entry of the catalog.
type namedGraph struct {
	name          string
	definition    projection.Definition
	configuration value.Value
	creationTime  time.Time
	memory        *budget.Account
	// nodeTables identifies the versions of the node tables whose IDs a query has captured. It is nil for other definitions.
	nodeTables []weak.Pointer[source.Table]
}

func listNodeTableVersions(g *graph.Snapshot) (versions []weak.Pointer[source.Table]) {
	for _, t := range g.Nodes {
		versions = append(versions, weak.Make(t.Source))
	}
	return versions
}

func (n *namedGraph) checkCurrent(g *graph.Snapshot) error {
	if n.nodeTables == nil || slices.Equal(n.nodeTables, listNodeTableVersions(g)) {
		return nil
	}
	return errs.New(errs.Stale, "graph %s was projected by a query from another version of the node tables; drop it and project it again",
		n.name)
}

// graphCatalog holds an engine's named projections.
type graphCatalog struct {
	mutex  sync.Mutex
	graphs map[string]*namedGraph
}

func getCatalog(c *Call) *graphCatalog { return graph.GetAttachment[graphCatalog](c.Engine) }

func (catalog *graphCatalog) Close() {
	for _, named := range catalog.listGraphs() {
		catalog.removeGraph(named)
	}
}

func (catalog *graphCatalog) findGraph(name string) (*namedGraph, error) {
	catalog.mutex.Lock()
	defer catalog.mutex.Unlock()
	if named := catalog.graphs[name]; named != nil {
		return named, nil
	}
	hint := cmp.Or(suggest.Hint(name, slices.Sorted(maps.Keys(catalog.graphs))), "; create it with gds.graph.project")
	return nil, errs.New(errs.UnknownName, "there is no projected graph %s%s", name, hint)
}

func (catalog *graphCatalog) listGraphs() []*namedGraph {
	catalog.mutex.Lock()
	defer catalog.mutex.Unlock()
	return slices.SortedFunc(maps.Values(catalog.graphs), func(a, b *namedGraph) int { return strings.Compare(a.name, b.name) })
}

func (catalog *graphCatalog) addGraph(named *namedGraph) error {
	catalog.mutex.Lock()
	defer catalog.mutex.Unlock()
	if catalog.graphs[named.name] != nil {
		return errs.New(errs.Argument, "a projected graph %s already exists; remove it with gds.graph.drop", named.name)
	}
	if catalog.graphs == nil {
		catalog.graphs = map[string]*namedGraph{}
	}
	catalog.graphs[named.name] = named
	return nil
}

func (catalog *graphCatalog) removeGraph(named *namedGraph) {
	catalog.mutex.Lock()
	defer catalog.mutex.Unlock()
	if catalog.graphs[named.name] == named {
		delete(catalog.graphs, named.name)
		named.memory.Close()
	}
}

func init() {
	nameParam, anyType := Param{Name: "graphName", Type: value.Of(value.String)}, value.Of(value.Any)
	newOptionalParam := func(name string, kind value.Kind, defaultValue value.Value) Param {
		return Param{Name: name, Type: value.Of(kind), Optional: true, Default: defaultValue}
	}
	Register(
		&Procedure{
			Name: "gds.graph.project", Doc: "Names a projection of labels and relationship types.", Volatile: true, Run: runProject,
			Params: []Param{
				nameParam, {Name: "nodeProjection", Type: anyType}, {Name: "relationshipProjection", Type: anyType},
				newConfigurationParam("configuration"),
			},
			Columns: []Column{
				newTypedColumn("nodeProjection", value.Map), newTypedColumn("relationshipProjection", value.Map),
				newTypedColumn("graphName", value.String), newTypedColumn("nodeCount", value.Int),
				newTypedColumn("relationshipCount", value.Int), newTypedColumn("projectMillis", value.Int),
			},
		},
		&Procedure{
			Name: "gds.graph.list", Doc: "Describes one named projection, or all.", Volatile: true, Run: runList,
			Params:  []Param{newOptionalParam("graphName", value.String, value.Value{})},
			Columns: append(slices.Clone(graphColumns), newTypedColumn("degreeDistribution", value.Map)),
		},
		&Procedure{
			Name: "gds.graph.drop", Doc: "Removes named projections.", Volatile: true, Run: runDrop, Columns: graphColumns,
			Params: []Param{
				{Name: "graphName", Type: anyType}, newOptionalParam("failIfMissing", value.Bool, value.OfBool(true)),
				newOptionalParam("dbName", value.String, value.OfString("")), newOptionalParam("username", value.String, value.OfString("")),
			},
		},
		&Procedure{
			Name: "gds.graph.exists", Doc: "Whether a named projection exists.", Volatile: true, Params: []Param{nameParam},
			Columns: []Column{newTypedColumn("graphName", value.String), newTypedColumn("exists", value.Bool)},
			Run: func(c *Call) error {
				name, err := parseGraphName(c.Args[0])
				if err != nil {
					return err
				}
				named, _ := getCatalog(c).findGraph(name)
				return c.EmitRow(c.Args[0], value.OfBool(named != nil))
			},
		},
	)
}

func parseGraphName(v value.Value) (string, error) {
	if v.Kind() != value.String || strings.TrimSpace(v.Str()) == "" {
		return "", errs.New(errs.Argument, "graphName must be a STRING that is not blank, but is %s", v)
	}
	return strings.Clone(v.Str()), nil
}

// createGraph adds a graph to the catalog, after define has completed it. It returns its node count, relationship count and
// duration in milliseconds.
func createGraph(c *Call, name value.Value, isClosed bool, define func(*namedGraph) error) (_ []value.Value, err error) {
	named := &namedGraph{creationTime: time.Now(), memory: c.Budget.Open()}
	defer func() {
		if err != nil {
			named.memory.Close()
		}
	}()
	if named.name, err = parseGraphName(name); err != nil {
		return nil, err
	}
	if err := define(named); err != nil {
		return nil, err
	}
	if err := named.memory.Grow(namedGraphBytes+name.Size()+named.configuration.Size(), "the graph catalog"); err != nil {
		return nil, err
	}
	p, err := acquireProjection(c, named.definition, "")
	if err != nil {
		return nil, err
	}
	defer p.Release()
	out, err := p.GetOut()
	if err == nil && isClosed {
		err = p.CheckClosed()
	}
	if err != nil {
		return nil, err
	}
	milliseconds := time.Since(named.creationTime).Milliseconds()
	counts := []value.Value{value.OfInt(int64(p.Nodes.Count)), value.OfInt(int64(out.EdgeCount())), value.OfInt(milliseconds)}
	return counts, getCatalog(c).addGraph(named)
}

func runProject(c *Call) error {
	s := newSettings("gds.graph.project", c.Args[3])
	definition, isClosed := parseDefinition(s, c.Args[1], c.Args[2]), s.getBool("validateRelationships")
	s.ignoreKeys("readConcurrency", "jobId", "logProgress", "sudo")
	if err := cmp.Or(s.finish(), checkDefinition(c.Graph, definition)); err != nil {
		return err
	}
	nodes, rels := describeDefinition(definition)
	counts, err := createGraph(c, c.Args[0], isClosed, func(named *namedGraph) error {
		named.definition, named.configuration = definition, newMap(record{
			"nodeProjection": nodes, "relationshipProjection": rels, "validateRelationships": value.OfBool(isClosed),
		})
		return nil
	})
	if err != nil {
		return err
	}
	return c.EmitRow(append([]value.Value{nodes, rels, c.Args[0]}, counts...)...)
}

func runList(c *Call) error {
	for _, named := range getCatalog(c).listGraphs() {
		if c.Args[0].IsNull() || c.Args[0].Str() == named.name {
			row, err := describeGraph(c, named, c.IsRead[len(graphColumns)])
			if err == nil {
				err = c.EmitRow(row...)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func runDrop(c *Call) error {
	var dropped []*namedGraph
	for _, item := range listItems(c.Args[0]) {
		name, err := parseGraphName(item)
		if err != nil {
			return err
		}
		if named, err := getCatalog(c).findGraph(name); err != nil && (c.Args[1].IsNull() || c.Args[1].Bool()) {
			return err
		} else if named != nil && !slices.Contains(dropped, named) {
			dropped = append(dropped, named)
		}
	}
	var rows [][]value.Value
	for _, named := range dropped {
		// A graph that no longer fits in memory must still be dropped; its counts are then null.
		row, _ := describeGraph(c, named, false)
		rows = append(rows, row[:len(graphColumns)])
		getCatalog(c).removeGraph(named)
	}
	graph.GetAttachment[projection.Cache](c.Engine).EvictIdle()
	for _, row := range rows {
		if err := c.EmitRow(row...); err != nil {
			return err
		}
	}
	return nil
}
