package datafile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

// Leaf describes a column as the schema declares it.
type Leaf struct {
	codec.Shape
	Path       []bool // one element per field from the root to the column's own: true for a list
	Dictionary bool   // the logical type is a dictionary, which changes how format 2.0 numbers the items
	key        string
}

// NewLeaf returns the description of a column.
func NewLeaf(shape codec.Shape, path []bool, dictionary bool) *Leaf {
	return &Leaf{shape, path, dictionary, fmt.Sprint(shape, path, dictionary)}
}

// Request selects rows of a column.
type Request struct {
	Spans     []codec.Span
	Scattered bool    // the spans are sparse, so a memory map is preferred
	Codes     bool    // the result may hold dictionary codes in place of values
	Buffer    *[]byte // if not nil, values of a fixed size go here; it grows as needed
}

// Result holds the entries of the requested rows. An entry is a value, or a null or empty list.
// The validity bytes of level 0 record the depth down to which each entry is defined: see NullAt and EmptyAt.
type Result struct {
	codec.Values
	Entries    int
	Starts     []byte            // with lists: the number of lists that each entry continues; 0 starts a row
	Dictionary *codec.Dictionary // if not nil, the values are 32-bit codes into it
	Items      []codec.Span      // for a format 2.0 list, whose values are 32-bit lengths: the rows of its child
}

// NullAt returns the validity byte of an entry whose field at depth is null.
func NullAt(depth int) byte { return byte(2 * depth) }

// EmptyAt returns the validity byte of an entry whose list at depth is empty.
func EmptyAt(depth int) byte { return byte(2*depth + 1) }

// MaxDepth is the maximum nesting depth of fields.
const MaxDepth = 100

// Column is a column of a file. It is safe for concurrent use.
type Column struct {
	file     *File
	contents *openFile
	leaf     *Leaf
	pages    []page
	starts   []int // each page's first row, then the number of rows
}

// A page appends the entries of the rows in spans to out.
type page interface {
	read(r *reader, out *Result, spans []span) error
}

// UnknownRows is the row count of a list's child in format 2.0.
const UnknownRows = -1

// Column returns the column at index, and checks that it has the given number of rows unless that is UnknownRows.
func (f *File) Column(ctx context.Context, index int, leaf *Leaf, rows int) (*Column, error) {
	key := columnKey{index, rows, leaf.key}
	f.mutex.Lock()
	c := f.columns[key]
	f.mutex.Unlock()
	if c != nil {
		return c, nil
	}
	contents, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	c = &Column{file: f, contents: contents, leaf: leaf, starts: []int{0}}
	if err := c.readPages(ctx, index); err != nil {
		return nil, err
	}
	if rows != UnknownRows && c.rowCount() != rows {
		return nil, fmt.Errorf("it has %d rows, and the manifest says %d", c.rowCount(), rows)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.columns == nil {
		f.columns = map[columnKey]*Column{}
	}
	if f.columns[key] == nil {
		f.columns[key] = c
	}
	return f.columns[key], nil
}

func (c *Column) rowCount() int { return c.starts[len(c.pages)] }

func (c *Column) readPages(ctx context.Context, index int) error {
	if index >= len(c.contents.table)/16 {
		return errors.New("it has fewer columns than the manifest says")
	}
	entry := c.contents.table[16*index:]
	data, err := c.contents.readMetadata(ctx, binary.LittleEndian.Uint64(entry), binary.LittleEndian.Uint64(entry[8:]))
	if err != nil {
		return err
	}
	metadata := wire.Parse(data)
	items := 0
	for m := range metadata.Children(2) {
		if m.Count(3) == 0 {
			continue
		}
		p, err := c.parsePage(m, &items)
		if metadata.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		c.pages, c.starts = append(c.pages, p), append(c.starts, c.rowCount()+m.Count(3))
	}
	return metadata.Err()
}

// pageInfo holds the fields that all page layouts share.
type pageInfo struct {
	leaf    *Leaf
	buffers []span
	rows    int
}

var errBuffers = errors.New("a page lacks a buffer")

func (c *Column) parsePage(m wire.Message, items *int) (page, error) {
	info := pageInfo{leaf: c.leaf, rows: m.Count(3)}
	positions, sizes := m.Uints(1), m.Uints(2)
	if len(positions) != len(sizes) {
		return nil, errBuffers
	}
	for i, position := range positions {
		buffer, err := checkExtent(c.contents.File, position, sizes[i])
		if err != nil {
			return nil, err
		}
		info.buffers = append(info.buffers, buffer)
	}
	if !m.Child(4).Has(2) {
		return nil, codec.UnsupportedError("an indirect page encoding")
	}
	encoding := m.Child(4).Child(2).Child(1).Child(2)
	if c.file.Legacy {
		return info.parseLegacy(encoding, items)
	}
	kind, layout := encoding.Oneof()
	if kind == 4 { // a blob page is a page of positions and sizes
		kind, layout = layout.Child(1).Oneof()
	}
	switch kind {
	case 1:
		return info.parseMiniBlock(layout)
	case 2:
		return info.parseConstant(layout)
	case 3:
		return info.parseFullZip(layout)
	}
	return nil, codec.UnsupportedError(fmt.Sprintf("page layout %d", kind))
}

// Read decodes the rows of a request.
func (c *Column) Read(ctx context.Context, request Request) (*Result, error) {
	out, spans := new(Result), request.Spans
	out.Reset(c.leaf.Shape, codec.Count(spans))
	if len(spans) == 0 {
		return out, nil
	}
	if spans[len(spans)-1].To > c.rowCount() {
		return nil, errors.New("a list has more items than its child column")
	}
	r := newReader(ctx, c.file, c.contents.File)
	defer r.close()
	if request.Codes {
		if err := c.preferCodes(r, out, spans); err != nil {
			return nil, err
		}
	}
	if request.Buffer != nil && out.Width > 0 {
		out.Data = (*request.Buffer)[:0]
		defer func() { *request.Buffer = out.Data }()
	}
	if !request.Scattered {
		return out, c.readSpans(r, out, spans)
	}
	return out, c.contents.View(func(mapping []byte) error {
		r.mapping = mapping
		return c.readSpans(r, out, spans)
	})
}

// preferCodes switches out to dictionary codes if spans lie in one dictionary page and select at least two rows per item.
func (c *Column) preferCodes(r *reader, out *Result, spans []span) error {
	i := searchStarts(c.starts, 0, spans[0].From)
	p, ok := c.pages[i].(*miniBlock)
	if !ok || p.itemCodec == nil || spans[len(spans)-1].To > c.starts[i+1] || out.EstimatedLen < 2*p.items {
		return nil
	}
	index, err := p.index.get(r, p.loadIndex)
	if err == nil {
		out.Dictionary = index.dictionary
		out.Reset(codec.Shape{Width: 4}, out.EstimatedLen)
	}
	return err
}

func (c *Column) readSpans(r *reader, out *Result, spans []span) error {
	for i := 0; len(spans) > 0; i++ {
		if err := errs.CheckCanceled(r.ctx); err != nil {
			return err
		}
		i = searchStarts(c.starts, i, max(spans[0].From, c.starts[i]))
		r.inPage, spans = clipSpans(r.inPage[:0], spans, c.starts[i], c.starts[i+1])
		if err := c.pages[i].read(r, out, r.inPage); err != nil {
			return err
		}
	}
	return nil
}
