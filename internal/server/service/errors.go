package service

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/quivergraph/quiver"
)

// Neo4j's status codes for the errors that the servers raise themselves. Drivers retry a TransientError.
const (
	CodeUnauthorized        = "Neo.ClientError.Security.Unauthorized"
	CodeForbidden           = "Neo.ClientError.Security.Forbidden"
	CodeInvalidRequest      = "Neo.ClientError.Request.Invalid"
	CodeDatabaseNotFound    = "Neo.ClientError.Database.DatabaseNotFound"
	CodeTransactionNotFound = "Neo.ClientError.Transaction.TransactionNotFound"
	CodeTimeout             = "Neo.ClientError.Transaction.TransactionTimedOut"
	CodeTerminated          = "Neo.ClientError.Transaction.Terminated"
	CodeOverloaded          = "Neo.TransientError.Request.NoThreadsAvailable"
	CodeUnavailable         = "Neo.TransientError.General.DatabaseUnavailable"
	CodeInternal            = "Neo.DatabaseError.General.UnknownError"
)

var statusCodes = map[quiver.ErrorKind]string{
	quiver.ErrSyntax:      "Neo.ClientError.Statement.SyntaxError",
	quiver.ErrUnknownName: "Neo.ClientError.Statement.SemanticError",
	quiver.ErrParameter:   "Neo.ClientError.Statement.ParameterMissing",
	quiver.ErrType:        "Neo.ClientError.Statement.TypeError",
	quiver.ErrArgument:    "Neo.ClientError.Statement.ArgumentError",
	quiver.ErrArithmetic:  "Neo.ClientError.Statement.ArithmeticError",
	quiver.ErrReadOnly:    "Neo.ClientError.General.ForbiddenOnReadOnlyDatabase",
	quiver.ErrConfig:      "Neo.DatabaseError.Statement.ExecutionFailed",
	quiver.ErrData:        "Neo.DatabaseError.Statement.ExecutionFailed",
	quiver.ErrStale:       "Neo.TransientError.Transaction.Outdated",
	quiver.ErrMemory:      "Neo.ClientError.General.TransactionOutOfMemoryError",
	quiver.ErrLimit:       "Neo.ClientError.Statement.ExecutionFailed",
	quiver.ErrClosed:      CodeUnavailable,
}

// Error is a failure as clients see it.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Line and Column are the position in the query, from 1, or 0 if there is none.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// NewError formats an error with one of Neo4j's status codes.
func NewError(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// ConvertError returns what a client may see of err. The details of a bug go to the log only, since they include a stack trace.
func (s *Service) ConvertError(err error) *Error {
	if converted, ok := errors.AsType[*Error](err); ok {
		return converted
	}
	switch engineError, _ := errors.AsType[*quiver.Error](err); {
	case errors.Is(err, context.DeadlineExceeded):
		return NewError(CodeTimeout, "the query exceeded its timeout, which is at most %s on this server", s.Limits.QueryTimeout)
	case errors.Is(err, context.Canceled):
		return NewError(CodeTerminated, "the query was canceled")
	case engineError != nil && statusCodes[engineError.Kind] != "":
		converted := &Error{Code: statusCodes[engineError.Kind], Message: engineError.Error()}
		if engineError.File == "" {
			converted.Line, converted.Column = engineError.Line, engineError.Column
		}
		if engineError.Excerpt != "" {
			converted.Message += "\n" + engineError.Excerpt
		}
		// Clients probe for optional procedures, and branch on this code.
		if engineError.Kind == quiver.ErrUnknownName && strings.HasPrefix(engineError.Message, "there is no procedure") {
			converted.Code = "Neo.ClientError.Procedure.ProcedureNotFound"
		}
		return converted
	}
	s.Logger.Error("internal error", "error", err)
	return NewError(CodeInternal, "this is a bug in Quiver; the server's log has the details")
}

// FormatNotifications returns notices in the form that Bolt and the Query API share.
func FormatNotifications(notices []string) []any {
	notifications := make([]any, len(notices))
	for i, notice := range notices {
		notifications[i] = map[string]any{
			"code": "Neo.ClientNotification.Statement.UnsatisfiableExpression", "severity": "WARNING", "category": "GENERIC",
			"title": "Part of the query may not match what you expect", "description": notice,
		}
	}
	return notifications
}
