package quiver

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/quivergraph/quiver/internal/base/errs"
)

// ErrorKind classifies an error. A kind is itself an error, for use with [errors.Is].
type ErrorKind = errs.Kind

// The kinds of error.
const (
	ErrSyntax      ErrorKind = errs.Syntax      // the query does not parse, or breaks a rule of the language
	ErrUnknownName ErrorKind = errs.UnknownName // a label, type, property or procedure that the graph lacks
	ErrParameter   ErrorKind = errs.Parameter   // a parameter is missing or of no Cypher type
	ErrType        ErrorKind = errs.Type        // an operand has the wrong type
	ErrArgument    ErrorKind = errs.Argument    // a value of the right type is out of range
	ErrArithmetic  ErrorKind = errs.Arithmetic  // overflow or division by zero
	ErrReadOnly    ErrorKind = errs.ReadOnly    // the query would write
	ErrConfig      ErrorKind = errs.Config      // the graph's configuration or an option is invalid
	ErrData        ErrorKind = errs.Data        // a source is unreadable, damaged or breaks the graph's rules
	ErrStale       ErrorKind = errs.Stale       // a source changed after the last Open or Refresh: call Refresh
	ErrMemory      ErrorKind = errs.Memory      // the memory limit
	ErrLimit       ErrorKind = errs.Limit       // any other documented limit
	ErrCanceled    ErrorKind = errs.Canceled    // the context was canceled; also is context.Canceled
	ErrTimeout     ErrorKind = errs.Timeout     // the context's deadline passed; also is context.DeadlineExceeded
	ErrClosed      ErrorKind = errs.Closed      // the engine or the result was closed
	ErrInternal    ErrorKind = errs.Internal    // a bug in Quiver
)

// Error is the type of every error that this package returns.
type Error struct {
	Kind    ErrorKind
	Message string
	// File is the graph file that the error is in. It is empty for an error in a query.
	File string
	// Line and Column count from 1, the latter in characters. They are 0 if the error has no position.
	Line, Column int
	// Excerpt is the line that the error is on, and below it a caret.
	Excerpt string

	cause error
}

// Error returns the position and the message, without the excerpt.
func (e *Error) Error() string {
	switch {
	case e.File != "" && e.Line > 0:
		return fmt.Sprintf("%s, line %d: %s", e.File, e.Line, e.Message)
	case e.File != "":
		return e.File + ": " + e.Message
	case e.Line > 0:
		return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
	}
	return e.Message
}

// Is reports whether target is the error's kind.
func (e *Error) Is(target error) bool { return target == e.Kind }

// Unwrap returns the underlying error, such as a context's or the file system's.
func (e *Error) Unwrap() error { return e.cause }

// toPublicError converts an internal error to an *Error. Its position, if it has one, is in query.
func toPublicError(err error, query string) error {
	if err == nil {
		return nil
	}
	e := &Error{Kind: ErrInternal, Message: err.Error(), cause: err}
	if f, ok := errors.AsType[*errs.Error](err); ok {
		e.Kind = f.Kind
		if f.Pos > 0 && query != "" {
			e.setPosition(query, min(int(f.Pos)-1, len(query)))
		}
	}
	return e
}

// recoverToPublicError, when deferred, converts an API call's error or panic to an *Error.
func recoverToPublicError(err *error, query string) {
	if p := recover(); p != nil {
		func() {
			defer errs.Recover(err)
			panic(p)
		}()
	}
	*err = toPublicError(*err, query)
}

func (e *Error) setPosition(text string, offset int) {
	before, after := text[:offset], text[offset:]
	e.Line = 1 + strings.Count(before, "\n")
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ = strings.Cut(after, "\n")
	e.Column = 1 + utf8.RuneCountInString(before)

	const contextLength = 60 // characters shown on each side: a generated query may be one very long line
	left, right := []rune(before), []rune(strings.TrimRight(after, "\r"))
	if len(left) > contextLength+3 {
		left = append([]rune("..."), left[len(left)-contextLength:]...)
	}
	if len(right) > contextLength+3 {
		right = append(right[:contextLength], []rune("...")...)
	}
	indent := 0
	for _, r := range left {
		indent += getRuneWidth(r)
	}
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, string(left)+string(right))
	e.Excerpt = line + "\n" + strings.Repeat(" ", indent) + "^"
}

// getRuneWidth returns the number of terminal columns that r occupies.
func getRuneWidth(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Cf):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}
