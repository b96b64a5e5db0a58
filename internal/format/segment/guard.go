package segment

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// Guard is deferred around decoding the file at path, and classifies *err unless it already has a kind.
// A decoder returns an error for all malformed input, so a panic is an internal error, reported with its stack.
func Guard(path string, err *error) {
	if p := recover(); p != nil {
		*err = errs.New(errs.Internal, "this is a bug in Quiver, found while reading %s: %v\n%s", path, p, debug.Stack())
	}
	if _, hasKind := errors.AsType[*errs.Error](*err); *err == nil || hasKind {
		return
	}
	if _, isUnsupported := errors.AsType[UnsupportedError](*err); isUnsupported {
		*err = errs.New(errs.Data, "Quiver cannot read %s: %w", path, *err)
	} else {
		*err = errs.New(errs.Data, "%s is damaged: %w", path, *err)
	}
}

// UnsupportedError describes a feature that a valid file may use but that Quiver lacks.
type UnsupportedError string

func (e UnsupportedError) Error() string { return string(e) }

// NewUnsupportedError formats an UnsupportedError.
func NewUnsupportedError(format string, args ...any) error {
	return UnsupportedError(fmt.Sprintf(format, args...))
}

// RecoverMalformed is deferred around calls to a library that reports malformed input by panicking, as FlatBuffers does.
// subject names the input. Other code stays outside its scope, where it would hide bugs.
func RecoverMalformed(subject string, err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%s is malformed: %v", subject, p)
	}
}
