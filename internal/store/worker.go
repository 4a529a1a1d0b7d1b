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
}

// Worker is who a Queue delivers to.
type Worker struct {
	*tasks.Lifecycle
	// Slots says how many tasks of a controller may run here at once.
	Slots func(controller string) int
}
