package lakehouse

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/types/value"
)

const scanBatchRows = 4096

// ScanFields calls visit with the values of fields in each row of the Parquet file at path. The slice is reused.
// A field without a Type is read as it is stored, and is null if the file lacks it. Any other field is required.
func (l *Location) ScanFields(ctx context.Context, path string, fields []Field, visit func(row []value.Value) error) error {
	f, err := l.locateFile(ctx, path, 0, nil)
	if err != nil {
		return err
	}
	defer f.release()
	mapped, err := f.bindFields(ctx, fields, func(field *Field) (_ value.Value, _ bool, err error) {
		if field.Type != nil {
			err = errs.New(errs.Data, "%s is damaged: it lacks the column %s", path, field.Name)
		}
		return value.Value{}, false, err
	})
	if err != nil {
		return err
	}
	return l.scanRows(ctx, mapped, visit)
}

func (l *Location) scanRows(ctx context.Context, f *segment.MappedFile, visit func([]value.Value) error) (err error) {
	defer segment.Guard(f.Path, &err)
	bindings := f.Bindings
	memory, cursors := l.Budget.Open(), make([]segment.Cursor, len(bindings))
	defer memory.Close()
	for i := range cursors {
		cursors[i].Memory = memory
		defer cursors[i].Close()
	}
	row, boxers := make([]value.Value, len(bindings)), make([]arrowconv.Boxer, len(bindings))
	for _, s := range f.Segments {
		for from := 0; from < s.RowCount(); from += scanBatchRows {
			if err := errs.CheckCanceled(ctx); err != nil {
				return err
			}
			to := min(from+scanBatchRows, s.RowCount())
			for i, b := range bindings {
				if row[i] = b.Constant; b.Index >= 0 {
					a, err := s.Read(ctx, &cursors[i], b.Index, from, to)
					if err != nil {
						return err
					}
					boxers[i] = arrowconv.NewBoxer(a, arrowconv.TypeOf(b.Field))
				}
			}
			for index := range to - from {
				if err := boxRow(boxers, bindings, index, row); err != nil {
					return err
				}
				if err := visit(row); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// boxRow sets each value of row that has a boxer to that at index.
func boxRow(boxers []arrowconv.Boxer, bindings []segment.Binding, index int, row []value.Value) (err error) {
	for i := 0; i < len(row) && err == nil; i++ {
		if boxers[i] != nil {
			if row[i], err = boxers[i](index); err == nil {
				row[i], err = converter(bindings[i].Convert).apply(row[i])
			}
		}
	}
	return err
}
