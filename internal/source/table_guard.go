package source

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/storage"
)

// guardedFormats are the table formats whose data files are Parquet. Read directly, those would return deleted and superseded rows.
var guardedFormats = slices.DeleteFunc(slices.Clone(tableFormats), func(f *tableFormat) bool { return f.dataPathPattern == "" })

// checkOutsideTableFormats fails if root or any of files lies inside a table of one of guardedFormats.
// tree lists everything under root, or is nil if files has no entry in a subdirectory.
func (o *opener) checkOutsideTableFormats(ctx context.Context, root string, tree []storage.Info, files []dataFile) error {
	candidates := findCandidateRoots(root, tree, files)
	found := make([]bool, len(candidates)*len(guardedFormats))
	err := parallel.For(ctx, o.getConcurrency(), len(found), func(_, i int) (err error) {
		format, directory := guardedFormats[i%len(guardedFormats)], candidates[i/len(guardedFormats)]
		if found[i], err = format.hasLog(ctx, o.store, directory); storage.IsDenied(err) {
			err = o.checkDataPaths(format, directory, files)
		}
		return cmp.Or(errs.CheckCanceled(ctx), err)
	})
	if i := slices.Index(found, true); i >= 0 && err == nil {
		format, advice := guardedFormats[i%len(guardedFormats)], "set source to that directory"
		if format.open == nil {
			advice = "export it to Parquet"
		}
		return errs.New(errs.Config, "%s: the directory %s is %s table, whose data files also contain deleted rows; %s",
			o.spec.Path, candidates[i/len(guardedFormats)], format.name, advice)
	}
	return err
}

// checkDataPaths handles a directory whose log of format cannot be listed. That is no error in itself, since the credentials may cover
// only the source. It fails if one of files has a path that the format's writers give, unless the spec declares the files' format.
func (o *opener) checkDataPaths(format *tableFormat, directory string, files []dataFile) error {
	if o.spec.Format != "" {
		return nil
	}
	pattern := regexp.MustCompile(format.dataPathPattern)
	for _, f := range files {
		relative, isInside := strings.CutPrefix(filepath.ToSlash(f.Path), filepath.ToSlash(directory)+"/")
		if fileFormat := o.findFormat(f); isInside && (fileFormat == nil || fileFormat.name == "Parquet") && pattern.MatchString(relative) {
			return errs.New(errs.Config, "%s may belong to %s table, whose data files also contain deleted rows, and listing %s is denied; "+
				"allow that, or set format to parquet if it belongs to no table", f.Path, format.name, storage.Join(directory, format.logDirectory))
		}
	}
	return nil
}

// findCandidateRoots returns the directories to probe for a log. On S3, where each probe is a request, a directory under
// root is a candidate only if tree shows a log directory in it.
func findCandidateRoots(root string, tree []storage.Info, files []dataFile) []string {
	root = storage.Join(root, ".")
	var ancestors directorySet
	ancestors.addWithAncestors(root)
	rootAncestorCount := len(ancestors.list)
	for _, f := range files {
		ancestors.addWithAncestors(getParent(f.Path))
	}
	if !storage.IsRemote(root) {
		// A relative path hides its ancestors, and a symbolic link those of its target.
		for _, directory := range slices.Clone(ancestors.list) {
			if absolute, err := filepath.Abs(directory); err == nil {
				ancestors.addWithAncestors(absolute)
				if target, err := filepath.EvalSymlinks(absolute); err == nil {
					ancestors.addWithAncestors(target)
				}
			}
		}
		return ancestors.list
	}
	var all directorySet
	for _, info := range tree {
		all.addWithAncestors(getParent(info.Path))
	}
	nested := slices.DeleteFunc(ancestors.list[rootAncestorCount:], func(directory string) bool {
		return !slices.ContainsFunc(guardedFormats, func(f *tableFormat) bool { return all.contains[storage.Join(directory, f.logDirectory)] })
	})
	return ancestors.list[:rootAncestorCount+len(nested)]
}

// directorySet is a set of directories in insertion order.
type directorySet struct {
	list     []string
	contains map[string]bool
}

// addWithAncestors adds directory and its parents, up to the bucket, the file system's root or the start of a relative path.
func (s *directorySet) addWithAncestors(directory string) {
	if s.contains == nil {
		s.contains = map[string]bool{}
	}
	for !s.contains[directory] {
		s.list, s.contains[directory] = append(s.list, directory), true
		if name := filepath.Base(directory); name == "." || name == ".." || getParent(directory) == "s3://." {
			return
		}
		directory = getParent(directory)
	}
}
