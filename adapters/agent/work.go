package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/scrub"
)

// maxRefused bounds the refusals that a result lists. The log has them all.
const maxRefused = 20

// Work is what a backend is given for one task, and how it reports back. It is
// safe for concurrent use.
type Work struct {
	Job      *adapters.Job
	Dir      string // where the agent works
	Temp     string // its temporary folder, outside Dir
	ReadOnly bool
	Thread   string // the conversation to resume, if any

	secrets  scrub.Secrets
	mu       sync.Mutex
	result   Result
	approved bool
	unheard  []string
}

// Result is a coding task's result. What it changed is in the task's facts.
type Result struct {
	Executor string    `json:"executor"`
	Backend  string    `json:"backend"`
	Message  string    `json:"message"` // the agent's last words
	Refused  []Refusal `json:"refused,omitempty"`
	Notices  []string  `json:"notices,omitempty"` // the host's
	Tokens   int64     `json:"tokens,omitempty"`
}

// Refusal is a request of the agent's that was not granted.
type Refusal struct {
	Request string `json:"request"`
	Reason  string `json:"reason"`
}

// Log adds a line to the task's log.
func (w *Work) Log(text string) {
	if text != "" {
		_, _ = fmt.Fprintln(w.Job.Log(), strings.TrimSuffix(text, "\n")) // writes to the log never fail
	}
}

// Doing logs a step, and shows it as the task's progress.
func (w *Work) Doing(step string) {
	w.Log(step)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.result.Tokens > 0 {
		step = fmt.Sprintf("[%d tokens] %s", w.result.Tokens, step)
	}
	w.Job.Progress(step)
}

// Planned reports the agent's plan, one step a line.
func (w *Work) Planned(steps []PlanStep) {
	for i, step := range steps {
		if line := fmt.Sprintf("plan %d/%d (%s): %s", i+1, len(steps), step.Status, step.Step); strings.HasPrefix(step.Status, "in") {
			w.Doing(line) // "inProgress" or "in_progress"
		} else {
			w.Log(line)
		}
	}
}

// PlanStep is one step of an agent's plan.
type PlanStep struct{ Step, Status string }

// Said records a message of the agent's. The last one is in the result.
func (w *Work) Said(message string) {
	w.Doing(message)
	w.edit(func(r *Result) { r.Message = message })
}

// Used adds to the tokens that the task has cost.
func (w *Work) Used(tokens int64) { w.edit(func(r *Result) { r.Tokens += tokens }) }

// Unheard keeps the steers that a turn failed to answer, for the session's next task.
func (w *Work) Unheard(messages ...string) {
	w.edit(func(*Result) { w.unheard = append(w.unheard, messages...) })
}

// Notice tells the caller something that the host did, or left undone.
func (w *Work) Notice(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	w.Log(text)
	w.edit(func(r *Result) { r.Notices = append(r.Notices, text) })
}

// Ask has a person decide on a request, such as "run make". The detail is the
// exact command or diff. A refusal goes into the result.
func (w *Work) Ask(ctx context.Context, request, detail string) bool {
	w.Log("asking to " + request)
	executor := w.Job.Executor
	err := w.Job.Ask(ctx, adapters.Consent{Summary: "Let " + executor.Name + " " + request, Detail: detail, Origin: executor.Origin()})
	if err == nil {
		w.edit(func(*Result) { w.approved = true })
	} else if ctx.Err() == nil {
		w.Refuse(request, err.Error())
	}
	return err == nil
}

// Refuse records a request that was not granted.
func (w *Work) Refuse(request, reason string) {
	w.Log("not allowed to " + request + ": " + reason)
	w.edit(func(r *Result) {
		if len(r.Refused) < maxRefused {
			r.Refused = append(r.Refused, Refusal{scrub.Line(w.secrets.Text(request), 300), reason})
		}
	})
}

// Redact keeps a launch's keys out of all that the task records.
func (w *Work) Redact(launch Launch) {
	w.Job.Redact(launch.Secrets()...)
	w.secrets.Add(launch.Secrets()...)
}

// CallTool calls one of Job.Tools. A failure is a result, for the model to read.
func (w *Work) CallTool(ctx context.Context, name string, args json.RawMessage) *adapters.ToolResult {
	w.Doing("calling " + name)
	result, err := w.Job.CallTool(ctx, name, json.RawMessage(cmp.Or(strings.TrimPrefix(string(args), "null"), "{}")))
	if err == nil {
		return result
	}
	if fault.Is(err, fault.Declined) {
		w.Refuse("call "+name, err.Error())
	}
	result, _ = adapters.Structured(map[string]any{"error": fault.From(err)}) // two strings always encode
	result.IsError = true
	return result
}

func (w *Work) edit(change func(*Result)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.result)
}

// outcome returns the result so far, and whether a person let the agent out of its sandbox.
func (w *Work) outcome() (result Result, approved bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.result, w.approved
}
