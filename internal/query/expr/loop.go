package expr

import (
	"errors"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// chunkItems is the maximum number of items in one batch of a loop's body.
const chunkItems = 1024

// listLoop flattens the lists of many rows into batches of items, so that the loop's body is vectorized.
type listLoop struct {
	evaluatorBase
	list     Evaluator
	variable ir.Var
	itemType *value.Type // nil if the body does not read the item
	outer    []ir.Var    // the other variables that it reads
	sub      subBatch

	lists       []value.Value // by row
	boxed, flat vector.Vector
	row         int // the next item is lists[row][itemIndex]
	itemIndex   int
	parentRows  []uint32 // the row of each item in the latest chunk
	items       vector.ItemGatherer
}

// compileLoop compiles the list operand of e, for an evaluator that computes result.
func (c *Compiler) compileLoop(e, result *ir.Expr) listLoop {
	body := e.Args[1:]
	if e.Op == ir.Reduce {
		body = e.Args[2:]
	}
	outer := removeBoundVars(c.collectReadVars(body...), e)
	return listLoop{
		evaluatorBase: c.newBase(result), list: c.Evaluator(e.Args[0]), variable: e.Var, itemType: findReadType(e, e.Var), outer: outer,
	}
}

// loadLists evaluates the lists, and makes out null for the rows whose list is null.
func (l *listLoop) loadLists(b *vector.Batch) error {
	lists, err := l.list.Eval(b)
	if err != nil {
		return err
	}
	l.lists = lists.As(value.Of(value.Any), &l.boxed).Flatten(&l.flat).Values[:b.Len]
	l.row, l.itemIndex = 0, 0
	l.out.ResetFor(l.e.Type, b.Len)
	copied := false
	for i, list := range l.lists {
		if list.IsNull() {
			l.out.Set(i, list)
		} else if list.Kind() != value.List { // any other value is a list of one item, as in UNWIND
			if !copied {
				l.lists, copied = slices.Clone(l.lists), true
			}
			l.lists[i] = value.OfList(append(l.env.Arena.Values(1)[:0], list))
		}
	}
	return nil
}

// nextChunk returns a batch of up to limit further items, or nil at the end. It skips the rows marked in decided, which may be nil.
func (l *listLoop) nextChunk(b *vector.Batch, limit int, decided []bool) (*vector.Batch, error) {
	parentRows, n := vector.Grow(l.parentRows, limit), 0
	for ; l.row < b.Len; l.row, l.itemIndex = l.row+1, 0 {
		if decided != nil && decided[l.row] {
			continue
		}
		list := l.lists[l.row] // a null has no items
		itemCount := min(list.Len()-l.itemIndex, limit-n)
		for i := n; i < n+itemCount; i++ {
			parentRows[i] = uint32(l.row)
		}
		if l.itemType != nil {
			l.items.Add(list, l.itemIndex, l.itemIndex+itemCount)
		}
		if n, l.itemIndex = n+itemCount, l.itemIndex+itemCount; l.itemIndex < list.Len() {
			break
		}
	}
	if l.parentRows = parentRows[:n]; n == 0 {
		return nil, nil
	}
	sub := l.sub.gather(b, l.parentRows, l.outer)
	if l.itemType != nil {
		l.sub.setColumn(l.variable, l.items.Take(*l.itemType))
	}
	return sub, l.env.addWork(n)
}

// comprehensionEvaluator evaluates Comprehension, or its size.
type comprehensionEvaluator struct {
	listLoop
	where     Selector
	result    branch // has no Evaluator if only the size is needed
	allocates bool   // whether results may reference memory that is not charged elsewhere
	selected  subBatch
	sizes     []int64
	results   *vector.Vector // all rows' items, which their lists reference
	payload   int64
	expected  int // the result count estimated from the previous batch
	memory    reservation
}

func (c *Compiler) compileComprehension(e, result *ir.Expr) Evaluator {
	if e != result {
		unread := *e
		unread.Args = e.Args[:2]
		return &comprehensionEvaluator{listLoop: c.compileLoop(&unread, result), where: c.Selector(e.Args[1])}
	}
	item := e.Args[2]
	return &comprehensionEvaluator{
		listLoop: c.compileLoop(e, e), where: c.Selector(e.Args[1]), result: branch{c.Evaluator(item), c.collectReadVars(item)},
		allocates: item.Op != ir.Read && item.Op != ir.Item,
	}
}

func (k *comprehensionEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if err := k.loadLists(b); err != nil {
		return nil, err
	}
	k.sizes, k.results, k.payload = vector.Grow(k.sizes, b.Len), nil, 0
	clear(k.sizes)
	for {
		sub, err := k.nextChunk(b, chunkItems, nil)
		if sub != nil && err == nil {
			err = k.addChunk(sub)
		}
		if err != nil {
			return nil, errs.WithPosition(err, k.e.Pos)
		}
		if sub == nil {
			break
		}
	}
	if k.result.Evaluator == nil {
		copy(k.out.Ints, k.sizes)
		return &k.out, nil
	}
	return &k.out, errs.WithPosition(k.splitResults(), k.e.Pos)
}

// splitResults divides the results into each row's list.
func (k *comprehensionEvaluator) splitResults() error {
	items := k.results
	if items == nil {
		items = new(vector.Vector)
	}
	var column *value.Column
	if items.PhysicalType != vector.Boxed {
		column = vector.NewColumn(items)
	}
	from := 0
	for i, size := range k.sizes {
		switch to := from + int(size); {
		case k.lists[i].IsNull():
		case column != nil:
			k.out.Values[i], from = column.List(from, to), to
		default:
			k.out.Values[i], from = value.OfList(items.Values[from:to:to]), to
			if err := value.CheckNesting(k.out.Values[i]); err != nil {
				return err
			}
		}
	}
	k.results, k.expected = nil, min(items.Len+items.Len/8, 16*chunkItems)
	return k.memory.resize(k.env, items.Bytes()+k.payload, "a list comprehension")
}

func (k *comprehensionEvaluator) addChunk(sub *vector.Batch) error {
	rows, err := k.where.Select(sub)
	if err != nil {
		return err
	}
	for _, row := range rows {
		k.sizes[k.parentRows[row]]++
	}
	if k.result.Evaluator == nil || len(rows) == 0 {
		return nil
	}
	v, err := k.result.Eval(k.selected.selectRows(sub, rows, k.result.vars))
	if err != nil {
		return err
	}
	if k.allocates {
		k.payload += v.PayloadBytes()
	}
	if k.results == nil {
		k.results = new(vector.Vector)
		k.results.ResetLike(v, min(k.expected, 16*len(k.lists)))
		k.results.Truncate(0)
	}
	if err := k.memory.grow(k.env, 2*int64(k.results.Len+v.Len)*value.SizeBytes+k.payload, "a list comprehension"); err != nil {
		return err
	}
	k.results.Append(v)
	return nil
}

// quantifierEvaluator evaluates All, Some and Single.
type quantifierEvaluator struct {
	listLoop
	predicate      Evaluator
	flat           vector.Vector
	failed         []bool
	witnessIndexes []uint32
	// By row: the result is decided; an item was true; an item was null.
	decided, found, unknown []bool
}

func (k *quantifierEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if err := k.loadLists(b); err != nil {
		return nil, err
	}
	err := k.scanItems(b, chunkItems)
	if len(k.parentRows) > 1 && (errors.Is(err, errs.Type) || errors.Is(err, errs.Argument) || errors.Is(err, errs.Arithmetic)) {
		err = k.scanItems(b, 1) // the failing item may come after one that decides its row
	}
	if err != nil {
		return nil, err
	}
	for i, decided := range k.decided {
		switch {
		case decided:
			k.out.Bools[i] = k.e.Op == ir.Some
		case k.unknown[i]:
			k.out.Set(i, value.Value{})
		default:
			k.out.Bools[i] = k.e.Op == ir.All || k.found[i]
		}
	}
	return &k.out, nil
}

func (k *quantifierEvaluator) scanItems(b *vector.Batch, limit int) error {
	k.row, k.itemIndex = 0, 0
	for _, flags := range [...]*[]bool{&k.decided, &k.found, &k.unknown} {
		*flags = vector.Grow(*flags, b.Len)
		clear(*flags)
	}
	for {
		sub, err := k.nextChunk(b, limit, k.decided)
		if sub == nil || err != nil {
			return err
		}
		v, err := k.predicate.Eval(sub)
		if err != nil {
			return err
		}
		k.recordResults(v.Flatten(&k.flat))
	}
}

// recordResults accumulates v, the predicate's results for the latest chunk.
func (k *quantifierEvaluator) recordResults(v *vector.Vector) {
	witnesses := v.Bools[:v.Len]
	if k.e.Op == ir.All {
		k.failed = vector.Grow(k.failed, v.Len)
		invertFlags(k.failed, witnesses)
		witnesses = k.failed
	}
	k.witnessIndexes = simd.SelectTrue(vector.Grow(k.witnessIndexes, v.Len), witnesses)
	if v.Nulls != nil {
		k.witnessIndexes = retainRows(k.witnessIndexes, v.Nulls, false)
		for j, row := range k.parentRows {
			k.unknown[row] = k.unknown[row] || v.Nulls[j]
		}
	}
	for _, j := range k.witnessIndexes {
		row := k.parentRows[j]
		k.decided[row], k.found[row] = k.e.Op != ir.Single || k.found[row], true
	}
}

// reduceEvaluator evaluates Reduce. All rows advance in lockstep, one item at a time.
type reduceEvaluator struct {
	listLoop
	initial, body    Evaluator
	accType          *value.Type // nil if the body does not read the accumulator
	active, done     []uint32    // indexes into parentRows
	finished         []uint32
	totals           [2]vector.Vector // by index in parentRows; the steps alternate between the two
	final, converted vector.Vector
}

func (k *reduceEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	if err := k.loadLists(b); err != nil {
		return nil, err
	}
	v, err := k.initial.Eval(b)
	k.parentRows = fillAllRows(k.parentRows, b.Len)
	for index := 0; err == nil; index++ {
		before := len(k.parentRows)
		if k.emitFinishedRows(v, index); len(k.parentRows) == 0 {
			return &k.out, nil
		}
		totals := &k.totals[index%2] // a copy, since the body may return its own buffer or one of its inputs
		totals.Gather(v, k.active)
		if index == 0 || len(k.parentRows) < before {
			k.sub.gather(b, k.parentRows, k.outer)
		}
		v, err = k.evalStep(totals, index)
	}
	return nil, err
}

// emitFinishedRows writes the totals of the rows whose lists end at index, and retains the other rows.
func (k *reduceEvaluator) emitFinishedRows(totals *vector.Vector, index int) {
	n := len(k.parentRows)
	k.active, k.done, k.finished = vector.Grow(k.active, n), vector.Grow(k.done, n), vector.Grow(k.finished, n)
	activeCount, done := 0, 0
	for j, row := range k.parentRows {
		list := k.lists[row]
		k.active[activeCount], k.parentRows[activeCount], k.done[done], k.finished[done] = uint32(j), row, uint32(j), row
		activeCount += boolToInt(index < list.Len())
		done += boolToInt(index == list.Len()) & boolToInt(!list.IsNull())
	}
	k.parentRows, k.active = k.parentRows[:activeCount], k.active[:activeCount]
	if done > 0 {
		k.final.Gather(totals, k.done[:done])
		k.out.Scatter(&k.final, k.finished[:done])
	}
}

func (k *reduceEvaluator) evalStep(totals *vector.Vector, index int) (*vector.Vector, error) {
	if k.itemType != nil {
		for _, row := range k.parentRows {
			k.items.Add(k.lists[row], index, index+1)
		}
		k.sub.setColumn(k.variable, k.items.Take(*k.itemType))
	}
	if k.accType != nil {
		k.sub.setColumn(k.e.Acc, totals.As(*k.accType, &k.converted))
	}
	if err := k.env.addWork(len(k.parentRows) + 8); err != nil {
		return nil, err
	}
	return k.body.Eval(&k.sub.batch)
}
