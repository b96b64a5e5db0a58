package exec

import (
	"unsafe"

	"github.com/quivergraph/quiver/internal/query/plan"
	"github.com/quivergraph/quiver/internal/types/vector"
)

const (
	// maxBufferedValues is the target for the number of values in all batches of one worker, each of about bytesPerValue.
	maxBufferedValues = 2 << 20
	bytesPerValue     = 16
	// A plan that needs more than maxUnchargedWorkerBytes for each worker is charged to the budget,
	// and its worker count is reduced to fit in maxWidePlanBytes.
	maxUnchargedWorkerBytes = 16 << 20
	maxWidePlanBytes        = 128 << 20
)

// footprint is the batch size and parallelism of a plan. A generated query may have thousands of steps that each buffer
// thousands of columns; it gets smaller batches and fewer workers.
type footprint struct {
	batchSize, workerCount int
	bytes                  int64 // charged to the budget; zero unless the plan is very wide
}

func estimateFootprint(q *plan.Query, s Settings) footprint {
	stepCount, vectorCount := q.Size()
	maxBatchSize := plan.BatchSize
	if s.BatchSize > 0 {
		maxBatchSize = min(s.BatchSize, maxBatchSize)
	}
	f := footprint{
		batchSize:   min(maxBatchSize, max(maxBufferedValues/(vectorCount+1), minProductionBatchSize)),
		workerCount: max(s.Threads, 1),
	}
	bytesPerVector := int64(unsafe.Sizeof(vector.Vector{})) + bytesPerValue*int64(f.batchSize)
	bytesPerWorker := int64(vectorCount)*bytesPerVector + 8*int64(stepCount)*int64(len(q.Vars))
	if bytesPerWorker > maxUnchargedWorkerBytes {
		f.workerCount = int(min(max(maxWidePlanBytes/bytesPerWorker, 1), int64(f.workerCount)))
		f.bytes = bytesPerWorker * int64(f.workerCount)
	}
	return f
}
