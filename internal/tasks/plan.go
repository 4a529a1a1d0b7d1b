package tasks

import (
	"encoding/json"

	"errandry/adapters"
	"errandry/registry"
)

// Request is what was dispatched. It is stored with the task and never changes.
type Request struct {
	Controller  string          `json:"controller"`
	Instruction string          `json:"instruction,omitempty"`
	Action      string          `json:"action,omitempty"`
	Input       json.RawMessage `json:"input"` // always an object

	// Only the host sets the rest.
	Session string `json:"session,omitempty"` // the session that the task belongs to
	Hook    string `json:"hook,omitempty"`    // the hook that fired
}

// Plan is a controller's answer to a request: who runs it, under what policy.
//
// A request is planned twice: when it is dispatched, and again by whoever is
// about to start it. If the second plan needs consent and its Consent.Version
// is not the one approved, the person is asked again.
type Plan struct {
	Label     string
	Executor  *registry.Executor
	Operation registry.Operation
	Action    *registry.Action
	Input     json.RawMessage // with defaults filled in; nil means the request's
	Consent   adapters.Consent
	Facts     adapters.Facts // shown from the first reply on

	// Session makes the task steerable, and continuable once it has ended. The
	// second plan finds it in Request.Session.
	Session string
	// Lock keeps tasks with the same key from running at once, anywhere.
	Lock string
	// Vars names the client's variables that the run reads. After a restart
	// the task waits for a client that has them.
	Vars []string
	// Need is what a team's worker must offer to take the task, such as
	// "runtime:node" or "camera:door". Worker, if set, is the only one that may.
	Need   string
	Worker string
}
