package alloc

import (
	"fmt"
	"reflect"
	"unsafe"
)

// poisonByte fills uninitialized memory under the invariants tag. Fresh pages are zero, which would hide a read before a write.
const poisonByte = 0xa5

func poison[T any](array []T) {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(array))), len(array)*getElementSize[T]())
	for i := range bytes {
		bytes[i] = poisonByte
	}
}

// assertPointerFree panics if T contains a pointer. The garbage collector does not scan pooled arrays, so it would free the target.
func assertPointerFree[T any]() {
	if t := reflect.TypeFor[T](); containsPointer(t) {
		panic(fmt.Sprintf("alloc: element type %s contains a pointer", t))
	}
}

func containsPointer(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return containsPointer(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if containsPointer(field.Type) {
				return true
			}
		}
		return false
	case reflect.Pointer, reflect.UnsafePointer, reflect.String, reflect.Slice, reflect.Map, reflect.Chan, reflect.Func, reflect.Interface:
		return true
	default:
		return false
	}
}
