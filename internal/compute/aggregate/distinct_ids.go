package aggregate

import (
	"context"
	"math/bits"
	"slices"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// minCompactedEntries is the length from which a distinctIDCount compacts its log.
	minCompactedEntries = 1 << 14
	// maxEagerBitmapWords is the total size of the bitmaps up to which a group gets one even though its entries are smaller.
	maxEagerBitmapWords = 1 << 19
	// maxEagerGroups is the most groups for which that applies. With more, clearing and counting sparse bitmaps costs more than the log.
	maxEagerGroups = 256
	// maxScratchBits is the largest span that uses a scratch bitmap however short the log is.
	maxScratchBits = 1 << 23
)

// distinctIDCount is the state of count(DISTINCT x), where x is a node or a dictionary code.
// It needs no hash table, and no state is shared between workers.
//
// It logs (group, ID) pairs, and periodically compacts the log: it sorts by group, and removes each group's duplicates with
// one scratch bitmap. A group gets a bitmap of its own once that is smaller than its entries.
type distinctIDCount struct {
	lo, span uint32

	groups, ids alloc.Buffer[uint32] // the log; an ID is an offset from lo
	compactAt   int                  // the log length that triggers a compaction, beyond the minimum

	bitmapIDs alloc.Buffer[uint32] // by group: the index of its bitmap plus one, or zero
	bitmaps   alloc.Buffer[uint32] // concatenated

	// After compact, the logged IDs of group g are ids[offsets[g]:offsets[g+1]], and a group with a bitmap has none.
	offsets, sorted alloc.Buffer[uint32]
}

// countsDistinctIDs reports whether call uses a distinctIDCount, which deduplicates its own input.
func (call *Call) countsDistinctIDs() bool {
	return call.Distinct && call.Func.Name == "count" && len(call.Args) == 1 && call.Span > 0 &&
		(call.Args[0].Kind == value.Node || call.Args[0].Kind == value.Int)
}

func (d *distinctIDCount) countBitmapWords() int { return int(d.span/32) + 1 }

func (d *distinctIDCount) getBitmap(bitmapID uint32) []uint32 {
	wordCount := d.countBitmapWords()
	return d.bitmaps[int(bitmapID-1)*wordCount:][:wordCount]
}

// ensureBitmap returns the bitmap of group, which it creates if necessary. That invalidates earlier results.
func (d *distinctIDCount) ensureBitmap(group uint32) []uint32 {
	if d.bitmapIDs[group] == 0 {
		d.bitmaps.Extend(len(d.bitmaps) + d.countBitmapWords())
		d.bitmapIDs[group] = uint32(len(d.bitmaps) / d.countBitmapWords())
	}
	return d.getBitmap(d.bitmapIDs[group])
}

func (d *distinctIDCount) countHeldRows() int { return len(d.ids) }

func (d *distinctIDCount) extend(n int) { d.bitmapIDs.Extend(n) }

// estimateBytes counts the log twice: a compaction needs a sorted copy, and the bitmaps that it creates are smaller than their entries.
func (d *distinctIDCount) estimateBytes(groups, extraRows int) int64 {
	return 4*d.ids.Bytes(len(d.ids)+extraRows) + d.bitmaps.Bytes(0) + 2*d.offsets.Bytes(groups+2) + 8*int64(groups)
}

func (d *distinctIDCount) release() {
	for _, b := range [...]*alloc.Buffer[uint32]{&d.groups, &d.ids, &d.bitmapIDs, &d.bitmaps, &d.offsets, &d.sorted} {
		b.Release()
	}
	d.compactAt = 0
}

func (d *distinctIDCount) add(in *inputRows) error {
	if argument := in.args[0]; argument.PhysicalType == vector.Ints {
		return addDistinctIDs(d, in, argument.Ints)
	}
	return addDistinctIDs(d, in, in.args[0].IDs)
}

func addDistinctIDs[T uint32 | int64](d *distinctIDCount, in *inputRows, arguments []T) error {
	length, wordCount := len(d.ids), d.countBitmapWords()
	if err := vector.CheckRows(length + in.n); err != nil {
		return err
	}
	groups, ids, bitmapIDs, bitmaps := d.groups.Resize(length+in.n), d.ids.Resize(length+in.n), d.bitmapIDs, d.bitmaps
	for i, argument := range arguments[:in.n] {
		group, id := in.getGroup(i), uint32(argument)-d.lo
		if bitmapID := bitmapIDs[group]; bitmapID != 0 {
			bitmaps[int(bitmapID-1)*wordCount+int(id/32)] |= 1 << (id % 32)
		} else {
			groups[length], ids[length] = group, id
			length++
		}
	}
	d.groups, d.ids = groups[:length], ids[:length]
	if length < minCompactedEntries+max(d.compactAt, len(bitmapIDs)) {
		return nil
	}
	return d.compact(context.Background())
}

// compact sorts the log by group, and removes its duplicates and the entries that belong in bitmaps.
func (d *distinctIDCount) compact(ctx context.Context) error {
	oldLength, groupCount := len(d.ids), len(d.bitmapIDs)
	offsets, sorted := d.offsets.Resize(groupCount+2), d.sorted.Resize(oldLength)
	if err := vector.GroupRows(ctx, d.groups, offsets, sorted); err != nil {
		return err
	}
	for i, row := range sorted {
		sorted[i] = d.ids[row]
	}
	var scratch []uint32
	if oldLength > 1 && int(d.span) <= max(maxScratchBits, 32*oldLength) {
		scratch = alloc.AcquireZeros(d.countBitmapWords())
		defer alloc.ReleaseZeros(scratch)
	}
	length := uint32(0)
	for group := range uint32(groupCount) {
		ids := removeDuplicates(sorted[offsets[group]:offsets[group+1]], scratch)
		offsets[group] = length
		isEager := groupCount <= maxEagerGroups && 64*len(ids) >= d.countBitmapWords() &&
			len(d.bitmaps)+d.countBitmapWords() <= maxEagerBitmapWords
		if d.bitmapIDs[group] != 0 || 2*len(ids) >= d.countBitmapWords() || isEager {
			bitmap := d.ensureBitmap(group)
			for _, id := range ids {
				bitmap[id/32] |= 1 << (id % 32)
			}
			continue
		}
		for _, id := range ids {
			d.groups[length], d.ids[length] = group, id
			length++
		}
	}
	offsets[groupCount], d.groups, d.ids = length, d.groups[:length], d.ids[:length]
	if d.compactAt = 2 * int(length); 4*int(length) > 3*oldLength { // there are few duplicates to remove
		d.compactAt *= 2
	}
	return nil
}

// removeDuplicates compacts ids in place. scratch is nil, or a bitmap of zeros that it restores.
func removeDuplicates(ids, scratch []uint32) []uint32 {
	if len(ids) < 2 {
		return ids
	}
	if scratch == nil {
		slices.Sort(ids)
		return slices.Compact(ids)
	}
	count := 0
	for _, id := range ids {
		word := scratch[id/32]
		scratch[id/32], ids[count] = word|1<<(id%32), id
		count += int(^word >> (id % 32) & 1)
	}
	for _, id := range ids[:count] {
		scratch[id/32] = 0
	}
	return ids[:count]
}

func (d *distinctIDCount) seal(ctx context.Context) error { return d.compact(ctx) }

func (d *distinctIDCount) merge(source state, from, to []uint32) error {
	other := source.(*distinctIDCount)
	for i, group := range from {
		if bitmapID := other.bitmapIDs[group]; bitmapID != 0 {
			bitmap := d.ensureBitmap(to[i])
			for k, word := range other.getBitmap(bitmapID) {
				bitmap[k] |= word
			}
			continue
		}
		ids, length := other.ids[other.offsets[group]:other.offsets[group+1]], len(d.ids)
		copy(d.ids.Resize(length + len(ids))[length:], ids)
		vector.Fill(d.groups.Resize(length + len(ids))[length:], to[i])
	}
	return vector.CheckRows(len(d.ids))
}

func (d *distinctIDCount) finish(ctx context.Context, out *vector.Vector, _ *budget.Meter) error {
	if err := d.compact(ctx); err != nil {
		return err
	}
	out.Reset(vector.Ints, len(d.bitmapIDs))
	for group, bitmapID := range d.bitmapIDs {
		count := int(d.offsets[group+1] - d.offsets[group])
		if bitmapID != 0 {
			for _, word := range d.getBitmap(bitmapID) {
				count += bits.OnesCount32(word)
			}
		}
		out.Ints[group] = int64(count)
	}
	return nil
}
