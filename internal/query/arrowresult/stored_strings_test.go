package arrowresult

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/value"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func TestStoredTextsInAnyOrder(t *testing.T) {
	r, texts := openChain(t), &vector.Texts{Offsets: []int64{0}}
	for i, length := range []int{3, 0, shortStringBytes, shortStringBytes + 1, 40, 1} {
		texts.Bytes = append(texts.Bytes, strings.Repeat(string(rune('a'+i)), length)...)
		texts.Offsets = append(texts.Offsets, int64(len(texts.Bytes)))
	}
	for _, ids := range [][]uint32{{2, 3, 4, 5}, {5, 0, 2, 2, 1, 4, 3, 0, 5}, {1, 1}, {0}} {
		for null := -1; null < len(ids); null++ {
			var v vector.Vector
			v.ResetTexts(texts, len(ids))
			if copy(v.IDs, ids); null >= 0 {
				v.MakeNulls()[null] = true
			}
			writeWithEachAllocator(t, r, value.Of(value.String), &v, func(got arrow.Array, err error) {
				must.Succeed(t, err)
				for i, id := range ids {
					if got.IsNull(i) != (i == null) || i != null && got.(*array.String).Value(i) != texts.At(id) {
						t.Fatalf("%v with a null at %d gave %v", ids, null, got)
					}
				}
			})
		}
	}
}
