package expr

import (
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/query/ir"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// A list is scanned linearly until both thresholds are passed, when the scans have cost about as much as building a set.
const (
	minRowsForSet        = 12
	minComparisonsForSet = 400
)

// maxUnrolledItems is the length of the longest list expression whose items are compared one by one.
const maxUnrolledItems = 64

func (c *Compiler) compileInList(e *ir.Expr) Evaluator {
	if list := e.Args[1]; list.Op == ir.MakeList && len(list.Args) <= maxUnrolledItems && !c.analyzeExpr(list).isConstant() {
		return &equalsAnyEvaluator{
			subject: c.Evaluator(e.Args[0]), operands: c.compileOperands(list.Args),
			equal: comparer{env: c.Env, op: ir.Equal}, dominant: true,
		}
	}
	return &inListEvaluator{evaluatorBase: c.newBase(e), operands: c.compileOperands(e.Args)}
}

// compileEqualities fuses the leading disjuncts that equate one subject with literals or parameters into an IN, and returns the number
// consumed. With NotEqual it fuses conjuncts into a NOT IN.
func (c *Compiler) compileEqualities(terms []*ir.Expr, op ir.Op) (Evaluator, int) {
	var subject *ir.Expr
	var items []*ir.Expr
	for _, e := range terms {
		if e.Op != op {
			break
		}
		x, item := e.Args[0], e.Args[1]
		if x.Op == ir.Const || x.Op == ir.Param {
			x, item = item, x
		}
		if item.Op != ir.Const && item.Op != ir.Param || subject != nil && !IsSameValue(subject, x) {
			break
		}
		subject, items = x, append(items, item)
	}
	if len(items) < 2 {
		return nil, 0
	}
	list := &ir.Expr{Op: ir.MakeList, Type: value.ListOf(value.Of(value.Any)), Args: items}
	test := ir.NewPredicate(ir.InList, subject, list)
	if op == ir.NotEqual {
		test = ir.NewPredicate(ir.Not, test)
	}
	return c.Evaluator(test), len(items)
}

// equalsAnyEvaluator evaluates x IN [a, b] without building the lists.
type equalsAnyEvaluator struct {
	subject Evaluator
	operands
	equal comparer
	logicAccumulator
}

func (k *equalsAnyEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	x, err := k.subject.Eval(b)
	if err != nil {
		return nil, err
	}
	if _, err := k.evalArgs(b); err != nil {
		return nil, err
	}
	k.resetRows(b.Len)
	for _, item := range k.args {
		v, err := k.equal.compare(x, item)
		if err != nil {
			return nil, err
		}
		k.addOperand(v)
	}
	return k.finishRows(), nil
}

// inListEvaluator evaluates InList. A list that many rows share, such as a parameter, is converted to a set.
type inListEvaluator struct {
	evaluatorBase
	operands
	runStamp
	list                 value.Value // the latest list; the reference prevents reuse of its address
	rowCount             int         // rows that had that list
	set                  *inListSet
	built                bool
	boxed, flat, unboxed vector.Vector
	columnSearch         *listColumnSearch
}

func (k *inListEvaluator) Eval(b *vector.Batch) (*vector.Vector, error) {
	n, err := k.evalArgs(b)
	if err != nil {
		return nil, err
	}
	if !k.isCurrent(k.env) {
		k.stampRun(k.env)
		k.list = value.Value{}
	}
	k.out.Reset(vector.Bools, n)
	subject, lists := k.args[0], k.args[1].As(value.Of(value.Any), &k.boxed)
	if n > 1 && subject.Const {
		if k.columnSearch == nil {
			k.columnSearch = &listColumnSearch{equal: comparer{env: k.env, op: ir.Equal}}
		}
		if isDone, err := k.columnSearch.search(&k.out, subject, lists.Values[:n]); isDone || err != nil {
			return &k.out, err
		}
	}
	if n > 1 {
		subject = subject.Flatten(&k.flat)
	}
	for from, to := 0, 0; from < n; from = to {
		list := lists.Values[from]
		if to++; lists.Const {
			to = n
		}
		for to < n && value.Identical(lists.Values[to], list) {
			to++
		}
		if err := k.testRows(subject, list, from, to); err != nil {
			return nil, errs.WithPosition(err, k.e.Pos)
		}
	}
	return broadcast(&k.out, b.Len), nil
}

// testRows computes the result for the rows [from, to), which share list.
func (k *inListEvaluator) testRows(subject *vector.Vector, list value.Value, from, to int) error {
	if !value.Identical(list, k.list) {
		k.list, k.rowCount, k.built = list, 0, false
	}
	if list.Kind() == value.List && list.Len() > 0 {
		if k.rowCount += to - from; k.rowCount > minRowsForSet && k.rowCount*list.Len() > minComparisonsForSet {
			return k.probeSet(subject, from, to)
		}
		if k.scanTyped(subject, from, to) {
			return k.env.addWork((to - from) * list.Len())
		}
	}
	for i := from; i < to; i++ {
		found, err := value.In(subject.Value(i), list)
		if err != nil {
			return err
		}
		k.out.Set(i, found)
		if err := k.env.addWork(estimateWork(list)); err != nil {
			return err
		}
	}
	return nil
}

func (k *inListEvaluator) probeSet(subject *vector.Vector, from, to int) error {
	if k.set == nil {
		k.set = &inListSet{env: k.env, subject: k.e.Args[0].Type}
	}
	if !k.built {
		if err := k.set.build(k.list.Items()); err != nil {
			return err
		}
		k.built = true
	}
	return k.set.testRows(&k.out, subject, from, to)
}

// scanTyped searches linearly for nodes, relationships, integers or strings. It reports false unless all items have that kind.
func (k *inListEvaluator) scanTyped(subject *vector.Vector, from, to int) bool {
	items, first := vector.ItemsOf(k.list)
	if items == nil {
		items = k.unboxIDs(subject.PhysicalType)
	}
	end, out := first+k.list.Len(), k.out.Bools[from:to]
	if items == nil || items.PhysicalType != subject.PhysicalType || items.Nulls != nil && vector.AnyTrue(items.Nulls[first:end]) {
		return false
	}
	switch subject.PhysicalType {
	case vector.Nodes:
		findEach(out, subject.IDs[from:to], items.IDs[first:end])
	case vector.Ints, vector.Rels:
		findEach(out, subject.Ints[from:to], items.Ints[first:end])
	case vector.Strings:
		for i := range out {
			target, index := subject.Str(from+i), first
			for index < end && items.Str(index) != target {
				index++
			}
			out[i] = index < end
		}
	default:
		return false
	}
	if subject.Nulls != nil {
		copy(k.out.MakeNulls()[from:to], subject.Nulls[from:to])
	}
	return true
}

// unboxIDs returns the items of a short list of IDs in physicalType, or nil for any other list.
func (k *inListEvaluator) unboxIDs(physicalType vector.PhysicalType) *vector.Vector {
	kind, n := k.e.Args[0].Type.Kind, k.list.Len()
	if _, packed := k.list.Float32s(); packed || !isID(kind) || n > chunkItems {
		return nil
	}
	ids := &k.unboxed
	if ids.PhysicalType != physicalType {
		ids.Reset(physicalType, 0)
	}
	ids.IDs, ids.Ints = vector.Grow(ids.IDs, n), vector.Grow(ids.Ints, n)
	for i, item := range k.list.Items() {
		if item.Kind() != kind {
			return nil
		}
		ids.IDs[i], ids.Ints[i] = item.Node(), unboxID(item)
	}
	return ids
}

// findEach sets out[i] to whether ids contains xs[i]. For several rows it first filters by the low byte, like a Bloom filter.
func findEach[T uint32 | int64](out []bool, xs, ids []T) {
	if len(xs) == 1 {
		out[0] = slices.Contains(ids, xs[0])
		return
	}
	var present [256]bool
	for _, id := range ids {
		present[uint8(id)] = true
	}
	for i, x := range xs[:len(out)] {
		out[i] = present[uint8(x)] && slices.Contains(ids, x)
	}
}

func isID(kind value.Kind) bool { return kind == value.Node || kind == value.Int || kind == value.Rel }

func unboxID(x value.Value) int64 {
	switch x.Kind() {
	case value.Node:
		return int64(x.Node())
	case value.Rel:
		return x.Rel()
	default:
		return x.Int()
	}
}
