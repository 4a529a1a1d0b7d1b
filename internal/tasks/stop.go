package tasks

import (
	"context"
	"errors"
)

// Cancel stops a task, and returns once it has ended or ctx has.
func (l *Lifecycle) Cancel(ctx context.Context, task *Task, audit Entry) (*Task, error) {
	task, err := l.update(ctx, task, func(c *Change) error {
		c.Audit = []Entry{audit}
		switch t := c.Task; {
		case !t.State.Live() || t.Cancelling:
			return errNoChange
		case t.Holder == "":
			c.end(Cancelled, nil)
		default:
			// Only its worker can say that the processes are gone.
			t.Cancelling, c.Signal = true, true
			c.withdrawAll()
			c.settle()
		}
		return nil
	})
	if err != nil {
		// A full disk must not keep alive the process that is filling it.
		l.each(func(r *run) {
			if r.id == task.ID {
				r.stop(errCancelled)
			}
		})
		return nil, err
	}
	if ended, err := l.await(ctx, News(task.ID), task.ID, func(t *Task) bool { return !t.State.Live() }); err == nil {
		return ended, nil
	}
	return task, nil
}

// Recover picks up after processes that are gone: it interrupts the tasks whose
// holder is not alive, and watches the clock for every pending approval.
func (l *Lifecycle) Recover(ctx context.Context, why string, alive func(holder string) bool) error {
	var failures []error
	judged := map[string]bool{}
	isAlive := func(holder string) bool {
		if !judged[holder] {
			judged[holder] = alive(holder)
		}
		return judged[holder]
	}
	for _, state := range []State{Running, AwaitingApproval} {
		found, err := l.store.Tasks(ctx, Query{Live: true, State: state})
		failures = append(failures, err)
		for _, task := range found {
			if holder, attempt := task.Holder, task.Attempt; holder != "" && !l.isRunning(task) && !isAlive(holder) {
				task, err = l.update(ctx, task, func(c *Change) error {
					if c.Task.Holder != holder || c.Task.Attempt != attempt {
						return errNoChange
					}
					c.interrupt(why)
					return nil
				})
				failures = append(failures, err)
			}
			l.timeApprovals(task)
		}
	}
	return errors.Join(failures...)
}

// Interrupt cuts off every task that this process is running.
func (l *Lifecycle) Interrupt(why string) {
	l.each(func(r *run) { r.stop(interruption(why)) })
}

// Close takes no more tasks, lets those that are running go on until ctx ends,
// and interrupts the rest. It returns when their processes are gone.
func (l *Lifecycle) Close(ctx context.Context) {
	l.mu.Lock()
	l.closing = true
	l.mu.Unlock()
	const why = "Errandry was stopped while this ran"
	l.each(func(r *run) {
		if r.resumable.Load() { // nothing is gained by waiting for it
			r.stop(interruption(why))
		}
	})
	defer context.AfterFunc(ctx, func() {
		l.halt()
		l.Interrupt(why)
	})()
	l.running.Wait()
	l.halt()
}

// CloseIfIdle is Close for when no task is running, and otherwise does nothing.
func (l *Lifecycle) CloseIfIdle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closing = l.closing || len(l.runs) == 0
	return l.closing
}

// Running counts the tasks that this process is starting or running.
func (l *Lifecycle) Running() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.runs)
}

func (l *Lifecycle) halt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	for _, timer := range l.timers {
		timer.Stop()
	}
}

func (l *Lifecycle) isStopped() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stopped
}

func (l *Lifecycle) isRunning(task *Task) (running bool) {
	l.each(func(r *run) { running = running || r.id == task.ID && task.Holder == l.holder })
	return running
}

func (l *Lifecycle) enter(r *run) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closing {
		l.runs[r] = struct{}{}
		l.running.Add(1)
	}
	return !l.closing
}

func (l *Lifecycle) leave(r *run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.runs, r)
	l.running.Done()
}

func (l *Lifecycle) each(visit func(*run)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for r := range l.runs {
		visit(r)
	}
}
