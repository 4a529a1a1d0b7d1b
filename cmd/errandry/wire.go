package main

import (
	"context"

	"errandry/adapters"
	"errandry/adapters/acp"
	"errandry/adapters/agent"
	"errandry/adapters/builtin"
	"errandry/adapters/codex"
	"errandry/adapters/script"
	"errandry/adapters/search"
	"errandry/adapters/upstream"
	cameras "errandry/adapters/vision"
	"errandry/controllers"
	"errandry/controllers/actions"
	"errandry/controllers/coding"
	"errandry/controllers/vision"
	"errandry/internal/hooks"
	"errandry/internal/notify"
	"errandry/internal/service"
	"errandry/internal/tasks"
	"errandry/internal/web"
)

// parts is the concrete adapters and controllers.
type parts struct {
	adapters    []adapters.Adapter
	controllers controllers.Registry
}

// newParts starts nothing. An adapter calls toolsChanged when its tools have.
func newParts(toolsChanged func()) (p parts) {
	codexes, acpAgents := new(codex.Adapter), acp.Adapter{}
	upstreams := upstream.New(version, toolsChanged)

	// Of two built-in executors with one role, the earlier adapter's is preferred.
	p.adapters = []adapters.Adapter{
		script.New(),
		builtin.New(),
		codexes,
		acpAgents,
		agent.Review{},
		cameras.New(),
		search.New(upstreams),
		upstreams,
	}
	p.controllers = controllers.Registry{
		actions.New(map[string]actions.Refine{agent.ApplyChanges: coding.PlanReview, agent.DiscardChanges: coding.PlanReview}),
		coding.New(codexes, acpAgents),
		vision.Controller{},
	}
	return p
}

// wire makes a service with all that listens to it. Call detach before closing it.
func wire(options service.Options) (svc *service.Service, detach func()) {
	p := newParts(func() { svc.Changed() })
	options.Adapters, options.Controllers = p.adapters, p.controllers
	svc = service.New(options)

	notifier, page, stopHooks := notify.New(), web.NewLocal(svc), hooks.Start(svc)
	svc.Observe(func(task *tasks.Task, event tasks.Event) {
		notifier.Observe(task.Label, event.Event, func(ctx context.Context) (*adapters.Scope, error) { return svc.ScopeOf(ctx, task) })
	})
	return svc, func() {
		stopHooks()
		page.Close()
		notifier.Close()
	}
}
