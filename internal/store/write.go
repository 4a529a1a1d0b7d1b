package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"

	"errandry/internal/fault"
	"errandry/internal/plainjson"
	"errandry/internal/tasks"
)

const (
	batchLimit = 256
	chunkLimit = 256 << 10 // so that reading a page never loads much more than the page
)

// A task's turn at its lock.
const (
	waitingTurn = 1
	holdingTurn = 2
)

// write is one caller's part of a transaction.
type write struct {
	// apply returns a refusal only before it has changed anything. Any other
	// error fails the whole transaction.
	apply  func(*batch) error
	topics []string
	done   chan error
}

// batch is a transaction that several writes share, and so one sync of the disk.
type batch struct {
	Tx
	deliver []*tasks.Task
}

func refused(err error) bool {
	return errors.Is(err, tasks.ErrStale) || errors.Is(err, tasks.ErrDuplicate) || errors.Is(err, tasks.ErrLocked)
}

// do runs apply in the next transaction. Once the writer has taken it, do waits
// for the outcome whatever ctx does, so that a caller always knows what happened.
func (db *DB) do(ctx context.Context, topics []string, apply func(*batch) error) error {
	w := &write{apply: apply, topics: topics, done: make(chan error, 1)}
	select {
	case db.writes <- w:
		return <-w.done
	case <-db.closing:
		return fault.New(fault.Unavailable, "Errandry is stopping; try again")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// writer commits whatever is waiting, together. It never waits for more, so a
// lone write is as quick as it can be.
func (db *DB) writer() {
	defer close(db.closed)
	for {
		var writes []*write
		select {
		case w := <-db.writes:
			writes = append(writes, w)
		case <-db.closing:
			return
		}
		for more := true; more && len(writes) < batchLimit; {
			select {
			case w := <-db.writes:
				writes = append(writes, w)
			default:
				more = false
			}
		}
		refusals, err := db.transact(writes)
		for i, w := range writes {
			if err != nil {
				w.done <- unavailable(err)
			} else {
				w.done <- refusals[i]
			}
		}
	}
}

func (db *DB) transact(writes []*write) (refusals []error, err error) {
	tx, err := db.dialect.Begin(context.Background())
	if err != nil {
		return nil, err
	}
	defer tx.Rollback()
	b := &batch{Tx: tx}
	var topics []string
	for _, w := range writes {
		err := w.apply(b)
		if err == nil {
			topics = append(topics, w.topics...)
		} else if !refused(err) {
			return nil, err
		}
		refusals = append(refusals, err)
	}
	slices.Sort(topics)
	topics = slices.Compact(topics)
	if err := tx.Commit(b.deliver, topics); err != nil {
		return nil, err
	}
	db.Fire(topics...)
	return refusals, nil
}

// statement is SQL that is ready to run.
type statement struct {
	query string
	args  []any
}

// Commit makes a change durable, all of it or none.
func (db *DB) Commit(ctx context.Context, change *tasks.Change) error {
	apply, err := prepare(change)
	if err != nil {
		return err
	}
	return db.do(ctx, change.Topics(), apply)
}

// prepare encodes a change beforehand, so that the one writer does nothing but write.
func prepare(change *tasks.Change) (apply func(*batch) error, err error) {
	var failures []error
	encode := func(value any) []byte {
		doc, err := plainjson.Marshal(value)
		failures = append(failures, err)
		return doc
	}
	var save statement
	if change.Task != nil {
		save = taskStatement(change.Task, encode)
	}
	rest := otherStatements(change, encode)
	return func(b *batch) error {
		if change.Task != nil {
			if err := b.saveTask(change, save); err != nil {
				return err
			}
		}
		for _, s := range rest {
			if err := b.Defer(s.query, s.args...); err != nil {
				return err
			}
		}
		return nil
	}, errors.Join(failures...)
}

func taskStatement(t *tasks.Task, encode func(any) []byte) statement {
	args := []any{
		t.ID, t.Rev, string(t.State), flag(t.State.Live() || t.Attention() != ""), flag(t.Folded()),
		turn(t), orNull(t.Lock), orNull(t.RequestKey), encode(t),
	}
	if t.Rev > 1 {
		return statement{`UPDATE tasks SET rev = $2, state = $3, attention = $4, folded = $5, turn = $6,
			lock_key = $7, request_key = $8, doc = $9 WHERE id = $1 AND rev = $10`, append(args, t.Rev-1)}
	}
	return statement{`INSERT INTO tasks (id, rev, state, attention, folded, turn, lock_key, request_key, doc,
		workspace, person, controller, created, request)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) ON CONFLICT DO NOTHING`,
		append(args, t.Workspace, t.Person, t.Controller, t.Created.UnixMilli(), encode(t.Order))}
}

func turn(t *tasks.Task) int {
	switch {
	case t.Lock != "" && t.Holder != "":
		return holdingTurn
	case t.Lock != "" && t.State == tasks.Queued && !t.Parked:
		return waitingTurn
	}
	return 0
}

func (b *batch) saveTask(change *tasks.Change, save statement) error {
	t := change.Task
	if change.Claim && t.Lock != "" {
		if holder, err := b.first(t.Lock, holdingTurn); err != nil {
			return err
		} else if holder != nil {
			return tasks.ErrLocked
		}
	}
	switch changed, err := b.Exec(save.query, save.args...); {
	case err != nil:
		return err
	case changed == 0 && t.Rev == 1:
		return tasks.ErrDuplicate
	case changed == 0:
		return tasks.ErrStale
	}
	if change.Deliver {
		b.deliver = append(b.deliver, t)
	}
	if t.Lock == "" || turn(t) != 0 || t.Rev == 1 {
		return nil
	}
	// This task has left the line for its lock, so the next one gets a try.
	next, err := b.first(t.Lock, waitingTurn)
	if next != nil {
		b.deliver = append(b.deliver, next)
	}
	return err
}

// first returns the oldest task that has this turn at a lock, or nil.
func (b *batch) first(lock string, turn int) (*tasks.Task, error) {
	var doc []byte
	err := b.Scan(`SELECT doc FROM tasks WHERE turn > 0 AND lock_key = $1 AND turn = $2 ORDER BY seq LIMIT 1`, []any{lock, turn}, &doc)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	task := &tasks.Task{}
	return task, json.Unmarshal(doc, task)
}

func otherStatements(change *tasks.Change, encode func(any) []byte) []statement {
	var all []statement
	add := func(query string, args ...any) { all = append(all, statement{query, args}) }
	for _, event := range change.Events {
		add(`INSERT INTO events (task_id, workspace, person, loudness, doc) VALUES ($1, $2, $3, $4, $5)`,
			event.TaskID, change.Task.Workspace, change.Task.Person, flag(!event.Quiet)+flag(event.Urgent), encode(event))
	}
	for _, entry := range change.Audit {
		add(`INSERT INTO audit (at, doc) VALUES ($1, $2)`, entry.At.UnixMilli(), encode(entry))
	}
	for _, record := range change.Records {
		if record.Value == nil {
			add(`DELETE FROM records WHERE kind = $1 AND key = $2`, record.Kind, []byte(record.Key))
		} else {
			add(`INSERT INTO records (kind, key, value) VALUES ($1, $2, $3) ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value`,
				record.Kind, []byte(record.Key), encode(record.Value))
		}
	}
	for _, chunk := range change.Chunks {
		if chunk.Offset == 0 {
			add(`DELETE FROM chunks WHERE task_id = $1 AND stream = $2`, chunk.TaskID, chunk.Stream)
		}
		var expires any
		if !chunk.Expires.IsZero() {
			expires = chunk.Expires.UnixMilli()
		}
		upto := chunk.Offset
		for piece := range slices.Chunk(chunk.Data, chunkLimit) {
			upto += int64(len(piece))
			add(`INSERT INTO chunks (task_id, stream, upto, size, type, expires, data) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
				chunk.TaskID, chunk.Stream, upto, len(piece), chunk.Type, expires, piece)
		}
	}
	return all
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
