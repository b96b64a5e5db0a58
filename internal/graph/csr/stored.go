package csr

import (
	"cmp"
	"context"
	"fmt"

	"github.com/quivergraph/quiver/internal/graph/indexfile"
)

// Header is the part of a stored index that is not an array.
type Header struct {
	Stats     Stats // without LoopNodes
	Sorted    [2]bool
	FirstRows [2]uint32
}

func formatArrayName(direction int, array string) string {
	return fmt.Sprint([2]string{"out/", "in/"}[direction], array)
}

// Export returns the index for storage. It must be complete, and have statistics.
func (x *Index) Export() (Header, indexfile.Arrays) {
	header := Header{Stats: *x.Stats(), Sorted: x.sorted}
	arrays := indexfile.Arrays{"loops": indexfile.AsBytes(header.Stats.LoopNodes)}
	header.Stats.LoopNodes = nil
	for direction := range x.directions {
		c := x.directions[direction].Load()
		header.FirstRows[direction] = c.FirstRow
		for name, values := range map[string][]uint32{"offsets": c.Offsets, "targets": c.Targets, "rows": c.Rows} {
			arrays[formatArrayName(direction, name)] = indexfile.AsBytes(values)
		}
	}
	return header, arrays
}

// Stored is an index in a file. It is safe for concurrent use.
type Stored struct {
	// Index is complete. Its statistics are valid, but its arrays must be verified before they are read.
	Index  *Index
	arrays [2][NeedRows + 1]*indexfile.Array[uint32] // by direction, and by the Need that first includes the array
}

// OpenStored returns the index whose arrays have names that start with prefix. nodes holds the sizes of the two node tables,
// and rowCount that of the relationship table.
func OpenStored(ctx context.Context, file *indexfile.File, prefix string, header Header, threads int, nodes [2]int, rowCount int) (
	_ *Stored, err error,
) {
	stats := header.Stats
	if stats.LoopNodes, err = indexfile.LoadArray(ctx, file, threads, prefix+"loops", indexfile.RequireBelow(nodes[0])); err != nil {
		return nil, err
	}
	s := &Stored{Index: &Index{arena: new(Arena), threads: threads, nodes: nodes, edges: stats.Edges, sorted: header.Sorted}}
	s.Index.stats.Store(&stats)
	for near, degrees := range stats.getDirections() {
		offsets, offsetsErr := indexfile.GetArray(file, prefix+formatArrayName(near, "offsets"), validateOffsets(stats.Edges, degrees.Max))
		targets, targetsErr := indexfile.GetArray(file, prefix+formatArrayName(near, "targets"), indexfile.RequireBelow(nodes[1-near]))
		rows, rowsErr := indexfile.GetArray(file, prefix+formatArrayName(near, "rows"), indexfile.RequireBelow(rowCount))
		if err := cmp.Or(offsetsErr, targetsErr, rowsErr); err != nil {
			return nil, err
		}
		c := &CSR{Offsets: offsets.Values, Targets: targets.Values, Rows: rows.Values, FirstRow: header.FirstRows[near], MaxDegree: degrees.Max}
		hasImplicitRows := c.Rows == nil && int(c.FirstRow)+stats.Edges <= rowCount
		if len(c.Offsets) != nodes[near]+1 || len(c.Targets) != stats.Edges || len(c.Rows) != stats.Edges && !hasImplicitRows ||
			c.MaxDegree < 0 || c.MaxDegree > stats.Edges {
			return nil, indexfile.NewDamagedError("the arrays of %q do not match the sizes of the tables", prefix)
		}
		s.arrays[near] = [...]*indexfile.Array[uint32]{offsets, targets, rows}
		s.Index.publish(near, c, NeedRows)
	}
	return s, nil
}

// validateOffsets also checks maxDegree, by which operators size buffers and choose kernels.
func validateOffsets(edgeCount, maxDegree int) indexfile.Validator[uint32] {
	isAscending := indexfile.RequireOffsets[uint32](edgeCount)
	return func(offsets []uint32, from, to int) bool {
		var longest uint32
		for i := max(from, 1); i < to; i++ {
			longest = max(longest, offsets[i]-offsets[i-1])
		}
		return int(longest) <= maxDegree && isAscending(offsets, from, to)
	}
}

// Verify verifies the arrays of direction that need includes.
func (s *Stored) Verify(ctx context.Context, direction int, need Need) error {
	for _, array := range s.arrays[direction][:need+1] {
		if err := array.VerifyAll(ctx, s.Index.threads); err != nil {
			return err
		}
	}
	return nil
}

// VerifyLists is Verify for only the last offset and the lists of the nodes at positions.
func (s *Stored) VerifyLists(direction int, need Need, positions []uint32) error {
	offsets := s.arrays[direction][NeedOffsets]
	if err := offsets.VerifyRange(len(offsets.Values)-1, len(offsets.Values)); err != nil {
		return err
	}
	for _, position := range positions {
		if err := offsets.VerifyRange(int(position), int(position)+2); err != nil {
			return err
		}
		for _, array := range s.arrays[direction][NeedTargets : need+1] {
			if array.Values == nil {
				continue
			}
			if err := array.VerifyRange(int(offsets.Values[position]), int(offsets.Values[position+1])); err != nil {
				return err
			}
		}
	}
	return nil
}
