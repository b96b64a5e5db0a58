package quiver

import (
	"context"
	"slices"

	"github.com/quivergraph/quiver/internal/graph"
)

// Stats describes an engine's tables, in the order of its [Config], and its memory.
// A table with a type column is listed once for each of its types.
type Stats struct {
	Nodes         []NodeStats         `json:"nodes"`
	Relationships []RelationshipStats `json:"relationships"`
	// MemoryUsed is the bytes that indexes, the column cache and running queries hold, out of MemoryLimit.
	MemoryUsed  int64 `json:"memory_used"`
	MemoryLimit int64 `json:"memory_limit"`
	CacheBytes  int64 `json:"cache_bytes"`
	// Notices explain each stored index that is stale, damaged or otherwise not used as it is.
	Notices []string `json:"notices,omitempty"`
}

// TableStats is the part of [Stats] that node tables and relationship tables share.
type TableStats struct {
	Name string `json:"name"`
	// Source is empty for nodes that have none.
	Source string `json:"source"`
	// Version identifies the version of a Lance, Delta or Iceberg table, and is otherwise a fingerprint of the files.
	Version string `json:"version,omitempty"`
	Rows    int    `json:"rows"`
	// Change is what the last refresh did with the table's indexes: "reused", "updated" or "rebuilt".
	// Before any refresh it is "opened".
	Change     string `json:"change"`
	IndexBytes int64  `json:"index_bytes"`
	// Counted is false until a table with lazy indexes has been scanned. The counts that require a scan are then 0.
	Counted bool `json:"counted"`
	// Warnings name the values that caused a CSV column of numbers or dates to be read as text.
	Warnings []string `json:"warnings,omitempty"`
	// StoredIndex is "used" if the table's stored index is current, "updated" if it is stale and was the starting point of the
	// index in memory, and otherwise "ignored". It is empty if there is no index file, or if the table cannot be stored.
	StoredIndex string `json:"stored_index,omitempty"`
}

// NodeStats describes a node table.
type NodeStats struct {
	TableStats
	Labels []string `json:"labels"`
	Nodes  int      `json:"nodes"`
	// Duplicates counts the rows skipped because another has the same key.
	Duplicates int `json:"duplicates"`
	NullKeys   int `json:"null_keys"`
}

// RelationshipStats describes a relationship table.
type RelationshipStats struct {
	TableStats
	Type  string `json:"type"`
	Edges int    `json:"edges"`
	// DistinctFrom and DistinctTo count the nodes at each end.
	DistinctFrom int `json:"distinct_from"`
	DistinctTo   int `json:"distinct_to"`
	// Skipped counts the rows whose endpoint is null or matches no node, and SkippedExamples holds the first few.
	Skipped         int          `json:"skipped"`
	SkippedExamples []SkippedRow `json:"skipped_examples,omitempty"`
}

// SkippedRow is a row of a relationship table with an endpoint that is null or matches no node.
type SkippedRow struct {
	// Row counts from 1.
	Row int `json:"row"`
	// Column is the first such endpoint, and Key is its value as a Cypher literal.
	Column string `json:"column"`
	Key    string `json:"key"`
}

// Stats returns the tables' current statistics, without reading any source. A closed engine has none.
func (e *Engine) Stats() Stats {
	var c call
	if c.begin(context.Background(), e) != nil {
		return Stats{}
	}
	defer c.end()
	known, memory := c.graph.KnownStats(), e.settings.Budget
	stats := Stats{MemoryUsed: memory.Used(), MemoryLimit: memory.Limit(), CacheBytes: e.cache.Bytes() + e.cache.LancePageBytes()}
	stats.Notices = known.Notices
	convertTableStats := func(t graph.TableStats) TableStats {
		if c.reused {
			t.Change = graph.Reused
		}
		return TableStats{t.Name, t.Source, t.Version, t.Rows, t.Change.String(), t.IndexBytes, t.Counted, t.Warnings, t.StoredIndex}
	}
	for _, t := range known.Nodes {
		nodes := NodeStats{convertTableStats(t.TableStats), slices.Clone(t.Labels), t.Nodes, t.Duplicates, t.NullKeys}
		stats.Nodes = append(stats.Nodes, nodes)
	}
	for _, t := range known.Rels {
		rels := RelationshipStats{convertTableStats(t.TableStats), t.Type, t.Edges, t.DistinctFrom, t.DistinctTo, t.Skipped, nil}
		for _, row := range t.Examples {
			rels.SkippedExamples = append(rels.SkippedExamples, SkippedRow{row.Row, row.Column, row.FormatKey()})
		}
		stats.Relationships = append(stats.Relationships, rels)
	}
	return stats
}
