package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/storage"
)

const wildcards = "*?["

// dataFile is one file of a table.
type dataFile struct {
	storage.Info
	format    *format
	partition []partitionValue
}

// listStableFiles is listFiles after waiting for the clock tick of the latest write to end, so that any later rewrite
// changes the file's timestamp.
func (o *opener) listStableFiles(ctx context.Context) ([]dataFile, error) {
	files, err := o.listFiles(ctx)
	var wait time.Duration
	for _, f := range files {
		if remaining := time.Until(f.StableAfter); remaining <= storage.ClockTick {
			wait = max(wait, remaining)
		}
	}
	if wait == 0 {
		return files, err
	}
	time.Sleep(wait)
	o.rootInfo, o.rootErr = o.store.Stat(ctx, o.spec.Path)
	return o.listFiles(ctx)
}

// listFiles returns the table's files in row order.
func (o *opener) listFiles(ctx context.Context) ([]dataFile, error) {
	root := o.spec.Path
	info, err := o.rootInfo, o.rootErr
	var matches, tree []storage.Info // tree is every file under root, if matches may lie in subdirectories
	switch wildcardIndex := strings.IndexAny(root, wildcards); {
	case err != nil && wildcardIndex >= 0:
		root = root[:strings.LastIndex(filepath.ToSlash(root[:wildcardIndex]), "/")+1]
		matches, err = o.store.Glob(ctx, o.spec.Path)
		root = storage.Join(root, ".")
		if err == nil && slices.ContainsFunc(matches, func(match storage.Info) bool { return getParent(match.Path) != root }) {
			tree, err = o.store.List(ctx, root, true)
		}
	case errors.Is(err, fs.ErrNotExist):
		return nil, errs.New(errs.Data, "%s: %w", root, fs.ErrNotExist)
	case err != nil:
	case info.IsDir:
		matches, err = o.store.List(ctx, root, true)
		tree = matches
	default:
		files := []dataFile{{Info: info}}
		if err := o.checkOutsideTableFormats(ctx, getParent(root), nil, files); err != nil {
			return nil, err
		}
		return o.assignFormats(ctx, files)
	}
	if err != nil {
		return nil, err
	}
	files := selectDataFiles(root, matches)
	if err := o.checkOutsideTableFormats(ctx, root, tree, files); err != nil {
		return nil, err
	}
	sortByPartitionValues(files)
	return o.assignFormats(ctx, files)
}

// getParent returns the directory that contains a local or remote path.
func getParent(path string) string { return storage.Join(path, "..") }

// selectDataFiles returns the entries of matches, which lie under root, except for hidden files and directories.
func selectDataFiles(root string, matches []storage.Info) (files []dataFile) {
	for _, info := range matches {
		relative, err := filepath.Rel(filepath.Clean(root), filepath.Clean(info.Path))
		if err != nil {
			relative = filepath.Base(info.Path)
		}
		elements := strings.Split(filepath.ToSlash(relative), "/")
		if !slices.ContainsFunc(elements, storage.IsHiddenName) {
			files = append(files, dataFile{Info: info, partition: parsePartitionPath(elements[:len(elements)-1])})
		}
	}
	return files
}

// isDocumentation reports whether path is a README or a license, which datasets often ship beside their data files.
func isDocumentation(path string) bool {
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	return strings.EqualFold(stem, "README") || strings.EqualFold(stem, "LICENSE")
}

// assignFormats sets the format of each file, from its extension or else its magic bytes. It drops files of no known format
// that cannot hold rows, and fails on any other, or if the formats differ.
func (o *opener) assignFormats(ctx context.Context, files []dataFile) ([]dataFile, error) {
	var undetermined []*dataFile
	for i := range files {
		f := &files[i]
		if f.format = o.findFormat(*f); f.format == nil && f.Size > 0 {
			undetermined = append(undetermined, f)
		}
	}
	err := parallel.For(ctx, o.getConcurrency(), len(undetermined), func(_, i int) (err error) {
		undetermined[i].format, err = detectFormat(ctx, o.store, undetermined[i].Info)
		return err
	})
	if err != nil {
		return nil, err
	}
	var unknown []string
	for _, f := range undetermined {
		switch {
		case f.format != nil || isDocumentation(f.Path):
		case o.spec.CSV.HasSettings():
			f.format = findFormatByExtension(".csv")
		default:
			unknown = append(unknown, f.Path)
		}
	}
	if len(unknown) > 0 {
		return nil, o.newUnknownFormatError(unknown)
	}
	if files = slices.DeleteFunc(files, func(f dataFile) bool { return f.format == nil }); len(files) == 0 {
		return nil, errs.New(errs.Data, "%s: no data files found; the supported extensions are %s", o.spec.Path, listExtensions())
	}
	for _, f := range files {
		if first := files[0]; f.format != first.format {
			return nil, errs.New(errs.Config, "%s contains both %s and %s files; select one format with a glob such as **/*%s",
				o.spec.Path, first.format.name, f.format.name, first.format.extensions[0])
		}
	}
	return files, nil
}

func (o *opener) newUnknownFormatError(paths []string) error {
	const maxListed = 5
	list, advice := strings.Join(paths[:min(len(paths), maxListed)], ", "), "; for text, set format to csv or jsonl"
	if len(paths) > maxListed {
		list += fmt.Sprintf(" and %d more", len(paths)-maxListed)
	}
	if paths[0] != o.spec.Path {
		advice = "; to exclude files from " + o.spec.Path + ", use a glob such as **/*.parquet"
	}
	return errs.New(errs.Config, "%s: unknown file format: the content is not Parquet or Arrow, and the extension is not one of %s%s",
		list, listExtensions(), advice)
}
