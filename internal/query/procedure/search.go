package procedure

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/vectorindex"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// hitBytes bounds the memory of one result of a search, including its candidates.
const hitBytes = 64

// A filtered SEARCH first tests minCandidateCount nodes, plus candidateFactor for each result.
const minCandidateCount, candidateFactor = 128, 8

var (
	hitColumns       = []Column{newTypedColumn("node", value.Node), newTypedColumn("score", value.Float)}
	vectorSearchArgs = []Param{
		{Name: "indexName", Type: value.Of(value.String)}, {Name: "numberOfNearestNeighbours", Type: value.Of(value.Int)},
		{Name: "query", Type: value.Of(value.Any)},
	}
)

// The procedures that implement the SEARCH subclause, for which a null query vector matches nothing.
var (
	// FindSearchCandidates returns one list of several times as many nodes as the limit. If enough of them pass the filter of a SEARCH,
	// those include its result.
	FindSearchCandidates = &Procedure{
		Name: "SEARCH candidates", Unlisted: true, Params: vectorSearchArgs, Columns: []Column{newListColumn("nodes", value.Node)},
		Run: runFindSearchCandidates, EstimateRows: func(*graph.Snapshot) float64 { return 1 },
	}
	// SearchVectors returns the result. Its last argument lists the IDs of the eligible nodes, or is null for all.
	SearchVectors = &Procedure{
		Name: "SEARCH", Unlisted: true, Columns: hitColumns,
		Params: append(vectorSearchArgs[:3:3], Param{Name: "eligibleIds", Type: value.Of(value.Any)}),
		Run: func(c *Call) error {
			if c.Args[2].IsNull() {
				return nil
			}
			return searchVectors(c, c.Args[3])
		},
	}
)

func init() {
	Register(
		&Procedure{
			Name: "db.index.fulltext.queryNodes", Doc: "The nodes that match a Lucene query, by descending BM25 score.",
			Params: []Param{
				{Name: "indexName", Type: value.Of(value.String)}, {Name: "queryString", Type: value.Of(value.String)},
				newConfigurationParam("options"),
			},
			Columns: hitColumns, Run: searchText,
		},
		&Procedure{
			Name: "db.index.vector.queryNodes", Doc: "The approximate nearest neighbors of a vector, by descending similarity.",
			Params: vectorSearchArgs, Columns: hitColumns, Run: func(c *Call) error { return searchVectors(c, value.Value{}) },
		},
	)
}

// loadSearchIndex returns the index that the first argument names. None of the first argumentCount arguments may be null.
func loadSearchIndex(c *Call, kind string, argumentCount int) (*graph.SearchIndex, *graph.SearchData, error) {
	for i, arg := range c.Args[:argumentCount] {
		if arg.IsNull() {
			return nil, nil, errs.New(errs.Argument, "argument %d of a %s search must not be null", i+1, kind)
		}
	}
	index, err := c.Graph.FindSearchIndex(c.Args[0].Str(), kind)
	if err != nil {
		return nil, nil, err
	}
	data, err := index.Load(c.Ctx)
	return index, data, err
}

func emitHits(c *Call, index *graph.SearchIndex, count int, getHit func(i int) (document uint32, score float64)) error {
	if count == 0 {
		return nil
	}
	if err := c.Memory.Grow(hitBytes*int64(count), "the search results"); err != nil {
		return err
	}
	defer c.Memory.Shrink(hitBytes * int64(count))
	nodes, scores := make([]uint32, count), make([]float64, count)
	for i := range count {
		nodes[i], scores[i] = getHit(i)
		nodes[i] = index.GetNode(nodes[i])
	}
	return c.Emit(count,
		&vector.Vector{PhysicalType: vector.Nodes, Len: count, IDs: nodes},
		&vector.Vector{PhysicalType: vector.Floats, Len: count, Floats: scores})
}

func searchText(c *Call) error {
	s := newSettings("db.index.fulltext.queryNodes", c.Args[2])
	skip, limit := s.getCount("skip", 0, 0), s.getCount("limit", math.MaxInt32, 0)
	if err := s.finish(); err != nil {
		return err
	}
	index, data, err := loadSearchIndex(c, graph.FullTextKind, 2)
	if err != nil {
		return err
	}
	hits, err := data.Text.Search(c.Ctx, c.Memory, c.Args[1].Str(), int(min(int64(skip)+int64(limit), math.MaxInt32)))
	if err != nil {
		return err
	}
	hits = hits[min(skip, len(hits)):]
	return emitHits(c, index, len(hits), func(i int) (uint32, float64) { return hits[i].Document, hits[i].Score })
}

// vectorQuery is the validated arguments of a vector search.
type vectorQuery struct {
	index   *graph.SearchIndex
	vectors *vectorindex.Index
	vector  []float32
	limit   int
}

func parseVectorQuery(c *Call) (q vectorQuery, _ error) {
	index, data, err := loadSearchIndex(c, graph.VectorKind, 3)
	if err != nil {
		return q, err
	}
	components, isVector := graph.ConvertToVector(c.Args[2], new([]float32))
	if !isVector {
		return q, errs.New(errs.Type, "the query vector must be a list of numbers without null, but is %s", value.TypeOf(c.Args[2]))
	}
	if c.Args[1].Int() < 0 {
		return q, errs.New(errs.Argument, "the number of nearest neighbors must not be negative, but is %d", c.Args[1].Int())
	}
	return vectorQuery{index, data.Vectors, components, int(min(c.Args[1].Int(), math.MaxInt32))}, nil
}

func searchVectors(c *Call, eligibleIDs value.Value) error {
	q, err := parseVectorQuery(c)
	if err != nil {
		return err
	}
	var hits []vectorindex.Hit
	if eligibleIDs.IsNull() {
		hits, err = q.vectors.Search(c.Ctx, q.vector, q.limit)
	} else {
		rows := make([]uint32, eligibleIDs.Len())
		for i := range rows {
			rows[i] = q.index.GetDocument(uint32(eligibleIDs.At(i).Int()))
		}
		hits, err = q.vectors.SearchAmong(c.Ctx, q.vector, q.limit, rows)
	}
	if err != nil {
		return err
	}
	return emitHits(c, q.index, len(hits), func(i int) (uint32, float64) { return hits[i].Row, hits[i].Score })
}

func runFindSearchCandidates(c *Call) error {
	if c.Args[2].IsNull() {
		return nil
	}
	q, err := parseVectorQuery(c)
	if err != nil {
		return err
	}
	hits, err := q.vectors.Search(c.Ctx, q.vector, int(min(minCandidateCount+candidateFactor*int64(q.limit), math.MaxInt32)))
	if err != nil {
		return err
	}
	return c.EmitRow(newList(len(hits), func(i int) value.Value { return value.OfNode(q.index.GetNode(hits[i].Row)) }))
}
