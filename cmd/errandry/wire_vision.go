package main

import (
	"context"

	"errandry/adapters"
	cameras "errandry/adapters/vision"
	"errandry/controllers/vision"
	"errandry/internal/notify"
	"errandry/internal/service"
	"errandry/internal/tasks"
)

func init() { features = append(features, wireVision, wireNotifications) }

func wireVision(p *parts) {
	p.adapters = append(p.adapters, cameras.New())
	p.controllers = append(p.controllers, vision.Controller{})
}

func wireNotifications(p *parts) {
	p.attach = append(p.attach, func(svc *service.Service) (stop func()) {
		notifier := notify.New()
		svc.Observe(func(task *tasks.Task, event tasks.Event) {
			notifier.Observe(task.Label, event.Event, func(ctx context.Context) (*adapters.Scope, error) { return svc.ScopeOf(ctx, task) })
		})
		return notifier.Close
	})
}
