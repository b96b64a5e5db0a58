package sparksql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/query/ir"
)

const (
	// These replace Spark's default limits on a recursive query, which are 100 levels and a million rows.
	maxRecursionLevels = 1_000_000
	maxRecursionRows   = 2_000_000_000
	// recursionDepth is about the number of views that take Spark as long to resolve as one recursive query does.
	recursionDepth = 8

	levelColumn = "level"
)

// joinRecursive finds the paths from the distinct start nodes of r with a recursive query, and joins them to r.
func (s *search) joinRecursive(r *relation, hop ir.Hop) pathRow {
	starts, step := s.fork(r), s.scanView(s.steps)
	s.columns = append(s.columns, searchColumn{
		startColumn, func(start operand) string { return s.getField(start, idField) },
		func(previous string, _ *relation) string { return previous },
	})
	if hop.IsShortestPath() {
		s.columns = append(s.columns, newCounterColumn(levelColumn))
	}
	var names, initial, extended []string
	for _, column := range s.columns {
		names, initial = append(names, column.name), append(initial, column.formatInitial(starts.vars[hop.From]))
		extended = append(extended, column.formatExtended(getPreviousValue(column.name), step)+" AS "+column.name)
	}
	paths := &view{name: s.newName("_paths")}
	recursiveTerm := fmt.Sprintf("SELECT %s\n  FROM %s AS previous\n  JOIN %s ON %s AND %s < %d", strings.Join(extended, ", "), paths.name,
		step.from[0], s.formatStepCondition(getPreviousValue, step), getPreviousValue(lengthColumn), s.Max)
	// Only a LIMIT lifts the limit on rows, and it must not truncate the result.
	result := fmt.Sprintf("SELECT * FROM (SELECT *, count(*) OVER () AS row_count FROM (SELECT * FROM %s LIMIT %d))\n  "+
		"WHERE if(row_count < %[2]d, true, raise_error('a variable-length pattern has too many paths'))", paths.name, maxRecursionRows)
	if hop.IsShortestPath() {
		recursiveTerm, result = s.formatBreadthFirstSearch(hop, paths.name, names, recursiveTerm, result)
	}
	paths.definition = fmt.Sprintf("%s(%s) MAX RECURSION LEVEL %d AS (\n  SELECT DISTINCT %s\n  FROM %s\n  UNION ALL\n  %s\n)",
		paths.name, strings.Join(names, ", "), maxRecursionLevels, strings.Join(initial, ", "), starts.from[0], recursiveTerm)
	s.views, s.hasRecursion = append(s.views, paths), true

	alias := s.newName("t")
	row := func(column string) string { return alias + "." + column }
	r.join(innerJoin, &relation{block: &block{
		from:  []string{"(" + result + ") AS " + alias},
		depth: max(starts.depth, step.depth) + recursionDepth, scanCount: starts.scanCount + step.scanCount,
	}}, s.getField(r.vars[hop.From], idField)+" = "+row(startColumn))
	return row
}

func getPreviousValue(column string) string { return "previous." + column }

// formatBreadthFirstSearch turns a recursive term that extends every path, and the query of its result, into a breadth-first search.
// Spark's recursive term sees only the previous level, and allows no aggregate or anti join. So each level repeats the visited nodes,
// as rows whose length is below their level, and EXCEPT removes them from the next frontier.
func (s *search) formatBreadthFirstSearch(hop ir.Hop, name string, columns []string, extensions, allRows string) (recursiveTerm,
	result string) {
	const isFrontier = lengthColumn + " = " + levelColumn
	var lists, scalars, visited []string
	for _, column := range columns {
		switch column {
		case nodesColumn, relationshipsColumn:
			lists = append(lists, column)
		case lengthColumn, levelColumn:
			scalars, visited = append(scalars, column), append(visited, levelColumn+" + 1L")
		default:
			scalars, visited = append(scalars, column), append(visited, column)
		}
	}
	repeated := slices.Clone(columns)
	repeated[slices.Index(columns, levelColumn)] += " + 1L"
	formatList := func(items []string) string { return strings.Join(items, ", ") }
	extensions = "(" + extensions + " AND " + isFrontier + ")"
	frontier := fmt.Sprintf("SELECT %s FROM %s\n  EXCEPT SELECT %s FROM %s", formatList(scalars), extensions, formatList(visited), name)
	if s.MatchesCycles && s.Min > 0 { // the start node can be reached again
		frontier += " WHERE " + lengthColumn + " > 0"
	}
	if s.Search == ir.AllShortest || lists != nil { // EXCEPT keeps one row for each node, rather than for each path
		frontier = fmt.Sprintf("SELECT %s FROM %s\n  JOIN (%s) USING (%s)", formatList(columns), extensions, frontier, formatList(scalars))
	}
	// A search ends when it has no frontier. Without directions, only the last two frontiers can be adjacent to the current one.
	retained := fmt.Sprintf("JOIN (SELECT DISTINCT %s FROM %s WHERE %s) USING (%[1]s)", startColumn, name, isFrontier)
	if hop.Dir == ir.Both {
		retained = "WHERE " + isFrontier
	}
	recursiveTerm = fmt.Sprintf("SELECT * FROM ((%s)\n  UNION ALL SELECT %s FROM %s %s)", frontier, formatList(repeated), name, retained)
	if result = allRows + " AND " + isFrontier; s.Search == ir.OneShortest && lists != nil {
		result = fmt.Sprintf("SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY %s ORDER BY %s) AS number FROM (%s)) WHERE number = 1",
			formatList(scalars), formatList(lists), result)
	}
	return recursiveTerm, result
}
