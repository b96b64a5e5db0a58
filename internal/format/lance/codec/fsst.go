package codec

import (
	"encoding/binary"
	"errors"
	"unsafe"
)

const (
	escape        = 255
	maxSymbolSize = 8
)

// Symbols is an FSST table: each code maps to up to eight bytes.
type Symbols struct {
	text [256]uint64
	size [256]uint8
}

var errSymbols = errors.New("an FSST table is malformed")

// ParseSymbols parses an FSST table. It returns nil if the table's header marks the values as uncompressed.
func ParseSymbols(table []byte) (*Symbols, error) {
	if len(table) < 8 || len(table) < 8+9*int(table[0]) {
		return nil, errSymbols
	}
	if table[3]&1 == 0 {
		return nil, nil
	}
	t, n := new(Symbols), int(table[0])
	for code := range n {
		t.text[code], t.size[code] = binary.LittleEndian.Uint64(table[8+8*code:]), table[8+8*n+code]
		if t.size[code] > maxSymbolSize {
			return nil, errSymbols
		}
	}
	return t, nil
}

// expandStrings decodes adjacent values as one stream, which avoids a mispredicted branch at the end of each.
// It records the output position of each code, and derives the values' end offsets from those.
func expandStrings[T uint32 | uint64](out *Values, scratch *Block, t *Symbols, codes []byte, offsets []T) error {
	dst, ends, err := out.Reserve(len(offsets)-1, getExpandedSize(len(codes)))
	if err != nil {
		return err
	}
	base := int32(len(out.Data))
	scratch.positions = resize(scratch.positions, len(codes)+1, 0)
	positions := scratch.positions
	t.expandWithPositions(dst, codes, positions)
	first, previous := offsets[0], int32(0)
	for i, offset := range offsets[1:][:len(ends)] {
		position := uint64(offset - first)
		if position >= uint64(len(positions)) || positions[position] < previous {
			return ErrOffsets
		}
		previous = positions[position]
		ends[i] = base + previous
	}
	out.Commit()
	return nil
}

// getExpandedSize is the output capacity for n codes. Each code writes eight bytes, so this capacity makes bounds checks unnecessary.
func getExpandedSize(n int) int { return maxSymbolSize * (n + 1) }

func hasEscape(word8 uint64) bool { return (^word8-0x0101010101010101)&word8&0x8080808080808080 != 0 }

// expand decodes the first n codes of data, and returns the bytes written.
func (t *Symbols) expand(dst, data []byte, n int) (size int) {
	to := unsafe.Pointer(unsafe.SliceData(dst[:getExpandedSize(n)]))
	writeSymbol := func(code byte) {
		*(*uint64)(unsafe.Add(to, size)) = t.text[code]
		size += int(t.size[code])
	}
	for i := 0; i < n; i++ {
		for ; i < n && i+8 <= len(data); i += 8 {
			// Bytes after the last code are replaced by the escape code, whose symbol is empty.
			word8, tailMask := binary.LittleEndian.Uint64(data[i:]), ^uint64(0)<<(8*uint(n-i))
			if hasEscape(word8 &^ tailMask) {
				break
			}
			word8 |= tailMask
			writeSymbol(byte(word8))
			writeSymbol(byte(word8 >> 8))
			writeSymbol(byte(word8 >> 16))
			writeSymbol(byte(word8 >> 24))
			writeSymbol(byte(word8 >> 32))
			writeSymbol(byte(word8 >> 40))
			writeSymbol(byte(word8 >> 48))
			writeSymbol(byte(word8 >> 56))
		}
		for ; i < n && data[i] != escape; i++ {
			writeSymbol(data[i])
		}
		if i++; i < n {
			dst[size] = data[i]
			size++
		}
	}
	return size
}

// expandWithPositions decodes codes, and sets positions[i] to the bytes written before code i.
func (t *Symbols) expandWithPositions(dst, codes []byte, positions []int32) {
	to := unsafe.Pointer(unsafe.SliceData(dst[:getExpandedSize(len(codes))]))
	size := 0
	writeSymbol := func(code byte, position *int32) {
		*position = int32(size)
		*(*uint64)(unsafe.Add(to, size)) = t.text[code]
		size += int(t.size[code])
	}
	for i := 0; i < len(codes); i++ {
		for ; i+8 <= len(codes); i += 8 {
			word8 := binary.LittleEndian.Uint64(codes[i:])
			if hasEscape(word8) {
				break
			}
			position := (*[8]int32)(positions[i:])
			writeSymbol(byte(word8), &position[0])
			writeSymbol(byte(word8>>8), &position[1])
			writeSymbol(byte(word8>>16), &position[2])
			writeSymbol(byte(word8>>24), &position[3])
			writeSymbol(byte(word8>>32), &position[4])
			writeSymbol(byte(word8>>40), &position[5])
			writeSymbol(byte(word8>>48), &position[6])
			writeSymbol(byte(word8>>56), &position[7])
		}
		for ; i < len(codes) && codes[i] != escape; i++ {
			writeSymbol(codes[i], &positions[i])
		}
		if i < len(codes) {
			positions[i] = int32(size)
			if i++; i < len(codes) {
				positions[i], dst[size] = int32(size), codes[i]
				size++
			}
		}
	}
	positions[len(codes)] = int32(size)
}
