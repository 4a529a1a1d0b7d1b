package tasks

import (
	"fmt"
	"time"

	"errandry/adapters"
	"errandry/internal/fault"
)

// This file is the state machine: every assignment to Task.State is here.

// settle puts a live task in the state that its approvals and its holder imply.
func (c *Change) settle() {
	t := c.Task
	switch {
	case len(t.Pending()) > 0:
		t.State = AwaitingApproval
	case t.Holder != "":
		t.State = Running
	default:
		t.State, c.Deliver = Queued, !t.Parked
	}
}

// claim makes the task this holder's to run.
func (c *Change) claim(worker, holder string) {
	t := c.Task
	t.Worker, t.Holder, t.Parked, t.Progress = worker, holder, false, ""
	t.Attempt++
	if t.Started.IsZero() {
		t.Started = time.Now()
	}
	if t.Repeat {
		c.Records = append(c.Records, Record{Kind: fenceRecord, Key: t.Fingerprint})
	}
	c.Claim = true
	c.settle()
}

// end puts the task in a final state.
func (c *Change) end(state State, cause error) {
	t := c.Task
	c.withdrawAll()
	t.State, t.Error, t.Ended = state, fault.From(cause), time.Now()
	t.Holder, t.Progress, t.Parked = "", "", false
	if state == Unknown {
		c.Records = append(c.Records, Record{Kind: fenceRecord, Key: t.Fingerprint, Value: t.ID})
	}
	if t.Resumable {
		c.Records = append(c.Records, Record{Kind: adapters.Checkpoint, Key: t.ID})
	}
	c.Signal = true
	c.raise(adapters.Event{Kind: EventEnded, Text: fmt.Sprintf("%s: %s", t.Label, state), Quiet: t.Folded()})
}

// interrupt deals with a run that was cut off through no decision of anyone's.
// Only work that is declared safe to start again ever does.
func (c *Change) interrupt(why string) {
	switch t := c.Task; {
	case t.Resumable && t.Cancelling:
		c.end(Cancelled, nil)
	case t.Resumable:
		c.withdrawAll()
		t.Holder, t.Progress, c.Signal = "", "starting again: "+why, true
		c.settle()
	case t.ReadOnly:
		c.end(Failed, fault.New(fault.Interrupted, "%s; it had no effects, so dispatch it again", why))
	default:
		c.end(Unknown, fault.New(fault.Interrupted, "%s; its effects may have happened, so check before repeating it", why))
	}
}

// Copied returns the change that ends a live task in a copy of its store.
func Copied(task *Task) *Change {
	c := &Change{Task: task.clone()}
	c.Task.Rev++
	c.Task.Resumable = false
	c.interrupt("it was live when this copy of the store was made")
	return c
}

func (c *Change) raise(event adapters.Event) *Event {
	c.Events = append(c.Events, Event{Event: event, TaskID: c.Task.ID, At: time.Now()})
	return &c.Events[len(c.Events)-1]
}

// Folded reports whether the task is a hook's run that nobody needs to see.
func (t *Task) Folded() bool {
	return t.Hook != "" && t.Attention() == "" && (t.State == Completed || t.State == Queued || t.State == Running)
}
