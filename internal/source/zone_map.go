package source

import (
	"math"
	"sort"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// zoneRows is the number of rows that one entry of a zone map summarizes.
const zoneRows = 256

// zoneMap locates a range of values in a column that ascends, or nearly so. For any other column it excludes few rows.
// Both arrays ascend, so two binary searches find the first and the last zone that can hold a value of the range.
type zoneMap struct {
	prefixMax []int64 // by zone: the maximum of that zone and all earlier ones
	suffixMin []int64 // by zone: the minimum of that zone and all later ones
	box       func(int64) value.Value
}

// newZoneMap summarizes v, which holds integers or ticks. It has no zones if all of v is null.
func newZoneMap(v *vector.Vector) *zoneMap {
	zoneCount := (v.Len + zoneRows - 1) / zoneRows
	z := &zoneMap{prefixMax: make([]int64, zoneCount), suffixMin: make([]int64, zoneCount), box: value.OfInt}
	if v.PhysicalType == vector.Ticks {
		z.box = v.Scale.Value
	}
	columnMin, columnMax := int64(math.MaxInt64), int64(math.MinInt64)
	for zone := range zoneCount {
		first, low, high := zone*zoneRows, int64(math.MaxInt64), int64(math.MinInt64)
		for i, x := range v.Ints[first:min(first+zoneRows, v.Len)] {
			if v.Nulls == nil || !v.Nulls[first+i] {
				low, high = min(low, x), max(high, x)
			}
		}
		z.suffixMin[zone], z.prefixMax[zone], columnMin, columnMax = low, high, min(columnMin, low), max(columnMax, high)
	}
	if columnMin > columnMax {
		return &zoneMap{}
	}
	// Starting from values of the column keeps the sentinels of all-null zones, which may not be valid ticks, out of the arrays.
	for zone, high, low := 0, columnMin, columnMax; zone < zoneCount; zone++ {
		mirror := zoneCount - 1 - zone
		high, low = max(high, z.prefixMax[zone]), min(low, z.suffixMin[mirror])
		z.prefixMax[zone], z.suffixMin[mirror] = high, low
	}
	return z
}

// findSpan returns a range of the rowCount rows that includes each one with a value in [low, high]. A null bound is unbounded.
func (z *zoneMap) findSpan(rowCount int, low, high value.Value) Range {
	zoneCount := len(z.prefixMax)
	if zoneCount == 0 {
		return Range{To: rowCount}
	}
	first := sort.Search(zoneCount, func(zone int) bool { return !isTrue(value.Less(z.box(z.prefixMax[zone]), low)) })
	end := sort.Search(zoneCount, func(zone int) bool { return isTrue(value.Less(high, z.box(z.suffixMin[zone]))) })
	return Range{min(first*zoneRows, rowCount), min(max(first, end)*zoneRows, rowCount)}
}

// getZoneMap returns the zone map of an integer or ticks column, or nil. It builds one only from a column that is fully cached.
func (c *Column) getZoneMap(l *Lease) *zoneMap {
	if z := c.entry.zones.Peek(); z != nil {
		return z
	}
	full := c.entry.full.get()
	if full == nil || c.table.rows <= zoneRows || full.vector.PhysicalType != vector.Ints && full.vector.PhysicalType != vector.Ticks {
		return nil
	}
	// The only error is cancellation, which the caller's scan reports.
	z, _ := c.entry.zones.Get(l, c.table, 16*int64(c.table.rows/zoneRows+1), func() (*zoneMap, error) { return newZoneMap(&full.vector), nil })
	return z
}

// IsCachedWithoutNulls reports whether the whole column is in the cache and has no null.
func (c *Column) IsCachedWithoutNulls() bool {
	full := c.entry.full.get()
	return full != nil && full.vector.PhysicalType != vector.Boxed && full.vector.Nulls == nil
}
