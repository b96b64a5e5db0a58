// Package infer drafts a graph file from the tables in a directory. It profiles each table, weighs the evidence that a column
// references a key, ranks the candidate graphs, and tests the best against all the rows.
package infer

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/format/csvfile"
)

// Graph is a drafted graph file.
type Graph struct {
	Nodes         []*Nodes
	Relationships []*Relationships
	// Skipped holds the path of each unused file, with the reason.
	Skipped []string
	// Questions are the relationships that the evidence does not settle. The file has them as comments.
	Questions []*Relationships
	Check     Check
}

// Source is the location of a table and its read settings.
type Source struct {
	Path          string // relative to the directory, with slashes; empty for nodes that have no source
	CSV           csvfile.Options
	Format, Where string
	Hidden        []string
	// Guesses describes the uncertain decisions about the table, for the user to check.
	Guesses []string
}

func (s *Source) addGuess(format string, args ...any) {
	s.Guesses = append(s.Guesses, fmt.Sprintf(format, args...))
}

// Nodes is a node table. Its first label is unique in the graph.
type Nodes struct {
	Source
	Labels           []string
	Key, LabelColumn string
	KeyColumns       []string // replaces Key for a composite key
	Duplicates       string
	// LabelColumnCandidate names a column that could serve as LabelColumn.
	LabelColumnCandidate string
}

// Relationships is a relationship table.
type Relationships struct {
	Source
	Type, TypeColumn string
	From, To         Endpoint
	// Doubt says why the entry is one of Graph.Questions.
	Doubt string

	isBasedOnValues bool // no name supports one of its references
}

// Endpoint is a column of keys, and the label of their nodes or the column that holds it.
type Endpoint = quiver.Endpoint

// FromDirectory infers a graph from the tables in dir and its subdirectories. It calls progress with the number of tables read.
func FromDirectory(ctx context.Context, dir string, memoryLimit int64, progress func(task string, done, total int64)) (*Graph, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := newFinder(dir, memoryLimit)
	tables, err := f.findTables(ctx, progress)
	f.close()
	if err != nil {
		return nil, err
	}
	if len(tables) == 0 {
		return nil, errors.New(strings.Join(slices.Insert(f.skipped, 0, dir+" has no table of nodes or relationships"), "\n  "))
	}
	findReferences(tables)
	rankGraphs(tables)
	graph := draftGraph(tables)
	graph.Skipped = f.skipped
	progress("testing the draft", 0, 0)
	(&draftTester{graph, absolute, memoryLimit}).testDraft(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return graph, nil
}
