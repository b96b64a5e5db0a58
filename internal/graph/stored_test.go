package graph

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/quivergraph/quiver/internal/graph/indexfile"
	"github.com/quivergraph/quiver/internal/source"
	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// fileMirror keeps a directory of Arrow files for each in-memory table of a Config, with one file for each batch.
type fileMirror struct {
	root  string
	ranks map[arrow.RecordBatch]float64 // each file is named by its rank, so that a batch can be inserted between two others
}

func newFileMirror(t testing.TB) *fileMirror {
	return &fileMirror{root: t.TempDir(), ranks: map[arrow.RecordBatch]float64{}}
}

func (m *fileMirror) syncTable(t testing.TB, name string, spec *source.Spec) {
	directory, names, rank := filepath.Join(m.root, name), map[string]bool{}, 0.0
	must.Succeed(t, os.MkdirAll(directory, 0o700))
	for i, batch := range spec.Arrow {
		known, isWritten := m.ranks[batch]
		if isWritten {
			rank = known
		} else if next := slices.IndexFunc(spec.Arrow[i:], func(b arrow.RecordBatch) bool { return m.ranks[b] > 0 }); next >= 0 {
			rank = (rank + m.ranks[spec.Arrow[i+next]]) / 2
		} else {
			rank++
		}
		fileName := fmt.Sprintf("%030.20f.arrows", rank)
		if m.ranks[batch], names[fileName] = rank, true; !isWritten {
			var content bytes.Buffer
			writer := ipc.NewWriter(&content, ipc.WithSchema(spec.Schema))
			must.Succeed(t, writer.Write(batch))
			must.Succeed(t, writer.Close())
			must.WriteFile(t, filepath.Join(directory, fileName), content.String())
		}
	}
	for _, entry := range must.Get(os.ReadDir(directory)) {
		if !names[entry.Name()] {
			must.Succeed(t, os.Remove(filepath.Join(directory, entry.Name())))
		}
	}
	*spec = source.Spec{Path: directory}
}

// syncConfig writes the tables of config, and points it at their files.
func (m *fileMirror) syncConfig(t testing.TB, config Config) Config {
	for i, n := range config.Nodes {
		if n.Source != nil {
			m.syncTable(t, fmt.Sprint("nodes", i), n.Source)
		}
	}
	for i := range config.Rels {
		m.syncTable(t, fmt.Sprint("rels", i), &config.Rels[i].Source)
	}
	return config
}

func storeIndexes(t testing.TB, config Config, options Options) {
	s := must.Get(Open(t.Context(), config, options))
	defer s.Release()
	must.Succeed(t, s.StoreIndexes(t.Context()))
}

// describeLookups lists the position of each key and the lists of each node, through the calls that verify only what they read.
func describeLookups(t testing.TB, r *Reader, keys []value.Value) (lines []string) {
	for _, table := range r.Snapshot.Nodes {
		positions := make([]uint32, len(keys))
		must.Succeed(t, table.FindKeys(t.Context(), &vector.Vector{Len: len(keys), Values: keys}, positions))
		lines = append(lines, fmt.Sprint(positions, must.Get(table.CheckKeys(t.Context()))))
		var nodes vector.Vector
		nodes.Reset(vector.Nodes, int(table.Count)/2)
		for i := range nodes.IDs {
			nodes.IDs[i] = table.Base + table.Count - 1 - 2*uint32(i)
		}
		fetched := must.Get(r.Snapshot.NewFetcher(value.Type{Kind: value.Node, Tables: value.Tables{table.ID}}, "id").Fetch(r, &nodes))
		for i := range fetched.Len {
			lines = append(lines, fetched.Value(i).String())
		}
	}
	for _, p := range r.Snapshot.Partitions {
		for direction, near := range p.getNodeTables() {
			for position := uint32(0); position < near.Count; position += 7 {
				lists, _, err := p.LookUpAdjacency(r, direction == 1, NeedRows, []uint32{near.Base + position})
				must.Succeed(t, err)
				for _, c := range lists {
					for edge := c.Offsets[position]; edge < c.Offsets[position+1]; edge++ {
						lines = append(lines, fmt.Sprint(p.ID, direction, position, c.Targets[edge], c.Row(edge)))
					}
				}
			}
		}
	}
	return lines
}

func assertMatchesUnstored(t testing.TB, s *Snapshot, keys []value.Value) {
	options := s.options
	options.IndexDirectory, options.Progress = "", nil
	fresh := must.Get(Open(t.Context(), s.declaredConfig, options))
	defer fresh.Release()
	r, other := s.NewReader(t.Context(), nil), fresh.NewReader(t.Context(), nil)
	defer r.Close()
	defer other.Close()
	assertEqual(t, "lookups", describeLookups(t, r, keys), describeLookups(t, other, keys))
	assertEqual(t, "the snapshot", describeSnapshot(t, r), describeSnapshot(t, other))
	for i, table := range fresh.Rels {
		assertEdges(t, r, s.Rels[i], readEdges(t, other, table, false)...)
	}
}

func TestStoredIndexesEqualFreshOpen(t *testing.T) {
	statusCounts := map[string]int{}
	for seed := range uint64(3) {
		g, mirror, options := newRandomGraph(seed), newFileMirror(t), newTestOptions(t)
		options.Lazy, options.IndexDirectory = seed != 0, t.TempDir()
		keys := []value.Value{{}, value.OfFloat(3), value.OfInt(3), value.OfInt(1_000_003 - 50), value.OfString("k003"), value.OfString("")}
		storeIndexes(t, mirror.syncConfig(t, g.buildConfig()), options)
		for step := range 5 {
			s := must.Get(Open(t.Context(), mirror.syncConfig(t, g.buildConfig()), options))
			assertMatchesUnstored(t, s, keys)
			for _, table := range s.KnownStats().Rels {
				statusCounts[table.StoredIndex]++
			}
			if step%2 == 1 {
				must.Succeed(t, s.StoreIndexes(t.Context()))
			}
			g.mutate()
			g.mutate()
			next := must.Get(open(t.Context(), mirror.syncConfig(t, g.buildConfig()), options, s))
			s.Release()
			assertMatchesUnstored(t, next, keys)
			next.Release()
		}
	}
	assertEqual(t, "statuses", slices.Sorted(maps.Keys(statusCounts)), []string{StoredIgnored, StoredUpdated, StoredUsed})
}

// newChainGraph returns nodes with string keys, a chain of edges, and one edge whose target is not yet a node.
func newChainGraph(t testing.TB) (nodes, rels *mutableTable, sync func() Config) {
	nodes, rels = &mutableTable{schema: parseSchema("id:text")}, &mutableTable{schema: parseSchema("src:text dst:text")}
	var nodeRows, relRows []row
	for i := range 100 {
		nodeRows, relRows = append(nodeRows, row{fmt.Sprint("k", i)}), append(relRows, row{fmt.Sprint("k", i), fmt.Sprint("k", i+1)})
	}
	nodes.add(nodeRows...)
	rels.add(relRows...)
	mirror := newFileMirror(t)
	return nodes, rels, func() Config {
		return mirror.syncConfig(t, Config{Nodes: []NodeSpec{newNodeSpec("N", nodes.buildSpec())},
			Rels: []RelSpec{newRelSpec("R", "N", "N", rels.buildSpec())}})
	}
}

var chainKeys = []value.Value{value.OfString("k0"), value.OfString("k99"), value.OfString("k100")}

func TestStoredIndexesReadOnlyNewRows(t *testing.T) {
	nodes, rels, sync := newChainGraph(t)
	options := newTestOptions(t)
	options.IndexDirectory = t.TempDir()
	storeIndexes(t, sync(), options)
	var scannedRows atomic.Int64
	options.Progress = func(_ string, done, _ int64) { scannedRows.Add(done) }
	check := func(expected ...any) {
		s := openWithOptions(t, sync(), options)
		stats := s.KnownStats()
		assertEqual(t, "the open", []any{scannedRows.Swap(0), stats.Nodes[0].StoredIndex, stats.Rels[0].StoredIndex, stats.Rels[0].Edges,
			len(stats.Notices)}, expected)
		assertMatchesUnstored(t, s, chainKeys)
	}
	check(0, StoredUsed, StoredUsed, 99, 0)
	rels.add(row{"k5", "k1"}, row{"k6", "k1"})
	check(2, StoredUsed, StoredUpdated, 101, 1)
	nodes.add(row{"k100"})
	check(3, StoredUpdated, StoredUpdated, 102, 2)
}

func TestDamagedIndexesAreRebuilt(t *testing.T) {
	_, _, sync := newChainGraph(t)
	config, options := sync(), newTestOptions(t)
	options.IndexDirectory = t.TempDir()
	storeIndexes(t, config, options)
	path := filepath.Join(options.IndexDirectory, indexfile.FileName)
	intact, noticeCount := must.ReadFile(t, path), 0
	for offset := 0; offset < len(intact); offset += 97 {
		damaged := []byte(intact)
		damaged[offset] ^= 4
		must.WriteFile(t, path, string(damaged))
		options.Lazy = offset%2 == 0
		s := must.Get(Open(t.Context(), config, options))
		assertMatchesUnstored(t, s, chainKeys)
		noticeCount += min(len(s.KnownStats().Notices), 1)
		s.Release()
	}
	if noticeCount < len(intact)/97*3/4 { // the rest is padding, or is read only for an update
		t.Errorf("only %d of %d damaged files caused a notice", noticeCount, len(intact)/97)
	}
}

// TestFingerprintCoversEveryField fails for a field of a spec, present or future, that does not affect the fingerprint.
func TestFingerprintCoversEveryField(t *testing.T) {
	for _, spec := range []any{new(NodeSpec), new(RelSpec)} {
		var visit func(name string, v reflect.Value)
		visit = func(name string, v reflect.Value) {
			before := source.ComputeFingerprint(spec)
			switch kind := v.Kind(); {
			case !v.CanSet():
				return
			case kind == reflect.Struct:
				for i := range v.NumField() {
					visit(name+"."+v.Type().Field(i).Name, v.Field(i))
				}
				return
			case kind == reflect.String:
				v.SetString("x")
			case kind == reflect.Bool:
				v.SetBool(true)
			case v.CanInt():
				v.SetInt(1)
			case kind == reflect.Slice:
				v.Set(reflect.MakeSlice(v.Type(), 0, 0))
			case kind == reflect.Map:
				v.Set(reflect.MakeMap(v.Type()))
			case kind == reflect.Pointer:
				v.Set(reflect.New(v.Type().Elem()))
			default:
				return
			}
			if source.ComputeFingerprint(spec) == before {
				t.Errorf("%s does not affect the fingerprint", name)
			}
		}
		visit(fmt.Sprintf("%T", spec), reflect.ValueOf(spec).Elem())
	}
}

func TestStoredIndexesNeedTheSameSettings(t *testing.T) {
	nodes, _, sync := newChainGraph(t)
	config, options := sync(), newTestOptions(t)
	options.IndexDirectory = t.TempDir()
	options.SearchIndexes = []SearchIndexSpec{{Name: "ids", Kind: FullTextKind, Label: "N", Properties: []string{"id"}}}
	storeIndexes(t, config, options)

	swapped := sync()
	swapped.Rels[0].From, swapped.Rels[0].To = config.Rels[0].To, config.Rels[0].From
	s := openWithOptions(t, swapped, options)
	assertEqual(t, "statuses", []string{s.KnownStats().Nodes[0].StoredIndex, s.KnownStats().Rels[0].StoredIndex},
		[]string{StoredUsed, StoredIgnored})
	assertMatchesUnstored(t, s, chainKeys)

	describeSearchIndex := func() string {
		x := openWithOptions(t, sync(), options).SearchIndexes[0]
		if stored := must.Get(x.loadStored(t.Context())); stored != nil {
			return fmt.Sprint("current: ", stored.isCurrent(x))
		}
		return "absent"
	}
	assertEqual(t, "the search index", describeSearchIndex(), "current: true")
	nodes.add(row{"k100"})
	assertEqual(t, "the search index for other rows", describeSearchIndex(), "current: false")
	options.SearchIndexes[0].Analyzer = "english"
	assertEqual(t, "the search index for other settings", describeSearchIndex(), "absent")
}

// FuzzStoredIndexes changes the metadata and one array before they are checksummed. No such file may make a reader fail.
func FuzzStoredIndexes(f *testing.F) {
	_, _, sync := newChainGraph(f)
	config, options := sync(), newTestOptions(f)
	s, content := openWithOptions(f, config, options), indexFileContent{storedEntries{}, indexfile.Arrays{}}
	must.Succeed(f, content.addKeys(f.Context(), s.Nodes[0]))
	must.Succeed(f, content.addEdges(f.Context(), s.Rels[0]))
	names := slices.Sorted(maps.Keys(content.arrays))
	for i, name := range names {
		metadata := must.Get(json.Marshal(content.entries))
		f.Add(metadata, uint8(i), bytes.Repeat([]byte{0x7f}, len(content.arrays[name])))
		f.Add(metadata, uint8(i), content.arrays[name][:len(content.arrays[name])/2&^7])
	}
	f.Fuzz(func(t *testing.T, metadata []byte, arrayIndex uint8, array []byte) {
		options, arrays := options, maps.Clone(content.arrays)
		options.IndexDirectory, options.Lazy, arrays[names[int(arrayIndex)%len(names)]] = t.TempDir(), true, array
		if indexfile.Write(t.Context(), options.IndexDirectory, json.RawMessage(metadata), arrays) != nil {
			return
		}
		r := newTestReader(t, openWithOptions(t, config, options))
		describeLookups(t, r, chainKeys)
		must.Get(r.Snapshot.Stats(t.Context()))
		for _, c := range must.Get(r.Snapshot.Partitions[0].Adjacency(r, true, NeedRows)) {
			if !slices.IsSorted(c.Offsets) || int(c.Offsets[100]) != len(c.Targets) || slices.Max(c.Targets) >= 100 {
				t.Errorf("the lists are invalid: %v", c)
			}
		}
	})
}
