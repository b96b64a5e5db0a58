package procedure

import (
	"math"
	"math/rand/v2"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/algorithm"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/graph/projection"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// weightRule is the set of relationship weights that an algorithm accepts.
type weightRule uint8

const (
	unweighted weightRule = iota
	finiteWeights
	nonNegativeWeights
	positiveWeights
)

var weightRuleDescriptions = []string{finiteWeights: "finite", nonNegativeWeights: "finite and not negative",
	positiveWeights: "finite and positive"}

// edgeAccess is the part of a projection that an algorithm reads.
type edgeAccess uint8

const (
	outgoingEdges      edgeAccess = iota
	bothDirections                // Out and In
	symmetrizedEdges              // Out, after ignoring the orientation
	requiresUndirected            // Out, of a projection that must be undirected
)

// gdsAlgorithm describes the procedure gds.NAME.stream.
type gdsAlgorithm struct {
	name, doc  string
	columns    []Column
	weights    weightRule
	access     edgeAccess
	hasFewRows bool // the result does not grow with the graph
	// configure reads the algorithm's own settings. The function that it returns runs once the projection is ready.
	configure func(r *algorithmRun) func() error
}

// algorithmRun is one call of an algorithm.
type algorithmRun struct {
	*settings
	call           *Call
	isInline       bool     // the configuration defines the projection
	nodeProperties []string // those that the settings name

	runner     *algorithm.Runner
	projection *projection.Projection
	graph      algorithm.Graph
}

func registerAlgorithms(algorithms ...*gdsAlgorithm) {
	for _, a := range algorithms {
		p := &Procedure{
			Name: "gds." + a.name + ".stream", Doc: a.doc, Columns: a.columns, Run: a.run, Volatile: true,
			Params: []Param{
				{Name: "graphName", Type: value.Of(value.Any), Optional: true, Default: value.OfMap(nil, nil)}, newConfigurationParam("configuration"),
			},
		}
		if !a.hasFewRows {
			p.EstimateRows = func(g *graph.Snapshot) float64 { return float64(g.NodeCount()) }
		}
		Register(p)
	}
}

func newConfigurationParam(name string) Param {
	return Param{Name: name, Type: value.Of(value.Map), Optional: true, Default: value.OfMap(nil, nil)}
}

func newTypedColumn(name string, kind value.Kind) Column { return Column{name, value.Of(kind)} }

func newListColumn(name string, kind value.Kind) Column {
	return Column{name, value.ListOf(value.Of(kind))}
}

// newNodeColumns returns the columns of an algorithm that has one value for each node.
func newNodeColumns(name string, kind value.Kind) []Column {
	return []Column{newTypedColumn("nodeId", value.Int), newTypedColumn(name, kind)}
}

func (a *gdsAlgorithm) run(c *Call) error {
	name := "gds." + a.name + ".stream"
	r := &algorithmRun{settings: newSettings(name, c.Args[1]), call: c, isInline: c.Args[0].Kind() == value.Map}
	if r.isInline && len(r.keys) == 0 {
		r.settings = newSettings(name, c.Args[0])
	} else if c.Args[0].Kind() != value.String {
		return errs.New(errs.Type, "%s expects a graph's name and a configuration map, or only the map", name)
	}
	weight := ""
	if a.weights != unweighted {
		weight = r.getString("relationshipWeightProperty", "")
	}
	execute := a.configure(r)
	definition := r.resolveDefinition(a, weight)
	r.runner = &algorithm.Runner{Ctx: c.Ctx, Workers: min(c.Threads, r.getCount("concurrency", c.Threads, 1)), Memory: c.Memory, Name: name}
	r.ignoreKeys("jobId", "logProgress", "sudo")
	err := r.finish()
	if err != nil {
		return err
	}
	task := "running " + name
	r.runner.Progress = func(done, total int64) { c.Graph.ReportProgress(task, done, total) }
	r.runner.Progress(0, 1)
	defer r.runner.Progress(1, 1) // an algorithm may converge before its last step
	if r.projection, err = acquireProjection(c, definition, weight); err != nil {
		return err
	}
	defer r.projection.Release()
	defer r.runner.Close()
	if err := r.loadGraph(a, weight); err != nil {
		return err
	}
	return execute()
}

func acquireProjection(c *Call, definition projection.Definition, weight string) (*projection.Projection, error) {
	return graph.GetAttachment[projection.Cache](c.Engine).Acquire(c.Reader, c.Budget, c.Threads, definition, weight)
}

func (r *algorithmRun) resolveDefinition(a *gdsAlgorithm, weight string) (d projection.Definition) {
	if r.isInline {
		orientation := projection.Natural
		if a.access == requiresUndirected {
			orientation = projection.Undirected
		}
		d = parseInlineDefinition(r.settings, orientation, weight, r.nodeProperties)
		r.keepError(checkDefinition(r.call.Graph, d))
	} else {
		named, err := getCatalog(r.call).findGraph(r.call.Args[0].Str())
		if r.keepError(err); err == nil {
			d = named.definition
			r.keepError(named.checkCurrent(r.call.Graph))
		}
		d = filterDefinition(r.settings, d, weight)
	}
	if a.access == requiresUndirected && !d.IsUndirected() {
		r.fail(errs.Argument, "every relationship type must be projected with orientation: 'UNDIRECTED'")
	}
	return d
}

func (r *algorithmRun) loadGraph(a *gdsAlgorithm, weight string) error {
	low, high, err := r.projection.GetWeightRange()
	switch {
	case err != nil:
		return err
	case math.IsNaN(low):
		return errs.New(errs.Argument, "%s: the weight %s is null or NaN for a relationship; project it with a defaultValue", r.owner, weight)
	case math.IsInf(low, 0) || math.IsInf(high, 0) || a.weights == nonNegativeWeights && low < 0 || a.weights == positiveWeights && low <= 0:
		return errs.New(errs.Argument, "%s: the weight %s must be %s, but ranges from %v to %v",
			r.owner, weight, weightRuleDescriptions[a.weights], low, high)
	case a.access == bothDirections:
		r.graph, err = r.projection.GetGraph()
	case a.access == symmetrizedEdges:
		r.graph.Out, err = r.projection.GetUndirected()
	default:
		r.graph.Out, err = r.projection.GetOut()
	}
	return err
}

// getNodeProperty returns the property that key names, or "".
func (r *algorithmRun) getNodeProperty(key string) string {
	name := r.getString(key, "")
	r.nodeProperties = append(r.nodeProperties, name)
	return name
}

// readNodeNumbers returns a property that must be a number of at least 0, with defaultValue for null. It returns nil if name is empty.
func (r *algorithmRun) readNodeNumbers(name string, defaultValue float64) ([]float64, error) {
	if name == "" {
		return nil, nil
	}
	values, err := r.projection.ReadNodeProperty(r.runner, name)
	if err == nil {
		err = r.runner.Reserve(8 * int64(len(values)))
	}
	if err != nil {
		return nil, err
	}
	numbers := make([]float64, len(values))
	for i, v := range values {
		if numbers[i] = defaultValue; v.Kind().IsNumber() && v.Number() >= 0 && !math.IsInf(v.Number(), 0) {
			numbers[i] = v.Number()
		} else if !v.IsNull() {
			return nil, errs.New(errs.Argument, "%s: the property %s must be a finite number of at least 0, but is %s", r.owner, name, v)
		}
	}
	return numbers, nil
}

func (r *algorithmRun) getSeed(key string) uint64 {
	if v, ok := r.getTyped(key, value.Int); ok {
		return uint64(v.Int())
	}
	return rand.Uint64()
}

// findNode returns the index of a node, which is given as itself or as its ID under key. It sets r.err if that fails.
func (r *algorithmRun) findNode(key string, node value.Value) uint32 {
	id := int64(-1)
	switch node.Kind() {
	case value.Node:
		id = int64(node.Node())
	case value.Int:
		id = node.Int()
	default:
		r.fail(errs.Type, "%s must be a NODE or its id, but is %s", key, node.Kind())
	}
	index := uint32(algorithm.None)
	if id >= 0 && id < algorithm.None {
		index = r.projection.Nodes.FindIndex(uint32(id))
	}
	if index == algorithm.None {
		r.fail(errs.Argument, "%s has the node with id %d, which is not in the projection", key, id)
	}
	return index
}

// findNodes is findNode for one node or a list.
func (r *algorithmRun) findNodes(key string) (indexes []uint32) {
	for _, node := range listItems(r.getValue(key)) {
		indexes = append(indexes, r.findNode(key, node))
	}
	return indexes
}

func (r *algorithmRun) getNodeID(index uint32) int64 { return int64(r.projection.Nodes.ID(index)) }

// emitChunkRows is the number of rows that an algorithm converts to vectors at a time.
const emitChunkRows = 1 << 16

// columnSource returns the vector of one column for the rows [first, end).
type columnSource func(first, end int) *vector.Vector

// emitRows emits rowCount rows. It calls only the columns that are read.
func (r *algorithmRun) emitRows(rowCount int, columns ...columnSource) error {
	vectors := make([]*vector.Vector, len(columns))
	for first := 0; first < rowCount; first += emitChunkRows {
		end := min(rowCount, first+emitChunkRows)
		for i, getVector := range columns {
			if r.call.IsRead[i] {
				vectors[i] = getVector(first, end)
			}
		}
		if err := r.call.Emit(end-first, vectors...); err != nil {
			return err
		}
	}
	return nil
}

// newColumnSource returns a source that computes each row with get, into the slice that getSlice returns.
func newColumnSource[T any](physicalType vector.PhysicalType, getSlice func(*vector.Vector) []T, get func(row int) T) columnSource {
	v := new(vector.Vector)
	return func(first, end int) *vector.Vector {
		v.Reset(physicalType, end-first)
		values := getSlice(v)
		for i := range values {
			values[i] = get(first + i)
		}
		return v
	}
}

func newIntSource(get func(row int) int64) columnSource {
	return newColumnSource(vector.Ints, func(v *vector.Vector) []int64 { return v.Ints }, get)
}

func newFloatSource(get func(row int) float64) columnSource {
	return newColumnSource(vector.Floats, func(v *vector.Vector) []float64 { return v.Floats }, get)
}

func (r *algorithmRun) newNodeIDSource() columnSource {
	return newIntSource(func(row int) int64 { return r.getNodeID(uint32(row)) })
}

// emitScores emits a float for each node, unless err is not nil.
func (r *algorithmRun) emitScores(scores []float64, err error) error {
	if err != nil {
		return err
	}
	return r.emitRows(len(scores), r.newNodeIDSource(), newFloatSource(func(row int) float64 { return scores[row] }))
}

// newList returns the list of get(0) to get(length-1).
func newList(length int, get func(i int) value.Value) value.Value {
	items := make([]value.Value, length)
	for i := range items {
		items[i] = get(i)
	}
	return value.OfList(items)
}
