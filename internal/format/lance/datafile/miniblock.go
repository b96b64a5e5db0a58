package datafile

import (
	"encoding/binary"
	"errors"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// miniBlock is a page of small chunks, each with its own levels and values.
type miniBlock struct {
	pageInfo
	layers
	values       codec.Codec
	valueBuffers int
	slots        int
	sizeBytes    int // in the chunk table, and in a chunk's header for a value buffer
	indexStride  int // words for each chunk in the repetition index

	itemCodec  codec.Codec // of the dictionary, if there is one; the values are then indices
	items      int
	indexShape codec.Shape

	index slot[chunkIndex]
}

// chunkIndex has one element for each chunk, and one for the end.
type chunkIndex struct {
	positions  []int
	slots      []int  // value slots before the chunk
	rows       []int  // rows that start before it
	continues  []bool // with lists: the chunk continues a row of the previous chunk
	dictionary *codec.Dictionary
}

var errChunks = errors.New("a page's chunk table does not match its data")

func (info pageInfo) parseMiniBlock(m wire.Message) (_ page, err error) {
	p := &miniBlock{pageInfo: info, items: m.Count(5), valueBuffers: m.Count(7), indexStride: m.Count(8) + 1, slots: m.Count(9),
		sizeBytes: 2}
	if m.Uint(10) != 0 {
		p.sizeBytes = 4
	}
	if p.layers, err = info.parseLayers(m, 6, 1, 2); err != nil {
		return nil, err
	}
	shape, buffers := info.leaf.Shape, 2
	if m.Has(4) {
		if p.itemCodec, err = codec.Parse(m.Child(4), shape, codec.SingleBuffer); err != nil {
			return nil, err
		}
		if p.indexShape.Width, err = codec.IndexWidth(m.Child(3)); err != nil {
			return nil, err
		}
		shape, buffers = p.indexShape, buffers+1
	}
	if p.values, err = codec.Parse(m.Child(3), shape, codec.MultiBuffer); err != nil {
		return nil, err
	}
	switch {
	case len(info.buffers) < buffers+min(p.lists, 1), len(info.buffers) > 4, p.valueBuffers == 0:
		return nil, errBuffers
	case (p.lists > 0) != (p.rep != nil), p.lists == 0 && p.slots != info.rows, p.lists > 0 && p.indexStride < 2:
		return nil, errLayers
	}
	return p, nil
}

func (p *miniBlock) loadIndex(r *reader) (*chunkIndex, int, error) {
	buffers, err := r.load(append([]span{p.buffers[0]}, p.buffers[2:]...)...)
	if err != nil {
		return nil, 0, err
	}
	table := buffers[0]
	chunks := len(table) / p.sizeBytes
	x := &chunkIndex{positions: make([]int, chunks+1), slots: make([]int, chunks+1)}
	x.positions[0], x.rows = p.buffers[1].From, x.slots
	for i := range chunks {
		word := int(codec.Uint(table[i*p.sizeBytes:][:p.sizeBytes]))
		x.positions[i+1] = x.positions[i] + (word>>4+1)*8
		x.slots[i+1] = x.slots[i] + 1<<(word&15)
	}
	// The last chunk has the remaining slots, regardless of its table entry.
	x.slots[chunks] = p.slots
	if chunks == 0 || x.positions[chunks] > p.buffers[1].To || p.slots < x.slots[chunks-1] || p.slots-x.slots[chunks-1] > 1<<16 {
		return nil, 0, errChunks
	}
	if p.lists > 0 {
		if err := p.indexRows(x, codec.Words[uint64](buffers[len(buffers)-1]), chunks); err != nil {
			return nil, 0, err
		}
	}
	size := 25 * chunks
	if p.itemCodec != nil {
		if x.dictionary, err = p.decodeDictionary(buffers[1]); err != nil {
			return nil, 0, err
		}
		size += x.dictionary.Size()
	}
	return x, size, nil
}

// indexRows reads the repetition index: for each chunk, the rows that end in it and the entries left over.
func (p *miniBlock) indexRows(x *chunkIndex, words []uint64, chunks int) error {
	if len(words)/p.indexStride < chunks {
		return errChunks
	}
	x.rows, x.continues = make([]int, chunks+1), make([]bool, chunks+1)
	ended := 0
	for i := range chunks {
		ended += int(uint32(words[i*p.indexStride]))
		x.rows[i+1], x.continues[i+1] = ended, words[i*p.indexStride+1] != 0
		if x.continues[i+1] {
			x.rows[i+1]++
		}
		if x.rows[i+1] < x.rows[i] {
			return errChunks
		}
	}
	if x.continues[chunks] = false; x.rows[chunks] != p.rows {
		return errChunks
	}
	return nil
}

func (p *miniBlock) decodeDictionary(data []byte) (*codec.Dictionary, error) {
	items := new(codec.Values).Reset(p.leaf.Shape, 0)
	if p.items > 1024*len(data) { // more than distinct values could be packed into
		return nil, codec.ErrShort
	}
	if p.items > 0 {
		// A block of its own, so that the pooled scratch space stays small.
		if err := p.itemCodec.Decode(items, new(codec.Block).Reset(data, p.items), []span{{To: p.items}}); err != nil {
			return nil, err
		}
	}
	return codec.NewDictionary(items, p.def != nil)
}

// getFirstRow returns the first row that has entries in a chunk.
func (x *chunkIndex) getFirstRow(chunk int) int {
	if x.continues != nil && x.continues[chunk] {
		return x.rows[chunk] - 1
	}
	return x.rows[chunk]
}

func (p *miniBlock) read(r *reader, out *Result, spans []span) error {
	x, err := p.index.get(r, p.loadIndex)
	if err != nil {
		return err
	}
	r.selected, r.extents = r.selected[:0], r.extents[:0]
	next, chunks := 0, len(x.rows)-1
	for _, s := range spans {
		if s.From >= x.rows[next] {
			next = searchStarts(x.rows, next, s.From)
		}
		for ; next < chunks && x.getFirstRow(next) < s.To; next++ {
			r.selected = append(r.selected, next)
			r.extents = append(r.extents, span{From: x.positions[next], To: x.positions[next+1]})
		}
	}
	return r.forEachExtent(r.extents, func(i int, data []byte) error {
		chunk := r.selected[i]
		r.inChunk, _ = clipSpans(r.inChunk[:0], spans, x.getFirstRow(chunk), x.rows[chunk+1])
		for len(spans) > 0 && spans[0].To <= x.getFirstRow(chunk+1) {
			spans = spans[1:]
		}
		return p.readChunk(r, out, x, chunk, data)
	})
}

// chunkParser iterates over a chunk: a header of sizes, then buffers, each aligned to 8 bytes.
type chunkParser struct {
	data          []byte
	header, start int
}

// next returns the next buffer, whose size takes sizeBytes in the header.
func (c *chunkParser) next(sizeBytes int) ([]byte, error) {
	size := int(binary.LittleEndian.Uint16(c.data[c.header:]))
	if sizeBytes == 4 {
		size = int(binary.LittleEndian.Uint32(c.data[c.header:]))
	}
	from := (c.start + 7) &^ 7
	if c.header, c.start = c.header+sizeBytes, from+size; c.start > len(c.data) {
		return nil, errChunks
	}
	return c.data[from:c.start], nil
}

// readChunk decodes the rows r.inChunk.
func (p *miniBlock) readChunk(r *reader, out *Result, x *chunkIndex, chunk int, data []byte) (err error) {
	parser := chunkParser{data: data, header: 2, start: 2 + 2*min(p.lists, 1) + p.valueBuffers*p.sizeBytes}
	if p.def != nil {
		parser.start += 2
	}
	if parser.start > len(data) {
		return errChunks
	}
	slots, valueSpans := x.slots[chunk+1]-x.slots[chunk], r.inChunk
	if p.lists > 0 {
		valueSpans, err = p.readListLevels(r, out, &parser, x, chunk)
	} else {
		err = p.readLevels(r, out, &parser, slots)
	}
	if err != nil || len(valueSpans) == 0 {
		return err
	}
	r.block.Buffers, r.block.Len = r.block.Buffers[:0], slots
	for range p.valueBuffers {
		buffer, err := parser.next(p.sizeBytes)
		if err != nil {
			return err
		}
		r.block.Buffers = append(r.block.Buffers, buffer)
	}
	if x.dictionary == nil {
		return p.values.Decode(&out.Values, &r.block, valueSpans)
	}
	if err := p.values.Decode(r.indices.Reset(p.indexShape, 0), &r.block, valueSpans); err != nil {
		return err
	}
	if out.Dictionary != nil {
		return out.Dictionary.Codes(&out.Values, &r.indices)
	}
	return x.dictionary.Gather(&out.Values, &r.indices)
}

// readLevels adds the entries of a chunk without lists, in which each row has one entry and one slot.
func (p *miniBlock) readLevels(r *reader, out *Result, parser *chunkParser, slots int) error {
	var def []uint16
	if p.def != nil {
		data, err := parser.next(2)
		if err != nil {
			return err
		}
		if def, err = r.decodeLevels(&r.def, p.def, data, slots, r.inChunk); err != nil {
			return err
		}
	}
	return p.addEntries(out, codec.Count(r.inChunk), nil, def)
}

// readListLevels adds the entries of a chunk with lists, and returns their value slots.
func (p *miniBlock) readListLevels(r *reader, out *Result, parser *chunkParser, x *chunkIndex, chunk int) ([]span, error) {
	n := int(binary.LittleEndian.Uint16(parser.data))
	decode := func(dst *codec.Values, c codec.Codec) ([]uint16, error) {
		if c == nil {
			return nil, nil
		}
		data, err := parser.next(2)
		if err != nil || n == 0 {
			return nil, errChunks
		}
		r.slots = append(r.slots[:0], span{To: n})
		return r.decodeLevels(dst, c, data, n, r.slots)
	}
	rep, repErr := decode(&r.rep, p.rep)
	if repErr != nil {
		return nil, repErr
	}
	def, err := decode(&r.def, p.def)
	if err != nil {
		return nil, err
	}
	if x.continues[chunk] == (int(rep[0]) == p.lists) {
		return nil, errLevels
	}
	entry, row, slot := 0, 0, 0
	advance := func(to int) {
		from := entry
		for ; row < to && entry < n; row++ {
			for entry++; entry < n && int(rep[entry]) != p.lists; {
				entry++
			}
		}
		slot += p.countSlots(def, from, entry)
	}
	r.slots = r.slots[:0]
	for _, s := range r.inChunk {
		advance(s.From)
		firstEntry, firstSlot := entry, slot
		if advance(s.To); row < s.To || slot > x.slots[chunk+1]-x.slots[chunk] {
			return nil, errLevels
		}
		if err := p.addEntries(out, entry-firstEntry, rep[firstEntry:entry], sliceLevels(def, firstEntry, entry)); err != nil {
			return nil, err
		}
		r.slots = codec.AddSpan(r.slots, firstSlot, slot)
	}
	return r.slots, nil
}
