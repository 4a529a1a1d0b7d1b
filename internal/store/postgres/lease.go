package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"errandry/internal/store"
	"errandry/internal/tasks"
)

// A worker gives up before anyone else may give up on it, so its processes are
// gone by the time its tasks are declared interrupted.
const (
	renewEvery = 2 * time.Second
	giveUp     = 12 * time.Second
	leaseLife  = 16 * time.Second
	sweepEvery = 3 * time.Second
)

// lease is a worker's standing claim to be alive. It covers all of its tasks.
type lease struct {
	*Store
	worker store.Worker
	client *river.Client[pgx.Tx]
	queues map[string]bool
	lapse  *time.Timer
}

// renew also says what the worker offers, which is nothing once working has ended.
func (l *lease) renew(working context.Context) error {
	ctx, cancel := context.WithTimeout(l.background, 2*renewEvery)
	defer cancel()
	queues := []string{}
	if working.Err() == nil {
		queues = l.offer(ctx)
	}
	asked := time.Now()
	_, err := l.pool.Exec(ctx, `INSERT INTO leases VALUES ($1, $2, now())
		ON CONFLICT (holder) DO UPDATE SET queues = excluded.queues, renewed = excluded.renewed`, l.worker.Holder(), queues)
	if err != nil {
		return err
	}
	if l.lapse == nil {
		l.lapse = time.AfterFunc(giveUp, func() {
			slog.Error("the lease has lapsed, so every running task is being killed")
			l.worker.Interrupt("its worker lost contact with the database")
		})
	}
	l.lapse.Reset(giveUp - time.Since(asked))
	return nil
}

// keep renews the lease until the store closes, so that it also covers a drain.
func (l *lease) keep(working context.Context) {
	for draining := working.Done(); ; {
		select {
		case <-time.After(renewEvery):
		case <-draining:
			draining = nil
			go l.client.Stop(l.background) //nolint:errcheck // it stops fetching at once, and is waited for below
		case <-l.background.Done():
			l.lapse.Stop()
			ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
			defer cancel()
			_ = l.client.StopAndCancel(ctx)
			_, _ = l.pool.Exec(ctx, `DELETE FROM leases WHERE holder = $1`, l.worker.Holder()) // or it lapses
			return
		}
		if err := l.renew(working); err != nil && l.background.Err() == nil {
			slog.Warn("cannot renew the lease", "error", err)
		}
	}
}

// sweep has every process look after the tasks of those that are gone.
func (s *Store) sweep(ctx context.Context, worker store.Worker) {
	for {
		err := worker.Recover(ctx, "its worker was lost", func(holder string) bool {
			// This process knows its own runs better than its lease does: one that
			// the lifecycle asks about was claimed by a commit whose answer was lost.
			alive := holder != worker.Holder()
			if alive {
				// Doubt counts as alive.
				_ = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM leases WHERE holder = $1 AND renewed > now() - $2::interval)`, holder, leaseLife).Scan(&alive)
			}
			return alive
		})
		_, forgotten := s.pool.Exec(ctx, `DELETE FROM leases WHERE renewed < now() - interval '1 day'`)
		if err = errors.Join(err, forgotten, s.redeliver(ctx)); err != nil && ctx.Err() == nil {
			slog.Warn("cannot sweep for lost work", "error", err)
		}
		select {
		case <-time.After(sweepEvery):
		case <-ctx.Done():
			return
		}
	}
}

// offers is the queues that live workers take from, as last read.
type offers struct {
	mu     sync.Mutex
	queues []string
	read   time.Time
}

// Obstacle implements store.Queue.
func (s *Store) Obstacle(ctx context.Context, task *tasks.Task) string {
	route := store.RouteOf(task)
	o := &s.offers
	o.mu.Lock()
	defer o.mu.Unlock()
	offered := func() bool { return slices.Contains(o.queues, queueOf(route)) }
	if age := time.Since(o.read); age > renewEvery || !offered() && age > 100*time.Millisecond {
		if s.pool.QueryRow(ctx, `SELECT ARRAY(SELECT DISTINCT unnest(queues) FROM leases WHERE renewed > now() - $1::interval)`, leaseLife).Scan(&o.queues) != nil {
			return ""
		}
		o.read = time.Now()
	}
	switch {
	case offered():
		return ""
	case route.Worker != "":
		return fmt.Sprintf("no worker can take it: its session is on the worker %s, which is not running", route.Worker)
	case route.Need != "":
		return fmt.Sprintf("no worker can take it: none offers %s in the workspace %s; start one with `errandry worker`", route.Need, route.Workspace)
	}
	return fmt.Sprintf("no worker can take it: none has the workspace %s; start one with `errandry worker`", route.Workspace)
}
