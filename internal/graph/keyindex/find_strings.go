package keyindex

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// groupSize is the number of keys in a stage of the pipeline: about as many cache misses as a core can have in progress.
const groupSize = 16

// stringGroup is the state of up to groupSize lookups.
type stringGroup struct {
	positions    []uint32 // the result; empty if the stage is idle
	keys         [groupSize]string
	hashes       [groupSize]uint64
	starts, ends [groupSize]int64 // the byte range of each candidate
	words        [2 * groupSize]uint32
}

func (x *Index) findStrings(keys *vector.Vector, positions []uint32) {
	const sequentialTestInterval = 4 * blockSize
	if x.Len() == 0 {
		vector.Fill(positions, vector.NoRow)
		return
	}
	for first := 0; first < len(positions); {
		if first > 0 && !x.hasNulls {
			first += findSequentialStrings(x.keys.Texts, positions[first-1], keys, first, positions[first:])
		}
		end := min(len(positions), first+sequentialTestInterval)
		x.findHashedStrings(keys, first, positions[first:end])
		first = end
	}
}

// findHashedStrings looks up the keys starting at first in a software pipeline. A lookup has three dependent cache misses:
// the slot, the offsets and the bytes. Each stage prefetches for the next, and other groups are processed meanwhile.
func (x *Index) findHashedStrings(keys *vector.Vector, first int, positions []uint32) {
	const stageCount = 4
	var groups [stageCount]stringGroup
	for step := range (len(positions)+groupSize-1)/groupSize + stageCount - 1 {
		g, from := &groups[step%stageCount], min(step*groupSize, len(positions))
		g.positions = positions[from:min(from+groupSize, len(positions))]
		x.hashGroup(g, keys, first+from)
		x.probeGroup(&groups[(step+3)%stageCount])
		x.locateGroup(&groups[(step+2)%stageCount])
		x.compareGroup(&groups[(step+1)%stageCount])
	}
}

func (x *Index) hashGroup(g *stringGroup, keys *vector.Vector, first int) {
	n := len(g.positions)
	viewStrings(keys, first, g.keys[:n])
	for i, key := range g.keys[:n] {
		g.hashes[i] = xxh3.HashString(key)
	}
	x.hashed.prefetchHomeSlots(g.hashes[:n], g.words[:])
}

func (x *Index) probeGroup(g *stringGroup) {
	n := len(g.positions)
	if x.hashed.findCandidates(g.hashes[:n], g.positions); x.width > 0 {
		return
	}
	for i, position := range g.positions {
		g.words[i] = 2 * position
	}
	simd.Prefetch(arrow.GetData[uint32](arrow.GetBytes(x.keys.Texts.Offsets)), g.words[:n])
}

// locateGroup finds the byte range of each candidate, and prefetches its first and last cache line.
func (x *Index) locateGroup(g *stringGroup) {
	texts, lastPosition := x.keys.Texts, uint32(x.Len()-1) // which stands in for NoRow
	for i, position := range g.positions {
		position = min(position, lastPosition)
		start, end := int64(position)*x.width, int64(position+1)*x.width
		if x.width == 0 {
			start, end = texts.Offsets[position], texts.Offsets[position+1]
		}
		g.starts[i], g.ends[i], g.words[2*i], g.words[2*i+1] = start, end, uint32(start>>2), uint32((end-1)>>2)
	}
	if len(texts.Bytes) >= arrow.Uint32SizeBytes { // a shorter buffer cannot be viewed as words
		simd.Prefetch(arrow.GetData[uint32](texts.Bytes), g.words[:2*len(g.positions)])
	}
}

func (x *Index) compareGroup(g *stringGroup) {
	var firstBytes [groupSize]byte
	stored := x.keys.Texts.All()
	for i := range g.positions { // independent loads, for processors on which simd.Prefetch does nothing
		if g.starts[i] < g.ends[i] {
			firstBytes[i] = stored[g.starts[i]]
		}
	}
	for i, position := range g.positions {
		if key := g.keys[i]; position != vector.NoRow && (key != "" && key[0] != firstBytes[i] || stored[g.starts[i]:g.ends[i]] != key) {
			g.positions[i] = x.findString(key, g.hashes[i])
		}
	}
}

// viewStrings sets out to the strings of keys starting at first. keys is not Const.
func viewStrings(keys *vector.Vector, first int, out []string) {
	switch texts := keys.Texts; {
	case texts == nil:
		copy(out, keys.Strings[first:])
	case keys.IDs == nil:
		for i := range out {
			out[i] = texts.At(uint32(first + i))
		}
	default:
		for i := range out {
			out[i] = texts.At(keys.IDs[first+i])
		}
	}
}

// findSequentialStrings is findSequentialInts for the keys starting at first, with a shorter lookahead since comparisons cost more.
func findSequentialStrings(stored *vector.Texts, index uint32, keys *vector.Vector, first int, positions []uint32) int {
	const maxLookahead = 3
	position := int(index)
	for i := range positions {
		key, end := keys.Str(first+i), min(position+maxLookahead, stored.Len())
		for position < end && stored.At(uint32(position)) != key {
			position++
		}
		if position >= end {
			return i
		}
		positions[i] = uint32(position)
	}
	return len(positions)
}
