package parquetfile

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

func TestPlainByteArraysOfEqualAndUnequalLengths(t *testing.T) {
	for _, lengths := range [][]int{{0}, {0, 0}, {36, 36, 36}, {36, 35, 37}, {1, 0}, {48, 49, 47, 0, 3, 100, 48, 1}} {
		var page []byte
		var expected []string
		for i, length := range lengths {
			expected = append(expected, strings.Repeat(string(rune('a'+i)), length))
			page = append(binary.LittleEndian.AppendUint32(page, uint32(length)), expected[i]...)
		}
		starts := make([]uint32, len(lengths)+1)
		must.Succeed(t, decodePlainOffsets(starts, page))
		offsets, values := appendByteArrays([]int64{0}, nil, page, starts, lengthPrefix)
		for i := range lengths {
			must.Equal(t, "value", string(values[offsets[i]:offsets[i+1]]), expected[i])
		}
		must.Equal(t, "error for a truncated page", decodePlainOffsets(starts, page[:len(page)-1]) != nil, true)
	}
}
