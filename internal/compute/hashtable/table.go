// Package hashtable maps distinct key tuples to dense group IDs, for grouping, DISTINCT and hash joins.
//
// Fixed-width keys are packed into one or two words, which index a direct-address array if they are dense and an open-addressing table
// otherwise. Other keys are stored in columns, and the open-addressing table holds their hashes.
package hashtable

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Spec describes one key. If Span is not zero, every key that is not null, a Node or an Int, lies in [Lo, Lo+Span).
type Spec struct {
	Type     value.Type
	Lo, Span uint32
}

// Table assigns group IDs 0, 1, 2... to distinct key tuples in order of first appearance. Equivalence is value.Same.
type Table struct {
	// DefersIndex lets Insert build no index for as long as fixed-width keys ascend. Find then requires BuildIndex.
	DefersIndex bool

	specs           []Spec
	layout          *layout // nil if the keys are hashed
	index           index
	meter           budget.Meter
	estimatedGroups int
	used            bool

	storedKeys vector.Columns         // the keys, if they are hashed
	collided   bool                   // two different tuples share a hash, so a hash alone no longer finds a group
	byCode     dictionaryMemo[uint32] // for a single dictionary-encoded key: group ID plus one, by code
	byTuple    tupleMemo
	nullGroup  uint32 // the group ID of null plus one

	unpacked []unpackBuffers
	keys     vector.Vectors

	probe                        Probe
	newRows, missedRows, results alloc.Buffer[uint32]
	subset                       vector.Vectors
}

// New returns an empty table with no memory limit.
func New(specs []Spec) *Table {
	return &Table{specs: specs, layout: newLayout(specs), unpacked: make([]unpackBuffers, len(specs))}
}

// Reset empties the table, releases its memory, and charges later allocations to memory under the name consumer.
// estimatedGroups is the estimated number of groups, or zero if it is unknown.
func (t *Table) Reset(memory *budget.Account, consumer string, estimatedGroups int) {
	t.meter.Reset(memory, consumer)
	t.estimatedGroups = min(estimatedGroups, vector.MaxRows)
	if !t.used {
		return
	}
	t.used, t.collided, t.nullGroup = false, false, 0
	t.index.release()
	t.storedKeys.Release()
	t.byCode.release()
	t.byTuple.release()
	for i := range t.unpacked {
		t.unpacked[i].release()
	}
	t.probe.Release()
	t.newRows.Release()
	t.missedRows.Release()
	t.results.Release()
	t.subset.Release()
	t.keys.Release()
}

// Len returns the number of groups.
func (t *Table) Len() int { return len(t.index.low) }

// Insert returns the group ID of each of the n rows of keys, and in newRows the ascending rows that created a group.
// Both are valid until the next Insert.
func (t *Table) Insert(keys []*vector.Vector, n int) (groups, newRows []uint32, err error) {
	if n == 0 {
		return nil, nil, nil
	}
	t.used = true
	if n > 1 && allConst(keys) {
		if groups, newRows, err = t.Insert(t.subset.View(keys, 0, 1), 1); err != nil {
			return nil, nil, err
		}
		group := groups[0]
		vector.Fill(t.results.Resize(n), group)
		return t.results, newRows, nil
	}
	keys = t.probe.normalizeKeys(keys, t.specs)
	if len(keys) == 1 {
		if groupByCode := t.byCode.getEntries(keys[0], n); groupByCode != nil {
			return t.insertCodes(keys, keys[0].IDs[:n], keys[0].Nulls, groupByCode)
		}
	}
	if t.layout == nil || t.layout.domain == math.MaxUint64 {
		if codes := t.byTuple.encode(keys, n); codes != nil {
			return t.insertCodes(keys, codes, nil, t.byTuple.groupByCode)
		}
	}
	return t.insert(keys, n)
}

func allConst(keys []*vector.Vector) bool {
	for _, key := range keys {
		if !key.Const {
			return false
		}
	}
	return true
}

func (t *Table) insert(keys []*vector.Vector, n int) (groups, newRows []uint32, err error) {
	groups, newRows = t.probe.groups.Resize(n), t.newRows.Resize(n)
	if t.DefersIndex && t.index.slots == nil && t.layout != nil && t.layout.domain > smallDomain {
		if low, high := t.layout.pack(keys, n, &t.probe); high == nil && t.index.isFollowedBy(low) {
			if err := t.reserveSlots(n, 0); err != nil {
				return nil, nil, err
			}
			return groups, t.index.appendAscending(low, groups, newRows), nil
		}
	}
	if err := t.reserve(n); err != nil {
		return nil, nil, err
	}
	switch {
	case t.layout == nil:
		newRows = t.insertHashed(keys, groups, newRows)
		return groups, newRows, t.reserve(0)
	case t.index.direct && len(keys) == 1 && keys[0].PhysicalType == vector.Nodes && !vector.AnyTrue(keys[0].Nulls):
		return groups, insertDirect(&t.index, keys[0].IDs[:n], t.specs[0].Lo, groups, newRows), nil
	case t.index.direct && len(keys) == 1 && keys[0].PhysicalType == vector.Ints && !vector.AnyTrue(keys[0].Nulls):
		return groups, insertDirect(&t.index, keys[0].Ints[:n], int64(t.specs[0].Lo), groups, newRows), nil
	}
	low, high := t.layout.pack(keys, n, &t.probe)
	return groups, t.index.insert(low, high, groups, newRows), nil
}

// BuildIndex builds the index that DefersIndex has deferred, if any.
func (t *Table) BuildIndex() error {
	if t.Len() == 0 {
		return nil
	}
	return t.reserve(0)
}

// reserve charges the budget for n more groups, and grows the index to fit them.
func (t *Table) reserve(n int) error {
	domain := uint64(math.MaxUint64)
	if t.layout != nil {
		domain = t.layout.domain
	}
	slots, direct := t.index.chooseCapacity(t.Len()+n, t.estimatedGroups, domain)
	if err := t.reserveSlots(n, slots); err != nil || slots == len(t.index.slots) && direct == t.index.direct {
		return err
	}
	return t.index.rehash(slots, direct, &t.meter)
}

// reserveSlots charges the budget for n more groups and an index of slotCount slots.
func (t *Table) reserveSlots(n, slotCount int) error {
	groups := t.Len() + n
	if err := vector.CheckRows(groups); err != nil {
		return err
	}
	bytes := t.index.low.Bytes(groups)
	if t.index.wide {
		bytes *= 2
	}
	if t.layout != nil {
		bytes += int64(groups) * 8 * int64(len(t.specs)) // what Keys will need
	} else {
		bytes += t.storedKeys.Bytes(n)
	}
	return t.meter.Set(bytes + 4*int64(slotCount))
}

// insertHashed assigns groups by hash alone, then verifies the keys. After the first collision it compares keys row by row.
func (t *Table) insertHashed(keys []*vector.Vector, groups, newRows []uint32) []uint32 {
	hashes := t.probe.hashKeys(keys, len(groups))
	if !t.collided {
		oldCount := t.Len()
		inserted := t.index.insert(hashes, nil, groups, newRows)
		if len(inserted) > 0 {
			t.storedKeys.Append(keys, inserted, len(inserted))
		}
		if keysMatch(keys, t.storedKeys.Vectors, groups) {
			return inserted
		}
		t.collided = true
		t.index.truncate(oldCount)
		t.storedKeys.Truncate(oldCount)
	}
	newCount := 0
	for row := range groups {
		if hashes[row], groups[row] = t.resolveCollision(keys, row, hashes[row]); groups[row] == vector.NoRow {
			t.index.insert(hashes[row:row+1], nil, groups[row:], newRows[newCount:])
			newRows[newCount] = uint32(row)
			t.storedKeys.Append(keys, newRows[newCount:newCount+1], 1)
			newCount++
		}
	}
	return newRows[:newCount]
}

// resolveCollision returns the group ID of row, or vector.NoRow and the word to insert it under.
// Tuples with the same hash take consecutive words.
func (t *Table) resolveCollision(keys []*vector.Vector, row int, hash uint64) (word uint64, group uint32) {
	mask, shift := t.index.getMaskAndShift()
	for word = hash; ; word++ {
		_, group = t.index.findSlot(word, 0, hashWords(word, 0), mask, shift)
		if group == vector.NoRow || rowMatches(keys, t.storedKeys.Vectors, row, int(group)) {
			return word, group
		}
	}
}

// insertCodes inserts keys that have a code for each row, except where nulls is true.
// groupByCode memoizes group IDs, so each distinct key is hashed once.
func (t *Table) insertCodes(keys []*vector.Vector, codes []uint32, nulls []bool, groupByCode []uint32) (groups, newRows []uint32,
	err error) {
	nullGroup := t.nullGroup
	groups, missedRows := t.results.Resize(len(codes)), t.missedRows.Resize(len(codes))[:0]
	if nulls == nil && lookUpGroups(groups, groupByCode, codes) {
		return groups, nil, nil
	}
	for i, code := range codes {
		slot := groupByCode[code]
		if nulls != nil && nulls[i] {
			slot = nullGroup
		}
		if groups[i] = slot - 1; slot == 0 {
			missedRows = append(missedRows, uint32(i))
		}
	}
	if len(missedRows) == 0 {
		return groups, nil, nil
	}
	missedGroups, newRows, err := t.insert(t.subset.Gather(keys, missedRows), len(missedRows))
	if err != nil {
		return nil, nil, err
	}
	for i, row := range missedRows {
		if groups[row] = missedGroups[i]; nulls != nil && nulls[row] {
			t.nullGroup = missedGroups[i] + 1
		} else {
			groupByCode[codes[row]] = missedGroups[i] + 1
		}
	}
	for i, position := range newRows {
		newRows[i] = missedRows[position]
	}
	return groups, newRows, nil
}

// lookUpGroups sets groups[i] to groupByCode[codes[i]]-1, and reports whether every code has a group.
func lookUpGroups(groups, groupByCode, codes []uint32) bool {
	var union uint32
	for i, code := range codes[:len(groups)] {
		group := groupByCode[code] - 1
		groups[i], union = group, union|group
	}
	return union != vector.NoRow
}

// Find returns the group of each of n rows, or vector.NoRow. The keys are of the table's types, but may lie outside their spans.
// Concurrent calls are safe, each with its own Probe.
func (t *Table) Find(keys []*vector.Vector, n int, p *Probe) (groups []uint32) {
	groups = p.groups.Resize(n)
	if t.Len() == 0 || n == 0 {
		vector.Fill(groups, vector.NoRow)
		return groups
	}
	keys = p.normalizeKeys(keys, t.specs)
	if t.layout != nil {
		low, high := t.layout.pack(keys, n, p)
		t.index.find(low, high, groups)
		return groups
	}
	hashes := p.hashKeys(keys, n)
	if !t.collided {
		if t.index.find(hashes, nil, groups); keysMatch(keys, t.storedKeys.Vectors, groups) {
			return groups
		}
	}
	for row, hash := range hashes {
		_, groups[row] = t.resolveCollision(keys, row, hash)
	}
	return groups
}

// Keys returns the keys, one row per group. They are valid until the next Insert or Reset.
func (t *Table) Keys() []*vector.Vector {
	if t.layout == nil && t.Len() > 0 {
		return t.storedKeys.Vectors
	}
	keys := t.keys.Resize(len(t.specs))
	var high []uint64
	if t.index.wide {
		high = t.index.high
	}
	for i, key := range keys {
		if t.Len() == 0 {
			key.ResetFor(t.specs[i].Type, 0)
		} else {
			t.layout.fields[i].unpack(t.index.low, high, &t.unpacked[i], key)
		}
	}
	return keys
}
