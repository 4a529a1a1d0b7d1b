package hooks

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"errandry/adapters"
	"errandry/internal/service"
	"errandry/internal/tasks"
	"errandry/registry"
)

const (
	// longestChain stops hooks that keep causing each other's events.
	longestChain = 4
	// longestQueue bounds the events that wait for one hook. The oldest go first.
	longestQueue = 100_000
	// clockSlack allows for file times coming from a coarser clock than ours.
	clockSlack = 20 * time.Millisecond
)

// place is the hooks of one workspace.
type place struct {
	svc     *service.Service
	name    string
	watcher *watcher
	queues  map[string]*queue // by hook
}

// queue lets one hook have one run at a time.
type queue struct {
	waiting []event
	run     *run
}

// run is a hook's task, from its dispatch until all that it changed has been seen.
type run struct {
	*tasks.Task
	cause event
	seen  time.Time // when it was heard to have ended
}

// mayHaveWritten reports whether a change at that time could be the run's own.
func (r *run) mayHaveWritten(at time.Time) bool {
	return r != nil && !r.ReadOnly && (r.Ended.IsZero() || !at.After(r.Ended))
}

func (p *place) scope(ctx context.Context) *adapters.Scope {
	scope, err := p.svc.Scope(ctx, service.LocalPerson, p.name, nil)
	if err != nil {
		return nil // the workspace was removed, or the daemon is stopping
	}
	return scope
}

func (p *place) unwatch() {
	if p.watcher != nil {
		p.watcher.stop()
		p.watcher = nil
		p.release(time.Now())
	}
}

// handle takes what the watcher saw.
func (p *place) handle(ctx context.Context, seen burst) {
	scope := p.scope(ctx)
	if scope == nil {
		return
	}
	for i := range seen.events {
		e := &seen.events[i]
		for _, q := range p.queues {
			if q.run.mayHaveWritten(e.at) {
				e.depth = max(e.depth, q.run.cause.depth+1)
			}
		}
	}
	p.offer(scope, seen.events...)
	for _, hook := range scope.Snapshot.Hooks {
		if seen.err != nil && watched(hook.When) && scope.Snapshot.Armed(hook) {
			p.note(ctx, scope, hook, seen.err)
		}
	}
	p.release(seen.upTo)
	p.dispatch(ctx, scope)
}

// offer queues events for the hooks that they fire. An untrusted hook's globs
// are not even tried, since some take for ever.
func (p *place) offer(scope *adapters.Scope, events ...event) {
	for _, hook := range scope.Snapshot.Hooks {
		if !slices.ContainsFunc(events, func(e event) bool { return e.Type == hook.When }) || !scope.Snapshot.Armed(hook) {
			continue
		}
		if p.queues[hook.Name] == nil {
			p.queues[hook.Name] = &queue{}
		}
		q := p.queues[hook.Name]
		for _, e := range events {
			if own, fires := narrow(hook, e); fires {
				q.waiting = append(q.waiting[max(len(q.waiting)+1-longestQueue, 0):], own)
			}
		}
	}
}

// ended notes the end of a hook's task. Its last writes may still be on their
// way, so where files are watched the run is held until the watcher has caught up.
func (p *place) ended(task *tasks.Task) {
	q := p.queues[task.Hook]
	if q == nil || q.run == nil || q.run.ID != task.ID {
		return
	}
	q.run.Task, q.run.seen = task, time.Now()
	if p.watcher == nil || task.ReadOnly || !watched(q.run.cause.Type) {
		q.run = nil
		return
	}
	p.watcher.nudge()
}

// release lets go of the runs that had ended by a time, and drops what each
// wrote to the very files that it ran for.
func (p *place) release(upTo time.Time) {
	for _, q := range p.queues {
		r := q.run
		if r == nil || r.seen.IsZero() || r.seen.After(upTo) {
			continue
		}
		q.waiting = slices.DeleteFunc(q.waiting, func(e event) bool {
			during := !r.Started.IsZero() && r.mayHaveWritten(e.at) && e.at.After(r.Started.Add(-clockSlack))
			return during && aboutFiles(e.Type) && slices.Contains(r.cause.Files, e.Files[0])
		})
		q.run = nil
	}
}

// dispatch starts a run for each hook that is free and has events waiting.
func (p *place) dispatch(ctx context.Context, scope *adapters.Scope) {
	for name, q := range p.queues {
		if q.run != nil || len(q.waiting) == 0 {
			continue
		}
		hook := scope.Snapshot.Hook(name)
		if hook == nil || !scope.Snapshot.Armed(hook) {
			delete(p.queues, name)
			continue
		}
		for q.run == nil && len(q.waiting) > 0 {
			if cause := q.next(); cause.Type == hook.When { // the hook may have been edited since
				var err error
				q.run, err = p.fire(ctx, scope, hook, cause)
				p.note(ctx, scope, hook, err)
			}
		}
	}
}

// next takes the oldest event, with the other changed files folded into it.
func (q *queue) next() event {
	next, taken := q.waiting[0], 1
	for ; aboutFiles(next.Type) && taken < len(q.waiting) && q.waiting[taken].Type == next.Type && len(next.Files) < listedFiles; taken++ {
		if more := q.waiting[taken]; !slices.Contains(next.Files, more.Files[0]) {
			next.Files = append(next.Files, more.Files[0])
		}
		next.depth = min(next.depth, q.waiting[taken].depth)
	}
	q.waiting = q.waiting[taken:]
	return next
}

func (p *place) fire(ctx context.Context, scope *adapters.Scope, hook *registry.Hook, cause event) (*run, error) {
	if cause.depth >= longestChain {
		return nil, fmt.Errorf("its events kept coming while hooks were running, %d times in a row, which looks like a loop; narrow its patterns, or make it readonly", longestChain)
	}
	session, err := p.svc.Open(ctx, service.Local(channel, p.name))
	if err != nil {
		return nil, err
	}
	defer session.Close()
	var submission tasks.Submission
	submission.Request = request(scope.Snapshot, hook, cause)
	submission.Caller = adapters.Caller{Client: hook.ID(), Connection: session.Connection, Thread: cause.SessionID}
	task, err := session.Submit(ctx, p.name, submission)
	if err != nil {
		return nil, err
	}
	return &run{Task: task, cause: cause}, nil
}

func (p *place) note(ctx context.Context, scope *adapters.Scope, hook *registry.Hook, failure error) {
	if err := service.NoteFiring(ctx, scope, hook, failure); err != nil && ctx.Err() == nil {
		slog.Warn("cannot record how a hook fired", "hook", hook.Name, "failure", failure, "error", err)
	}
}
