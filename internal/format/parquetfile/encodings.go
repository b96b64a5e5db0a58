package parquetfile

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/bitpack"
)

var errEncoding = errors.New("a page's values are truncated or malformed")

// The decoders here fill exactly len(dst) values, so no count in a page can make them allocate.
// src has at least padding bytes of extra capacity.

// decodeRLEHybrid decodes the RLE/bit-packing hybrid encoding of levels and dictionary indexes. width is in bits.
func decodeRLEHybrid(dst []uint32, src []byte, width int) error {
	if width > 32 {
		return errEncoding
	}
	if width == 0 {
		clear(dst)
		return nil
	}
	for len(dst) > 0 {
		header, n := binary.Uvarint(src)
		if n <= 0 || header > maxCount {
			return errEncoding
		}
		src = src[n:]
		count := int(header >> 1)
		if header&1 == 1 {
			n = min(8*count, len(dst))
			if (n*width+7)/8 > len(src) {
				return errEncoding
			}
			bitpack.Unpack(arrow.GetData[int32](arrow.GetBytes(dst[:n])), src, uint(width))
			dst, src = dst[n:], src[min(count*width, len(src)):]
			continue
		}
		if n = (width + 7) / 8; n > len(src) {
			return errEncoding
		}
		repeated := binary.LittleEndian.Uint32(src[:4]) & uint32(1<<(8*n)-1)
		run := dst[:min(count, len(dst))]
		for i := range run {
			run[i] = repeated
		}
		dst, src = dst[len(run):], src[n:]
	}
	return nil
}

// isSingleRun reports whether src starts with an RLE run of at least n copies of value.
func isSingleRun(src []byte, n int, value uint8) bool {
	header, size := binary.Uvarint(src)
	return size > 0 && size < len(src) && header&1 == 0 && header>>1 >= uint64(n) && src[size] == value
}

// decodeDeltaBinaryPacked decodes DELTA_BINARY_PACKED, and returns the rest of src.
func decodeDeltaBinaryPacked[T int32 | int64](dst []T, src []byte) ([]byte, error) {
	if len(dst) == 0 && len(src) == 0 {
		return src, nil
	}
	var header [3]uint64
	for i := range header {
		var n int
		if header[i], n = binary.Uvarint(src); n <= 0 || header[i] > maxCount {
			return nil, errEncoding
		}
		src = src[n:]
	}
	first, n := binary.Varint(src)
	blockSize, miniBlocks, total := int(header[0]), int(header[1]), int(header[2])
	if n <= 0 || total != len(dst) || miniBlocks == 0 || blockSize < 8*miniBlocks {
		return nil, errEncoding
	}
	if src = src[n:]; total == 0 {
		return src, nil
	}
	last, miniBlockSize := T(first), blockSize/miniBlocks
	dst[0], dst = last, dst[1:]
	for len(dst) > 0 {
		minDelta, n := binary.Varint(src)
		if n <= 0 || miniBlocks > len(src)-n {
			return nil, errEncoding
		}
		widths := src[n : n+miniBlocks]
		src = src[n+miniBlocks:]
		for i := 0; i < miniBlocks && len(dst) > 0; i++ {
			width, deltas := int(widths[i]), dst[:min(miniBlockSize, len(dst))]
			switch {
			case width > 8*int(unsafe.Sizeof(last)) || (len(deltas)*width+7)/8 > len(src):
				return nil, errEncoding
			case width == 0:
				clear(deltas)
			default:
				bitpack.Unpack(deltas, src, uint(width))
			}
			for k, delta := range deltas {
				last += T(minDelta) + delta
				deltas[k] = last
			}
			dst, src = dst[len(deltas):], src[min(miniBlockSize*width/8, len(src)):]
		}
	}
	return src, nil
}

// decodeByteStreamSplit decodes BYTE_STREAM_SPLIT, which stores the first byte of every value, then the second, and so on.
func decodeByteStreamSplit(dst, src []byte, width int) error {
	if len(src) != len(dst) {
		return errEncoding
	}
	n := len(dst) / width
	for stream := range width {
		for i, b := range src[stream*n:][:n] {
			dst[i*width+stream] = b
		}
	}
	return nil
}

// lengthPrefix is the size in bytes of the length before each PLAIN byte array.
const lengthPrefix = 4

// decodePlainOffsets locates PLAIN byte arrays: value i is src[starts[i] : starts[i+1]-lengthPrefix].
func decodePlainOffsets(starts []uint32, src []byte) error {
	if decodeUniformOffsets(starts, src) {
		return nil
	}
	offset := 0
	for i := range len(starts) - 1 {
		if offset+lengthPrefix > len(src) {
			return errEncoding
		}
		starts[i] = uint32(offset + lengthPrefix)
		offset += lengthPrefix + int(binary.LittleEndian.Uint32(src[offset:]))
	}
	if starts[len(starts)-1] = uint32(offset + lengthPrefix); offset > len(src) {
		return errEncoding
	}
	return nil
}

// decodeUniformOffsets is decodePlainOffsets for values of one length, such as UUIDs, where no load depends on the previous one.
// It returns false if the lengths differ.
func decodeUniformOffsets(starts []uint32, src []byte) bool {
	count := len(starts) - 1
	if count == 0 || len(src)%count != 0 || len(src)/count < lengthPrefix {
		return false
	}
	stride := len(src) / count
	for i := range count {
		if int(binary.LittleEndian.Uint32(src[i*stride:])) != stride-lengthPrefix {
			return false
		}
		starts[i] = uint32(i*stride + lengthPrefix)
	}
	starts[count] = uint32(len(src) + lengthPrefix)
	return true
}

// decodeDeltaLengths decodes DELTA_LENGTH_BYTE_ARRAY: value i is data[starts[i]:starts[i+1]].
func decodeDeltaLengths(starts []uint32, src []byte) (data []byte, err error) {
	if data, err = decodeDeltaBinaryPacked(arrow.GetData[int32](arrow.GetBytes(starts[1:])), src); err != nil {
		return nil, err
	}
	starts[0] = 0
	offset := 0
	for i := 1; i < len(starts); i++ {
		if offset += int(starts[i]); offset > len(data) {
			return nil, errEncoding
		}
		starts[i] = uint32(offset)
	}
	return data, nil
}

// decodeBitPacked decodes the deprecated BIT_PACKED encoding of levels, which starts at the most significant bit.
// src has at least len(dst)*width bits.
func decodeBitPacked(dst []uint32, src []byte, width int) {
	clear(dst)
	for bit := range len(dst) * width {
		dst[bit/width] = dst[bit/width]<<1 | uint32(src[bit/8]>>(7-bit%8)&1)
	}
}
