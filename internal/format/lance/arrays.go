package lance

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
	"github.com/quivergraph/quiver/internal/format/lance/datafile"
)

// nullBitmap is an array's validity bitmap, which is nil if it has no nulls.
type nullBitmap struct {
	bitmap *memory.Buffer
	nulls  int
}

// packValidity builds a bitmap in which the validity bytes above null are valid. A nil slice means all valid.
func packValidity(validity []byte, null byte) nullBitmap {
	if validity == nil {
		return nullBitmap{}
	}
	bitmap := packAbove(validity, null)
	if nulls := len(validity) - bitutil.CountSetBits(bitmap, 0, len(validity)); nulls > 0 {
		return nullBitmap{memory.NewBufferBytes(bitmap), nulls}
	}
	return nullBitmap{}
}

// packAbove returns a bitmap with a bit set for each byte that exceeds limit.
func packAbove(validity []byte, limit byte) []byte {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	bitmap := make([]byte, (len(validity)+7)/8)
	done := 0
	if limit < 128 {
		carry := ones * uint64(127-limit)
		for ; done+8 <= len(validity); done += 8 {
			word := binary.LittleEndian.Uint64(validity[done:])
			above := (word&^high + carry | word) & high
			bitmap[done/8] = byte(above >> 7 * 0x0102040810204080 >> 56)
		}
	}
	for i := done; i < len(validity); i++ {
		if validity[i] > limit {
			bitutil.SetBit(bitmap, i)
		}
	}
	return bitmap
}

func (v nullBitmap) makeData(t arrow.DataType, n int, children []arrow.ArrayData, buffers ...[]byte) *array.Data {
	all := append(make([]*memory.Buffer, 0, 3), v.bitmap)
	for _, buffer := range buffers {
		all = append(all, memory.NewBufferBytes(buffer))
	}
	return array.NewData(t, n, all, children, v.nulls, 0)
}

// makeLeafData wraps decoded values, or their items inside level fixed-size lists.
func makeLeafData(t arrow.DataType, values *codec.Values, level int, valid nullBitmap) arrow.ArrayData {
	n := values.Len * values.ItemsAt(level)
	switch t := t.(type) {
	case *arrow.NullType:
		return nullBitmap{nulls: n}.makeData(t, n, nil)
	case *arrow.BooleanType:
		return valid.makeData(t, n, nil, packAbove(values.Data, 0))
	case *arrow.FixedSizeListType:
		items := makeLeafData(t.Elem(), values, level+1, packValidity(values.ValidityAt(level+1, n*int(t.Len())), 0))
		return valid.makeData(t, n, []arrow.ArrayData{items})
	case *arrow.StructType:
		members := make([]arrow.ArrayData, t.NumFields())
		for i := range members {
			members[i] = makeLeafData(t.Field(i).Type, &values.Members[i], 0, nullBitmap{})
		}
		return valid.makeData(t, n, members)
	case arrow.BinaryDataType:
		values.Trim()
		return valid.makeData(t, n, nil, encodeOffsets(t, values.Offsets), values.Data)
	}
	return valid.makeData(t, n, nil, values.Data)
}

var codesType = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint32, ValueType: arrow.BinaryTypes.String}

func makeDictionaryData(codes *datafile.Result, valid nullBitmap) arrow.ArrayData {
	d := codes.Dictionary
	data := valid.makeData(codesType, codes.Len, nil, codes.Data)
	data.SetDictionary(nullBitmap{}.makeData(codesType.ValueType, d.Len, nil, encodeOffsets(codesType.ValueType, d.Offsets), d.Data))
	return data
}

func makeListData(t arrow.DataType, offsets []int32, valid nullBitmap, items arrow.ArrayData) (arrow.ArrayData, error) {
	n := len(offsets) - 1
	if int(offsets[n]) != items.Len() {
		return nil, errLengths
	}
	if t.ID() == arrow.MAP && (items.NullN() > 0 || items.Children()[0].NullN() > 0) {
		return nil, errNullKey
	}
	return valid.makeData(t, n, []arrow.ArrayData{items}, encodeOffsets(t, offsets)), nil
}

// encodeOffsets returns offsets as bytes, in the offset width of t.
func encodeOffsets(t arrow.DataType, offsets []int32) []byte {
	if id := t.ID(); id != arrow.LARGE_STRING && id != arrow.LARGE_BINARY && id != arrow.LARGE_LIST {
		return arrow.Int32Traits.CastToBytes(offsets)
	}
	wide := make([]int64, len(offsets))
	for i, offset := range offsets {
		wide[i] = int64(offset)
	}
	return arrow.Int64Traits.CastToBytes(wide)
}

// makeNullData returns n nulls for a field that no file stores, as after a null column was added.
func makeNullData(f *field, n int) (_ arrow.ArrayData, err error) {
	if n > codec.MaxBytes/8 {
		return nil, codec.ErrTooLarge
	}
	valid := nullBitmap{memory.NewBufferBytes(make([]byte, (n+7)/8)), n}
	if f.kind == kindList || f.kind == kindStruct {
		children := make([]arrow.ArrayData, len(f.children))
		for i, child := range f.children {
			length := n
			if f.kind == kindList {
				length = 0
			}
			if children[i], err = makeNullData(child, length); err != nil {
				return nil, err
			}
		}
		if f.kind == kindList {
			return makeListData(f.Type, make([]int32, n+1), valid, children[0])
		}
		return valid.makeData(f.Type, n, children), nil
	}
	shape := f.leaf.Shape
	if f.kind == kindBlob {
		shape = codec.Shape{Variable: true}
	}
	values := new(codec.Values).Reset(shape, n)
	if err := values.Repeat(nil, n); err != nil {
		return nil, err
	}
	return makeLeafData(f.Type, values, 0, valid), nil
}
