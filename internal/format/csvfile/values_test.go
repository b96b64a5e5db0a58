package csvfile

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/format/arrowconv"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
)

// formatLastColumn returns the kind and the Cypher values of the table's last column.
func formatLastColumn(table Table) string {
	index := table.Schema.NumFields() - 1
	columnType := arrowconv.TypeOf(table.Schema.Field(index))
	var values []string
	for _, batch := range table.Batches {
		box := arrowconv.NewBoxer(batch.Column(index), columnType)
		for row := range int(batch.NumRows()) {
			values = append(values, must.Get(box(row)).String())
		}
	}
	return kindNames[columnType.Kind] + " " + temporalConstructor.ReplaceAllString(strings.Join(values, "|"), "$1")
}

var temporalConstructor = regexp.MustCompile(`date(?:time)?\('([^']*)'\)`)

var kindNames = map[value.Kind]string{
	value.Int: "int", value.Float: "float", value.Decimal: "decimal", value.String: "string", value.Any: "any",
	value.Date: "date", value.DateTime: "datetime", value.List: "list", value.Bool: "boolean",
}

// newColumnFile returns a file whose column v holds cells, which are separated by "|".
func newColumnFile(cells string) File {
	return newFile("k,v\nx," + strings.ReplaceAll(cells, "|", "\nx,"))
}

func checkColumn(t *testing.T, cells string, opts Options, expected string) {
	t.Helper()
	tables, err := Read(t.Context(), Request{Partitions: [][]File{{newColumnFile(cells)}}, Options: opts})
	if err != nil {
		t.Errorf("%s: %v", cells, err)
	} else if actual := formatLastColumn(tables[0]); actual != expected {
		t.Errorf("%s is %s, expected %s", cells, actual, expected)
	}
}

func TestValuesArePreserved(t *testing.T) {
	digits78 := strings.Repeat("9", 78)
	for _, test := range [][3]string{
		{`a|NULL|\N|"NULL"|"\N"|Null|null`, `string 'a'|null|null|'NULL'|'\\N'|'Null'|'null'`},
		{"a|NULL|?", "string 'a'|null|null", `nulls: ["?"]`},
		{"a|NULL", "string 'a'|'NULL'", "nulls: []"},

		{"1.50|(0.25)|3.00-", "float 1.5|-0.25|-3.0"},
		{"(1995)|2019-", "int -1995|-2019", "types: {v: int}"},
		{"20-11-25", "date 2025-11-20", "date_order: dmy"},
		{"20-11-45|20-11-2001", "date 2045-11-20|2001-11-20", "first_year: 1969"},
		{"15-Mar-55|15-Mar-29|15-Mar-30", "date 1955-03-15|2029-03-15|1930-03-15", "first_year: 1930"},
		{"31-Jan-29|30-Jan-69", "date 2029-01-31|1969-01-30"},
		{"15-Mar-55", "string '15-Mar-55'", "types: {v: string}"},
		{"1/25/90", "date 1990-01-25"},
		{`"2,3"|"0,5"`, "float 2.3|0.5"},
		{`"2,3"`, "float 2.3", `decimal: ","`},
		{`"2,3"`, "string '2,3'", `decimal: "."`},

		{`70|-20000000000000000000||"20,000,000,000,000,000,000"`, "decimal 70|-20000000000000000000|null|20000000000000000000"},
		{"1|" + digits78[:76], "decimal 1|" + digits78[:76]},
		{"1|" + digits78, "any 1|" + digits78},
		{"-.25|9007199254740993", "decimal -0.25|9007199254740993.00"},
		{"1e3|9007199254740993|n/a", "any 1000.0|9007199254740993|null"},

		{"2024-01-01T23:30-05:00||2024-01-02 09:00-0500", "datetime 2024-01-01T23:30-05:00|null|2024-01-02T09:00-05:00"},
		{"2024-01-01T00:00-00:30", "datetime 2024-01-01T00:00-00:30"},
		{"2024-01-02T03:04:05.123456789+01:30|2024-01-02 00:00 UTC", "datetime 2024-01-02T03:04:05.123456789+01:30|2024-01-02T00:00Z"},
		{"2024-07-01T12:00[Europe/Paris]", "datetime 2024-07-01T12:00+02:00[Europe/Paris]", "types: {v: datetime}"},
		{"2024-07-01|2024-07-01T12:00+02:00", "datetime 2024-07-01T00:00Z|2024-07-01T12:00+02:00", "types: {v: datetime}"},
		{"2024-07-01|2024-07-01T12:00+02:00", "string '2024-07-01'|'2024-07-01T12:00+02:00'"},

		{`"[red,blue]"|[red]|[]|a;b|[a];[b]`, "list ['red', 'blue']|['red']|[]|['a', 'b']|['[a]', '[b]']", `types: {v: "string[]"}`},
		{`"['a, b', None, '', 'c]']"|"[""\u00e9"",""NULL""]"`, "list ['a, b', null, '', 'c]']|['é', 'NULL']", `types: {v: "string[]"}`},
		{`"['90s,rock]"|"[[1,2],[3]]"`, `list ['\'90s', 'rock']|['[1,2]', '[3]']`, `types: {v: "string[]"}`},
		{`"[1,234, NULL]"|5;6`, "list [1, 234, null]|[5, 6]", `types: {v: "int[]"}`},
		{"2024-07-01T12:00+02:00;2024-07-01T12:00Z", "list [2024-07-01T12:00+02:00, 2024-07-01T12:00Z]", `types: {v: "datetime[]"}`},
	} {
		checkColumn(t, test[0], parseOptions(t, test[2]), test[1])
	}
}

func TestKeysKeepTheirSpelling(t *testing.T) {
	for _, cells := range []string{
		"12000|12e3", "1|+2", "0|-0", "1|(2)", "1.1|1.10", "1|1.5", "1|1 000", "1|20000000000000000000", "20-11-45", "01/02/2024", "TRUE",
	} {
		checkColumn(t, cells, Options{Keys: []string{"v"}}, "string '"+strings.ReplaceAll(cells, "|", "'|'")+"'")
	}
	for cells, expected := range map[string]string{
		"1|-2|NA|9223372036854775807": "int 1|-2|null|9223372036854775807",
		"1.0|2|":                      "float 1.0|2.0|null",
		"1.234|2.0":                   "float 1.234|2.0",
		"2024-01-31":                  "date 2024-01-31",
	} {
		checkColumn(t, cells, Options{Keys: []string{"v"}, Decimal: ","}, expected)
	}
	checkColumn(t, "007", Options{Keys: []string{"v"}, Types: map[string]string{"v": "int"}}, "int 7")
}

func TestAmbiguousValuesNameTheSettingAndAreGuessedAsText(t *testing.T) {
	for _, test := range []struct{ text, options, message, expected string }{
		{"k,v\nx,(1995)\n", "", `line 2: "\(1995\)" .*"v": int`, "(1995)"},
		{"k,v\nx,2018\ny,2019-\n", "", `line 3: "2019-" .*"v": string`, "2018|2019-"},
		{"k,v\nx,-1.5\ny,2.5\nz,(0.2)\n", "", `line 4: .*"v": float`, "-1.5|2.5|(0.2)"},
		{"k,v\nx,20-11-45\n", "", `line 2: "20-11-45" .*date_order: dmy`, "20-11-45"},
		{"k,v\nx,1-Mar-99\ny,15-Mar-55\n", "", `line 3: "15-Mar-55" .*first_year`, "1-Mar-99|15-Mar-55"},
		{"k,v\nx,55/03/15\n", "date_order: ymd", `either century`, "55/03/15"},
		{"k,v\nx,01.02.03\n", "", `a date or a code`, "01.02.03"},
		{"k,v\n01/02/2024,20-11-45\n", "date_order: dmy", `"v": date`, "20-11-45"},
		{"k,v\n0.5,\"2,3\"\n1.5,3\n", "", `line 2: "2,3" .*decimal: ","`, "2,3|3"},
		{"k;v\n0.5;2,3\n", "", `decimal comma or a list`, "2,3"},
		{"k,v\nx,\"2,3\"\n", "", `decimal comma or a list`, "2,3"},
		{"k\tv\n1\t\"a\n2\tb\n3\t12\"\n", "", `line 2: .*quote: none`, `"a|b|12"`},
		{"k|v\n1|\"a\n2|12\"\n", "", `line 2: .*quote: none`, `"a|12"`},
		{"k\tv\n0\tz\n1\t\"a\" b\n", "", `line 3: .*quote: none`, `z|"a" b`},
	} {
		opts := parseOptions(t, test.options)
		_, _, err := readFiles(t.Context(), opts, nil, newFile(test.text))
		ambiguity, ok := errors.AsType[*AmbiguityError](err)
		if !ok || !regexp.MustCompile(test.message).MatchString(err.Error()) {
			t.Errorf("%q returned %v, expected %s", test.text, err, test.message)
			continue
		}
		ambiguity.ApplyGuess(&opts)
		_, actual, _ := strings.Cut(formatTable(readFiles(t.Context(), opts, nil, newFile(test.text))), "\nv ")
		must.Equal(t, test.text, actual, "utf8: "+test.expected)
	}
}

func TestQuotedLineBreaksInTSV(t *testing.T) {
	must.Equal(t, "no tab in the value", readText(t, "k\tv\n1\t\"a\nb\"\n", ""), "k int64: 1\nv utf8: a\nb")
	must.Equal(t, "quote is set", readText(t, "k\tv\n1\t\"a\n2\tb\"\n", `quote: '"'`), "k int64: 1\nv utf8: a\n2\tb")
}

func TestRowOfNullsIsKept(t *testing.T) {
	must.Equal(t, "table", readText(t, "k,v\n1,a\nNULL,\\N\n", ""), "k int64: 1|(null)\nv utf8: a|(null)")
}

func TestPartitionsAreTypedTogether(t *testing.T) {
	for _, test := range [][4]string{
		{"10115", "01067", "string '10115'", "string '01067'"},
		{"01/02/2024", "13/02/2024", "date 2024-02-01", "date 2024-02-13"},
		{"2024-01-01T00:00+01:00", "2024-07-01T00:00+02:00", "datetime 2024-01-01T00:00+01:00", "datetime 2024-07-01T00:00+02:00"},
	} {
		partitions := [][]File{{newColumnFile(test[0])}, {newFile("added,v\nx," + test[1])}}
		tables := must.Get(Read(t.Context(), Request{Partitions: partitions, MaxOpenFiles: 2}))
		must.Equal(t, "values", []string{formatLastColumn(tables[0]), formatLastColumn(tables[1])}, test[2:])
		must.Equal(t, "first column of the second partition", tables[1].Schema.Field(0).Name, "added")
	}
}
