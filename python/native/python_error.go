//go:build cgo

package main

import (
	"errors"
	"io/fs"

	"github.com/quivergraph/quiver"
)

// pythonError is an error as Python raises it.
type pythonError struct {
	Exception string `json:"exception"`
	Message   string `json:"message"`
}

// exceptions maps an error to the name of its first match. The default is RuntimeError.
var exceptions = []struct {
	cause error
	name  string
}{
	{quiver.ErrStale, "StaleError"},
	{fs.ErrNotExist, "FileNotFoundError"},
	{fs.ErrPermission, "PermissionError"},
	{quiver.ErrSyntax, "ValueError"},
	{quiver.ErrUnknownName, "ValueError"},
	{quiver.ErrParameter, "ValueError"},
	{quiver.ErrArgument, "ValueError"},
	{quiver.ErrConfig, "ValueError"},
	{quiver.ErrData, "ValueError"},
	{quiver.ErrLimit, "ValueError"},
	{quiver.ErrClosed, "ValueError"},
	{quiver.ErrType, "TypeError"},
	{quiver.ErrArithmetic, "ArithmeticError"},
	{quiver.ErrReadOnly, "NotImplementedError"},
	{quiver.ErrMemory, "MemoryError"},
	{quiver.ErrTimeout, "TimeoutError"},
}

func toPythonError(err error) pythonError {
	f := pythonError{"RuntimeError", err.Error()}
	if e, ok := errors.AsType[*quiver.Error](err); ok && e.Excerpt != "" {
		f.Message += "\n" + e.Excerpt
	}
	for _, exception := range exceptions {
		if errors.Is(err, exception.cause) {
			f.Exception = exception.name
			break
		}
	}
	return f
}
