package sparksql

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// describeFile returns the options and the columns of file, and records the columns that Spark would read differently.
// An error completes a sentence that starts with the file's path. firstRow is the file's first row in base; a CSV file advances it.
func (s *fileScan) describeFile(ctx context.Context, file source.StoredFile, format string, base *source.Table,
	firstRow *int) (*fileGroup, error) {
	if strings.IndexAny(filepath.Base(file.Path), "._") == 0 {
		return nil, errors.New("has a name that Spark ignores")
	}
	group, fields := new(fileGroup), file.Fields
	if format == "CSV" {
		var err error
		if group.options, fields, err = s.verifyCSV(ctx, file, base, firstRow); err != nil {
			return nil, err
		}
	}
	if err := checkFields(append(slices.Clip(fields), arrow.Field{Name: "_metadata", Type: arrow.Null}), s.isParquet); err != nil {
		return nil, err
	}
	for i, binding := range file.Bindings {
		column := storedColumn{constant: binding.Constant}
		switch typ, ok := convertColumnType(base.Columns()[i].Type); {
		case !ok || binding.Index < 0:
		case binding.Index >= len(fields):
			s.problems[i] = "is a range index of pandas, which is not stored in the file"
		case binding.Field.Type.ID() == arrow.NULL:
		case !canReadAs(binding.Field.Type, typ) || binding.Convert != nil && !typ.isScalar():
			s.problems[i] = fmt.Sprintf("is stored as %s in %s, which Spark does not convert to the column's type", binding.Field.Type, file.Path)
		case s.isParquet && strings.Contains(binding.Field.String(), "${"):
			s.problems[i] = "has ${ in its name, which Spark's Parquet reader takes for a setting"
		default:
			column.name = &fields[binding.Index].Name
		}
		group.columns = append(group.columns, column)
	}
	return group, nil
}

// checkFields returns an error if one of fields makes their whole file unreadable in Spark.
func checkFields(fields []arrow.Field, isParquet bool) error {
	names := map[string]bool{}
	for _, field := range fields {
		if names[strings.ToLower(field.Name)] {
			return fmt.Errorf("has a column %q whose name Spark, which ignores case, confuses with another", field.Name)
		}
		names[strings.ToLower(field.Name)] = true
		if isParquet && isIllegalInParquet(field) {
			return fmt.Errorf("has the column %q of type %s, which Spark's Parquet reader rejects", field.Name, field.Type)
		}
		if nested, ok := field.Type.(arrow.NestedType); ok {
			if err := checkFields(nested.Fields(), isParquet); err != nil {
				return err
			}
		}
	}
	return nil
}

func isIllegalInParquet(field arrow.Field) bool {
	switch field.Type.ID() {
	case arrow.TIME32, arrow.TIME64, arrow.INTERVAL_MONTH_DAY_NANO, arrow.FLOAT16, arrow.DECIMAL256:
		return true
	case arrow.TIMESTAMP:
		return field.Type.(*arrow.TimestampType).Unit == arrow.Nanosecond
	}
	extension, _ := field.Metadata.GetValue(arrowconv.ExtensionKey)
	return extension == "arrow.uuid"
}

// canReadAs reports whether readStored converts values of the type stored to typ as Quiver does.
func canReadAs(stored arrow.DataType, typ dataType) bool {
	switch stored := stored.(type) {
	case *arrow.MapType:
		return false
	case *arrow.StructType:
		return typ.kind == value.Map && !slices.ContainsFunc(typ.entries, func(e entry) bool {
			field, found := stored.FieldByName(e.key)
			return !found || !canReadAs(field.Type, e.typ)
		})
	case arrow.ListLikeType:
		return typ.kind == value.List && canReadAs(stored.Elem(), *typ.item)
	}
	kind := arrowconv.TypeOf(arrow.Field{Type: stored}).Kind
	return kind == typ.kind || kind == value.Null && typ.isScalar() ||
		(kind.IsNumber() || stored.ID() == arrow.UINT64) && typ.kind.IsNumber() ||
		stored.ID() == arrow.TIMESTAMP && typ.kind.HasClock()
}
