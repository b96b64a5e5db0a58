package graph

import (
	"cmp"
	"context"
	"crypto/sha256"
	"math"
	"runtime"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

// maxConcurrentTables is the number of tables loaded concurrently: enough to overlap the serial phases of their builds,
// while bounding scratch memory.
const maxConcurrentTables = 4

// Open returns a snapshot of the sources' current versions. Unless Options.Lazy is set, it builds and validates every index.
// Even then it reads the columns that determine the catalog: label and type columns, keys that may repeat, and keys that have no source.
func Open(ctx context.Context, config Config, options Options) (*Snapshot, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	if options.Threads <= 0 {
		options.Threads = runtime.GOMAXPROCS(0)
	}
	return open(ctx, config, options, nil)
}

// Refresh returns a new snapshot of the sources' current versions, which shares with s all unchanged data.
// Every index that s has built is built and validated in it. Whether it succeeds or fails, s is not modified.
func (s *Snapshot) Refresh(ctx context.Context) (*Snapshot, error) {
	return open(ctx, s.declaredConfig, s.options, s)
}

// Unchanged reports whether the refresh that made s found no changed table.
func (s *Snapshot) Unchanged() bool {
	return !slices.ContainsFunc(s.Nodes, func(t *NodeTable) bool { return t.change != Reused }) &&
		!slices.ContainsFunc(s.Rels, func(t *RelTable) bool { return t.change != Reused })
}

func open(ctx context.Context, declared Config, options Options, old *Snapshot) (*Snapshot, error) {
	config := declared.resolveMappings()
	sources := newSourceSet(&config, &options)
	defer sources.release()
	if err := sources.open(ctx, old); err != nil {
		return nil, err
	}
	var store indexStore
	if old != nil {
		store = old.store
	} else if !options.MetadataOnly {
		store = openIndexStore(options.IndexDirectory)
		defer store.release()
	}
	return buildSnapshot(ctx, sources, declared, config, store, old)
}

// buildSnapshot builds a snapshot of the open sources. config is declared with its mappings resolved.
func buildSnapshot(ctx context.Context, sources *sourceSet, declared, config Config, store indexStore, old *Snapshot) (*Snapshot, error) {
	options := *sources.options
	if options.MetadataOnly {
		options.Lazy, options.SearchIndexes, options.Progress = true, nil, nil
	}
	for {
		s := newSnapshot(config, options, sources, old)
		s.declaredConfig = declared
		s.store = store.retain()
		asText, err := s.build(ctx, old)
		if err == nil && len(asText) == 0 {
			return s, nil
		}
		s.Release()
		if err == nil {
			err = sources.readAsText(ctx, asText)
		}
		if err != nil {
			return nil, err
		}
	}
}

func newSnapshot(config Config, options Options, sources *sourceSet, old *Snapshot) *Snapshot {
	s := &Snapshot{config: config, options: options}
	s.Retain()
	nodeNames, relNames := config.assignNodeTableNames(), nameSet{}
	for id := range config.Nodes {
		spec := &config.Nodes[id]
		t := &NodeTable{ID: id, Name: nodeNames[id], spec: spec, snapshot: s, origin: sources.retainSource(id)}
		t.denormalized, t.elementIDSalt = new(parallel.Once[denormalizedKeys]), new(parallel.Once[[sha256.Size]byte])
		if old != nil {
			t.elementIDSalt = old.Nodes[id].elementIDSalt
		}
		if sources.knownLabels != nil {
			t.knownLabels = sources.knownLabels[id]
		}
		for _, label := range spec.Labels {
			if !slices.Contains(t.Labels, label) {
				t.Labels = slices.Clip(append(t.Labels, label))
			}
		}
		s.Nodes = append(s.Nodes, t)
	}
	for id := range config.Rels {
		spec := &config.Rels[id]
		t := &RelTable{
			ID: id, Name: relNames.addUnique(spec.Type), Type: spec.Type, Indexed: options.CSR && !spec.NoCSR, spec: spec, specIndex: id,
		}
		t.table = table{snapshot: s, origin: sources.retainSource(len(config.Nodes) + id)}
		t.Source = t.origin.table
		s.Rels = append(s.Rels, t)
	}
	return s
}

// build completes the snapshot, unless it finds CSV columns that must first be read again as text.
func (s *Snapshot) build(ctx context.Context, old *Snapshot) (asText []columnRef, err error) {
	defer errs.Recover(&err)
	if err := s.checkColumns(); err != nil {
		return nil, err
	}
	if err := s.splitTables(ctx, old); err != nil {
		return nil, err
	}
	err = s.forEachNodeTable(ctx, old, func(t, oldTable *NodeTable) error {
		if t.spec.Source == nil {
			return nil
		}
		return t.load(ctx, oldTable)
	})
	if err != nil {
		return nil, err
	}
	s.buildLabelCatalog()
	if err := s.bindEndpoints(); err != nil {
		return nil, err
	}
	if asText, err = s.matchKeyTypes(); err != nil || len(asText) > 0 {
		return asText, err
	}
	err = s.forEachNodeTable(ctx, old, func(t, oldTable *NodeTable) (err error) {
		if t.spec.Source == nil {
			err = t.deriveFromEndpoints(ctx, oldTable)
		} else if !s.options.Lazy {
			_, err = t.Keys(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := s.assignNodeIDBases(); err != nil {
		return nil, err
	}
	s.buildCatalog(old)
	if err := s.bindSearchIndexes(ctx, old); err != nil {
		return nil, err
	}
	return nil, s.loadRels(ctx, old)
}

func (s *Snapshot) forEachNodeTable(ctx context.Context, old *Snapshot, visit func(t, oldTable *NodeTable) error) error {
	return parallel.For(ctx, min(s.options.Threads, maxConcurrentTables), len(s.Nodes), func(_, id int) error {
		if old == nil {
			return visit(s.Nodes[id], nil)
		}
		return visit(s.Nodes[id], old.Nodes[id])
	})
}

func (s *Snapshot) loadRels(ctx context.Context, old *Snapshot) error {
	largestFirst := slices.SortedStableFunc(slices.Values(s.Rels), func(a, b *RelTable) int {
		return cmp.Compare(b.Source.Rows(), a.Source.Rows())
	})
	remaps := &nodeRemapCache{memory: s.options.newAccount()}
	defer remaps.memory.Close()
	return parallel.For(ctx, min(s.options.Threads, maxConcurrentTables), len(s.Rels), func(_, i int) error {
		t := largestFirst[i]
		t.stored = s.store.findTable(t.getStoredPrefix(), t.computeFingerprint)
		if oldTable := old.findMatchingTable(t); oldTable == nil {
			if t.edges = newShared[edgeIndex](&s.options); old != nil {
				t.change = Rebuilt
			}
		} else if err := t.refresh(ctx, oldTable, remaps); err != nil {
			return err
		}
		if s.options.Lazy {
			return nil
		}
		return t.buildAll(ctx)
	})
}

func (s *Snapshot) assignNodeIDBases() error {
	var total uint64
	for _, t := range s.Nodes {
		t.Base = uint32(total)
		total += uint64(t.Count)
	}
	if total > math.MaxUint32 {
		return errs.New(errs.Limit, "the graph has %d nodes, and the limit is %d", total, uint32(math.MaxUint32))
	}
	return nil
}
