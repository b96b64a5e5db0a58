package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/base/suggest"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Mapping describes a view of a table. Its fields apply in order.
type Mapping struct {
	// Where is a predicate over the columns. The view has the rows for which it is true.
	Where string
	// Rename maps the names of columns to new ones.
	Rename map[string]string
	// Explode names the columns that, if they hold lists, give a row for each item.
	Explode []string
	// Keys adds a column for each tuple of columns, called FormatKeyName. For an empty tuple it is null.
	Keys [][]string
}

// Predicate is a compiled Mapping.Where. It is not safe for concurrent use.
type Predicate struct {
	Columns []*Column // at least one
	// Select returns the ascending rows for which the predicate is true, given the values of Columns.
	Select func(columns []*vector.Vector) ([]uint32, error)
	Close  func()
	// Bounds are implied by the predicate.
	Bounds []Bound
	// IsVolatile is set if Select can give other rows for the same values, because it reads the clock.
	IsVolatile bool
}

// PredicateCompiler compiles text for the columns of t.
type PredicateCompiler func(ctx context.Context, text string, t *Table) (*Predicate, error)

// mappingState is what a refresh of a view reuses. Its maps are keyed by the content of a part.
type mappingState struct {
	base         *Table
	excludedRows map[string][]uint32 // relative to the part
	expansions   map[string]*expansion
	isVolatile   bool // that of the predicate
}

// ApplyMapping returns the view of t that m describes, which the caller releases. previous is nil, or the result for an earlier
// version of t: it is returned if t is that version, and otherwise only the parts that changed are evaluated. A volatile
// predicate is evaluated for all of them.
func (t *Table) ApplyMapping(ctx context.Context, m Mapping, compile PredicateCompiler, previous *Table) (_ *Table, err error) {
	defer errs.Recover(&err)
	before := new(mappingState)
	if previous != nil && previous.mapping != nil {
		if before = previous.mapping; before.base == t && !before.isVolatile {
			previous.Retain()
			return previous, nil
		}
	}
	state := &mappingState{base: t, excludedRows: map[string][]uint32{}, expansions: map[string]*expansion{}}
	var steps []func(*Table) (*Table, error)
	if m.Where != "" {
		steps = append(steps, func(t *Table) (*Table, error) { return t.filterRows(ctx, m.Where, compile, before, state) })
	}
	if len(m.Rename) > 0 {
		steps = append(steps, func(t *Table) (*Table, error) { return t.renameColumns(m.Rename) })
	}
	for _, name := range m.Explode {
		steps = append(steps, func(t *Table) (*Table, error) { return t.explodeColumn(ctx, name, before, state) })
	}
	for _, names := range m.Keys {
		steps = append(steps, func(t *Table) (*Table, error) { return t.addKeyColumn(names) })
	}
	view := t
	view.Retain()
	for _, step := range steps {
		next, err := step(view)
		if err != nil {
			view.Release()
			return nil, err
		}
		if next != nil { // otherwise the step does not apply
			next.attachCacheEntries(previous)
			view.Release()
			view = next
		}
	}
	if view != t {
		hash := xxh3.New()
		fmt.Fprintf(hash, "%q%q", t.identity, m)
		for _, c := range view.columns { // a predicate may depend on the time
			fmt.Fprint(hash, c.entry.key)
		}
		view.mapping, view.identity = state, fmt.Sprintf("%016x", hash.Sum64())
		if before.base == t && previous.identity == view.identity {
			view.Release()
			previous.Retain()
			return previous, nil
		}
	}
	return view, nil
}

// newView returns a table with the columns of t under the names that rename gives, and as yet no parts or cache entries.
func (t *Table) newView(rename map[string]string) *Table {
	t.Retain()
	view := &Table{
		name: t.name, version: t.version, cache: t.cache, inMemory: t.inMemory, direct: t.direct, borrowed: t.borrowed, origin: t,
		hasHiddenRows: t.hasHiddenRows, deferredConcurrency: t.deferredConcurrency,
	}
	view.refs.Store(1)
	for _, c := range t.columns {
		name, isRenamed := rename[c.Name]
		if !isRenamed {
			name = c.Name
		}
		added := view.addColumn(arrow.Field{Name: name, Metadata: c.Metadata}, c.Type)
		added.IsAmbiguous, added.isComposite = c.IsAmbiguous, c.isComposite
	}
	return view
}

// requireColumn returns the column that the setting of a mapping names.
func (t *Table) requireColumn(setting, name string) (*Column, error) {
	switch c := t.Column(name); {
	case c == nil:
		return nil, errs.New(errs.Config, "the column %q in %s is not in %s%s", name, setting, t.name,
			suggest.Hint(name, slices.Sorted(maps.Keys(t.byName))))
	case c.IsAmbiguous:
		return nil, errs.New(errs.Data, "%s has two columns named %q, so %s cannot use it", t.name, name, setting)
	default:
		return c, nil
	}
}

func (t *Table) renameColumns(rename map[string]string) (*Table, error) {
	newNames := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(rename)) {
		if _, err := t.requireColumn("rename", name); err != nil {
			return nil, err
		}
		newName := rename[name]
		if _, isVacated := rename[newName]; newName == "" || newNames[newName] || t.Column(newName) != nil && !isVacated {
			return nil, errs.New(errs.Config, "rename gives the column %q of %s the name %q, which is empty or already in use", name, t.name,
				newName)
		}
		newNames[newName] = true
	}
	view := t.newView(rename)
	view.parts, view.rows = t.parts, t.rows
	return view, nil
}

// getLiveContentKey identifies the live rows of a part in the given columns.
func (t *Table) getLiveContentKey(part int, columns ...*Column) string {
	key := []byte(t.parts[part].deletions.getID())
	for _, c := range columns {
		key = c.entry.spans[part].appendContent(fmt.Appendf(key, "%q%s", c.Name, formatTypeID(c.Type)))
	}
	return string(key)
}

// filterRows returns the rows of t for which the predicate text is true, without cache entries.
func (t *Table) filterRows(ctx context.Context, text string, compile PredicateCompiler, before, state *mappingState) (*Table, error) {
	memory, predicates := t.cache.budget.Open(), make([]*Predicate, t.cache.threads)
	defer func() {
		for _, p := range predicates {
			if p != nil {
				p.Close()
			}
		}
	}()
	var err error
	if predicates[0], err = compile(ctx, text, t); err != nil {
		return nil, err
	}
	state.isVolatile = predicates[0].IsVolatile
	lease := NewLease(ctx, memory)
	parts := slices.Collect(t.selectParts(pruneParts(lease, t.rows, predicates[0].Bounds)))
	lease.Close()
	t.openFiles(ctx, predicates[0].Columns, slices.Values(parts))
	keys, excluded := make([]string, len(parts)), make([][]uint32, len(parts))
	err = parallel.For(ctx, len(predicates), len(parts), func(worker, i int) (err error) {
		var isKnown bool
		keys[i] = t.getLiveContentKey(t.findPart(parts[i].first), predicates[0].Columns...)
		if excluded[i], isKnown = before.excludedRows[keys[i]]; !isKnown || state.isVolatile {
			if predicates[worker] == nil {
				predicates[worker], err = compile(ctx, text, t)
			}
			if err == nil {
				excluded[i], err = t.findExcludedRows(ctx, parts[i], predicates[worker])
			}
		}
		if err != nil {
			return err
		}
		return memory.Grow(12*int64(len(excluded[i])), "the rows that where excludes from "+t.name)
	})
	if err != nil {
		memory.Close()
		return nil, err
	}
	view := t.newView(nil)
	view.memory = memory
	for i := range parts {
		p := *parts[i]
		if state.excludedRows[keys[i]] = excluded[i]; len(excluded[i]) > 0 {
			p.deletions, p.rows = p.deletions.withRows(excluded[i], 0), p.rows-len(excluded[i])
		}
		view.addPart(p)
	}
	return view, nil
}

func (t *Table) findExcludedRows(ctx context.Context, p *part, predicate *Predicate) (excluded []uint32, err error) {
	err = t.Scan(ctx, 1, predicate.Columns, p.first, p.first+p.rows, func(_, first int, columns []*vector.Vector) error {
		selected, err := predicate.Select(columns)
		for _, row := range listLiveRows(selected, 0, columns[0].Len) {
			excluded = append(excluded, uint32(first-p.first)+row)
		}
		return err
	})
	slices.Sort(excluded)
	return excluded, err
}

// isList reports whether the values of c are lists.
func (c *Column) isList() bool { return c != nil && c.Type.Kind == value.List }
