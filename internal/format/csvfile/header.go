package csvfile

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Keys of Arrow field metadata. The role and the ID space come from a Neo4j import header.
const (
	// WarningKey holds a message about the value that made a mostly numeric or temporal column a string column.
	WarningKey = "quiver.warning"
	// RoleKey holds ID, START_ID, END_ID, LABEL or TYPE.
	RoleKey = "quiver.role"
	// IDSpaceKey holds the ID space of an ID, START_ID or END_ID column, if it has one.
	IDSpaceKey = "quiver.id_space"
)

// header is the layout of a file, as detected from its first records.
type header struct {
	columnHeaders []columnHeader // excludes trailing unnamed columns
	cells         []string       // as written; nil if the file has no header
	// widths holds the accepted field counts besides len(columnHeaders): the header's and the most frequent one. Extra fields must be
	// empty.
	widths [2]int
}

// acceptsWidth reports whether a row may have fieldCount fields.
func (h *header) acceptsWidth(fieldCount int) bool {
	return fieldCount == len(h.columnHeaders) || fieldCount == h.widths[0] || fieldCount == h.widths[1]
}

// columnHeader describes one column of a file.
type columnHeader struct {
	name          string // "" for an unnamed column, whose cells must be empty
	declaredType  string // one of typeNames, with an optional "[]"; "" to infer the type
	role, idSpace string
	isKey         bool // a key or endpoint column with no declared type
	mayBeList     bool // an endpoint column that is a list if it contains Options.ListDelimiter
	ignored       bool
}

// readHeader detects the dialect and the columns, and consumes the input up to the first data row.
func (in *inputFile) readHeader() error {
	opts := in.opts
	in.dialect = opts.getDialect()
	if err := in.readSeparatorLine(); err != nil {
		return err
	}
	isHeaderless := len(opts.Columns) > 0 && opts.HeaderLine == 0
	firstLine := opts.HeaderLine
	if isHeaderless {
		firstLine = opts.DataLine
	}
	if err := in.skipToLine(firstLine); err != nil {
		return err
	}
	b, records, err := in.peekRecords()
	if err != nil {
		return err
	}
	offset := 0
	if isHeaderless {
		for firstLine == 0 && len(records) > 0 && records[0].isCommentBeforeData(records[1:], len(opts.Columns)) {
			offset, records = records[0].end, records[1:]
		}
	} else {
		if len(records) == 0 {
			return errs.New(errs.Data, "%s is empty: it has no header", in.name)
		}
		if opts.HeaderLine == 0 && !records[0].isPercentComment(records[1:]) {
			records = records[findHeader(records):]
		}
		if err := in.checkHeader(b, records); err != nil {
			return err
		}
		in.cells, offset, records = records[0].cells, records[0].end, records[1:]
	}
	names := in.cells
	if len(opts.Columns) > 0 {
		names = opts.Columns
	}
	if err := in.parseColumnHeaders(names, b.line+countLines(strings.TrimRight(b.text[:offset], "\r\n"))); err != nil {
		return err
	}
	modalWidth, _ := findModalWidth(records, 1)
	in.widths = [2]int{len(names), max(min(modalWidth, maxColumns), len(in.columnHeaders))}
	in.consumeBytes(offset)
	return in.skipToLine(opts.DataLine)
}

// readSeparatorLine consumes Excel's delimiter directive, a first line such as "sep=;".
func (in *inputFile) readSeparatorLine() error {
	if err := in.fillBuffer(sampleBytes); err != nil {
		return err
	}
	end := skipLines(in.getPendingText(), 1)
	line := strings.Trim(in.getPendingText()[:end], "\"\r\n")
	if len(line) == 5 && strings.EqualFold(line[:4], "sep=") && (Options{Delimiter: line[4:]}).Validate() == nil {
		if in.consumeBytes(end); in.delimiter == 0 {
			in.delimiter = line[4]
		}
	} else if strings.Count(line, "\x00") > len(line)/4 || strings.HasPrefix(line, "PK\x03\x04") {
		return in.errorf(1, "%s is not CSV text; save a workbook as CSV UTF-8, "+
			"or for UTF-16 without a byte-order mark set csv: {encoding: utf-16le}", quoteValue(line))
	}
	return nil
}

// peekRecords detects the delimiter and returns the first records without consuming them.
func (in *inputFile) peekRecords() (*block, []sampleRecord, error) {
	detectsDelimiter := in.delimiter == 0
	for size := sampleBytes; ; size *= 2 {
		if err := in.fillBuffer(size); err != nil {
			return nil, nil, err
		}
		if detectsDelimiter {
			in.delimiter = sniffDelimiter(in.name, in.getPendingText(), in.dialect)
		}
		n, err := in.bufferRecords(size)
		if err != nil {
			return nil, nil, err
		}
		b := &block{in: in, text: in.getPendingText()[:n], line: in.line}
		records, s := sampleRecords(in.dialect, b.text)
		if len(records) < sampleRows/10 && s.err == nil && !in.isEOF && size < maxRecordBytes {
			continue
		}
		if b.text = b.text[:max(s.offset, s.start)]; len(records) == 0 && s.err != nil {
			return nil, nil, b.wrapScanError(s)
		}
		return b, records, b.checkEncoding()
	}
}

// checkHeader returns an AmbiguityError if records[0] may be data, or if records[1] may be a second header row.
func (in *inputFile) checkHeader(b *block, records []sampleRecord) error {
	findLine := func(r sampleRecord) int { return b.line + countLines(b.text[:r.start]) }
	line := findLine(records[0])
	if in.opts.Comment == "" && in.opts.HeaderLine == 0 && records[0].isPercentComment(records[1:]) {
		err := in.errorf(line, `%s looks like a comment; set csv: {comment: "%%"}, or {header_line: %d} if it names the column`,
			quoteValue(records[0].cells[0]), line)
		return &AmbiguityError{err, func(o *Options) { o.Comment = "%" }}
	}
	first := records[max(slices.IndexFunc(records, func(r sampleRecord) bool { return !r.isComment() }), 0)]
	if n := first.countSpacedNumbers(); n > 1 && in.opts.Delimiter == "" && in.opts.HeaderLine == 0 {
		err := in.errorf(findLine(first), `%s looks like numbers between spaces; set csv: {delimiter: whitespace, columns: [src, dst]}, `+
			"or {header_line: %d} if the file has one column", quoteValue(first.cells[0]), line)
		return &AmbiguityError{err, func(o *Options) {
			o.Delimiter, o.Columns, o.DataLine = "whitespace", GenerateColumnNames(n), findLine(first)
		}}
	}
	if index := slices.IndexFunc(records[0].cells, isNumberOrDate); index >= 0 && in.opts.HeaderLine == 0 {
		err := in.errorf(line, "%s looks like a value, not a column name; if the file has no header, name its columns, as in "+
			"csv: {columns: [src, dst]}, or else set the header's line, as in csv: {header_line: %d}",
			quoteValue(records[0].cells[index]), line)
		return &AmbiguityError{err, func(o *Options) {
			isSameClass := func(a, b string) bool { return isNumberOrDate(a) == isNumberOrDate(b) }
			if len(records) > 1 && !slices.EqualFunc(records[0].cells, records[1].cells, isSameClass) {
				o.HeaderLine = line
				return
			}
			o.Columns = GenerateColumnNames(len(records[0].cells))
		}}
	}
	if in.opts.DataLine == 0 && isSecondHeader(records[1:]) {
		secondLine := findLine(records[1])
		err := in.errorf(secondLine, "%s looks like units or a second header; set csv: {data_line: %d} to skip it, "+
			"{data_line: %d} if it is data, or {header_line: %[3]d} if it names the columns",
			quoteValue(trimSpace(b.text[records[1].start:records[1].end])), findLine(records[2]), secondLine)
		return &AmbiguityError{err, func(o *Options) { o.DataLine = findLine(records[2]) }}
	}
	return nil
}

// parseColumnHeaders sets columnHeaders from names. line is the header's line number, for errors.
func (in *inputFile) parseColumnHeaders(names []string, line int) error {
	if len(names) > maxColumns {
		return in.errorf(line, "the header has more than %d columns", maxColumns)
	}
	usedNames := map[string]bool{}
	for i, name := range names {
		h := parseColumnHeader(name)
		if h.name != "" && !h.ignored {
			if usedNames[h.name] {
				err := in.errorf(line, "two columns are named %s; rename one, or list all names, "+
					"as in csv: {header_line: %d, columns: [a, b]}", quoteValue(h.name), line)
				return &AmbiguityError{err, func(o *Options) {
					o.HeaderLine, o.Columns = line, slices.Clone(names)
					o.Columns[i] = h.name + "_2"
				}}
			}
			usedNames[h.name] = true
		}
		in.columnHeaders = append(in.columnHeaders, h)
	}
	namedCount := 0
	for i := range in.columnHeaders {
		h := &in.columnHeaders[i]
		if h.name == "" && (h.role != "" || i == 0) {
			if h.name = strings.ToLower(h.role); h.name == "" {
				h.name = "index"
			}
			for usedNames[h.name] {
				h.name = "_" + h.name
			}
			usedNames[h.name] = true
		}
		if h.name != "" || h.ignored {
			namedCount = i + 1
		}
		if declaredType, ok := in.opts.Types[h.name]; ok {
			h.declaredType = declaredType
		}
		if slices.Contains(in.opts.Text, h.name) {
			_, isList := strings.CutSuffix(h.declaredType, "[]")
			if h.declaredType = "string"; isList {
				h.declaredType += "[]"
			}
		}
		h.mayBeList = in.opts.ListDelimiter != "" && slices.Contains(in.opts.Endpoints, h.name)
		h.isKey = h.declaredType == "" && (strings.HasSuffix(h.role, "ID") || slices.Contains(in.opts.Keys, h.name))
	}
	in.columnHeaders = in.columnHeaders[:namedCount]
	return nil
}

var neo4jHeaderPattern = regexp.MustCompile(`^([^{]*?):\s*([A-Za-z_]+)(\[\])?(?:\(([^)]*)\))?(\{.*\})?$`)

// neo4jTypes maps the import tool's types to typeNames.
var neo4jTypes = map[string]string{
	"int": "int", "long": "int", "short": "int", "byte": "int", "float": "float", "double": "float", "boolean": "boolean",
	"string": "string", "char": "string", "date": "date", "localtime": "localtime",
	"localdatetime": "localdatetime", "datetime": "datetime",
	"time": "string", "duration": "string", "point": "string",
}

func parseColumnHeader(cell string) columnHeader {
	cell = norm.NFC.String(strings.Join(strings.Fields(strings.TrimPrefix(cell, "\uFEFF")), " "))
	match := neo4jHeaderPattern.FindStringSubmatch(cell)
	if match == nil {
		return columnHeader{name: cell}
	}
	name, suffix := trimSpace(match[1]), match[2]
	if name == "" {
		suffix = strings.ToUpper(suffix) // after a name, a role must be upper case: rdfs:label is an ordinary name
	}
	switch suffix {
	case "ID", "START_ID", "END_ID":
		return columnHeader{name: name, role: suffix, idSpace: match[4]}
	case "LABEL", "TYPE":
		return columnHeader{name: name, role: suffix, declaredType: "string"}
	case "IGNORE":
		return columnHeader{ignored: true}
	}
	if declaredType, ok := neo4jTypes[strings.ToLower(suffix)]; ok && name != "" {
		return columnHeader{name: name, declaredType: declaredType + match[3]}
	}
	return columnHeader{name: cell}
}
