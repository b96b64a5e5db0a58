package quiver

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const fullGraphFile = `nodes:
  - label: [Post, Message]
    name: posts
    source: s3://bucket/posts.lance
    version: 007
    key: id
    label_column: kind
    hidden: id
    duplicates: last
  - {label: NULL, key: no}
relationships:
  - &likes
    type: LIKES
    source: sub/likes.csv
    csv: {delimiter: ";", header_line: 2, types: {n: int}, nulls: [NA, null]}
    csr: false
    from: {table: posts, column: a}
    to: {label: NULL, column: b}
  - <<: *likes
    type: LOVES
    csr: true
    csv:
`

func TestGraphFileReadsEveryField(t *testing.T) {
	dir := t.TempDir()
	likes := RelationshipTable{
		Type: "LIKES", NoCSR: true, From: Endpoint{Table: "posts", Column: "a"}, To: Endpoint{Label: "NULL", Column: "b"},
		Source: Source{
			Path: filepath.Join(dir, "sub", "likes.csv"),
			CSV:  CSVOptions{Delimiter: ";", HeaderLine: 2, Types: map[string]string{"n": "int"}, Nulls: []string{"NA", "null"}},
		},
	}
	loves := likes
	loves.Type, loves.NoCSR, loves.Source.CSV = "LOVES", false, CSVOptions{}
	expected := Config{
		Nodes: []NodeTable{
			{Labels: []string{"Post", "Message"}, Name: "posts", Source: Source{Path: "s3://bucket/posts.lance", Version: "007"},
				Key: "id", LabelColumn: "kind", Hidden: []string{"id"}, Duplicates: "last"},
			{Labels: []string{"NULL"}, Key: "no"},
		},
		Relationships:  []RelationshipTable{likes, loves},
		IndexDirectory: filepath.Join(dir, ".quiver"),
	}
	for _, text := range []string{fullGraphFile, "\ufeff" + strings.ReplaceAll(fullGraphFile, "\n", "\r\n")} {
		if err := os.WriteFile(filepath.Join(dir, GraphFileName), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if got, err := LoadConfig(dir); err != nil || !reflect.DeepEqual(got, expected) {
			t.Errorf("got %+v, %v\nexpected %+v", got, err, expected)
		}
	}
}

var invalidGraphFiles = map[string]string{
	"":                                   "g.yaml: the file lists no node tables",
	"- a":                                "line 1: the graph file must be pairs of field: value, from nodes, relationships",
	"nodes:\n  label: A":                 "line 2: nodes must be a list",
	"nodes:\n  - label: A\n    kye: id":  `line 3: unknown field "kye" in an entry of nodes; did you mean key?`,
	"nodes:\n  - label: A\n    label: B": "line 3: label is given twice",
	"nodes:\n  - label: A\n    label_column: [a, b]": "line 3: label_column must be a single value",
	"nodes:\n\n  - label: A":                         "line 3: this node table needs a key",
	"nodes:\n  - label: A\n\tkey: id":                "line 3: this line is indented with a tab",
	"nodes: [":                                       "not valid YAML",
	"nodes: []\n---\nnodes: []":                      "a second starts here",
	"nodes: &a [*a]":                                 "line 1",
	"nodes:\n- &a {<<: *a}":                          "line 2: << must come first",

	"nodes:\n- {label: A, key: k, duplicates: all}":        "line 2: this node table has duplicates: all",
	"nodes:\n- {label: A, key: k, csv: {decimal: x}}":      "line 2: csv: decimal",
	"nodes:\n- {label: A, key: k, csv: {header_line: x}}":  "line 2: header_line must be an integer",
	"nodes:\n- {label: A, key: k, csv: {'-': x}}":          `line 2: unknown field "-" in csv; the fields are delimiter,`,
	"relationships:\n- {type: T, csr: maybe}":              "line 2: csr must be true or false",
	"relationships:\n- {type: T, source: t.csv, from: A}":  "line 2: from must be pairs of field: value, from label, table, column",
	"relationships:\n- {type: T, source: t.csv, from: {}}": "line 2: this relationship table needs a column in `from`",
}

func TestGraphFileErrorsNameTheLine(t *testing.T) {
	for text, expected := range invalidGraphFiles {
		if _, err := parseGraphFile("g.yaml", []byte(text)); !errors.Is(err, ErrConfig) || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %s", text, err, expected)
		}
	}
	if _, err := LoadConfig(t.TempDir()); !errors.Is(err, ErrConfig) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty directory: got %v", err)
	}
}

func TestGraphFileLimitsAliasExpansion(t *testing.T) {
	text := "nodes:\n- &n {label: A, key: k, hidden: [" + strings.Repeat("a,", 2000) + "]}\n" + strings.Repeat("- *n\n", 2000)
	if _, err := parseGraphFile("g.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), "expands") {
		t.Errorf("got %v", err)
	}
}

func FuzzGraphFile(f *testing.F) {
	f.Add(fullGraphFile)
	for text := range invalidGraphFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		config, err := parseGraphFile("g.yaml", []byte(text))
		if err != nil && !errors.Is(err, ErrConfig) || err == nil && len(config.Nodes) == 0 {
			t.Errorf("got %+v, %v", config, err)
		}
	})
}
