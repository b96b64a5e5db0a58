package jsonenc

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func TestStringsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })).Draw(t, "s")
		text := AppendString(nil, s)
		var decoded string
		err := json.Unmarshal(text, &decoded)
		if err != nil || decoded != string([]rune(s)) || strings.ContainsFunc(string(text), unicode.IsControl) {
			t.Fatalf("%q became %s, which reads as %q (%v)", s, text, decoded, err)
		}
	})
}

func TestFloats(t *testing.T) {
	for expected, f := range map[string]float64{
		"1.0": 1, "-0.0": math.Copysign(0, -1), "0.1": 0.1, "1e+21": 1e21, "1e-07": 1e-7, "100000000000000000000.0": 1e20,
		`"NaN"`: math.NaN(), `"-Infinity"`: math.Inf(-1),
	} {
		if got := string(AppendFloat([]byte("."), f)); got != "."+expected {
			t.Errorf("%v: got %s, expected %s", f, got[1:], expected)
		}
	}
}
