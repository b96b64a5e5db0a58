package parquetwriter

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestPagesAreCompressedOnlyIfTheSampleShrinks(t *testing.T) {
	const pageBytes = 8 * compressionSampleBytes
	randomSample := make([]byte, pageBytes)
	must.Get(rand.NewChaCha8([32]byte{}).Read(randomSample[pageBytes/2:]))
	for _, c := range []struct {
		page         []byte
		isCompressed bool
	}{{make([]byte, pageBytes), true}, {randomSample, false}, {randomSample[pageBytes/2-2000:][:4000], true}} {
		encoded := must.Get(new(fastSnappy).Encode(nil, c.page))
		must.Equal(t, "compressed", len(encoded) < len(c.page), c.isCompressed)
		must.Equal(t, "round trip", bytes.Equal(must.Get(snappy.Decode(nil, encoded)), c.page), true)
	}
}
