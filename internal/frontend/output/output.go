package output

import (
	"fmt"
	"io"
	"strings"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/frontend/terminal"
)

// TerminalRows is how many rows a table shows on a terminal by default.
const TerminalRows = 100

// Output is the user's choice of how results are written.
type Output struct {
	Format  string // by default Table
	MaxRows int    // below 0, it depends on the destination
	Raw     bool
}

// QueryOptions returns the options for a query whose result goes to Write. Text formats print each value's own type.
func (o Output) QueryOptions() []quiver.QueryOption {
	options := []quiver.QueryOption{quiver.WithAllocator(recyclingAllocator{})}
	if o.Raw || o.Format != Arrow && o.Format != Parquet {
		options = append(options, quiver.WithLosslessTypes())
	}
	return options
}

// Write streams a result to out, and closes it.
// It stops the progress line before out's text could mix with it.
func (o Output) Write(out io.Writer, result *quiver.Result, progress *terminal.Progress) error {
	defer result.Close()
	defer progress.Stop()
	name, options := o.Format, Options{TerminalWidth: terminal.Columns(out), MaxRows: max(o.MaxRows, 0), Raw: o.Raw}
	if name == "" {
		name = Table
	}
	if options.TerminalWidth > 0 {
		out = progressStoppingWriter{out, progress}
		if o.MaxRows < 0 {
			options.MaxRows = TerminalRows
		}
	}
	if result.IsPlan() && (name == Table || name == Vertical) {
		rows, err := result.Collect()
		if err == nil {
			_, err = fmt.Fprintln(out, terminal.EscapeLines(strings.TrimRight(rows[0][0].(string), "\n")))
		}
		return err
	}
	writer, err := NewWriter(name, out, result.Schema(), options)
	if err != nil {
		return err
	}
	for rows := int64(0); result.Next(); {
		batch := result.RecordBatch()
		if err := writer.Write(batch); err != nil {
			return err
		}
		rows += batch.NumRows()
		progress.Report("rows", rows, 0)
	}
	if err := result.Err(); err != nil {
		return err
	}
	return writer.Close()
}

type progressStoppingWriter struct {
	out      io.Writer
	progress *terminal.Progress
}

func (w progressStoppingWriter) Write(text []byte) (int, error) {
	w.progress.Stop()
	return w.out.Write(text)
}
