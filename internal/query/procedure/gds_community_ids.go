package procedure

import (
	"math"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// noSeed is the seed of a node without one, and the ID of a community that has none yet.
const noSeed = math.MaxInt64

// communityOutput converts an algorithm's labels, which are below the node count, to community IDs and rows.
type communityOutput struct {
	run           *algorithmRun
	seedProperty  string
	isConsecutive bool
	minSize       int
	// labelsAreSeeds means that a label is the node from which it spread, so its seed is that node's.
	labelsAreSeeds bool

	seeds   []int64 // by node; nil without seedProperty
	maxSeed int64
}

func newCommunityOutput(r *algorithmRun, minSizeKey string) *communityOutput {
	o := &communityOutput{
		run: r, seedProperty: r.getNodeProperty("seedProperty"), isConsecutive: r.getBool("consecutiveIds"),
		minSize: r.getCount(minSizeKey, 0, 0),
	}
	if o.seedProperty != "" && o.isConsecutive {
		r.fail(errs.Argument, "seedProperty cannot be combined with consecutiveIds")
	}
	return o
}

// loadSeeds returns, for each node, the first node with the same seed. It returns nil without seedProperty.
func (o *communityOutput) loadSeeds() ([]uint32, error) {
	if o.seedProperty == "" {
		return nil, nil
	}
	values, err := o.run.projection.ReadNodeProperty(o.run.runner, o.seedProperty)
	if err == nil {
		err = o.run.runner.Reserve(64 * int64(len(values)))
	}
	if err != nil {
		return nil, err
	}
	initial, firstNodes := make([]uint32, len(values)), map[int64]uint32{}
	o.seeds = make([]int64, len(values))
	for node, v := range values {
		if initial[node], o.seeds[node] = uint32(node), noSeed; v.IsNull() {
			continue
		}
		if v.Kind() != value.Int || v.Int() < 0 || v.Int() > 1<<62 {
			return nil, errs.New(errs.Argument, "%s: the seed %s must be an INTEGER from 0 to 2^62, but is %s", o.run.owner, o.seedProperty, v)
		}
		if _, isKnown := firstNodes[v.Int()]; !isKnown {
			firstNodes[v.Int()] = uint32(node)
		}
		initial[node], o.seeds[node], o.maxSeed = firstNodes[v.Int()], v.Int(), max(o.maxSeed, v.Int())
	}
	return initial, nil
}

// newIDLookup returns the function from a node to the ID of its community.
func (o *communityOutput) newIDLookup(labels []uint32) func(node int) int64 {
	if o.seeds == nil && !o.isConsecutive {
		return func(node int) int64 { return int64(labels[node]) }
	}
	ids, nextID := slices.Repeat([]int64{noSeed}, len(labels)), int64(0)
	if o.seeds != nil {
		nextID = o.maxSeed + 1
		o.assignSeeds(ids, labels)
	}
	for _, label := range labels {
		if ids[label] == noSeed {
			ids[label], nextID = nextID, nextID+1
		}
	}
	return func(node int) int64 { return ids[labels[node]] }
}

// assignSeeds gives each community the lowest seed of its nodes, unless an earlier community has taken it.
func (o *communityOutput) assignSeeds(ids []int64, labels []uint32) {
	if o.labelsAreSeeds {
		copy(ids, o.seeds)
		return
	}
	for node, label := range labels {
		ids[label] = min(ids[label], o.seeds[node])
	}
	isTaken := map[int64]bool{}
	for label, id := range ids {
		if isTaken[id] {
			ids[label] = noSeed
		}
		isTaken[id] = true
	}
}

// emitCommunities emits one level, unless err is not nil.
func (o *communityOutput) emitCommunities(labels []uint32, err error) error {
	if err != nil {
		return err
	}
	return o.emitLevels([][]uint32{labels}, false)
}

// emitLevels emits the last of levels, and with listsLevels the list of all.
func (o *communityOutput) emitLevels(levels [][]uint32, listsLevels bool) error {
	r, labels := o.run, levels[len(levels)-1]
	if err := r.runner.Reserve(int64(len(labels)) * int64(8+8*len(levels))); err != nil {
		return err
	}
	var lookups []func(node int) int64
	for _, level := range levels {
		lookups = append(lookups, o.newIDLookup(level))
	}
	getID, rowCount := lookups[len(lookups)-1], len(labels)
	var selected []uint32
	getNode := func(row int) int {
		if selected == nil {
			return row
		}
		return int(selected[row])
	}
	if o.minSize > 1 {
		selected = selectLargeCommunities(labels, o.minSize)
		rowCount = len(selected)
	}
	columns := []columnSource{
		newIntSource(func(row int) int64 { return r.getNodeID(uint32(getNode(row))) }),
		newIntSource(func(row int) int64 { return getID(getNode(row)) }),
		newColumnSource(vector.Boxed, func(v *vector.Vector) []value.Value { return v.Values }, func(row int) value.Value {
			if !listsLevels {
				return value.Value{}
			}
			return newList(len(lookups), func(level int) value.Value { return value.OfInt(lookups[level](getNode(row))) })
		}),
	}
	return r.emitRows(rowCount, columns[:len(r.call.IsRead)]...)
}

// selectLargeCommunities returns the nodes whose community has at least minSize.
func selectLargeCommunities(labels []uint32, minSize int) (nodes []uint32) {
	sizes := make([]uint32, len(labels))
	for _, label := range labels {
		sizes[label]++
	}
	for node, label := range labels {
		if int(sizes[label]) >= minSize {
			nodes = append(nodes, uint32(node))
		}
	}
	return nodes
}
