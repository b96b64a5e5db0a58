package projection

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/compute/algorithm"
	"github.com/quivergraph/quiver/internal/graph"
)

// entry holds the arrays of one projection of one snapshot. Each is built on first use.
type entry struct {
	snapshot   *graph.Snapshot
	key        string
	definition Definition // keeps alive the captured data whose address is in key
	memory     *budget.Account
	userCount  int // guarded by the cache's mutex

	nodes                   parallel.Once[Nodes]
	out, in, bothDirections parallel.Once[algorithm.Adjacency]
	weightRange             parallel.Once[[2]float64]
}

// Projection is one query's handle on a cached projection.
type Projection struct {
	Nodes *Nodes

	entry       *entry
	cache       *Cache
	reader      *graph.Reader
	workerCount int
	definition  Definition
	weight      string
}

func (p *Projection) newRunner(memory *budget.Account) *algorithm.Runner {
	return &algorithm.Runner{Ctx: p.reader.Ctx, Workers: p.workerCount, Memory: memory, Name: "the projection"}
}

// buildOnce charges what build reserves to the entry, unless it fails.
func buildOnce[T any](p *Projection, once *parallel.Once[T], build func(*algorithm.Runner) (*T, error)) (*T, error) {
	return once.Get(p.reader.Ctx, func() (*T, error) {
		runner := p.newRunner(p.entry.memory)
		result, err := build(runner)
		if err != nil {
			runner.Close()
			return nil, err
		}
		return result, nil
	})
}

// Bytes returns the memory of the arrays that the projection does not share with the snapshot.
func (p *Projection) Bytes() int64 { return p.entry.memory.Reserved() }

// GetOut returns the relationships by their projected start node.
func (p *Projection) GetOut() (*algorithm.Adjacency, error) {
	return buildOnce(p, &p.entry.out, func(runner *algorithm.Runner) (*algorithm.Adjacency, error) {
		partition, orientation := p.findSolePartition()
		if partition == nil {
			return p.collectAdjacency(runner)
		}
		if orientation != Undirected {
			return p.readPartition(runner, &p.definition.Rels[0], partition, orientation == Reverse)
		}
		scratch := p.newRunner(p.reader.Memory)
		defer scratch.Close()
		var stored algorithm.Graph
		var err error
		if stored.Out, err = p.readPartition(scratch, &p.definition.Rels[0], partition, false); err != nil {
			return nil, err
		}
		if stored.In, err = p.readPartition(scratch, &p.definition.Rels[0], partition, true); err != nil {
			return nil, err
		}
		return algorithm.Symmetrize(runner, stored)
	})
}

// GetGraph returns both directions.
func (p *Projection) GetGraph() (g algorithm.Graph, err error) {
	if g.Out, err = p.GetOut(); err != nil || p.definition.IsUndirected() {
		return algorithm.Graph{Out: g.Out, In: g.Out}, err
	}
	g.In, err = buildOnce(p, &p.entry.in, func(runner *algorithm.Runner) (*algorithm.Adjacency, error) {
		if partition, orientation := p.findSolePartition(); partition != nil && orientation != Undirected {
			return p.readPartition(runner, &p.definition.Rels[0], partition, orientation != Reverse)
		}
		return algorithm.Transpose(runner, g.Out)
	})
	return g, err
}

// GetUndirected returns the relationships in both directions, whatever their orientation.
func (p *Projection) GetUndirected() (*algorithm.Adjacency, error) {
	g, err := p.GetGraph()
	if err != nil || g.IsUndirected() {
		return g.Out, err
	}
	return buildOnce(p, &p.entry.bothDirections, func(runner *algorithm.Runner) (*algorithm.Adjacency, error) {
		return algorithm.Symmetrize(runner, g)
	})
}

// GetWeightRange returns the lowest and highest weight, which are NaN if any weight is. They are 1 if there is no weight.
func (p *Projection) GetWeightRange() (low, high float64, err error) {
	out, err := p.GetOut()
	if err != nil || len(out.Weights) == 0 {
		return 1, 1, err
	}
	bounds, err := buildOnce(p, &p.entry.weightRange, func(*algorithm.Runner) (*[2]float64, error) {
		bounds := [2]float64{math.Inf(1), math.Inf(-1)}
		for _, weight := range out.Weights {
			bounds = [2]float64{min(bounds[0], weight), max(bounds[1], weight)}
		}
		return &bounds, nil
	})
	if err != nil {
		return 0, 0, err
	}
	return bounds[0], bounds[1], nil
}
