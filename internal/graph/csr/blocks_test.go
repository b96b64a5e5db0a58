package csr

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBuildFromBlocksMatchesAStableSort(t *testing.T) {
	for seed, nodeCount := range []int{1, 7, 1024, 1025, 300_000} {
		r, bases := rand.New(rand.NewPCG(uint64(seed), 1)), [2]uint32{5, 1000}
		var blocks []Edges
		var all [][3]uint32
		for range 40 {
			var block Edges
			for range 1 + r.IntN(300) {
				edge := [3]uint32{uint32(r.IntN(1 + r.IntN(nodeCount))), uint32(r.IntN(nodeCount)), uint32(len(all))}
				block.Ends = [2][]uint32{append(block.Ends[0], edge[0]+bases[0]), append(block.Ends[1], edge[1]+bases[1])}
				block.Rows, all = append(block.Rows, edge[2]), append(all, edge)
			}
			blocks = append(blocks, block)
		}
		for near := range 2 {
			for layout := range LayoutCount {
				input := BlockInput{Blocks: blocks, Near: near, Bases: bases, NodeCount: nodeCount, Layout: layout}
				c, err := BuildFromBlocks(t.Context(), &Arena{}, 3, input)
				if err != nil {
					t.Fatal(err)
				}
				expected, degrees := slices.Clone(all), make([]uint32, nodeCount)
				slices.SortStableFunc(expected, func(a, b [3]uint32) int {
					if layout == SortedLists && a[near] == b[near] {
						return cmp.Compare(a[1-near], b[1-near])
					}
					return cmp.Compare(a[near], b[near])
				})
				for i, edge := range expected {
					degrees[edge[near]]++
					isInList := c.Offsets[edge[near]] <= uint32(i) && uint32(i) < c.Offsets[edge[near]+1]
					if !isInList || layout != OffsetsOnly && (c.Targets[i] != edge[1-near] || c.Rows[i] != edge[2]) {
						t.Fatalf("%d nodes, near %d, layout %d: edge %v is not at index %d", nodeCount, near, layout, edge, i)
					}
				}
				if !slices.IsSorted(c.Offsets) || c.Offsets[0] != 0 || c.MaxDegree != int(slices.Max(degrees)) {
					t.Fatalf("%d nodes, near %d, layout %d: wrong offsets or MaxDegree %d", nodeCount, near, layout, c.MaxDegree)
				}
			}
		}
	}
}
