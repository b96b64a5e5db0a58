package csvfile

import "strings"

// mayHaveLiteralQuotes reports whether the file may have been written without quoting. RFC 4180 does not cover files
// delimited by tabs or pipes, and many programs write their values verbatim.
func (in *inputFile) mayHaveLiteralQuotes() bool {
	return in.opts.Quote == "" && (in.delimiter == '\t' || in.delimiter == '|')
}

// checkQuotedLineBreaks returns an AmbiguityError if at least two lines of the current record are valid rows by themselves.
// Two literal quotes on different lines would otherwise merge those rows into one.
func (b *block) checkQuotedLineBreaks(s *scanner) error {
	recordText := b.text[s.start:s.offset]
	if countLines(strings.TrimRight(recordText, "\r\n")) == 0 {
		return nil
	}
	rowCount := 0
	for lines := newScanner(dialect{delimiter: b.in.delimiter}, recordText); lines.scanRecord(); {
		if !lines.blank && b.in.acceptsWidth(len(lines.cells)) {
			rowCount++
		}
	}
	if rowCount < 2 {
		return nil
	}
	return newQuoteAmbiguityError(b.errorf(s.start, "a quoted value in %s spans lines that look like rows; set csv: {quote: none} "+
		`if quotes are literal characters in this file, or {quote: '"'} if it is one value`, quoteValue(trimSpace(recordText))))
}

// wrapScanError adds the position to the quoting error of s.
func (b *block) wrapScanError(s *scanner) error {
	err := b.errorf(s.start, "%v", s.err)
	if !b.in.escapes && strings.Contains(s.text[s.start:][:skipLines(s.text[s.start:], 1)], `\"`) {
		return &AmbiguityError{err, func(o *Options) { o.Escape = `\` }}
	}
	if b.in.mayHaveLiteralQuotes() {
		return newQuoteAmbiguityError(err)
	}
	return err
}

func newQuoteAmbiguityError(err error) error {
	return &AmbiguityError{err, func(o *Options) { o.Quote = "none" }}
}
