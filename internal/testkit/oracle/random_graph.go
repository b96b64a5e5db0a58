package oracle

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
)

// sharedLabel is on several tables, which then have keys of one type and none in common.
const sharedLabel = "S"

var (
	tableLabels  = []string{"A", "B", "C"}
	columnLabels = []string{"X", "Y"}
	relTypes     = []string{"R", "T", "U"}
	stringValues = []string{"a", "ab", "Ab", "b", ""}
)

type graphGenerator struct {
	*rand.Rand
	tables     []Table
	serial     int64
	size       int // the maximum row count of a node table
	nulls      bool
	sharedText bool
	boundary   *rand.Rand // draws boundaryColumn
}

// RandomGraph returns a small multigraph. Many seeds lack each irregularity (nulls, self-loops, parallel edges),
// since some rules fire only in its absence.
func RandomGraph(seed uint64) *Graph {
	m := &graphGenerator{Rand: rand.New(rand.NewPCG(seed, 1)), boundary: rand.New(rand.NewPCG(seed, 5))}
	m.size, m.nulls, m.sharedText = []int{2, 3, 4, 4, 5, 6, 8, 16}[m.IntN(8)], m.IntN(3) > 0, m.IntN(4) == 0
	for _, label := range tableLabels[:1+m.IntN(3)] {
		m.tables = append(m.tables, m.generateNodeTable(label))
	}
	nodeTables := len(m.tables)
	for range 1 + m.IntN(4) {
		pickLabel := func() string { labels := m.tables[m.IntN(nodeTables)].Labels; return labels[m.IntN(len(labels))] }
		from, to := pickLabel(), pickLabel()
		if m.IntN(3) == 0 {
			to = from
		}
		m.tables = append(m.tables, m.generateRelTable(relTypes[m.IntN(len(relTypes))], from, to))
	}
	return newGraph(m.tables)
}

// generateRow fills in the columns that are not structural.
func (m *graphGenerator) generateRow(t Table) map[string]any {
	m.serial++
	row := map[string]any{}
	for _, c := range t.Columns {
		switch {
		case c.Name == SerialColumn:
			row[c.Name] = m.serial
		case c.Name == boundaryColumn:
			if row[c.Name] = m.boundary.Int64N(4); m.boundary.IntN(4) == 0 {
				row[c.Name] = boundaryIntegers[m.boundary.IntN(len(boundaryIntegers))]
			}
		case m.nulls && m.IntN(5) == 0:
		case c.Name == LabelColumn:
			row[c.Name] = columnLabels[m.IntN(len(columnLabels))]
		case c.Zero == "":
			row[c.Name] = stringValues[m.IntN(len(stringValues))]
		case c.Zero == 0.0:
			row[c.Name] = float64(m.IntN(7)) / 2
		default:
			row[c.Name] = m.Int64N(4)
		}
	}
	return row
}

func (m *graphGenerator) generateNodeTable(label string) Table {
	t := Table{Labels: []string{label}}
	first, stride, text := 0, []int{1, 1, 1, 1_000_003}[m.IntN(4)], m.IntN(4) == 0
	if m.IntN(2) == 0 {
		t.Labels = append(t.Labels, sharedLabel)
		first, stride, text = len(m.tables), len(tableLabels)*stride, m.sharedText
	}
	generateKey := func(i int) any {
		if text {
			return fmt.Sprint("k", first+i*stride)
		}
		return int64(first + i*stride)
	}
	t.Columns = []Column{
		{KeyColumn, getZeroValue(generateKey(0))}, {SerialColumn, int64(0)}, {"n", int64(0)}, {"s", ""}, {boundaryColumn, int64(0)},
	}
	for _, c := range []Column{{"f", 0.0}, {"m", []any{"", int64(0)}[m.IntN(2)]}, {LabelColumn, ""}} {
		if m.IntN(2) == 0 {
			t.Columns = append(t.Columns, c)
		}
	}
	for i := range m.chooseRowCount(m.size) {
		row := m.generateRow(t)
		if row[KeyColumn] = generateKey(i); m.nulls && m.IntN(15) == 0 {
			row[KeyColumn] = nil
		}
		t.Rows = append(t.Rows, row)
	}
	if m.IntN(2) == 0 {
		m.Shuffle(len(t.Rows), func(i, j int) { t.Rows[i], t.Rows[j] = t.Rows[j], t.Rows[i] })
	}
	return t
}

func getZeroValue(key any) any {
	if _, text := key.(string); text {
		return ""
	}
	return int64(0)
}

func (m *graphGenerator) chooseRowCount(maxCount int) int {
	if m.IntN(25) == 0 {
		return 0
	}
	return maxCount - m.IntN(maxCount/2+1)
}

// listKeys returns the keys under a label in the order of their rows, and the zero of their type, which may match no node.
func (m *graphGenerator) listKeys(label string) (keys []any, zero any) {
	for _, t := range m.tables {
		if slices.Contains(t.Labels, label) {
			zero = t.Columns[0].Zero
			for _, row := range t.Rows {
				if row[KeyColumn] != nil {
					keys = append(keys, row[KeyColumn])
				}
			}
		}
	}
	return keys, zero
}

func (m *graphGenerator) generateRelTable(typ, from, to string) Table {
	sources, fromZero := m.listKeys(from)
	targets, toZero := m.listKeys(to)
	t := Table{Type: typ, From: from, To: to, Columns: []Column{{FromColumn, fromZero}, {ToColumn, toZero}, {SerialColumn, int64(0)}}}
	t.Columns = append(t.Columns, Column{boundaryColumn, int64(0)})
	if m.IntN(5) > 0 {
		t.Columns = append(t.Columns, Column{"w", int64(0)})
	}
	pairs := m.generatePairs(len(sources), len(targets))
	if m.IntN(2) == 0 {
		pairs = slices.DeleteFunc(pairs, func(p [2]int) bool { return sources[p[0]] == targets[p[1]] })
	}
	slices.SortFunc(pairs, func(a, b [2]int) int { return cmp.Or(a[0]-b[0], a[1]-b[1]) })
	if m.IntN(2) == 0 {
		pairs = slices.Compact(pairs)
	}
	if m.IntN(2) == 0 {
		m.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
	}
	dangling := m.IntN(4) == 0
	for _, p := range pairs {
		row := m.generateRow(t)
		row[FromColumn], row[ToColumn] = sources[p[0]], targets[p[1]]
		if end := t.Columns[m.IntN(2)]; dangling && m.IntN(4) == 0 {
			row[end.Name] = []any{nil, end.Zero}[m.IntN(2)]
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// generatePairs returns positions of sources and targets: one to one, many to one, one to many, or usually many to many.
func (m *graphGenerator) generatePairs(sources, targets int) (pairs [][2]int) {
	if sources == 0 || targets == 0 {
		return nil
	}
	switch m.IntN(8) {
	case 0:
		for source, target := range m.Perm(targets)[:min(sources, targets)] {
			pairs = append(pairs, [2]int{source, target})
		}
	case 1, 2:
		for source := range sources {
			pairs = append(pairs, [2]int{source, m.IntN(targets)})
		}
	case 3:
		for target := range targets {
			pairs = append(pairs, [2]int{m.IntN(sources), target})
		}
	default:
		for range m.chooseRowCount([]int{2 * m.size, 2 * m.size, 16}[m.IntN(3)] + 1) {
			pairs = append(pairs, [2]int{m.IntN(sources), m.IntN(targets)})
		}
	}
	return pairs
}
