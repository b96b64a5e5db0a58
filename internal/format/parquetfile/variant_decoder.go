package parquetfile

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

var errVariant = errors.New("a VARIANT value is truncated or malformed")

// variantDecoder decodes the Variant binary encoding. parquet-go's decoder bounds neither recursion nor overlapping offsets,
// so a small file could overflow its stack or expand exponentially.
type variantDecoder struct {
	metadata      []byte // the current row's dictionary of object keys
	reserveMemory func(bytes int64) error
	// remainingBytes is the part of the input that no value has consumed. It becomes negative only if values overlap.
	remainingBytes int
}

func (d *variantDecoder) decodeVariant(data []byte) (value.Value, error) {
	const maxExpansion = 32 // an encoded null with its offset takes 2 bytes
	if err := d.reserveMemory(maxExpansion * int64(len(data))); err != nil {
		return value.Value{}, err
	}
	d.remainingBytes = len(data)
	return d.decodeValue(data, 0)
}

// readUint returns the little-endian integer of size bytes at offset in data, or -1 if that is out of range.
func readUint(data []byte, offset, size int) (n int) {
	if offset+size > len(data) {
		return -1
	}
	for _, b := range slices.Backward(data[offset : offset+size]) {
		n = n<<8 | int(b)
	}
	return n
}

// consumeBytes returns size bytes at offset in data, and counts them against remainingBytes.
func (d *variantDecoder) consumeBytes(data []byte, offset, size int) ([]byte, error) {
	if d.remainingBytes -= size; size < 0 || offset+size > len(data) || d.remainingBytes < 0 {
		return nil, errVariant
	}
	return data[offset : offset+size], nil
}

func (d *variantDecoder) getKey(id int) (string, error) {
	if len(d.metadata) == 0 || d.metadata[0]&0xF != 1 {
		return "", segment.NewUnsupportedError("a VARIANT value is not in version 1 of the encoding")
	}
	size := int(d.metadata[0]>>6) + 1
	count := readUint(d.metadata, 1, size)
	base, from, to := 1+(count+2)*size, readUint(d.metadata, 1+(id+1)*size, size), readUint(d.metadata, 1+(id+2)*size, size)
	if id >= count || from < 0 || to < from || base+to > len(d.metadata) || !utf8.Valid(d.metadata[base+from:base+to]) {
		return "", errVariant
	}
	key := d.metadata[base+from : base+to]
	return unsafe.String(unsafe.SliceData(key), len(key)), nil // not copied, since many objects can share a long key
}

func (d *variantDecoder) decodeValue(data []byte, depth int) (value.Value, error) {
	const primitive, shortString, object = 0, 1, 2
	if depth > maxDepth {
		return value.Value{}, segment.NewUnsupportedError("a VARIANT value nests more than %d levels deep", maxDepth)
	}
	if _, err := d.consumeBytes(data, 0, 1); err != nil {
		return value.Value{}, err
	}
	switch basicType, header := data[0]&3, int(data[0]>>2); basicType {
	case primitive:
		return d.decodePrimitive(header, data[1:])
	case shortString:
		return d.decodeString(data, 1, header)
	case object:
		return d.decodeContainer(data[1:], header&16 != 0, header>>2&3+1, header&3+1, depth)
	default:
		return d.decodeContainer(data[1:], header&4 != 0, 0, header&3+1, depth)
	}
}

// decodeContainer decodes an object whose key IDs have idSize bytes, or an array if idSize is 0.
func (d *variantDecoder) decodeContainer(data []byte, isLarge bool, idSize, offsetSize, depth int) (value.Value, error) {
	countSize := 1
	if isLarge {
		countSize = 4
	}
	count := readUint(data, 0, countSize)
	offsetsStart := countSize + count*idSize
	valuesStart := offsetsStart + (count+1)*offsetSize
	if _, err := d.consumeBytes(data, 0, valuesStart); err != nil || count < 0 {
		return value.Value{}, errVariant
	}
	items := make([]value.Value, count)
	for i := range items {
		start := min(valuesStart+readUint(data, offsetsStart+i*offsetSize, offsetSize), len(data))
		var err error
		if items[i], err = d.decodeValue(data[start:], depth+1); err != nil {
			return value.Value{}, err
		}
	}
	if idSize == 0 {
		return value.OfList(items), nil
	}
	entries := make(map[string]value.Value, count)
	for i, item := range items {
		key, err := d.getKey(readUint(data, countSize+i*idSize, idSize))
		if err != nil {
			return value.Value{}, err
		}
		entries[key] = item
	}
	return arrowext.BoxMap(entries), nil
}

func (d *variantDecoder) decodeString(data []byte, offset, size int) (value.Value, error) {
	text, err := d.consumeBytes(data, offset, size)
	if err != nil || !utf8.Valid(text) {
		return value.Value{}, errVariant
	}
	return value.OfString(string(text)), nil
}

func (d *variantDecoder) decodePrimitive(typeID int, data []byte) (value.Value, error) {
	const binaryID, stringID = 15, 16
	switch {
	case typeID == binaryID:
		payload, err := d.consumeBytes(data, 4, readUint(data, 0, 4))
		return value.OfBytes(payload), err
	case typeID == stringID:
		return d.decodeString(data, 4, readUint(data, 0, 4))
	case typeID >= len(variantPrimitives):
		return value.Value{}, segment.NewUnsupportedError("a VARIANT value has the unknown type %d", typeID)
	}
	payload, err := d.consumeBytes(data, 0, variantPrimitives[typeID].size)
	if err != nil {
		return value.Value{}, err
	}
	return variantPrimitives[typeID].decode(payload), nil
}

type variantPrimitive struct {
	size   int
	decode func(payload []byte) value.Value
}

// variantPrimitives lists the fixed-size types by type ID.
var variantPrimitives = [...]variantPrimitive{
	0:  {0, func([]byte) value.Value { return value.Value{} }},
	1:  {0, func([]byte) value.Value { return value.OfBool(true) }},
	2:  {0, func([]byte) value.Value { return value.OfBool(false) }},
	3:  newIntegerPrimitive(1, value.OfInt),
	4:  newIntegerPrimitive(2, value.OfInt),
	5:  newIntegerPrimitive(4, value.OfInt),
	6:  newIntegerPrimitive(8, value.OfInt),
	7:  newIntegerPrimitive(8, func(bits int64) value.Value { return value.OfFloat(math.Float64frombits(uint64(bits))) }),
	8:  {1 + 4, decodeVariantDecimal},
	9:  {1 + 8, decodeVariantDecimal},
	10: {1 + 16, decodeVariantDecimal},
	11: newIntegerPrimitive(4, value.OfDate),
	12: newIntegerPrimitive(8, func(micros int64) value.Value { return value.OfDateTime(time.UnixMicro(micros).UTC()) }),
	13: newIntegerPrimitive(8, func(micros int64) value.Value { return value.OfLocalDateTime(time.UnixMicro(micros).UTC()) }),
	14: newIntegerPrimitive(4, func(bits int64) value.Value { return value.OfFloat(float64(math.Float32frombits(uint32(bits)))) }),
	17: newIntegerPrimitive(8, value.ScaleOf(arrow.FixedWidthTypes.Time64us).Value),
	18: newIntegerPrimitive(8, func(nanos int64) value.Value { return value.OfDateTime(time.Unix(0, nanos).UTC()) }),
	19: newIntegerPrimitive(8, func(nanos int64) value.Value { return value.OfLocalDateTime(time.Unix(0, nanos).UTC()) }),
	20: {16, func(payload []byte) value.Value { return value.OfString(uuid.UUID(payload).String()) }},
}

// newIntegerPrimitive describes a type that is stored as a signed integer of size bytes.
func newIntegerPrimitive(size int, box func(int64) value.Value) variantPrimitive {
	shift := 64 - 8*size
	return variantPrimitive{size, func(payload []byte) value.Value { return box(int64(readUint(payload, 0, size)) << shift >> shift) }}
}

// decodeVariantDecimal decodes a scale, followed by a little-endian two's complement integer.
func decodeVariantDecimal(payload []byte) value.Value {
	bigEndian := slices.Clone(payload[1:])
	slices.Reverse(bigEndian)
	unscaled := new(big.Int).SetBytes(bigEndian)
	if bigEndian[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bigEndian))))
	}
	return value.OfDecimal(unscaled, int32(payload[0]))
}
