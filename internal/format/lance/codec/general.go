package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/quivergraph/quiver/internal/format/lance/wire"
	"github.com/quivergraph/quiver/internal/format/segment"
)

// Scheme is a general-purpose compression.
type Scheme int

// The schemes, numbered as in the format.
const (
	LZ4  Scheme = 1
	Zstd Scheme = 2
)

func parseScheme(m wire.Message) (Scheme, error) {
	scheme := Scheme(m.Child(1).Count(1))
	if scheme != LZ4 && scheme != Zstd {
		return 0, UnsupportedError(fmt.Sprintf("compression scheme %d", scheme))
	}
	return scheme, nil
}

var (
	errDecompress = errors.New("compressed data does not decompress")
	zstdMagic     = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// Decompress decompresses data, which begins with its uncompressed size, reusing buffer.
func (s Scheme) Decompress(buffer, data []byte) ([]byte, error) {
	switch {
	case s == LZ4 && len(data) >= 4:
		size := int(binary.LittleEndian.Uint32(data))
		if size > min(255*len(data), MaxBytes) { // more than LZ4 can achieve
			break
		}
		buffer = resize(buffer[:0], size, 0)
		if n, err := lz4.UncompressBlock(data[4:], buffer); size == 0 || err == nil && n == size {
			return buffer, nil
		}
	case s == Zstd && bytes.HasPrefix(data, zstdMagic): // early writers left the size out
		return decompressZstd(buffer, data, MaxBytes)
	case s == Zstd && len(data) >= 8:
		size := binary.LittleEndian.Uint64(data)
		if buffer, err := decompressZstd(buffer, data[8:], int(min(size, MaxBytes))); err == nil && uint64(len(buffer)) == size {
			return buffer, nil
		}
	}
	return nil, errDecompress
}

const zstdBlock = 128 << 10 // the maximum uncompressed size of one block

// decompressZstd grows its buffer in steps, so that a damaged size alone cannot cause a giant allocation.
func decompressZstd(buffer, frame []byte, limit int) ([]byte, error) {
	var header zstd.Header
	if header.Decode(frame) != nil || header.HasFCS && header.FrameContentSize > uint64(min(limit, len(frame)<<15)) {
		return nil, errDecompress
	}
	for size := min(limit, 32*len(frame)+2*zstdBlock); ; size = min(limit, 4*size) {
		buffer = resize(buffer[:0], size, 0)
		decompressed, err := segment.AppendZstd(buffer[:0], frame)
		if err == nil {
			return decompressed, nil
		}
		// The decoder reports a full buffer through several errors. The output length distinguishes those from corrupt input.
		if full := errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(decompressed)+zstdBlock >= size; !full || size == limit {
			return nil, errDecompress
		}
	}
}

// general compresses the first buffer of another codec.
type general struct {
	scheme Scheme
	inner  Codec
}

func (c general) Decode(out *Values, in *Block, spans []Span) (err error) {
	if in.decompressed, err = c.scheme.Decompress(in.decompressed, in.Buffers[0]); err != nil {
		return err
	}
	in.Buffers[0] = in.decompressed
	return c.inner.Decode(out, in, spans)
}

// generalValue compresses each value by itself.
type generalValue struct {
	scheme Scheme
	inner  ValueCodec
}

var decompressionBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (c generalValue) Append(out *Values, value []byte) (err error) {
	if len(value) == 0 {
		return out.Repeat(nil, 1)
	}
	buffer := decompressionBuffers.Get().(*[]byte)
	defer decompressionBuffers.Put(buffer)
	if *buffer, err = c.scheme.Decompress(*buffer, value); err != nil {
		return err
	}
	return c.inner.Append(out, *buffer)
}
