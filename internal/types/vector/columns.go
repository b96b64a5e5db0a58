package vector

import (
	"github.com/quivergraph/quiver/internal/base/errs"
)

// ChunkRows is the number of rows that a long loop processes at a time, chosen to fit in the CPU cache.
const ChunkRows = 2048

// MaxRows is the maximum number of rows that an operator can buffer, since row indexes have 32 bits.
const MaxRows = 1<<31 - 1

// CheckRows returns an error if n is above MaxRows.
func CheckRows(n int) error {
	if n > MaxRows {
		return errs.New(errs.Limit, "an operator cannot buffer more than %d rows", MaxRows)
	}
	return nil
}

// Vectors is a set of reusable vectors.
type Vectors []*Vector

// Resize grows the set to at least n vectors, and returns the first n.
func (s *Vectors) Resize(n int) []*Vector {
	for len(*s) < n {
		*s = append(*s, new(Vector))
	}
	return (*s)[:n]
}

// Gather returns the given rows of each source.
func (s *Vectors) Gather(sources []*Vector, rows []uint32) []*Vector {
	out := s.Resize(len(sources))
	for i, source := range sources {
		out[i].Gather(source, rows)
	}
	return out
}

// View returns rows [from, to) of each source.
func (s *Vectors) View(sources []*Vector, from, to int) []*Vector {
	out := s.Resize(len(sources))
	for i, source := range sources {
		out[i].View(source, from, to)
	}
	return out
}

// Release releases each vector.
func (s Vectors) Release() {
	for _, v := range s {
		v.Release()
	}
}

// Columns is an append-only row buffer that tracks its memory use.
type Columns struct {
	Vectors     Vectors
	Len         int
	payload     int64
	rowCapacity int // rows that fit before the vectors are reallocated
	tail        Vector
	scratch     Vectors
}

// Append adds n rows of sources: the listed rows, or the first n if rows is nil.
func (c *Columns) Append(sources []*Vector, rows []uint32, n int) {
	for i, v := range c.Vectors.Resize(len(sources)) {
		source := sources[i]
		if rows == nil {
			c.tail.View(source, 0, n)
			v.Append(&c.tail)
		} else {
			v.AppendRows(source, rows)
		}
		if v.PhysicalType == Boxed || v.PhysicalType == Strings && (source.Texts == nil || !source.Texts.Distinct) {
			c.tail.View(v, c.Len, v.Len)
			c.payload += c.tail.PayloadBytes()
		}
		c.rowCapacity = max(cap(v.Ints), cap(v.IDs), cap(v.Floats), cap(v.Bools), cap(v.Strings), cap(v.Values))
	}
	c.Len += n
}

// Bytes returns the memory that c will use after extraRows more rows, excluding the strings and lists of those rows.
func (c *Columns) Bytes(extraRows int) (bytes int64) {
	for _, v := range c.Vectors {
		bytes += v.Bytes()
	}
	if c.Len > 0 && c.Len+extraRows > c.rowCapacity {
		bytes *= 2
	}
	for _, v := range c.scratch {
		bytes += v.Bytes()
	}
	return bytes + c.payload
}

// RetainRows retains only the given rows, in that order.
func (c *Columns) RetainRows(rows []uint32) {
	kept := c.scratch.Gather(c.Vectors, rows)
	c.Truncate(0)
	c.Append(kept, nil, len(rows))
}

// Truncate retains the first n rows. The strings and lists of the other rows are still counted, unless n is zero.
func (c *Columns) Truncate(n int) {
	for _, v := range c.Vectors {
		v.Truncate(n)
	}
	if c.Len = n; n == 0 {
		c.payload = 0
	}
}

// Release empties c.
func (c *Columns) Release() {
	if len(c.Vectors) > 0 {
		c.Vectors.Release()
		c.tail.Release()
		c.scratch.Release()
	}
	c.Len, c.payload, c.rowCapacity = 0, 0, 0
}
