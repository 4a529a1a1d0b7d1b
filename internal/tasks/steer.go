package tasks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"errandry/adapters"
	"errandry/internal/fault"
)

// messageLimit bounds the messages sent to one task.
const messageLimit = 64

// takeWithin is how long a sender waits to hear how its message arrived.
const takeWithin = 20 * time.Second

// ErrEnded means that a task ended without taking a message.
var ErrEnded = errors.New("the task has ended")

// Message is a steer, stored so that any server can send one to any worker.
type Message struct {
	ID       string            `json:"id"`
	Text     string            `json:"text"`
	Delivery adapters.Delivery `json:"delivery,omitempty"` // empty until the adapter takes it
}

// Steer sends a submission's instruction to a task, and says how it arrived.
// With ErrEnded it did not, and the caller continues the session instead.
func (l *Lifecycle) Steer(ctx context.Context, scope *adapters.Scope, task *Task, sub Submission) (*Task, adapters.Delivery, error) {
	id := cmp.Or(sub.ID, uuid.NewString())
	if sub.RequestID != "" {
		id = sub.key(scope)
	}
	find := func(t *Task) int { return slices.IndexFunc(t.Messages, func(m Message) bool { return m.ID == id }) }
	task, err := l.update(ctx, task, func(c *Change) error {
		t := c.Task
		switch i := find(t); {
		case i >= 0 && t.Messages[i].Text != sub.Instruction:
			return fault.New(fault.Conflict, "this request_id already sent another message to task %s; use a new request_id", t.ID)
		case i >= 0:
			return errNoChange
		case !t.State.Live():
			return ErrEnded
		case t.Cancelling:
			return fault.New(fault.Conflict, "task %s is being cancelled; once it has ended, dispatch again to continue its session", t.ID)
		case len(t.Messages) >= messageLimit:
			return fault.New(fault.TooLarge, "a task takes at most %d messages; let it end, then dispatch again to continue its session", messageLimit)
		}
		message := Message{ID: id, Text: sub.Instruction}
		if t.Holder == "" {
			message.Delivery = adapters.Queued
		}
		t.Messages, c.Signal = append(t.Messages, message), true
		c.raise(adapters.Event{Kind: "message", Text: sub.Instruction, Quiet: true})
		return nil
	})
	if err != nil {
		return task, "", err
	}

	waiting, cancel := context.WithTimeout(ctx, takeWithin)
	defer cancel()
	taken, err := l.await(waiting, Changed(task.ID), task.ID, func(t *Task) bool {
		return t.Messages[find(t)].Delivery != "" || !t.State.Live()
	})
	if err == nil {
		task = taken
	} else {
		// The adapter is busy, as with a long set-up. The message is in its inbox.
		task, err = l.update(context.WithoutCancel(ctx), task, func(c *Change) error { return c.deliver(id, adapters.Queued) })
	}
	how := task.Messages[find(task)].Delivery
	if err == nil && how == "" {
		err = ErrEnded
	}
	return task, how, err
}

// deliver records how a message arrived, unless that is known or too late.
func (c *Change) deliver(id string, how adapters.Delivery) error {
	i := slices.IndexFunc(c.Task.Messages, func(m Message) bool { return m.ID == id })
	if i < 0 || c.Task.Messages[i].Delivery != "" || !c.Task.State.Live() {
		return errNoChange
	}
	c.Task.Messages[i].Delivery = how
	return nil
}

// inbox hands a run each of its task's messages once.
type inbox struct {
	mu     sync.Mutex
	steers chan adapters.Steer
	sent   int
}

func (in *inbox) fill(r *run, task *Task) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.steers == nil && task.Session != "" {
		in.steers = make(chan adapters.Steer, messageLimit)
	}
	for ; in.sent < len(task.Messages); in.sent++ {
		message := task.Messages[in.sent]
		in.steers <- adapters.Steer{Text: message.Text, Taken: func(how adapters.Delivery) {
			_ = r.update(func(c *Change) error { // unrecorded, it is at worst said twice
				if !slices.ContainsFunc(c.Task.Messages, func(m Message) bool { return m.ID == message.ID }) {
					return nil // this revision predates the message, so the commit fails and rereads
				}
				return c.deliver(message.ID, how)
			})
		}}
	}
}
