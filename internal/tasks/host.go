package tasks

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/scrub"
	"errandry/registry"
)

const (
	factLimit     = 64 << 10
	progressEvery = 250 * time.Millisecond
)

func (r *run) Log() io.Writer                { return &r.log }
func (r *run) Redact(secrets ...string)      { r.secrets.Add(secrets...) }
func (r *run) Steers() <-chan adapters.Steer { return r.inbox.steers }
func (r *run) Progress(line string)          { r.ticker.set(scrub.Line(r.secrets.Text(line), 300)) }

func (r *run) Note(facts adapters.Facts) error {
	return r.update(func(c *Change) error { c.note(facts, &r.secrets); return nil })
}

func (c *Change) note(facts adapters.Facts, secrets *scrub.Secrets) {
	for name, value := range facts {
		if value == nil {
			delete(c.Task.Facts, name)
			continue
		}
		if c.Task.Facts == nil {
			c.Task.Facts = map[string]json.RawMessage{}
		}
		c.Task.Facts[name], _ = plainjson.Fit(scrubbed(value, secrets), factLimit)
	}
}

// scrubbed encodes a value from an adapter, with its strings made safe.
func scrubbed(value any, secrets *scrub.Secrets) json.RawMessage {
	doc, err := plainjson.Marshal(value)
	if err != nil {
		doc, _ = plainjson.Marshal(fmt.Sprintf("not encodable: %v", err))
	}
	return secrets.JSON(doc)
}

func (r *run) Raise(event adapters.Event) error {
	event.Text = scrub.Line(r.secrets.Text(event.Text), 500)
	facts := adapters.Facts{}
	for name, value := range event.Facts {
		facts[name], _ = plainjson.Fit(scrubbed(value, &r.secrets), 1<<10)
	}
	// Observers get the facts as the store will give them back: plain values.
	doc, _ := json.Marshal(facts)
	event.Facts = nil
	_ = json.Unmarshal(doc, &event.Facts)
	return r.update(func(c *Change) error {
		c.Task.Raised = c.Task.Raised || !event.Quiet
		if event.Checkpoint != nil {
			c.Records = []Record{{adapters.Checkpoint, r.id, event.Checkpoint}}
		}
		c.raise(event)
		return nil
	})
}

func (r *run) Attach(stream string, content adapters.Attachment) error {
	chunk := Chunk{TaskID: r.id, Stream: stream, Type: content.Type, Data: content.Data}
	if content.Type == "" && content.Data != nil {
		chunk.Data = []byte(r.secrets.Text(string(content.Data)))
	}
	if content.Keep > 0 {
		chunk.Expires = time.Now().Add(content.Keep)
	}
	return r.update(func(c *Change) error { c.Chunks = []Chunk{chunk}; return nil })
}

func (r *run) Ask(ctx context.Context, consent adapters.Consent) error {
	if granted(r.scope, consent) {
		return nil
	}
	consent = masked(consent, &r.secrets)
	var id string
	err := r.update(func(c *Change) error {
		id = c.ask(consent, r.scope.Snapshot.Config)
		c.settle()
		return nil
	})
	if err != nil {
		return err
	}
	task, err := r.life.await(ctx, Signalled(r.id), r.id, func(t *Task) bool {
		return t.Approval(id) == nil || t.Approval(id).Verdict != ""
	})
	if err == nil {
		if approval := task.Approval(id); approval != nil {
			return approval.refusal()
		}
		return fault.New(fault.Declined, "the request was withdrawn")
	}
	_ = r.update(func(c *Change) error { // if this fails, the task's end withdraws it
		approval := c.Task.Approval(id)
		if approval == nil || approval.Verdict != "" {
			return errNoChange
		}
		c.resolve(approval, Decision{Verdict: Withdrawn})
		return nil
	})
	return err
}

func (r *run) RunBlock(ctx context.Context, block adapters.Block) (any, error) {
	// As at a task's start, the plan that runs is made after the decision.
	for approved, asked := "", false; ; asked = true {
		scope, err := r.life.world.Scope(ctx, r.scope.Person, r.scope.Workspace.Name, r.scope.Env)
		if err != nil {
			return nil, err
		}
		plan, err := r.life.planBlock(ctx, scope, block.Name, json.RawMessage("{}"))
		if err != nil {
			return nil, err
		}
		if consent, needed := consentFor(scope, plan, false); needed && (!asked || consent.Version != approved) {
			if err := r.Ask(ctx, consent); err != nil {
				return nil, err
			}
			approved = consent.Version
			continue
		}
		job := NewJob(scope, step{r, block.Log}, plan)
		job.TaskID, job.Caller, job.Dir, job.Confined = r.id, r.latest().Order.Caller, block.Dir, block.Confined
		return r.life.execute(ctx, job)
	}
}

// step is the host of a block that runs inside another task.
type step struct {
	*run
	copy io.Writer
}

func (s step) Log() io.Writer {
	if s.copy == nil {
		return s.run.Log()
	}
	return io.MultiWriter(s.run.Log(), s.copy)
}

func (r *run) Tools() []registry.Tool {
	tools, _ := r.life.world.Tools(r.scope, registry.Coding)
	return tools
}

func (r *run) CallTool(ctx context.Context, name string, args json.RawMessage) (*adapters.ToolResult, error) {
	tools := r.Tools()
	i := slices.IndexFunc(tools, func(tool registry.Tool) bool { return tool.Name == name })
	if i < 0 {
		return nil, fault.New(fault.NotFound, "the user has not allowed a tool named %.64q", name)
	}
	if !tools[i].ReadOnly {
		consent := adapters.Consent{Summary: "Let the agent call " + name, Detail: "The call may have effects.\n", Input: args, Origin: "MCP server " + tools[i].Server}
		if err := r.Ask(ctx, consent); err != nil {
			return nil, err
		}
	}
	return r.life.world.CallTool(ctx, r.scope, tools[i], args)
}

// ticker stores a run's progress a few times a second at most.
type ticker struct {
	run   *run
	mu    sync.Mutex
	line  string
	timer *time.Timer
}

func (t *ticker) set(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if line != t.line && t.timer == nil {
		t.timer = time.AfterFunc(progressEvery, t.store)
	}
	t.line = line
}

func (t *ticker) store() {
	t.mu.Lock()
	line := t.line
	t.timer = nil
	t.mu.Unlock()
	_ = t.run.update(func(c *Change) error { c.Task.Progress = line; return nil }) // the next line replaces it anyway
}

func (t *ticker) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer != nil {
		t.timer.Stop()
	}
}
