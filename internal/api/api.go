// Package api is the vocabulary between the service and its surfaces: each
// method, with its arguments and its reply. The same calls travel in process,
// over the daemon's socket and over HTTP, so no surface has rules of its own.
package api

import (
	"context"
	"encoding/json"

	"errandry/internal/plainjson"
)

// MessageLimit is the size of the largest request, on any transport.
const MessageLimit = 8 << 20

// Right is something that a caller may be allowed to do.
type Right string

// The rights. Whoever reaches the private socket has them all.
const (
	ReadRight     Right = "read"     // see tasks and call read-only tools
	DispatchRight Right = "dispatch" // start, steer, cancel and decline work
	FormRight     Right = "form"     // approve in an MCP client's form, and nowhere else
	ApproveRight  Right = "approve"  // approve and trust through any channel
	OthersRight   Right = "others"   // use the other rights on other people's tasks
	AdminRight    Right = "admin"    // change what is installed, and read the audit record
)

// Rights lists them all.
var Rights = []Right{ReadRight, DispatchRight, FormRight, ApproveRight, OthersRight, AdminRight}

// Conn carries calls to the service for one caller. Its errors are faults.
type Conn interface {
	Call(ctx context.Context, method Spec, args json.RawMessage) (json.RawMessage, error)
}

// Spec is a method without its types.
type Spec struct {
	Name  string
	Right Right
	// Repeatable says that calling it twice is as calling it once, so it is
	// sent again if the connection breaks before the reply.
	Repeatable bool
}

// Method is a call that takes an A and returns an R.
type Method[A, R any] struct{ Spec }

// None is the arguments or the reply of a method that has none.
type None struct{}

// query declares a method that changes nothing.
func query[A, R any](name string) Method[A, R] { return Method[A, R]{Spec{name, ReadRight, true}} }

// command declares a method with effects.
func command[A, R any](name string, right Right) Method[A, R] {
	return Method[A, R]{Spec{Name: name, Right: right}}
}

// Call calls the method.
func (m Method[A, R]) Call(ctx context.Context, conn Conn, args A) (reply R, err error) {
	doc, err := plainjson.Marshal(args)
	if err != nil {
		return reply, err
	}
	if doc, err = conn.Call(ctx, m.Spec, doc); err != nil {
		return reply, err
	}
	return reply, json.Unmarshal(doc, &reply)
}

// Meta is what a surface, and never a model, says about a call.
type Meta struct {
	// Client is the name that the MCP client gave itself.
	Client string `json:"client,omitempty"`
	// Key is a UUID that stays the same when the call is sent again.
	Key string `json:"key,omitempty"`
	// Progress, if set, hears what a waiting call is waiting for.
	Progress func(line string) `json:"-"`
}

type metaKey struct{}

// WithMeta attaches meta to the calls made with the context.
func WithMeta(ctx context.Context, meta Meta) context.Context {
	return context.WithValue(ctx, metaKey{}, meta)
}

// MetaOf returns what WithMeta attached.
func MetaOf(ctx context.Context) Meta {
	meta, _ := ctx.Value(metaKey{}).(Meta)
	return meta
}
