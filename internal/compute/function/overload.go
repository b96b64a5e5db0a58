package function

import (
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// overload implements a function for one set of first-argument kinds, both for a boxed row and as a typed loop.
type overload struct {
	kinds   kindSet
	in, out vector.PhysicalType
	row     func(c *call) value.Value
	// kernel needs a first argument that is not Const, and the others constant in c.args.
	kernel func(c *call, in, out *vector.Vector, nulls []bool)
}

// findKernel returns the overload whose typed loop accepts every row of in, and in's null flags. o is nil if there is none.
func (c *call) findKernel(in, out *vector.Vector) (o *overload, nulls []bool) {
	if len(c.f.overloads) == 0 {
		return nil, nil
	}
	var present kindSet
	nulls = in.Nulls
	if in.PhysicalType == vector.Boxed {
		c.nulls = vector.Grow(c.nulls, out.Len)
		nulls = c.nulls
		for i := range nulls {
			kind := in.Values[i].Kind()
			present, nulls[i] = present|1<<kind, kind == value.Null
		}
		present &^= 1 << value.Null
	}
	for i := range c.f.overloads {
		o := &c.f.overloads[i]
		if o.in == in.PhysicalType && o.out == out.PhysicalType && present&^(o.kinds&c.f.params[0].kinds) == 0 {
			return o, nulls
		}
		if present&o.kinds != 0 { // some rows belong to this overload, so no later one applies
			break
		}
	}
	return nil, nil
}

// nativeType maps a Go type to the values and vectors that store it.
type nativeType[T any] struct {
	kinds        kindSet
	physicalType vector.PhysicalType
	box          func(T) value.Value
	unbox        func(value.Value) T
	slice        func(c *call, v *vector.Vector) []T
}

func loadInts(_ *call, v *vector.Vector) []int64 { return v.Ints }

var (
	boolean = nativeType[bool]{
		1 << value.Bool, vector.Bools, value.OfBool, value.Value.Bool, func(_ *call, v *vector.Vector) []bool { return v.Bools },
	}
	integer = nativeType[int64]{1 << value.Int, vector.Ints, value.OfInt, value.Value.Int, loadInts}
	float   = nativeType[float64]{
		1<<value.Float | 1<<value.Decimal, vector.Floats, value.OfFloat, value.Value.Float,
		func(_ *call, v *vector.Vector) []float64 { return v.Floats },
	}
	text = nativeType[string]{1 << value.String, vector.Strings, value.OfString, value.Value.Str, loadStrings}
	node = nativeType[uint32]{
		1 << value.Node, vector.Nodes, value.OfNode, value.Value.Node, func(_ *call, v *vector.Vector) []uint32 { return v.IDs },
	}
	rel   = nativeType[int64]{1 << value.Rel, vector.Rels, value.OfRel, value.Value.Rel, loadInts}
	boxed = nativeType[value.Value]{
		anyKind, vector.Boxed, identity, identity, func(_ *call, v *vector.Vector) []value.Value { return v.Values },
	}
	decimal = nativeType[value.Value]{1 << value.Decimal, vector.Boxed, identity, identity, boxed.slice}
)

func identity(v value.Value) value.Value { return v }

func returnArg[T any](_ *call, x T) T { return x }

func loadStrings(c *call, v *vector.Vector) []string {
	if v.Texts == nil {
		return v.Strings
	}
	c.strings = vector.Grow(c.strings, v.Len)
	v.CopyStrings(c.strings)
	return c.strings
}

// clearStrings clears the result of loadStrings, which would otherwise keep a column alive.
func (c *call) clearStrings() {
	clear(c.strings)
	c.strings = c.strings[:0]
}

// newOverload returns the overload that calls f, which reads any further arguments from c.args.
func newOverload[A, R any](in nativeType[A], out nativeType[R], f func(c *call, x A) R) overload {
	return overload{
		kinds: in.kinds, in: in.physicalType, out: out.physicalType,
		row: func(c *call) value.Value { return out.box(f(c, in.unbox(c.args[0]))) },
		kernel: func(c *call, from, to *vector.Vector, nulls []bool) {
			xs := in.slice(c, from)[:to.Len]
			ys := out.slice(c, to)[:len(xs)]
			for i, x := range xs {
				if nulls == nil || !nulls[i] {
					if ys[i] = f(c, x); !c.noResult {
						continue
					}
					if c.noResult = false; c.err != nil {
						break
					}
				}
				to.Set(i, value.Value{})
			}
			c.clearStrings()
		},
	}
}

// newStringOverload is newOverload for a function whose work grows with the length of its string argument.
func newStringOverload[R any](out nativeType[R], f func(c *call, s string) R) overload {
	return newOverload(text, out, func(c *call, s string) (result R) {
		if !c.addWork(int64(len(s))) {
			return result
		}
		return f(c, s)
	})
}

// newNumberOverloads returns the overloads of a function that converts any number to a float.
func newNumberOverloads[R any](out nativeType[R], f func(c *call, x float64) R) []overload {
	return []overload{newOverload(float, out, f), newOverload(integer, out, func(c *call, x int64) R { return f(c, float64(x)) })}
}

func listOverloads(all ...overload) []overload { return all }
