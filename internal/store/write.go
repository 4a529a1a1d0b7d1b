package store

import (
	"context"
	"errors"
	"slices"

	"errandry/internal/tasks"
)

// write is one caller's part of a transaction. All of a transaction's first steps
// run before any second step, so that together they cost one round trip.
//
// A step returns a refusal only if the write has changed nothing. Any other error
// fails the whole transaction.
type write struct {
	steps  [2]func(*batch) error // the first may be nil
	topics []string
	done   chan error
}

// batch is a transaction that several writes share, and so one sync of the disk.
type batch struct {
	Tx
	deliver []*tasks.Task
	latest  map[string]*tasks.Task // the tasks that it changes; nil for one removed
}

func refused(err error) bool {
	return errors.Is(err, tasks.ErrStale) || errors.Is(err, tasks.ErrDuplicate) || errors.Is(err, tasks.ErrLocked)
}

// do runs apply in the next transaction.
func (db *DB) do(ctx context.Context, topics []string, apply func(*batch) error) error {
	return db.submit(ctx, &write{steps: [2]func(*batch) error{1: apply}, topics: topics})
}

func (db *DB) submit(ctx context.Context, w *write) error {
	w.done = make(chan error, 1)
	return exchange(ctx, db, db.writes, w, w.done)
}

// commitAll commits a group of writes together.
func (db *DB) commitAll(writes []*write) {
	refusals, err := db.transact(writes)
	for i, w := range writes {
		if err != nil {
			w.done <- unavailable(err)
		} else {
			w.done <- refusals[i]
		}
	}
}

func (db *DB) transact(writes []*write) (refusals []error, err error) {
	tx, err := db.dialect.Begin(context.Background())
	if err != nil {
		return nil, err
	}
	defer tx.Rollback()
	b := &batch{Tx: tx, latest: map[string]*tasks.Task{}}
	if refusals, err = b.apply(writes...); err != nil {
		return nil, err
	}
	var topics []string
	for i, w := range writes {
		if refusals[i] == nil {
			topics = append(topics, w.topics...)
		}
	}
	slices.Sort(topics)
	topics = slices.Compact(topics)
	return refusals, tx.Commit(b.deliver, topics, func() {
		db.recent.put(b.latest)
		db.Fire(topics...)
	})
}

func (b *batch) apply(writes ...*write) (refusals []error, err error) {
	refusals = make([]error, len(writes))
	for step := range 2 {
		for i, w := range writes {
			if w.steps[step] != nil && refusals[i] == nil {
				if refusals[i] = w.steps[step](b); refusals[i] != nil && !refused(refusals[i]) {
					return nil, refusals[i]
				}
			}
		}
		if step == 0 {
			if err := b.Flush(); err != nil {
				return nil, err
			}
		}
	}
	return refusals, nil
}
