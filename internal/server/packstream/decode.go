package packstream

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf8"
)

// Limits on one message. A value can take one byte on the wire and about a hundred in memory, so size alone is not enough.
const (
	MaxDepth  = 64
	MaxValues = 2_000_000
)

// Structure is a tagged tuple: a message, or a value such as a date.
type Structure struct {
	Tag    byte
	Fields []any
}

// Decode returns the one value in data: nil, or a bool, int64, float64, string, []byte, []any, map[string]any or Structure.
// The value shares no memory with data. An error gives the offset but none of the content, which may be a password.
func Decode(data []byte) (any, error) {
	d := decoder{data: data}
	v := d.readValue(0)
	if d.offset < len(data) {
		d.fail("data follows the value")
	}
	if d.err != nil {
		return nil, d.err
	}
	return v, nil
}

// decoder keeps its first error, after which every read returns a zero value.
type decoder struct {
	data               []byte
	offset, valueCount int
	err                error
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("invalid PackStream at byte %d: %s", d.offset, fmt.Sprintf(format, args...))
	}
}

func (d *decoder) readBytes(length uint64) []byte {
	if length > uint64(len(d.data)-d.offset) {
		d.fail("%d bytes are expected, but the message ends", length)
	}
	if d.err != nil {
		return nil
	}
	d.offset += int(length)
	return d.data[d.offset-int(length) : d.offset]
}

// readUint reads a big-endian integer of 2^widthLog bytes.
func (d *decoder) readUint(widthLog byte) (n uint64) {
	for _, b := range d.readBytes(1 << widthLog) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (d *decoder) readValue(depth int) any {
	if d.valueCount++; d.valueCount > MaxValues {
		d.fail("the message has more than %d values", MaxValues)
	} else if depth > MaxDepth {
		d.fail("values nest more than %d deep", MaxDepth)
	}
	marker := byte(d.readUint(0))
	tinyLength, widthLog := uint64(marker&0x0F), marker&3
	switch {
	case d.err != nil || marker == markerNull:
		return nil
	case int8(marker) >= minTinyInt:
		return int64(int8(marker))
	case marker&0xF0 == markerTinyString:
		return d.readString(tinyLength)
	case marker&0xF0 == markerTinyList:
		return d.readList(tinyLength, depth)
	case marker&0xF0 == markerTinyMap:
		return d.readMap(tinyLength, depth)
	case marker&0xF0 == markerStructure:
		tag := byte(d.readUint(0))
		return Structure{tag, d.readList(tinyLength, depth)}
	case marker == markerFloat:
		return math.Float64frombits(d.readUint(3))
	case marker == markerFalse || marker == markerTrue:
		return marker == markerTrue
	case marker&^3 == markerInt8:
		shift := 64 - 8<<widthLog
		return int64(d.readUint(widthLog)) << shift >> shift
	case widthLog == 3: // lengths have no 64-bit form
	case marker&^3 == markerBytes8:
		return bytes.Clone(d.readBytes(d.readUint(widthLog)))
	case marker&^3 == markerString8:
		return d.readString(d.readUint(widthLog))
	case marker&^3 == markerList8:
		return d.readList(d.readUint(widthLog), depth)
	case marker&^3 == markerMap8:
		return d.readMap(d.readUint(widthLog), depth)
	}
	d.fail("the marker %#x is reserved", marker)
	return nil
}

func (d *decoder) readString(length uint64) string {
	text := d.readBytes(length)
	if !utf8.Valid(text) {
		d.fail("a string is not UTF-8")
	}
	return string(text)
}

// maxPreallocated keeps a false length from allocating more than the message's real content needs.
const maxPreallocated = 1024

func (d *decoder) readList(length uint64, depth int) []any {
	items := make([]any, 0, min(length, maxPreallocated))
	for ; length > 0 && d.err == nil; length-- {
		items = append(items, d.readValue(depth+1))
	}
	return items
}

func (d *decoder) readMap(length uint64, depth int) map[string]any {
	entries := map[string]any{}
	for ; length > 0 && d.err == nil; length-- {
		key, isString := d.readValue(depth + 1).(string)
		if !isString {
			d.fail("a map key is not a string")
		}
		entries[key] = d.readValue(depth + 1)
	}
	return entries
}
