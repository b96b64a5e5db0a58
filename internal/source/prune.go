package source

import (
	"iter"
	"unsafe"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Range is the rows [From, To).
type Range struct{ From, To int }

// Intersect returns the rows that are in both of two ascending lists of ranges.
func Intersect(a, b []Range) (both []Range) {
	for len(a) > 0 && len(b) > 0 {
		if r := (Range{max(a[0].From, b[0].From), min(a[0].To, b[0].To)}); r.From < r.To {
			both = append(both, r)
		}
		if a[0].To < b[0].To {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// appendRange appends r to ascending ranges, and merges it with an adjacent one.
func appendRange(ranges []Range, r Range) []Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].To == r.From {
		ranges[last].To = r.To
		return ranges
	}
	return append(ranges, r)
}

// selectParts iterates over the parts that have a row in the ascending ranges.
func (t *Table) selectParts(ranges []Range) iter.Seq[*part] {
	return func(yield func(*part) bool) {
		next := 0
		for _, r := range ranges {
			for next = max(next, t.findPart(r.From)); next < len(t.parts) && t.parts[next].first < r.To; next++ {
				if !yield(&t.parts[next]) {
					return
				}
			}
		}
	}
}

// Bound selects the rows whose value in Column is in [Low, High]. A null end is unbounded.
type Bound struct {
	Column    *Column
	Low, High value.Value
}

// PruneRanges is PruneRows for one bound on c.
func (c *Column) PruneRanges(l *Lease, low, high value.Value) []Range {
	return PruneRows(l, c.table.rows, []Bound{{c, low, high}})
}

// PruneRows returns the ascending ranges, of a table with rowCount rows, that may satisfy all of bounds. It reads no data: it uses
// statistics, partition values, and the zone map of a cached column. It opens only the deferred files that their log does not exclude.
func PruneRows(l *Lease, rowCount int, bounds []Bound) []Range {
	ranges := pruneParts(l, rowCount, bounds)
	for _, b := range bounds {
		ranges = b.pruneRowGroups(l.ctx, ranges)
	}
	if len(ranges) != 1 || ranges[0] != (Range{0, rowCount}) {
		l.hasPrunedRanges.Store(true)
	}
	for _, b := range bounds {
		if zones := b.Column.getZoneMap(l); zones != nil {
			ranges = Intersect(ranges, []Range{zones.findSpan(rowCount, b.Low, b.High)})
		}
	}
	return ranges
}

// pruneParts returns the rows of the parts that may satisfy all of bounds.
func pruneParts(l *Lease, rowCount int, bounds []Bound) []Range {
	ranges := []Range{{0, rowCount}}
	for _, b := range bounds {
		if b.Column.table.parts == nil && rowCount > 0 {
			continue
		}
		var remaining []Range
		for i, values := range b.Column.getPartBounds(l) {
			if p := &b.Column.table.parts[i]; !b.excludes(values) {
				remaining = appendRange(remaining, Range{p.first, p.first + p.rows})
			}
		}
		ranges = Intersect(ranges, remaining)
	}
	return ranges
}

// valueRange bounds the values of a column in some rows. A null end is unbounded.
type valueRange struct {
	min, max  value.Value
	isAllNull bool
}

// excludes reports whether b is false for all of values.
func (b Bound) excludes(values valueRange) bool {
	if values.isAllNull {
		return !b.Low.IsNull() || !b.High.IsNull()
	}
	return isTrue(value.Less(values.max, b.Low)) || isTrue(value.Less(b.High, values.min))
}

// getPartBounds returns the range of each part. It caches them, since decoding statistics costs more than a selective query does.
func (c *Column) getPartBounds(l *Lease) []valueRange {
	decode := func() (*[]valueRange, error) {
		ranges := make([]valueRange, len(c.table.parts))
		for i := range ranges {
			p := &c.table.parts[i]
			ranges[i] = p.bindings[c.position].convertBounds(p.getBounds(c.position))
		}
		return &ranges, nil
	}
	// The only error is cancellation, which the caller's scan reports.
	ranges, _ := c.entry.partBounds.Get(l, c.table, int64(len(c.table.parts)*int(unsafe.Sizeof(valueRange{}))), decode)
	if ranges == nil {
		ranges, _ = decode()
	}
	return *ranges
}

// convertBounds returns the range of the column's values, given that of the stored ones.
func (b *fieldBinding) convertBounds(low, high value.Value) valueRange {
	return valueRange{b.convertBound(low), b.convertBound(high), b.field < 0 && b.compute == nil && b.constant.IsNull()}
}

// convertBound returns null, which is unbounded, for a bound that does not convert.
func (b *fieldBinding) convertBound(bound value.Value) value.Value {
	if b.convert == nil || bound.IsNull() {
		return bound
	}
	if converted, err := b.convert(bound); err == nil {
		return converted
	}
	return value.Value{}
}

func isTrue(v value.Value) bool { return v.Kind() == value.Bool && v.Bool() }

// getBounds returns bounds of the stored values of column. A null bound is unknown.
func (p *part) getBounds(column int) (low, high value.Value) {
	binding := &p.bindings[column]
	if binding.field < 0 {
		return binding.constant, binding.constant
	}
	switch s := p.segment.(type) {
	case segment.DeferredSegment:
		statistics := s.GetStatistics(binding.field)
		return statistics.Low, statistics.High
	case segment.StatisticsSegment:
		return s.Bounds(binding.field)
	}
	return low, high
}
