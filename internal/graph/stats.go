package graph

import (
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/format/csvfile"
)

// Change describes how a refresh produced a table's indexes.
type Change uint8

// The values of Change.
const (
	Opened  Change = iota // no refresh has happened
	Reused                // no input of the indexes changed
	Updated               // derived from the previous snapshot's indexes, reading only new rows
	Rebuilt               // built from scratch, or will be on first use
)

func (c Change) String() string { return [...]string{"opened", "reused", "updated", "rebuilt"}[c] }

// Stats describes a snapshot's tables, in the order of Snapshot.Nodes and Snapshot.Rels.
type Stats struct {
	Nodes []NodeStats
	Rels  []RelStats
	// Notices explain each stored index that is not used as it is.
	Notices []string
}

// TableStats holds the statistics common to node and relationship tables.
type TableStats struct {
	Name       string
	Source     string // empty for nodes that have no source
	Version    string
	Rows       int
	Change     Change
	IndexBytes int64
	// StoredIndex is StoredUsed, StoredUpdated or StoredIgnored, or empty if no index file applies to the table.
	StoredIndex string
	// Counted is false until a lazily opened table has been scanned. Counts that require a scan are zero until then.
	Counted  bool
	Warnings []string // about the inferred types of properties
}

// NodeStats describes a node table.
type NodeStats struct {
	TableStats
	Labels       []string
	Nodes        int
	Duplicates   int // rows dropped because another has the same key
	DistinctKeys int
	NullKeys     int
}

// RelStats describes a relationship table.
type RelStats struct {
	TableStats
	Type                     string
	Edges, Skipped           int
	Examples                 []SkippedRow // the first skipped rows
	DistinctFrom, DistinctTo int          // nodes with an edge
}

// Stats describes every table, and first scans those that a lazy snapshot has not.
func (s *Snapshot) Stats(ctx context.Context) (Stats, error) {
	err := parallel.For(ctx, min(s.options.Threads, maxConcurrentTables), len(s.Nodes)+len(s.Rels), func(_, i int) (err error) {
		if i < len(s.Nodes) {
			_, err = s.Nodes[i].Keys(ctx)
		} else {
			_, err = s.Rels[i-len(s.Nodes)].getEdgeIndex(ctx)
		}
		return err
	})
	return s.KnownStats(), err
}

// KnownStats is Stats without reading anything.
func (s *Snapshot) KnownStats() (stats Stats) {
	describeStored := func(t *table, kind string, out *TableStats) {
		var notice string
		if out.StoredIndex, notice = t.stored.describe(kind + out.Name); notice != "" {
			stats.Notices = append(stats.Notices, notice)
		} else if s.store.notice != "" {
			out.StoredIndex = StoredIgnored
		}
	}
	if s.store.notice != "" {
		stats.Notices = []string{s.store.notice}
	}
	for i, t := range s.Nodes {
		stats.Nodes = append(stats.Nodes, t.getStats())
		describeStored(&t.table, "node table ", &stats.Nodes[i].TableStats)
	}
	for i, t := range s.Rels {
		stats.Rels = append(stats.Rels, t.getStats())
		describeStored(&t.table, "relationship table ", &stats.Rels[i].TableStats)
	}
	return stats
}

func (t *table) getTableStats(name string) TableStats {
	s := TableStats{Name: name, Change: t.change}
	if from := t.origin.table; from != nil {
		s.Source, s.Version, s.Rows = from.Name(), from.Version(), from.Rows()
	}
	for _, c := range t.properties {
		if warning, ok := c.Metadata.GetValue(csvfile.WarningKey); ok {
			s.Warnings = append(s.Warnings, warning)
		}
	}
	return s
}

func (t *NodeTable) getStats() NodeStats {
	s := NodeStats{TableStats: t.getTableStats(t.Name), Labels: t.Labels, Nodes: int(t.Count)}
	s.Rows = max(s.Rows, s.Nodes)
	s.Duplicates, s.IndexBytes = s.Rows-s.Nodes, t.keys.memory.Reserved()
	if t.rowLabels != nil {
		s.IndexBytes += t.rowLabels.memory.Reserved()
	}
	if index := t.keys.Peek(); index != nil {
		s.Counted, s.DistinctKeys, s.NullKeys = true, index.Distinct(), index.Len()-index.Distinct()
	}
	return s
}

func (t *RelTable) getStats() RelStats {
	s := RelStats{TableStats: t.getTableStats(t.Name), Type: t.Type}
	s.Rows, s.IndexBytes = t.Source.Rows(), t.edges.memory.Reserved()
	if t.subset != nil {
		s.IndexBytes += t.subset.memory.Reserved()
	}
	x := t.edges.Peek()
	if stored := t.storedEdges.Peek(); x == nil && stored != nil {
		x = stored.index
	}
	if x != nil {
		s.Counted, s.Edges, s.Skipped, s.Examples = true, s.Rows-x.skipped.count, x.skipped.count, slices.Clone(x.skipped.examples)
		for i := range s.Examples {
			s.Examples[i].Row = t.getSourceRowNumber(s.Examples[i].Row - 1)
		}
		s.DistinctFrom, s.DistinctTo = x.distinct[0], x.distinct[1]
	}
	return s
}
