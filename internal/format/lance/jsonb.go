package lance

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/quivergraph/quiver/internal/format/lance/codec"
)

// JSON columns hold JSONB. A container is a header, an entry for each key and value, and then their bytes.
// Headers and entries are big-endian words with a tag in the top bits, and a count or a size in the rest.
const (
	jsonScalar = 1
	jsonObject = 2
	jsonArray  = 4

	jsonNull      = 0
	jsonString    = 1
	jsonNumber    = 2
	jsonFalse     = 3
	jsonTrue      = 4
	jsonContainer = 5

	maxJSONDepth = 1000
)

var errJSON = errors.New("a JSON value is malformed")

// isStoredText reports whether value is text, which some of LanceDB's write paths store unconverted. JSONB headers contain zero bytes.
func isStoredText(value []byte) bool { return bytes.IndexByte(value, 0) < 0 && utf8.Valid(value) }

// convertJSONToText rewrites JSONB values as compact text. It leaves stored text unchanged, as Lance does.
func convertJSONToText(values *codec.Values) error {
	text := new(codec.Values).Reset(values.Shape, values.Len)
	var w jsonWriter
	w.strings = json.NewEncoder(&w)
	w.strings.SetEscapeHTML(false)
	for i := range values.Len {
		w.text = w.text[:0]
		switch value := values.At(i); {
		case len(value) == 0:
			w.text = append(w.text, "null"...)
		case isStoredText(value):
			w.text = append(w.text, value...)
		default:
			if err := w.writeContainer(value, 0); err != nil {
				return err
			}
		}
		if err := text.Repeat(w.text, 1); err != nil {
			return err
		}
	}
	text.Validity = values.Validity
	*values = *text
	return nil
}

type jsonWriter struct {
	text    []byte
	strings *json.Encoder
}

// Write takes a quoted string from the encoder, without the trailing newline.
func (w *jsonWriter) Write(quoted []byte) (int, error) {
	w.text = append(w.text, quoted[:len(quoted)-1]...)
	return len(quoted), nil
}

// jsonItems iterates over entries and the bytes that they describe.
type jsonItems struct{ entries, data []byte }

func (items *jsonItems) next() (tag uint32, value []byte, err error) {
	entry := binary.BigEndian.Uint32(items.entries)
	size := int(entry & (1<<28 - 1))
	if size > len(items.data) {
		return 0, nil, errJSON
	}
	value, items.entries, items.data = items.data[:size], items.entries[4:], items.data[size:]
	return entry >> 28 & 7, value, nil
}

func (w *jsonWriter) writeContainer(data []byte, depth int) error {
	if depth > maxJSONDepth {
		return codec.UnsupportedError(fmt.Sprintf("JSON that is nested more than %d levels deep", maxJSONDepth))
	}
	if len(data) < 4 {
		return errJSON
	}
	header := binary.BigEndian.Uint32(data)
	count, keyCount, open, end := int(header&(1<<29-1)), 0, "[", "]"
	switch header >> 29 {
	case jsonScalar:
		count, open, end = 1, "", ""
	case jsonObject:
		keyCount, open, end = count, "{", "}"
	case jsonArray:
	default:
		return errJSON
	}
	if 1+keyCount+count > len(data)/4 {
		return errJSON
	}
	keys := jsonItems{data[4:], data[4*(1+keyCount+count):]}
	values := keys
	for range keyCount {
		if tag, _, err := values.next(); err != nil || tag != jsonString {
			return errJSON
		}
	}
	w.text = append(w.text, open...)
	for i := range count {
		if i > 0 {
			w.text = append(w.text, ',')
		}
		if keyCount > 0 {
			if err := w.writeItem(&keys, depth); err != nil {
				return err
			}
			w.text = append(w.text, ':')
		}
		if err := w.writeItem(&values, depth); err != nil {
			return err
		}
	}
	w.text = append(w.text, end...)
	return nil
}

func (w *jsonWriter) writeItem(items *jsonItems, depth int) error {
	tag, value, err := items.next()
	text := "null"
	switch tag {
	case jsonNull:
	case jsonFalse, jsonTrue:
		text = strconv.FormatBool(tag == jsonTrue)
	case jsonNumber:
		text, err = formatJSONNumber(value)
	case jsonString:
		return w.strings.Encode(string(value))
	case jsonContainer:
		return w.writeContainer(value, depth+1)
	default:
		err = codec.UnsupportedError("an extended JSONB value")
	}
	w.text = append(w.text, text...)
	return err
}

// formatJSONNumber formats a number, which is a tag and then big-endian bytes.
func formatJSONNumber(data []byte) (string, error) {
	if len(data) == 0 || len(data) > 34 {
		return "", errJSON
	}
	switch tag, digits := data[0], data[1:]; {
	case tag == 0x00:
		return "0", nil
	case tag == 0x10, tag == 0x20, tag == 0x30: // NaN and the infinities, which JSON lacks
		return "null", nil
	case tag == 0x40:
		return parseSigned(digits).String(), nil
	case tag == 0x50:
		return new(big.Int).SetBytes(digits).String(), nil
	case tag == 0x60 && len(digits) == 8:
		text, err := json.Marshal(math.Float64frombits(binary.BigEndian.Uint64(digits)))
		if !strings.ContainsAny(string(text), ".e") {
			text = append(text, ".0"...)
		}
		return string(text), err
	case tag == 0x70 && len(digits) > 8: // a decimal: 8, 16 or 32 bytes, and last its scale
		scale := digits[len(digits)-1]
		divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		return new(big.Rat).SetFrac(parseSigned(digits[:len(digits)&^7]), divisor).FloatString(int(scale)), nil
	}
	return "", errJSON
}

// parseSigned reads a big-endian two's complement integer.
func parseSigned(digits []byte) *big.Int {
	n := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return n
}
