package source

import (
	"cmp"
	"context"
	"slices"
	"unsafe"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Match is a row whose value equals the one at Index in a list.
type Match struct{ Row, Index uint32 }

// searchableSegment is a segment that finds values without decoding them into arrays.
type searchableSegment interface {
	// MayContain returns false only if field has none of values.
	MayContain(ctx context.Context, field int, values []value.Value) (bool, error)
	// FindStrings calls visit for the ascending physical rows of field that are in set, with their index there.
	// It returns false if the field's encoding does not allow that.
	FindStrings(ctx context.Context, c *segment.Cursor, field int, set *segment.ValueSet, visit func(row, index int)) (bool, error)
}

// appendMatches appends the rows of v that are in set. Row 0 of v is row first of the table.
func appendMatches(matches []Match, set *segment.ValueSet, v *vector.Vector, first int) []Match {
	for i := range v.Len {
		var index int
		var found bool
		if v.PhysicalType == vector.Strings {
			index, found = set.FindString(v.Str(i))
		} else {
			index, found = set.FindInt(v.Ints[i])
		}
		if found && !v.IsNull(i) {
			matches = append(matches, Match{uint32(first + i), uint32(index)})
		}
	}
	return matches
}

// FindValues returns the ascending rows that equal one of values, which are distinct and have the column's kind, Int or String.
// It skips parts by their statistics, Bloom filters and dictionaries, and caches nothing.
func (c *Column) FindValues(l *Lease, values []value.Value) ([]Match, error) {
	t, set, memory := c.table, segment.NewValueSet(values), l.pool.account
	var ranges []Range
	for _, v := range values {
		ranges = append(ranges, c.PruneRanges(l, v, v)...)
	}
	var tasks []Range // one for each stored segment that any of ranges covers
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.From, b.From) })
	end := 0
	for _, r := range ranges {
		for _, rows := range t.splitRows(max(r.From, end), r.To, t.rows) {
			segments, err := c.splitAtRowGroups(l.ctx, rows)
			if err != nil {
				return nil, err
			}
			tasks = append(tasks, segments...)
		}
		end = max(end, r.To)
	}
	found := make([][]Match, len(tasks))
	scratch := t.cache.budget.Open()
	defer scratch.Close()
	err := parallel.For(l.ctx, t.cache.threads, len(tasks), func(_, task int) (err error) {
		cursor := segment.Cursor{Borrow: true, BorrowStrings: true, Memory: memory}
		defer cursor.Close()
		if found[task], err = c.findInRange(l.ctx, &cursor, tasks[task], values, set); err != nil {
			return err
		}
		return scratch.Grow(2*int64(len(found[task]))*int64(unsafe.Sizeof(Match{})), "searching "+t.name)
	})
	return slices.Concat(found...), err
}

// splitAtRowGroups divides rows, which lie in one part, among the row groups of a deferred file.
func (c *Column) splitAtRowGroups(ctx context.Context, rows Range) (ranges []Range, _ error) {
	t := c.table
	if t.deferredConcurrency == 0 || t.parts[t.findPart(rows.From)].getDeferredFile(c.position) == nil {
		return []Range{rows}, nil
	}
	p := &t.parts[t.findPart(rows.From)]
	stored, err := p.openColumn(ctx, c.position)
	if err != nil {
		return nil, err
	}
	for _, r := range stored.splitRows(rows.From-p.first, rows.To-p.first) {
		ranges = append(ranges, Range{p.first + r.From, p.first + r.To})
	}
	return ranges, nil
}

// findInRange searches rows, which is one whole stored segment if the table has parts.
func (c *Column) findInRange(ctx context.Context, cursor *segment.Cursor, rows Range, values []value.Value, set *segment.ValueSet) (
	matches []Match, err error,
) {
	var p *part
	if c.table.parts != nil {
		p = &c.table.parts[c.table.findPart(rows.From)]
		if matches, isDone, err := c.searchSegment(ctx, cursor, p, rows.From, values, set); isDone || err != nil {
			return matches, err
		}
	}
	var scratch chunk
	var batch vector.Vector
	for first := rows.From; first < rows.To; first += scanBatchRows {
		err := cmp.Or(errs.CheckCanceled(ctx), c.readWithoutCaching(ctx, cursor, p, first, min(first+scanBatchRows, rows.To), &scratch, &batch))
		if err != nil {
			return nil, err
		}
		matches = appendMatches(matches, set, &batch, first)
	}
	return matches, nil
}

// searchSegment lets the format of p search the stored segment that holds the table's row first. isDone is false if it cannot.
func (c *Column) searchSegment(
	ctx context.Context, cursor *segment.Cursor, p *part, first int, values []value.Value, set *segment.ValueSet,
) (matches []Match, isDone bool, _ error) {
	target, binding, firstPhysicalRow := p.segment, p.bindings[c.position], 0
	if p.getDeferredFile(c.position) != nil {
		stored, err := p.openColumn(ctx, c.position)
		if err != nil {
			return nil, false, err
		}
		group, _ := stored.findRowGroup(first - p.first)
		target, firstPhysicalRow = stored.file.Segments[group], stored.file.FirstRows[group]
		binding.field, binding.convert = stored.storedField, stored.binding.convert
	}
	searchable, ok := target.(searchableSegment)
	if !ok || binding.field < 0 || binding.convert != nil || c.entry.full.get() != nil {
		return nil, false, nil
	}
	if mayContain, err := searchable.MayContain(ctx, binding.field, values); !mayContain || err != nil {
		return nil, true, err
	}
	deleted, err := p.deletions.load(ctx)
	if err != nil || c.Type.Kind != value.String {
		return nil, false, err
	}
	isDone, err = searchable.FindStrings(ctx, cursor, binding.field, set, func(row, index int) {
		row += firstPhysicalRow
		if precedingCount, isDeleted := slices.BinarySearch(deleted, uint32(row)); !isDeleted {
			matches = append(matches, Match{uint32(p.first + row - precedingCount), uint32(index)})
		}
	})
	return matches, isDone, err
}
