package suggest

import (
	"strings"
	"testing"
)

func TestFindNearest(t *testing.T) {
	names := []string{"Person", "Post", "LIVES_IN", "firstName", "name", "p", "größe"}
	for name, expected := range map[string]string{
		"person": "Person", "Persno": "Person", "Persons": "Person", "livesIn": "LIVES_IN", "first_name": "firstName",
		"anme": "name", "q": "p", "grösse": "größe", "Comment": "", "age": "", strings.Repeat("n", 1000): "",
	} {
		if got, _ := FindNearest(name, names); got != expected {
			t.Errorf("FindNearest(%.20q) = %q, expected %q", name, got, expected)
		}
	}
}

func TestHintBreaksTiesByName(t *testing.T) {
	for _, names := range [][]string{{"ab", "ac"}, {"ac", "ab"}} {
		if got := Hint("ax", names); got != "; did you mean ab?" {
			t.Errorf("Hint among %v = %q", names, got)
		}
	}
}
