package sparksql

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/unicode/norm"

	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Quiver's CSV reader infers far more than Spark's does. So a file is translated only if reading it plainly, by RFC 4180 and with
// Spark's casts, gives the values that Quiver has in memory.

var (
	errNotPlainCSV = errors.New("is not a header and rows in the form of RFC 4180, which is what Spark reads")

	plainNumberPattern  = regexp.MustCompile(`^(-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?|NaN|-?Infinity)$`)
	plainInstantPattern = regexp.MustCompile(`^` + datePattern + `([T ]` + clockPattern + `Z?)?$`)
)

// verifyCSV compares file with the rows of base from *firstRow on, which it advances. It returns Spark's options and fields for the file.
func (s *fileScan) verifyCSV(ctx context.Context, file source.StoredFile, base *source.Table, firstRow *int) ([]string, []arrow.Field,
	error) {
	if hasSpecialCharacter(file.Path) {
		return nil, nil, errors.New("has a comma or a wildcard character in its path, which Spark's CSV reader does not escape")
	}
	content := file.Open(ctx)
	defer content.Close()
	reader, err := newCSVReader(content, file)
	if err != nil {
		return nil, nil, err
	}
	header, err := reader.Read()
	if err != nil || len(header) != len(file.Fields) {
		return nil, nil, errNotPlainCSV
	}
	fields := slices.Clone(file.Fields)
	for i, name := range header {
		// A Neo4j header also has a type after the name.
		if name != fields[i].Name && !strings.HasPrefix(name, fields[i].Name+":") && !strings.HasPrefix(name, ":") {
			return nil, nil, errNotPlainCSV
		}
		fields[i].Name = name
	}
	errEndOfFile := errors.New("the file has no more rows")
	err = base.Scan(ctx, 1, base.Columns(), *firstRow, base.Rows(), func(_, _ int, columns []*vector.Vector) error {
		for row := range columns[0].Len {
			cells, err := reader.Read()
			if errors.Is(err, io.EOF) {
				return errEndOfFile
			} else if err != nil {
				return errNotPlainCSV
			}
			for i, binding := range file.Bindings {
				if binding.Index >= 0 && s.problems[i] == "" && !isPlainCell(cells[binding.Index], columns[i].Value(row)) {
					s.problems[i] = "has the value " + strconv.Quote(cells[binding.Index]) + ", which Spark reads differently; convert the file to Parquet"
				}
			}
			*firstRow++
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEndOfFile) {
		return nil, nil, err
	} else if _, err := reader.Read(); !errors.Is(err, io.EOF) {
		return nil, nil, errNotPlainCSV
	}
	return []string{"header", "true", "sep", string(reader.Comma), "escape", `"`, "multiLine", "true", "mode", "FAILFAST"}, fields, nil
}

// newCSVReader returns a reader with the delimiter that divides the first line into the fields of file.
func newCSVReader(content io.Reader, file source.StoredFile) (_ *csv.Reader, err error) {
	if strings.HasSuffix(file.Path, ".gz") {
		if content, err = gzip.NewReader(content); err != nil {
			return nil, errNotPlainCSV
		}
	}
	const maxHeaderBytes = 1 << 20
	buffered := bufio.NewReaderSize(content, maxHeaderBytes)
	prefix, _ := buffered.Peek(maxHeaderBytes) // a later Read reports any error
	for _, delimiter := range ",\t;| " {
		candidate := csv.NewReader(bytes.NewReader(prefix))
		candidate.Comma = delimiter
		if header, err := candidate.Read(); err == nil && len(header) == len(file.Fields) {
			reader := csv.NewReader(buffered)
			reader.Comma = delimiter
			return reader, nil
		}
	}
	return nil, errNotPlainCSV
}

// isPlainCell reports whether Spark's cast of cell gives v.
func isPlainCell(cell string, v value.Value) bool {
	switch kind := v.Kind(); {
	case cell == "" || kind == value.Null:
		return cell == "" && kind == value.Null
	case kind == value.String: // Quiver matches keys and labels in other normal forms too
		return cell == v.Str() && norm.NFC.IsNormalString(cell)
	case kind == value.Float:
		parsed, err := strconv.ParseFloat(cell, 64)
		return err == nil && plainNumberPattern.MatchString(cell) && value.Same(value.OfFloat(parsed), v)
	case kind.HasDate():
		parsed, err := value.ParseTemporal(kind, strings.Replace(cell, " ", "T", 1))
		return err == nil && plainInstantPattern.MatchString(cell) && strings.HasSuffix(cell, "Z") == kind.HasZone() && value.Same(parsed, v)
	}
	return strings.EqualFold(cell, v.Text())
}
