package infer

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quivergraph/quiver"
)

// Check is the outcome of opening a draft and reading all its keys and endpoints.
type Check struct {
	Schema quiver.Schema
	Stats  quiver.Stats
	// Err is a failure that no single entry of the draft causes.
	Err error
}

// draftTester tests a draft against all the rows, of which the ranking saw only samples.
type draftTester struct {
	graph       *Graph
	dir         string // absolute
	memoryLimit int64
}

// testDraft turns each entry that the data refutes into a question, and sets the graph's Check for the rest.
func (d *draftTester) testDraft(ctx context.Context) {
	for g, isChanged := d.graph, true; isChanged && ctx.Err() == nil; {
		g.removeUnusedNodes()
		switch g.Check = d.openEntries(ctx, g.Nodes, g.Relationships); {
		case g.Check.Err == nil:
			isChanged = g.demoteRelationships(d.findUnmatchedEndpoints)
		case errors.Is(g.Check.Err, quiver.ErrMemory):
			return
		default:
			isChanged = d.removeInvalidKeys(ctx) ||
				g.demoteRelationships(func(r *Relationships) string { return d.findOpenFailure(ctx, r) })
		}
	}
}

// demoteRelationships moves the relationships for which findObjection returns a reason to the questions, and reports whether any did.
func (g *Graph) demoteRelationships(findObjection func(*Relationships) string) bool {
	questionCount := len(g.Questions)
	g.Relationships = slices.DeleteFunc(g.Relationships, func(r *Relationships) bool {
		if r.Doubt = findObjection(r); r.Doubt != "" {
			g.Questions = append(g.Questions, r)
		}
		return r.Doubt != ""
	})
	return len(g.Questions) > questionCount
}

// removeUnusedNodes removes the node tables that have no source and that no relationship supplies.
func (g *Graph) removeUnusedNodes() {
	g.Nodes = slices.DeleteFunc(g.Nodes, func(n *Nodes) bool {
		return n.Path == "" && !slices.ContainsFunc(g.Relationships, func(r *Relationships) bool { return r.mayReference(n) })
	})
}

func (r *Relationships) mayReference(n *Nodes) bool {
	return slices.ContainsFunc([]Endpoint{r.From, r.To}, func(e Endpoint) bool {
		return slices.Contains(n.Labels, e.Label) || e.LabelColumn != "" && n.Path != ""
	})
}

// findUnmatchedEndpoints objects to r if no row matches, or if most do not and only sampled values suggested it.
func (d *draftTester) findUnmatchedEndpoints(r *Relationships) string {
	rowCount, edgeCount := 0, 0
	for _, table := range d.graph.Check.Stats.Relationships {
		if table.Source == filepath.Join(d.dir, r.Path) && (table.Type == r.Type || r.TypeColumn != "") {
			rowCount, edgeCount = rowCount+table.Rows, edgeCount+table.Edges
		}
	}
	if rowCount > 0 && edgeCount == 0 || 2*edgeCount < rowCount && r.isBasedOnValues {
		return fmt.Sprintf("only %d of its %d rows match nodes", edgeCount, rowCount)
	}
	return ""
}

// removeInvalidKeys removes the key of each node table that does not open with it, and reports whether there was one.
func (d *draftTester) removeInvalidKeys(ctx context.Context) (isChanged bool) {
	for _, n := range d.graph.Nodes {
		if n.Path == "" || n.Key == "" && n.KeyColumns == nil {
			continue
		}
		if err := d.openEntries(ctx, []*Nodes{n}, nil).Err; err != nil {
			n.addGuess("it has no key, because the likeliest fails: %s", d.formatError(err))
			n.Key, n.KeyColumns, n.Duplicates, isChanged = "", nil, "", true
		}
	}
	return isChanged
}

// findOpenFailure objects to r if it does not open with its own node tables.
func (d *draftTester) findOpenFailure(ctx context.Context, r *Relationships) string {
	nodes := slices.DeleteFunc(slices.Clone(d.graph.Nodes), func(n *Nodes) bool { return !r.mayReference(n) })
	if err := d.openEntries(ctx, nodes, []*Relationships{r}).Err; err != nil {
		return "it fails: " + d.formatError(err)
	}
	return ""
}

func (d *draftTester) formatError(err error) string {
	return strings.ReplaceAll(err.Error(), d.dir+string(filepath.Separator), "")
}

func (d *draftTester) openEntries(ctx context.Context, nodes []*Nodes, relationships []*Relationships) Check {
	var config quiver.Config
	for _, n := range nodes {
		config.Nodes = append(config.Nodes, quiver.NodeTable{
			Labels: n.Labels, Source: d.convertSource(n.Source), Key: n.Key, KeyColumns: n.KeyColumns, LabelColumn: n.LabelColumn,
			Hidden: n.Hidden, Duplicates: n.Duplicates,
		})
	}
	for _, r := range relationships {
		config.Relationships = append(config.Relationships, quiver.RelationshipTable{
			Type: r.Type, TypeColumn: r.TypeColumn, Source: d.convertSource(r.Source), From: r.From, To: r.To, Hidden: r.Hidden,
		})
	}
	engine, err := quiver.Open(ctx, config, quiver.WithLazyIndexes(true), quiver.WithMemoryLimit(d.memoryLimit))
	if err != nil {
		return Check{Err: err}
	}
	defer engine.Close()
	schema, err := engine.Schema(ctx)
	return Check{Schema: schema, Stats: engine.Stats(), Err: err}
}

func (d *draftTester) convertSource(s Source) quiver.Source {
	if s.Path == "" {
		return quiver.Source{}
	}
	return quiver.Source{Path: filepath.Join(d.dir, s.Path), Format: s.Format, Where: s.Where, CSV: s.CSV}
}
