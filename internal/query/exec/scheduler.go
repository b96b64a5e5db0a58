package exec

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quivergraph/quiver/internal/base/errs"
	"github.com/quivergraph/quiver/internal/base/parallel"
)

const (
	// minParallelCostNanos is the minimum cost of a job that justifies using an idle worker.
	minParallelCostNanos = 12e3
	// minSpawnCostNanos is the minimum cost of a job that justifies starting a worker.
	minSpawnCostNanos = 100e3
	// spinTimeout is how long an idle worker polls for jobs before it releases its pool slot.
	spinTimeout = 200 * time.Microsecond
	// minProductionBatchSize is the smallest batch size outside tests.
	minProductionBatchSize = 16
)

// job is a parallel loop over itemCount items, which workers claim a morsel at a time.
type job struct {
	runMorsel             func(w *worker, from, to int) error
	parent                *job // the job whose morsel created this one
	itemCount, morselSize int
	nextItem              atomic.Int64
	helperCount           atomic.Int32 // workers in the job, other than its creator
	firstError            atomic.Pointer[error]
	hasRowError           atomic.Bool // firstError is one, so the running morsels should stop
}

// errJobFailed unwinds a morsel of a job whose firstError is already set. It never leaves that job.
var errJobFailed = errors.New("another morsel of the job has failed")

// hasFailed reports whether j, which may be nil, or one of its ancestors has a row error.
func (j *job) hasFailed() bool {
	for ; j != nil; j = j.parent {
		if j.hasRowError.Load() {
			return true
		}
	}
	return false
}

// scheduler distributes the jobs of one queryRun among its workers, which run in slots of the engine's pool.
type scheduler struct {
	run   *queryRun
	pool  *parallel.Pool
	mutex sync.Mutex
	jobs  []*job
	// startFlags has an entry for each spawned worker, by ID. The first to set it, the goroutine or stopWorkers, releases the slot.
	startFlags     []*atomic.Bool
	spawnedCount   atomic.Int32
	submittedCount atomic.Int64
	idleCount      atomic.Int32
	isStopping     atomic.Bool
	spawned        sync.WaitGroup
}

// shouldParallelize reports whether costNanos justifies using an idle worker (minParallelCostNanos) or starting one (minSpawnCostNanos).
func (s *scheduler) shouldParallelize(costNanos float64) bool {
	if s.run.batchSize < minProductionBatchSize {
		costNanos = minSpawnCostNanos // tests use tiny batches to exercise every parallel path
	}
	return costNanos >= minParallelCostNanos && s.idleCount.Load() > 0 ||
		costNanos >= minSpawnCostNanos && int(s.spawnedCount.Load()) < len(s.run.workers)-1 && s.pool.HasFreeSlot()
}

// parallelFor calls runMorsel for ranges that cover items 0 to itemCount-1, on w and on any available workers, and waits for all calls.
// costNanos is the estimated cost of all items.
func (w *worker) parallelFor(itemCount int, costNanos float64, runMorsel func(w *worker, from, to int) error) error {
	s := &w.run.scheduler
	morselCount := int(min(max(costNanos/(minParallelCostNanos/2), 2), float64(32*len(w.run.workers))))
	j := &job{runMorsel: runMorsel, parent: w.job, itemCount: itemCount, morselSize: (itemCount + morselCount - 1) / morselCount}
	// A morsel is rounded up to full batches, but must be smaller than the job, since it may be split again.
	if size := w.run.batchSize; j.morselSize > size/2 && itemCount > size {
		j.morselSize = (j.morselSize + size - 1) / size * size
	}
	s.submitJob(j, int(min(costNanos/minSpawnCostNanos+1, float64(morselCount-1))))
	w.runJob(j)
	s.removeJob(j)
	// While it waits, w may run only descendants of j: its operators up to this step are on the call stack, and only later ones are free.
	w.helpWhile(j, func() bool { return j.helperCount.Load() > 0 })
	if err := j.firstError.Load(); err != nil {
		return *err
	}
	return nil
}

// helpWhile runs morsels of the descendants of ancestor as long as isWaiting returns true. It frees its pool slot while it is idle.
func (w *worker) helpWhile(ancestor *job, isWaiting func() bool) {
	pool := w.run.scheduler.pool
	w.stealWork(ancestor, func(idleTime time.Duration) bool {
		if idleTime > spinTimeout {
			pool.Release()
			time.Sleep(min(idleTime/16, time.Millisecond))
			pool.Acquire()
		}
		return isWaiting()
	})
}

func (w *worker) runJob(j *job) {
	outerJob := w.job
	w.job = j
	if err := w.runMorsels(j); err != nil {
		isFirst := j.firstError.CompareAndSwap(nil, &err)
		// The job's creator may recover from a row error, so that stops only this job.
		if cause, ok := errors.AsType[*errs.Error](err); ok && !isRowError(err) {
			w.run.output.Cancel(cause)
		} else if ok && isFirst {
			j.hasRowError.Store(true)
		}
	}
	w.job = outerJob
}

func (w *worker) runMorsels(j *job) (err error) {
	defer errs.Recover(&err)
	for err == nil && j.firstError.Load() == nil {
		to := int(j.nextItem.Add(int64(j.morselSize)))
		if to-j.morselSize >= j.itemCount {
			break
		}
		err = j.runMorsel(w, to-j.morselSize, min(to, j.itemCount))
	}
	return err
}

// stealWork runs morsels of the jobs that descend from ancestor, or of any job if it is nil, until shouldContinue returns false.
func (w *worker) stealWork(ancestor *job, shouldContinue func(idleTime time.Duration) bool) {
	s := &w.run.scheduler
	if !shouldContinue(0) {
		return
	}
	s.idleCount.Add(1)
	defer s.idleCount.Add(-1)
	seenCount := int64(-1)
	for spins, idleSince, idleTime := 1, time.Now(), time.Duration(0); shouldContinue(idleTime); spins++ {
		if submittedCount := s.submittedCount.Load(); submittedCount != seenCount {
			seenCount, idleSince, idleTime = submittedCount, time.Now(), 0 // after one job, more are likely
			if j := s.joinJob(ancestor); j != nil {
				s.idleCount.Add(-1)
				w.runJob(j)
				s.idleCount.Add(1)
				j.helperCount.Add(-1)
				seenCount = -1
			}
		} else if spins%256 == 0 || idleTime > spinTimeout {
			// A job's creator may be locked to a C caller's thread, for which yielding costs a sleep and a wake-up.
			if ancestor == nil || idleTime > spinTimeout {
				runtime.Gosched()
			}
			idleTime = time.Since(idleSince)
		}
	}
}

// submitJob publishes j, and spawns workers until helperCount are available, or the query's limit or the pool's size is reached.
func (s *scheduler) submitJob(j *job, helperCount int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.jobs = append(s.jobs, j)
	s.submittedCount.Add(1)
	workerCount := len(s.run.workers)
	if s.startFlags == nil {
		s.startFlags = make([]*atomic.Bool, workerCount)
	}
	helperCount -= int(s.idleCount.Load())
	for id := 1; id < workerCount && helperCount > 0; id++ {
		if s.startFlags[id] != nil {
			continue
		}
		if !s.pool.TryAcquire() {
			break
		}
		s.spawnWorker(id)
		helperCount--
	}
}

// spawnWorker starts a goroutine in a pool slot that the caller has acquired. The caller holds s.mutex.
func (s *scheduler) spawnWorker(id int) {
	r := s.run
	if r.workers[id] == nil {
		r.workers[id] = &worker{id: id, run: r}
	}
	started := new(atomic.Bool)
	s.startFlags[id] = started
	s.spawnedCount.Add(1)
	s.spawned.Add(1)
	go func() {
		if !started.Swap(true) {
			s.runWorker(r.workers[id])
		}
	}()
	// The Go scheduler delays stealing a processor's newest goroutine (runnext). This one displaces the worker from there.
	go func() {}()
}

func (s *scheduler) runWorker(w *worker) {
	w.initEnv()
	w.stealWork(nil, func(idleTime time.Duration) bool {
		return idleTime < spinTimeout && !s.isStopping.Load() && !s.pool.HasQueuedWork()
	})
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.releaseWorker(w.id)
}

func (s *scheduler) releaseWorker(id int) {
	s.startFlags[id] = nil
	s.spawnedCount.Add(-1)
	s.pool.Release()
	s.spawned.Done()
}

// joinJob returns an unfinished job that descends from ancestor, with its helperCount incremented, or nil.
func (s *scheduler) joinJob(ancestor *job) *job {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, j := range s.jobs {
		parent := j.parent
		for parent != nil && parent != ancestor {
			parent = parent.parent
		}
		if parent == ancestor && int(j.nextItem.Load()) < j.itemCount && j.firstError.Load() == nil {
			j.helperCount.Add(1)
			return j
		}
	}
	return nil
}

func (s *scheduler) removeJob(j *job) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
}

// stopWorkers waits for the running workers. It does not wait for a goroutine that has not started, which can take longer than the query.
func (s *scheduler) stopWorkers() {
	s.isStopping.Store(true)
	s.mutex.Lock()
	for id, started := range s.startFlags {
		if started != nil && !started.Swap(true) {
			s.releaseWorker(id)
		}
	}
	s.mutex.Unlock()
	s.spawned.Wait()
	s.isStopping.Store(false)
}
