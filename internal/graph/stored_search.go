package graph

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/quivergraph/quiver/internal/compute/textindex"
	"github.com/quivergraph/quiver/internal/compute/vectorindex"
	"github.com/quivergraph/quiver/internal/graph/indexfile"
	"github.com/quivergraph/quiver/internal/source"
)

// searchLayoutVersion must change with the arrays of a search index, and with the terms that an analyzer produces.
const searchLayoutVersion = 2

// arrayTransfer copies the arrays of a search index to arrays or, if that is nil, from file. It stops at its first error.
type arrayTransfer struct {
	arrays  indexfile.Arrays
	ctx     context.Context
	file    *indexfile.File
	prefix  string
	threads int
	err     error
}

func transferArray[T indexfile.Element](t *arrayTransfer, name string, values *[]T, validator indexfile.Validator[T]) {
	if t.arrays != nil {
		t.arrays[name] = indexfile.AsBytes(*values)
	} else if t.err == nil {
		*values, t.err = indexfile.LoadArray(t.ctx, t.file, t.threads, t.prefix+name, validator)
	}
}

// transferNumber stores a number as an array of one element.
func transferNumber[T int | float64](t *arrayTransfer, name string, number *T) {
	values := []float64{float64(*number)}
	if transferArray(t, name, &values, nil); t.arrays == nil && t.require(len(values) == 1) {
		*number = T(values[0])
	}
}

// require reports whether the transfer has succeeded so far, and the arrays are consistent.
func (t *arrayTransfer) require(isConsistent bool) bool {
	if t.err == nil && !isConsistent {
		t.err = indexfile.NewDamagedError("the arrays of %q have inconsistent lengths", t.prefix)
	}
	return t.err == nil
}

func (t *arrayTransfer) transferField(name string, f *textindex.Field, documentCount int) {
	transferNumber(t, name+"nonEmptyCount", &f.NonEmptyCount)
	transferNumber(t, name+"averageLength", &f.AverageLength)
	transferArray(t, name+"termBytes", &f.TermBytes, nil)
	transferArray(t, name+"termOffsets", &f.TermOffsets, indexfile.RequireOffsets[uint32](len(f.TermBytes)))
	transferArray(t, name+"postings", &f.Postings, nil)
	transferArray(t, name+"postingOffsets", &f.PostingOffsets, indexfile.RequireOffsets[uint32](len(f.Postings)))
	transferArray(t, name+"maxImpacts", &f.MaxImpacts, nil)
	transferArray(t, name+"tokens", &f.Tokens, nil)
	transferArray(t, name+"tokenOffsets", &f.TokenOffsets, indexfile.RequireOffsets[uint32](len(f.Tokens)))
	t.require(f.DocumentCount() == documentCount && len(f.TermOffsets) == len(f.MaxImpacts)+1 && len(f.PostingOffsets) == len(f.TermOffsets))
}

func (t *arrayTransfer) transferVectors(x *vectorindex.Index, documentCount int) {
	transferNumber(t, "dimension", &x.Dimension)
	transferNumber(t, "scanCount", &x.ScanCount)
	transferNumber(t, "changeCount", &x.ChangeCount)
	transferArray(t, "vectors", &x.Vectors, nil)
	transferArray(t, "lists", &x.Lists, nil)
	transferArray(t, "centroids", &x.Centroids, nil)
	transferArray(t, "rows", &x.Rows, indexfile.RequireBelow(documentCount))
	transferArray(t, "listOffsets", &x.ListOffsets, indexfile.RequireOffsets[uint32](len(x.Rows)))
	transferArray(t, "codes", &x.Codes, nil)
	transferArray(t, "scales", &x.Scales, nil)
	transferArray(t, "norms", &x.Norms, nil)
	t.require(len(x.Lists) == documentCount && len(x.Vectors) == documentCount*x.Dimension && len(x.Scales) == len(x.Rows))
}

func (t *arrayTransfer) transferData(data *SearchData, documentCount int) {
	if data.Vectors != nil {
		t.transferVectors(data.Vectors, documentCount)
		return
	}
	for i, field := range data.Text.Fields {
		t.transferField(fmt.Sprint(i, "/"), field, documentCount)
	}
}

// storedSearchTable describes the rows of one table that a stored search index holds.
type storedSearchTable struct {
	Content  string // of the table's fingerprint
	RowCount int
	State    source.State // nil for a table without a source
}

// storedSearchIndex is a search index in the index file, for some version of its tables.
type storedSearchIndex struct {
	data   *SearchData
	tables []storedSearchTable
}

// getStoredSettings returns what the arrays depend on besides the tables' rows. They are stored under the first table, so this
// includes the others. It returns nil if a table has no fingerprint.
func (x *SearchIndex) getStoredSettings() (settings []any) {
	for _, t := range x.tables {
		f := t.computeFingerprint()
		if f == (fingerprint{}) {
			return nil
		}
		settings = append(settings, f.Settings)
	}
	return append(settings, searchLayoutVersion, x.Spec)
}

// exportSearchIndexes builds the search indexes that can be stored, and returns their arrays.
func (s *Snapshot) exportSearchIndexes(ctx context.Context) (exported []nodeArrays, _ error) {
	for _, x := range s.SearchIndexes {
		settings := x.getStoredSettings()
		if settings == nil {
			continue
		}
		data, err := x.Load(ctx)
		if err != nil {
			return nil, err
		}
		transfer := &arrayTransfer{arrays: indexfile.Arrays{}}
		if transfer.arrays["tables"], err = x.exportTables(ctx); err != nil {
			return nil, err
		}
		transfer.transferData(data, x.DocumentCount())
		exported = append(exported, nodeArrays{Table: x.tables[0], Name: x.Spec.Name, Settings: settings, Arrays: transfer.arrays})
	}
	return exported, nil
}

func (x *SearchIndex) exportTables(ctx context.Context) (_ []byte, err error) {
	tables := make([]storedSearchTable, len(x.tables))
	for i, t := range x.tables {
		if tables[i] = (storedSearchTable{Content: t.computeFingerprint().Content, RowCount: int(t.Count)}); t.spec.Source != nil {
			if tables[i].State, err = t.Source.ExportState(ctx); err != nil {
				return nil, err
			}
		}
	}
	return json.Marshal(tables)
}

// loadStored returns the stored index, current or stale. It returns nil if there is none, and with an error.
func (x *SearchIndex) loadStored(ctx context.Context) (*storedSearchIndex, error) {
	file, prefix := x.tables[0].findStoredArrays(x.Spec.Name, x.getStoredSettings())
	if file == nil {
		return nil, nil
	}
	stored, documentCount := &storedSearchIndex{data: new(SearchData)}, 0
	if x.Spec.Kind == VectorKind {
		stored.data.Vectors = &vectorindex.Index{Metric: x.Spec.getMetric()}
	} else {
		stored.data.Text = &textindex.Index{Names: x.Spec.Properties}
		for range x.Spec.Properties {
			stored.data.Text.Fields = append(stored.data.Text.Fields, &textindex.Field{Analyzer: x.Spec.getAnalyzer()})
		}
	}
	transfer := &arrayTransfer{ctx: ctx, file: file, prefix: prefix, threads: x.snapshot.options.Threads}
	transfer.err = indexfile.LoadJSON(ctx, file, prefix+"tables", &stored.tables)
	transfer.require(len(stored.tables) == len(x.tables))
	for _, t := range stored.tables {
		documentCount += t.RowCount
	}
	if transfer.transferData(stored.data, documentCount); transfer.err != nil {
		return nil, transfer.err
	}
	return stored, nil
}

func (s storedSearchTable) isCurrent(t *NodeTable) bool {
	return s.Content == t.computeFingerprint().Content && s.RowCount == int(t.Count)
}

func (s *storedSearchIndex) isCurrent(x *SearchIndex) bool {
	return slices.EqualFunc(s.tables, x.tables, storedSearchTable.isCurrent)
}

// asPrevious returns s as the starting point of x.
func (s *storedSearchIndex) asPrevious(ctx context.Context, x *SearchIndex) *previousSearchData {
	return &previousSearchData{s.data, func(t *NodeTable, _ string) (_ []source.Run, firstDocument int) {
		i := slices.Index(x.tables, t)
		for _, earlier := range s.tables[:i] {
			firstDocument += earlier.RowCount
		}
		if s.tables[i].State == nil {
			return nil, 0
		}
		// After an error, a full read of the table succeeds or reports it.
		if unchanged, rowCount, err := t.Source.DiffState(ctx, s.tables[i].State); err == nil && rowCount == s.tables[i].RowCount {
			return unchanged, firstDocument
		}
		return nil, 0
	}}
}
