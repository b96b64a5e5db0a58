package source

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// FormatKeyName returns the name of the column that Mapping.Keys adds for the given columns.
func FormatKeyName(columns []string) string { return "[" + strings.Join(columns, ", ") + "]" }

// addKeyColumn returns a view, without cache entries, that adds the composite key of the named columns.
// It returns nil if the view would equal t.
func (t *Table) addKeyColumn(names []string) (*Table, error) {
	components := make([]*Column, len(names))
	for i, name := range names {
		var err error
		if components[i], err = t.requireColumn("the key "+FormatKeyName(names), name); err != nil {
			return nil, err
		}
	}
	if existing := t.Column(FormatKeyName(names)); existing != nil && existing.isComposite {
		return nil, nil
	} else if existing != nil {
		return nil, errs.New(errs.Config, "%s has a column called %s, the name of its key; rename it", t.name, existing.Name)
	}
	keyType := value.Type{Kind: value.String, Arrow: arrow.BinaryTypes.String}
	if len(names) == 0 {
		keyType = value.Type{Kind: value.Int, Arrow: arrow.PrimitiveTypes.Int64}
	}
	view := t.newView(nil)
	view.addColumn(arrow.Field{Name: FormatKeyName(names)}, keyType).isComposite = true
	for i, p := range t.parts {
		binding := fieldBinding{field: -1, typ: keyType}
		if len(names) > 0 {
			binding.conversionID, binding.compute = fmt.Sprintf("key %q", t.getPartKey(i, names)), newKeyEncoder(components, p)
		}
		p.bindings = append(slices.Clip(p.bindings), binding)
		view.addPart(p)
	}
	return view, nil
}

// newKeyEncoder returns the function that joins the text of components in the base part p. A null component makes the key null.
func newKeyEncoder(components []*Column, p part) computeFunc {
	return func(r *baseReader, rows []uint32, out *vector.Vector) (err error) {
		columns := make([]*vector.Vector, len(components))
		for i, c := range components {
			if columns[i], err = r.takePhysicalRows(c, p, rows); err != nil {
				return err
			}
		}
		texts := &vector.Texts{Offsets: make([]int64, len(rows)+1)}
		*out = vector.Vector{PhysicalType: vector.Strings, Len: len(rows), Texts: texts}
		for row := range rows {
			for i, column := range columns {
				if i > 0 {
					texts.Bytes = append(texts.Bytes, '|')
				}
				if column.IsNull(row) {
					out.MakeNulls()[row] = true
				} else {
					texts.Bytes = appendKeyComponent(texts.Bytes, column.Value(row))
				}
			}
			texts.Offsets[row+1] = int64(len(texts.Bytes))
		}
		return nil
	}
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, `|`, `\|`)

// appendKeyComponent appends a text that is the same for equal values of any type, and for an integer and its digits, since a CSV
// column may be either.
func appendKeyComponent(text []byte, v value.Value) []byte {
	switch kind := v.Kind(); {
	case kind == value.Int:
		return strconv.AppendInt(text, v.Int(), 10)
	case kind == value.String:
		return append(text, keyEscaper.Replace(v.Str())...)
	case kind == value.Decimal, kind == value.Float && !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0):
		return append(text, v.Rat().RatString()...)
	case kind == value.DateTime:
		v = value.OfDateTime(v.Time().UTC())
	}
	return append(text, keyEscaper.Replace(v.Text())...)
}
