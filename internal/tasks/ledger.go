package tasks

import (
	"context"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/scrub"
)

// Ledger returns the durable state as one person's work may use it.
func (l *Lifecycle) Ledger(person string) adapters.Ledger { return ledger{l, person} }

type ledger struct {
	life   *Lifecycle
	person string
}

func (l ledger) Get(ctx context.Context, kind, key string, value any) (bool, error) {
	return l.life.store.Get(ctx, kind, key, value)
}

func (l ledger) Put(ctx context.Context, kind, key string, value any) error {
	return l.life.store.Commit(ctx, &Change{Records: []Record{{kind, key, value}}})
}

func (l ledger) Task(ctx context.Context, id string) (adapters.TaskRef, error) {
	t, err := l.find(ctx, id)
	if err != nil {
		return adapters.TaskRef{}, err
	}
	return adapters.TaskRef{
		ID: t.ID, Controller: t.Controller, Workspace: t.Workspace, Session: t.Session, Worker: t.Worker, Live: t.State.Live(),
	}, nil
}

func (l ledger) Annotate(ctx context.Context, taskID string, facts adapters.Facts) error {
	task, err := l.find(ctx, taskID)
	if err == nil {
		_, err = l.life.update(ctx, task, func(c *Change) error { c.note(facts, new(scrub.Secrets)); return nil })
	}
	return err
}

func (l ledger) find(ctx context.Context, id string) (*Task, error) {
	task, err := l.life.store.Task(ctx, id)
	if err == nil && task.Person != l.person {
		return nil, NotFound(id)
	}
	return task, err
}

// NotFound is the error for a task that does not exist, or not for this caller.
func NotFound(id string) error {
	return fault.New(fault.NotFound, "there is no task %.64q; status without a task_id lists the tasks", id)
}
