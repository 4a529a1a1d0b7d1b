package tasks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/scrub"
	"errandry/internal/wake"
)

// Why a run's context ends.
var (
	errCancelled = errors.New("the task was cancelled")
	errDeadline  = errors.New("the task ran out of time")
	errLost      = errors.New("the task is no longer this worker's")
)

// interruption is the cause of a run that is cut off by its own worker.
type interruption string

func (i interruption) Error() string { return string(i) }

// run is a task while this process holds it. It is the task's adapters.Host.
type run struct {
	life      *Lifecycle
	scope     *adapters.Scope
	id        string
	attempt   int
	stop      context.CancelCauseFunc
	resumable atomic.Bool
	secrets   scrub.Secrets
	log       logStream
	inbox     inbox
	ticker    ticker

	mu   sync.Mutex
	task *Task // the latest revision seen
}

// Run takes a delivered task as far as it can go: to its end, to a new
// approval, or nowhere if it is not there to be taken. It is safe to deliver a
// task twice. An error means that the store failed before anything started.
func (l *Lifecycle) Run(id string) error {
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	r := &run{life: l, id: id, stop: stop}
	r.log.run, r.ticker.run = r, r
	if !l.enter(r) {
		return nil
	}
	defer l.leave(r)

	signals := l.store.Watch(Signalled(id))
	defer signals.Stop()
	plan, err := r.start(context.WithoutCancel(ctx))
	if plan == nil {
		return err
	}
	r.inbox.fill(r, r.task)
	go r.listen(ctx, signals)

	result, err := l.execute(ctx, r.job(plan))
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	r.finish(result, err)
	return nil
}

func (r *run) job(plan *Plan) *adapters.Job {
	t := r.latest()
	job := NewJob(r.scope, r, plan)
	job.TaskID, job.Session, job.Instruction, job.Caller = t.ID, t.Session, t.Order.Instruction, t.Order.Caller
	job.Started, job.Attempt = t.Started, t.Attempt
	return job
}

// NewJob returns the part of a job that its plan determines.
func NewJob(scope *adapters.Scope, host adapters.Host, plan *Plan) *adapters.Job {
	return &adapters.Job{
		Scope: scope, Host: host, Executor: plan.Executor, Operation: plan.Operation, Action: plan.Action,
		Input: plan.Input, Dir: scope.Workspace.Dir, Version: plan.Consent.Version, Started: time.Now(), Attempt: 1,
	}
}

// execute hands a job to its adapter, under its operation's deadline.
func (l *Lifecycle) execute(ctx context.Context, job *adapters.Job) (result any, err error) {
	runner, err := l.world.Runner(job.Executor.Adapter)
	if err != nil {
		return nil, err
	}
	limit := job.Operation.Timeout
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, job.Started.Add(limit), errDeadline)
		defer cancel()
	}
	defer func() {
		if reason := recover(); reason != nil {
			slog.Error("an adapter panicked", "task", job.TaskID, "reason", reason, "stack", string(debug.Stack()))
			err = fault.New(fault.Interrupted, "the %s adapter failed: %v", job.Executor.Adapter, reason)
		}
	}()
	result, err = runner.Run(ctx, job)
	if errors.Is(context.Cause(ctx), errDeadline) {
		err = fault.New(fault.Timeout, "%w after %s, and was stopped; raise `timeout` in its manifest if it needs longer", errDeadline, limit)
	}
	return result, err
}

// listen acts on what others write to the task while it runs.
func (r *run) listen(ctx context.Context, signals *wake.Watcher) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals.C:
		case <-retry:
		}
		switch task, err := r.life.store.Task(ctx, r.id); {
		case err != nil:
			retry = time.After(retryEvery)
		case !r.holds(task):
			r.stop(errLost)
		case task.Cancelling:
			r.stop(errCancelled)
		default:
			r.inbox.fill(r, task)
		}
	}
}

func (r *run) holds(task *Task) bool {
	return task.Holder == r.life.holder && task.Attempt == r.attempt
}

func (r *run) latest() *Task {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.task
}

// update changes the task, provided that this run still holds it. It has no
// context because a cancelled run still records what it saw.
func (r *run) update(edit func(*Change) error) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.task, err = r.life.update(context.Background(), r.task, func(c *Change) error {
		if !r.holds(c.Task) {
			return errLost
		}
		return edit(c)
	})
	return err
}

// finish records the end. It keeps trying through a full disk or an absent
// database, since giving up would leave the task running for ever.
func (r *run) finish(result any, failure error) {
	r.stop(nil)
	r.ticker.stop()
	r.log.close()
	outcome := r.encode(result)
	for {
		err := r.update(func(c *Change) error {
			outcome.store(c)
			r.conclude(c, failure)
			return nil
		})
		if err == nil || errors.Is(err, errLost) || r.life.isStopped() {
			return
		}
		slog.Warn("cannot record the end of a task", "task", r.id, "error", err)
		time.Sleep(retryEvery)
	}
}

func (r *run) conclude(c *Change, failure error) {
	if why, ok := errors.AsType[interruption](failure); ok {
		c.interrupt(string(why))
		return
	}
	state := Failed
	switch {
	case failure == nil:
		c.end(Completed, nil)
		return
	case errors.Is(failure, errCancelled):
		c.end(Cancelled, nil)
		return
	case errors.Is(failure, errDeadline):
		state = TimedOut
	case fault.Is(failure, fault.Interrupted) && !c.Task.ReadOnly:
		state = Unknown
	}
	message := scrub.Clip(r.secrets.Text(fmt.Sprint(failure)), 2000)
	c.end(state, &fault.Error{Code: fault.From(failure).Code, Message: message})
}
