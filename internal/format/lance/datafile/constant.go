package datafile

import (
	"errors"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// constantPage repeats one value, or has none if it is all null. It may have repetition and definition levels.
type constantPage struct {
	pageInfo
	layers
	inline             []byte
	repCount, defCount int
	loaded             slot[constantData]
}

type constantData struct {
	value    []byte
	valid    bool // there is a value
	rep, def []uint16
	starts   []uint32 // with lists: each row's first entry, then the number of entries
}

func (info pageInfo) parseConstant(m wire.Message) (_ page, err error) {
	p := &constantPage{pageInfo: info, inline: m.Bytes(6), repCount: m.Count(9), defCount: m.Count(10)}
	if len(info.buffers) > 3 {
		return nil, errBuffers
	}
	p.layers, err = info.parseLayers(m, 5, 7, 8)
	return p, err
}

func (p *constantPage) load(r *reader) (*constantData, int, error) {
	buffers, err := r.load(p.buffers...)
	if err != nil {
		return nil, 0, err
	}
	d := &constantData{value: p.inline, valid: p.inline != nil}
	if len(buffers)%2 == 1 {
		if d.value, err = parseScalar(buffers[0], p.leaf.Variable); err != nil {
			return nil, 0, err
		}
		d.valid, buffers = true, buffers[1:]
	}
	if shape := p.leaf.Shape; d.valid && !shape.Variable {
		if shape.Width == 0 || len(d.value) != (shape.StoredBits()+7)/8 {
			return nil, 0, codec.ErrShape
		}
		if bits := d.value; shape.Bits {
			d.value = make([]byte, shape.Width)
			codec.ExpandBits(d.value, bits, 0)
		}
	}
	if len(buffers) == 2 {
		if d.rep, err = r.decodeAllLevels(p.rep, buffers[0], p.repCount); err != nil {
			return nil, 0, err
		}
		if d.def, err = r.decodeAllLevels(p.def, buffers[1], p.defCount); err != nil {
			return nil, 0, err
		}
	}
	return d, len(d.value) + 2*len(d.rep) + 2*len(d.def) + 4*min(len(d.rep), p.rows), p.indexRows(d)
}

func (p *constantPage) indexRows(d *constantData) error {
	entries := p.rows
	if p.lists > 0 {
		for i, level := range d.rep {
			if int(level) == p.lists {
				d.starts = append(d.starts, uint32(i))
			}
		}
		if entries = len(d.rep); len(d.starts) != p.rows {
			return errLevels
		}
		d.starts = append(d.starts, uint32(entries))
	}
	if d.def != nil && len(d.def) != entries || p.lists == 0 && d.rep != nil {
		return errLevels
	}
	return nil
}

func (r *reader) decodeAllLevels(c codec.Codec, data []byte, n int) ([]uint16, error) {
	if c == nil || len(data) == 0 {
		return codec.Words[uint16](data), nil
	}
	if n == 0 || n > 512*len(data) { // more than any codec achieves
		return nil, errLevels
	}
	return r.decodeLevels(new(codec.Values), c, data, n, []span{{To: n}})
}

// parseScalar extracts a value that is stored as the buffers of an Arrow array: their count, their sizes, then their bytes.
func parseScalar(data []byte, variable bool) ([]byte, error) {
	words, count := codec.Words[uint32](data), 1
	if variable {
		count = 2 // offsets come first
	}
	if len(words) > count && int(words[0]) == count {
		data = data[4+4*count:]
		if !variable && int(words[1]) <= len(data) {
			return data[:words[1]], nil
		}
		if variable && int(words[1])+int(words[2]) <= len(data) {
			offsets, text := data[:words[1]], data[words[1]:][:words[2]]
			if size := len(offsets) / 2; size == 4 || size == 8 {
				if from, to := codec.Uint(offsets[:size]), codec.Uint(offsets[size:2*size]); from <= to && to <= uint64(len(text)) {
					return text[from:to], nil
				}
			}
		}
	}
	return nil, errors.New("a constant page's value is malformed")
}

func (p *constantPage) read(r *reader, out *Result, spans []span) error {
	d, err := p.loaded.get(r, p.load)
	if err != nil {
		return err
	}
	for _, s := range spans {
		if d.starts != nil {
			s = span{From: int(d.starts[s.From]), To: int(d.starts[s.To])}
		}
		if err := out.Repeat(d.value, p.countSlots(d.def, s.From, s.To)); err != nil {
			return err
		}
		if !d.valid && d.def == nil {
			codec.Fill(out.GrowValidity(0, out.Entries, s.Len()), p.nullValidity())
		}
		if err := p.addEntries(out, s.Len(), sliceLevels(d.rep, s.From, s.To), sliceLevels(d.def, s.From, s.To)); err != nil {
			return err
		}
	}
	return nil
}

// nullValidity returns the validity byte of every entry of a page that has neither a value nor definition levels.
func (p *constantPage) nullValidity() byte {
	if len(p.validity) > 1 && p.validity[1] >= p.minSlotValidity {
		return p.validity[1]
	}
	return NullAt(len(p.leaf.Path) - 1)
}
