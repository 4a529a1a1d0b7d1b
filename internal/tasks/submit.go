package tasks

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/registry"
)

// RequestLife is how long a request_id keeps naming the same task.
const RequestLife = 24 * time.Hour

// Submission is a request on its way to becoming a task.
type Submission struct {
	Order
	// ID, if given, becomes the task's id. A caller that picks it can safely
	// submit again when it does not know whether the first try arrived.
	ID        string
	RequestID string
	// Continues is the task that a follow-up named, if it named one.
	Continues string
}

// Submit plans a request and commits it as a task. When it returns, the task
// cannot be lost.
func (l *Lifecycle) Submit(ctx context.Context, scope *adapters.Scope, sub Submission) (*Task, error) {
	task := &Task{
		ID: cmp.Or(sub.ID, uuid.NewString()), Order: &sub.Order, Created: time.Now(),
		Person: scope.Person, Workspace: scope.Workspace.Name, Client: sub.Caller.Client, Connection: sub.Caller.Connection,
		Controller: sub.Controller, Hook: sub.Hook,
	}
	if sub.RequestID != "" {
		task.RequestKey = sub.key(scope)
		task.RequestHash = digest(sub.Controller, sub.Action, sub.Instruction, sub.Continues, canonical(sub.Input), canonical(sub.Caller.Messages))
		if earlier, err := l.earlier(ctx, task); earlier != nil || err != nil {
			return earlier, err
		}
	}
	plan, err := l.plan(ctx, scope, sub.Request)
	if err != nil {
		return nil, err
	}
	task.Session, task.Order.Session = plan.Session, plan.Session
	task.adopt(plan)
	if !l.Shared && task.Person == l.Owner {
		task.Vars = slices.DeleteFunc(slices.Clone(plan.Vars), func(name string) bool { return scope.Env[name] == "" })
	}
	if !task.ReadOnly {
		if task.Repeat, err = l.store.Get(ctx, fenceRecord, task.Fingerprint, new(string)); err != nil {
			return nil, err
		}
	}

	change := &Change{Task: task, Audit: []Entry{{
		At: task.Created, What: "dispatch", Person: task.Person, Channel: cmp.Or(task.Hook, task.Client),
		Workspace: task.Workspace, TaskID: task.ID, Summary: task.Controller + ": " + task.Label, Version: plan.Consent.Version,
	}}}
	change.note(plan.Facts, new(scrub.Secrets))
	if consent, needed := consentFor(scope, plan, task.Repeat); needed {
		change.ask(consent, scope.Snapshot.Config)
	}
	change.settle()

	l.remember(task.ID, scope.Env)
	err = l.commit(ctx, change)
	if errors.Is(err, ErrDuplicate) {
		if same, err := l.store.Task(ctx, task.ID); err == nil && same.Person == task.Person {
			if !same.State.Live() {
				l.forget(task.ID)
			}
			return same, nil
		}
		if earlier, err := l.earlier(ctx, task); earlier != nil || err != nil {
			l.forget(task.ID)
			return earlier, err
		}
	}
	if err != nil {
		l.forget(task.ID)
		return nil, err
	}
	return task, nil
}

func (s *Submission) key(scope *adapters.Scope) string {
	return digest(scope.Person, s.Caller.Client, scope.Workspace.Name, s.RequestID)
}

// earlier returns the task that this one's request_id already names, if any.
func (l *Lifecycle) earlier(ctx context.Context, task *Task) (*Task, error) {
	if task.RequestKey == "" {
		return nil, nil
	}
	found, err := l.store.Tasks(ctx, Query{RequestKey: task.RequestKey})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	earlier := found[0]
	if time.Since(earlier.Created) > RequestLife {
		_, err := l.update(ctx, earlier, func(c *Change) error { c.Task.RequestKey = ""; return nil })
		return nil, err
	}
	if earlier.RequestHash != task.RequestHash {
		return nil, fault.New(fault.Conflict, "this request_id already made task %s with other arguments; use a new request_id", earlier.ID)
	}
	return earlier, nil
}

func (l *Lifecycle) plan(ctx context.Context, scope *adapters.Scope, request Request) (*Plan, error) {
	plan, err := l.world.Plan(ctx, scope, request)
	if err != nil {
		return nil, err
	}
	return plan, plan.check(request.Input)
}

// check holds the plan's input to its operation's schema.
func (p *Plan) check(requested json.RawMessage) error {
	if p.Input == nil {
		p.Input = requested
	}
	if err := p.Operation.Input.Validate(p.Input); err != nil {
		return fault.New(fault.InvalidInput, "the input for %s is not valid: %w", scrub.Line(p.Label, 80), err)
	}
	return nil
}

// adopt copies onto the task what others must know without planning it again.
func (t *Task) adopt(plan *Plan) {
	op := plan.Operation
	t.Label = scrub.Line(plan.Label, 120)
	t.ReadOnly, t.Resumable, t.Trust = op.ReadOnly, op.Resumable, cmp.Or(op.Trust, registry.Untrusted)
	t.Lock, t.Need, t.OnlyOn = plan.Lock, plan.Need, plan.Worker
	if !t.ReadOnly {
		what := t.Order.Instruction
		if plan.Action != nil {
			what = plan.Action.ID()
		}
		t.Fingerprint = digest(t.Workspace, t.Controller, what, canonical(plan.Input))
	}
}

func digest(parts ...string) string {
	doc, _ := json.Marshal(parts)
	sum := sha256.Sum256(doc)
	return hex.EncodeToString(sum[:16])
}

// canonical respells a document so that key order and spacing do not matter.
func canonical(doc json.RawMessage) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(doc))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // absent is null
	sorted, _ := json.Marshal(value)
	return string(sorted)
}
