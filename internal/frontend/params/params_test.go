package params

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestParseAssignment(t *testing.T) {
	for text, expected := range map[string]any{
		"x=9007199254740993": json.Number("9007199254740993"), "$x=1.5": json.Number("1.5"), "x=007": "007", `x="7"`: "7",
		"x=a=b": "a=b", "x=": "", "x=null": nil, "x=[true]": []any{true}, "x=1 2": "1 2",
	} {
		if name, got, err := ParseAssignment(text); name != "x" || err != nil || !reflect.DeepEqual(got, expected) {
			t.Errorf("%s: got %s = %#v, %v", text, name, got, err)
		}
	}
	for _, text := range []string{"x", "=1"} {
		if _, _, err := ParseAssignment(text); err == nil {
			t.Errorf("%s: no error", text)
		}
	}
}

func TestParseObjectRejectsOtherValues(t *testing.T) {
	for _, text := range []string{"[1]", "{a: 1}", "{} {}", "7"} {
		if _, err := ParseObject(text); err == nil {
			t.Errorf("%s: no error", text)
		}
	}
}
