package csvfile

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
)

// formatTable returns one line per column with its name, type and values.
func formatTable(schema *arrow.Schema, batches []arrow.RecordBatch, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for i, field := range schema.Fields() {
		var values []string
		for _, batch := range batches {
			for row := range int(batch.NumRows()) {
				values = append(values, batch.Column(i).ValueStr(row))
			}
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s", field.Name, field.Type.Name(), strings.Join(values, "|")))
	}
	return strings.Join(lines, "\n")
}

// readFiles reads files as a table with one partition.
func readFiles(ctx context.Context, opts Options, memory *budget.Account, files ...File) (*arrow.Schema, []arrow.RecordBatch, error) {
	tables, err := Read(ctx, Request{Partitions: [][]File{files}, Options: opts, Threads: 3, Memory: memory})
	if err != nil {
		return nil, nil, err
	}
	return tables[0].Schema, tables[0].Batches, nil
}

func newFile(text string) File { return File{"t.csv", strings.NewReader(text)} }

func parseOptions(t *testing.T, text string) (opts Options) {
	t.Helper()
	if err := yaml.Load([]byte("{"+text+"}"), &opts, yaml.WithKnownFields()); err != nil {
		t.Fatal(err)
	}
	return opts
}

func readText(t *testing.T, text, options string) string {
	t.Helper()
	return formatTable(readFiles(t.Context(), parseOptions(t, options), nil, newFile(text)))
}

func compressGzip(text string) string {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return buffer.String()
}

func encodeUTF16(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

const canonicalCSV = "id,name,score,born\n1,Zoë,1234.5,1990-01-25\n2,Bo,-0.25,1983-11-03\n3,Al,7,2001-02-04\n"

func TestDialectVariantsMatchCanonicalFile(t *testing.T) {
	expected := readText(t, canonicalCSV, "")
	if expected != "id int64: 1|2|3\nname utf8: Zoë|Bo|Al\nscore float64: 1234.5|-0.25|7\nborn date32: 1990-01-25|1983-11-03|2001-02-04" {
		t.Fatal(expected)
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(canonicalCSV) }
	replaceDates := func(a, b, c string) string { return replace("1990-01-25", a, "1983-11-03", b, "2001-02-04", c) }
	_, rows, _ := strings.Cut(canonicalCSV, "\n")
	for name, test := range map[string][2]string{
		"CRLF":                {replace("\n", "\r\n")},
		"CR":                  {replace("\n", "\r")},
		"no last line end":    {strings.TrimSpace(canonicalCSV)},
		"empty rows":          {replace("\n2", "\n\n  \n,,,\n2") + ",,,\n\n"},
		"byte-order mark":     {"\uFEFF" + canonicalCSV},
		"UTF-16LE":            {encodeUTF16(replace(",", "\t"), unicode.LittleEndian, unicode.UseBOM)},
		"UTF-16BE":            {encodeUTF16(canonicalCSV, unicode.BigEndian, unicode.UseBOM)},
		"UTF-16 without mark": {encodeUTF16(canonicalCSV, unicode.LittleEndian, unicode.IgnoreBOM), "encoding: utf-16le"},
		"Windows-1252":        {replace("ë", "\xeb"), "encoding: windows-1252"},
		"gzip":                {compressGzip("\uFEFF" + canonicalCSV)},
		"pipes":               {replace(",", "|")},
		"spaces":              {replace(",", " "), `delimiter: " "`},
		"decimal commas":      {replace(",", ";", ".", ",")},
		"thousands points":    {replace(",", ";", "1234.5", "1.234,5", ".", ",")},
		"thousands spaces":    {replace(",", ";", "1234.5", "1 234,5", ".", ",")},
		"thousands commas":    {replace("1234.5", `"1,234.5"`)},
		"accounting negative": {replace("-0.25", "(0.25)")},
		"typographic minus":   {replace("-0.25", "−２.５e-1")},
		"padding":             {replace(",", " , ", "\n", "\u00A0\n")},
		"all quoted":          {`"` + strings.TrimSuffix(replace(",", `", "`, "\n", "\"\n\""), `"`)},
		"trailing delimiter":  {replace("\n", ",\n")},
		"trailing in rows":    {"id,name,score,born\n" + strings.ReplaceAll(rows, "\n", ",\n")},
		"sep line":            {"sep=^\n" + replace(",", "^")},
		"title":               {"People, by id\n\n" + canonicalCSV},
		"padded title":        {"People;;;\n;;;\n" + replace(",", ";")},
		"comments":            {"# made by a, b, c, d\n# today\n" + canonicalCSV},
		"group names":         {"Who,,What,\n" + canonicalCSV},
		"header line":         {"a,b,c,d\n\"\n" + canonicalCSV, "header_line: 3"},
		"units":               {replace("born\n", "born\n,,kg,\n"), "data_line: 3"},
		"totals":              {canonicalCSV + "Total,,1241.25,\n", "total_row: skip"},
		"no header":           {"# people\n" + rows, "columns: [id, name, score, born]"},
		"renamed":             {"a,a,a,a\n" + rows, "header_line: 1, columns: [id, name, score, born]"},
		"day first":           {replaceDates("25/01/1990", "3/11/1983", "04/02/2001")},
		"month first":         {replaceDates("1/25/1990", "11/3/1983", "2/4/2001")},
		"dots":                {replaceDates("25.01.90", "03.11.83", "04.02.01"), "date_order: dmy"},
		"month names":         {replaceDates("25-Jan-90", `"November 3, 1983"`, "4 FEB 2001")},
		"year first":          {replaceDates("90/01/25", "83/11/03", "2001/2/4"), "date_order: ymd"},
		"serial dates":        {replaceDates("32898", "30623", "36926"), "types: {born: date}"},
		"integers as floats":  {replace("\n1,", "\n1.0,"), "types: {id: int}"},
		"Neo4j":               {replace("id,name,score,born", ":ID(P),name:String,score:float,born:date,x:IGNORE", "\n", ",\n")},
	} {
		if actual := readText(t, test[0], test[1]); actual != expected {
			t.Errorf("%s:\n%s", name, actual)
		}
	}
}

func TestTypeInference(t *testing.T) {
	for _, test := range [][3]string{
		{"1|-2||9223372036854775807", "int64: 1|-2|(null)|9223372036854775807"},
		{"1|2.5|1e3|.5", "float64: 1|2.5|1000|0.5"},
		{"1|2|x", "utf8: 1|2|x"},
		{"1|007", "utf8: 1|007"},
		{"1|+4930123456", "utf8: 1|+4930123456"},
		{"1|12345678901234567890", "decimal: 1|12345678901234567890"},
		{"0.5|9007199254740993", "decimal: 0.5|9007199254740993"},
		{"1|12E345", "utf8: 1|12E345"},
		{"1|n/a|NULL|#DIV/0!", "int64: 1|(null)|(null)|(null)"},
		{"NA|DE", "utf8: NA|DE"},
		{"NA|DE", "utf8: (null)|DE", "nulls: [NA]"},
		{"1|-999", "int64: 1|(null)", `nulls: ["-999"]`},
		{"1|NaN|-inf", "float64: 1|NaN|-Inf"},
		{"Nan|Infinity", "utf8: Nan|Infinity"},
		{"|", "null: (null)|(null)"},
		{"TRUE|false", "bool: true|false"},
		{"F|T", "utf8: F|T"},
		{"yes|N", "bool: true|false", "types: {v: boolean}"},
		{"1.234|2", "float64: 1.234|2"},
		{"1.234|2", "int64: 1234|2", `decimal: ","`},
		{`"1,234,567"|"12,34,567"`, "int64: 1234567|1234567"},
		{`"1,234"`, "float64: 1.234", `decimal: ","`},
		{"192.168.100.200", "utf8: 192.168.100.200"},
		{"555 123 456", "utf8: 555 123 456"},
		{"1.2.10|1.3.11", "utf8: 1.2.10|1.3.11"},
		{"2023-02-28|2023-02-29", "utf8: 2023-02-28|2023-02-29"},
		{"01/02/2024", "date32: 2024-01-02", "date_order: mdy"},
		{"2024-01-02|2024-01-02 3:04 PM", "timestamp: 2024-01-02T00:00:00|2024-01-02T15:04:00"},
		{"2024-01-02T03:04Z|2024-01-02T03:04", "utf8: 2024-01-02T03:04Z|2024-01-02T03:04"},
		{"45352.5", "timestamp: 2024-03-01T12:00:00", "types: {v: localdatetime}"},
		{"10:15:30|9:00", "time64: 10:15:30.000000000|09:00:00.000000000"},
		{"3:45|2:10", "utf8: 3:45|2:10"},
		{"1;2|3|", "list: [1,2]|[3]|(null)", `types: {v: "int[]"}`},
		{`5" disk|" a ""b"",` + "\r\n" + `c"`, "utf8: 5\" disk| a \"b\",\nc"},
		{`"Hi" she said`, `utf8: "Hi" she said`, "quote: none"},
	} {
		actual := readText(t, "k,v\nx,"+strings.ReplaceAll(test[0], "|", "\nx,"), test[2])
		if _, actual, _ = strings.Cut(actual, "\nv "); actual != test[1] {
			t.Errorf("%s is %s, expected %s", test[0], actual, test[1])
		}
	}
}

func TestFormatIsInferredFromOtherColumns(t *testing.T) {
	actual := readText(t, "a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n", "")
	if expected := "a int64: 1234\nb float64: 0.5\nc date32: 2024-02-01\nd date32: 2024-02-13"; actual != expected {
		t.Error(actual)
	}
}

func TestErrorsNameLineAndSetting(t *testing.T) {
	for _, test := range [][3]string{
		{"", `t.csv is empty`},
		{"a,b\n1,2\n\n3\n", `line 4: expected 2 .* found 1 in "3"`},
		{"a,b\r1,\"x\ry\"\r3,4\r5,6,\r", `line 5: expected 2 .* found 3`},
		{"a,b\nx,y,z\nu,v,w\n", `line 2: "z" is in column 3, which has no name`},
		{"Title,\nsrc,dst\nann,bob\n", `line 2: "dst" .*header_line`},
		{"a,b\n1,\"x\n2,y\n", `line 2: .*never closed.*quote: none`},
		{"a,b\n1,\"x\n2,\"y\"\n", `line 2: .*followed by more text`},
		{"a,b\n1,x\n2,Zo\xeb\n", `line 3: "Zo\\xeb" is not UTF-8.*encoding: windows-1252`},
		{encodeUTF16(canonicalCSV, unicode.LittleEndian, unicode.IgnoreBOM), `line 1: .*encoding: utf-16le`},
		{"a,b\n1,01/01/2024\n2,01/02/2024\n", `line 3: "01/02/2024" in column "b" .*date_order: dmy`},
		{"a,b\n1,24-01-31\n", `line 2: .*date_order: ymd`},
		{"a,b\n1,13/01/2024\n", `line 2: "13/01/2024" .*date_order`, "date_order: mdy"},
		{"a;b\n1;5\n2;1.234\n", `line 3: "1.234" in column "b" .*decimal: "\."`},
		{"a,b\n1,\"1,234\"\n", `line 2: "1,234" .*decimal`},
		{"1,2\n2,3\n", `line 1: "1" looks like a value.*columns: `},
		{"a,b,a\n1,2,3\n", `line 1: two columns are named "a"`},
		{"a,b\n1,2\na,b\n3,4\n", `line 3: the header is repeated`},
		{"a,b\n(id),kg\n1,2\n3,4\n", `line 2: .*data_line: 3`},
		{"a,b\n1,2\nTotal,2\n", `line 3: .*total_row: skip`},
		{"a,age:int\nx,1\ny,1.5\n", `line 3: "1.5" in column "age" is not of type int.*types: `},
		{canonicalCSV, `no column "nope"`, "types: {nope: int}"},
		{canonicalCSV, `csv: type "number"`, "types: {id: number}"},
		{canonicalCSV, `csv: delimiter`, "delimiter: ab"},
		{canonicalCSV, `csv: encoding`, "encoding: runes"},
		{canonicalCSV, `csv: date_order`, "date_order: dym"},
		{compressGzip(canonicalCSV)[:40], `t.csv cannot be read: unexpected EOF`},
	} {
		if actual := readText(t, test[0], test[2]); !regexp.MustCompile("^error: .*" + test[1]).MatchString(actual) {
			t.Errorf("%q returned %s, expected %s", test[0], actual, test[1])
		}
	}
}

func TestNeo4jRoles(t *testing.T) {
	text := "who:START_ID(Person),:END_ID,:TYPE,type,:LABEL,rdfs:label\n1,2,KNOWS,x,A;B,y\n"
	schema, batches, err := readFiles(t.Context(), Options{Text: []string{"end_id"}}, nil, newFile(text))
	expected := "who int64: 1\nend_id utf8: 2\n_type utf8: KNOWS\ntype utf8: x\nlabel list: [\"A\",\"B\"]\nrdfs:label utf8: y"
	if actual := formatTable(schema, batches, err); actual != expected {
		t.Fatal(actual)
	}
	var roles []string
	for _, field := range schema.Fields() {
		roles = append(roles, field.Metadata.ToMap()[RoleKey]+field.Metadata.ToMap()[IDSpaceKey])
	}
	if actual := strings.Join(roles, ","); actual != "START_IDPerson,END_ID,TYPE,,LABEL," {
		t.Error(actual)
	}
}

func TestFilesAreTypedTogether(t *testing.T) {
	read := func(second string) string {
		files := []File{{"1.csv", strings.NewReader("a,b\n1,2\n")}, {"2.csv", strings.NewReader(second)}}
		return formatTable(readFiles(t.Context(), Options{}, nil, files...))
	}
	if actual := read("b;a\n2.5;007\n"); actual != "a utf8: 1|007\nb float64: 2|2.5" {
		t.Error(actual)
	}
	if actual := read("a\n1\n"); actual != `error: 1.csv has a column "b" that is missing from 2.csv` {
		t.Error(actual)
	}
}

func TestManySmallFilesFitMemoryLimit(t *testing.T) {
	var files []File
	for range 200 {
		files = append(files, File{"t.csv", strings.NewReader(canonicalCSV)})
	}
	_, batches, err := readFiles(t.Context(), Options{}, budget.New(1<<20).Open(), files...)
	if err != nil || len(batches) != len(files) {
		t.Error(len(batches), err)
	}
}

func generateEdges(rows int) string {
	text := []byte("src,dst\n")
	for i := range rows {
		text = fmt.Appendf(text, "%d,%d\n", i/24, i*7919%100_000)
	}
	return string(text)
}

func TestLargeFile(t *testing.T) {
	text := generateEdges(200_000)
	read := func(ctx context.Context, r io.Reader, limit int64) (*arrow.Schema, []arrow.RecordBatch, error) {
		memory := budget.New(limit)
		defer func() {
			if memory.Used() != 0 {
				t.Errorf("%d bytes are still charged", memory.Used())
			}
		}()
		return readFiles(ctx, Options{}, memory.Open(), File{"t.csv", r})
	}
	schema, batches, err := read(t.Context(), strings.NewReader(text+"007,0.5"), 1<<30)
	actual := formatTable(schema, batches, err)
	if len(batches) < 3 || strings.Count(actual, "|") != 400_000 || !strings.Contains(actual, "|8333|007\ndst float64: 0|7919|") {
		t.Errorf("%d batches: %.100s", len(batches), actual)
	}
	actual = formatTable(read(t.Context(), strings.NewReader(text+"1\n"+text[8:]+"2\n"), 1<<30))
	if !strings.Contains(actual, "line 200002:") {
		t.Errorf("%.200s", actual)
	}
	if _, _, err := read(t.Context(), strings.NewReader(compressGzip(text)), 2<<20); !errors.Is(err, errs.Memory) {
		t.Errorf("with a low memory limit: %v", err)
	}
	truncated := io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, _, err := read(t.Context(), truncated, 1<<30); !errors.Is(err, errs.Data) {
		t.Errorf("truncated input: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := read(ctx, strings.NewReader(text), 1<<30); !errors.Is(err, errs.Canceled) {
		t.Errorf("canceled: %v", err)
	}
}

func TestDocumentedExample(t *testing.T) {
	page, err := os.ReadFile("../../../docs/csv.md")
	if err != nil {
		t.Fatal(err)
	}
	extractCodeBlock := func(language string) string {
		_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
		text, _, _ := strings.Cut(rest, "```")
		return text
	}
	var graph struct{ Nodes []struct{ CSV Options } }
	if err := yaml.Load([]byte(extractCodeBlock("yaml")), &graph); err != nil {
		t.Fatal(err)
	}
	actual := formatTable(readFiles(t.Context(), graph.Nodes[0].CSV, nil, newFile(extractCodeBlock("csv"))))
	expected := "id utf8: 007|012\nname utf8: Zoë|Lee; Al\njoined date32: 2024-02-01|2024-04-03\n" +
		"balance float64: 1234.5|(null)\nfloor utf8: 1|2"
	if actual != expected {
		t.Error(actual)
	}
}

func BenchmarkRead(b *testing.B) {
	mixed := "id,name,score,born\n" + strings.Repeat("12345,\"Smith, John\",1234.25,1990-01-25\n", 500_000)
	for name, text := range map[string]string{"2.4M edges": generateEdges(2_400_000), "500k mixed": mixed} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, _, err := readFiles(b.Context(), Options{}, nil, newFile(text)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestHashtagsAreNotComments(t *testing.T) {
	for _, test := range [][3]string{
		{"#tag,n\n#go,1\n#py,2\n", "", "#tag utf8: #go|#py\nn int64: 1|2"},
		{"#a,b\n#go,x\npy,y\n", "", "#a utf8: #go|py\nb utf8: x|y"},
		{"# tags, paired\n#go,#py\nc,#go\n", "columns: [a, b]", "a utf8: #go|c\nb utf8: #py|#go"},
		{"#tags\n#from,to\n1,2\n", "columns: [a, b]", "a int64: 1\nb int64: 2"},
		{"#by,me\n#on,Monday\na,b\n1,2\n", "", "a int64: 1\nb int64: 2"},
	} {
		if actual := readText(t, test[0], test[1]); actual != test[2] {
			t.Errorf("%q:\n%s", test[0], actual)
		}
	}
}
