package store

import (
	"context"

	"errandry/internal/tasks"
)

// Queue is the delivery half of a store.
type Queue interface {
	// Work recovers the tasks of processes that are gone, and starts delivering
	// to the worker until ctx ends. A task may be delivered more than once.
	Work(ctx context.Context, worker Worker) error
	// Obstacle says why nobody can take a queued task, if nobody can.
	Obstacle(ctx context.Context, task *tasks.Task) string
}

// Worker is who a Queue delivers to.
type Worker struct {
	*tasks.Lifecycle
	// Slots says how many tasks of a controller may run here at once.
	Slots func(controller string) int
	// Routes lists what can run here now. It is nil on a server that runs nothing.
	Routes func(context.Context) []Route
}

// Route is a kind of work that a worker either can or cannot take.
type Route struct {
	Workspace, Controller string
	Need, Worker          string // at most one of the two
}

// RouteOf returns the route that a task travels.
func RouteOf(task *tasks.Task) Route {
	if task.OnlyOn != "" {
		return Route{Workspace: task.Workspace, Controller: task.Controller, Worker: task.OnlyOn}
	}
	return Route{Workspace: task.Workspace, Controller: task.Controller, Need: task.Need}
}
