package parquetwriter

import (
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go"
)

const maxDecimal128Precision, maxDecimal256Precision = 38, 76

// mapDecimalType widens t if necessary, since Parquet requires 0 <= scale <= precision. It returns nil if no type is wide enough.
func (s *columnMapping) mapDecimalType(t arrow.DecimalType) (parquet.Node, valueReader) {
	scale := max(t.GetScale(), 0)
	addedDigits := int64(scale) - int64(t.GetScale())
	precision := max(int64(t.GetPrecision())+addedDigits, int64(scale))
	if precision > maxDecimal256Precision {
		return nil, nil
	}
	sourceWidth := s.storedType.(arrow.FixedWidthDataType).Bytes()
	if precision > maxDecimal128Precision {
		s.storedType = &arrow.Decimal256Type{Precision: int32(precision), Scale: scale}
	} else if precision != int64(t.GetPrecision()) {
		s.storedType = &arrow.Decimal128Type{Precision: int32(precision), Scale: scale}
	}
	width := s.storedType.(arrow.FixedWidthDataType).Bytes()
	factor := new(big.Int).Exp(big.NewInt(10), big.NewInt(addedDigits), nil)
	node := parquet.Decimal(int(scale), int(precision), parquet.FixedLenByteArrayType(width))
	return node, newRowReader(func(a arrow.Array, row int) parquet.Value {
		bigEndian := slices.Clone(a.Data().Buffers()[1].Bytes()[(a.Data().Offset()+row)*sourceWidth:][:sourceWidth])
		slices.Reverse(bigEndian)
		if addedDigits > 0 || width != sourceWidth {
			bigEndian = multiplySigned(bigEndian, factor, width)
		}
		return parquet.FixedLenByteArrayValue(bigEndian)
	})
}

// multiplySigned multiplies a big-endian two's complement integer by factor, and returns the product in width bytes.
func multiplySigned(bigEndian []byte, factor *big.Int, width int) []byte {
	n, one := new(big.Int).SetBytes(bigEndian), big.NewInt(1)
	if bigEndian[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(one, uint(8*len(bigEndian))))
	}
	return n.Mul(n, factor).Mod(n, new(big.Int).Lsh(one, uint(8*width))).FillBytes(make([]byte, width))
}
