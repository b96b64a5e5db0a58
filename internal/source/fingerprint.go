package source

import (
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
)

// ComputeFingerprint returns a hash of values that is the same in every process. It covers every non-zero field, exported or
// not, so a setting that is added to a struct is included without a change here. It follows pointers, which must form no cycle.
// A function contributes only that it is set, so the text that it was compiled from must be among the values.
func ComputeFingerprint(values ...any) string {
	hash := sha256.New()
	writeCanonical(hash, reflect.ValueOf(values))
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

func writeCanonical(out io.Writer, v reflect.Value) {
	fmt.Fprint(out, "(")
	switch v.Kind() {
	case reflect.Invalid:
	case reflect.Pointer, reflect.Interface:
		writeCanonical(out, v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if !v.Field(i).IsZero() {
				fmt.Fprint(out, v.Type().Field(i).Name)
				writeCanonical(out, v.Field(i))
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			writeCanonical(out, v.Index(i))
		}
	case reflect.Map:
		var entries []string
		for key, item := range v.Seq2() {
			var entry strings.Builder
			writeCanonical(&entry, key)
			writeCanonical(&entry, item)
			entries = append(entries, entry.String())
		}
		slices.Sort(entries)
		fmt.Fprint(out, entries)
	case reflect.Func:
		fmt.Fprint(out, v.IsNil())
	default:
		fmt.Fprintf(out, "%#v", v)
	}
	fmt.Fprint(out, ")")
}
