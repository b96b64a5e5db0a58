package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// EstimateSize estimates the bytes of a's rows. For a slice of a larger array, it counts only the rows in the slice.
func EstimateSize(a arrow.Array) int64 { return estimateRangeSize(a, 0, int64(a.Len())) }

func estimateRangeSize(a arrow.Array, from, to int64) int64 {
	n := to - from
	if n <= 0 {
		return 0
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		return estimateRangeSize(a.Storage(), from, to)
	case *array.Dictionary:
		return 4*n + EstimateSize(a.Dictionary())*min(n, int64(a.Dictionary().Len()))/int64(max(a.Dictionary().Len(), 1))
	case interface{ ValueOffset64(int) int64 }:
		last := int(to - 1)
		return 8*n + a.ValueOffset64(last) - a.ValueOffset64(int(from)) + int64(a.(interface{ ValueLen(int) int }).ValueLen(last))
	case *array.ListView, *array.LargeListView: // their offsets are unordered
	case array.ListLike:
		first, _ := a.ValueOffsets(int(from))
		_, last := a.ValueOffsets(int(to - 1))
		return 8*n + estimateRangeSize(a.ListValues(), first, last)
	case *array.Struct:
		size := n / 8
		for i := range a.NumField() {
			size += estimateRangeSize(a.Field(i), from, to)
		}
		return size
	}
	if t, ok := a.DataType().(arrow.FixedWidthDataType); ok {
		return (n*int64(t.BitWidth()+1) + 7) / 8
	}
	return int64(float64(a.Data().SizeInBytes()) * float64(n) / float64(a.Len()))
}
