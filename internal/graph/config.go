package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/storage"
)

// Config lists the tables of a graph.
type Config struct {
	Nodes []NodeSpec
	Rels  []RelSpec
}

// NodeSpec describes a table of nodes.
type NodeSpec struct {
	Name   string // by default the first label
	Labels []string
	// Source is nil if the nodes are the keys found in relationship tables.
	Source           *source.Spec
	Key, LabelColumn string
	// KeyColumns replaces Key for a composite key. With neither, no relationship can refer to the table.
	KeyColumns []string
	Hidden     []string
	// Duplicates is "first" or "last" to keep that row of a repeated key. Empty makes a repeated key an error.
	Duplicates string
}

// RelSpec describes a table of relationships.
type RelSpec struct {
	Type string
	// TypeColumn, if set, holds each row's type. Type then applies to rows where it is null or empty.
	TypeColumn string
	Source     source.Spec
	From, To   Endpoint
	Hidden     []string
	NoCSR      bool // traverse this table with joins, regardless of Options.CSR
}

// Endpoint names the column that holds one end's keys. Label or Table selects the node tables that they reference.
type Endpoint struct {
	Label, Table, Column string
	Columns              []string // replaces Column for a composite key
	// LabelColumn, if set, holds each row's label. Label then applies to rows where it is null or empty.
	LabelColumn string
}

// Options are the settings and resources that all of an engine's snapshots share.
type Options struct {
	CSR  bool // keep adjacency in the snapshot
	Lazy bool // build each index on its first use
	// MetadataOnly opens a catalog: see OpenCatalog.
	MetadataOnly bool
	Threads      int
	Budget       *budget.Budget // nil sets no limit
	Cache        *source.Cache
	Store        *storage.Store
	// IndexDirectory, if set, holds the stored indexes.
	IndexDirectory string
	// SearchIndexes are built on first use, even without Lazy.
	SearchIndexes []SearchIndexSpec
	// CompileWhere compiles the predicates of the sources' mappings.
	CompileWhere source.PredicateCompiler
	// Progress, if set, is called with the row counts of each scan. Several goroutines call it concurrently.
	Progress func(task string, done, total int64)
}

func (o *Options) newAccount() *budget.Account {
	if o.Budget == nil {
		return nil
	}
	return o.Budget.Open()
}

const (
	keepFirst = "first"
	keepLast  = "last"
)

var endNames = [2]string{"from", "to"}

func (r *RelSpec) getEndpoints() [2]Endpoint { return [2]Endpoint{r.From, r.To} }

// validate checks what can be checked without opening a source.
func (c *Config) validate() error {
	for i := range c.Nodes {
		n := &c.Nodes[i]
		if message := n.ValidationMessage(); message != "" {
			return errs.New(errs.Config, "node table %s %s", cmp.Or(n.getDefaultName(), fmt.Sprint(i+1)), message)
		}
		if n.Name != "" && slices.ContainsFunc(c.Nodes[:i], func(other NodeSpec) bool { return other.Name == n.Name }) {
			return errs.New(errs.Config, "two node tables are named %s", n.Name)
		}
	}
	for i := range c.Rels {
		r := &c.Rels[i]
		if message := r.ValidationMessage(); message != "" {
			return errs.New(errs.Config, "relationship table %s %s", cmp.Or(r.Type, fmt.Sprint(i+1)), message)
		}
	}
	return nil
}

// ValidationMessage returns a validation message to follow the table's name, or "" if the spec is valid.
func (n *NodeSpec) ValidationMessage() string {
	switch {
	case slices.Contains(n.Labels, ""):
		return "has an empty label"
	case n.getDefaultName() == "":
		return "needs a label or a name"
	case n.Key != "" && len(n.KeyColumns) > 0:
		return "has both Key and KeyColumns"
	case n.Key == "" && n.Source == nil:
		return "needs a key that is one name, since it has no source"
	case n.Key == "" && len(n.KeyColumns) == 0 && n.Duplicates != "":
		return "sets duplicates, so it needs a key"
	case n.Duplicates != "" && n.Duplicates != keepFirst && n.Duplicates != keepLast:
		return fmt.Sprintf("has duplicates: %s, which must be %s or %s", n.Duplicates, keepFirst, keepLast)
	case n.Source == nil && n.LabelColumn != "":
		return "has a label_column but no source to read it from"
	}
	return ""
}

// ValidationMessage is like NodeSpec.ValidationMessage.
func (r *RelSpec) ValidationMessage() string {
	if r.Type == "" {
		return "needs a type"
	}
	for i, end := range r.getEndpoints() {
		switch {
		case (end.Column == "") == (len(end.Columns) == 0):
			return fmt.Sprintf("needs a column in `%s`", endNames[i])
		case end.LabelColumn != "" && end.Table != "":
			return fmt.Sprintf("has both a label_column and a table in `%s`", endNames[i])
		case end.LabelColumn == "" && (end.Label == "") == (end.Table == ""):
			return fmt.Sprintf("needs either a label or a table in `%s`", endNames[i])
		}
	}
	return ""
}

func (n *NodeSpec) getDefaultName() string {
	if n.Name == "" && len(n.Labels) > 0 {
		return n.Labels[0]
	}
	return n.Name
}

// nameSet is the set of table names in use.
type nameSet map[string]bool

// addUnique adds and returns baseName, with a numeric suffix if it is already in use.
func (used nameSet) addUnique(baseName string) string {
	name := baseName
	for n := 2; used[name]; n++ {
		name = fmt.Sprintf("%s_%d", baseName, n)
	}
	used[name] = true
	return name
}

// assignNodeTableNames returns a unique name for every node table.
func (c *Config) assignNodeTableNames() (names []string) {
	used := nameSet{}
	for _, n := range c.Nodes {
		used[n.Name] = true
	}
	for _, n := range c.Nodes {
		if n.Name == "" {
			n.Name = used.addUnique(n.getDefaultName())
		}
		names = append(names, n.Name)
	}
	return names
}
