package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/server/service"
)

// minEmbeddingLength is the length from which a list of floats counts as an embedding.
const minEmbeddingLength = 32

type queryResult struct {
	Columns   []string          `json:"columns"`
	Rows      []json.RawMessage `json:"rows"`
	Truncated string            `json:"truncated,omitempty"`
	Notices   []string          `json:"notices,omitempty"`
}

func (m *Server) readCypher(ctx context.Context, encodedArguments json.RawMessage) (string, error) {
	var arguments struct {
		Query  string
		Params map[string]any
	}
	decoder := json.NewDecoder(bytes.NewReader(encodedArguments))
	decoder.UseNumber()
	if err := decoder.Decode(&arguments); err != nil || arguments.Query == "" {
		return "", service.NewError(service.CodeInvalidRequest, "the arguments must be a string query and an optional object params")
	}
	cursor, err := m.service.RunQuery(ctx, service.Request{Query: arguments.Query, Params: arguments.Params})
	if err != nil {
		return "", err
	}
	defer cursor.Close()
	if cursor.Plan != nil {
		return cursor.Plan.Text, nil
	}
	result := queryResult{Columns: cursor.Columns, Rows: []json.RawMessage{}, Notices: cursor.Notices}
	filter, size := &embeddingFilter{query: arguments.Query, isNamed: map[string]bool{}}, 0
	for row, err := range cursor.Rows() {
		if err != nil {
			return "", err
		}
		filter.removeEmbeddings(row)
		encoded, err := quiver.AppendJSON(nil, row)
		if err != nil {
			return "", err
		}
		if size += len(encoded) + 1; size > m.limits.MaxBytes || len(result.Rows) == m.limits.MaxRows {
			result.Truncated = fmt.Sprintf("There are more rows than these %d: a result has at most %d rows and %d bytes. "+
				"Aggregate, return fewer or shorter properties, or page with ORDER BY, SKIP and LIMIT.",
				len(result.Rows), m.limits.MaxRows, m.limits.MaxBytes)
			break
		}
		result.Rows = append(result.Rows, encoded)
	}
	for _, key := range filter.omittedKeys {
		result.Notices = append(result.Notices, fmt.Sprintf("the embedding %s is omitted; to read it, return it by name", key))
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(result)
	return text.String(), err
}

// embeddingFilter removes the embeddings that come along with a whole node, relationship or map.
type embeddingFilter struct {
	query       string
	isNamed     map[string]bool // whether query mentions a key
	omittedKeys []string
}

func (f *embeddingFilter) removeEmbeddings(v any) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			f.removeEmbeddings(item)
		}
	case quiver.Node:
		f.removeEmbeddings(v.Properties)
	case quiver.Relationship:
		f.removeEmbeddings(v.Properties)
	case quiver.Path:
		for _, node := range v.Nodes {
			f.removeEmbeddings(node)
		}
		for _, relationship := range v.Relationships {
			f.removeEmbeddings(relationship)
		}
	case map[string]any:
		for key, item := range v {
			if isEmbedding(item) && !f.isProjected(key) {
				delete(v, key)
			} else {
				f.removeEmbeddings(item)
			}
		}
	}
}

// isProjected reports whether the query puts key in a map, as in n {.key} or {key: ...}. Reading n.key to sort by it does not count.
func (f *embeddingFilter) isProjected(key string) bool {
	isNamed, isKnown := f.isNamed[key]
	if !isKnown {
		name := "`?" + regexp.QuoteMeta(key) + "`?"
		pattern, err := regexp.Compile(`[{,]\s*(\.` + name + `\s*[,}]|` + name + `\s*:)`)
		if isNamed = err == nil && pattern.MatchString(f.query); !isNamed {
			f.omittedKeys = append(f.omittedKeys, key)
		}
		f.isNamed[key] = isNamed
	}
	return isNamed
}

func isEmbedding(v any) bool {
	items, _ := v.([]any)
	return len(items) >= minEmbeddingLength && !slices.ContainsFunc(items, func(item any) bool {
		_, isFloat := item.(float64)
		return !isFloat
	})
}
