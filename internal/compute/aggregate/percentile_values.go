package aggregate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// maxDirectGroups is the group count up to which a percentile appends each value to a buffer of its group, which avoids sorting a log.
const maxDirectGroups = 256

// percentileValues holds the values of each group: in directKeys if they are typed numbers with no multiplicity and there are
// few groups, and otherwise in the log.
type percentileValues struct {
	rowLog
	call        *Call
	directKeys  []keyList // by group; it may be shorter than the group count
	directCount int

	ranked           alloc.Buffer[rankedRow]
	keys, loggedKeys alloc.Buffer[int64]
}

// rankedRow is a row index in the log, or vector.NoRow, and an integer key that sorts as the row's value does.
type rankedRow struct {
	key int64
	row uint32
}

func (p *percentileValues) estimateBytes(groups, extraRows int) int64 {
	const bytesPerDirectKey, bytesPerBuffer = 24, 48 // a list's capacity is up to twice its length, and a selection may copy it
	rankedCount := len(p.groups) + extraRows
	if len(p.multiplicities.Buffer) > 0 {
		rankedCount += p.directCount
	}
	return p.rowLog.estimateBytes(groups, extraRows) + p.ranked.Bytes(rankedCount) +
		bytesPerDirectKey*int64(p.directCount) + bytesPerBuffer*int64(cap(p.directKeys))
}

func (p *percentileValues) release() {
	p.rowLog.release()
	p.ranked.Release()
	p.keys.Release()
	p.loggedKeys.Release()
	for group := range p.directKeys {
		p.directKeys[group].release()
	}
	p.directKeys, p.directCount = resetSlice(p.directKeys), 0
}

func (p *percentileValues) add(in *inputRows) error {
	if !p.hasTypedNumbers() || in.multiplicities != nil || p.groupCount > maxDirectGroups {
		return p.rowLog.add(in)
	}
	p.addDirectKeys(in)
	return nil
}

// hasTypedNumbers reports whether a sort key determines its value.
func (p *percentileValues) hasTypedNumbers() bool {
	return p.call.Args[0].Kind == value.Int || p.call.Args[0].Kind == value.Float
}

func (p *percentileValues) addDirectKeys(in *inputRows) {
	keys := p.keys.Resize(in.n)
	if values := in.args[0]; values.PhysicalType == vector.Floats {
		for i, x := range values.Floats[:in.n] {
			keys[i] = encodeFloatKey(x)
		}
	} else {
		copy(keys, values.Ints)
	}
	p.directKeys, p.directCount = growZeroed(p.directKeys, p.groupCount), p.directCount+in.n
	lists, groups := p.directKeys, in.groups
	for i, key := range keys {
		list := &lists[0]
		if groups != nil {
			list = &lists[groups[i]]
		}
		if len(list.open) < min(cap(list.open), keysPerChunk) {
			list.open = append(list.open, key)
		} else {
			list.append(key)
		}
	}
}

// getDirectKeys returns the list of group, which it creates if necessary.
func (p *percentileValues) getDirectKeys(group uint32) *keyList {
	p.directKeys = growZeroed(p.directKeys, max(len(p.directKeys), int(group)+1))
	return &p.directKeys[group]
}

func (p *percentileValues) countDirectKeys(group uint32) int {
	if int(group) < len(p.directKeys) {
		return p.directKeys[group].len()
	}
	return 0
}

func (p *percentileValues) merge(other *percentileValues, from, to []uint32) error {
	for i, group := range to {
		if count := other.countDirectKeys(from[i]); count > 0 {
			p.getDirectKeys(group).takeAll(&other.directKeys[from[i]])
			p.directCount += count
		}
	}
	return p.mergeLog(&other.rowLog, from, to)
}

func (p *percentileValues) computePercentile(
	ctx context.Context, group uint32, fraction float64, isContinuous bool,
) (below value.Value, err error) {
	count := int64(len(p.getRows(group)) + p.countDirectKeys(group))
	usesKeys := p.hasTypedNumbers() && len(p.multiplicities.Buffer) == 0
	if !usesKeys {
		count, err = p.rankRows(ctx, group)
	}
	if count == 0 || err != nil {
		return value.Value{}, err
	}
	rank := fraction * float64(count-1)
	if !isContinuous {
		rank = max(0, math.Ceil(fraction*float64(count))-1)
	}
	floor, ceiling := math.Floor(rank), math.Ceil(rank)
	position := int64(min(uint64(floor), uint64(count-1)))
	var laterKeys []int64
	if usesKeys {
		below, laterKeys, err = p.selectByKey(ctx, group, int(position))
	} else {
		below, err = p.selectNth(ctx, position)
	}
	if err != nil || !isContinuous {
		return below, err
	}
	if floor == ceiling || position == count-1 {
		return value.OfFloat(below.Number()), nil
	}
	var above value.Value
	if usesKeys {
		above = p.decodeKey(slices.Min(laterKeys))
	} else if above, err = p.selectNth(ctx, position+1); err != nil {
		return above, err
	}
	return value.OfFloat(float64(below.Number()*(ceiling-rank)) + float64(above.Number()*(rank-floor))), nil
}

// selectByKey returns the value of group at position, and sort keys of which the smallest is that of the next position.
func (p *percentileValues) selectByKey(ctx context.Context, group uint32, position int) (_ value.Value, laterKeys []int64, err error) {
	keys, skippedCount, err := p.collectKeys(ctx, group, position)
	if err != nil {
		return value.Value{}, nil, err
	}
	key, err := selectKey(ctx, keys, position-skippedCount)
	return p.decodeKey(key), keys[position-skippedCount+1:], err
}

// collectKeys returns sort keys of group, which the caller may reorder. They are a range of the sorted order that includes position
// and the next one, and that starts after skippedCount keys.
func (p *percentileValues) collectKeys(ctx context.Context, group uint32, position int) (keys []int64, skippedCount int, err error) {
	rows := p.getRows(group)
	keys = p.loggedKeys.Resize(len(rows))
	for i, row := range rows {
		if err := checkCanceledEvery(ctx, i+int(group)); err != nil {
			return nil, 0, err
		}
		keys[i] = computeSortKey(p.values.Vectors[0], row)
	}
	if p.countDirectKeys(group) == 0 {
		return keys, 0, nil
	}
	skippedCount, err = p.getDirectKeys(group).selectAround(ctx, keys, position, &p.keys)
	return p.keys, skippedCount, err
}

// rankRows sets p.ranked to the values of group, and returns the sum of their multiplicities.
func (p *percentileValues) rankRows(ctx context.Context, group uint32) (count int64, err error) {
	rows, keys := p.getRows(group), []int64(nil)
	if p.countDirectKeys(group) > 0 {
		if _, err := p.getDirectKeys(group).copyRange(ctx, nil, math.MinInt64, math.MaxInt64, &p.keys); err != nil {
			return 0, err
		}
		keys = p.keys
	}
	items := p.ranked.Resize(len(rows) + len(keys))
	var overflow int64
	for i := range items {
		if err := checkCanceledEvery(ctx, i); err != nil {
			return 0, err
		}
		if i < len(rows) {
			items[i] = rankedRow{computeSortKey(p.values.Vectors[0], rows[i]), rows[i]}
		} else {
			items[i] = rankedRow{keys[i-len(rows)], vector.NoRow}
		}
		count += p.multiplicities.at(items[i].row)
		overflow |= count
	}
	return count, checkCountOverflow(overflow)
}

func computeSortKey(values *vector.Vector, row uint32) int64 {
	switch values.PhysicalType {
	case vector.Ints:
		return values.Ints[row]
	case vector.Floats:
		return encodeFloatKey(values.Floats[row])
	}
	return encodeFloatKey(values.Value(int(row)).Number())
}

func encodeFloatKey(x float64) int64 {
	if math.IsNaN(x) {
		return math.MaxInt64
	}
	return invertIfNegative(int64(math.Float64bits(x)))
}

// invertIfNegative converts between a float's bits and an integer that sorts as the float does. It is its own inverse.
func invertIfNegative(word int64) int64 { return word ^ word>>63&math.MaxInt64 }

func (p *percentileValues) decodeKey(key int64) value.Value {
	if p.call.Args[0].Kind == value.Int {
		return value.OfInt(key)
	}
	return value.OfFloat(math.Float64frombits(uint64(invertIfNegative(key))))
}

// selectNth returns the value at position in the sorted order of p.ranked, with rows repeated by multiplicity. It uses quickselect.
func (p *percentileValues) selectNth(ctx context.Context, position int64) (value.Value, error) {
	for items := p.ranked; ; {
		pivot := items[rand.IntN(len(items))]
		var below, equal int64
		less, greater := 0, len(items)
		for i, steps := 0, 1; i < greater; steps++ {
			if err := checkCanceledEvery(ctx, steps); err != nil {
				return value.Value{}, err
			}
			switch it := items[i]; {
			case it.key < pivot.key:
				below += p.multiplicities.at(it.row)
				items[i], items[less] = items[less], it
				i, less = i+1, less+1
			case it.key > pivot.key:
				greater--
				items[i], items[greater] = items[greater], it
			default:
				equal += p.multiplicities.at(it.row)
				pivot.row = min(pivot.row, it.row) // the choice between 1 and 1.0 must not depend on the random pivots
				i++
			}
		}
		switch {
		case position < below:
			items = items[:less]
		case position < below+equal || greater == len(items):
			if pivot.row == vector.NoRow {
				return p.decodeKey(pivot.key), nil
			}
			return p.values.Vectors[0].Value(int(pivot.row)), nil
		default:
			items, position = items[greater:], position-below-equal
		}
	}
}
