package graph

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/graph/indexfile"
	"github.com/quivergraph/quiver/internal/source"
)

// nodeArrays is a search index as flat arrays, which are stored under a node table.
type nodeArrays struct {
	Table    *NodeTable
	Name     string // unique among those of Table
	Settings any    // everything besides the table that the arrays depend on
	Arrays   indexfile.Arrays
}

func (t *NodeTable) getArraysPrefix(name string) string {
	return fmt.Sprintf("%s%q/", t.getStoredPrefix(), name)
}

func (t *NodeTable) computeArraysFingerprint(settings any) fingerprint {
	f := t.computeFingerprint()
	return newFingerprint([]any{f.Settings, settings}, f.Content)
}

// findStoredArrays returns the file that holds the NodeArrays name, and the prefix of their names for indexfile.LoadArray.
// file is nil unless they were stored with equal settings, for any version of the rows. It is valid until the snapshot is released.
func (t *NodeTable) findStoredArrays(name string, settings any) (file *indexfile.File, prefix string) {
	s := t.snapshot.store.findTable(t.getArraysPrefix(name), func() fingerprint { return t.computeArraysFingerprint(settings) })
	if !s.hasSameSettings() {
		return nil, ""
	}
	return s.file, s.prefix
}

// indexFileContent is a generation of the index file before it is written.
type indexFileContent struct {
	entries storedEntries
	arrays  indexfile.Arrays
}

// StoreIndexes builds every index, and replaces the file in Options.IndexDirectory with them.
// It omits the tables that depend on data in memory.
func (s *Snapshot) StoreIndexes(ctx context.Context) error {
	if s.options.IndexDirectory == "" {
		return errs.New(errs.Config, "storing indexes needs an index directory")
	}
	err := parallel.For(ctx, min(s.options.Threads, maxConcurrentTables), len(s.Rels), func(_, i int) error { return s.Rels[i].buildAll(ctx) })
	content := indexFileContent{storedEntries{}, indexfile.Arrays{}}
	for i := 0; i < len(s.Nodes) && err == nil; i++ {
		err = content.addKeys(ctx, s.Nodes[i])
	}
	for i := 0; i < len(s.Rels) && err == nil; i++ {
		err = content.addEdges(ctx, s.Rels[i])
	}
	if err != nil {
		return err
	}
	searchIndexes, err := s.exportSearchIndexes(ctx)
	if err != nil {
		return err
	}
	for _, index := range searchIndexes {
		if f := index.Table.computeArraysFingerprint(index.Settings); f != (fingerprint{}) {
			prefix := index.Table.getArraysPrefix(index.Name)
			content.entries[prefix] = &storedEntry{fingerprint: f}
			content.arrays.AddAll(prefix, index.Arrays)
		}
	}
	if len(content.entries) == 0 {
		return errs.New(errs.Config, "no index can be stored, because every table depends on data in memory")
	}
	err = indexfile.Write(ctx, s.options.IndexDirectory, content.entries, content.arrays)
	if _, hasKind := errors.AsType[*errs.Error](err); err != nil && !hasKind {
		return errs.New(errs.Data, "cannot store indexes in %s: %w", s.options.IndexDirectory, err)
	}
	return err
}

func (c indexFileContent) addKeys(ctx context.Context, t *NodeTable) error {
	entry, prefix := &storedEntry{fingerprint: t.computeFingerprint(), RowCount: int(t.Count), KeyType: t.formatKeyType()}, t.getStoredPrefix()
	if entry.fingerprint == (fingerprint{}) {
		return nil
	}
	index, err := t.Keys(ctx)
	if err != nil {
		return err
	}
	var arrays indexfile.Arrays
	entry.Keys, arrays = index.Export()
	c.arrays.AddAll(prefix, arrays)
	c.entries[prefix], c.arrays[prefix+"duplicates"] = entry, indexfile.AsBytes(t.duplicateRows)
	if t.spec.Source == nil {
		return nil
	}
	return c.addState(ctx, prefix, t.Source)
}

func (c indexFileContent) addEdges(ctx context.Context, t *RelTable) error {
	x, prefix := t.edges.Peek(), t.getStoredPrefix()
	entry := &storedEntry{fingerprint: t.computeFingerprint(), RowCount: t.Source.Rows(), Edges: &storedEdgeHeader{Distinct: x.distinct}}
	if entry.fingerprint == (fingerprint{}) {
		return nil
	}
	for i, partition := range x.partitions {
		header, arrays := partition.Export()
		entry.Edges.Partitions = append(entry.Edges.Partitions, header)
		c.arrays.AddAll(prefix+formatPartitionPrefix(i), arrays)
	}
	for _, row := range x.skipped.examples {
		entry.Edges.Skipped = append(entry.Edges.Skipped, storedSkippedRow{row.Row, row.Column, row.FormatKey()})
	}
	var skipped []uint32
	for _, batch := range x.skipped.batches {
		skipped = append(skipped, batch.rows...)
	}
	c.entries[prefix], c.arrays[prefix+"skipped"] = entry, indexfile.AsBytes(skipped)
	return c.addState(ctx, prefix, t.Source)
}

func (c indexFileContent) addState(ctx context.Context, prefix string, table *source.Table) error {
	state, err := table.ExportState(ctx)
	if err == nil {
		c.arrays[prefix+"state"], err = json.Marshal(state)
	}
	return err
}
