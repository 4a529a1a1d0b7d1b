package service

import (
	"context"
	"encoding/json"
	"log/slog"
	"runtime/debug"
	"slices"

	"errandry/internal/api"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
)

// Handler answers one method.
type Handler struct {
	api.Spec
	answer func(*Session, context.Context, json.RawMessage) (json.RawMessage, error)
}

// Serve makes a handler of a function that has the method's types.
func Serve[A, R any](method api.Method[A, R], answer func(*Session, context.Context, A) (R, error)) Handler {
	return Handler{method.Spec, func(c *Session, ctx context.Context, doc json.RawMessage) (json.RawMessage, error) {
		var args A
		if err := api.Decode(doc, &args); err != nil {
			return nil, err
		}
		reply, err := answer(c, ctx, args)
		if err != nil {
			return nil, err
		}
		return plainjson.Marshal(reply)
	}}
}

// Handle adds methods. Call it before Start.
func (s *Service) Handle(handlers ...Handler) {
	for _, handler := range handlers {
		s.handlers[handler.Name] = handler
	}
}

// Call implements api.Conn. It takes only the method's name from the caller.
func (c *Session) Call(ctx context.Context, method api.Spec, args json.RawMessage) (reply json.RawMessage, err error) {
	handler, ok := c.handlers[method.Name]
	if !ok {
		return nil, fault.New(fault.NotFound, "this version of Errandry has no method %.64q; run `errandry stop` to let a newer one start", method.Name)
	}
	if !c.May(handler.Right) {
		return nil, lacks(handler.Right)
	}
	defer func() {
		if reason := recover(); reason != nil {
			slog.Error("a call panicked", "method", method.Name, "reason", reason, "stack", string(debug.Stack()))
			err = fault.New(fault.Internal, "%s failed inside Errandry: %v; its log has the details", method.Name, reason)
		}
	}()
	return handler.answer(c, ctx, args)
}

// May reports whether the caller has a right.
func (c *Caller) May(right api.Right) bool {
	return slices.Contains(c.Rights, right) || right == api.FormRight && slices.Contains(c.Rights, api.ApproveRight)
}

func lacks(right api.Right) error {
	return fault.New(fault.Forbidden, "this token lacks the %s right; ask whoever runs the server for one that has it", right)
}
