// Package fault is the one kind of error that reaches a person or a model: a
// stable code, and a message that names the cause and the fix.
package fault

import (
	"errors"
	"fmt"
)

// Code classifies an error for programs. Adapters add codes of their own.
type Code string

// The codes that several packages use.
const (
	InvalidInput  Code = "invalid_input"
	InvalidConfig Code = "invalid_config"
	NotFound      Code = "not_found"
	NotInstalled  Code = "not_installed"
	Ambiguous     Code = "ambiguous"
	TooLarge      Code = "too_large"
	Conflict      Code = "conflict"
	Unauthorized  Code = "unauthorized"
	Forbidden     Code = "forbidden"
	Declined      Code = "declined"
	RateLimited   Code = "rate_limited"
	Timeout       Code = "timeout"
	Unavailable   Code = "unavailable"
	Internal      Code = "internal"

	// Interrupted means that work stopped midway and its effects may have
	// happened. A task with effects that fails with it ends as unknown.
	Interrupted Code = "interrupted"
)

// Error is a failure that is safe to show.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	cause   error
}

// New formats an Error. As with fmt.Errorf, %w keeps the cause.
func New(code Code, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// From gives err's whole message under the first code in its chain, or under
// Internal if it has none. It returns nil for nil.
func From(err error) *Error {
	if err == nil {
		return nil
	}
	code := Internal
	if coded, ok := errors.AsType[*Error](err); ok {
		code = coded.Code
	}
	return &Error{Code: code, Message: err.Error(), cause: err}
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }
