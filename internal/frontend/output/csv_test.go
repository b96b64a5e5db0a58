package output

import (
	"strings"
	"testing"
)

func TestQuotedBytesAreFoundAtEveryPosition(t *testing.T) {
	for _, filler := range []string{"a", "-", " ", "\xc3"} {
		for length := range 27 {
			for position := range length {
				text := []byte(strings.Repeat(filler, length))
				for b := range 256 {
					if text[position] = byte(b); containsQuotedByte(string(text)) != needsQuotes[b] {
						t.Fatalf("%q: expected %t", text, needsQuotes[b])
					}
				}
			}
		}
	}
}
