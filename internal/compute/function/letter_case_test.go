package function

import (
	"testing"
	"unicode"

	"golang.org/x/text/language"

	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func TestCaseConversionMatchesUnicode(t *testing.T) {
	var texts []value.Value
	for r := range rune(0x20000) {
		if r < 0x2200 || unicode.In(r, unicode.Upper, unicode.Lower, unicode.Title, unicode.Other_Lowercase, unicode.Other_Uppercase) {
			texts = append(texts, value.OfString("Az"+string(r)), value.OfString(string(r)+"Za@[`{ Az"+string(r)),
				value.OfString("Only ASCII"[:r%11]))
		}
	}
	text := value.Of(value.String)
	for name, to := range map[string]letterCase{"toLower": lowerCase, "toUpper": upperCase} {
		var out vector.Vector
		if err := Lookup(name).Eval(newEnv(t), []*vector.Vector{newColumn(text, texts...)}, len(texts), text, &out); err != nil {
			t.Fatal(err)
		}
		caser := to.full(language.Und)
		for i, s := range texts {
			if expected := caser.String(s.Str()); out.Str(i) != expected {
				t.Errorf("%s(%+q) is %+q, expected %+q", name, s.Str(), out.Str(i), expected)
			}
		}
	}
}
