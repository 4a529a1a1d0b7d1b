package api

import (
	"encoding/json"
	"time"

	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/tasks"
	"errandry/registry"
)

// The methods behind the task tools. Their arguments and replies are the tools'.
var (
	Dispatch = Method[DispatchArgs, Task]{Spec{"dispatch", DispatchRight, true}}
	Cancel   = Method[CancelArgs, Task]{Spec{"cancel", DispatchRight, true}}
	// Status replies with a Task when it is given an id, and else an Overview.
	Status = query[StatusArgs, Task]("status")
	Survey = Method[StatusArgs, Overview](Status)
)

// DispatchArgs asks for work, or steers or continues the task that it names.
type DispatchArgs struct {
	Controller  string          `json:"controller"`
	Instruction string          `json:"instruction,omitempty"`
	Action      string          `json:"action,omitempty"`
	Input       json.RawMessage `json:"input,omitempty"`
	Messages    json.RawMessage `json:"messages,omitempty"`
	ThreadID    string          `json:"thread_id,omitempty"`
	TaskID      string          `json:"task_id,omitempty"`
	RequestID   string          `json:"request_id,omitempty"`
	Workspace   string          `json:"workspace,omitempty"`
	WaitSeconds *float64        `json:"wait_seconds,omitempty"`
}

// CancelArgs names a task, or a controller where the caller has exactly one.
type CancelArgs struct {
	TaskID     string `json:"task_id,omitempty"`
	Controller string `json:"controller,omitempty"`
}

// StatusArgs asks about one task, or about a workspace.
type StatusArgs struct {
	TaskID      string   `json:"task_id,omitempty"`
	Cursor      string   `json:"cursor,omitempty"`
	Workspace   string   `json:"workspace,omitempty"`
	WaitSeconds *float64 `json:"wait_seconds,omitempty"`
}

// Task is a task as a model sees it.
type Task struct {
	TaskID     string          `json:"task_id"`
	Controller string          `json:"controller"`
	Label      string          `json:"label"`
	State      tasks.State     `json:"state"`
	Delivery   string          `json:"delivery,omitempty"` // how this call's message arrived
	SessionID  string          `json:"session_id,omitempty"`
	Approval   *Approval       `json:"approval,omitempty"`
	Others     []Approval      `json:"other_approvals,omitempty"`
	Progress   string          `json:"progress,omitempty"`
	Result     json.RawMessage `json:"result,omitempty"`
	Truncated  bool            `json:"truncated,omitempty"`
	Error      *fault.Error    `json:"error,omitempty"`
	Trust      string          `json:"trust,omitempty"`
	Events     []Event         `json:"events,omitempty"`
	Cursor     string          `json:"cursor,omitempty"`
	Next       string          `json:"next,omitempty"`
	// Facts, such as a coding task's changes, are encoded as fields of the task.
	Facts map[string]json.RawMessage `json:"-"`
}

// Approval is a pending question to a person.
type Approval struct {
	ApprovalID string    `json:"approval_id"`
	Summary    string    `json:"summary"`
	ExpiresAt  time.Time `json:"expires_at"`
}

// Event is something that happened to a task.
type Event struct {
	Kind       string    `json:"kind"`
	TaskID     string    `json:"task_id"`
	At         time.Time `json:"at"`
	Text       string    `json:"text,omitempty"`
	Urgent     bool      `json:"urgent,omitempty"`
	ApprovalID string    `json:"approval_id,omitempty"`
	// Facts, such as an alert's observation, are encoded as fields of the event.
	Facts map[string]json.RawMessage `json:"-"`
}

// Overview is a workspace as a model sees it.
type Overview struct {
	Workspace string             `json:"workspace"`
	Tasks     []Task             `json:"tasks"`
	Events    []Event            `json:"events"`
	Problems  []registry.Problem `json:"problems,omitempty"` // hooks that have stopped firing
	Cursor    string             `json:"cursor"`
	Truncated bool               `json:"truncated,omitempty"`
	Trust     string             `json:"trust"`
	Next      string             `json:"next"`
}

type (
	plainTask  Task
	plainEvent Event
)

// MarshalJSON lays the facts beside the other fields.
func (t Task) MarshalJSON() ([]byte, error) { return flatten(plainTask(t), t.Facts) }

// UnmarshalJSON collects the fields that it does not know as facts.
func (t *Task) UnmarshalJSON(doc []byte) error { return unflatten(doc, (*plainTask)(t), &t.Facts) }

// MarshalJSON lays the facts beside the other fields.
func (e Event) MarshalJSON() ([]byte, error) { return flatten(plainEvent(e), e.Facts) }

// UnmarshalJSON collects the fields that it does not know as facts.
func (e *Event) UnmarshalJSON(doc []byte) error { return unflatten(doc, (*plainEvent)(e), &e.Facts) }

func flatten(fields any, facts map[string]json.RawMessage) ([]byte, error) {
	doc, err := plainjson.Marshal(fields)
	if err != nil || len(facts) == 0 {
		return doc, err
	}
	extra, err := plainjson.Marshal(facts)
	if err != nil {
		return nil, err
	}
	return append(append(doc[:len(doc)-1], ','), extra[1:]...), nil
}

func unflatten(doc []byte, fields any, facts *map[string]json.RawMessage) error {
	if err := json.Unmarshal(doc, fields); err != nil {
		return err
	}
	var known map[string]json.RawMessage
	encoded, _ := json.Marshal(fields)
	_ = json.Unmarshal(encoded, &known)
	err := json.Unmarshal(doc, facts)
	for name := range known {
		delete(*facts, name)
	}
	return err
}
