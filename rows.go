package quiver

import (
	"bytes"
	"maps"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/arrowext"
	"github.com/quivergraph/quiver/internal/query/arrowresult"
	"github.com/quivergraph/quiver/internal/types/value"
)

// BatchRows returns a result's batch as rows of the Go values that [Values] lists.
func BatchRows(batch arrow.RecordBatch) (_ [][]any, err error) {
	defer recoverToPublicError(&err, "")
	if batch, err = arrowresult.ToLossless(batch); err != nil {
		return nil, err
	}
	defer batch.Release()
	width := int(batch.NumCols())
	rows := make([][]any, batch.NumRows())
	cells := make([]any, len(rows)*width)
	for i := range rows {
		rows[i] = cells[i*width : (i+1)*width : (i+1)*width]
	}
	for c, column := range batch.Columns() {
		if err := readColumn(column, cells, c, width); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Values returns a column of a result's batch as Go values, which share no memory with it. Each is nil, or a bool,
// int64, float64, string, []byte, []any, map[string]any, [Decimal], [Date], [LocalTime], [Time], [LocalDateTime],
// [time.Time], [Duration], [Point], [Node], [Relationship] or [Path].
func Values(column arrow.Array) (_ []any, err error) {
	defer recoverToPublicError(&err, "")
	return toGoValues(column)
}

func toGoValues(column arrow.Array) ([]any, error) {
	values := make([]any, column.Len())
	if err := readColumn(column, values, 0, 1); err != nil {
		return nil, err
	}
	return values, nil
}

// readColumn writes column to position columnIndex of each row of cells, a row-major matrix of the given width.
func readColumn(column arrow.Array, cells []any, columnIndex, width int) error {
	readRow, err := newGoReader(column)
	hasNulls := column.NullN() > 0
	for i, n := 0, column.Len(); i < n && err == nil; i++ {
		if !hasNulls || column.IsValid(i) {
			cells[i*width+columnIndex], err = readRow(i)
		}
	}
	return err
}

func newNumberReader[T int64 | float64](numbers []T) func(i int) (any, error) {
	return func(i int) (any, error) { return numbers[i], nil }
}

// newStringReader copies strings to small slabs, so that a retained string keeps few others alive.
func newStringReader(a array.StringLike) func(i int) (any, error) {
	const stringsPerSlab = 32
	var slab strings.Builder
	end := 0
	return func(i int) (any, error) {
		if i >= end {
			end, slab = min(i+stringsPerSlab, a.Len()), strings.Builder{}
			size := 0
			for j := i; j < end; j++ {
				size += len(a.Value(j))
			}
			slab.Grow(size)
		}
		from := slab.Len()
		slab.WriteString(a.Value(i))
		return slab.String()[from:], nil
	}
}

// newGoReader returns a function that reads a row which is not null.
func newGoReader(column arrow.Array) (func(i int) (any, error), error) {
	switch a := column.(type) {
	case *array.Int64:
		return newNumberReader(a.Int64Values()), nil
	case *array.Float64:
		return newNumberReader(a.Float64Values()), nil
	case array.StringLike:
		return newStringReader(a), nil
	case *array.Struct:
		return newStructReader(a, value.Map)
	case *array.Map:
	case array.ListLike:
		lists, err := toGoLists(a)
		return func(i int) (any, error) { return lists[i], nil }, err
	case array.ExtensionArray:
		kind, _ := arrowext.KindOf(a.DataType())
		if fields, ok := a.Storage().(*array.Struct); ok && kind != value.Null {
			return newStructReader(fields, kind)
		} else if texts, ok := a.Storage().(array.StringLike); ok && kind == value.Any {
			return func(i int) (any, error) { return goBuilder.Decode(texts.Value(i)) }, nil
		}
	}
	box := arrowconv.BoxerOf(column)
	return func(i int) (any, error) {
		v, err := box(i)
		return toGoValue(v), err
	}, nil
}

// toGoLists converts the items of all the lists at once, and slices the result.
func toGoLists(a array.ListLike) ([][]any, error) {
	if a.Len() == 0 {
		return nil, nil
	}
	first, _ := a.ValueOffsets(0)
	_, last := a.ValueOffsets(a.Len() - 1)
	referencedItems := array.NewSlice(a.ListValues(), first, last)
	defer referencedItems.Release()
	items, err := toGoValues(referencedItems)
	if err != nil {
		return nil, err
	}
	lists := make([][]any, a.Len())
	for i := range lists {
		from, to := a.ValueOffsets(i)
		lists[i] = items[from-first : to-first : to-first]
	}
	return lists, nil
}

func newStructReader(a *array.Struct, kind value.Kind) (func(i int) (any, error), error) {
	fields := a.DataType().(*arrow.StructType).Fields()
	columns := make([][]any, len(fields))
	for f, field := range fields {
		var err error
		if (kind == value.Node || kind == value.Rel) && field.Name == arrowext.FieldProperties {
			columns[f], err = toGoProperties(a.Field(f).(*array.Struct))
		} else {
			columns[f], err = toGoValues(a.Field(f))
		}
		if err != nil {
			return nil, err
		}
	}
	return func(i int) (any, error) {
		entries := make(map[string]any, len(fields))
		for f := range fields {
			entries[fields[f].Name] = columns[f][i]
		}
		return toGoElement(kind, entries), nil
	}, nil
}

// toGoProperties returns a map of the properties that are not null for each row. It skips the fields that are null in every row,
// as most are in a graph of many labels.
func toGoProperties(a *array.Struct) ([]any, error) {
	rows := make([]any, a.Len())
	for i := range rows {
		rows[i] = map[string]any{}
	}
	for f := range a.NumField() {
		if a.Field(f).NullN() == a.Len() {
			continue
		}
		values, err := toGoValues(a.Field(f))
		if err != nil {
			return nil, err
		}
		name := a.DataType().(*arrow.StructType).Field(f).Name
		for i, v := range values {
			if v != nil {
				rows[i].(map[string]any)[name] = v
			}
		}
	}
	return rows, nil
}

var goBuilder = arrowext.Builder[any]{
	Scalar:  toGoValue,
	List:    func(items []any) any { return items },
	Map:     func(entries map[string]any) any { return entries },
	Element: toGoElement,
}

// toGoElement builds a node, a relationship or a path from its fields. Any other kind stays a map.
func toGoElement(kind value.Kind, fields map[string]any) any {
	getString := func(name string) string { s, _ := fields[name].(string); return s }
	getProperties := func() map[string]any {
		all, ok := fields[arrowext.FieldProperties].(map[string]any)
		if !ok {
			return map[string]any{}
		}
		maps.DeleteFunc(all, func(_ string, v any) bool { return v == nil })
		return all
	}
	switch kind {
	case value.Node:
		return Node{getString(arrowext.FieldElementID), castList[string](fields[arrowext.FieldLabels]), getProperties()}
	case value.Rel:
		return Relationship{
			getString(arrowext.FieldElementID), getString(arrowext.FieldType),
			getString(arrowext.FieldStart), getString(arrowext.FieldEnd), getProperties(),
		}
	case value.Path:
		return Path{castList[Node](fields[arrowext.FieldNodes]), castList[Relationship](fields[arrowext.FieldRelationships])}
	}
	return fields
}

func castList[T any](list any) []T {
	items, _ := list.([]any)
	typed := make([]T, len(items))
	for i, item := range items {
		typed[i], _ = item.(T)
	}
	return typed
}

// toGoValue converts a value that holds no graph elements.
func toGoValue(v value.Value) any {
	switch v.Kind() {
	case value.Bool:
		return v.Bool()
	case value.Int:
		return v.Int()
	case value.Float:
		return v.Float()
	case value.Decimal:
		unscaled, scale := v.Decimal()
		return Decimal{new(big.Int).Set(unscaled), scale}
	case value.String:
		return strings.Clone(v.Str())
	case value.Bytes:
		return bytes.Clone(v.Bytes())
	case value.Date:
		return LocalDateTimeOf(time.Unix(v.Days()*value.SecondsPerDay, 0).UTC()).Date
	case value.LocalTime:
		return toLocalTime(v.NanoOfDay())
	case value.Time:
		return Time{toLocalTime(v.NanoOfDay()), v.Offset()}
	case value.LocalDateTime:
		return LocalDateTimeOf(v.Time())
	case value.DateTime:
		return v.Time()
	case value.Point:
		return Point(v.Point())
	case value.Duration:
		months, days, seconds, nanos := v.Duration()
		return Duration{months, days, seconds, nanos}
	case value.List:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = toGoValue(v.At(i))
		}
		return items
	case value.Map:
		keys, values := v.Entries()
		entries := make(map[string]any, len(keys))
		for i, key := range keys {
			entries[strings.Clone(key)] = toGoValue(values[i])
		}
		return entries
	}
	return nil
}
