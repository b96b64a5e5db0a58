package terminal

import (
	"strings"
	"testing"
)

func TestEscape(t *testing.T) {
	for text, expected := range map[string]string{
		"plain": "plain", "é 東京 👩‍🔬": "é 東京 👩‍🔬", "a\nb\tc\r": `a\nb\tc\r`, "\x1b[2J\x7f": `\x1b[2J\x7f`,
		"\u009b1m": `\u009b1m`, "\u202eabc": `\u202eabc`, "\xff\ufffd": `\xff` + "\ufffd",
	} {
		if got := Escape(text); got != expected {
			t.Errorf("Escape(%q) = %q, expected %q", text, got, expected)
		}
	}
}

func TestTruncate(t *testing.T) {
	for text, expected := range map[string]string{"abcd": "abcd", "abcde": "abc…", "東京": "東京", "東京都": "東…", "a👩‍🔬bc": "a👩‍🔬…"} {
		if got := Truncate(text, 4); got != expected || Width(got) > 4 {
			t.Errorf("Truncate(%q) = %q, expected %q", text, got, expected)
		}
	}
}

func TestProgressDrawsOnlyOnATerminal(t *testing.T) {
	var out strings.Builder
	runProgress := func(p *Progress) {
		p.Start("working")
		p.Report("indexing", 1, 4)
		p.drawLine()
		p.Stop()
	}
	if runProgress(NewProgress(&out)); out.Len() > 0 {
		t.Errorf("wrote %q to a pipe", out.String())
	}
	if runProgress(&Progress{out: &out, columns: 80}); !strings.HasSuffix(out.String(), "indexing: 25%"+clearLine) {
		t.Errorf("wrote %q to a terminal", out.String())
	}
}
