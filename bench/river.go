package main

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"errandry/internal/testbed"
)

type noop struct{}

func (noop) Kind() string { return "noop" }

// bareRiver is River by itself, in this process, tuned for latency.
type bareRiver struct {
	insert  func()
	started chan time.Time
}

func riverOnSQLite(b *bench, path string) bareRiver {
	db := check(sql.Open("sqlite", path+syncedSQLite))
	db.SetMaxOpenConns(1) // as River's manual asks
	b.Cleanup(func() { _ = db.Close() })
	return startRiver(b, riversqlite.New(db))
}

func riverOnPostgres(b *bench, address string) bareRiver {
	pool := check(pgxpool.New(context.Background(), address+"&search_path=bare&pool_max_conns=8&enable_seqscan=off&jit=off"))
	b.Cleanup(pool.Close)
	check(pool.Exec(context.Background(), `CREATE SCHEMA bare`))
	return startRiver(b, riverpgxv5.New(pool))
}

func startRiver[Tx any](b *bench, driver riverdriver.Driver[Tx]) bareRiver {
	ctx, quiet := context.Background(), slog.New(slog.DiscardHandler)
	check(check(rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})).Migrate(ctx, rivermigrate.DirectionUp, nil))
	started, workers := make(chan time.Time, 1<<16), river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[noop]) error {
		started <- time.Now()
		return nil
	}))
	client := check(river.NewClient(driver, &river.Config{
		Workers: workers, Logger: quiet, FetchCooldown: time.Millisecond,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 64}},
	}))
	testbed.Must(b, client.Start(ctx))
	b.Cleanup(func() { _ = client.Stop(ctx) })
	return bareRiver{func() { check(client.Insert(ctx, noop{}, nil)) }, started}
}

// throughput has 64 producers insert jobs without waiting for them, and returns
// how many are worked in a second.
func (r bareRiver) throughput(jobs int) float64 {
	return float64(jobs) * 1000 / timed(func() {
		rate(jobs, 64, r.insert)
		for range jobs {
			<-r.started
		}
	})
}

// latency returns the milliseconds from one insert to its job's start.
func (r bareRiver) latency() float64 {
	start := time.Now()
	r.insert()
	return milliseconds((<-r.started).Sub(start))
}
