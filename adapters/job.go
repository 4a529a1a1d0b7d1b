package adapters

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"errandry/registry"
)

// Job is one run of a task.
type Job struct {
	*Scope
	Host

	TaskID      string
	Session     string
	Executor    *registry.Executor
	Operation   registry.Operation
	Action      *registry.Action // nil unless a block or capability runs
	Instruction string
	Input       json.RawMessage // an object, valid under Operation.Input
	Caller      Caller

	Dir      string // where to run: the workspace, unless a Block says otherwise
	Confined bool   // set by a Block: allow no write outside Dir, and no network

	// Version is the Consent.Version that held just before the start.
	Version string
	// Started is when the task first started. Attempt is above 1 when a
	// resumable operation is starting again.
	Started time.Time
	Attempt int
}

// Caller is who dispatched a task.
type Caller struct {
	Client     string          `json:"client,omitempty"`
	Connection string          `json:"connection,omitempty"`
	Thread     string          `json:"thread,omitempty"`
	Messages   json.RawMessage `json:"messages,omitempty"`
}

// Host is what the lifecycle does for a running job. All text that passes
// through it is scrubbed. It is safe for concurrent use, and still records
// after the job's context has ended, until Run returns.
type Host interface {
	// Log is the live log. Writes never fail; past the limit, the middle is dropped.
	Log() io.Writer
	// Progress replaces the one line that says what is happening. It is cheap.
	Progress(line string)
	// Redact keeps these values out of everything that the task records.
	Redact(secrets ...string)
	// Note merges facts into the task.
	Note(facts Facts) error
	// Raise stores an event, and wakes whoever waits for it.
	Raise(event Event) error
	// Attach stores a stream of output, replacing any of the same name.
	Attach(stream string, content Attachment) error

	// Ask waits for a person's decision. Several may be pending at once. A
	// refusal or an expiry is a fault.Declined; ending ctx withdraws the question.
	Ask(ctx context.Context, consent Consent) error
	// Steers delivers the messages sent to the task, early ones included.
	Steers() <-chan Steer

	// RunBlock runs a block as a step of this task, under the usual consent.
	// It is fault.NotFound if the workspace has none of that name.
	RunBlock(ctx context.Context, block Block) (result any, err error)
	// Tools lists the direct tools that the user allows coding agents.
	Tools() []registry.Tool
	// CallTool calls one of Tools, and asks a person first if it has effects.
	CallTool(ctx context.Context, name string, args json.RawMessage) (*ToolResult, error)
}

// Consent says whether a person must agree, and to what. The host derives all
// of it; none of it is a model's description of its own intent.
type Consent struct {
	Required bool   `json:"-"`
	Summary  string `json:"summary"`          // one line
	Detail   string `json:"detail,omitempty"` // the exact command, inputs or diff
	Origin   string `json:"origin,omitempty"` // where the code came from
	// Input, if set, is shown after the summary and after the detail.
	Input json.RawMessage `json:"-"`
	// Subject is what `always` remembers. Without one, `always` is not offered.
	Subject string `json:"subject,omitempty"`
	// Version digests whatever could change between the decision and the start.
	Version string `json:"version,omitempty"`
}

// Event is something that happened during a task.
type Event struct {
	Kind   string `json:"kind"`
	Text   string `json:"text,omitempty"`
	Urgent bool   `json:"urgent,omitempty"` // ends every wait in the workspace
	Quiet  bool   `json:"quiet,omitempty"`  // for hooks and the timeline; no model is told
	Facts  Facts  `json:"facts,omitempty"`
	// Checkpoint, if set, is saved in the same commit, so that a job that starts
	// again neither repeats the event nor has lost it.
	Checkpoint any `json:"-"`
}

// Attachment is a stream of a task's output, such as its diff or a frame.
type Attachment struct {
	Type string        // a media type. Empty means text, which is scrubbed.
	Data []byte        // nil removes the stream
	Keep time.Duration // zero keeps it as long as the task
}

// Steer is a message for a running task. The adapter calls Taken once the
// message is sure to reach the agent. If Run returns without that, the message
// continues the session as a new task, so it is never lost.
type Steer struct {
	Text  string
	Taken func(how Delivery)
}

// Delivery says how a message reached a task.
type Delivery string

// The deliveries.
const (
	Steered   Delivery = "steered"   // into the turn under way
	Queued    Delivery = "queued"    // as this task's next turn
	Continued Delivery = "continued" // as a new task of the same session
)

// Block is a step for RunBlock.
type Block struct {
	Name     string
	Dir      string
	Confined bool
	Log      io.Writer // also receives the step's log, unscrubbed; may be nil
}
