// Package plancache maps query text and parameters to cached programs.
package plancache

import (
	"context"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/graph"
	"github.com/quivergraph/quiver/internal/query/analyze"
	"github.com/quivergraph/quiver/internal/query/exec"
	"github.com/quivergraph/quiver/internal/query/syntax"
	"github.com/quivergraph/quiver/internal/types/value"
)

// Cache prepares queries for one snapshot, and caches their plans. It is safe for concurrent use, and a hit takes no lock.
type Cache struct {
	graph    *graph.Snapshot
	settings exec.Settings

	statements textMap[statement]
	shapes     textMap[shape]
}

// statement is a parsed query with its analyses, by the types of its parameters.
type statement struct {
	syntax   *syntax.Statement
	analyses variantMap[string, analysis]
}

// Request is a query to prepare.
type Request struct {
	Text string
	// BindParams returns a new map with the values of those parameters in names that the caller has.
	BindParams func(names []string) (map[string]value.Value, error)
	// AllowsProvisional means that the caller can handle Prepared.IsProvisional.
	AllowsProvisional bool
}

// Prepared is a program with the parameter values for one run.
type Prepared struct {
	Program *exec.Program
	Params  map[string]value.Value
	// IsProvisional means that Program was chosen for other values of the parameters or literals, because planning would take longer
	// than its recent runs. Its rows are correct, but it may be slow for these values, and its errors may have the positions
	// of another text. The caller must run it with RunInline, and on any error prepare again without AllowsProvisional.
	IsProvisional bool
}

// New returns an empty cache for the snapshot g.
func New(g *graph.Snapshot, s exec.Settings) *Cache { return &Cache{graph: g, settings: s} }

// Prepare returns the program for request.
func (c *Cache) Prepare(ctx context.Context, request Request) (prepared Prepared, err error) {
	defer errs.Recover(&err)
	if s := c.statements.get(request.Text); s != nil {
		return c.prepareStatement(ctx, s, request)
	}
	if request.AllowsProvisional && len(request.Text) <= maxTemplateTextBytes {
		return c.prepareByShape(ctx, request)
	}
	return c.prepareText(ctx, request)
}

// prepareText parses, caches and prepares request.Text.
func (c *Cache) prepareText(ctx context.Context, request Request) (Prepared, error) {
	parsed, err := syntax.Parse(request.Text)
	if err != nil {
		return Prepared{}, err
	}
	analyze.BindImplicitArgs(parsed)
	s := &statement{syntax: parsed}
	c.statements.put(request.Text, s)
	return c.prepareStatement(ctx, s, request)
}

func (c *Cache) prepareStatement(ctx context.Context, s *statement, request Request) (Prepared, error) {
	params, err := request.BindParams(s.syntax.Params)
	if err != nil {
		return Prepared{}, err
	}
	return c.selectProgram(ctx, s, params, request.AllowsProvisional)
}

func (c *Cache) selectProgram(ctx context.Context, s *statement, params map[string]value.Value, allowsProvisional bool) (Prepared, error) {
	var buffer [64]byte
	typeKey := appendTypeKey(buffer[:0], s.syntax.Params, params)
	a := s.analyses.load()[string(typeKey)]
	if a == nil {
		var err error
		if a, err = c.analyzeStatement(ctx, s.syntax, params); err != nil {
			return Prepared{}, err
		}
		s.analyses.put(string(typeKey), a)
	}
	return a.selectProgram(ctx, params, allowsProvisional)
}

// appendTypeKey appends an encoding of the types of the parameters called names to key.
func appendTypeKey(key []byte, names []string, params map[string]value.Value) []byte {
	for _, name := range names {
		v, isBound := params[name]
		if isBound {
			key = append(key, 1+byte(v.Kind()))
		}
		if kind := v.Kind(); kind == value.List || kind == value.Map || kind == value.Decimal {
			t := value.TypeOfParameter(v)
			if key = append(key, t.String()...); t.Arrow != nil {
				key = append(key, t.Arrow.String()...)
			}
		}
		key = append(key, 0)
	}
	return key
}
