// Package socialgraph generates a fictional social graph of any size, for trying Quiver and for measuring it.
// People follow one another, have interests and live in cities, which are in states and countries.
// A few people have very many followers. The same options always produce the same graph.
package socialgraph

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/internal/format/parquetwriter"
)

// Options set the size and the seed of a graph.
type Options struct {
	People int // 100,000 if 0
	// Follows is the number of FOLLOWS relationships to approximate, 24 for each person if 0. The actual count varies by a few percent.
	Follows int64
	Seed    uint64
	// Progress, if set, receives Write's progress on each table.
	Progress func(task string, done, total int64)
}

func (o Options) applyDefaults() (Options, error) {
	if o.People == 0 {
		o.People = 100_000
	}
	if o.People < 1 || o.People > math.MaxInt32 {
		return o, fmt.Errorf("the number of people must be from 1 to %d, not %d", math.MaxInt32, o.People)
	}
	maxFollows := min(int64(o.People)*int64(o.People-1)/2, math.MaxInt32)
	if o.Follows == 0 {
		o.Follows = min(24*int64(o.People), maxFollows)
	}
	if o.Follows < 0 || o.Follows > maxFollows {
		return o, fmt.Errorf("%d people can have up to %d follows, not %d", o.People, maxFollows, o.Follows)
	}
	return o, nil
}

// Config returns the graph as Arrow data. All rows are in memory.
func Config(options Options) (config quiver.Config, err error) {
	if options, err = options.applyDefaults(); err != nil {
		return config, err
	}
	for _, t := range tables {
		var source quiver.Source
		for batch := range t.generateBatches(options) {
			source.Batches = append(source.Batches, batch)
		}
		if t.from == "" {
			config.Nodes = append(config.Nodes, quiver.NodeTable{Labels: []string{t.name}, Source: source, Key: "id"})
			continue
		}
		config.Relationships = append(config.Relationships, quiver.RelationshipTable{
			Type: t.name, Source: source,
			From: quiver.Endpoint{Label: t.from, Column: "src"}, To: quiver.Endpoint{Label: t.to, Column: "dst"},
		})
	}
	return config, nil
}

// Write stores the graph in the directory dir, as a Parquet file for each table and a graph.yaml. It needs little memory
// at any size. It creates dir if necessary, overwrites nothing, and on failure removes what it wrote.
func Write(ctx context.Context, dir string, options Options) (err error) {
	if options, err = options.applyDefaults(); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var written []string
	defer func() {
		for i := 0; err != nil && i < len(written); i++ {
			os.Remove(written[i])
		}
	}()
	create := func(name string, fill func(io.Writer) error) error {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		written = append(written, file.Name())
		err = fill(file)
		return cmp.Or(err, file.Close())
	}
	nodes, relationships := "nodes:\n", "relationships:\n"
	for _, t := range tables {
		name := strings.ToLower(t.name) + ".parquet"
		if err := create(name, func(out io.Writer) error { return t.write(ctx, out, options) }); err != nil {
			return err
		}
		if t.from == "" {
			nodes += fmt.Sprintf("  - {label: %s, source: %s, key: id}\n", t.name, name)
		} else {
			relationships += fmt.Sprintf("  - type: %s\n    source: %s\n    from: {label: %s, column: src}\n    to: {label: %s, column: dst}\n",
				t.name, name, t.from, t.to)
		}
	}
	return create(quiver.GraphFileName, func(out io.Writer) error {
		_, err := io.WriteString(out, nodes+relationships)
		return err
	})
}

func (t table) write(ctx context.Context, out io.Writer, o Options) error {
	file, err := parquetwriter.NewWriter(out, t.newSchema())
	if err != nil {
		return err
	}
	for batch, done := range t.generateBatches(o) {
		if err := cmp.Or(ctx.Err(), file.Write(batch)); err != nil {
			return err
		}
		if o.Progress != nil {
			o.Progress("generating "+t.name, int64(done), int64(t.subjects(o)))
		}
	}
	return file.Close()
}
