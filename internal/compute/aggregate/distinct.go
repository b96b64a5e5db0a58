package aggregate

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/quivergraph/quiver/internal/base/alloc"
	"github.com/quivergraph/quiver/internal/base/budget"
	"github.com/quivergraph/quiver/internal/base/simd"
	"github.com/quivergraph/quiver/internal/compute/hashtable"
	"github.com/quivergraph/quiver/internal/types/vector"
)

// Distinct selects the first occurrence of each key tuple, across workers. Calls for different workers may be concurrent.
//
// Dense keys use a bitset. Other keys use one hash table while only worker 0 is active. When a second worker arrives, that table is
// frozen, so that it can be read without a lock, and new tuples go to partitioned tables.
type Distinct struct {
	keys            []hashtable.Spec
	estimatedTuples int
	memory          *budget.Account
	consumer        string

	mutex  sync.Mutex
	shared atomic.Bool // the bitset is open, or first is frozen

	bitset *hashtable.Bitset
	meter  budget.Meter

	first        *hashtable.Table
	partitioning *partitioning
	partitions   []*hashtable.Table
	workers      []distinctWorker
	runDetectors []runDetector // by worker
}

type distinctWorker struct {
	router                router
	probe                 hashtable.Probe
	unseen, partitionKeys vector.Vectors
	rows                  alloc.Buffer[uint32]
	isNew                 alloc.Buffer[bool]
}

// NewDistinct returns an empty set with no memory limit. estimatedTuples is the estimated number of distinct tuples, or zero.
func NewDistinct(keys []hashtable.Spec, estimatedTuples, workers int) *Distinct {
	d := &Distinct{keys: keys, estimatedTuples: estimatedTuples, consumer: "Distinct",
		bitset: hashtable.NewBitset(keys, estimatedTuples, workers), runDetectors: make([]runDetector, workers)}
	if d.bitset == nil {
		d.first, d.workers = hashtable.New(keys), make([]distinctWorker, workers)
		d.first.DefersIndex = true
	}
	d.Reset(nil)
	return d
}

// Reset empties the set, releases its memory, and charges later allocations to memory.
func (d *Distinct) Reset(memory *budget.Account) {
	d.memory = memory
	shared := d.shared.Load()
	if shared {
		d.shared.Store(false)
	}
	if d.bitset != nil {
		if d.meter.Reset(memory, d.consumer); shared {
			d.bitset.Close()
		}
		return
	}
	d.first.Reset(memory, d.consumer, d.estimatedTuples)
	if !shared {
		return
	}
	for _, table := range d.partitions {
		table.Reset(nil, d.consumer, 0)
	}
	for i := range d.workers {
		w := &d.workers[i]
		w.router.release()
		w.probe.Release()
		w.unseen.Release()
		w.partitionKeys.Release()
		w.rows.Release()
		w.isNew.Release()
	}
}

// SelectNew returns the ascending rows whose tuples no worker has added before. They are valid until worker's next call.
func (d *Distinct) SelectNew(worker, n int, keys []*vector.Vector) (rows []uint32, err error) {
	if n == 0 {
		return nil, nil
	}
	r := &d.runDetectors[worker]
	runStarts := r.findRunStarts(keys, n)
	if runStarts == nil {
		return d.insert(worker, n, keys)
	}
	rows, err = d.insert(worker, len(runStarts), r.keys.Gather(keys, runStarts))
	for i, row := range rows {
		runStarts[i] = runStarts[row]
	}
	return runStarts[:len(rows)], err
}

// runDetector skips rows that equal their predecessor, such as the source node of consecutive edges.
type runDetector struct {
	changed alloc.Buffer[bool]
	rows    alloc.Buffer[uint32]
	keys    vector.Vectors
}

// findRunStarts returns the rows that differ from their predecessor.
// It returns nil unless keys are non-null nodes and at least half of the first sampleRows rows are repeats.
func (r *runDetector) findRunStarts(keys []*vector.Vector, n int) []uint32 {
	const sampleRows = 64
	if n < 2*sampleRows || slices.ContainsFunc(keys,
		func(key *vector.Vector) bool { return key.PhysicalType != vector.Nodes || key.Nulls != nil }) ||
		len(r.scanRunStarts(keys, sampleRows)) > sampleRows/2 {
		return nil
	}
	return r.scanRunStarts(keys, n)
}

func (r *runDetector) scanRunStarts(keys []*vector.Vector, n int) []uint32 {
	changed := r.changed.Resize(n)
	clear(changed)
	changed[0] = true
	for _, key := range keys {
		for i := 1; i < n && !key.Const; i++ {
			changed[i] = changed[i] || key.IDs[i] != key.IDs[i-1]
		}
	}
	return simd.SelectTrue(r.rows.Resize(n), changed)
}

func (d *Distinct) insert(worker, n int, keys []*vector.Vector) (rows []uint32, err error) {
	if !d.shared.Load() {
		if rows, done, err := d.insertUnshared(worker, n, keys); done || err != nil {
			return rows, err
		}
	}
	if d.bitset != nil {
		return d.bitset.Add(worker, keys, n), nil
	}
	return d.insertShared(&d.workers[worker], n, keys)
}

// insertUnshared inserts worker 0's rows into the first table and returns done. Otherwise it prepares d for concurrent use.
func (d *Distinct) insertUnshared(worker, n int, keys []*vector.Vector) (rows []uint32, done bool, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	switch {
	case d.shared.Load():
	case d.bitset != nil:
		if err := d.meter.Set(d.bitset.Bytes()); err != nil {
			return nil, false, err
		}
		d.bitset.Open()
	case worker == 0:
		_, rows, err = d.first.Insert(keys, n)
		return rows, true, err
	default:
		if err := d.first.BuildIndex(); err != nil {
			return nil, false, err
		}
		if d.partitioning == nil {
			d.partitioning = newPartitioning(d.keys, len(d.workers), 0)
			for i := range d.workers {
				d.workers[i].router.packer = hashtable.NewPacker(d.keys)
			}
			for partition := range d.partitioning.count() {
				d.partitions = append(d.partitions, hashtable.New(d.partitioning.getKeySpecs(partition)))
			}
		}
		for _, table := range d.partitions {
			table.Reset(d.memory, d.consumer, d.estimatedTuples/len(d.partitions))
		}
	}
	d.shared.Store(true)
	return nil, false, nil
}

func (d *Distinct) insertShared(w *distinctWorker, n int, keys []*vector.Vector) ([]uint32, error) {
	rows, unseen := w.rows.Resize(n), 0
	for row, group := range d.first.Find(keys, n, &w.probe) {
		rows[unseen] = uint32(row)
		if group == vector.NoRow {
			unseen++
		}
	}
	if rows = rows[:unseen]; unseen == 0 {
		return nil, nil
	}
	if unseen < n {
		keys = w.unseen.Gather(keys, rows)
	}
	isNew := w.isNew.Resize(unseen)
	clear(isNew)
	keys = w.router.partitionRows(d.partitioning, keys, unseen)
	err := w.router.forEachPartition(d.partitioning, func(partition int, partitionRows []uint32) error {
		_, newRows, err := d.partitions[partition].Insert(w.partitionKeys.Gather(keys, partitionRows), len(partitionRows))
		for _, index := range newRows {
			isNew[partitionRows[index]] = true
		}
		return err
	})
	newCount := 0
	for i, row := range rows {
		rows[newCount] = row
		if isNew[i] {
			newCount++
		}
	}
	return rows[:newCount], err
}
