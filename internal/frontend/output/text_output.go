package output

import (
	"bufio"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/parallel"
)

// textOutput formats batches in parallel, and writes the text in order through a buffer.
type textOutput struct {
	out         *bufio.Writer
	jobs        parallel.Ordered
	freeBuffers [][]byte
	skipBytes   int // the number of leading bytes to omit from the next batch's text
}

func newTextOutput(out io.Writer) textOutput {
	return textOutput{out: bufio.NewWriterSize(out, bufferSize)}
}

// render formats batch asynchronously with appendRows, which must be safe for concurrent use.
func (o *textOutput) render(batch arrow.RecordBatch, appendRows func([]byte, arrow.RecordBatch) ([]byte, error)) error {
	const maxPendingBatches = 4
	if batch.NumRows() == 0 {
		return nil
	}
	var text []byte
	if last := len(o.freeBuffers) - 1; last >= 0 {
		text, o.freeBuffers = o.freeBuffers[last], o.freeBuffers[:last]
	}
	batch.Retain()
	return o.jobs.Go(maxPendingBatches, func() (err error) {
		defer batch.Release()
		text, err = appendRows(text[:0], batch)
		return err
	}, func() error {
		_, err := o.out.Write(text[o.skipBytes:])
		o.freeBuffers, o.skipBytes = append(o.freeBuffers, text), 0
		return err
	})
}

// finish writes the pending batches, and then the result of formatFooter.
func (o *textOutput) finish(formatFooter func() string) error {
	if err := o.jobs.Finish(); err != nil {
		return err
	}
	if _, err := o.out.WriteString(formatFooter()); err != nil {
		return err
	}
	return o.out.Flush()
}
