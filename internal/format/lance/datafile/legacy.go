package datafile

import (
	"fmt"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// An encoding is a node of the tree that describes a page in format 2.0. It appends the values at spans to out.
type encoding interface {
	decode(r *reader, out *codec.Values, spans []span) error
}

// The members of the ArrayEncoding message.
const (
	arrayFlat       = 1
	arrayNullable   = 2
	arrayFixedList  = 3
	arrayList       = 4
	arrayBinary     = 6
	arrayDictionary = 7
	arrayFSST       = 8
	arrayPacked     = 9
)

// maxEncodingDepth is far above what writers produce.
const maxEncodingDepth = 32

type legacyPage struct{ encoding }

func (p legacyPage) read(r *reader, out *Result, spans []span) error {
	err := p.decode(r, &out.Values, spans)
	out.Entries = out.Len
	return err
}

// parseLegacy parses a format 2.0 page. For a list column, *items is the item count of the earlier pages, and is updated.
func (info pageInfo) parseLegacy(m wire.Message, items *int) (page, error) {
	kind, inner := m.Oneof()
	if isList := info.leaf.Path[0]; isList != (kind == arrayList) {
		return nil, codec.ErrShape
	} else if !isList {
		e, err := info.parseEncoding(m, info.leaf.Shape, 0, 0)
		return legacyPage{e}, err
	}
	ends, err := info.parseEnds(inner, 2)
	p := listPage{ends, *items, inner.Count(3)}
	*items += p.items
	return p, err
}

// parseEncoding parses a node that is nested in level fixed-size lists.
func (info pageInfo) parseEncoding(m wire.Message, shape codec.Shape, level, depth int) (encoding, error) {
	if depth++; depth > maxEncodingDepth {
		return nil, wire.ErrMalformed
	}
	kind, m := m.Oneof()
	switch {
	case kind == arrayFlat:
		if shape.Width == 0 || m.Count(1)*shape.ItemsAt(level) != shape.StoredBits() {
			return nil, codec.ErrShape
		}
		return info.parseBuffer(m.Child(2), m.Child(3).Text(1))
	case kind == arrayNullable:
		return info.parseNullable(m, shape, level, depth)
	case kind == arrayFixedList && level < len(shape.Lists) && m.Count(1) == shape.Lists[level]:
		return info.parseEncoding(m.Child(2), shape, level+1, depth)
	case kind == arrayBinary && shape.Variable:
		return info.parseBinary(m)
	case kind == arrayFSST && shape.Variable:
		symbols, err := codec.ParseSymbols(m.Bytes(2))
		if err != nil {
			return nil, err
		}
		inner, err := info.parseEncoding(m.Child(1), shape, 0, depth)
		return fsstArray{symbols, inner}, err
	case kind == arrayDictionary && level == 0:
		return info.parseDictionary(m, shape, depth)
	case kind == arrayPacked:
		packed, err := codec.NewPackedStruct(shape)
		if err != nil {
			return nil, err
		}
		buffer, err := info.parseBuffer(m.Child(2), "")
		return packedArray{packed, buffer}, err
	case kind >= arrayFlat && kind <= arrayPacked:
		return nil, codec.ErrShape
	}
	return nil, codec.UnsupportedError(fmt.Sprintf("array encoding %d", kind))
}

// flatArray is a buffer of contiguous values. A compressed buffer can only be read whole.
type flatArray struct {
	span
	scheme       codec.Scheme
	decompressed slot[[]byte]
}

func (info pageInfo) parseBuffer(m wire.Message, compression string) (*flatArray, error) {
	scheme, known := map[string]codec.Scheme{"": 0, "none": 0, "lz4": codec.LZ4, "zstd": codec.Zstd}[compression]
	switch {
	case !known:
		return nil, codec.UnsupportedError(fmt.Sprintf("compression %q", compression))
	case m.Uint(2) != 0:
		return nil, codec.UnsupportedError("a buffer that pages share")
	case m.Count(1) >= len(info.buffers):
		return nil, errBuffers
	}
	return &flatArray{span: info.buffers[m.Count(1)], scheme: scheme}, nil
}

func (a *flatArray) decompress(r *reader) (*[]byte, int, error) {
	buffers, err := r.load(a.span)
	if err != nil {
		return nil, 0, err
	}
	data, err := a.scheme.Decompress(nil, buffers[0])
	return &data, cap(data), err
}

// copyValues copies the bits-wide values at spans, or with expand converts each of their bits to a byte.
// It calls allocate for the destination only after checking that the buffer holds all the values.
func (a *flatArray) copyValues(r *reader, spans []span, bits int, expand bool, allocate func() ([]byte, error)) error {
	buffer, decompressed := a.span, []byte(nil)
	if a.scheme != 0 && len(spans) > 0 {
		data, err := a.decompressed.get(r, a.decompress)
		if err != nil {
			return err
		}
		buffer, decompressed = span{To: len(*data)}, *data
	}
	if len(spans) > 0 && spans[len(spans)-1].To > 8*buffer.Len()/bits {
		return codec.ErrShort
	}
	to, err := allocate()
	if err != nil {
		return err
	}
	extents := r.computeExtents(buffer.From, spans, bits)
	visit := func(i int, data []byte) error {
		if expand {
			n := spans[i].Len() * bits
			codec.ExpandBits(to[:n], data, spans[i].From*bits%8)
			to = to[n:]
		} else {
			to = to[copy(to, data):]
		}
		return nil
	}
	switch {
	case a.scheme != 0:
		return r.forEachExtentIn(decompressed, extents, visit)
	case expand:
		return r.forEachExtent(extents, visit)
	}
	return r.copyTo(to, extents)
}

func (a *flatArray) decode(r *reader, out *codec.Values, spans []span) error {
	return a.copyValues(r, spans, out.StoredBits(), out.Bits, func() ([]byte, error) { return out.Extend(codec.Count(spans)) })
}

// nullableArray sets the validity of the values, or of their fixed-size list items at level.
type nullableArray struct {
	level    int
	validity *flatArray // nil if all are null
	values   encoding
}

func (info pageInfo) parseNullable(m wire.Message, shape codec.Shape, level, depth int) (_ encoding, err error) {
	a := nullableArray{level: level}
	switch kind, m := m.Oneof(); kind {
	case 1:
		return info.parseEncoding(m.Child(1), shape, level, depth)
	case 2:
		if a.validity, err = info.parseFlat(m.Child(1), 1); err == nil {
			a.values, err = info.parseEncoding(m.Child(2), shape, level, depth)
		}
	case 3:
	default:
		err = wire.ErrMalformed
	}
	return a, err
}

// parseFlat parses a node that must be flat, with the given bits in a value and no nulls.
func (info pageInfo) parseFlat(m wire.Message, bits int) (*flatArray, error) {
	kind, m := m.Oneof()
	if kind == arrayNullable {
		kind, m = m.Child(1).Child(1).Oneof()
	}
	if kind != arrayFlat || m.Count(1) != bits {
		return nil, codec.UnsupportedError(fmt.Sprintf("array encoding %d inside another", kind))
	}
	return info.parseBuffer(m.Child(2), m.Child(3).Text(1))
}

func (a nullableArray) decode(r *reader, out *codec.Values, spans []span) error {
	items, start, n := out.ItemsAt(a.level), out.Len, codec.Count(spans)
	if a.validity == nil {
		err := out.Repeat(nil, n)
		if err == nil {
			clear(out.GrowValidity(a.level, start*items, n*items))
		}
		return err
	}
	if err := a.values.decode(r, out, spans); err != nil {
		return err
	}
	return a.validity.copyValues(r, spans, items, true,
		func() ([]byte, error) { return out.GrowValidity(a.level, start*items, n*items), nil })
}

type fsstArray struct {
	symbols *codec.Symbols
	inner   encoding
}

func (a fsstArray) decode(r *reader, out *codec.Values, spans []span) error {
	compressed := new(codec.Values).Reset(out.Shape, codec.Count(spans))
	if err := a.inner.decode(r, compressed, spans); err != nil {
		return err
	}
	if validity := compressed.ValidityAt(0, compressed.Len); validity != nil {
		copy(out.GrowValidity(0, out.Len, compressed.Len), validity)
	}
	return a.symbols.Expand(out, compressed, &r.block)
}

type packedArray struct {
	codec  codec.PackedStruct
	buffer *flatArray
}

func (a packedArray) decode(r *reader, out *codec.Values, spans []span) error {
	rows := new(codec.Values).Reset(codec.Shape{Width: a.codec.Size}, 0)
	if err := a.buffer.decode(r, rows, spans); err != nil {
		return err
	}
	return a.codec.Decode(out, r.block.Reset(rows.Data, rows.Len), []span{{To: rows.Len}})
}

type dictionaryArray struct {
	indices, items encoding
	indexShape     codec.Shape
	shape          codec.Shape
	count          int
	nullFirst      bool // index 0 is null, and the items are numbered from 1
	loaded         slot[codec.Dictionary]
}

func (info pageInfo) parseDictionary(m wire.Message, shape codec.Shape, depth int) (_ encoding, err error) {
	a := &dictionaryArray{shape: shape, count: m.Count(3), nullFirst: !info.leaf.Dictionary}
	if kind, _ := m.Child(2).Oneof(); kind == arrayDictionary {
		return nil, codec.ErrShape
	}
	if a.items, err = info.parseEncoding(m.Child(2), shape, 0, depth); err != nil {
		return nil, err
	}
	for a.indexShape.Width = 1; a.indexShape.Width <= 8; a.indexShape.Width *= 2 {
		if a.indices, err = info.parseFlat(m.Child(1), 8*a.indexShape.Width); err == nil {
			break
		}
	}
	return a, err
}

func (a *dictionaryArray) load(r *reader) (_ *codec.Dictionary, _ int, err error) {
	items := new(codec.Values).Reset(a.shape, 0)
	if a.nullFirst {
		err = items.Repeat(nil, 1)
		clear(items.GrowValidity(0, 0, 1))
	}
	if err == nil && a.count > 0 {
		err = a.items.decode(r, items, []span{{To: a.count}})
	}
	if err != nil {
		return nil, 0, err
	}
	dictionary, err := codec.NewDictionary(items, false)
	return dictionary, items.Size(), err
}

func (a *dictionaryArray) decode(r *reader, out *codec.Values, spans []span) error {
	dictionary, err := a.loaded.get(r, a.load)
	if err != nil {
		return err
	}
	if err := a.indices.decode(r, r.indices.Reset(a.indexShape, 0), spans); err != nil {
		return err
	}
	return dictionary.Gather(out, &r.indices)
}
