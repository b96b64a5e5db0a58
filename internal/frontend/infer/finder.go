package infer

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/format/csvfile"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/storage"
)

// maxDepth limits the directory depth of the search, which also terminates symbolic link cycles.
const maxDepth = 4

const unknownExtensionReason = "its extension is not that of a table format"

// documentExtensions are those of text files that are not tables, even if every line has as many delimiters.
var documentExtensions = []string{
	".md", ".rst", ".html", ".xml", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".log", ".sql", ".cypher", ".cql", ".sh", ".py",
	".js", ".r", ".mtx", ".nt", ".ttl", ".gml", ".graphml", ".gexf", ".net", ".bak",
}

// finder lists the tables under a directory.
type finder struct {
	dir     string
	store   *storage.Store
	cache   *source.Cache
	skipped []string
}

// tableLocation is a file, a directory or a glob that may be one table.
type tableLocation struct {
	Source
	name  string
	words words // the significant words of its name
	isCSV bool
	// hasUnknownExtension is set for a file that counts as a table only if it reads as one.
	hasUnknownExtension bool
	parts               []tableLocation // the files of a glob, which become separate tables if their columns differ
}

func newFinder(dir string, memoryLimit int64) *finder {
	cache := source.NewCache(budget.New(memoryLimit), 0, runtime.GOMAXPROCS(0))
	return &finder{dir: dir, store: storage.New(storage.Options{}), cache: cache}
}

func (f *finder) close() {
	f.cache.Close()
	f.store.Close()
}

func (f *finder) resolvePath(relative string) string { return filepath.Join(f.dir, relative) }

func (f *finder) recordSkipped(file string, reason any) {
	f.skipped = append(f.skipped, fmt.Sprintf("%s: %v", file, reason))
}

// findTables lists and profiles every table. It records a table that cannot be read as skipped.
func (f *finder) findTables(ctx context.Context, progress func(task string, done, total int64)) (tables []*table, _ error) {
	locations, err := f.listLocations(ctx, "", maxDepth)
	assignTableWords(locations)
	for i := 0; i < len(locations) && err == nil; i++ {
		p := locations[i]
		progress("reading "+p.Path, int64(i), int64(len(locations)))
		if p.isCSV {
			f.applyEdgeListLayout(ctx, &p)
		}
		t, failure := f.profileTable(ctx, p)
		switch err = ctx.Err(); {
		case failure != nil && p.parts != nil:
			assignTableWords(p.parts)
			locations = slices.Insert(locations, i+1, p.parts...)
		case p.hasUnknownExtension && failure != nil && p.isCSV && path.Ext(p.Path) != "":
			f.recordSkipped(p.Path, unknownExtensionReason+", and as CSV it fails at "+f.formatRelativeError(failure))
		case p.hasUnknownExtension && (failure != nil || len(t.columnNames) < 2 || t.rowCount < 2):
			f.recordSkipped(p.Path, unknownExtensionReason)
		case failure != nil:
			f.skipped = append(f.skipped, f.formatRelativeError(failure))
		case source.IsPlainText(p.Path) && (len(t.columnNames) < 2 || t.rowCount == 0):
			f.recordSkipped(p.Path, "it looks like notes, not rows of several columns")
		case len(t.columnNames) == 0:
			f.recordSkipped(p.Path, "it has no columns")
		case slices.ContainsFunc(tables, t.isCopyOf):
			f.recordSkipped(p.Path, "it is a copy of a table in another format")
		default:
			tables = append(tables, t)
		}
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		if reason := tables[i].findHeaderObjection(tables); reason != "" {
			tables[i], err = f.profileWithoutHeader(ctx, tables[i], reason)
		}
	}
	if err == nil && len(tables) == 1 {
		tables[0].isAlone = true
	}
	return tables, err
}

// isCopyOf reports whether t and other differ only in their extension.
func (t *table) isCopyOf(other *table) bool {
	return trimExtension(t.Path) == trimExtension(other.Path) && t.rowCount == other.rowCount && slices.Equal(t.columnNames, other.columnNames)
}

// formatRelativeError returns the message of err with its path relative to the directory, as in the graph file.
func (f *finder) formatRelativeError(err error) string {
	return strings.TrimPrefix(err.Error(), filepath.Clean(f.dir)+string(filepath.Separator))
}

func (f *finder) listLocations(ctx context.Context, directory string, depth int) (locations []tableLocation, _ error) {
	entries, err := f.store.List(ctx, f.resolvePath(directory), false)
	if err != nil {
		return nil, err
	}
	var files []tableLocation
	for _, entry := range entries {
		base := filepath.Base(entry.Path)
		p := tableLocation{Path: path.Join(directory, base), name: trimExtension(base), isCSV: isCSV(base)}
		switch {
		case strings.ContainsAny(base[:1], "._~"):
			if source.IsTablePath(base) {
				f.recordSkipped(p.Path, "its name marks it as hidden or temporary")
			}
		case !utf8.ValidString(base):
			f.recordSkipped(p.Path, "a graph file cannot hold a name that is not UTF-8")
		case entry.IsDir && (source.IsTablePath(base) || source.IsTableRoot(ctx, f.store, entry.Path)):
			locations = append(locations, p)
		case entry.IsDir:
			nested, err := f.listSubdirectory(ctx, p, depth)
			if err != nil {
				f.recordSkipped(p.Path, err)
			}
			locations = append(locations, nested...)
		case source.IsTablePath(base) || source.IsPlainText(base):
			files = append(files, p)
		case slices.Contains([]string{".xlsx", ".xls", ".ods", ".numbers"}, strings.ToLower(path.Ext(base))):
			f.recordSkipped(p.Path, "save each sheet as CSV")
		case isKONECTFile(base):
			p.name, p.Format, p.isCSV = strings.TrimPrefix(base, "out."), "csv", true
			files = append(files, p)
		case base == quiver.GraphFileName:
		case slices.Contains(documentExtensions, strings.ToLower(path.Ext(base))):
			f.recordSkipped(p.Path, unknownExtensionReason)
		default: // source.Open recognizes a binary format by its magic bytes
			if p.hasUnknownExtension = true; bytes.IndexByte(f.readFirstLines(ctx, p.Path), 0) < 0 {
				p.Format, p.isCSV = "csv", true
			}
			files = append(files, p)
		}
	}
	return append(locations, f.groupPartFiles(ctx, f.applyHeaders(ctx, files))...), nil
}

// partNamePattern matches the names of a table's part files and partitions: part-00000-..., data_0, 2024-01, year=2024 or a UUID.
var partNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^((part|data|chunk|batch|shard)[-_.]?\d|data$|[\d_-]+$|[^=]+=|[0-9a-f]{8}-?[0-9a-f]{4})`)
})

// listSubdirectory returns directory as one table if it contains only part files or partitions, and otherwise the tables in it.
func (f *finder) listSubdirectory(ctx context.Context, directory tableLocation, depth int) ([]tableLocation, error) {
	entries, err := f.store.List(ctx, f.resolvePath(directory.Path), false)
	if err != nil {
		return nil, err
	}
	partCount, otherCount := 0, 0
	for _, entry := range entries {
		switch base := filepath.Base(entry.Path); {
		case strings.ContainsAny(base[:1], "._") || !entry.IsDir && !source.IsTablePath(base) && path.Ext(base) != "":
		case partNamePattern().MatchString(trimExtension(base)):
			partCount, directory.isCSV = partCount+1, isCSV(base)
		case entry.IsDir || source.IsTablePath(base):
			otherCount++
		}
	}
	if partCount > 0 && otherCount == 0 {
		return []tableLocation{directory}, nil
	}
	if depth == 0 {
		return nil, fmt.Errorf("it is more than %d directories deep", maxDepth)
	}
	return f.listLocations(ctx, directory.Path, depth-1)
}

func trimExtension(base string) string {
	base = strings.TrimSuffix(base, ".gz")
	if !source.IsTablePath(base) && !source.IsPlainText(base) {
		return base
	}
	return strings.TrimSuffix(base, path.Ext(base))
}

func isCSV(base string) bool {
	return source.IsPlainText(base) || strings.HasSuffix(strings.TrimSuffix(strings.ToLower(base), ".gz"), "sv")
}

// applyHeaders applies Neo4j's separate header files: movies_header.csv is the header of movies.csv and movies-part1.csv.
func (f *finder) applyHeaders(ctx context.Context, files []tableLocation) []tableLocation {
	for _, header := range slices.Clone(files) {
		name := splitWords(header.name)
		if !header.isCSV || !name.endsIn(words{"header", "headers"}) {
			continue
		}
		text, err := f.store.ReadFile(ctx, f.resolvePath(header.Path))
		if err != nil || bytes.ContainsAny(bytes.TrimSpace(text), "\r\n") {
			continue // a file with data rows is an ordinary table
		}
		columns, _ := csvfile.ReadHeader(ctx, csvfile.File{Name: header.Path, Reader: bytes.NewReader(text)})
		used := false
		for i, file := range files {
			if file.isCSV && columns != nil && slices.Equal(splitWords(file.name).dropStopWords(), name[:len(name)-1].dropStopWords()) {
				files[i].CSV.Columns, used = columns, true
			}
		}
		files = slices.DeleteFunc(files, func(file tableLocation) bool { return used && file.Path == header.Path })
	}
	return files
}

var numberedFilePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.*?)[0-9][0-9_-]*(\.[^/]+)$`)
})

// groupPartFiles replaces files whose names differ only in a trailing number with one glob.
func (f *finder) groupPartFiles(ctx context.Context, files []tableLocation) (locations []tableLocation) {
	toGlob := func(p tableLocation) string { return numberedFilePattern().ReplaceAllString(p.Path, "${1}[0-9]*${2}") }
	groups := map[string][]tableLocation{}
	for _, file := range files {
		groups[toGlob(file)] = append(groups[toGlob(file)], file)
	}
	for _, file := range files {
		switch group := groups[toGlob(file)]; {
		case group[0].Path != file.Path:
		case len(group) > 1 && f.matchesOnly(ctx, toGlob(file), group):
			file.Path, file.parts = toGlob(file), group
			locations = append(locations, file)
		default:
			locations = append(locations, group...)
		}
	}
	return locations
}

func (f *finder) matchesOnly(ctx context.Context, glob string, files []tableLocation) bool {
	found, _ := f.store.Glob(ctx, f.resolvePath(glob))
	return slices.EqualFunc(found, files, func(a storage.Info, b tableLocation) bool { return filepath.Base(a.Path) == path.Base(b.Path) })
}
