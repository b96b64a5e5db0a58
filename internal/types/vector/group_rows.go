package vector

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// GroupRows sorts the row indexes of groups by group ID, with a stable counting sort.
// Afterwards the rows of group g are rows[offsets[g]:offsets[g+1]], in ascending order.
// The caller passes len(groups) rows and groupCount+2 offsets, whose contents are overwritten. It fails only if ctx is canceled.
func GroupRows(ctx context.Context, groups, offsets, rows []uint32) error {
	const rowsPerCancelCheck = 1 << 16
	clear(offsets)
	counts, cursors := offsets[2:], offsets[1:]
	for start := 0; start < len(groups); start += rowsPerCancelCheck {
		if start > 0 && ctx.Err() != nil {
			return errs.CheckCanceled(ctx)
		}
		for _, group := range groups[start:min(start+rowsPerCancelCheck, len(groups))] {
			counts[group]++
		}
	}
	var total uint32
	for group, count := range counts {
		total += count
		counts[group] = total
	}
	// Each cursor advances from its group's start to its end, which is the next group's offset.
	for start := 0; start < len(groups); start += rowsPerCancelCheck {
		if start > 0 && ctx.Err() != nil {
			return errs.CheckCanceled(ctx)
		}
		for i, group := range groups[start:min(start+rowsPerCancelCheck, len(groups))] {
			position := cursors[group]
			rows[position], cursors[group] = uint32(start+i), position+1
		}
	}
	return nil
}
