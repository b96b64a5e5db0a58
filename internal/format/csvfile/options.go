// Package csvfile reads CSV and TSV files into typed Arrow columns, detecting their dialect, header and column types.
package csvfile

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Options resolve what a file leaves ambiguous. They are the `csv:` settings of a table in the graph file. With the zero value, everything
// is detected from the file.
type Options struct {
	// Delimiter is one ASCII character, "tab", or "whitespace" for any run of spaces and tabs.
	Delimiter string `yaml:"delimiter,omitempty"`
	// Encoding names the encoding of a file that is not UTF-8 and has no byte-order mark, such as "windows-1252".
	Encoding string `yaml:"encoding,omitempty"`
	// DateOrder is "dmy", "mdy" or "ymd": how to read a date such as 01/02/2024.
	DateOrder string `yaml:"date_order,omitempty"`
	// FirstYear is the earliest of the 100 years that a two-digit year stands for.
	FirstYear int `yaml:"first_year,omitempty"`
	// Decimal is the decimal separator, "." or ",".
	Decimal string `yaml:"decimal,omitempty"`
	// HeaderLine is the line that holds the column names, counted from 1.
	HeaderLine int `yaml:"header_line,omitempty"`
	// DataLine is the line number of the first data row. Lines between the header and it, such as units, are skipped.
	DataLine int `yaml:"data_line,omitempty"`
	// TotalRow is "skip" or "keep": what to do with a last row that looks like a spreadsheet's totals.
	TotalRow string `yaml:"total_row,omitempty"`
	// Quote is "none" for a file in which a quote is a literal character, or `"` to accept any quoted line break in a TSV file.
	Quote string `yaml:"quote,omitempty"`
	// Escape is a backslash for a file that writes a quote inside a quoted value as \", and a backslash as \\.
	Escape string `yaml:"escape,omitempty"`
	// Comment is the ASCII character that starts a comment line.
	Comment string `yaml:"comment,omitempty"`
	// ListDelimiter separates the items of a list column, instead of ";". An endpoint column that contains it is a list.
	ListDelimiter string `yaml:"list_delimiter,omitempty"`
	// Columns names the columns of a file that has no header. With HeaderLine, it replaces the names on that line.
	Columns []string `yaml:"columns,omitempty"`
	// Types maps column names to types: string, int, float, boolean, date, localtime, localdatetime or datetime.
	Types map[string]string `yaml:"types,omitempty"`
	// Nulls lists values that are null in every column, besides an empty cell and an unquoted NULL or \N. An empty, non-nil list turns off
	// the last two.
	Nulls []string `yaml:"nulls,omitempty"`
	// Text lists columns that are read as strings regardless of their values, such as keys that must match a string column.
	Text []string `yaml:"-"`
	// Keys lists the key and endpoint columns. They are strings unless every value is spelled canonically. The engine sets it.
	Keys []string `yaml:"-"`
	// Endpoints lists those of Keys that may hold lists. The engine sets it.
	Endpoints []string `yaml:"-"`
}

// AmbiguityError is an error that a setting in Options resolves.
type AmbiguityError struct {
	error
	// ApplyGuess sets the most likely option. The caller must report the guess to the user.
	ApplyGuess func(*Options)
}

func (a *AmbiguityError) Unwrap() error { return a.error }

// GenerateColumnNames returns the names column1 to columnN, for a file that has no header.
func GenerateColumnNames(n int) (names []string) {
	for i := range n {
		names = append(names, "column"+strconv.Itoa(i+1))
	}
	return names
}

// typeNames are the types that Options.Types may name. Each can be followed by "[]" for a list.
var typeNames = []string{"string", "int", "float", "boolean", "date", "localtime", "localdatetime", "datetime"}

// Validate returns an errs.Config error for the first invalid setting.
func (o Options) Validate() error {
	if d := o.getDelimiterByte(); o.Delimiter != "" && (d == 0 || d >= utf8.RuneSelf || strings.ContainsRune("\"\r\n", rune(d))) {
		return errs.New(errs.Config, "csv: delimiter %q must be one ASCII character other than a quote or a line end, tab or whitespace",
			o.Delimiter)
	}
	if c := o.Comment; c != "" && (len(c) > 1 || c[0] <= ' ' || c[0] == '"' || c[0] == o.getDelimiterByte()) {
		return errs.New(errs.Config, "csv: comment %q must be one visible ASCII character other than a quote or the delimiter", c)
	}
	if _, err := htmlindex.Get(o.Encoding); o.Encoding != "" && err != nil {
		return errs.New(errs.Config, "csv: encoding %q is unknown; examples are windows-1252, utf-16le and shift_jis", o.Encoding)
	}
	for _, setting := range []struct {
		name, value string
		choices     []string
	}{
		{"date_order", o.DateOrder, []string{"dmy", "mdy", "ymd"}},
		{"decimal", o.Decimal, []string{".", ","}},
		{"total_row", o.TotalRow, []string{"skip", "keep"}},
		{"escape", o.Escape, []string{`\`}},
		{"quote", o.Quote, []string{`"`, "none"}},
	} {
		if setting.value != "" && !slices.Contains(setting.choices, setting.value) {
			return errs.New(errs.Config, "csv: %s %q must be one of %q", setting.name, setting.value, setting.choices)
		}
	}
	if o.FirstYear != 0 && (o.FirstYear < 1000 || o.FirstYear > 9900) {
		return errs.New(errs.Config, "csv: first_year %d must be from 1000 to 9900", o.FirstYear)
	}
	if o.HeaderLine < 0 || o.DataLine < 0 || o.DataLine > 0 && o.DataLine <= o.HeaderLine {
		return errs.New(errs.Config, "csv: header_line and data_line count from 1, and data_line comes after header_line")
	}
	for _, column := range slices.Sorted(maps.Keys(o.Types)) {
		if name := o.Types[column]; !slices.Contains(typeNames, strings.TrimSuffix(name, "[]")) {
			return errs.New(errs.Config, "csv: type %q of column %q must be one of %s", name, column, strings.Join(typeNames, ", "))
		}
	}
	return nil
}

// Equal reports whether o and p hold the same settings.
func (o Options) Equal(p Options) bool {
	return o.Delimiter == p.Delimiter && o.Encoding == p.Encoding && o.DateOrder == p.DateOrder && o.Decimal == p.Decimal &&
		o.HeaderLine == p.HeaderLine && o.DataLine == p.DataLine && o.TotalRow == p.TotalRow && o.Quote == p.Quote &&
		slices.Equal(o.Columns, p.Columns) && maps.Equal(o.Types, p.Types) && o.FirstYear == p.FirstYear &&
		slices.Equal(o.Nulls, p.Nulls) && o.detectsNulls() == p.detectsNulls() &&
		o.Escape == p.Escape && o.Comment == p.Comment && o.ListDelimiter == p.ListDelimiter &&
		slices.Equal(o.Text, p.Text) && slices.Equal(o.Keys, p.Keys) && slices.Equal(o.Endpoints, p.Endpoints)
}

// HasSettings reports whether o has any of a graph file's settings.
func (o Options) HasSettings() bool {
	return !o.Equal(Options{Text: o.Text, Keys: o.Keys, Endpoints: o.Endpoints})
}

// getDialect returns the dialect that o specifies. Its delimiter is 0 if that must be detected.
func (o Options) getDialect() dialect {
	d := dialect{delimiter: o.getDelimiterByte(), quotes: o.Quote != "none", escapes: o.Escape != "",
		splitsAtWhitespace: o.Delimiter == "whitespace"}
	if o.Comment != "" {
		d.comment = o.Comment[0]
	}
	return d
}

// detectsNulls reports whether an unquoted NULL or \N is null.
func (o Options) detectsNulls() bool { return o.Nulls == nil || len(o.Nulls) > 0 }

// getDelimiterByte returns the byte that Delimiter specifies, or 0.
func (o Options) getDelimiterByte() byte {
	switch {
	case o.Delimiter == "tab" || o.Delimiter == `\t`:
		return '\t'
	case o.Delimiter == "whitespace":
		return ' '
	case len(o.Delimiter) == 1:
		return o.Delimiter[0]
	}
	return 0
}
