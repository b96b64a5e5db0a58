package source

import (
	"context"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// maxMagnitudeScanRows is the largest table that CountMagnitudeBits reads if it has no statistics.
const maxMagnitudeScanRows = 1 << 21

// CountMagnitudeBits returns an n for which the absolute value of every integer in the column is below 2^n, or 64 if none is known.
func (c *Column) CountMagnitudeBits(ctx context.Context) int {
	const unknown = 64
	if c.Type.Kind != value.Int {
		return unknown
	}
	if known := c.magnitudeBits.Load(); known != 0 {
		return int(known)
	}
	t, maxBits := c.table, 1
	include := func(n int64) { maxBits = max(maxBits, bits.Len64(uint64(max(n, ^n))+1)) }
	hasStatistics := t.parts != nil
	for i := range t.parts {
		low, high := t.parts[i].getBounds(c.position)
		if hasStatistics = low.Kind() == value.Int && high.Kind() == value.Int; !hasStatistics {
			break
		}
		include(low.Int())
		include(high.Int())
	}
	if !hasStatistics && t.rows > maxMagnitudeScanRows {
		if maxBits = unknown; c.Type.Arrow != nil && arrow.IsInteger(c.Type.Arrow.ID()) {
			maxBits = c.Type.Arrow.(arrow.FixedWidthDataType).BitWidth()
		}
	} else if !hasStatistics {
		err := t.Scan(ctx, 1, []*Column{c}, 0, t.rows, func(_, _ int, vectors []*vector.Vector) error {
			for i, n := range vectors[0].Ints[:vectors[0].StoredLen()] {
				if !vectors[0].IsNull(i) {
					include(n)
				}
			}
			return nil
		})
		if err != nil {
			return unknown // the error recurs if the query reads the column
		}
	}
	c.magnitudeBits.Store(int32(maxBits))
	return maxBits
}
