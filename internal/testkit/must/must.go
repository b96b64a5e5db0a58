// Package must has the assertions that stop a test. It imports nothing from the engine, so every package's tests can use it.
package must

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Succeed stops the test if err is not nil.
func Succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fail stops the test unless err is of the given kind, and its message contains all of substrings.
func Fail(t testing.TB, err, kind error, substrings ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, expected a %v", err, kind)
	}
	for _, substring := range substrings {
		if !strings.Contains(err.Error(), substring) {
			t.Fatalf("%q does not contain %q", err, substring)
		}
	}
}

// Get returns result, and panics if err is not nil.
func Get[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// Equal stops the test unless got and expected are deeply equal.
func Equal(t testing.TB, description string, got, expected any) {
	t.Helper()
	if !reflect.DeepEqual(got, expected) {
		t.Fatalf("%s:\n     got %.500s\nexpected %.500s", description, fmt.Sprint(got), fmt.Sprint(expected))
	}
}

// ReadFile returns the content of the file at path.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Succeed(t, err)
	return string(content)
}

// WriteFile writes content to path, creating its parent directories, and returns path.
func WriteFile(t testing.TB, path, content string) string {
	t.Helper()
	Succeed(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Succeed(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Timeout turns a hang into a failure. It is far longer than any test should wait.
const Timeout = time.Minute

// WaitUntil polls condition until it is true or Timeout passes. It runs the garbage collector between polls, so cleanups run.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Timeout); !condition(); time.Sleep(time.Millisecond) {
		if runtime.GC(); time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", description)
		}
	}
}
