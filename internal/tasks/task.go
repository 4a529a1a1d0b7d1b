// Package tasks is the one lifecycle that every task goes through, whatever
// its adapter and whichever store is beneath it.
//
// Three rules carry its guarantees. A task is committed before it is
// acknowledged. Every change is a compare-and-swap on the task's revision, so
// of two that race, one wins and the other sees the result. And a task is
// claimed, by such a change, before anything is started for it.
package tasks

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"errandry/adapters"
	"errandry/internal/fault"
)

// State is where a task is in its life.
type State string

// The first three states are live, and the others are final.
const (
	AwaitingApproval State = "awaiting_approval"
	Queued           State = "queued"
	Running          State = "running"

	Completed State = "completed"
	Failed    State = "failed"
	TimedOut  State = "timeout"
	Cancelled State = "cancelled"
	Declined  State = "declined"
	Unknown   State = "unknown" // interrupted; its effects may have happened
)

// States lists them all.
var States = []State{AwaitingApproval, Queued, Running, Completed, Failed, TimedOut, Cancelled, Declined, Unknown}

// Live reports whether a task in this state has yet to end.
func (s State) Live() bool { return s == AwaitingApproval || s == Queued || s == Running }

// Task is the record of one run. Its JSON form is what the store keeps, so a
// field's name is part of the storage format. A Task that the lifecycle or the
// store has handed out is never modified; changes are made to a copy.
type Task struct {
	ID  string `json:"id"`
	Rev int64  `json:"rev"`
	// Order is stored apart, since it can be large, and is absent from listings.
	Order *Order `json:"-"`

	Person      string `json:"person"`
	Client      string `json:"client,omitempty"`
	Connection  string `json:"connection,omitempty"`
	Workspace   string `json:"workspace"`
	Controller  string `json:"controller"`
	Label       string `json:"label"`
	Session     string `json:"session,omitempty"`
	Hook        string `json:"hook,omitempty"`
	RequestKey  string `json:"request_key,omitempty"` // from request_id
	RequestHash string `json:"request_hash,omitempty"`

	// From the latest plan.
	Fingerprint string   `json:"fingerprint,omitempty"` // the same for a repeat of the same effect
	ReadOnly    bool     `json:"readonly,omitempty"`
	Resumable   bool     `json:"resumable,omitempty"`
	Trust       string   `json:"trust"`
	Lock        string   `json:"lock,omitempty"`
	Vars        []string `json:"vars,omitempty"`
	Need        string   `json:"need,omitempty"`
	OnlyOn      string   `json:"only_on,omitempty"`

	State      State      `json:"state"`
	Approvals  []Approval `json:"approvals,omitempty"`
	Messages   []Message  `json:"messages,omitempty"`
	Repeat     bool       `json:"repeat,omitempty"` // of a task that ended as unknown
	Parked     bool       `json:"parked,omitempty"` // queued, but not to be delivered before Unpark
	Cancelling bool       `json:"cancelling,omitempty"`
	Worker     string     `json:"worker,omitempty"` // who last started it
	Holder     string     `json:"holder,omitempty"` // the process that is running it now
	Attempt    int        `json:"attempt,omitempty"`

	Progress  string                     `json:"progress,omitempty"`
	Facts     map[string]json.RawMessage `json:"facts,omitempty"`
	Raised    bool                       `json:"raised,omitempty"` // its adapter has raised news
	Result    json.RawMessage            `json:"result,omitempty"`
	Truncated bool                       `json:"truncated,omitempty"` // the result stream has the whole
	Error     *fault.Error               `json:"error,omitempty"`

	Created time.Time `json:"created"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Order is a request with its caller.
type Order struct {
	Request
	Caller adapters.Caller `json:"caller"`
}

// Attention returns what a person still has to do about the task, if anything.
func (t *Task) Attention() string {
	var sentence string
	if fact, ok := t.Facts[adapters.Attention]; ok {
		_ = json.Unmarshal(fact, &sentence)
	}
	return sentence
}

func (t *Task) clone() *Task {
	c := *t
	c.Approvals, c.Messages, c.Facts = slices.Clone(t.Approvals), slices.Clone(t.Messages), maps.Clone(t.Facts)
	return &c
}

// The kinds of event that the lifecycle itself raises.
const (
	EventApproval = "approval"
	EventEnded    = "ended"
)

// Event is a stored adapters.Event.
type Event struct {
	adapters.Event
	Seq      int64     `json:"-"` // the cursor; assigned by the store
	TaskID   string    `json:"task_id"`
	At       time.Time `json:"at"`
	Approval string    `json:"approval,omitempty"` // the id, for EventApproval
}

// Entry is a line of the audit record.
type Entry struct {
	At        time.Time `json:"at"`
	What      string    `json:"what"` // dispatch, approve, always, deny, trust...
	Person    string    `json:"person,omitempty"`
	Channel   string    `json:"channel,omitempty"`
	Workspace string    `json:"workspace,omitempty"`
	TaskID    string    `json:"task_id,omitempty"`
	AskedBy   string    `json:"asked_by,omitempty"`
	Summary   string    `json:"summary"`
	Version   string    `json:"version,omitempty"`
}
