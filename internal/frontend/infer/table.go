package infer

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/format/csvfile"
	"github.com/quivergraph/quiver/internal/graph/keyindex"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// A table is sampled in several row ranges, because the first rows of a sorted table are not representative.
	sampleRangeCount, sampleRangeRows = 8, 2048
	maxMeanKeyBytes                   = 200 // bytes, on average
	maxCategories                     = 12  // a column with more distinct values is not a label or type column
)

// nullHash stands for a null in column.rowHashes.
const nullHash = 0

// table is the profile of one table.
type table struct {
	tableLocation
	rowCount        int
	isAlone         bool      // the directory has no other table
	columns         []*column // those whose values could be keys
	columnNames     []string  // every column's name
	textColumnNames []string
	keys            []*column // the columns that could be its key, the likeliest first
	compositeKey    []string
	labels          *column // Neo4j's :LABEL

	dependents []*table // the other tables that may reference it
	readings   []*reading
	reading    *reading // that of the current candidate graph; nil before the search
}

type column struct {
	table         *table
	source        *source.Column // valid only while the table is profiled
	name          string
	words         words
	role, idSpace string // from a Neo4j header
	kind          value.Kind
	hasFraction   bool // some float in the column is not an integer

	isList         bool    // each row has a list of values of that kind
	isDirected     bool    // it and another column are named like a relationship's start and end
	minInt, maxInt float64 // of the integers read so far

	rowHashes      []uint64 // the hash of each sampled row; for a list, that of its last item
	sample         []uint64 // sorted distinct hashes of the sampled rows
	sampledCount   int      // number of sampled values that are not null
	meanBytes      float64  // of their text
	categories     []string // the distinct values, if there are at most maxCategories
	example        string
	hashes         []uint64 // sorted distinct hashes of all rows; set only for a candidate key
	duplicateCount int      // number of rows that repeat an earlier value; set only for a candidate key

	references   []*reference
	isForeign    bool // a candidate key that lists the keys of another table
	isReferenced bool // a candidate key that some column probably references
}

func (c *column) isUnique() bool { return len(c.sample) == c.sampledCount }

func (t *table) findColumnByRole(role string) *column {
	if i := slices.IndexFunc(t.columns, func(c *column) bool { return c.role == role }); i >= 0 {
		return t.columns[i]
	}
	return nil
}

// hasCategory reports whether noun is a value of a label column of t, as city may be in a table of places.
func (t *table) hasCategory(noun string) bool {
	return slices.ContainsFunc(t.columns, func(c *column) bool {
		return c.words.endsIn(labelWords) && slices.ContainsFunc(c.categories, func(name string) bool {
			return splitWords(name).toNoun() == noun
		})
	})
}

func (f *finder) profileTable(ctx context.Context, p tableLocation) (*table, error) {
	t := &table{tableLocation: p}
	data, err := f.openTable(ctx, &t.tableLocation)
	if err != nil {
		return nil, err
	}
	defer data.Release()
	if p.parts != nil {
		first, err := f.openTable(ctx, new(p.parts[0]))
		if err != nil {
			return nil, err
		}
		defer first.Release()
		if len(first.Columns()) != len(data.Columns()) {
			return nil, errors.New("the files have different columns")
		}
	}
	t.rowCount = data.Rows()
	convention := findConvention(data)
	for _, c := range data.Columns() {
		if err := t.addColumn(ctx, data, c, convention.roles[c.Name]); err != nil {
			return nil, err
		}
	}
	if t.declareLabelList(convention) {
		return f.profileTable(ctx, t.tableLocation)
	}
	if t.isCSV && t.CSV.Columns == nil && t.headerIsData() {
		return f.profileWithoutHeader(ctx, t, "its cells resemble the values below")
	}
	t.trimColumnPrefix()
	t.markDirectedColumns()
	return t, t.findKeys(ctx, data)
}

// profileWithoutHeader profiles t again, with its first line as a row.
func (f *finder) profileWithoutHeader(ctx context.Context, t *table, reason string) (*table, error) {
	t.addGuess("the first line is a row, not a header, since %s", reason)
	t.CSV.Columns = csvfile.GenerateColumnNames(len(t.columnNames))
	return f.profileTable(ctx, t.tableLocation)
}

func (t *table) markDirectedColumns() {
	named := slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return c.isMeasure() || c.hasGeneratedName() })
	for _, from := range named {
		for _, to := range named {
			if from != to && isDirectedPair(from.words, to.words) {
				from.isDirected, to.isDirected = true, true
			}
		}
	}
}

func (c *column) hasGeneratedName() bool {
	return len(c.words) == 2 && c.words[0] == "column" && isNumber(c.words[1])
}

// trimColumnPrefix removes from the columns' words an abbreviation that starts them all, as o does in o_orderkey and o_custkey.
func (t *table) trimColumnPrefix() {
	const maxPrefixBytes = 2
	if len(t.columns) < 2 || slices.ContainsFunc(t.columnNames, func(name string) bool {
		w, first := splitWords(name), t.columns[0].words
		return len(w) < 2 || len(first) < 2 || w[0] != first[0] || len(w[0]) > maxPrefixBytes || w[0] == "id" || isNumber(w[1])
	}) {
		return
	}
	for _, c := range t.columns {
		c.words = c.words[1:]
	}
}

// openTable opens a table, and applies a guess for each ambiguity in a CSV file.
func (f *finder) openTable(ctx context.Context, p *tableLocation) (*source.Table, error) {
	for previousMessage := ""; ; {
		data, err := source.Open(ctx, f.store, f.cache, source.Spec{Path: f.resolvePath(p.Path), CSV: p.CSV, Format: p.Format}, nil)
		ambiguity, ok := errors.AsType[*csvfile.AmbiguityError](err)
		if !ok || err.Error() == previousMessage {
			return data, err
		}
		previousMessage = err.Error()
		before := len(p.CSV.Types)
		if ambiguity.ApplyGuess(&p.CSV); len(p.CSV.Types) > before {
			p.addGuess("%s; replace its entry in types, which keeps it as text, with that setting", f.formatRelativeError(err))
		} else {
			p.addGuess("%s", f.formatRelativeError(err))
		}
	}
}

func (t *table) addColumn(ctx context.Context, data *source.Table, from *source.Column, role string) error {
	t.columnNames = append(t.columnNames, from.Name)
	c := &column{table: t, source: from, name: from.Name, words: splitColumnName(from.Name), kind: from.Type.Kind}
	c.minInt, c.maxInt = math.Inf(1), math.Inf(-1)
	if c.role, _ = from.Metadata.GetValue(csvfile.RoleKey); role != "" {
		c.role = role
	}
	c.idSpace, _ = from.Metadata.GetValue(csvfile.IDSpaceKey)
	if c.kind == value.String && !c.isMeasure() {
		t.textColumnNames = append(t.textColumnNames, c.name)
	}
	hasKeyName := c.words.isID() || c.role != ""
	switch {
	case c.role == "LABEL":
		t.labels = c
	case c.kind == value.List && (from.Type.Elem.Kind == value.String || from.Type.Elem.Kind == value.Int):
		c.kind, c.isList = from.Type.Elem.Kind, true
	case c.kind == value.Decimal && (t.isCSV || hasScaleZero(from.Type)): // integers past 64 bits, or as warehouses export them
		c.kind = value.Int
	case keyindex.IsUnsigned(from.Type), c.kind == value.Float, c.kind.IsNumber() && hasKeyName:
		// pandas writes an integer column with nulls as floats.
		c.kind = value.Int
	case c.kind != value.Int && c.kind != value.String && c.kind != value.Bytes && (c.kind != value.Null || t.rowCount > 0):
		return nil
	}
	totalBytes := 0
	for rangeIndex := range sampleRangeCount {
		from, to := t.rowCount*rangeIndex/sampleRangeCount, t.rowCount*(rangeIndex+1)/sampleRangeCount
		from = max(from, to-sampleRangeRows)
		c.rowHashes = append(c.rowHashes, make([]uint64, to-from)...)
		err := c.scanValues(ctx, data, from, to, func(row int, text []byte) {
			if c.kind == value.Int && string(text) == "-1" { // it usually stands for null
				return
			}
			hash := xxh3.Hash(text)
			c.rowHashes[len(c.rowHashes)-(to-row)], c.sample, totalBytes = hash, append(c.sample, hash), totalBytes+len(text)
			if len(c.categories) <= maxCategories && !slices.Contains(c.categories, string(text)) {
				c.categories = append(c.categories, string(text))
			}
		})
		if err != nil || totalBytes > maxMeanKeyBytes*len(c.sample) || c.hasFraction && !hasKeyName {
			return err
		}
	}
	if len(c.categories) > 0 {
		c.example, c.meanBytes = c.categories[0], float64(totalBytes)/float64(len(c.sample))
	}
	if len(c.categories) > maxCategories {
		c.categories = nil
	}
	c.sampledCount, c.sample = len(c.sample), sortDistinct(c.sample)
	if c.role != "LABEL" {
		t.columns = append(t.columns, c)
	}
	return nil
}

func hasScaleZero(t value.Type) bool {
	_, scale, ok := t.DecimalDigits()
	return ok && scale == 0
}

// scanValues calls visit with the row and the text of each non-null value in rows [from, to).
// As text, 7 in one file matches "7" in another.
func (c *column) scanValues(ctx context.Context, data *source.Table, from, to int, visit func(row int, text []byte)) error {
	var text []byte
	return data.Scan(ctx, 1, []*source.Column{c.source}, from, to, func(_, first int, vectors []*vector.Vector) error {
		for row := range vectors[0].Len {
			values := []value.Value{vectors[0].Value(row)}
			if c.isList && !values[0].IsNull() {
				values = values[0].Items()
			}
			for _, v := range values {
				if !v.IsNull() {
					text = c.appendText(text[:0], v)
					visit(first+row, text)
				}
			}
		}
		return nil
	})
}

// appendText appends the text of v, and records its range and whether it has a fraction.
func (c *column) appendText(text []byte, v value.Value) []byte {
	if v.Kind().IsNumber() {
		c.minInt, c.maxInt = min(c.minInt, v.Number()), max(c.maxInt, v.Number())
	}
	switch v.Kind() {
	case value.String, value.Bytes:
		return append(text, v.Str()...)
	case value.Float:
		if truncated, _ := value.Truncate(v.Float()); float64(truncated) == v.Float() {
			v = value.OfInt(truncated)
		} else {
			c.hasFraction = true
		}
	case value.List: // of labels
		for _, item := range v.Items() {
			text = append(append(text, item.Str()...), ';')
		}
		return text
	}
	return v.AppendText(text)
}

func sortDistinct(hashes []uint64) []uint64 {
	slices.Sort(hashes)
	return slices.Clip(slices.Compact(hashes))
}
