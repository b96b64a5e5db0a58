package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// fullZip is a page of large values, each preceded by a control word with its repetition and definition levels.
type fullZip struct {
	pageInfo
	layers
	values       codec.ValueCodec
	defBits      int
	controlBytes int
	valueBytes   int // if values have a fixed size
	lengthBytes  int // if they do not
	offsetBytes  int // in the index of rows; 0 if rows have a fixed size
	index        slot[[]byte]
}

var errRowIndex = errors.New("a page's values do not match its row index")

func (info pageInfo) parseFullZip(m wire.Message) (_ page, err error) {
	p := &fullZip{pageInfo: info, defBits: m.Count(2), valueBytes: m.Count(3) / 8, lengthBytes: m.Count(4) / 8}
	if p.layers, err = info.parseLayers(m, 8, -1, -1); err != nil {
		return nil, err
	}
	if p.values, err = codec.ParseValue(m.Child(7), info.leaf.Shape); err != nil {
		return nil, err
	}
	bits := m.Count(1) + p.defBits
	if p.controlBytes = (bits + 7) / 8; p.controlBytes == 3 {
		p.controlBytes = 4
	}
	switch {
	case p.defBits > 16, m.Count(1) > 16, p.lengthBytes > 8, (p.lists > 0) != (m.Count(1) > 0):
		return nil, errLayers
	case len(info.buffers) == 0:
		return nil, errBuffers
	case p.lists == 0 && p.lengthBytes == 0:
		// Some writers emit a zero control byte before each value of a page without nulls, but declare no level bits.
		if p.controlBytes == 0 && info.buffers[0].Len() == info.rows*(1+p.valueBytes) {
			p.controlBytes = 1
		}
		if stride := p.controlBytes + p.valueBytes; stride == 0 || info.buffers[0].Len() != info.rows*stride {
			return nil, fmt.Errorf("a page has %d bytes for %d rows of %d bytes", info.buffers[0].Len(), info.rows, stride)
		}
	case len(info.buffers) == 1:
		return nil, errBuffers
	default:
		if p.offsetBytes = info.buffers[1].Len() / (info.rows + 1); p.offsetBytes == 0 || p.offsetBytes > 8 {
			return nil, errRowIndex
		}
	}
	return p, nil
}

func (p *fullZip) loadIndex(r *reader) (*[]byte, int, error) {
	buffers, err := r.load(p.buffers[1])
	return &buffers[0], len(buffers[0]), err
}

func (p *fullZip) read(r *reader, out *Result, spans []span) error {
	if p.offsetBytes == 0 && p.controlBytes == 0 && p.valueBytes == out.Width && codec.IsVerbatim(p.values, out.Shape) {
		out.Entries += codec.Count(spans)
		return r.readFlat(&out.Values, p.buffers[0], spans)
	}
	var index []byte
	if p.offsetBytes > 0 {
		loaded, err := p.index.get(r, p.loadIndex)
		if err != nil {
			return err
		}
		index = *loaded
	}
	readOffset := func(row int) uint64 {
		if index == nil {
			return uint64(row * (p.controlBytes + p.valueBytes))
		}
		return codec.Uint(index[row*p.offsetBytes:][:p.offsetBytes])
	}
	// Long spans are split into extents of about one window, which bounds the scratch space.
	data := p.buffers[0]
	rowsPerExtent := max(1, r.maxReadBytes*p.rows/max(data.Len(), 1))
	r.extents, r.selected = r.extents[:0], r.selected[:0]
	for _, s := range spans {
		for row := s.From; row < s.To; row += rowsPerExtent {
			rows := min(rowsPerExtent, s.To-row)
			from, to := readOffset(row), readOffset(row+rows)
			if from > to || to > uint64(data.Len()) {
				return errRowIndex
			}
			r.extents = append(r.extents, span{From: data.From + int(from), To: data.From + int(to)})
			r.selected = append(r.selected, rows)
		}
	}
	if strings, ok := p.values.(codec.Strings); ok && p.lists == 0 && p.controlBytes <= 1 && p.lengthBytes >= 4 {
		return r.forEachExtent(r.extents, func(i int, data []byte) error { return p.unzipStrings(r, out, strings, data, r.selected[i]) })
	}
	return r.forEachExtent(r.extents, func(i int, data []byte) error { return p.unzip(out, data, r.selected[i]) })
}

// unzipStrings is the fast path of unzip for one string per row. It locates all the strings, then decodes them in one call.
func (p *fullZip) unzipStrings(r *reader, out *Result, strings codec.Strings, data []byte, rows int) error {
	if rows > len(data) {
		return errRowIndex
	}
	var validity []byte
	if p.controlBytes > 0 {
		validity = out.GrowValidity(0, out.Entries, rows)
	}
	r.slots = slices.Grow(r.slots[:0], rows)[:rows]
	// If the lengths do not add up, the page may have the undeclared control bytes that parseFullZip describes.
	if !p.findStrings(data, r.slots, validity) {
		implied := make([]byte, rows)
		if validity != nil || !p.findStrings(data, r.slots, implied) || slices.Min(implied) != codec.Present {
			return errRowIndex
		}
	}
	out.Entries += rows
	return strings.AppendAll(&out.Values, data, r.slots)
}

// findStrings sets values to the byte ranges of the strings in data, and reports whether they cover data exactly.
// If validity is not nil, each row starts with a control byte, which is decoded into validity.
func (p *fullZip) findStrings(data []byte, values []span, validity []byte) bool {
	position := 0
	for i := range values {
		if validity != nil {
			if position >= len(data) || int(data[position]) >= len(p.validity) {
				return false
			}
			validity[i] = p.validity[data[position]]
			if position++; validity[i] != codec.Present {
				values[i] = span{}
				continue
			}
		}
		if position+p.lengthBytes > len(data) {
			return false
		}
		from := position + p.lengthBytes
		position = from + int(binary.LittleEndian.Uint32(data[position:])) // a 64-bit length above 4 GiB fails the check below
		values[i] = span{From: from, To: position}
	}
	return position == len(data)
}

// unzip decodes the entries of the given number of whole rows in data.
func (p *fullZip) unzip(out *Result, data []byte, rows int) error {
	for len(data) > 0 {
		if len(data) < p.controlBytes {
			return errRowIndex
		}
		control := codec.Uint(data[:p.controlBytes])
		data = data[p.controlBytes:]
		levels := [2]uint16{uint16(control >> p.defBits), uint16(control & (1<<p.defBits - 1))}
		rep, def := levels[:min(p.lists, 1)], levels[1:]
		if p.defBits == 0 {
			def = nil
		}
		if err := p.addEntries(out, 1, rep, def); err != nil {
			return err
		}
		if int(levels[0]) == p.lists {
			rows--
		}
		entryValidity, size := p.validity[levels[1]], uint64(p.valueBytes)
		var err error
		switch {
		case entryValidity < p.minSlotValidity:
			continue
		case p.lengthBytes > 0 && entryValidity != codec.Present:
			size = 0
		case p.lengthBytes > len(data):
			return errRowIndex
		case p.lengthBytes > 0:
			size, data = codec.Uint(data[:p.lengthBytes]), data[p.lengthBytes:]
		}
		switch {
		case size > uint64(len(data)):
			return errRowIndex
		case entryValidity != codec.Present:
			err = out.Repeat(nil, 1)
		default:
			err = p.values.Append(&out.Values, data[:size])
		}
		if data = data[size:]; err != nil {
			return err
		}
	}
	if rows != 0 {
		return errRowIndex
	}
	return nil
}

// readFlat appends the contiguous values at spans of buffer, whose size the caller has checked.
func (r *reader) readFlat(out *codec.Values, buffer span, spans []span) error {
	dst, err := out.Extend(codec.Count(spans))
	if err != nil {
		return err
	}
	return r.copyTo(dst, r.computeExtents(buffer.From, spans, 8*out.Width))
}

// computeExtents returns the byte ranges of spans, in an array of bits-wide values that starts at position.
func (r *reader) computeExtents(position int, spans []span, bits int) []span {
	r.extents = r.extents[:0]
	for _, s := range spans {
		r.extents = append(r.extents, span{From: position + s.From*bits/8, To: position + (s.To*bits+7)/8})
	}
	return r.extents
}
