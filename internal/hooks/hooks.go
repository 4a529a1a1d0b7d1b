// Package hooks dispatches tasks when something happens: in a workspace's
// files, in its git history, or to another task. It is a surface like any
// other, so a hook's run is an ordinary task under the ordinary consent rules.
package hooks

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"errandry/adapters"
	"errandry/internal/service"
	"errandry/internal/tasks"
	"errandry/registry"
)

// channel is how hooks appear as a caller.
const channel = "hook"

// engine does all of its work on one goroutine, which others post to.
type engine struct {
	svc    *service.Service
	places map[string]*place // by workspace
	needed atomic.Bool       // an armed hook watches a folder

	mu       sync.Mutex
	posted   []func(context.Context)
	wake     chan struct{}
	watchers sync.WaitGroup
}

// Start serves the hooks of every workspace until stop is called. A team's
// processes serve none: each would fire the same hook, and for nobody in particular.
func Start(svc *service.Service) (stop func()) {
	if svc.Machine != "" {
		return func() {}
	}
	e := &engine{svc: svc, places: map[string]*place{}, wake: make(chan struct{}, 1)}
	svc.Observe(func(task *tasks.Task, event tasks.Event) {
		if taskEvents[event.Kind] != "" {
			e.post(func(ctx context.Context) { e.observe(ctx, task, event) })
		}
	})
	svc.StayWhile(e.needed.Load)
	ctx, cancel := context.WithCancel(context.Background())
	var loop sync.WaitGroup
	loop.Go(func() { e.run(ctx) })
	return func() {
		cancel()
		loop.Wait()
		e.watchers.Wait()
	}
}

func (e *engine) post(work func(context.Context)) {
	e.mu.Lock()
	e.posted = append(e.posted, work)
	e.mu.Unlock()
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

func (e *engine) run(ctx context.Context) {
	changes, stop := e.svc.WatchRegistry()
	defer stop()
	e.align(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-changes:
			e.align(ctx)
		case <-e.wake:
			e.mu.Lock()
			posted := e.posted
			e.posted = nil
			e.mu.Unlock()
			for _, work := range posted {
				work(ctx)
			}
		}
	}
}

func (e *engine) place(name string) *place {
	if e.places[name] == nil {
		e.places[name] = &place{svc: e.svc, name: name, queues: map[string]*queue{}}
	}
	return e.places[name]
}

// interest is what a workspace's hooks need watched.
type interest struct {
	dir        string
	files, git bool
}

// align starts and stops watchers to suit the hooks. It watches for untrusted
// ones too, which runs nothing of theirs, so that trust takes effect at once.
func (e *engine) align(ctx context.Context) {
	workspaces, err := e.svc.Workspaces(ctx)
	if err != nil {
		slog.Warn("cannot list the workspaces for their hooks", "error", err)
		return
	}
	for name, p := range e.places {
		if !slices.ContainsFunc(workspaces, func(w adapters.Workspace) bool { return w.Name == name }) {
			p.unwatch()
			delete(e.places, name)
		}
	}
	needed := false
	for _, workspace := range workspaces {
		p := e.place(workspace.Name)
		scope := p.scope(ctx)
		if scope == nil {
			continue
		}
		var want interest
		for _, hook := range scope.Snapshot.Hooks {
			if hook.Enabled && watched(hook.When) {
				want = interest{workspace.Dir, want.files || aboutFiles(hook.When), want.git || !aboutFiles(hook.When)}
				needed = needed || scope.Snapshot.Armed(hook)
			}
		}
		if p.watcher != nil && p.watcher.interest == want {
			continue
		}
		if p.unwatch(); want.dir != "" {
			e.watch(ctx, p, scope, want)
		}
	}
	e.needed.Store(needed)
}

func (e *engine) watch(ctx context.Context, p *place, scope *adapters.Scope, want interest) {
	ctx, stop := context.WithCancel(ctx)
	w := &watcher{
		interest: want, env: scope.Env, home: scope.Home, stop: stop, nudges: make(chan struct{}, 1),
		report: func(seen burst) { e.post(func(ctx context.Context) { p.handle(ctx, seen) }) },
	}
	p.watcher = w
	e.watchers.Go(func() { w.run(ctx) })
}

// taskEvents maps the kinds of a task's events to what hooks call them.
var taskEvents = map[string]string{
	tasks.EventEnded: registry.TaskEnded, tasks.EventApproval: registry.ApprovalRequested, registry.Alert: registry.Alert,
	registry.ThreadCreated: registry.ThreadCreated, registry.ThreadCompleted: registry.ThreadCompleted,
	registry.AgentStarted: registry.AgentStarted, registry.AgentCompleted: registry.AgentCompleted,
}

func (e *engine) observe(ctx context.Context, task *tasks.Task, raised tasks.Event) {
	p := e.place(task.Workspace)
	scope := p.scope(ctx)
	if scope == nil || len(scope.Snapshot.Hooks) == 0 && task.Hook == "" {
		return
	}
	if raised.Kind == tasks.EventEnded && task.Hook != "" {
		p.ended(task)
	}
	// What a hook did about one task's event is not news for another: two such
	// hooks would feed each other for ever.
	if own := scope.Snapshot.Hook(task.Hook); task.Hook == "" || own != nil && watched(own.When) {
		p.offer(scope, taskEvent(task, raised))
	}
	p.dispatch(ctx, scope)
}
