package function

import (
	"strings"

	"github.com/quivergraph/quiver/internal/types/value"
)

// kindSet is a set of value kinds.
type kindSet uint32

const anyKind = kindSet(1)<<value.Any - 1

func (s kindSet) has(kind value.Kind) bool { return s>>kind&1 != 0 }

type param struct {
	name, types string
	kinds       kindSet // with null
}

// parseSignature reads a signature such as "substring(text: STRING, start: INTEGER, length?: INTEGER): STRING".
// A parameter that ends in ? is optional, and one that ends in ... repeats.
func (f *Func) parseSignature() {
	name, rest, _ := strings.Cut(f.Signature, "(")
	params, result, _ := strings.Cut(rest, "): ")
	f.Name, f.result = name, ParseType(result)
	if params == "" {
		return
	}
	for text := range strings.SplitSeq(params, ", ") {
		name, types, _ := strings.Cut(text, ": ")
		p := param{name: strings.TrimRight(name, "?."), types: types, kinds: 1 << value.Null}
		for one := range strings.SplitSeq(types, " | ") {
			p.kinds |= parseKinds(one)
		}
		f.params, f.variadic = append(f.params, p), strings.HasSuffix(name, "...")
		if !strings.HasSuffix(name, "?") {
			f.required++
		}
	}
}

// parseKinds accepts the name of a kind, or of the groups NUMBER and INSTANT.
func parseKinds(text string) (set kindSet) {
	name, _, _ := strings.Cut(text, "<")
	for kind := range value.Any {
		if name == kind.String() || name == "ANY" || name == "NUMBER" && kind.IsNumber() || name == "INSTANT" && kind.IsInstant() {
			set |= 1 << kind
		}
	}
	return set
}

// ParseType reads a type as signatures write it. It returns Any for a union of several kinds.
func ParseType(text string) value.Type {
	if elem, ok := strings.CutPrefix(text, "LIST<"); ok {
		return value.ListOf(ParseType(strings.TrimSuffix(elem, ">")))
	}
	for kind := range value.Any {
		if text == kind.String() && kind != value.List {
			return value.Of(kind)
		}
	}
	return value.Of(value.Any)
}
