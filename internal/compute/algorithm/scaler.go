package algorithm

import "math"

// Scaler is a normalization of scores.
type Scaler uint8

// The scalers. One whose divisor is zero gives zeros.
const (
	NoScaler Scaler = iota
	MinMaxScaler
	MaxScaler
	MeanScaler
	LogScaler
	StdScoreScaler
	L1NormScaler
	L2NormScaler
)

// ScalerNames is indexed by Scaler.
var ScalerNames = []string{"None", "MinMax", "Max", "Mean", "Log", "StdScore", "L1Norm", "L2Norm"}

// Scale normalizes scores, none of which is negative, in place.
func (s Scaler) Scale(scores []float64) {
	if s == NoScaler {
		return
	}
	low, high, sum, squares, deviations := math.Inf(1), 0.0, 0.0, 0.0, 0.0
	for _, score := range scores {
		low, high, sum, squares = min(low, score), max(high, score), sum+score, squares+score*score
	}
	mean := min(max(sum/float64(len(scores)), low), high) // exact if all scores are equal
	for _, score := range scores {
		deviations += (score - mean) * (score - mean)
	}
	transform := [...]struct{ offset, divisor float64 }{
		MinMaxScaler: {low, high - low}, MaxScaler: {0, high}, MeanScaler: {mean, high - low},
		StdScoreScaler: {mean, math.Sqrt(deviations / float64(len(scores)))}, L1NormScaler: {0, sum}, L2NormScaler: {0, math.Sqrt(squares)},
	}[s]
	for i, score := range scores {
		switch {
		case s == LogScaler:
			scores[i] = math.Log(score)
		case transform.divisor == 0:
			scores[i] = 0
		default:
			scores[i] = (score - transform.offset) / transform.divisor
		}
	}
}
