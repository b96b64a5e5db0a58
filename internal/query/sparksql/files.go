package sparksql

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/storage"
	"github.com/quivergraph/quiver/internal/types/value"
)

// fileScan is how Spark reads the files of a source.
type fileScan struct {
	groups    []*fileGroup
	problems  []string // for each column, why Spark cannot read it, or ""
	isParquet bool
	fileCount int
}

// fileGroup is files that Spark reads as one table.
type fileGroup struct {
	table   string   // the SQL that names them
	options []string // alternating names and values
	columns []storedColumn
	paths   []string
}

type storedColumn struct {
	name     *string // nil if every row has the value constant
	constant value.Value
}

// maxFileGroups limits the scans of one source.
const maxFileGroups = 256

var (
	sparkFormatNames = map[string]string{"Parquet": "parquet", "CSV": "csv", "JSONL": "json"}

	globPattern = regexp.MustCompile(`[\\{}\[\]*?]`)
	// The paths that keep their order when Spark encodes them as URIs.
	plainPathPattern = regexp.MustCompile(`^[\w./:=+~-]*$`)
)

// plan groups the files of base. With needsRowOrder, the groups, and the paths within each, are in row order.
func (s *fileScan) plan(ctx context.Context, spec source.Spec, base *source.Table, needsRowOrder bool) error {
	layout, err := base.DescribeLayout(ctx)
	if err != nil {
		return err
	}
	format := sparkFormatNames[layout.Format]
	switch s.isParquet, s.fileCount = format == "parquet", len(layout.Files); {
	case format == "":
		return errors.New("Spark reads neither Lance nor Arrow data without a connector") //nolint:staticcheck // a proper noun
	case layout.HasDeletions:
		return errors.New("its data files contain deleted rows")
	}
	files, schemas, firstRow := make([]*fileGroup, len(layout.Files)), map[string]bool{}, 0
	for i, file := range layout.Files {
		sparkPath, err := formatPath(file.Path)
		if err != nil {
			return err
		}
		if files[i], err = s.describeFile(ctx, file, layout.Format, base, &firstRow); err != nil {
			return fmt.Errorf("%s %w", file.Path, err)
		}
		files[i].paths = []string{sparkPath}
		schemas[fmt.Sprintf("%q%q%v", files[i].options, file.Partition, file.Fields)] = true
	}
	if root, err := formatPath(spec.Path); err == nil && layout.IsDirectory && len(schemas) == 1 &&
		(!needsRowOrder || areInPathOrder(files...)) && s.planDirectory(format, root, layout.Files[0].Partition, files, base) {
		return nil
	}
	groupsByKey := map[string]*fileGroup{}
	for i, file := range files {
		key := fmt.Sprintf("%q%v%s", file.options, layout.Files[i].Fields, file.describeColumns())
		if hasSpecialCharacter(file.paths[0]) { // Hadoop loses escapes inside braces
			key += file.paths[0]
		}
		if group := groupsByKey[key]; group != nil && (!needsRowOrder || group == s.groups[len(s.groups)-1] && areInPathOrder(files[i-1], file)) {
			group.paths = append(group.paths, file.paths[0])
		} else if groupsByKey[key], s.groups = file, append(s.groups, file); len(s.groups) > maxFileGroups {
			return fmt.Errorf("its files would need more than %d scans, because they differ in partition values or columns", maxFileGroups)
		}
	}
	for _, group := range s.groups {
		group.table = formatFileTable(format, formatGlob(group.paths), group.options)
	}
	return nil
}

func (g *fileGroup) describeColumns() (text []byte) {
	for _, column := range g.columns {
		if column.name != nil {
			text = fmt.Appendf(text, "%q,", *column.name)
		} else {
			text = fmt.Appendf(text, "=%s,", column.constant)
		}
	}
	return text
}

func hasSpecialCharacter(name string) bool {
	return globPattern.MatchString(name) || strings.Contains(name, ",")
}

func areInPathOrder(files ...*fileGroup) bool {
	for i, file := range files {
		if !plainPathPattern.MatchString(file.paths[0]) || i > 0 && files[i-1].paths[0] >= file.paths[0] {
			return false
		}
	}
	return true
}

var (
	// A partition value that Spark cannot take for a number or a time, so that it leaves the whole column as text.
	textPartitionPattern = regexp.MustCompile(`^[A-Za-z_]`)
	numberNamePattern    = regexp.MustCompile(`^(NaN|Infinity)`)
	// A directory that Spark reads as the same partition as Quiver does.
	partitionPattern = regexp.MustCompile(`^\w+=([^%]|%[0-7][0-9A-Fa-f])+$`)
)

// planDirectory makes one scan of the directory root, however many files it has, if Spark finds the same files and partition values there.
// files have one schema, and the partition columns partition.
func (s *fileScan) planDirectory(format, root string, partition []string, files []*fileGroup, base *source.Table) bool {
	extension := path.Ext(files[0].paths[0])
	if extension == "" || globPattern.MatchString(extension) {
		return false
	}
	for _, file := range files {
		elements := strings.Split(strings.TrimPrefix(file.paths[0], root+"/"), "/")
		directories := elements[:len(elements)-1]
		if path.Ext(file.paths[0]) != extension ||
			partition != nil && slices.ContainsFunc(directories, func(name string) bool { return !partitionPattern.MatchString(name) }) {
			return false
		}
	}
	group := &fileGroup{columns: slices.Clone(files[0].columns),
		options: append(slices.Clip(files[0].options), "pathGlobFilter", "*"+extension)}
	for _, name := range partition {
		i := slices.Index(base.Columns(), base.Column(name))
		isText := func(file *fileGroup) bool {
			v := file.columns[i].constant
			return !v.IsNull() && textPartitionPattern.MatchString(v.Str()) && !numberNamePattern.MatchString(v.Str())
		}
		isHomonym := func(c *source.Column) bool { return c.Name != name && strings.EqualFold(c.Name, name) }
		if group.columns[i].name != nil || slices.ContainsFunc(base.Columns(), isHomonym) ||
			base.Column(name).Type.Kind == value.String && !slices.ContainsFunc(files, isText) {
			return false
		}
		group.columns[i] = storedColumn{name: &name}
	}
	if partition == nil {
		group.options = append(group.options, "recursiveFileLookup", "true")
	}
	group.table, s.groups = formatFileTable(format, formatGlob([]string{root}), group.options), []*fileGroup{group}
	return true
}

// formatPath returns a path in Hadoop's form.
func formatPath(name string) (string, error) {
	if storage.IsRemote(name) {
		return "s3a" + strings.TrimRight(name[strings.Index(name, "://"):], "/"), nil
	}
	absolute, err := filepath.Abs(name)
	return "file:/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), err
}

// formatGlob returns the glob that matches exactly paths. If there are several, none has a special character.
func formatGlob(paths []string) string {
	if len(paths) == 1 {
		return globPattern.ReplaceAllString(paths[0], `\$0`)
	}
	directory := paths[0]
	for _, name := range paths {
		for !strings.HasPrefix(name, directory) || !strings.HasSuffix(directory, "/") {
			directory = directory[:len(directory)-1]
		}
	}
	relative := make([]string, len(paths))
	for i, name := range paths {
		relative[i] = name[len(directory):]
	}
	return directory + "{" + strings.Join(relative, ",") + "}"
}

func formatFileTable(format, glob string, options []string) string {
	var assignments []string
	for option := range slices.Chunk(options, 2) {
		assignments = append(assignments, strings.Join(quoteStrings(option), " = "))
	}
	if assignments == nil {
		return format + "." + quoteName(glob)
	}
	return format + "." + quoteName(glob) + " WITH (" + strings.Join(assignments, ", ") + ")"
}
