// Package agent is what every coding backend shares: the session, the folder
// that the agent works in, the steering of its turns, and a result that comes
// from git and not from the agent. A backend only has to hold a conversation.
package agent

import (
	"context"
	"net/http"
	"time"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/registry"
)

// Role is the role of a coding executor.
const Role = "coding"

// Adapter is an adapter whose executors can take the role.
type Adapter interface {
	adapters.Adapter
	// Describe says what an executor starts, and whether that agent stays inside
	// its folder unless a person lets it out.
	Describe(executor *registry.Executor) (program Program, sandboxed bool)
}

// Opener starts or resumes a backend's conversation, for one task.
type Opener func(ctx context.Context, work *Work) (Agent, error)

// Agent is an open conversation. Its methods are called one at a time.
type Agent interface {
	// Thread is the backend's name for the conversation, to resume it by.
	Thread() string
	// Start begins a turn. The channel delivers its outcome, also when ctx ends.
	Start(ctx context.Context, prompt string) (<-chan error, error)
	// Close returns once every process of the conversation is gone.
	Close()
}

// Steerer is an Agent that can take a message in the middle of a turn.
type Steerer interface {
	// Steer reports whether the turn took the message, and will not end unread.
	Steer(ctx context.Context, text string) bool
}

// The ways in which an agent fails, beside the common codes.
const (
	NotLoggedIn      fault.Code = "not_logged_in"
	ContextFull      fault.Code = "context_full"
	ModelUnreachable fault.Code = "model_unreachable"
	Died             fault.Code = "agent_died"
	Failed           fault.Code = "agent_failed"
	SetupFailed      fault.Code = "setup_failed"
)

// again ends the fixes after which a task can simply be continued.
const again = "dispatch with this task_id to go on"

// Failure explains what an agent said went wrong, and adds the fix.
func Failure(code fault.Code, name, said string) error {
	explained := map[fault.Code][2]string{
		NotLoggedIn:       {"is not logged in", "log in with its own command, or give its key in settings.env; then " + again},
		fault.RateLimited: {"is over its rate or usage limit", "wait, then " + again},
		ContextFull:       {"has filled its context window", "apply or discard what it did, and dispatch a new, smaller task"},
		ModelUnreachable:  {"cannot reach its model", "check the network and the provider, then " + again},
		Died:              {"stopped unexpectedly", again + " in a new process"},
	}
	text, known := explained[code]
	if !known {
		text = [2]string{"failed", "read the task's log, then " + again}
	}
	return fault.New(code, "%s %s (%s); %s", name, text[0], scrub.Line(said, 600), text[1])
}

// CodeOfStatus classifies the HTTP status that a model's provider gave.
func CodeOfStatus(status int) fault.Code {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return NotLoggedIn
	case status == http.StatusTooManyRequests:
		return fault.RateLimited
	case status >= http.StatusInternalServerError:
		return ModelUnreachable
	}
	return Failed
}

// Input is what a coding task takes beside its instruction.
type Input struct {
	Executor string `json:"executor,omitempty"`
	InPlace  bool   `json:"in_place,omitempty"`
	ReadOnly bool   `json:"readonly,omitempty"`
	Base     string `json:"base,omitempty"`
}

// InputSchema describes an Input.
var InputSchema = registry.NewSchema(`{"type": "object", "additionalProperties": false, "properties": {
	"executor": {"type": "string", "description": "Which agent; by default the first"},
	"in_place": {"type": "boolean", "description": "Edit the workspace itself, not a copy"},
	"readonly": {"type": "boolean", "description": "For reviews and questions"},
	"base": {"type": "string", "maxLength": 256, "description": "Start from this git ref, not from the present files"}}}`)

// The operations of a coding executor.
const (
	OpRun    = "run"
	OpReview = "review"
	OpSteer  = "steer"
)

// Operations returns a coding adapter's operations.
func Operations(steers bool) []registry.Operation {
	const timeout = 2 * time.Hour
	operations := []registry.Operation{
		{Name: OpRun, Input: InputSchema, Timeout: timeout},
		{Name: OpReview, Input: InputSchema, Timeout: timeout, ReadOnly: true},
	}
	if steers {
		operations = append(operations, registry.Operation{Name: OpSteer})
	}
	return operations
}
