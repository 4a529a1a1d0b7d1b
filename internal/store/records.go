package store

import (
	"context"
	"database/sql"
	"sync"

	"errandry/internal/tasks"
	"errandry/internal/wake"
)

// Get decodes a record into value, and reports whether there was one.
func (db *DB) Get(ctx context.Context, kind, key string, value any) (found bool, err error) {
	err = db.each(ctx, `SELECT value FROM records WHERE kind = $1 AND key = $2`, []any{kind, []byte(key)}, func(rows *sql.Rows) error {
		found = true
		return rows.Scan(document{value})
	})
	return found, err
}

// Table is every record of one kind, kept in memory until one of them changes.
type Table[T any] struct {
	db      *DB
	kind    string
	changes *wake.Counter

	mu   sync.Mutex
	rows map[string]T
	read int64 // the count of changes when rows were read
}

// NewTable returns the table of a kind of record.
func NewTable[T any](db *DB, kind string) *Table[T] {
	return &Table[T]{db: db, kind: kind, changes: db.Counter(tasks.Recorded(kind))}
}

// All returns the records by key. The caller must not change the map.
func (t *Table[T]) All(ctx context.Context) (map[string]T, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	count := t.changes.Count()
	if count == t.read {
		return t.rows, nil
	}
	all := map[string]T{}
	err := t.db.each(ctx, `SELECT key, value FROM records WHERE kind = $1`, []any{t.kind}, func(rows *sql.Rows) error {
		var key string
		var value T
		err := rows.Scan(&key, document{&value})
		all[key] = value
		return err
	})
	if err != nil {
		return nil, err
	}
	t.rows, t.read = all, count
	return all, nil
}

// Put stores a record, or deletes it if value is nil, and audits that.
func (t *Table[T]) Put(ctx context.Context, key string, value *T, audit ...tasks.Entry) error {
	record := tasks.Record{Kind: t.kind, Key: key}
	if value != nil {
		record.Value = value
	}
	return t.db.Commit(ctx, &tasks.Change{Records: []tasks.Record{record}, Audit: audit})
}
