package graph

import (
	"context"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/compute/textindex"
	"github.com/quivergraph/quiver/internal/compute/vectorindex"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// documentSink receives the documents of one property: runs to copy from the previous index, and the values of the others.
type documentSink struct {
	copyRun  func(from, to, count int) error
	addValue func(worker, document int, v value.Value) error
}

// previousSearchData is an earlier version of a search index.
type previousSearchData struct {
	*SearchData
	// findUnchangedRows returns the rows of t whose label and property are unchanged, and the document of that version's first row of t.
	findUnchangedRows func(t *NodeTable, property string) (_ []source.Run, firstDocument int)
}

// asPrevious returns the content of x, which is built, as the starting point of the next snapshot's index.
func (x *SearchIndex) asPrevious(ctx context.Context) *previousSearchData {
	return &previousSearchData{x.data.Peek(), func(t *NodeTable, property string) ([]source.Run, int) {
		i := slices.IndexFunc(x.tables, func(old *NodeTable) bool { return old.ID == t.ID })
		if i < 0 || x.tables[i].Count == 0 || x.tables[i].Property(property) == nil {
			return nil, 0
		}
		columns := []string{t.Property(property).Name}
		if !slices.Contains(t.Labels, x.Spec.Label) {
			columns = append(columns, t.spec.LabelColumn)
		}
		return findUnchangedRows(ctx, x.tables[i].Source, t.Source, columns...), int(x.GetDocument(x.tables[i].Base))
	}}
}

// build indexes every row, except those that are unchanged since previous, which may be nil.
func (x *SearchIndex) build(ctx context.Context, previous *previousSearchData) (_ *SearchData, err error) {
	data := new(SearchData)
	if x.Spec.Kind == VectorKind {
		data.Vectors, err = x.buildVectors(ctx, previous)
	} else {
		data.Text = &textindex.Index{Names: x.Spec.Properties, Fields: make([]*textindex.Field, len(x.Spec.Properties))}
		for i := 0; i < len(x.Spec.Properties) && err == nil; i++ {
			data.Text.Fields[i], err = x.buildTextField(ctx, previous, i)
		}
	}
	if err != nil {
		x.data.memory.Close()
		return nil, err
	}
	return data, nil
}

func (x *SearchIndex) buildVectors(ctx context.Context, previous *previousSearchData) (*vectorindex.Index, error) {
	threads := x.snapshot.options.Threads
	b, err := vectorindex.NewBuilder(x.Spec.getMetric(), x.DocumentCount(), threads, x.data.memory, "the index "+x.Spec.Name)
	if err != nil {
		return nil, err
	}
	buffers := make([][]float32, threads)
	err = x.readDocuments(ctx, previous, x.Spec.Properties[0], documentSink{
		copyRun: func(from, to, count int) error { return b.Copy(previous.Vectors, from, to, count) },
		addValue: func(worker, document int, v value.Value) error {
			components, _ := ConvertToVector(v, &buffers[worker])
			return b.Set(document, components)
		},
	})
	if err != nil {
		return nil, err
	}
	return b.Finish(ctx)
}

func (x *SearchIndex) buildTextField(ctx context.Context, previous *previousSearchData, field int) (*textindex.Field, error) {
	scratch := x.snapshot.options.newAccount()
	defer scratch.Close()
	b, err := textindex.NewBuilder(x.Spec.getAnalyzer(), x.DocumentCount(), x.snapshot.options.Threads, scratch, "the index "+x.Spec.Name)
	if err != nil {
		return nil, err
	}
	err = x.readDocuments(ctx, previous, x.Spec.Properties[field], documentSink{
		copyRun: func(from, to, count int) error {
			b.Copy(previous.Text.Fields[field], from, to, count)
			return nil
		},
		addValue: func(worker, document int, v value.Value) error { return b.Add(worker, document, joinText(v)) },
	})
	if err != nil {
		return nil, err
	}
	return b.Finish(ctx, x.data.memory)
}

// joinText returns a string, or the strings in a list, separated by spaces.
func joinText(v value.Value) string {
	if v.Kind() == value.String {
		return v.Str()
	}
	var parts []string
	for i := 0; v.Kind() == value.List && i < v.Len(); i++ {
		parts = append(parts, joinText(v.At(i)))
	}
	return strings.Join(parts, " ")
}

func (x *SearchIndex) readDocuments(ctx context.Context, previous *previousSearchData, property string, sink documentSink) error {
	for _, t := range x.tables {
		if t.Count == 0 || t.Property(property) == nil {
			continue
		}
		firstDocument, hasLabel := int(x.GetDocument(t.Base)), slices.Contains(t.Labels, x.Spec.Label)
		rows := scan{task: "building the index " + x.Spec.Name, table: t.Source, columns: []*source.Column{t.Property(property)}}
		if previous != nil {
			var previousFirstDocument int
			rows.unchanged, previousFirstDocument = previous.findUnchangedRows(t, property)
			for _, run := range rows.unchanged {
				if err := sink.copyRun(previousFirstDocument+run.From, firstDocument+run.To, run.Len); err != nil {
					return err
				}
			}
		}
		err := rows.run(ctx, &x.snapshot.options, func(worker, first int, columns []*vector.Vector) (err error) {
			for i := 0; i < columns[0].Len && err == nil; i++ {
				if hasLabel || slices.Contains(t.LabelsAt(uint32(first+i)), x.Spec.Label) {
					err = sink.addValue(worker, firstDocument+first+i, columns[0].Value(i))
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
