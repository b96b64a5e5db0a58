package optimize

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/expr"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// A sample consists of runs of consecutive rows, because random access to a file is expensive.
const (
	sampleRunCount  = 16
	sampleRunLength = 128
	sampleSize      = sampleRunCount * sampleRunLength
)

// sampler evaluates predicates on samples of the data. It ignores their errors: execution reports those that the query reaches.
type sampler struct {
	reader   *graph.Reader
	compiler expr.Compiler
	varCount int
}

func newSampler(ctx context.Context, in Input) *sampler {
	reader := in.Graph.NewReader(ctx, in.Memory)
	env := &expr.Env{Ctx: ctx, Graph: reader, Memory: in.Memory, Now: time.Now(), Reader: reader, Params: in.Params,
		Run: 1}
	return &sampler{reader: reader, compiler: expr.Compiler{Graph: in.Graph, Env: env}, varCount: len(in.Query.Vars)}
}

func (s *sampler) close() { s.reader.Close() }

func (s *sampler) estimateSelectivity(request selectivityRequest) selectivityEstimate {
	g := s.reader.Snapshot
	estimate := selectivityEstimate{seekFraction: 1}
	var sample, passed vector.Vector
	total, where := s.countRows(request.varType), request.where
	candidates, exact := s.findSeekResults(request.seek)
	if exact {
		estimate.seekFraction = max(float64(len(candidates)), 0.5) / max(total, 1)
		sample.Reset(vector.Nodes, min(len(candidates), sampleSize))
		for i := range sample.IDs {
			sample.IDs[i] = candidates[i*len(candidates)/sample.Len]
		}
	} else {
		drawSample(g, request.varType, total, &sample)
	}
	guessed, where := s.splitExpensive(request.varType, where)
	rows := s.selectRows(request.variable, where, &sample)
	passed.Gather(&sample, rows)
	fraction := max(float64(len(rows)), 0.5) / max(float64(sample.Len), 1)
	estimate.selectivity = estimate.seekFraction * fraction * guessed
	if !exact && request.seek != nil {
		estimate.seekFraction = fraction
	}
	for _, routes := range request.traversals {
		edges := estimate.selectivity
		if degree, edgeCount := s.sumDegrees(routes, passed.IDs); edgeCount > 0 && len(rows) > 0 &&
			(exact || total <= sampleSize || len(rows) >= 32) {
			mean := max(degree, 0.1) / float64(len(rows))
			edges = min(mean*estimate.selectivity*total/edgeCount, 1)
		}
		estimate.edgeFractions = append(estimate.edgeFractions, edges)
	}
	return estimate
}

func (s *sampler) countRows(t value.Type) (total float64) {
	for _, table := range t.Tables {
		total += float64(countTableRows(s.reader.Snapshot, t.Kind, table))
	}
	return total
}

func countTableRows(g *graph.Snapshot, kind value.Kind, table int) int {
	if kind == value.Rel {
		return g.Rels[table].Source.Rows()
	}
	return int(g.Nodes[table].Count)
}

// getProperty returns the column called name of a node or relationship table, or nil.
func getProperty(g *graph.Snapshot, kind value.Kind, table int, name string) *source.Column {
	if kind == value.Rel {
		return g.Rels[table].Property(name)
	}
	return g.Nodes[table].Property(name)
}

func drawSample(g *graph.Snapshot, t value.Type, total float64, out *vector.Vector) {
	var ids []value.Value
	for _, table := range t.Tables {
		rows := countTableRows(g, t.Kind, table)
		sampleCount := min(rows, int(math.Ceil(sampleSize*float64(rows)/max(total, 1))))
		for i := range sampleCount {
			row := uint32(min(i/sampleRunLength*sampleRunLength*rows/sampleCount+i%sampleRunLength, rows-1))
			if t.Kind == value.Rel {
				ids = append(ids, value.OfRel(value.RelID(table, row)))
			} else {
				ids = append(ids, value.OfNode(g.Nodes[table].Base+row))
			}
		}
	}
	out.ResetFor(t, len(ids))
	for i, id := range ids {
		out.Set(i, id)
	}
}

// splitExpensive returns the heuristic selectivity of the predicates in where that need a subquery or a wide column, and the others.
func (s *sampler) splitExpensive(t value.Type, where []*ir.Expr) (guessed float64, cheap []*ir.Expr) {
	g := s.reader.Snapshot
	isExpensive := func(e *ir.Expr) bool {
		return e.Op == ir.Extern || e.Op == ir.Property && e.Args[0].Op == ir.Read && slices.ContainsFunc(t.Tables, func(table int) bool {
			column := getProperty(g, t.Kind, table, e.Name)
			return column != nil && !column.IsNarrow()
		})
	}
	guessed = 1
	for _, e := range where {
		if e.Has(isExpensive) {
			guessed *= guessSelectivity(e)
		} else {
			cheap = append(cheap, e)
		}
	}
	return guessed, cheap
}

// newBatch returns a batch with ids as the column of v, and enough columns to evaluate e.
func (s *sampler) newBatch(v ir.Var, ids *vector.Vector, e *ir.Expr) *vector.Batch {
	columns := max(s.varCount, int(v)+1)
	e.Has(func(e *ir.Expr) bool { columns = max(columns, int(e.Var)+1); return false })
	batch := &vector.Batch{Len: ids.Len, Cols: make([]*vector.Vector, columns)}
	batch.Cols[v] = ids
	return batch
}

func (s *sampler) selectRows(v ir.Var, where []*ir.Expr, ids *vector.Vector) []uint32 {
	if len(where) > 0 && ids.Len > 0 {
		all := combinePredicates(ir.And, where...)
		if rows, err := s.compiler.Selector(all).Select(s.newBatch(v, ids, all)); err == nil {
			return rows
		}
	}
	all := make([]uint32, ids.Len)
	for i := range all {
		all[i] = uint32(i)
	}
	return all
}

// findSeekResults returns the nodes that a constant-valued seek finds. exact is false if no index is available.
func (s *sampler) findSeekResults(seek *plan.Seek) (ids []uint32, exact bool) {
	if seek == nil {
		return nil, false
	}
	result, err := s.compiler.Evaluator(seek.Value).Eval(&vector.Batch{Len: 1, Cols: make([]*vector.Vector, s.varCount)})
	if err != nil {
		return nil, false
	}
	values := []value.Value{result.Value(0)}
	if seek.List && values[0].Kind() == value.List {
		values = values[0].Items()
	}
	for _, t := range seek.Tables {
		table := s.reader.Snapshot.Nodes[t]
		rows, exact := s.lookUpRows(seek, table, values)
		if !exact {
			return nil, false
		}
		for _, row := range rows {
			ids = append(ids, table.Base+row)
		}
	}
	return ids, true
}

func (s *sampler) lookUpRows(seek *plan.Seek, table *graph.NodeTable, values []value.Value) (rows []uint32, exact bool) {
	if seek.By == plan.ByKey {
		rows = make([]uint32, len(values))
		if table.FindKeys(s.compiler.Env.Ctx, &vector.Vector{Len: len(values), Values: values}, rows) != nil {
			return nil, false
		}
		return slices.DeleteFunc(rows, func(row uint32) bool { return row == vector.NoRow }), true
	}
	index, err := table.Property(seek.Property).Index(s.reader.Lease, table.Count <= maxEagerIndexRows)
	if err != nil || index == nil {
		return nil, false
	}
	for _, v := range values {
		if rows = append(rows, index.FindRows(v)...); len(rows) > int(table.Count) {
			return nil, false
		}
	}
	return rows, true
}

// sumDegrees returns the number of edges of routes that start at ids, and their total edge count. Both are zero if a route has no CSR.
func (s *sampler) sumDegrees(routes []plan.Route, ids []uint32) (degree, edgeCount float64) {
	for _, route := range routes {
		if !route.Partition.Rel.Indexed || route.Partition.PrefersFilteredScan() {
			return 0, 0
		}
		parts, _, err := route.Partition.LookUpAdjacency(s.reader, route.Reverse, graph.NeedOffsets, ids)
		if err != nil {
			return 0, 0
		}
		near := route.Source()
		for _, part := range parts {
			edgeCount += float64(part.Offsets[near.Count])
			for _, id := range ids {
				if p := id - near.Base; p < near.Count {
					degree += float64(part.Offsets[p+1] - part.Offsets[p])
				}
			}
		}
	}
	return degree, edgeCount
}

// estimateEqualitySelectivity estimates the probability that e is equal for two random values of v, which has type t.
func (s *sampler) estimateEqualitySelectivity(v ir.Var, t value.Type, e *ir.Expr) float64 {
	frequencies, sampleLength := s.sampleFrequencies(v, t, e)
	equalPairs := 0
	for _, frequency := range frequencies {
		equalPairs += frequency * (frequency - 1)
	}
	return 1/max(s.countRows(t), 1) + float64(equalPairs)/float64(max(sampleLength*(sampleLength-1), 1))
}

// sampleFrequencies counts the non-null values of e, by hash, in a sample of the elements v of type t.
// It returns no frequencies if e is expensive or fails.
func (s *sampler) sampleFrequencies(v ir.Var, t value.Type, e *ir.Expr) (frequencies map[uint64]int, sampleLength int) {
	total := s.countRows(t)
	if _, cheap := s.splitExpensive(t, []*ir.Expr{e}); len(cheap) == 0 || total < 2 {
		return nil, 0
	}
	var sample vector.Vector
	drawSample(s.reader.Snapshot, t, total, &sample)
	values, err := s.compiler.Evaluator(e).Eval(s.newBatch(v, &sample, e))
	if err != nil {
		return nil, 0
	}
	frequencies = map[uint64]int{}
	for i := range sample.Len {
		if x := values.Value(i); !x.IsNull() {
			frequencies[value.Hash(x)]++
		}
	}
	return frequencies, sample.Len
}
