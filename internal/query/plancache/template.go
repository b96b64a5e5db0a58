package plancache

import (
	"context"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/query/exec"
	"github.com/quivergraph/quiver/internal/query/syntax"
)

// maxTemplateTextBytes is the length of the longest query whose literals become parameters.
const maxTemplateTextBytes = 4 * minEntryBytes

// shape holds the texts that differ only in their literals.
type shape struct {
	params    []syntax.LiteralParam        // by literal
	templates variantMap[string, template] // by the literals that do not become parameters
}

// template is a statement with parameters in place of literals. It serves the texts that run faster than they are planned.
// Any other text is planned with its literals, which some rules need.
type template struct {
	statement
	lastProgram  atomic.Pointer[exec.Program] // of the latest text, whether or not it used statement
	lastTextHash atomic.Uint64
	isUnusable   atomic.Bool // a valid text is invalid with parameters
}

// prepareByShape prepares a text that is not cached.
func (c *Cache) prepareByShape(ctx context.Context, request Request) (Prepared, error) {
	var literalBuffer [8]syntax.LiteralToken
	var shapeBuffer [256]byte
	var keyBuffer [32]byte
	shapeBytes, literals := syntax.AppendShape(shapeBuffer[:0], literalBuffer[:0], request.Text)
	if len(literals) == 0 {
		return c.prepareText(ctx, request)
	}
	shapeKey := string(shapeBytes)
	var t *template
	s := c.shapes.get(shapeKey)
	if s != nil {
		t = s.templates.load()[string(s.appendFixedLiterals(keyBuffer[:0], request.Text, literals))]
	}
	if t == nil {
		var err error
		if s, t, err = c.addTemplate(s, shapeKey, request.Text, slices.Clone(literals)); err != nil {
			return Prepared{}, err
		}
	}
	var templateErr error
	if t.recordText(request.Text) {
		var prepared Prepared
		if prepared, templateErr = c.prepareTemplate(ctx, s, t, request, literals); templateErr == nil {
			return prepared, nil
		}
	}
	prepared, err := c.prepareText(ctx, request)
	if err == nil {
		t.lastProgram.Store(prepared.Program)
		if templateErr != nil {
			t.isUnusable.Store(true)
		}
	}
	return prepared, err
}

// addTemplate parses text and adds its template to s. If s is nil, it first adds a shape under shapeKey.
func (c *Cache) addTemplate(s *shape, shapeKey, text string, literals []syntax.LiteralToken) (*shape, *template, error) {
	parsed, err := syntax.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	params := syntax.Parameterize(parsed, literals)
	if s == nil {
		s = &shape{params: params}
		c.shapes.put(shapeKey, s)
	}
	t := &template{syntax: parsed}
	s.templates.put(string(s.appendFixedLiterals(nil, text, literals)), t)
	return s, t, nil
}

// appendFixedLiterals appends to key the literals of text that do not become parameters.
func (s *shape) appendFixedLiterals(key []byte, text string, literals []syntax.LiteralToken) []byte {
	for i, param := range s.params {
		if param.Name == "" {
			key = append(append(key, literals[i].Text(text)...), ' ')
		}
	}
	return key
}

// recordText notes that text is the latest of t, and reports whether it should use t's statement.
// A text that repeats does not, since a hit on the text itself is cheaper.
func (t *template) recordText(text string) (usesTemplate bool) {
	hash, last := maphash.String(hashSeed, text), t.lastProgram.Load()
	return t.lastTextHash.Swap(hash) != hash && last != nil && last.LastRunClass() >= exec.FasterThanPlanning && !last.SkipsUnsortedRows() &&
		!t.isUnusable.Load()
}

func (c *Cache) prepareTemplate(
	ctx context.Context, s *shape, t *template, request Request, literals []syntax.LiteralToken,
) (Prepared, error) {
	params, err := request.BindParams(t.syntax.Params)
	if err != nil {
		return Prepared{}, err
	}
	for i, param := range s.params {
		if param.Name == "" {
			continue
		}
		if params[param.Name], err = param.Parse(request.Text, literals[i]); err != nil {
			return Prepared{}, err
		}
	}
	prepared, err := c.selectProgram(ctx, &t.statement, params, true)
	if err == nil && t.lastProgram.Load() != prepared.Program {
		t.lastProgram.Store(prepared.Program)
	}
	prepared.IsProvisional = true
	return prepared, err
}
