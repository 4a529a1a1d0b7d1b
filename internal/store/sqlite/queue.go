package sqlite

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"errandry/internal/store"
	"errandry/internal/tasks"
)

// retryAfter is the pause before a task is delivered again when the store failed.
const retryAfter = time.Second

// queue delivers tasks in order, with a lane for each controller so that a
// day-long monitor never takes a script's turn.
type queue struct {
	mu     sync.Mutex
	worker *store.Worker // nil while nobody takes deliveries
	lanes  map[string]*lane
}

type lane struct {
	waiting []*tasks.Task
	busy    int
}

// Work starts delivering to the worker, until ctx ends. Whatever was running
// when the last process ended has been cut off, since only one uses the file.
func (s *Store) Work(ctx context.Context, worker store.Worker) error {
	s.mu.Lock()
	s.worker, s.lanes = &worker, map[string]*lane{}
	s.mu.Unlock()
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.worker = nil
	})
	queued, err := s.Tasks(ctx, tasks.Query{State: tasks.Queued})
	if err != nil {
		return err
	}
	if err := worker.Recover(ctx, "Errandry crashed or was killed while this ran", func(string) bool { return false }); err != nil {
		return err
	}
	slices.Reverse(queued)
	s.push(queued...)
	return nil
}

// Obstacle implements store.Queue. The one worker takes everything.
func (s *Store) Obstacle(context.Context, *tasks.Task) string { return "" }

func (q *queue) push(delivered ...*tasks.Task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.worker == nil {
		return
	}
	for _, task := range delivered {
		l := q.lanes[task.Controller]
		if l == nil {
			l = &lane{}
			q.lanes[task.Controller] = l
		}
		// Only what delivery needs: a long line must not keep its inputs in memory.
		l.waiting = append(l.waiting, &tasks.Task{ID: task.ID, Controller: task.Controller})
		if l.busy < q.worker.Slots(task.Controller) {
			l.busy++
			go q.drain(l)
		}
	}
}

// drain is one slot of a lane. It runs tasks until none is waiting.
func (q *queue) drain(l *lane) {
	for {
		q.mu.Lock()
		worker := q.worker
		if worker == nil || len(l.waiting) == 0 {
			l.busy--
			q.mu.Unlock()
			return
		}
		task := l.waiting[0]
		l.waiting = l.waiting[1:]
		q.mu.Unlock()

		if err := worker.Run(task.ID); err != nil {
			slog.Warn("cannot start a task yet", "task", task.ID, "error", err)
			time.AfterFunc(retryAfter, func() { q.push(task) })
		}
	}
}
