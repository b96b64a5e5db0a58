// Package params parses query parameters from text. Integers of any size stay exact.
package params

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ParseValue parses text as JSON if it is valid JSON, and otherwise returns it as a string: 7 is an integer, but "7" and 007 are strings.
func ParseValue(text string) any {
	if !json.Valid([]byte(text)) {
		return text
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var v any
	_ = decoder.Decode(&v) // it is valid
	return v
}

// ParseAssignment parses name=value, and passes the value to ParseValue.
func ParseAssignment(text string) (name string, v any, err error) {
	name, rest, found := strings.Cut(text, "=")
	if name = strings.TrimPrefix(strings.TrimSpace(name), "$"); !found || name == "" {
		return "", nil, fmt.Errorf("%q is not name=value", text)
	}
	return name, ParseValue(rest), nil
}

// ParseObject parses a JSON object of parameters. Empty text and null yield an empty map.
func ParseObject(text string) (map[string]any, error) {
	if text == "" || text == "null" {
		return map[string]any{}, nil
	}
	if object, ok := ParseValue(text).(map[string]any); ok {
		return object, nil
	}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	return nil, errors.New(`not a JSON object, such as {"id": 7}`)
}

// FormatValue returns the JSON encoding of a value that this package parsed.
func FormatValue(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // it came from JSON or is a string
	return strings.TrimSpace(text.String())
}
