package lance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/datafile"
)

var (
	errLengths = errors.New("its child arrays differ in length")
	errNullKey = errors.New("a map has a null key")
)

// assembler builds a field's array from its columns.
type assembler struct {
	ctx      context.Context
	fragment *Fragment
	path     string // the file last read, for errors
}

// read returns a field's array, or nil if no file has the field. From format 2.1 on, the nulls and lengths
// of lists and structs are stored with each leaf below them, so it also returns the entries of one of those.
func (a *assembler) read(f *field, request datafile.Request) (arrow.ArrayData, *datafile.Result, error) {
	p, stored := a.fragment.columns[f.id]
	switch {
	case f.kind == kindUnknown:
		return nil, nil, codec.UnsupportedError(fmt.Sprintf("the type %q", f.logical))
	case f.kind == kindList && stored && p.file.Legacy:
		data, err := a.readLegacyList(f, p, request)
		return data, nil, err
	case f.kind == kindList:
		return a.readList(f, request)
	case f.kind == kindStruct && (!stored || !a.isPacked(f, p)):
		return a.readStruct(f, request)
	case !stored:
		return nil, nil, nil
	}
	return a.readLeaf(f, p, request)
}

// isPacked reports whether a struct that has a column stores its members in that column.
func (a *assembler) isPacked(f *field, p columnLocation) bool {
	for _, key := range []string{"lance-encoding:packed", "packed"} {
		if value, _ := f.Metadata.GetValue(key); slices.Contains([]string{"true", "1", "yes"}, strings.ToLower(value)) {
			return true
		}
	}
	return !p.file.Legacy && !slices.ContainsFunc(f.children, func(child *field) bool { return a.fragment.columns[child.id].file != nil })
}

func (a *assembler) readColumn(f *field, p columnLocation, request datafile.Request) (*datafile.Result, error) {
	a.path = p.file.Path
	leaf, rows := f.leaf, a.fragment.physicalRows
	if p.file.Legacy {
		if leaf = f.legacy; f.lists > 0 {
			rows = datafile.UnknownRows
		}
	}
	column, err := p.file.Column(a.ctx, p.index, leaf, rows)
	if err != nil {
		return nil, err
	}
	result, err := column.Read(a.ctx, request)
	switch {
	case err != nil:
	case f.kind == kindBlob:
		err = column.ReadBlobs(a.ctx, a.fragment.dataset.path, result)
	case f.kind == kindJSON:
		err = convertJSONToText(&result.Values)
	}
	return result, err
}

func (a *assembler) readLeaf(f *field, p columnLocation, request datafile.Request) (arrow.ArrayData, *datafile.Result, error) {
	result, err := a.readColumn(f, p, request)
	if err != nil {
		return nil, nil, err
	}
	entries := result
	n, bitmap := result.Len, packValidity(result.ValidityAt(0, result.Entries), 0)
	if p.file.Legacy {
		entries = nil
	} else if f.depth > 0 {
		n, bitmap = computeValidity(f, result)
	}
	switch {
	case n != result.Len:
		return nil, nil, errLengths
	case result.Dictionary != nil:
		return makeDictionaryData(result, bitmap), entries, nil
	}
	return makeLeafData(f.Type, &result.Values, 0, bitmap), entries, nil
}

func (a *assembler) readStruct(f *field, request datafile.Request) (arrow.ArrayData, *datafile.Result, error) {
	children := make([]arrow.ArrayData, len(f.children))
	var entries *datafile.Result
	n, bitmap := -1, nullBitmap{}
	for i, child := range f.children {
		data, result, err := a.read(child, request)
		if err != nil {
			return nil, nil, err
		}
		if children[i] = data; data != nil {
			n = data.Len()
		}
		if entries == nil {
			entries = result
		}
	}
	if entries != nil {
		n, bitmap = computeValidity(f, entries)
	} else if n < 0 {
		return nil, nil, nil
	}
	for i, child := range f.children {
		var err error
		if children[i] == nil {
			children[i], err = makeNullData(child, n)
		} else if children[i].Len() != n {
			err = errLengths
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return bitmap.makeData(f.Type, n, children), entries, nil
}

func (a *assembler) readList(f *field, request datafile.Request) (arrow.ArrayData, *datafile.Result, error) {
	child := f.children[0]
	items, entries, err := a.read(child, request)
	if err != nil || items == nil {
		return nil, nil, err
	}
	if entries == nil {
		return nil, nil, errors.New("a list has items and no offsets")
	}
	n, bitmap := computeValidity(f, entries)
	offsets, count := make([]int32, 0, n+1), int32(0)
	validity := entries.ValidityAt(0, entries.Entries)
	for i, continued := range entries.Starts {
		entryValidity := byte(codec.Present)
		if validity != nil {
			entryValidity = validity[i]
		}
		if int(continued) <= f.lists && entryValidity >= f.minInListValidity {
			offsets = append(offsets, count)
		}
		if int(continued) <= child.lists && entryValidity >= child.minInListValidity {
			count++
		}
	}
	data, err := makeListData(f.Type, append(offsets, count), bitmap, items)
	return data, entries, err
}

func (a *assembler) readLegacyList(f *field, p columnLocation, request datafile.Request) (arrow.ArrayData, error) {
	lengths, err := a.readColumn(f, p, request)
	if err != nil {
		return nil, err
	}
	request.Spans = lengths.Items
	if codec.Count(request.Spans) > codec.MaxBytes {
		return nil, codec.ErrTooLarge
	}
	items, _, err := a.read(f.children[0], request)
	if err == nil && items == nil {
		items, err = makeNullData(f.children[0], codec.Count(request.Spans))
	}
	if err != nil {
		return nil, err
	}
	offsets := make([]int32, lengths.Len+1)
	for i, length := range codec.Words[uint32](lengths.Data) {
		offsets[i+1] = offsets[i] + int32(length)
	}
	return makeListData(f.Type, offsets, packValidity(lengths.ValidityAt(0, lengths.Len), 0), items)
}

// computeValidity returns the length and validity of f's array, from the entries of a leaf at or below f.
func computeValidity(f *field, entries *datafile.Result) (int, nullBitmap) {
	validity, null := entries.ValidityAt(0, entries.Entries), datafile.NullAt(f.depth)
	if entries.Starts == nil {
		return entries.Entries, packValidity(validity, null)
	}
	n := 0
	if validity == nil {
		for _, continued := range entries.Starts {
			if int(continued) <= f.lists {
				n++
			}
		}
		return n, nullBitmap{}
	}
	fieldValidity := make([]byte, len(validity))
	for i, continued := range entries.Starts {
		if fieldValidity[n] = validity[i]; int(continued) <= f.lists && validity[i] >= f.minInListValidity {
			n++
		}
	}
	return n, packValidity(fieldValidity[:n], null)
}
