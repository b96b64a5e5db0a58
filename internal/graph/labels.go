package graph

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// rowLabels is a dictionary-encoded label column.
type rowLabels struct {
	codes        []uint16
	columnLabels [][]string // by code: the labels in the column
	allLabels    [][]string // by code: the table's labels, then columnLabels
	byLabel      map[string]*labelRows
	names        []string // the keys of byLabel, sorted
}

// labelRows is the set of rows that get one label from the label column and not from the table.
type labelRows struct {
	codes         []uint16 // by row
	matchingCodes []uint16 // the codes that include the label
	count         int

	once  sync.Once
	flags []bool // by code
}

// getFlagsByCode expands matchingCodes into flags on first use. Doing so for every label would take quadratic space.
func (l *labelRows) getFlagsByCode() []bool {
	l.once.Do(func() {
		l.flags = make([]bool, math.MaxUint16+1)
		for _, code := range l.matchingCodes {
			l.flags[code] = true
		}
	})
	return l.flags
}

// RowLabels returns the sorted labels not in Labels that occur in the label column, or did in an earlier snapshot.
func (t *NodeTable) RowLabels() []string {
	if t.rowLabels == nil {
		return nil
	}
	return t.rowLabels.Peek().names
}

// LabelFraction returns the fraction of the rows that have a label.
func (t *NodeTable) LabelFraction(label string) float64 {
	if slices.Contains(t.Labels, label) {
		return 1
	}
	if rows := t.getLabelRows(label); rows != nil && rows.count > 0 {
		return float64(rows.count) / float64(t.Count)
	}
	return 0
}

// getLabelRows returns the rows that have label, or nil if all or none do.
func (t *NodeTable) getLabelRows(label string) *labelRows {
	if t.rowLabels == nil {
		return nil
	}
	return t.rowLabels.Peek().byLabel[label]
}

// LabelsAt returns the labels of the node at a position. The caller must not change the list.
func (t *NodeTable) LabelsAt(position uint32) []string {
	if t.rowLabels == nil {
		return t.Labels
	}
	l := t.rowLabels.Peek()
	return l.allLabels[l.codes[position]]
}

func (t *NodeTable) loadLabels(ctx context.Context, old *NodeTable) error {
	if t.spec.LabelColumn == "" {
		return nil
	}
	var unchanged []source.Run
	if old != nil {
		unchanged = findUnchangedRows(ctx, old.Source, t.Source, t.spec.LabelColumn)
		if areAllRowsUnchanged(unchanged, old.Source, t.Source) {
			t.rowLabels = old.rowLabels.retain()
			return nil
		}
	}
	t.rowLabels = newShared[rowLabels](&t.snapshot.options)
	_, err := t.rowLabels.Get(ctx, func() (*rowLabels, error) { return t.readLabels(ctx, old, unchanged) })
	return err
}

func (t *NodeTable) readLabels(ctx context.Context, old *NodeTable, unchanged []source.Run) (*rowLabels, error) {
	if err := t.rowLabels.memory.Grow(2*int64(t.Source.Rows()), "the labels of "+t.Name); err != nil {
		return nil, err
	}
	l := &rowLabels{codes: make([]uint16, t.Source.Rows())}
	encoder := labelEncoder{table: t, labels: l, codes: map[string]uint16{}}
	if len(unchanged) > 0 {
		if err := encoder.copyUnchanged(old.rowLabels.Peek(), unchanged); err != nil {
			return nil, err
		}
	}
	columnScan := scan{task: "reading the labels of " + t.Name, table: t.Source,
		columns: []*source.Column{t.Source.Column(t.spec.LabelColumn)}, unchanged: unchanged}
	if err := columnScan.run(ctx, &t.snapshot.options, encoder.encodeBatch); err != nil {
		return nil, err
	}
	var previousLabels []string
	if old != nil {
		previousLabels = old.RowLabels()
	}
	l.buildLabelIndex(t.Labels, previousLabels)
	return l, nil
}

// buildLabelIndex fills byLabel. previousLabels stay in it even if no row has them any more, so that queries and endpoints
// that name them remain valid after a refresh.
func (l *rowLabels) buildLabelIndex(tableLabels, previousLabels []string) {
	counts := make([]int, len(l.columnLabels))
	for _, code := range l.codes {
		counts[code]++
	}
	l.byLabel = map[string]*labelRows{}
	for _, label := range previousLabels {
		l.byLabel[label] = &labelRows{codes: l.codes}
	}
	for code, columnLabels := range l.columnLabels {
		allLabels := slices.Clone(tableLabels)
		for _, label := range columnLabels {
			if slices.Contains(allLabels, label) {
				continue
			}
			allLabels = append(allLabels, label)
			if l.byLabel[label] == nil {
				l.byLabel[label] = &labelRows{codes: l.codes}
			}
			rows := l.byLabel[label]
			rows.matchingCodes, rows.count = append(rows.matchingCodes, uint16(code)), rows.count+counts[code]
		}
		l.allLabels = append(l.allLabels, slices.Clip(allLabels))
	}
	l.names = listSortedKeys(l.byLabel)
}

// labelEncoder assigns codes to the distinct values of a label column.
type labelEncoder struct {
	table  *NodeTable
	labels *rowLabels

	mu    sync.Mutex
	codes map[string]uint16
}

func (c *labelEncoder) encode(labels []string) (uint16, error) {
	key := strings.Join(labels, "\x00")
	code, found := c.codes[key]
	if found {
		return code, nil
	}
	if len(c.codes) > math.MaxUint16 {
		return 0, errs.New(errs.Limit, "the label_column %s of node table %s has more than %d distinct values",
			c.table.spec.LabelColumn, c.table.Name, len(c.codes))
	}
	code = uint16(len(c.codes))
	cloned := make([]string, len(labels))
	for i, label := range labels {
		cloned[i] = strings.Clone(c.table.normalizeName(label)) // not to keep a decoded page alive
	}
	c.codes[strings.Clone(key)], c.labels.columnLabels = code, append(c.labels.columnLabels, cloned)
	return code, nil
}

// copyUnchanged re-encodes the unchanged rows of old, which frees the codes that no row has any more.
func (c *labelEncoder) copyUnchanged(old *rowLabels, unchanged []source.Run) (err error) {
	codes, isEncoded := make([]uint16, len(old.columnLabels)), make([]bool, len(old.columnLabels))
	for _, run := range unchanged {
		for i, code := range old.codes[run.From : run.From+run.Len] {
			if !isEncoded[code] {
				if codes[code], err = c.encode(old.columnLabels[code]); err != nil {
					return err
				}
				isEncoded[code] = true
			}
			c.labels.codes[run.To+i] = codes[code]
		}
	}
	return nil
}

func (c *labelEncoder) encodeBatch(_, first int, columns []*vector.Vector) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var labels []string
	for i := range columns[0].Len {
		labels = appendLabels(labels[:0], columns[0].Value(i))
		if c.labels.codes[first+i], err = c.encode(labels); err != nil {
			return err
		}
	}
	return nil
}

// appendLabels appends the labels in cell, a string or a list of strings. It skips nulls and empty strings.
func appendLabels(labels []string, cell value.Value) []string {
	switch {
	case cell.Kind() == value.List:
		for i := range cell.Len() {
			labels = appendLabels(labels, cell.At(i))
		}
	case cell.Kind() == value.String && cell.Str() != "":
		labels = append(labels, cell.Str())
	}
	return labels
}
