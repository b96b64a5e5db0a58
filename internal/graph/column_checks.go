package graph

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
)

// checkColumns verifies that the sources have the columns that the configuration names.
func (s *Snapshot) checkColumns() error {
	for _, t := range s.Nodes {
		if err := t.checkColumns(); err != nil {
			return err
		}
	}
	for _, t := range s.Rels {
		owner := "relationship table " + t.Name
		err := cmp.Or(
			checkSize(owner, t.Source),
			requireColumns(owner, "`from` column", t.Source, t.spec.From.Column),
			requireColumns(owner, "`to` column", t.Source, t.spec.To.Column),
			requireColumns(owner, "hidden column", t.Source, t.spec.Hidden...),
			checkAmbiguousColumns(t.Source, t.spec.Hidden, t.spec.From.Column, t.spec.To.Column, t.spec.TypeColumn),
		)
		if err == nil && t.spec.TypeColumn != "" {
			err = requireColumns(owner, "type_column", t.Source, t.spec.TypeColumn)
		}
		for _, end := range t.spec.getEndpoints() {
			if err == nil && end.LabelColumn != "" {
				err = requireColumns(owner, "label_column", t.Source, end.LabelColumn)
			}
		}
		if err != nil {
			return err
		}
		t.initProperties()
	}
	return nil
}

func (t *NodeTable) checkColumns() error {
	owner, from := "node table "+t.Name, t.origin.table
	if from == nil {
		for _, name := range t.spec.Hidden {
			if name != t.spec.Key {
				return errs.New(errs.Config, "%s hides %s, but has no source and so no column besides its key %s", owner, name, t.spec.Key)
			}
		}
		return nil
	}
	err := cmp.Or(checkSize(owner, from), requireColumns(owner, "key", from, t.spec.Key),
		requireColumns(owner, "hidden column",
			from, t.spec.Hidden...), checkAmbiguousColumns(from, t.spec.Hidden, t.spec.Key, t.spec.LabelColumn))
	if err != nil || t.spec.LabelColumn == "" {
		return err
	}
	if err := requireColumns(owner, "label_column", from, t.spec.LabelColumn); err != nil {
		return err
	}
	columnType := from.Column(t.spec.LabelColumn).Type
	kind := columnType.Kind
	if kind == value.List {
		kind = columnType.Elem.Kind
	}
	if kind != value.String && kind != value.Null {
		return errs.New(errs.Config, "the label_column %s of %s must have type STRING or LIST<STRING>, but has %s",
			t.spec.LabelColumn, owner, columnType)
	}
	return nil
}

func checkSize(owner string, t *source.Table) error {
	if int64(t.Rows()) > math.MaxUint32 {
		return errs.New(errs.Limit, "%s has %d rows, and the limit is %d", owner, t.Rows(), uint32(math.MaxUint32))
	}
	return nil
}

// checkAmbiguousColumns rejects a name that several columns of t share, unless it is hidden and not in required.
func checkAmbiguousColumns(t *source.Table, hidden []string, required ...string) error {
	for _, c := range t.Columns() {
		if c.IsAmbiguous && (!slices.Contains(hidden, c.Name) || c.Name != "" && slices.Contains(required, c.Name)) {
			return errs.New(errs.Data, "%s has two columns named %q; rename one, or list the name under `hidden` if it is unused",
				t.Name(), c.Name)
		}
	}
	return nil
}

func requireColumns(owner, role string, t *source.Table, names ...string) error {
	for _, name := range names {
		if t.Column(name) != nil {
			continue
		}
		var available []string
		for _, c := range t.Columns() {
			available = append(available, c.Name)
		}
		return errs.New(errs.Config, "the %s %q of %s is not in %s%s",
			role, name, owner, t.Name(), formatNameHint(name, "columns", available))
	}
	return nil
}

// formatNameHint suggests the entry of available nearest to name, or else lists the first few.
func formatNameHint(name, plural string, available []string) string {
	const maxListed = 12
	if suggestion := suggest.Hint(name, available); suggestion != "" || len(available) == 0 {
		return suggestion
	}
	var text strings.Builder
	text.WriteString("; the " + plural + " are " + available[0])
	for _, other := range available[1:min(len(available), maxListed)] {
		text.WriteString(", " + other)
	}
	if len(available) > maxListed {
		fmt.Fprintf(&text, " and %d more", len(available)-maxListed)
	}
	return text.String()
}
