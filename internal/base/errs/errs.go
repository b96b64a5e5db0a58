// Package errs defines the one error type that every stage returns, and its kinds.
package errs

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// Kind is the category of an error. It is itself an error, so errors.Is(err, errs.Syntax) works.
type Kind uint8

// The kinds of failure.
const (
	Internal    Kind = iota // a bug in Quiver
	Syntax                  // the query does not parse, or breaks a rule of the language
	UnknownName             // a label, type, property or procedure that the graph lacks
	Parameter               // a parameter is missing or of no Cypher type
	Type                    // an operand or argument has the wrong type
	Argument                // a value of the right type is out of range
	Arithmetic              // overflow or division by zero
	ReadOnly                // the query would write
	Config                  // the graph configuration or an option is invalid
	Data                    // a source is unreadable, corrupt or violates a constraint of the graph
	Stale                   // a source changed under a snapshot
	Memory                  // the memory limit
	Limit                   // any other documented limit
	Canceled                // the caller's context was canceled
	Timeout                 // the caller's deadline passed
	Closed                  // the engine or result was closed
)

var kindNames = [...]string{
	"internal error", "syntax error", "unknown name", "parameter error", "type error", "argument error",
	"arithmetic error", "read-only", "configuration error", "data error", "stale source", "memory limit",
	"limit exceeded", "canceled", "timeout", "closed",
}

func (k Kind) Error() string { return kindNames[k] }

// Pos is a position in a query's text: a byte offset plus one, so that zero means unknown.
type Pos int32

// Error is a failure of a known kind.
type Error struct {
	Kind    Kind
	Message string
	Pos     Pos
	Cause   error
}

// New formats an error. A %w verb sets its cause.
func New(kind Kind, format string, args ...any) error {
	return At(0, kind, format, args...)
}

// At formats an error at position pos in the query.
func At(pos Pos, kind Kind, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Message: err.Error(), Pos: pos, Cause: errors.Unwrap(err)}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// Is reports whether target is the error's kind.
func (e *Error) Is(target error) bool { return target == e.Kind }

// WithPosition returns err with position pos in the query, unless it already has a position.
func WithPosition(err error, pos Pos) error {
	if e, ok := errors.AsType[*Error](err); ok && e.Pos == 0 {
		located := *e
		located.Pos = pos
		return &located
	}
	return err
}

// CheckCanceled returns nil until ctx is done, and then its cause as an *Error.
func CheckCanceled(ctx context.Context) error {
	err := ctx.Err()
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*Error](context.Cause(ctx)); ok {
		return cause
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &Error{Kind: Timeout, Message: "timed out", Cause: err}
	}
	return &Error{Kind: Canceled, Message: "canceled", Cause: err}
}

// Recover converts a panic into an Internal error in *err when it is deferred, so that a bug does not crash the host process.
func Recover(err *error) {
	if p := recover(); p != nil {
		*err = New(Internal, "this is a bug in Quiver: %v\n%s", p, debug.Stack())
	}
}
