package hashtable

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/quivergraph/quiver/internal/testkit/must"
	"github.com/quivergraph/quiver/internal/types/vector"
)

func TestDictionaryMatchesMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	integers, strings, expected := NewDictionary(nil), NewDictionary(nil), map[int64]uint32{}
	for range 20_000 {
		x := (random.Int64N(5000) - 2500) << 33
		text := strconv.FormatInt(x, 10)
		code, found := expected[x]
		if !found {
			must.Equal(t, "absent", []uint32{integers.FindInt(x), strings.FindString(text)}, []uint32{vector.NoRow, vector.NoRow})
			code = uint32(len(expected))
			expected[x] = code
		}
		var integerCodes, stringCodes [2]uint32
		nulls := []bool{true, false}
		texts := &vector.Vector{PhysicalType: vector.Strings, Len: 2, Nulls: nulls, Strings: []string{"null", text}}
		must.Succeed(t, integers.EncodeInts([]int64{1, x}, nulls, integerCodes[:]))
		must.Succeed(t, strings.EncodeStrings(texts, stringCodes[:], 5000))
		if integerCodes[1] != code || stringCodes[1] != code || strings.Strings().At(code) != text {
			t.Fatalf("%d does not have the code %d", x, code)
		}
	}
}

func TestDictionaryResolvesHashCollisions(t *testing.T) {
	d := NewDictionary(nil)
	d.strings.Bytes, d.strings.Offsets = []byte("other"), []int64{0, 5}
	must.Get(d.insertWord(xxh3.HashString("text")))
	must.Equal(t, "before insertion", d.FindString("text"), uint32(vector.NoRow))
	must.Equal(t, "codes", []uint32{must.Get(d.EncodeString("text")), d.FindString("text")}, []uint32{1, 1})
}
