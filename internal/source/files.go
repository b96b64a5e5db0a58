package source

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
	"github.com/quivergraph/quiver/internal/storage"
)

// remoteReaders is the number of concurrent metadata requests to object storage, which are latency-bound.
const remoteReaders = 16

func (o *opener) getConcurrency() int {
	if storage.IsRemote(o.spec.Path) || o.spec.Catalog.URI != "" {
		return remoteReaders
	}
	return o.cache.threads
}

// openInputs opens the files that o.spec names. It returns at least one input, each retained for the caller.
func (o *opener) openInputs(ctx context.Context) ([]*input, error) {
	asList := func(in *input, err error) ([]*input, error) { return []*input{in}, err }
	var files []dataFile
	if o.spec.Schema == nil {
		if table := o.findTableFormat(ctx); table != nil {
			o.formatName = table.dataFormatName
			return asList(o.openTableVersion(ctx, table))
		}
		var err error
		if files, err = o.listStableFiles(ctx); err != nil {
			return nil, err
		}
	}
	switch {
	case o.spec.Version != "":
		return nil, errs.New(errs.Config, "%s: only a Lance dataset, a Delta table or an Iceberg table has versions", getDisplayName(o.spec))
	case o.spec.Schema != nil:
		return asList(openBatches(o.spec))
	}
	o.formatName = files[0].format.name
	return o.openFiles(ctx, files)
}

// openFiles opens the files that changed since the previous table, and shares the others.
func (o *opener) openFiles(ctx context.Context, files []dataFile) ([]*input, error) {
	if files[0].format.readText != nil {
		return o.openText(ctx, files)
	}
	known := make(map[string]*input, len(o.previous))
	for _, in := range o.previous {
		known[in.key] = in
	}
	inputs := make([]*input, len(files))
	err := parallel.For(ctx, o.getConcurrency(), len(files), func(_, i int) error {
		f := files[i]
		description := fmt.Appendf(nil, "%q%q %d %q", f.partition, f.Path, f.Size, f.Stamp)
		key := fmt.Sprintf("%x", xxh3.Hash128(description).Bytes())
		if in := known[key]; in != nil {
			inputs[i] = in.retain()
			return nil
		}
		opened, err := f.format.open(ctx, o, f, key)
		if err == nil {
			inputs[i] = (&input{File: opened, key: key, partition: f.partition, files: []dataFile{f}}).retain()
		}
		return err
	})
	if err != nil {
		for _, in := range inputs {
			if in != nil {
				in.release()
			}
		}
		return nil, err
	}
	return inputs, nil
}
