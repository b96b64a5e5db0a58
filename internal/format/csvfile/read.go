package csvfile

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

// File is a CSV or TSV file, optionally gzip-compressed. Name is used in error messages.
type File struct {
	Name   string
	Reader io.Reader
}

// Table holds the rows of one partition. Its batches are Go-allocated and need no Release.
type Table struct {
	Schema  *arrow.Schema
	Batches []arrow.RecordBatch
}

// Request describes the files of one table, and the resources for reading them.
type Request struct {
	// Partitions holds at least one group of files. The files of a group must have the same columns, in any order.
	Partitions [][]File
	Options    Options
	Threads    int
	// MaxOpenFiles is the number of partitions that are read concurrently.
	MaxOpenFiles int
	// Memory is charged only until Read returns.
	Memory *budget.Account
}

// Read returns one Table for each partition. A column's type is inferred from its values in all partitions;
// a column with no values has Arrow's null type.
func Read(ctx context.Context, request Request) (_ []Table, err error) {
	r := &reader{ctx: ctx, opts: &request.Options, threads: max(1, request.Threads), memory: request.Memory}
	defer func() { r.memory.Shrink(r.charged.Load()) }()
	defer errs.Recover(&err)
	if err := r.opts.Validate(); err != nil {
		return nil, err
	}
	partitions, failures := make([]*partition, len(request.Partitions)), make([]error, len(request.Partitions))
	err = parallel.For(ctx, max(1, request.MaxOpenFiles), len(partitions), func(_, i int) error {
		partitions[i], failures[i] = r.profilePartition(request.Partitions[i])
		return failures[i]
	})
	if err != nil {
		return nil, cmp.Or(cmp.Or(failures...), err)
	}
	columns, err := r.mergeColumns(partitions)
	if err != nil {
		return nil, err
	}
	addMixedTypeWarnings(columns)
	evidence := collectEvidence(columns, partitions[0].inputs[0].delimiter)
	for _, c := range columns {
		if err := c.inferType(r.opts, evidence); err != nil {
			return nil, err
		}
	}
	return r.buildTables(partitions)
}

// ReadHeader returns the cells of a file's header, as they are written.
func ReadHeader(ctx context.Context, file File) ([]string, error) {
	in, err := (&reader{ctx: ctx, opts: &Options{}}).openFile(file)
	if err != nil {
		return nil, err
	}
	err = in.readHeader()
	return in.cells, err
}

// reader makes two parallel passes over the blocks: the first infers the column types, and the second builds the Arrow arrays.
type reader struct {
	ctx     context.Context
	opts    *Options
	threads int
	memory  *budget.Account
	charged atomic.Int64
}

func (r *reader) reserveMemory(byteCount int) error {
	if err := r.memory.Grow(int64(byteCount), "Reading CSV"); err != nil {
		return err
	}
	r.charged.Add(int64(byteCount))
	return nil
}

func (r *reader) releaseMemory(byteCount int) {
	r.memory.Shrink(int64(byteCount))
	r.charged.Add(-int64(byteCount))
}

// partition is a group of files with the same columns.
type partition struct {
	inputs  []*inputFile
	columns []*column // in the order of the first file
}

// profilePartition runs the first pass over files.
func (r *reader) profilePartition(files []File) (*partition, error) {
	p := &partition{}
	for _, file := range files {
		in, err := r.openFile(file)
		if err != nil {
			return nil, err
		}
		if err := in.readHeader(); err != nil {
			return nil, err
		}
		if in.blocks, err = in.profileBlocks(); err != nil {
			return nil, err
		}
		p.inputs = append(p.inputs, in)
	}
	return p, nil
}

// buildTables runs the second pass over the blocks of all partitions.
func (r *reader) buildTables(partitions []*partition) ([]Table, error) {
	type task struct{ partitionIndex, batchIndex int }
	var (
		tables = make([]Table, len(partitions))
		blocks []*block
		tasks  []task
	)
	for i, p := range partitions {
		fields := make([]arrow.Field, len(p.columns))
		for k, c := range p.columns {
			fields[k] = c.toArrowField()
		}
		tables[i].Schema = arrow.NewSchema(fields, nil)
		for _, in := range p.inputs {
			for _, b := range in.blocks {
				blocks, tasks = append(blocks, b), append(tasks, task{i, len(tables[i].Batches)})
				tables[i].Batches = append(tables[i].Batches, nil)
			}
		}
	}
	err := parallel.For(r.ctx, r.threads, len(blocks), func(_, i int) error {
		b, t := blocks[i], tasks[i]
		table := tables[t.partitionIndex]
		table.Batches[t.batchIndex], b.err = b.buildBatch(table.Schema, partitions[t.partitionIndex].columns)
		return b.err
	})
	if err != nil {
		return nil, cmp.Or(findFirstError(blocks), err)
	}
	return tables, nil
}

// findFirstError returns the error of the earliest failed block, so that the message does not depend on scheduling.
func findFirstError(blocks []*block) error {
	for _, b := range blocks {
		if b.err != nil {
			return b.err
		}
	}
	return nil
}

// profileBlocks reads and profiles the rest of the file, and returns its non-empty blocks. Reads are serialized; profiling is parallel.
func (in *inputFile) profileBlocks() ([]*block, error) {
	var (
		mutex  sync.Mutex
		blocks []*block
		failed atomic.Bool
	)
	readBlock := func() (*block, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if failed.Load() {
			return nil, nil
		}
		n, err := in.bufferRecords(blockBytes)
		if err != nil || n == 0 {
			return nil, err
		}
		blocks = append(blocks, in.consumeBytes(n))
		return blocks[len(blocks)-1], in.reserveMemory(profileBytes * len(in.columnHeaders))
	}
	threads := in.threads
	if in.isEOF {
		threads = 1
	}
	err := parallel.For(in.ctx, threads, threads, func(_, _ int) error {
		for {
			b, err := readBlock()
			if err == nil && b != nil {
				b.err = b.profileRows()
				err = cmp.Or(b.err, errs.CheckCanceled(in.ctx))
			}
			if err != nil || b == nil {
				failed.CompareAndSwap(false, err != nil)
				return err
			}
		}
	})
	if err != nil {
		return nil, cmp.Or(findFirstError(blocks), err)
	}
	in.source = nil
	isEmpty := func(b *block) bool { return b.rows == 0 }
	if blocks = slices.DeleteFunc(blocks, isEmpty); len(blocks) > 0 {
		err = blocks[len(blocks)-1].handleTotalRow()
	}
	return slices.DeleteFunc(blocks, isEmpty), err
}

// profileBytes is the approximate overhead of one column in one block.
const profileBytes = 512
