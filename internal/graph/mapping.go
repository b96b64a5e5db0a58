package graph

import (
	"slices"

	"github.com/quivergraph/quiver/internal/source"
)

// resolveMappings returns c with the mappings of its sources completed, and with every key and endpoint in one column of them.
func (c Config) resolveMappings() Config {
	c.Nodes, c.Rels = slices.Clone(c.Nodes), slices.Clone(c.Rels)
	for i := range c.Nodes {
		n := &c.Nodes[i]
		if n.Source == nil {
			continue
		}
		n.Source = new(*n.Source)
		m := &n.Source.Mapping
		n.Hidden, n.LabelColumn = resolveNames(m, n.Hidden...), resolveNames(m, n.LabelColumn)[0]
		if n.Key, n.KeyColumns = resolveKey(m, n.Key, n.KeyColumns); len(n.KeyColumns) != 1 {
			n.Hidden = append(n.Hidden, n.Key)
		}
	}
	for i := range c.Rels {
		r := &c.Rels[i]
		m := &r.Source.Mapping
		r.Hidden, r.TypeColumn = resolveNames(m, r.Hidden...), resolveNames(m, r.TypeColumn)[0]
		for _, end := range []*Endpoint{&r.From, &r.To} {
			end.Column, end.Columns = resolveKey(m, end.Column, end.Columns)
			end.LabelColumn, m.Explode = resolveNames(m, end.LabelColumn)[0], append(m.Explode, end.Columns...)
		}
	}
	return c
}

// resolveNames returns the new name of each of names that m renames. A name that is itself a new one is kept.
func resolveNames(m *source.Mapping, names ...string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		if newName, isRenamed := m.Rename[name]; isRenamed && name != "" && getStoredName(m, name) == name {
			names[i] = newName
		}
	}
	return names
}

// getStoredName returns the name that the column called name has before m renames it.
func getStoredName(m *source.Mapping, name string) string {
	for stored, newName := range m.Rename {
		if newName == name {
			return stored
		}
	}
	return name
}

// resolveKey returns the one column that holds a key, which it adds to m if necessary, and the key's components.
func resolveKey(m *source.Mapping, column string, columns []string) (string, []string) {
	if column != "" {
		columns = []string{column}
	}
	if columns = resolveNames(m, columns...); len(columns) == 1 {
		return columns[0], columns
	}
	m.Keys = append(m.Keys, columns)
	return source.FormatKeyName(columns), columns
}

// getStoredNames is getStoredName for each of names.
func getStoredNames(m *source.Mapping, names []string) (stored []string) {
	for _, name := range names {
		stored = append(stored, getStoredName(m, name))
	}
	return stored
}

// countKeyColumns returns the number of components of the table's key, which is 0 if it has none.
func (n *NodeSpec) countKeyColumns() int {
	if n.Source == nil {
		return 1
	}
	return len(n.KeyColumns)
}
