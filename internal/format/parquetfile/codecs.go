package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/quivergraph/quiver/internal/format/segment"
)

var errUncompressedSize = errors.New("a page does not decompress to its stated size")

// decompress decompresses src to exactly len(dst) bytes.
func (c *columnChunk) decompress(dst, src []byte) (err error) {
	var stream io.Reader
	switch c.codec {
	case format.Snappy:
		if n, err := snappy.DecodedLen(src); err != nil || n != len(dst) {
			return errUncompressedSize
		}
		_, err = snappy.Decode(dst, src)
		return err
	case format.Zstd:
		return segment.DecompressZstd(dst, src)
	case format.Lz4:
		// Under this codec Hadoop writes framed blocks, and older Arrow writers wrote one raw block.
		if decompressHadoopLZ4(dst, src) {
			return nil
		}
		return decompressLZ4Block(dst, src)
	case format.Lz4Raw:
		return decompressLZ4Block(dst, src)
	case format.Gzip:
		stream, err = gzip.NewReader(bytes.NewReader(src))
	case format.Brotli:
		stream = brotli.NewReader(bytes.NewReader(src))
	default:
		return segment.NewUnsupportedError("column %s is compressed with %s; write it with Snappy or Zstandard", c.leaf.field.Name, c.codec)
	}
	if err == nil {
		_, err = io.ReadFull(stream, dst)
	}
	return err
}

func decompressLZ4Block(dst, src []byte) error {
	if n, err := lz4.UncompressBlock(src, dst); err != nil || n != len(dst) {
		return errUncompressedSize
	}
	return nil
}

// decompressHadoopLZ4 reports whether src is in Hadoop's framing and fills dst exactly.
// Each block is its uncompressed size, then any number of LZ4 chunks that each follow their compressed size.
func decompressHadoopLZ4(dst, src []byte) bool {
	for blockRemaining := 0; len(src) >= 4; {
		size := int(binary.BigEndian.Uint32(src))
		if src = src[4:]; blockRemaining == 0 {
			if blockRemaining = size; size > len(dst) {
				return false
			}
			continue
		}
		if size > len(src) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:size], dst[:blockRemaining])
		if err != nil {
			return false
		}
		dst, src, blockRemaining = dst[n:], src[size:], blockRemaining-n
	}
	return len(dst) == 0 && len(src) == 0
}
