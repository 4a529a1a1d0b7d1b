package tasks

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"time"

	"errandry/internal/fault"
)

// formsOpen bounds the unanswered forms that one approval remembers.
const formsOpen = 8

// Decision is an answer to an approval, with who gave it and through what.
type Decision struct {
	Verdict Verdict
	Person  string
	Channel string
}

// Decide settles a pending approval, once. Whether the channel may decide is
// for the caller to check.
func (l *Lifecycle) Decide(ctx context.Context, task *Task, approvalID string, decision Decision) (*Task, error) {
	return l.onPending(ctx, task, approvalID, func(c *Change, approval *Approval) error {
		return c.decide(approval, decision)
	})
}

// OpenForm issues the single-use token without which no form's answer counts.
func (l *Lifecycle) OpenForm(ctx context.Context, task *Task, approvalID string) (token string, err error) {
	token = rand.Text()
	_, err = l.onPending(ctx, task, approvalID, func(_ *Change, approval *Approval) error {
		approval.Forms = slices.Concat(approval.Forms[max(len(approval.Forms)-formsOpen+1, 0):], []string{digest(token)})
		return nil
	})
	return token, err
}

// AnswerForm spends a form's token. A form that came back without a verdict
// leaves the approval pending: clients dismiss forms that nobody has seen.
func (l *Lifecycle) AnswerForm(ctx context.Context, task *Task, approvalID, token string, decision Decision) (*Task, error) {
	return l.onPending(ctx, task, approvalID, func(c *Change, approval *Approval) error {
		i := slices.Index(approval.Forms, digest(token))
		if i < 0 {
			return fault.New(fault.Forbidden, "this answer belongs to no open form, so it decides nothing; call confirm without one")
		}
		approval.Forms = slices.Concat(approval.Forms[:i], approval.Forms[i+1:])
		if decision.Verdict == "" {
			return nil
		}
		return c.decide(approval, decision)
	})
}

func (c *Change) decide(approval *Approval, decision Decision) error {
	if !decision.Verdict.Allows() && decision.Verdict != Deny {
		return fault.New(fault.InvalidInput, "the decision must be approve, always or deny, not %.32q", decision.Verdict)
	}
	if decision.Verdict == Always && approval.Subject == "" {
		return fault.New(fault.InvalidInput, "this request cannot be remembered; approve or deny it")
	}
	c.resolve(approval, decision)
	return nil
}

// onPending edits an approval if it can still be decided. It looks at the
// clock itself, so a timer that is late lets nothing through.
func (l *Lifecycle) onPending(ctx context.Context, task *Task, id string, edit func(*Change, *Approval) error) (*Task, error) {
	task, err := l.expire(ctx, task)
	if err != nil {
		return task, err
	}
	return l.update(ctx, task, func(c *Change) error {
		switch approval := c.Task.Approval(id); {
		case approval == nil:
			return fault.New(fault.NotFound, "there is no approval %.64q; status lists those that are pending", id)
		case approval.Verdict != "":
			return fault.New(fault.Conflict, "this approval is already closed (%s), and task %s is %s", approval.Verdict, task.ID, c.Task.State)
		default:
			return edit(c, approval)
		}
	})
}

// expire refuses the task's approvals that are overdue.
func (l *Lifecycle) expire(ctx context.Context, task *Task) (*Task, error) {
	return l.update(ctx, task, func(c *Change) error {
		outcome := errNoChange
		for _, pending := range c.Task.Pending() {
			if !time.Now().Before(pending.Expires) {
				c.resolve(c.Task.Approval(pending.ID), Decision{Verdict: Expired})
				outcome = nil
			}
		}
		return outcome
	})
}

// timeApprovals keeps one timer for each of the task's pending approvals.
func (l *Lifecycle) timeApprovals(task *Task) {
	for _, approval := range task.Approvals {
		l.mu.Lock()
		timer := l.timers[approval.ID]
		if pending := approval.Verdict == ""; pending && timer == nil && !l.stopped {
			l.timers[approval.ID] = time.AfterFunc(time.Until(approval.Expires), func() { l.ring(task.ID, approval.ID) })
		} else if !pending && timer != nil {
			timer.Stop()
			delete(l.timers, approval.ID)
		}
		l.mu.Unlock()
	}
}

func (l *Lifecycle) ring(taskID, approvalID string) {
	ctx := context.Background()
	task, err := l.store.Task(ctx, taskID)
	if err == nil {
		task, err = l.expire(ctx, task)
	}
	l.mu.Lock()
	if timer := l.timers[approvalID]; timer != nil && err != nil && !fault.Is(err, fault.NotFound) && !l.stopped {
		slog.Warn("cannot expire an approval", "approval", approvalID, "error", err)
		timer.Reset(retryEvery)
	} else {
		delete(l.timers, approvalID)
	}
	l.mu.Unlock()
	if err == nil {
		l.timeApprovals(task) // the clock was set back, and it is not due after all
	}
}
