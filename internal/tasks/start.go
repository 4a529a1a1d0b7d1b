package tasks

import (
	"context"
	"errors"
	"strings"

	"errandry/internal/fault"
)

// start plans the task afresh, and claims it if nothing stands in the way.
// Without a claim it returns no plan.
func (r *run) start(ctx context.Context) (*Plan, error) {
	l := r.life
	task, err := l.store.Task(ctx, r.id)
	if fault.Is(err, fault.NotFound) || err == nil && task.State != Queued {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	offers := l.offers.Load()
	plan, awaited, planErr := r.replan(ctx, task)
	if fault.Is(planErr, fault.Unavailable) {
		return nil, planErr
	}

	claimed := false
	r.task, err = l.update(ctx, task, func(c *Change) error {
		switch claimed = false; {
		case c.Task.State != Queued:
			return errNoChange
		case awaited != "":
			c.Task.Parked, c.Task.Progress = true, "waiting for "+awaited
		case planErr != nil:
			c.end(Failed, planErr)
		default:
			claimed = r.claimOrAsk(c, plan)
		}
		return nil
	})
	if awaited != "" && err == nil {
		if l.parked.Store(true); l.offers.Load() != offers {
			err = l.Unpark(ctx) // what it waits for may have come meanwhile
		}
	}
	if errors.Is(err, ErrLocked) {
		return nil, nil // it is delivered again when the lock is free
	}
	if err != nil || !claimed {
		return nil, err
	}
	r.attempt = r.task.Attempt
	r.resumable.Store(r.task.Resumable)
	return plan, nil
}

// replan returns a plan, or what the task must wait for, or why it cannot run.
func (r *run) replan(ctx context.Context, task *Task) (plan *Plan, awaited string, err error) {
	env := r.life.EnvOf(task)
	if missing := lacking(env, task); len(missing) > 0 {
		return nil, "a client of this workspace that has " + strings.Join(missing, ", "), nil
	}
	if r.scope, err = r.life.world.Scope(ctx, task.Person, task.Workspace, env); err != nil {
		return nil, "", err
	}
	if broken := r.scope.Snapshot.Err; broken != nil {
		return nil, "this to be mended: " + broken.Error(), nil
	}
	plan, err = r.life.plan(ctx, r.scope, task.Order.Request)
	return plan, "", err
}

func (r *run) claimOrAsk(c *Change, plan *Plan) (claimed bool) {
	t := c.Task
	earlier := t.Lock
	if t.adopt(plan); t.Lock != earlier { // it joins its new line at the next delivery
		c.Vacated = earlier
		c.settle()
		return false
	}
	consent, needed := consentFor(r.scope, plan, t.Repeat)
	// Once a person has been shown one version, no other starts without them,
	// even one that says that it need not ask.
	shown := len(t.Approvals) > 0 && t.Attempt == 0
	if !needed && !shown || t.approved(consent.Version) {
		c.claim(r.life.worker, r.life.holder)
		return true
	}
	if shown {
		consent.Summary = "Changed since it was approved. " + consent.Summary
	}
	c.ask(consent, r.scope.Snapshot.Config)
	c.settle()
	return false
}

// Unpark gives the tasks that wait for a variable or a mended file another try.
func (l *Lifecycle) Unpark(ctx context.Context) error {
	if l.offers.Add(1); !l.parked.Swap(false) {
		return nil
	}
	queued, err := l.store.Tasks(ctx, Query{State: Queued})
	for i := len(queued) - 1; i >= 0 && err == nil; i-- {
		_, err = l.update(ctx, queued[i], func(c *Change) error {
			if !c.Task.Parked {
				return errNoChange
			}
			c.Task.Parked, c.Task.Progress = false, ""
			c.settle()
			return nil
		})
	}
	if err != nil {
		l.parked.Store(true)
	}
	return err
}
