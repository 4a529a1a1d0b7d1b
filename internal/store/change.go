package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"

	"errandry/internal/plainjson"
	"errandry/internal/tasks"
)

// chunkLimit keeps a read of one page from loading much more than the page.
const chunkLimit = 256 << 10

// A task's turn at its lock.
const (
	waitingTurn = 1
	holdingTurn = 2
)

// statement is SQL that is ready to run.
type statement struct {
	query string
	args  []any
}

// Commit makes a change durable, all of it or none.
func (db *DB) Commit(ctx context.Context, change *tasks.Change) error {
	w, err := prepare(change)
	if err != nil {
		return err
	}
	return db.submit(ctx, w)
}

// prepare encodes a change beforehand, so that the one writer does nothing but write.
func prepare(change *tasks.Change) (*write, error) {
	var failures []error
	encode := func(value any) []byte {
		doc, err := plainjson.Marshal(value)
		failures = append(failures, err)
		return doc
	}
	w, rest := &write{topics: change.Topics()}, otherStatements(change, encode)
	var saved int64
	if change.Task != nil {
		save := taskStatement(change.Task, encode)
		w.steps[0] = func(b *batch) error {
			if err := b.mayClaim(change); err != nil {
				return err
			}
			return b.Count(&saved, save.query, save.args...)
		}
	}
	w.steps[1] = func(b *batch) (err error) {
		if change.Task != nil {
			err = b.afterSaving(change, saved > 0)
		}
		for i := 0; i < len(rest) && err == nil; i++ {
			err = b.Exec(rest[i].query, rest[i].args...)
		}
		return err
	}
	return w, errors.Join(failures...)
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

func (b *batch) mayClaim(change *tasks.Change) error {
	if !change.Claim || change.Task.Lock == "" {
		return nil
	}
	holder, err := b.first(change.Task.Lock, holdingTurn)
	if holder != nil {
		return tasks.ErrLocked
	}
	return err
}

func (b *batch) afterSaving(change *tasks.Change, saved bool) error {
	t := change.Task
	if !saved && t.Rev == 1 {
		return tasks.ErrDuplicate
	} else if !saved {
		return tasks.ErrStale
	}
	b.latest[t.ID] = t
	if change.Deliver {
		b.deliver = append(b.deliver, t)
	}
	left := change.Vacated
	if left == "" && turn(t) == 0 && t.Rev > 1 {
		left = t.Lock
	}
	if left == "" {
		return nil
	}
	// This task has left the line for a lock, so the next one gets a try.
	next, err := b.first(left, waitingTurn)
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
