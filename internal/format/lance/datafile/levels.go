package datafile

import (
	"errors"
	"fmt"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
)

var (
	errLayers = errors.New("a page's nesting differs from the schema's")
	errLevels = errors.New("a page's repetition or definition levels are inconsistent")

	levelShape = codec.Shape{Width: 2}
)

// layers translates one page's definition levels, whose numbering depends on the nulls in that page, into validity bytes.
type layers struct {
	validity        []byte // by definition level
	lists           int
	minSlotValidity byte // the lowest validity byte of an entry that has a value slot
	rep, def        codec.Codec
}

// The members of the RepDefLayer enum.
const (
	validItem = iota + 1
	validList
	nullableItem
	nullableList
	emptyableList
	nullableEmptyableList
)

// parseLayers reads the layer kinds, innermost first, from field of m, and the level codecs from repField and defField.
func (info pageInfo) parseLayers(m wire.Message, field, repField, defField int) (l layers, err error) {
	kinds, path := m.Uints(field), info.leaf.Path
	l.validity = []byte{codec.Present}
	for len(kinds) < len(path) { // the positions of blobs describe only themselves
		kinds = append(kinds, validItem)
	}
	if len(kinds) > len(path) {
		return l, errLayers
	}
	for i, kind := range kinds {
		depth := len(path) - 1 - i
		if kind < validItem || kind > nullableEmptyableList {
			return l, codec.UnsupportedError(fmt.Sprintf("layer kind %d", kind))
		}
		if path[depth] == (kind == validItem || kind == nullableItem) {
			return l, errLayers
		}
		if kind == nullableItem || kind == nullableList || kind == nullableEmptyableList {
			l.validity = append(l.validity, NullAt(depth))
		}
		if kind == emptyableList || kind == nullableEmptyableList {
			l.validity = append(l.validity, EmptyAt(depth))
		}
		if path[depth] {
			l.lists++
			l.minSlotValidity = max(l.minSlotValidity, EmptyAt(depth)+1)
		}
	}
	if m.Has(repField) {
		l.rep, err = codec.Parse(m.Child(repField), levelShape, codec.SingleBuffer)
	}
	if m.Has(defField) && err == nil {
		l.def, err = codec.Parse(m.Child(defField), levelShape, codec.SingleBuffer)
	}
	return l, err
}

// decodeLevels decodes into dst the levels at spans of the n in data. A nil c means unencoded levels.
func (r *reader) decodeLevels(dst *codec.Values, c codec.Codec, data []byte, n int, spans []span) ([]uint16, error) {
	if c == nil {
		c = codec.Flat
	}
	err := c.Decode(dst.Reset(levelShape, 0), r.block.Reset(data, n), spans)
	return codec.Words[uint16](dst.Data), err
}

// addEntries adds n entries to out. Either kind of level may be nil.
func (l *layers) addEntries(out *Result, n int, rep, def []uint16) error {
	if def != nil {
		validity, table := out.GrowValidity(0, out.Entries, n)[:len(def)], l.validity
		for i, level := range def {
			if int(level) >= len(table) {
				return errLevels
			}
			validity[i] = table[level]
		}
	}
	for _, level := range rep {
		if int(level) > l.lists {
			return errLevels
		}
		out.Starts = append(out.Starts, byte(l.lists-int(level)))
	}
	if out.Entries += n; out.Entries > codec.MaxBytes/4 {
		return codec.ErrTooLarge
	}
	return nil
}

// countSlots counts the entries in [from, to) that have a value slot.
func (l *layers) countSlots(def []uint16, from, to int) int {
	if def == nil {
		return to - from
	}
	n := 0
	for _, level := range def[from:to] {
		if int(level) < len(l.validity) && l.validity[level] >= l.minSlotValidity {
			n++
		}
	}
	return n
}

// sliceLevels returns levels[from:to], or nil if levels is nil.
func sliceLevels(levels []uint16, from, to int) []uint16 {
	if levels == nil {
		return nil
	}
	return levels[from:to]
}
