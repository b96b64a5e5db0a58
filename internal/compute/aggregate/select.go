package aggregate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quivergraph/quiver/internal/base/errs"
)

const (
	maxSortedKeys = 12
	// From minSampledKeys keys on, the pivot comes from a sample, as in the Floyd-Rivest algorithm.
	minSampledKeys, pivotSampleSize = 2048, 127
)

// selectKey returns the key at position in sorted order, by quickselect. It moves that key there, with no smaller key after it.
func selectKey(ctx context.Context, keys []int64, position int) (int64, error) {
	for len(keys) > maxSortedKeys {
		pivot := choosePivot(keys, position)
		less, err := partitionBelow(ctx, keys, pivot)
		if err != nil {
			return 0, err
		}
		if position < less {
			keys = keys[:less]
			continue
		}
		if less == 0 { // the pivot is the minimum, so only removing its copies makes progress
			if pivot == math.MaxInt64 {
				return pivot, nil
			}
			if less, err = partitionBelow(ctx, keys, pivot+1); err != nil || position < less {
				return pivot, err
			}
		}
		keys, position = keys[less:], position-less
	}
	slices.Sort(keys)
	return keys[position], nil
}

// choosePivot returns one of keys. From a sample it takes one whose rank is just past position, toward the middle,
// so that position probably falls in the smaller side.
func choosePivot(keys []int64, position int) int64 {
	if len(keys) < minSampledKeys {
		return keys[rand.IntN(len(keys))]
	}
	const margin = 6
	var sample [pivotSampleSize]int64
	for i := range sample {
		sample[i] = keys[rand.IntN(len(keys))]
	}
	slices.Sort(sample[:])
	rank := int(float64(position) / float64(len(keys)) * pivotSampleSize)
	if 2*position < len(keys) {
		return sample[rank+margin]
	}
	return sample[rank-margin]
}

// partitionBelow moves the keys that are below pivot to the front, and returns their number. It is Lomuto's scheme, with no branch.
func partitionBelow(ctx context.Context, keys []int64, pivot int64) (less int, err error) {
	const keysPerCheck = 1 << 20
	for start := 0; start < len(keys) && err == nil; start += keysPerCheck {
		for i := start; i < min(start+keysPerCheck, len(keys)); i++ {
			key, step := keys[i], 0
			keys[i], keys[less] = keys[less], key
			if key < pivot {
				step = 1
			}
			less += step
		}
		if len(keys) > keysPerCheck {
			err = errs.CheckCanceled(ctx)
		}
	}
	return less, err
}
