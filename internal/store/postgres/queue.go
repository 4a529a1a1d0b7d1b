package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"errandry/internal/store"
	"errandry/internal/tasks"
)

const (
	fetchCooldown = time.Millisecond
	// River merges notifications that come close together, and a poll finds the
	// job that such a one was for.
	fetchPoll = 500 * time.Millisecond
)

// delivery is a River job. It holds only an id: the task is the truth.
type delivery struct {
	Task string `json:"task"`
}

func (delivery) Kind() string { return "errandry_task" }

// queueOf names the River queue of a route, in the few characters that River allows.
func queueOf(route store.Route) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", route))
	return "q" + hex.EncodeToString(sum[:10])
}

func deliveries(deliver []*tasks.Task) []river.InsertManyParams {
	jobs := make([]river.InsertManyParams, len(deliver))
	for i, task := range deliver {
		// One attempt is enough, since the sweep delivers whatever is still queued.
		jobs[i] = river.InsertManyParams{Args: delivery{task.ID}, InsertOpts: &river.InsertOpts{Queue: queueOf(store.RouteOf(task)), MaxAttempts: 1}}
	}
	return jobs
}

// Work implements store.Queue. A worker with no routes only sweeps.
func (s *Store) Work(ctx context.Context, worker store.Worker) error {
	s.jobs.Go(func() { s.sweep(ctx, worker) })
	if worker.Routes == nil {
		return nil
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[delivery]) error { return worker.Run(job.Args.Task) }))
	client, err := river.NewClient(riverpgxv5.New(s.pool), &river.Config{
		ID: worker.Holder(), Workers: workers, Logger: riverLog(),
		// River will not start without a queue; the real ones are added as they are offered.
		Queues:        map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 1, FetchPollInterval: time.Hour}},
		FetchCooldown: fetchCooldown, FetchPollInterval: fetchPoll, JobTimeout: -1,
		CompletedJobRetentionPeriod: time.Minute, DiscardedJobRetentionPeriod: time.Hour,
	})
	if err != nil {
		return err
	}
	l := &lease{Store: s, worker: worker, client: client, queues: map[string]bool{}}
	if err := l.renew(ctx); err != nil {
		return err
	}
	if err := client.Start(s.background); err != nil {
		return err
	}
	s.jobs.Go(func() { l.keep(ctx) })
	return nil
}

// offer has River fetch from exactly the queues of the worker's routes, and
// returns their names.
func (l *lease) offer(ctx context.Context) []string {
	wanted := map[string]bool{}
	names := []string{}
	for _, route := range l.worker.Routes(ctx) {
		name := queueOf(route)
		if !l.queues[name] {
			if err := l.client.Queues().Add(name, river.QueueConfig{MaxWorkers: l.worker.Slots(route.Controller)}); err != nil {
				slog.Warn("cannot take work yet", "route", route, "error", err)
				continue
			}
		}
		l.queues[name], wanted[name], names = true, true, append(names, name)
	}
	for name := range l.queues {
		if !wanted[name] {
			delete(l.queues, name)
			go l.client.Queues().Remove(l.background, name) //nolint:errcheck // it waits for the queue's running tasks
		}
	}
	return names
}

// redeliver makes up for deliveries that were lost with a worker, or came to
// nothing. A job can also be running in name only, under a live worker that
// never got the answer to its fetch: a task is claimed at once, or not at all.
func (s *Store) redeliver(ctx context.Context) error {
	_, abandoned := s.pool.Exec(ctx, `UPDATE river_job SET state = 'discarded', finalized_at = now()
		WHERE state = 'running' AND attempted_at < now() - $1::interval
		AND NOT attempted_by && ARRAY(SELECT holder FROM leases WHERE renewed > now() - $1::interval)`, leaseLife)
	rows, _ := s.pool.Query(ctx, `SELECT convert_from(doc, 'UTF8')::json FROM tasks WHERE attention = 1 AND state = 'queued'
		AND NOT EXISTS (SELECT FROM river_job WHERE args->>'task' = tasks.id
			AND (state = 'available' OR state = 'running' AND attempted_at > now() - $1::interval))
		AND NOT EXISTS (SELECT FROM tasks held WHERE held.turn = 2 AND held.lock_key = tasks.lock_key)
		ORDER BY seq LIMIT 1000`, sweepEvery)
	stranded, err := pgx.CollectRows(rows, pgx.RowTo[*tasks.Task])
	if err == nil && len(stranded) > 0 {
		_, err = s.inserter.InsertMany(ctx, deliveries(stranded))
	}
	return errors.Join(abandoned, err)
}
