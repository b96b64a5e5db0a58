package segment

import (
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// RangeIndex is a named pandas index of evenly spaced integers. pandas stores it in a file's metadata instead of a column.
type RangeIndex struct {
	Kind              string `json:"kind"`
	Name              string `json:"name"`
	Start, Stop, Step int64
}

// AddRangeIndex returns the index that pandasMetadata describes, and schema with a last field for it.
// It returns nil and schema if there is none, if a column has its name, or if its length is not rowCount.
func AddRangeIndex(schema *arrow.Schema, pandasMetadata string, rowCount int64) (*RangeIndex, *arrow.Schema) {
	var metadata struct {
		Indexes []RangeIndex `json:"index_columns"`
	}
	if json.Unmarshal([]byte(pandasMetadata), &metadata) != nil || len(metadata.Indexes) != 1 {
		return nil, schema // an index that is stored as a column is listed as a string
	}
	index := &metadata.Indexes[0]
	if index.Kind != "range" || index.Name == "" || index.Step == 0 || schema.HasField(index.Name) {
		return nil, schema
	}
	// Tools that filter or split a table copy its metadata, which then describes other rows.
	rounding := index.Step - min(max(index.Step, -1), 1)
	if max((index.Stop-index.Start+rounding)/index.Step, 0) != rowCount {
		return nil, schema
	}
	return index, arrow.NewSchema(append(schema.Fields(), arrow.Field{Name: index.Name, Type: arrow.PrimitiveTypes.Int64}), nil)
}

// NewArray returns count values of the index: value i is that of the file's row getRow(i).
func (r *RangeIndex) NewArray(c *Cursor, count int, getRow func(i int) int64) (arrow.Array, error) {
	if err := c.Reserve(8 * int64(count)); err != nil {
		return nil, err
	}
	values := make([]int64, count)
	for i := range values {
		values[i] = r.Start + r.Step*getRow(i)
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(values))}
	return array.NewInt64Data(array.NewData(arrow.PrimitiveTypes.Int64, count, buffers, nil, 0, 0)), nil
}
