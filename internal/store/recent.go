package store

import (
	"sync"

	"errandry/internal/tasks"
)

const (
	recentTasks = 256 // in each of two generations
	recentSize  = 8 << 10
)

// recent holds the tasks that were committed last, since a task is read several
// times just after each change. It is only right where this process is the one
// writer; elsewhere it is nil, and holds nothing.
type recent struct {
	mu           sync.Mutex
	newer, older map[string]*tasks.Task
}

func (r *recent) get(id string) *tasks.Task {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if task, ok := r.newer[id]; ok {
		return task
	}
	return r.older[id]
}

// put records the latest revisions by id, where nil means to read the database.
func (r *recent) put(latest map[string]*tasks.Task) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, task := range latest {
		if r.newer == nil || len(r.newer) >= recentTasks {
			r.newer, r.older = map[string]*tasks.Task{}, r.newer
		}
		if task != nil && (task.Order == nil || len(task.Order.Input)+len(task.Order.Instruction)+len(task.Order.Caller.Messages) > recentSize) {
			task = nil
		}
		r.newer[id] = task
	}
}
