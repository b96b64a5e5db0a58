package procedure

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Call is one invocation of a procedure. Its Emit methods must be called on the goroutine that runs the procedure.
type Call struct {
	// Ctx carries the query's cancellation, and the worker pool that parallel.For uses.
	Ctx     context.Context
	Threads int // the maximum number of workers
	// Graph.Attachments holds what is cached for the snapshot.
	Graph  *graph.Snapshot
	Reader *graph.Reader
	// Memory is the query's account. A procedure may run many times in a query, so it releases what it reserves before it returns.
	Memory *budget.Account
	// Budget opens the accounts of state that outlives the query.
	Budget *budget.Budget
	// Engine holds the state that outlives refreshes, such as a catalog of named graphs.
	Engine *graph.Attachments

	// Args has a value of the declared type, or null, for each parameter.
	Args []value.Value
	// IsRead reports for each column whether the query reads it.
	IsRead []bool
	// Sink receives the emitted rows.
	Sink func(rowCount int, columns []*vector.Vector) error

	pendingRows  [][]value.Value // by column
	pendingCount int
	pendingBytes int64
}

// The limits on the rows that EmitRow buffers.
const (
	maxPendingRows  = 1024
	maxPendingBytes = 256 << 10
)

// Invoke checks and converts c.Args, and runs p.
func (c *Call) Invoke(p *Procedure) error {
	for i, param := range p.Params {
		converted, ok := convertArgument(c.Args[i], param.Type)
		if !ok {
			return errs.New(errs.Type, "%s expects %s for its argument %s, but got %s", p.Name, param.Type, param.Name, value.TypeOf(c.Args[i]))
		}
		c.Args[i] = converted
	}
	if c.pendingRows == nil {
		c.pendingRows = make([][]value.Value, len(p.Columns))
	}
	if err := p.Run(c); err != nil {
		return err
	}
	if len(p.Columns) == 0 {
		return c.Sink(1, nil)
	}
	return c.flushRows()
}

// Emit outputs rowCount rows, which may exceed a batch. It takes a vector for each column, boxed or in the column's physical type,
// and does not retain them. A column that is not read may be nil. The procedure must stop and return any error.
func (c *Call) Emit(rowCount int, columns ...*vector.Vector) error {
	if err := c.flushRows(); err != nil {
		return err
	}
	return c.Sink(rowCount, columns)
}

// EmitRow outputs one row, with a value for each column. The procedure must stop and return any error.
func (c *Call) EmitRow(row ...value.Value) error {
	for i, v := range row {
		c.pendingRows[i] = append(c.pendingRows[i], v)
		c.pendingBytes += v.Size()
	}
	if c.pendingCount++; c.pendingCount < maxPendingRows && c.pendingBytes < maxPendingBytes {
		return nil
	}
	return c.flushRows()
}

func (c *Call) flushRows() error {
	if c.pendingCount == 0 {
		return nil
	}
	columns := make([]*vector.Vector, len(c.pendingRows))
	for i, values := range c.pendingRows {
		columns[i] = &vector.Vector{PhysicalType: vector.Boxed, Len: len(values), Values: values}
	}
	err := c.Sink(c.pendingCount, columns)
	for i, values := range c.pendingRows {
		clear(values)
		c.pendingRows[i] = values[:0]
	}
	c.pendingCount, c.pendingBytes = 0, 0
	return err
}
