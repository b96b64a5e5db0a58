package jsonlfile

import (
	"math"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/types/value"
)

// maxStructFields is the number of keys above which a nested object is a map whose keys vary by row.
const maxStructFields = 256

// kindSet is a bit set of the kinds of JSON values. Null is 0.
type kindSet uint8

const (
	boolKind kindSet = 1 << iota
	intKind
	largeIntKind // an integer that a float would round
	floatKind
	stringKind
	listKind
	objectKind
	mixedKind // an integer beyond 64 bits, or an object with too many keys: each value keeps its own type
)

// column holds the values that one block has at one path of keys, before their common type is known.
// Merged columns have no values, and describe that type.
//
// A value's slot is its index in the Arrow array: the row, or else its index among the items of the innermost list column.
type column struct {
	name  string
	kinds kindSet

	valueKinds []kindSet
	// words has the bits of a boolean or a number, or the span of a string or a long integer in text, or of a list in item.
	words []int64
	slots []int32 // of each value; nil while those are 0, 1, 2...
	text  []byte
	item  *column

	quotedName   string    // the key's first spelling, with its quotes
	fields       []*column // in order of first appearance
	fieldIndexes map[string]int
	// overflow holds the values of the keys beyond the limit, and overflowKeys their objects and names.
	overflow     *column
	overflowKeys []overflowKey
}

type overflowKey struct {
	slot int
	name string
}

func packSpan(from, to int) int64          { return int64(from)<<32 | int64(to) }
func unpackSpan(word int64) (from, to int) { return int(word >> 32), int(uint32(word)) }

func (c *column) appendValue(slot int, kind kindSet, word int64) {
	if c.slots != nil || slot != len(c.words) {
		c.appendSlot(slot)
	}
	c.kinds, c.valueKinds, c.words = c.kinds|kind, append(c.valueKinds, kind), append(c.words, word)
}

func (c *column) appendSlot(slot int) {
	for dense := len(c.slots); dense < len(c.words); dense++ {
		c.slots = append(c.slots, int32(dense))
	}
	c.slots = append(c.slots, int32(slot))
}

// getSlot returns the slot of the value at index.
func (c *column) getSlot(index int) int {
	if c.slots == nil {
		return index
	}
	return int(c.slots[index])
}

// ensureField returns the index of the field called name, which it adds if it is new. It returns -1 beyond maxFields.
func (c *column) ensureField(name []byte, maxFields int) int {
	if index, found := c.fieldIndexes[string(name)]; found {
		return index
	}
	if len(c.fields) == maxFields {
		c.kinds |= mixedKind
		return -1
	}
	if c.fieldIndexes == nil {
		c.fieldIndexes = map[string]int{}
	}
	field := &column{name: string(name)}
	c.fieldIndexes[field.name], c.fields = len(c.fields), append(c.fields, field)
	return len(c.fields) - 1
}

// addOverflowKey records that the object at slot has the key name, and returns the column and the slot for its value.
func (c *column) addOverflowKey(slot int, name string) (*column, int) {
	if c.overflow == nil {
		c.overflow = new(column)
	}
	c.overflowKeys = append(c.overflowKeys, overflowKey{slot, name})
	return c.overflow, len(c.overflow.words)
}

func (c *column) ensureItem() *column {
	if c.item == nil {
		c.item = new(column)
	}
	return c.item
}

// mergeType adds the kinds and the fields of later to c.
func (c *column) mergeType(later *column, maxFields int) {
	if c.kinds |= later.kinds; later.item != nil {
		c.ensureItem().mergeType(later.item, maxStructFields)
	}
	for _, field := range later.fields {
		if index := c.ensureField([]byte(field.name), maxFields); index >= 0 {
			c.fields[index].mergeType(field, maxStructFields)
		}
	}
}

// estimateBytes returns the size of c and its children.
func (c *column) estimateBytes() int64 {
	const columnBytes, overflowKeyBytes = 320, 48
	if c == nil {
		return 0
	}
	size := int64(columnBytes + 2*len(c.name) + 9*cap(c.words) + 4*cap(c.slots) + cap(c.text) + overflowKeyBytes*len(c.overflowKeys))
	for _, field := range c.fields {
		size += field.estimateBytes()
	}
	return size + c.item.estimateBytes() + c.overflow.estimateBytes()
}

// boxValues returns the values of c, which may be nil, each with its own type.
func (c *column) boxValues() []value.Value {
	if c == nil {
		return nil
	}
	objects := map[int]map[string]value.Value{} // by slot
	setEntry := func(slot int, name string, v value.Value) {
		if objects[slot] == nil {
			objects[slot] = map[string]value.Value{}
		}
		objects[slot][name] = v
	}
	for _, field := range c.fields {
		for i, v := range field.boxValues() {
			setEntry(field.getSlot(i), field.name, v)
		}
	}
	for i, v := range c.overflow.boxValues() {
		setEntry(c.overflowKeys[i].slot, c.overflowKeys[i].name, v)
	}
	values, items := make([]value.Value, len(c.words)), c.item.boxValues()
	for i, word := range c.words {
		switch from, to := unpackSpan(word); c.valueKinds[i] {
		case boolKind:
			values[i] = value.OfBool(word != 0)
		case intKind, largeIntKind:
			values[i] = value.OfInt(word)
		case floatKind:
			values[i] = value.OfFloat(math.Float64frombits(uint64(word)))
		case stringKind:
			values[i] = value.OfString(string(c.text[from:to]))
		case mixedKind:
			values[i], _ = arrowext.ParseNumber(string(c.text[from:to])) // the parser has validated it
		case listKind:
			values[i] = value.OfList(items[from:to])
		case objectKind:
			values[i] = arrowext.BoxMap(objects[c.getSlot(i)])
		}
	}
	return values
}
