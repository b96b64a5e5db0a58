package codec

import (
	"errors"
	"slices"

	"github.com/quivergraph/quiver/internal/types/vector"
)

// Short strings are copied as shortStringBytes bytes, which takes one or two instructions.
const shortStringBytes = 16

// Dictionary holds the distinct values of a page. It is immutable.
type Dictionary struct {
	Values
	nullable bool
}

// NewDictionary takes ownership of items. If nullable is set, an out-of-range index is accepted as the placeholder of a null.
func NewDictionary(items *Values, nullable bool) (*Dictionary, error) {
	if items.Len == 0 {
		if err := items.Repeat(nil, 1); err != nil {
			return nil, err
		}
	}
	items.ValidityAt(0, items.Len)
	if items.Variable {
		items.Data = slices.Grow(items.Data, shortStringBytes)
	}
	if items.Fields != nil {
		return nil, UnsupportedError("a dictionary of structs")
	}
	return &Dictionary{*items, nullable}, nil
}

var errIndex = errors.New("a dictionary index is out of range")

// Gather appends the items at indices to out.
func (d *Dictionary) Gather(out, indices *Values) error { return d.decodeIndices(out, indices, false) }

// Codes appends the indices themselves, checked and as 32-bit words, to out.
func (d *Dictionary) Codes(out, indices *Values) error { return d.decodeIndices(out, indices, true) }

func (d *Dictionary) decodeIndices(out, indices *Values, codes bool) error {
	switch indices.Width {
	case 1:
		return gather(out, d, indices.Data, codes)
	case 2:
		return gather(out, d, Words[uint16](indices.Data), codes)
	case 4:
		return gather(out, d, Words[uint32](indices.Data), codes)
	}
	return gather(out, d, Words[uint64](indices.Data), codes)
}

// gather validates indices as it copies, and clamps them and retries only if one is out of range.
func gather[I word](out *Values, d *Dictionary, indices []I, codes bool) error {
	position := out.Len
	if d.Variable && !codes {
		size, ok := sumItemSizes(d.Offsets, indices)
		if !ok {
			if err := clampIndices(d, indices); err != nil {
				return err
			}
			size, _ = sumItemSizes(d.Offsets, indices)
		}
		if err := gatherStrings(out, d, indices, size); err != nil {
			return err
		}
	} else {
		dst, err := out.Extend(len(indices))
		for err == nil && !gatherFixed(dst, d, indices, codes) {
			err = clampIndices(d, indices)
		}
		if err != nil {
			return err
		}
	}
	if d.Validity != nil {
		validity := out.GrowValidity(0, position, len(indices))
		vector.TryGatherSlice(validity, d.Validity[0], indices)
	}
	return nil
}

func clampIndices[I word](d *Dictionary, indices []I) error {
	if !d.nullable {
		return errIndex
	}
	for i, index := range indices {
		if uint64(index) >= uint64(d.Len) {
			indices[i] = 0
		}
	}
	return nil
}

func gatherFixed[I word](dst []byte, d *Dictionary, indices []I, codes bool) bool {
	switch {
	case codes:
		to, limit := Words[uint32](dst)[:len(indices)], uint64(d.Len)
		for i, index := range indices {
			if uint64(index) >= limit {
				return false
			}
			to[i] = uint32(index)
		}
		return true
	case d.Width == 8:
		return vector.TryGatherSlice(Words[uint64](dst), Words[uint64](d.Data), indices)
	case d.Width == 4:
		return vector.TryGatherSlice(Words[uint32](dst), Words[uint32](d.Data), indices)
	}
	for i, index := range indices {
		if uint64(index) >= uint64(d.Len) {
			return false
		}
		copy(dst[i*d.Width:], d.At(int(index)))
	}
	return true
}

func sumItemSizes[I word](offsets []int32, indices []I) (size int, ok bool) {
	ends := offsets[1:]
	for _, index := range indices {
		if uint64(index) >= uint64(len(ends)) {
			return 0, false
		}
		size += int(ends[index] - offsets[index])
	}
	return size, true
}

func gatherStrings[I word](out *Values, d *Dictionary, indices []I, size int) error {
	dst, ends, err := out.Reserve(len(indices), size+shortStringBytes)
	if err != nil {
		return err
	}
	text, offsets, base, position := d.Data[:cap(d.Data)], d.Offsets, len(out.Data), 0
	for i, index := range indices {
		from, to := int(offsets[index]), int(offsets[int(index)+1])
		if to-from <= shortStringBytes {
			*(*[shortStringBytes]byte)(dst[position:]) = [shortStringBytes]byte(text[from:])
		} else {
			copy(dst[position:], text[from:to])
		}
		position += to - from
		ends[i] = int32(base + position)
	}
	out.Commit()
	return nil
}
