package strictyaml

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestErrorsNameInvisibleCharacters(t *testing.T) {
	for text, expected := range map[string]string{
		"nodes:\n\t- label: A\n\t  key: id":            "2:1: this line is indented with a tab",
		"nodes:\n  - label: A\n\tkey: id":              "3:1: this line is indented with a tab",
		"nodes:\n  - label: A\n\u00a0\u00a0  key: id":  "3:1: this line contains the non-ASCII space U+00A0",
		"nodes:\n  - label:\u00a0A\n    key: id":       "2:11: this line contains the non-ASCII space U+00A0",
		"nodes:\n  - label: A\n    key:\u00a0id\n":     "3:9: this line contains the non-ASCII space U+00A0",
		"nodes:\n  - label: A\n    key\u200b: id":      "3:8: this line contains the invisible character U+200B",
		"\ufeffnodse: []":                              `1:1: unknown field "nodse"`,
		"nodes:\n  - label: A\n    kye: a\u00a0b # \t": `3:5: unknown field "kye"`,
	} {
		var document struct {
			Nodes []struct {
				Label string `yaml:"label"`
				Key   string `yaml:"key"`
			} `yaml:"nodes"`
		}
		err, ok := errors.AsType[*Error](Decode(text, &document, "the file"))
		if !ok || !strings.HasPrefix(fmt.Sprintf("%d:%d: %s", err.Line, err.Column, err.Message), expected) {
			t.Errorf("%q: got %#v, expected %s", text, err, expected)
		}
	}
}
