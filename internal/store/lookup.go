package store

import (
	"context"
	"database/sql"
	"regexp"
	"strings"

	"errandry/internal/fault"
	"errandry/internal/tasks"
)

const idLength = 36

// idPrefix is the start of a UUID. Four characters make a slip unlikely to match.
var idPrefix = regexp.MustCompile(`^[0-9a-f-]{4,36}$`)

// lookup is a wish for one task.
type lookup struct {
	id   string
	task *tasks.Task
	done chan error
}

// Task finds a task by its id or a unique prefix.
func (db *DB) Task(ctx context.Context, id string) (*tasks.Task, error) {
	if task := db.recent.get(id); task != nil {
		return task, nil
	}
	if !idPrefix.MatchString(id) {
		return nil, tasks.NotFound(id)
	}
	if len(id) < idLength {
		return db.byPrefix(ctx, id)
	}
	l := &lookup{id: id, done: make(chan error, 1)}
	if err := exchange(ctx, db, db.lookups, l, l.done); err != nil {
		return nil, err
	}
	if l.task == nil {
		return nil, tasks.NotFound(id)
	}
	return l.task, nil
}

// lookUp answers all that are waiting with one query. A commit wakes many
// waiters at once, and to a database server the round trips are what costs.
func (db *DB) lookUp(lookups []*lookup) {
	// Padding to a power of two keeps the prepared statements few.
	var ids []any
	for i := 0; i < len(lookups) || i&(i-1) != 0; i++ {
		ids = append(ids, lookups[i%len(lookups)].id)
	}
	var w where
	w.and("id IN (?"+strings.Repeat(", ?", len(ids)-1)+")", ids...)
	found, err := db.whole(context.Background(), w, 0)
	byID := map[string]*tasks.Task{}
	for _, task := range found {
		byID[task.ID] = task
	}
	for _, l := range lookups {
		l.task = byID[l.id]
		l.done <- err
	}
}

func (db *DB) byPrefix(ctx context.Context, prefix string) (*tasks.Task, error) {
	var w where
	w.and("id >= ? AND id < ?", prefix, prefix+"g")
	switch found, err := db.whole(ctx, w, 2); {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, tasks.NotFound(prefix)
	case len(found) > 1:
		return nil, fault.New(fault.Ambiguous, "more than one task's id starts with %s; give more of it", prefix)
	default:
		return found[0], nil
	}
}

// whole reads tasks with their orders.
func (db *DB) whole(ctx context.Context, w where, limit int) (found []*tasks.Task, err error) {
	query := w.query("SELECT doc, request FROM tasks", "id", limit)
	err = db.each(ctx, query, w.args, func(rows *sql.Rows) error {
		task := &tasks.Task{}
		found = append(found, task)
		return rows.Scan(document{task}, document{&task.Order})
	})
	return found, err
}
