// Package terminal measures display widths, escapes control characters, and displays progress.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// IsTerminal reports whether stream, a reader or a writer, is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Columns returns the width of w, or 0 if it is not a terminal.
func Columns(w io.Writer) int {
	if !IsTerminal(w) {
		return 0
	}
	if columns, _, err := term.GetSize(int(w.(*os.File).Fd())); err == nil && columns > 0 {
		return columns
	}
	return 80
}

// IsPlain reports whether text is all printable ASCII, so that it needs no escapes and its width is its length.
func IsPlain[T string | []byte](text T) bool {
	for i := range len(text) {
		if text[i]-' ' > '~'-' ' {
			return false
		}
	}
	return true
}

// Escape replaces control characters, bidirectional controls and invalid UTF-8 with escape sequences.
func Escape(text string) string {
	if IsPlain(text) {
		return text
	}
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch i := strings.IndexRune("\n\r\t", r); {
		case i >= 0:
			escaped.WriteString(`\` + "nrt"[i:i+1])
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&escaped, `\x%02x`, text[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&escaped, `\u%04x`, r)
		default:
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// EscapeLines is Escape, but preserves line feeds.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

// Width returns the display width of escaped text, in terminal cells.
func Width(text string) int {
	if IsPlain(text) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

// Truncate shortens escaped text to at most width cells, ending it with an ellipsis if it was shortened.
func Truncate(text string, width int) string {
	keptBytes, usedCells, state := 0, 0, -1
	for rest := text; rest != ""; {
		var cells int
		_, rest, cells, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if usedCells += cells; usedCells > width {
			return text[:keptBytes] + "…"
		} else if usedCells < width {
			keptBytes = len(text) - len(rest)
		}
	}
	return text
}
