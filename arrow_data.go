package quiver

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/source"
)

// arrowData holds the batches of an engine's in-memory sources.
type arrowData struct {
	retained        []arrow.RecordBatch
	batchesByReader map[array.RecordReader][]arrow.RecordBatch // several tables may share a reader, which can be read only once
}

func (d *arrowData) release() {
	for _, batch := range d.retained {
		batch.Release()
	}
	d.retained = nil
}

// resolveConfig validates c and converts it to a graph.Config.
func (d *arrowData) resolveConfig(ctx context.Context, c Config) (graph.Config, error) {
	var resolved graph.Config
	d.batchesByReader = map[array.RecordReader][]arrow.RecordBatch{}
	defer clear(d.batchesByReader)
	for i, t := range c.Nodes {
		spec, err := t.toSpec()
		if err == nil {
			err = d.attachBatches(ctx, t.Source, spec.Source)
		}
		if err != nil {
			return resolved, fmt.Errorf("config.Nodes[%d]: %w", i, err)
		}
		resolved.Nodes = append(resolved.Nodes, spec)
	}
	for i, t := range c.Relationships {
		spec, err := t.toSpec()
		if err == nil {
			err = d.attachBatches(ctx, t.Source, &spec.Source)
		}
		if err != nil {
			return resolved, fmt.Errorf("config.Relationships[%d]: %w", i, err)
		}
		resolved.Rels = append(resolved.Rels, spec)
	}
	return resolved, nil
}

// attachBatches adds a source's Arrow data, if it has any, to its spec.
func (d *arrowData) attachBatches(ctx context.Context, s Source, spec *source.Spec) (err error) {
	switch {
	case len(s.Batches) > 0:
		spec.Schema = s.Batches[0].Schema()
		for _, batch := range s.Batches {
			spec.Arrow = append(spec.Arrow, d.retainBatch(batch))
		}
	case s.Table != nil:
		reader := array.NewTableReader(s.Table, -1)
		defer reader.Release()
		spec.Schema = s.Table.Schema()
		spec.Arrow, err = d.readAllBatches(ctx, reader)
	case s.Reader != nil:
		if _, done := d.batchesByReader[s.Reader]; !done {
			d.batchesByReader[s.Reader], err = d.readAllBatches(ctx, s.Reader)
		}
		spec.Schema, spec.Arrow = s.Reader.Schema(), d.batchesByReader[s.Reader]
	}
	return err
}

func (d *arrowData) retainBatch(batch arrow.RecordBatch) arrow.RecordBatch {
	batch.Retain()
	d.retained = append(d.retained, batch)
	return batch
}

func (d *arrowData) readAllBatches(ctx context.Context, reader array.RecordReader) (batches []arrow.RecordBatch, err error) {
	for reader.Next() {
		if err := errs.CheckCanceled(ctx); err != nil {
			return nil, err
		}
		batches = append(batches, d.retainBatch(reader.RecordBatch()))
	}
	if err := reader.Err(); err != nil {
		return nil, errs.New(errs.Data, "reading the source: %w", err)
	}
	return batches, nil
}
