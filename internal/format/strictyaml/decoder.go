// Package strictyaml decodes one YAML document into a struct by reflection. Unlike the library's decoder, it rejects unknown
// and duplicate fields, reads strings exactly as written, and reports errors in the document's terms, not in Go's.
package strictyaml

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/quivergraph/quiver/internal/base/suggest"
)

// maxValueCount bounds alias expansion, which can be exponential in the size of the document.
const maxValueCount = 1 << 20

// Position is a line and a column in characters, both from 1, or zero if unknown.
// A struct that embeds Position receives the position of its mapping.
type Position struct{ Line, Column int }

// Error is an error in a document.
type Error struct {
	Position
	Message string
}

// Error returns the message, without the position.
func (e *Error) Error() string { return e.Message }

// Decode fills the struct that target points to from text. Fields are named by their yaml tags, and have the types
// string, int, bool or *bool, or are slices, structs or maps with string keys. A scalar is accepted for a slice of strings.
// The fields of an embedded struct are promoted. Error messages call the top-level mapping documentName. Every error is an *Error.
func Decode(text string, target any, documentName string) error {
	root, err := parseDocument(text, documentName)
	if root != nil {
		err = new(decoder).decodeValue(root, reflect.ValueOf(target).Elem(), documentName)
	}
	if err == nil {
		return nil
	}
	explainInvisibleCharacter(err, text, root == nil)
	return err
}

// parseDocument returns the root node, which is nil if the document is empty or invalid.
func parseDocument(text, documentName string) (*yaml.Node, *Error) {
	var document, second yaml.Node
	parser := yaml.NewDecoder(strings.NewReader(text))
	err := parser.Decode(&document)
	if err == nil {
		if err = parser.Decode(&second); err == nil {
			return nil, newError(&second, "%s must be one YAML document, but a second starts here", documentName)
		}
	}
	if e, ok := errors.AsType[*yaml.LoadError](err); ok {
		return nil, &Error{Position{e.Mark.Line, e.Mark.Column}, "not valid YAML: " + e.Message}
	} else if !errors.Is(err, io.EOF) {
		return nil, &Error{Message: "not valid YAML: " + err.Error()}
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	return document.Content[0], nil
}

func newError(node *yaml.Node, format string, args ...any) *Error {
	return &Error{Position{node.Line, node.Column}, fmt.Sprintf(format, args...)}
}

type decoder struct{ valueCount int }

// decodeValue fills target from node. Error messages call the value name.
func (d *decoder) decodeValue(node *yaml.Node, target reflect.Value, name string) *Error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if d.valueCount++; d.valueCount > maxValueCount {
		return newError(node, "the file expands to more than %d values", maxValueCount)
	}
	switch kind := target.Kind(); {
	case kind == reflect.Struct || kind == reflect.Map:
		if isEmptyScalar(node) {
			node = &yaml.Node{Kind: yaml.MappingNode, Line: node.Line, Column: node.Column}
		}
		return d.decodeMapping(node, target, name, false)
	case isEmptyScalar(node):
	case kind == reflect.Slice:
		items := node.Content
		if node.Kind == yaml.ScalarNode && target.Type().Elem().Kind() == reflect.String {
			items = []*yaml.Node{node}
		} else if node.Kind != yaml.SequenceNode {
			return newError(node, "%s must be a list, with a dash before each entry", name)
		}
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			if err := d.decodeValue(item, target.Index(i), "an entry of "+name); err != nil {
				return err
			}
		}
	case node.Kind != yaml.ScalarNode:
		return newError(node, "%s must be a single value", name)
	case kind == reflect.String:
		target.SetString(node.Value) // no implicit typing: 007 and NULL are strings
	case node.Decode(target.Addr().Interface()) == nil:
	case kind == reflect.Int:
		return newError(node, "%s must be an integer, not %q", name, node.Value)
	default:
		return newError(node, "%s must be true or false, not %q", name, node.Value)
	}
	return nil
}

func isEmptyScalar(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && node.ShortTag() == "!!null"
}

// decodeMapping fills a struct or a map. isMerged is set for the anchor of a << merge key.
func (d *decoder) decodeMapping(node *yaml.Node, target reflect.Value, name string, isMerged bool) *Error {
	var fieldNames []string // by field index, and empty for a field without a tag; nil for a map
	var fields []reflect.Value
	if target.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(target.Type()) {
			fieldValue := target.FieldByIndex(field.Index)
			fieldName, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			fieldNames, fields = append(fieldNames, strings.TrimPrefix(fieldName, "-")), append(fields, fieldValue)
			if field.Type == reflect.TypeFor[Position]() && !isMerged {
				fieldValue.Set(reflect.ValueOf(Position{node.Line, node.Column}))
			}
		}
	} else if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	listFields := func() []string {
		return slices.DeleteFunc(slices.Clone(fieldNames), func(fieldName string) bool { return fieldName == "" })
	}
	if node.Kind != yaml.MappingNode {
		if fieldNames == nil {
			return newError(node, "%s must be pairs of name: value", name)
		}
		return newError(node, "%s must be pairs of field: value, from %s", name, strings.Join(listFields(), ", "))
	}
	seenKeys := map[string]bool{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, item := node.Content[i], node.Content[i+1]
		var err *Error
		switch fieldIndex := slices.Index(fieldNames, key.Value); {
		case seenKeys[key.Value]:
			err = newError(key, "%s is given twice", key.Value)
		case key.Value == "<<" && (isMerged || i > 0 || item.Kind != yaml.AliasNode):
			err = newError(key, "<< must come first, and name one anchor that does not use << itself")
		case key.Value == "<<":
			err = d.decodeMapping(item.Alias, target, name, true)
		case fieldNames == nil:
			entry := reflect.New(target.Type().Elem()).Elem()
			err = d.decodeValue(item, entry, key.Value)
			target.SetMapIndex(reflect.ValueOf(key.Value), entry)
		case fieldIndex < 0 || key.Value == "":
			hint := cmp.Or(suggest.Hint(key.Value, listFields()), "; the fields are "+strings.Join(listFields(), ", "))
			err = newError(key, "unknown field %q in %s%s", key.Value, name, hint)
		default:
			fields[fieldIndex].SetZero()
			err = d.decodeValue(item, fields[fieldIndex], key.Value)
		}
		if err != nil {
			return err
		}
		seenKeys[key.Value] = true
	}
	return nil
}
