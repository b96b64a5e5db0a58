package segment

import (
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

var zstdDecoders = sync.Pool{New: func() any {
	// These options are valid, so there is no error.
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderLowmem(false))
	return decoder
}}

// DecompressZstd decompresses src to exactly len(dst) bytes. It is faster if dst has extra capacity, which it may overwrite.
func DecompressZstd(dst, src []byte) error {
	out, err := AppendZstd(dst[:0], src)
	if err == nil && len(out) != len(dst) {
		return fmt.Errorf("zstd data decompresses to %d bytes, expected %d", len(out), len(dst))
	}
	copy(dst, out) // a no-op unless the decoder reallocated
	return err
}

// AppendZstd appends the decompressed src to dst, and fails if that would exceed dst's capacity.
func AppendZstd(dst, src []byte) ([]byte, error) {
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	return decoder.DecodeAll(src, dst)
}
