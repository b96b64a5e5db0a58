package source

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/format/csvfile"
	"github.com/quivergraph/quiver/internal/format/ipcfile"
	"github.com/quivergraph/quiver/internal/format/jsonlfile"
	"github.com/quivergraph/quiver/internal/format/parquetfile"
	"github.com/quivergraph/quiver/internal/format/segment"
	"github.com/quivergraph/quiver/internal/storage"
)

// format describes a file format.
type format struct {
	name       string
	extensions []string
	magics     []string // the possible first bytes of a file
	open       openFunc
	// readText is set if column types are inferred from the values. openText opens such files together, and open is nil.
	readText func(context.Context, csvfile.Request) ([]csvfile.Table, error)
}

// openFunc opens a file. id identifies its content.
type openFunc func(ctx context.Context, o *opener, f dataFile, id string) (*segment.File, error)

// formats lists the file formats. Those of whole directories are in tableFormats.
var formats = []format{
	{
		name: "Parquet", extensions: []string{".parquet", ".parq", ".pq"},
		magics: []string{"PAR1", "PARE"}, open: adaptLazyOpener(parquetfile.Open),
	},
	{
		name: "Arrow", extensions: []string{".arrow", ".arrows", ".feather", ".ipc"},
		magics: []string{"ARROW1", "\xff\xff\xff\xff"}, open: adaptLazyOpener(ipcfile.Open), // a file, or a stream
	},
	{name: "CSV", extensions: []string{".csv", ".tsv", ".csv.gz", ".tsv.gz"}, readText: csvfile.Read},
	{name: "JSONL", extensions: []string{".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz"}, readText: jsonlfile.Read},
}

// adaptLazyOpener adapts a format that reads only metadata when opened, and keeps its file open.
func adaptLazyOpener(open func(ctx context.Context, name, id string, file *storage.File) (*segment.File, error)) openFunc {
	return func(ctx context.Context, o *opener, f dataFile, id string) (*segment.File, error) {
		file, err := o.store.Open(ctx, f.Info)
		if err != nil {
			return nil, err
		}
		opened, err := open(ctx, f.Path, id, file)
		if err != nil {
			file.Close()
		}
		return opened, err
	}
}

func findFormatByExtension(file string) *format {
	file = strings.ToLower(file)
	for i := range formats {
		if slices.ContainsFunc(formats[i].extensions, func(e string) bool { return strings.HasSuffix(file, e) }) {
			return &formats[i]
		}
	}
	return nil
}

// detectFormat returns the format whose magic bytes start the file, or nil.
func detectFormat(ctx context.Context, store *storage.Store, info storage.Info) (*format, error) {
	file, err := store.Open(ctx, info)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	prefix := make([]byte, min(info.Size, 8))
	if err := file.ReadAt(ctx, prefix, 0); err != nil {
		return nil, err
	}
	for i := range formats {
		if slices.ContainsFunc(formats[i].magics, func(magic string) bool { return strings.HasPrefix(string(prefix), magic) }) {
			return &formats[i], nil
		}
	}
	return nil, nil
}

// IsPlainText reports whether name has a plain-text extension. Such a file is read as CSV if the source path has one too.
func IsPlainText(name string) bool {
	extension := path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	return slices.Contains([]string{".txt", ".edges", ".edgelist"}, extension)
}

// findFormat returns the format that the spec or the extension of file gives, or nil. Plain text is CSV if the source path has a
// plain-text extension.
func (o *opener) findFormat(file dataFile) *format {
	if o.spec.Format != "" && (file.Path == o.spec.Path || file.Size > 0 && !isDocumentation(file.Path)) {
		return findFormatByExtension("." + o.spec.Format)
	}
	if IsPlainText(o.spec.Path) && IsPlainText(file.Path) {
		return findFormatByExtension(".csv")
	}
	return findFormatByExtension(file.Path)
}

// ValidateFormat returns an errs.Config error unless name is empty or a value of Spec.Format.
func ValidateFormat(name string) error {
	var names []string
	for _, f := range formats {
		names = append(names, strings.ToLower(f.name))
	}
	for _, f := range tableFormats {
		if f.open != nil {
			names = append(names, f.specName)
		}
	}
	if name != "" && !slices.Contains(names, name) {
		return errs.New(errs.Config, "format %q must be one of %s", name, strings.Join(names, ", "))
	}
	return nil
}

func isLance(directory string) bool {
	return strings.EqualFold(path.Ext(strings.TrimRight(directory, `/\`)), ".lance")
}

// IsTablePath reports whether name has the extension of a supported file or dataset format.
func IsTablePath(name string) bool { return isLance(name) || findFormatByExtension(name) != nil }

func listExtensions() string {
	all := []string{".lance"}
	for _, f := range formats {
		all = append(all, f.extensions...)
	}
	return strings.Join(all, " ")
}
