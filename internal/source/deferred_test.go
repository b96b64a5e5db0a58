package source

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// writeDeltaTable writes a commit with the columns, each "name type" or "name type physicalName", and a file i.parquet for each of stats.
func writeDeltaTable(t testing.TB, root string, columns []string, stats ...string) {
	var fields []string
	for _, column := range columns {
		words := strings.Fields(column)
		dataType := strings.Replace(`"`+words[1]+`"`, `"list"`, `{"type":"array","elementType":"long"}`, 1)
		fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s,"metadata":{"delta.columnMapping.physicalName":%q}}`,
			words[0], dataType, append(words[2:], words[0])[0]))
	}
	log := fmt.Sprintf(`{"protocol":{"minReaderVersion":2}}
		{"metaData":{"schemaString":%q,"configuration":{"delta.columnMapping.mode":"name"}}}`,
		`{"type":"struct","fields":[`+strings.Join(fields, ",")+"]}")
	for i, text := range stats {
		log += fmt.Sprintf("\n"+`{"add":{"path":"%d.parquet","stats":%q}}`, i, text)
	}
	must.WriteFile(t, filepath.Join(root, "_delta_log", "00000000000000000000.json"), log)
}

// listOpenFiles returns the indexes of the parts whose files are open.
func listOpenFiles(table *Table) (indexes []int) {
	for i, p := range table.parts {
		if p.segment.(segment.DeferredSegment).IsOpen() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func TestDeltaStatisticsExcludeOnlyFilesWithoutMatches(t *testing.T) {
	formatBounds := func(low, high string) string {
		return fmt.Sprintf(`{"numRecords":2,"minValues":{"c":%s},"maxValues":{"c":%s},"nullCount":{"c":1}}`, low, high)
	}
	parseInstant := func(text string) value.Value { return must.Get(value.ParseTemporal(value.DateTime, text)) }
	day := formatBounds(`"2024-01-01T00:00:00.000Z"`, `"2024-01-02T00:00:00.123Z"`)
	for name, c := range map[string]struct {
		column, stats string
		key           value.Value
		isExcluded    bool
	}{
		"above":                {"c long", formatBounds("1", "5"), value.OfInt(6), true},
		"below":                {"c long", formatBounds("1", "5"), value.OfFloat(0.5), true},
		"maximum":              {"c long", formatBounds("1", "5"), value.OfInt(5), false},
		"other type":           {"c long", formatBounds("1", "5"), value.OfString("6"), false},
		"reversed bounds":      {"c long", formatBounds("5", "1"), value.OfInt(3), false},
		"no bounds":            {"c long", `{"numRecords":2}`, value.OfInt(6), false},
		"null bounds":          {"c string", formatBounds("null", "null"), value.OfString("z"), false},
		"only nulls":           {"c long", `{"numRecords":2,"nullCount":{"c":2}}`, value.OfInt(6), true},
		"some nulls":           {"c long", `{"numRecords":2,"nullCount":{"c":1}}`, value.OfInt(6), false},
		"physical name":        {"renamed long c", formatBounds("1", "5"), value.OfInt(6), true},
		"logical name":         {"c long other", formatBounds("1", "5"), value.OfInt(6), false},
		"after a prefix":       {"c string", formatBounds(`"a"`, `"abc"`), value.OfString("abd"), true},
		"truncated string":     {"c string", formatBounds(`"a"`, `"abc"`), value.OfString("abc\U0010FFFFd"), false},
		"tie-breaker":          {"c string", formatBounds(`"a"`, `"abc\ufffd"`), value.OfString("abc\U0001F600"), false},
		"after a timestamp":    {"c timestamp", day, parseInstant("2024-01-02T00:00:00.125Z"), true},
		"truncated timestamp":  {"c timestamp", day, parseInstant("2024-01-02T00:00:00.123999Z"), false},
		"early timestamp":      {"c timestamp", strings.ReplaceAll(day, "2024", "1970"), parseInstant("2024-01-01T00:00Z"), false},
		"float":                {"c double", formatBounds("0.1", "0.2"), value.OfFloat(0.3), true},
		"NaN":                  {"c double", formatBounds("0.1", `"NaN"`), value.OfFloat(0), false},
		"infinity":             {"c double", formatBounds("0.1", "1e300"), value.OfFloat(math.MaxFloat64), false},
		"widened float":        {"c double", formatBounds("0.1", "0.1"), value.OfFloat(float64(float32(0.1))), false},
		"widened integer":      {"c double", formatBounds("1", "5"), value.OfFloat(6), true},
		"widened date":         {"c timestamp", formatBounds(`"2024-01-01"`, `"2024-01-02"`), parseInstant("2024-01-02T00:00Z"), false},
		"decimal from a float": {"c decimal(38,0)", formatBounds("1", "1e20"), value.OfFloat(1.0000001e20), false},
	} {
		r, root := newTestEnv(t, largeLimit, 0), t.TempDir()
		writeDeltaTable(t, root, []string{c.column}, c.stats)
		must.WriteFile(t, filepath.Join(root, "0.parquet"), "opening this file fails")
		table := r.openTable(Spec{Path: root}, nil)
		r.withLease(func(l *Lease) {
			must.Equal(t, name+" is excluded", len(table.Columns()[0].PruneRanges(l, c.key, c.key)) == 0, c.isExcluded)
		})
	}
}

type deferredRow struct {
	ID    int32   `parquet:"id"`
	Name  *string `parquet:"name,dict"`
	Items []int64 `parquet:"items,list"`
}

// writeDeferredTable writes three files of rowCount rows, each with three row groups. Only the last lacks statistics in the log.
func writeDeferredTable(r *testEnv, rowCount int) (root string) {
	root = r.TempDir()
	stats := make([]string, 3)
	for i := range stats {
		writeParquet(r, filepath.Join(root, fmt.Sprint(i, ".parquet")), i*rowCount, (i+1)*rowCount, func(id int) deferredRow {
			row := deferredRow{ID: int32(id), Items: []int64{int64(id)}}
			if id%5 != 0 {
				row.Name = new(fmt.Sprint("n", id/2))
			}
			return row
		}, parquet.MaxRowsPerRowGroup(int64(rowCount/3)))
		if i < 2 {
			stats[i] = fmt.Sprintf(`{"numRecords":%d,"minValues":{"id":%d},"maxValues":{"id":%d}}`, rowCount, i*rowCount, (i+1)*rowCount-1)
		}
	}
	writeDeltaTable(r, root, []string{"id long", "name string", "items list", "widened double id", "added string"}, stats...)
	return root
}

func TestOnlyFilesThatAllBoundsAdmitAreOpened(t *testing.T) {
	r := newTestEnv(t, largeLimit, largeLimit)
	table := r.openTable(Spec{Path: writeDeferredTable(r, 30)}, nil)
	must.Equal(t, "files after Open", len(listOpenFiles(table)), 0)
	r.withLease(func(l *Lease) {
		bounds := []Bound{{Column: table.Column("widened"), High: value.OfInt(49)}, {Column: table.Column("id"), Low: value.OfInt(45)}}
		must.Equal(t, "ranges", PruneRows(l, table.Rows(), bounds), []Range{{40, 50}})
		var names vector.Vector
		r.requireNoError(table.Column("name").Slice(l, 46, 47, &names))
		must.Equal(t, "name", names.Str(0), "n23")
	})
	must.Equal(t, "files after the scan", listOpenFiles(table), []int{1, 2})
}

func TestDeferredFilesAreReadAcrossRowGroups(t *testing.T) {
	for seed, cacheBytes := range []int64{0, largeLimit} {
		r, random := newTestEnv(t, largeLimit, cacheBytes), rand.New(rand.NewPCG(uint64(seed), 0))
		table := r.openTable(Spec{Path: writeDeferredTable(r, 300)}, nil)
		var ids []uint32
		for id := range uint32(table.Rows()) {
			if id/100 != 4 && random.IntN(4) > 0 { // one whole row group is excluded
				ids = append(ids, id)
			}
		}
		view := table.SelectRows(ids)
		t.Cleanup(view.Release)
		getName := func(row int) (name value.Value) {
			if ids[row]%5 != 0 {
				name = value.OfString(fmt.Sprint("n", ids[row]/2))
			}
			return name
		}
		r.withLease(func(l *Lease) {
			for row := range ids {
				if name := getName(row); !name.IsNull() && (row == 0 || !value.Same(name, getName(row-1))) {
					must.Equal(t, "first match", must.Get(view.Column("name").FindValues(l, []value.Value{name}))[0], Match{Row: uint32(row)})
				}
			}
		})
		for name, expected := range map[string]func(int) value.Value{
			"id":      func(row int) value.Value { return value.OfInt(int64(ids[row])) },
			"widened": func(row int) value.Value { return value.OfFloat(float64(ids[row])) },
			"items":   func(row int) value.Value { return value.OfList([]value.Value{value.OfInt(int64(ids[row]))}) },
			"added":   func(int) value.Value { return value.Value{} },
			"name":    getName,
		} {
			r.checkReads(view.Column(name), expected, uint64(seed))
		}
	}
}

func TestDeferredFileMustMatchItsLog(t *testing.T) {
	r, root := newTestEnv(t, largeLimit, 0), t.TempDir()
	writeIDFiles(r, root, "0.parquet", "1.parquet")
	writeDeltaTable(t, root, []string{"id long"}, `{"numRecords":2}`, `{"numRecords":1}`)
	table := r.openTable(Spec{Path: root}, nil)
	must.Succeed(t, os.Remove(filepath.Join(root, "1.parquet")))
	for row, expected := range map[int]string{0: "it has 1 rows, but its table's log lists 2", 2: "refresh"} {
		err := table.Scan(t.Context(), 1, table.Columns(), row, row+1, func(int, int, []*vector.Vector) error { return nil })
		if !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("row %d: got %v, expected %q", row, err, expected)
		}
	}
}
