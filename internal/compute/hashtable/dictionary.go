package hashtable

import (
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// dictionaryBatchSize is the number of values whose hash table lookups overlap.
const dictionaryBatchSize = 256

// Dictionary assigns the codes 0, 1, 2... to the distinct values of one column, in order of first appearance.
// It holds either integers or strings, never both. Unlike a Table, it copies its strings and may outlive the query
// that built it: the caller accounts for Bytes. The Find methods are safe for concurrent use once encoding has ended.
type Dictionary struct {
	index   index // of the integers, or of the strings' hashes
	strings vector.Texts
	meter   budget.Meter // only for cancellation
}

// NewDictionary returns an empty dictionary, which stops growing once the query of account is canceled. account may be nil.
// After an error from an Encode method, the dictionary must not be used.
func NewDictionary(account *budget.Account) *Dictionary {
	d := &Dictionary{strings: vector.Texts{Offsets: []int64{0}, Distinct: true}}
	d.meter.Reset(account, "")
	_ = d.reserve(1) // rehashing no groups cannot fail
	return d
}

// Len returns the number of distinct values.
func (d *Dictionary) Len() int { return len(d.index.low) }

// Bytes returns the memory that d holds.
func (d *Dictionary) Bytes() int64 {
	return int64(cap(d.strings.Bytes) + 8*(cap(d.strings.Offsets)+cap(d.index.low)) + 4*len(d.index.slots))
}

// Strings returns the strings by code. The result does not reference the hash table.
func (d *Dictionary) Strings() *vector.Texts { return new(d.strings) }

// Detach drops the reference to the account passed to NewDictionary.
func (d *Dictionary) Detach() { d.meter = budget.Meter{} }

func (d *Dictionary) reserve(additional int) error {
	if slots, _ := d.index.chooseCapacity(d.Len()+additional, 0, math.MaxUint64); slots != len(d.index.slots) {
		return d.index.rehash(slots, false, &d.meter)
	}
	return nil
}

// findWord returns the code stored under word, or vector.NoRow.
func (d *Dictionary) findWord(word uint64) uint32 {
	mask, shift := d.index.getMaskAndShift()
	_, code := d.index.findSlot(word, 0, hashWords(word, 0), mask, shift)
	return code
}

// insertWord stores the next code under word, which must be absent.
func (d *Dictionary) insertWord(word uint64) (uint32, error) {
	if err := d.reserve(1); err != nil {
		return 0, err
	}
	var code, newRow [1]uint32
	d.index.insert([]uint64{word}, nil, code[:], newRow[:])
	return code[0], nil
}

// FindInt returns the code of x, or vector.NoRow.
func (d *Dictionary) FindInt(x int64) uint32 { return d.findWord(uint64(x)) }

// EncodeInts writes the code of each of values to codes, adding those that are absent. It skips the rows that are true
// in nulls, which may be nil.
func (d *Dictionary) EncodeInts(values []int64, nulls []bool, codes []uint32) error {
	var words [dictionaryBatchSize]uint64
	var rows, batchCodes, newRows [dictionaryBatchSize]uint32
	for row := 0; row < len(values); {
		count := 0
		for ; row < len(values) && count < len(words); row++ {
			if nulls == nil || !nulls[row] {
				words[count], rows[count] = uint64(values[row]), uint32(row)
				count++
			}
		}
		if err := d.reserve(count); err != nil || count == 0 {
			return err
		}
		d.index.insert(words[:count], nil, batchCodes[:count], newRows[:count])
		for i, row := range rows[:count] {
			codes[row] = batchCodes[i]
		}
	}
	return nil
}

// probeString returns the code of text, or vector.NoRow and the word to store it under.
// Strings whose hashes collide are stored under consecutive words.
func (d *Dictionary) probeString(text string) (code uint32, word uint64) {
	for word = xxh3.HashString(text); ; word++ {
		if code = d.findWord(word); code == vector.NoRow || d.strings.At(code) == text {
			return code, word
		}
	}
}

// FindString returns the code of text, or vector.NoRow.
func (d *Dictionary) FindString(text string) uint32 {
	code, _ := d.probeString(text)
	return code
}

// EncodeString returns the code of text, adding it if it is absent.
func (d *Dictionary) EncodeString(text string) (_ uint32, err error) {
	code, word := d.probeString(text)
	if code != vector.NoRow {
		return code, nil
	}
	if d.strings.Bytes, err = growCancelable(&d.meter, d.strings.Bytes, len(text)); err != nil {
		return 0, err
	}
	if d.strings.Offsets, err = growCancelable(&d.meter, d.strings.Offsets, 1); err != nil {
		return 0, err
	}
	d.strings.Bytes = append(d.strings.Bytes, text...)
	d.strings.Offsets = append(d.strings.Offsets, int64(len(d.strings.Bytes)))
	return d.insertWord(word)
}

// EncodeStrings writes the code of each row of v to codes, and 0 for a null. codes may be v.IDs.
// It stops early, leaving codes incomplete, once Len exceeds maxEntries.
func (d *Dictionary) EncodeStrings(v *vector.Vector, codes []uint32, maxEntries int) error {
	if v.Texts == nil || v.IDs == nil || v.Texts.Len() > 4*v.Len {
		return d.encodePlainStrings(v, codes, maxEntries)
	}
	codeByID := make([]uint32, v.Texts.Len()) // the code plus one, or 0 if the ID has not occurred yet
	for i, id := range v.IDs[:len(codes)] {
		if v.Nulls != nil && v.Nulls[i] {
			codes[i] = 0
			continue
		}
		if codeByID[id] == 0 {
			code, err := d.EncodeString(v.Texts.At(id))
			if err != nil || d.Len() > maxEntries {
				return err
			}
			codeByID[id] = code + 1
		}
		codes[i] = codeByID[id] - 1
	}
	return nil
}

// encodePlainStrings looks up a batch of hashes at a time, so that their cache misses overlap, and then verifies each match.
func (d *Dictionary) encodePlainStrings(v *vector.Vector, codes []uint32, maxEntries int) (err error) {
	var texts [dictionaryBatchSize]string
	var hashes [dictionaryBatchSize]uint64
	for first := 0; first < len(codes) && d.Len() <= maxEntries; first += dictionaryBatchSize {
		batchCodes := codes[first:min(first+dictionaryBatchSize, len(codes))]
		for i := range batchCodes {
			if texts[i] = ""; v.Nulls == nil || !v.Nulls[first+i] {
				texts[i] = v.Str(first + i)
			}
			hashes[i] = xxh3.HashString(texts[i])
		}
		d.index.find(hashes[:len(batchCodes)], nil, batchCodes)
		for i, code := range batchCodes {
			if v.Nulls != nil && v.Nulls[first+i] {
				batchCodes[i] = 0
			} else if code == vector.NoRow || d.strings.At(code) != texts[i] {
				if batchCodes[i], err = d.EncodeString(texts[i]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// growCancelable is slices.Grow that checks for cancellation while it copies.
func growCancelable[T byte | int64](meter *budget.Meter, array []T, additional int) ([]T, error) {
	if len(array)+additional <= cap(array) {
		return array, nil
	}
	grown := alloc.Uninitialized[T](len(array) + max(additional, len(array)/2, 16))[:0]
	for part := range slices.Chunk(array, 1<<18) {
		if err := meter.CheckCanceled(); err != nil {
			return array, err
		}
		grown = append(grown, part...)
	}
	return grown, nil
}
