package datafile

import (
	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// endOffsets delimits strings and lists in format 2.0: one end offset per row, plus adjustment if the row is null.
type endOffsets struct {
	buffer     *flatArray
	adjustment uint64
}

func (info pageInfo) parseEnds(m wire.Message, adjustmentField int) (endOffsets, error) {
	buffer, err := info.parseFlat(m.Child(1), 64)
	if err == nil && m.Uint(adjustmentField) == 0 {
		err = codec.ErrOffsets
	}
	return endOffsets{buffer, m.Uint(adjustmentField)}, err
}

// read sets the validity of the rows in spans, which the caller then appends to out.
// It returns the rows' lengths and the item ranges that they cover, which are valid until r's next use.
func (e endOffsets) read(r *reader, out *codec.Values, spans []span) (lengths []uint64, items []span, err error) {
	r.inChunk = r.inChunk[:0]
	for _, s := range spans {
		r.inChunk = append(r.inChunk, span{From: max(s.From-1, 0), To: s.To})
	}
	if err := e.buffer.decode(r, r.ends.Reset(codec.Shape{Width: 8}, 0), r.inChunk); err != nil {
		return nil, nil, err
	}
	ends := codec.Words[uint64](r.ends.Data)
	lengths, r.slots = ends[:0], r.slots[:0]
	var validity []byte
	var end uint64
	for _, s := range spans {
		first := uint64(0)
		if s.From > 0 {
			first, ends = ends[0]%e.adjustment, ends[1:]
		}
		if first < end {
			return nil, nil, codec.ErrOffsets
		}
		end = first
		for _, next := range ends[:s.Len()] {
			if next >= e.adjustment {
				if validity == nil {
					validity = out.GrowValidity(0, out.Len, codec.Count(spans))
					codec.Fill(validity, codec.Present)
				}
				validity[len(lengths)], next = 0, next-e.adjustment
			}
			if next < end || next > 1<<48 {
				return nil, nil, codec.ErrOffsets
			}
			lengths, end = append(lengths, next-end), next
		}
		ends, r.slots = ends[s.Len():], codec.AddSpan(r.slots, int(first), int(end))
	}
	return lengths, r.slots, nil
}

type binaryArray struct {
	ends  endOffsets
	bytes *flatArray
}

func (info pageInfo) parseBinary(m wire.Message) (a binaryArray, err error) {
	if a.ends, err = info.parseEnds(m, 3); err == nil {
		a.bytes, err = info.parseFlat(m.Child(2), 8)
	}
	return a, err
}

func (a binaryArray) decode(r *reader, out *codec.Values, spans []span) error {
	lengths, bytes, err := a.ends.read(r, out, spans)
	if err != nil {
		return err
	}
	return a.bytes.copyValues(r, bytes, 8, false, func() ([]byte, error) { return reserveValues(out, lengths) })
}

// reserveValues appends variable-width values of the given lengths to out, and returns their bytes to be filled.
func reserveValues(out *codec.Values, lengths []uint64) ([]byte, error) {
	size := uint64(0)
	for _, length := range lengths {
		size += min(length, codec.MaxBytes+1)
	}
	dst, ends, err := out.Reserve(len(lengths), int(size))
	if err != nil {
		return nil, err
	}
	end := int32(len(out.Data))
	for i, length := range lengths {
		end += int32(length)
		ends[i] = end
	}
	out.Commit()
	return dst, nil
}

// listPage is the offsets of a list, whose items are a column of their own.
type listPage struct {
	ends         endOffsets
	first, items int // the page's range of that column
}

func (p listPage) read(r *reader, out *Result, spans []span) error {
	lengths, items, err := p.ends.read(r, &out.Values, spans)
	if err != nil {
		return err
	}
	dst, err := out.Extend(len(lengths))
	if err != nil {
		return err
	}
	to := codec.Words[uint32](dst)
	for i, length := range lengths {
		to[i] = uint32(length)
	}
	for _, s := range items {
		if s.To > p.items {
			return codec.ErrOffsets
		}
		out.Items = codec.AddSpan(out.Items, p.first+s.From, p.first+s.To)
	}
	out.Entries = out.Len
	return nil
}
