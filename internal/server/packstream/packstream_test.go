package packstream

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/quivergraph/quiver/internal/testkit/must"
)

func appendValue(dst []byte, v any) []byte {
	var items []any
	switch v := v.(type) {
	case nil:
		return AppendNull(dst)
	case bool:
		return AppendBool(dst, v)
	case int64:
		return AppendInt(dst, v)
	case float64:
		return AppendFloat(dst, v)
	case string:
		return AppendString(dst, v)
	case []byte:
		return AppendBytes(dst, v)
	case []any:
		dst, items = AppendListHeader(dst, len(v)), v
	case Structure:
		dst, items = AppendStructureHeader(dst, v.Tag, len(v.Fields)), v.Fields
	case map[string]any:
		dst = AppendMapHeader(dst, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, key, v[key])
		}
	}
	for _, item := range items {
		dst = appendValue(dst, item)
	}
	return dst
}

var encodings = map[string]any{
	"c0": nil, "c3": true, "f0": int64(-16), "c8ef": int64(-17), "7f": int64(127), "c90080": int64(128), "caffff7fff": int64(-32769),
	"cb8000000000000000": int64(math.MinInt64), "c13ff8000000000000": 1.5, "82c3a9": "é", "cc0107": []byte{7},
	"d010" + strings.Repeat("61", 16): strings.Repeat("a", 16), "d10100" + strings.Repeat("61", 256): strings.Repeat("a", 256),
	"9201c0": []any{int64(1), nil}, "a1816190": map[string]any{"a": []any{}}, "b14401": Structure{'D', []any{int64(1)}},
}

func TestKnownEncodings(t *testing.T) {
	for text, v := range encodings {
		must.Equal(t, "encoding", hex.EncodeToString(appendValue(nil, v)), text)
		must.Equal(t, "decoding "+text, must.Get(Decode(must.Get(hex.DecodeString(text)))), v)
	}
}

func TestInvalidInputNamesTheCause(t *testing.T) {
	for text, expected := range map[string]string{
		"d6ffffffff": "the message ends", "d2ffffffff61": "the message ends", "c4": "reserved", "d3": "reserved", "81ff": "not UTF-8",
		"a10101": "key is not a string", "0101": "data follows", strings.Repeat("91", 100): "nest more than",
		"d6ffffffff" + strings.Repeat("01", MaxValues): "more than 2000000 values",
	} {
		if _, err := Decode(must.Get(hex.DecodeString(text))); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%.20s: got %v, expected %q", text, err, expected)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for text := range encodings {
		f.Add(must.Get(hex.DecodeString(text)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Decode(data)
		if err != nil {
			return
		}
		canonical := appendValue(nil, v)
		if again := appendValue(nil, must.Get(Decode(canonical))); !bytes.Equal(again, canonical) || len(canonical) > len(data) {
			t.Errorf("%x encodes as %x, and then as %x", data, canonical, again)
		}
	})
}
