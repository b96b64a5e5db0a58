package function

import (
	"context"
	"time"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/compute/regex"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Env is the per-worker state that functions need during a query run.
type Env struct {
	Ctx    context.Context
	Graph  Graph
	Memory *budget.Account
	Now    time.Time // when the query began
	Arena  vector.Arena

	call call
}

// Graph reads nodes and relationships.
type Graph interface {
	NodeCount() uint32
	Labels(node uint32) ([]string, error)
	RelType(rel int64) string
	// HasOneType reports whether all relationships in the table of rel have its type.
	HasOneType(rel int64) bool
	Ends(rel int64) (from, to uint32, err error)
	Property(entity value.Value, name string) (value.Value, error)
	// Properties returns a Map without nulls.
	Properties(entity value.Value) (value.Value, error)
	ElementID(entity value.Value) (string, error)
	// Degree counts the relationships of node that accept selects. A self-loop counts once.
	Degree(node uint32, accept func(relType string, isIncoming bool) bool) (int64, error)
}

const (
	bytesPerCancelCheck = 1 << 20  // bytes read or written between two checks of the context
	maxUnreservedBytes  = 64 << 10 // what a batch may allocate before it charges the shared account
	maxRetainedBytes    = 64 << 10 // the largest scratch buffer that outlives a batch
)

// call is the state of one function's evaluation on one batch. To return null or an error, an implementation calls returnNull or fail;
// its return value is then ignored.
type call struct {
	env  *Env
	f    *Func
	args []value.Value // the row's; a kernel leaves the first unset

	noResult bool // this row has no result: it is null, or err is set
	err      error

	work, unreserved, reserved int64

	bytes   []byte
	strings []string
	nulls   []bool
	floats  [2]float32Cache
	rows    []uint32
	boxes   [2][]value.Value

	searcher       *regex.Searcher // the batch's latest regular expression
	searcherSource string
}

// getOptionalArg returns argument i, or null if it was omitted.
func (c *call) getOptionalArg(i int) value.Value {
	if i < len(c.args) {
		return c.args[i]
	}
	return value.Value{}
}

func (c *call) returnNull() value.Value {
	c.noResult = true
	return value.Value{}
}

func (c *call) fail(kind errs.Kind, format string, args ...any) value.Value {
	return c.unwrapResult(value.Value{}, errs.New(kind, c.f.Name+"(): "+format, args...))
}

// checkError fails the call if err is not nil, and reports whether it is nil.
func (c *call) checkError(err error) bool {
	if err != nil && c.err == nil {
		c.noResult, c.err = true, err
	}
	return err == nil
}

func (c *call) unwrapResult(v value.Value, err error) value.Value {
	c.checkError(err)
	return v
}

// addWork counts bytes of work, and reports false once the query is canceled.
func (c *call) addWork(bytes int64) bool {
	c.work += bytes
	return c.work < bytesPerCancelCheck || c.checkContext()
}

func (c *call) checkContext() bool {
	c.work = 0
	return c.checkError(errs.CheckCanceled(c.env.Ctx))
}

// reserve charges bytes before they are allocated, until the batch ends. After that the owner of the results charges them.
func (c *call) reserve(bytes int64) bool {
	if c.unreserved += bytes; c.unreserved < maxUnreservedBytes {
		return true
	}
	bytes, c.unreserved = c.unreserved, 0
	if !c.checkError(c.env.Memory.Grow(bytes, c.f.Name+"()")) {
		return false
	}
	c.reserved += bytes
	return c.addWork(bytes)
}

// copyToArena returns a permanent copy of text, which was built in c.bytes.
func (c *call) copyToArena(text []byte) string {
	c.bytes = text[:0]
	if !c.reserve(int64(len(text))) {
		return ""
	}
	return c.env.Arena.Copy(text)
}

// buildList returns the list of item(0), item(1) and so on.
func (c *call) buildList(n int, item func(i int) value.Value) value.Value {
	if !c.reserve(int64(n) * value.SizeBytes) {
		return value.Value{}
	}
	items := c.env.Arena.Values(n)
	for i := range items {
		if items[i] = item(i); i%1024 == 1023 && (c.err != nil || !c.checkContext()) {
			return value.Value{}
		}
	}
	return value.OfList(items)
}

func (c *call) finishBatch() {
	if c.reserved > 0 {
		c.env.Memory.Shrink(c.reserved)
	}
	clear(c.args)
	c.searcher, c.searcherSource = nil, ""
	for i := range c.boxes {
		clear(c.boxes[i])
		c.boxes[i] = c.boxes[i][:0]
	}
	c.noResult, c.err, c.unreserved, c.reserved = false, nil, 0, 0
	for i := range c.floats {
		c.floats[i].source = nil
	}
	if cap(c.bytes)+4*cap(c.floats[0].items)+4*cap(c.floats[1].items) > maxRetainedBytes {
		c.bytes, c.floats = nil, [2]float32Cache{}
	}
}

// Eval computes n rows into out, which must not be one of args. result is the type that Check returned.
func (f *Func) Eval(env *Env, args []*vector.Vector, n int, result value.Type, out *vector.Vector) error {
	c := &env.call
	c.env, c.f, c.args = env, f, vector.Grow(c.args, len(args))
	defer c.finishBatch()
	varying := 0 // the arguments from this one on are constant
	for i, arg := range args {
		if !arg.Const {
			varying = i + 1
		} else if c.args[i] = arg.Value(0); c.args[i].IsNull() && !f.acceptsNull {
			out.SetConst(result, value.Value{}, n)
			return nil
		}
	}
	if varying == 0 && !f.Volatile {
		out.SetConst(result, c.evalRow(), n)
		return c.err
	}
	out.ResetFor(result, n)
	if f.batch != nil && f.batch(c, args, out) {
		out.InheritNulls(args...)
		return c.err
	}
	if varying == 1 {
		// A constant of the wrong type is an error only on a row that is not null, which the loop below decides.
		if o, nulls := c.findKernel(args[0], out); o != nil && c.findMismatchedArg(1) < 0 {
			o.kernel(c, args[0], out, nulls)
			return c.err
		}
	}
	for row := 0; row < n && c.err == nil; row++ {
		for i, arg := range args[:varying] {
			c.args[i] = arg.Value(row)
			c.addWork(c.args[i].Size())
		}
		out.Set(row, c.evalRow())
	}
	return c.err
}

// findMismatchedArg returns the index of the first argument, starting at from, whose kind its parameter rejects, or -1.
func (c *call) findMismatchedArg(from int) int {
	for i := from; i < len(c.args); i++ {
		if !c.f.getParam(i).kinds.has(c.args[i].Kind()) {
			return i
		}
	}
	return -1
}

// evalRow computes the row in c.args.
func (c *call) evalRow() value.Value {
	for i := range c.args {
		if c.args[i].IsNull() && !c.f.acceptsNull {
			return value.Value{}
		}
	}
	i := c.findMismatchedArg(0)
	if i < 0 {
		return c.dispatch(c.f)
	}
	kind := errs.Type
	if c.f.checksTypesAtRuntime {
		kind = errs.Argument
	}
	c.err = c.f.newMismatchError(kind, i, c.args[i].Kind())
	return value.Value{}
}

// dispatch calls f on c.args, which it accepts.
func (c *call) dispatch(f *Func) value.Value {
	row := f.row
	for i := range f.overloads {
		if o := &f.overloads[i]; o.kinds.has(c.getOptionalArg(0).Kind()) {
			row = o.row
			break
		}
	}
	v := row(c)
	if c.noResult {
		c.noResult = false
		return value.Value{}
	}
	return v
}
