package csvfile

import (
	"strings"
	"testing"
)

func TestMixedTypeWarning(t *testing.T) {
	for _, test := range []struct{ values, options, expected string }{
		{"30 thirty 9", "", `t.csv, line 3: "thirty" makes column "x" a string column`},
		{"? 1.5 2 n/a", "data_line: 2", `line 2: "?"`},
		{"2024-01-31 2024-02-01 2024-02-30", "", `line 4: "2024-02-30"`},
		{strings.Repeat("1234567 ", blockBytes/4) + "oops", "", `"oops"`},
		{"30 thirty 9", "types: {x: string}", ""},
		{"30 thirty 9", "nulls: [thirty]", ""},
		{"10001 94110 02134", "", ""},
		{"1984 Emma Dune", "", ""},
	} {
		text := "id,x\n1," + strings.ReplaceAll(test.values, " ", "\n1,")
		schema, _, err := readFiles(t.Context(), parseOptions(t, test.options), nil, newFile(text))
		if err != nil {
			t.Fatal(err)
		}
		actual, warned := schema.Field(1).Metadata.GetValue(WarningKey)
		if warned != (test.expected != "") || !strings.Contains(actual, test.expected) {
			t.Errorf("%.40s with {%s}: the warning is %q, expected %q", test.values, test.options, actual, test.expected)
		}
	}
}
