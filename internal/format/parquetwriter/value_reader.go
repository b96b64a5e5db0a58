package parquetwriter

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go"
)

func newStringValue(s string) parquet.Value {
	return parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s)))
}

// newRowReader adapts a per-row function. The common types have specialized loops instead.
func newRowReader(read func(a arrow.Array, row int) parquet.Value) valueReader {
	return func(a arrow.Array, entries []levelEntry, column int, values []parquet.Value) {
		for i, entry := range entries {
			if entry.row != noRow {
				values[i] = entry.attachLevels(read(a, entry.row), column)
			}
		}
	}
}

func newConvertingReader[T any](convert func(T) parquet.Value) valueReader {
	return newRowReader(func(a arrow.Array, row int) parquet.Value {
		return convert(a.(interface{ Value(int) T }).Value(row))
	})
}

func newInt32Reader[T int8 | int16 | int32 | uint8 | uint16](factor int32) valueReader {
	return func(a arrow.Array, entries []levelEntry, column int, values []parquet.Value) {
		numbers := arrow.GetValues[T](a.Data(), 1)
		for i, entry := range entries {
			if entry.row != noRow {
				values[i] = entry.attachLevels(parquet.Int32Value(int32(numbers[entry.row])*factor), column)
			}
		}
	}
}

func newInt64Reader(factor int64) valueReader {
	return func(a arrow.Array, entries []levelEntry, column int, values []parquet.Value) {
		numbers := arrow.GetValues[int64](a.Data(), 1)
		for i, entry := range entries {
			if entry.row != noRow {
				values[i] = parquet.Int64Value(numbers[entry.row]*factor).Level(int(entry.repetition), int(entry.definition), column)
			}
		}
	}
}

func readFloat64s(a arrow.Array, entries []levelEntry, column int, values []parquet.Value) {
	numbers := arrow.GetValues[float64](a.Data(), 1)
	for i, entry := range entries {
		if entry.row != noRow {
			values[i] = parquet.DoubleValue(numbers[entry.row]).Level(int(entry.repetition), int(entry.definition), column)
		}
	}
}

func readStrings(a arrow.Array, entries []levelEntry, column int, values []parquet.Value) {
	strings := a.(interface{ Value(int) string })
	for i, entry := range entries {
		if entry.row != noRow {
			values[i] = newStringValue(strings.Value(entry.row)).Level(int(entry.repetition), int(entry.definition), column)
		}
	}
}
