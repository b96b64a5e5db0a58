package csvfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/quivergraph/quiver/internal/base/errs"
)

const (
	maxRecordBytes = 64 << 20
	maxColumns     = 1 << 15
	blockBytes     = 512 << 10
	// sampleBytes is the length of the prefix from which the delimiter and the header are detected.
	sampleBytes = 128 << 10
)

// inputFile decodes one file to UTF-8 and splits it into blocks of complete records.
type inputFile struct {
	*reader
	name    string
	source  io.Reader
	pending []byte // read from source, not yet consumed
	isEOF   bool
	line    int      // line number of the first pending byte
	blocks  []*block // the non-empty blocks, after the first pass
	dialect
	header
}

// block is a sequence of complete records. It is the unit of parallel work and becomes one record batch.
type block struct {
	in            *inputFile
	text          string
	line          int // line number of the first byte
	rows          int
	lastRowOffset int // byte offset of the last row
	profiles      []columnProfile
	err           error
}

func (r *reader) openFile(file File) (*inputFile, error) {
	in := &inputFile{reader: r, name: file.Name, line: 1}
	buffered := bufio.NewReaderSize(file.Reader, 64<<10)
	in.source = buffered
	if magic, err := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if in.source, err = gzip.NewReader(buffered); err != nil {
			return nil, in.wrapReadError(err)
		}
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, in.wrapReadError(err)
	}
	// UTF-8 is validated per block, where the line number is known.
	var decoder transform.Transformer = transform.Nop
	if encoding, err := htmlindex.Get(r.opts.Encoding); err == nil && encoding != unicode.UTF8 {
		decoder = encoding.NewDecoder()
	}
	in.source = transform.NewReader(in.source, unicode.BOMOverride(decoder))
	return in, nil
}

func (in *inputFile) wrapReadError(err error) error {
	if typedErr, ok := errors.AsType[*errs.Error](err); ok {
		return typedErr
	}
	if contextErr := errs.CheckCanceled(in.ctx); contextErr != nil {
		return contextErr
	}
	return errs.New(errs.Data, "%s cannot be read: %w", in.name, err)
}

// fillBuffer reads until size bytes are pending or the file ends.
func (in *inputFile) fillBuffer(size int) error {
	if in.isEOF || len(in.pending) >= size {
		return nil
	}
	if err := in.reserveMemory(size); err != nil {
		return err
	}
	buffer := make([]byte, size)
	n := copy(buffer, in.pending)
	for n < size && !in.isEOF {
		read, err := in.source.Read(buffer[n:])
		if n, in.isEOF = n+read, errors.Is(err, io.EOF); err == nil {
			err = context.Cause(in.ctx)
		}
		if err != nil && !in.isEOF {
			return in.wrapReadError(err)
		}
	}
	if in.pending = buffer[:n]; n < size/2 { // release the unused capacity: a table may consist of thousands of small files
		in.pending = bytes.Clone(in.pending)
		in.releaseMemory(size - n)
	}
	return nil
}

// getPendingText returns the pending bytes without copying. They are never modified.
func (in *inputFile) getPendingText() string {
	return unsafe.String(unsafe.SliceData(in.pending), len(in.pending))
}

// consumeBytes removes the first n pending bytes and returns them as a block.
func (in *inputFile) consumeBytes(n int) *block {
	b := &block{in: in, text: in.getPendingText()[:n], line: in.line}
	in.pending, in.line = in.pending[n:], in.line+countLines(b.text)
	return b
}

// skipToLine discards the input before the given line number.
func (in *inputFile) skipToLine(line int) error {
	for in.line < line && (len(in.pending) > 0 || !in.isEOF) {
		if err := in.fillBuffer(sampleBytes); err != nil {
			return err
		}
		text := in.getPendingText()
		if !in.isEOF {
			text = strings.TrimSuffix(text, "\r")
		}
		in.consumeBytes(skipLines(text, line-in.line))
	}
	return nil
}

// bufferRecords buffers size bytes, or more if the first record is longer, and returns the byte length of the complete records pending.
func (in *inputFile) bufferRecords(size int) (int, error) {
	for ; ; size = min(2*size, maxRecordBytes) {
		if err := in.fillBuffer(size); err != nil || in.isEOF {
			return len(in.pending), err
		}
		if n := in.findLastBoundary(in.getPendingText()); n > 0 {
			return n, nil
		}
		if size >= maxRecordBytes {
			return 0, in.errorf(in.line, "the row is longer than %d MiB; if it has an unclosed quote, set csv: {quote: none}",
				maxRecordBytes>>20)
		}
	}
}

func (in *inputFile) errorf(line int, format string, args ...any) error {
	return errs.New(errs.Data, "%s, line %d: %s", in.name, line, fmt.Sprintf(format, args...))
}

func (b *block) errorf(offset int, format string, args ...any) error {
	return b.in.errorf(b.line+countLines(b.text[:offset]), format, args...)
}

func (b *block) checkEncoding() error {
	if utf8.ValidString(b.text) {
		return nil
	}
	offset := 0
	for {
		r, size := utf8.DecodeRuneInString(b.text[offset:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		offset += size
	}
	from := max(offset-20, strings.LastIndexAny(b.text[:offset], "\r\n"+string(rune(b.in.delimiter)))+1)
	err := b.errorf(offset, "%s is not UTF-8; save the file as CSV UTF-8, or set its encoding, as in csv: {encoding: windows-1252}",
		quoteValue(b.text[from:offset+1]))
	return &AmbiguityError{err, func(o *Options) { o.Encoding = "windows-1252" }}
}

// quoteValue quotes text for an error message, truncating it if it is long.
func quoteValue(text string) string {
	const maxRunes = 60
	if utf8.RuneCountInString(text) > maxRunes {
		return fmt.Sprintf("%.*q...", maxRunes, text)
	}
	return fmt.Sprintf("%q", text)
}
