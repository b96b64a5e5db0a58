package graph

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
)

// A virtual relationship joins two consecutive nodes of a procedure's path, and is in no table. It has no properties.
// Its ID is negative and encodes both nodes, so nothing is stored for it.
const (
	virtualRelType = "NEXT"
	virtualRelRank = -1 // in its element ID, which therefore differs from that of any stored relationship
)

// NewVirtualRel returns the ID of the virtual relationship between two nodes.
func NewVirtualRel(from, to uint32) (int64, error) {
	if from > math.MaxInt32 {
		return 0, errs.New(errs.Limit, "a virtual relationship must start at a node whose id is at most %d, not %d", math.MaxInt32, from)
	}
	return value.RelID(^int(from), to), nil
}

// IsVirtualRel reports whether rel is the result of NewVirtualRel.
func IsVirtualRel(rel int64) bool { return rel < 0 }

func getVirtualEnds(rel int64) (from, to uint32) {
	complement, to := value.SplitRelID(rel)
	return uint32(^complement), to
}
