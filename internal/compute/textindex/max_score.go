package textindex

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// windowSize is the number of consecutive documents whose scores are summed at a time.
const windowSize = 1 << 11

// window is all zero between two uses.
type window struct {
	scores  [windowSize]float64
	matched [windowSize / 64]uint64
}

var windowPool = sync.Pool{New: func() any { return new(window) }}

// selectTopHits returns a superset of the best limit matches of a disjunction, by MaxScore (Turtle and Flood 1995): the scorers
// whose maxima together cannot reach the top are only probed for the matches of the others. The hits are in order of document
// if there are at most limit.
func selectTopHits(ctx context.Context, scorers []scorer, limit int) (hits []Hit, err error) {
	// Every score is summed in this order, so it does not depend on limit.
	slices.SortStableFunc(scorers, func(a, b scorer) int { return cmp.Compare(b.maxScore, a.maxScore) })
	bounds := make([]float64, len(scorers)+1) // bounds[i] is above the highest sum of scorers[i:], despite rounding
	for i := len(scorers) - 1; i >= 0; i-- {
		bounds[i] = bounds[i+1] + scorers[i].maxScore*(1+1e-9)
	}
	w, threshold, essentialCount := windowPool.Get().(*window), -1.0, len(scorers)
	for windowCount := 1; err == nil; windowCount++ {
		for essentialCount > 0 && bounds[essentialCount-1] <= threshold {
			essentialCount--
		}
		start, hasMatch := w.fill(scorers[:essentialCount])
		if !hasMatch {
			break
		}
		for i, word := range &w.matched {
			for w.matched[i] = 0; word != 0; word &= word - 1 {
				offset := i*64 + bits.TrailingZeros64(word)
				document, score, next := start+uint32(offset), w.scores[offset], essentialCount
				for w.scores[offset] = 0; next < len(scorers) && score+bounds[next] > threshold; next++ {
					addScores(scorers[next:next+1], document, &score)
				}
				if score > threshold {
					if hits = append(hits, Hit{document, score}); len(hits)/2 >= limit && len(hits) > limit {
						slices.SortFunc(hits, compareHits)
						hits, threshold = hits[:limit], hits[limit-1].Score
					}
				}
			}
		}
		if windowCount%16 == 0 {
			err = errs.CheckCanceled(ctx)
		}
	}
	windowPool.Put(w)
	return hits, err
}

// fill consumes the postings of scorers in the window that starts at their lowest document, and returns that document.
func (w *window) fill(scorers []scorer) (start uint32, hasMatch bool) {
	start = math.MaxUint32
	for _, each := range scorers {
		if len(each.postings) > 0 {
			start, hasMatch = min(start, getDocument(each.postings[0])), true
		}
	}
	for i, each := range scorers {
		count := 0
		for _, posting := range each.postings {
			offset := getDocument(posting) - start
			if offset >= windowSize {
				break
			}
			w.scores[offset] += each.weight * float64(getImpact(posting))
			w.matched[offset/64] |= 1 << (offset % 64)
			count++
		}
		scorers[i].postings = each.postings[count:]
	}
	return start, hasMatch
}

// matchList collects the matches of a clause, in order of document, as postings.
type matchList struct {
	postings  []uint64
	maxImpact float32
}

func (m *matchList) add(document uint32, impact float64) {
	m.postings = append(m.postings, uint64(document)<<32|uint64(math.Float32bits(float32(impact))))
	m.maxImpact = max(m.maxImpact, float32(impact))
}

func (m *matchList) toScorers(weight float64) []scorer {
	return []scorer{{m.postings, weight, weight * float64(m.maxImpact)}}
}
