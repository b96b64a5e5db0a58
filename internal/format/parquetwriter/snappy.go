package parquetwriter

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/compress/snappy"
)

const (
	compressionSampleBytes = 16 << 10
	// minSampleSavings is the number of bytes that compression must remove from a sample.
	minSampleSavings = compressionSampleBytes / 10
)

// fastSnappy is faster than parquet-go's Snappy codec, which searches longer for matches.
type fastSnappy struct{ snappy.Codec }

// Encode stores a large page as one literal if a sample of it barely shrinks. Snappy is slowest on such data, such as UUIDs.
func (*fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	if len(src) >= 4*compressionSampleBytes {
		dst = s2.EncodeSnappy(dst[:cap(dst)], src[len(src)/2:][:compressionSampleBytes])
		if compressionSampleBytes-len(dst) < minSampleSavings {
			const literalTag = 63 << 2 // followed by the length minus one, in four bytes
			dst = append(binary.AppendUvarint(dst[:0], uint64(len(src))), literalTag)
			return append(binary.LittleEndian.AppendUint32(dst, uint32(len(src)-1)), src...), nil
		}
	}
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}
