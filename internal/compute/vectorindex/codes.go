package vectorindex

import (
	"math"

	"github.com/quivergraph/quiver/internal/base/simd"
)

const (
	// A stored code is a multiple of its scale from -maxCode to maxCode, plus codeOffset. With 7 bits, the sum of two products with
	// a query's signed bytes fits the 16 bits of the vector instruction.
	maxCode, codeOffset = 63, 64
	maxQueryCode        = 127
	// codeAlignment is the width of a vector register, to which a row of codes is padded.
	codeAlignment = 32
)

func padDimension(dimension int) int { return (dimension + codeAlignment - 1) &^ (codeAlignment - 1) }

// quantizer converts the differences between vectors to codes. It is not safe for concurrent use.
type quantizer struct {
	residual []float32
	// The last query: its signed codes, their scale, codeOffset times their sum, and the squared norm of its residual.
	queryCodes       []byte
	queryScale       float64
	queryBias        int32
	querySquaredNorm float64
	products         []int32
}

func newQuantizer(dimension int) *quantizer {
	return &quantizer{residual: make([]float32, dimension), queryCodes: make([]byte, padDimension(dimension))}
}

// quantize writes (vector-center)/scale + offset to codes, with the scale that makes the largest magnitude limit.
// It returns the scale, the squared norm of the difference, and the sum of the codes without offset.
func (q *quantizer) quantize(codes []byte, vector, center []float32, limit float32, offset int32) (scale, squaredNorm float64, sum int32) {
	residual, center, maxBits := q.residual[:len(vector)], center[:len(vector)], uint32(0)
	for i, x := range vector {
		residual[i] = x - center[i]
		maxBits = max(maxBits, math.Float32bits(residual[i])<<1)
	}
	// The lower bound keeps the reciprocal finite.
	step := max(math.Float32frombits(maxBits>>1)/limit, 1e-37)
	factor := 1 / step
	codes = codes[:len(residual)]
	for i, x := range residual {
		code := int32(x*factor+128.5) - 128 // rounds to nearest, since the operand is positive
		codes[i] = byte(code + offset)
		sum += code
	}
	return float64(step), simd.Dot(residual, residual), sum
}

// encode writes the stored codes of vector-center, and returns their scale and the squared norm.
func (q *quantizer) encode(codes []byte, vector, center []float32) (scale, squaredNorm float64) {
	scale, squaredNorm, _ = q.quantize(codes, vector, center, maxCode, codeOffset)
	return scale, squaredNorm
}

// setQuery makes vector-center the query of multiply.
func (q *quantizer) setQuery(vector, center []float32) {
	q.queryScale, q.querySquaredNorm, q.queryBias = q.quantize(q.queryCodes, vector, center, maxQueryCode, 0)
	q.queryBias *= codeOffset
}

// multiply returns the dot product of the query's codes with each row of codes, including queryBias.
func (q *quantizer) multiply(codes []byte) []int32 {
	rowCount := len(codes) / len(q.queryCodes)
	if rowCount > cap(q.products) {
		q.products = make([]int32, 2*rowCount)
	}
	multiplyCodes(q.products[:rowCount], codes, q.queryCodes)
	return q.products[:rowCount]
}

// multiplyCodesPortable sets products[i] to the dot product of row i of codes, which are unsigned, and query, which is signed.
func multiplyCodesPortable(products []int32, codes, query []byte) {
	for i := range products {
		sum, row := int32(0), codes[i*len(query):][:len(query)]
		for j, code := range query {
			sum += int32(row[j]) * int32(int8(code))
		}
		products[i] = sum
	}
}
