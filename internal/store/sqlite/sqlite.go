// Package sqlite is the store of one user on one machine: a file, and a queue
// in memory that the file's queued tasks refill after a restart.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // registers the driver

	"errandry/internal/store"
	"errandry/internal/tasks"
)

// FULL syncs every commit: NORMAL could lose an acknowledged task, or the claim
// that keeps an effect from running twice, when the power fails.
const options = "_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=journal_size_limit(33554432)"

const readers = 4

// Store is an open SQLite store.
type Store struct {
	*store.DB
	queue
	pool *sql.DB

	// Only the store's one writer uses these.
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

// Open opens or creates the database at path.
func Open(ctx context.Context, path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite gives its other files this one's permissions.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	pool, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(readers + 1)
	pool.SetMaxIdleConns(readers + 1)
	s := &Store{pool: pool, statements: map[string]*sql.Stmt{}}
	if s.conn, err = pool.Conn(ctx); err == nil {
		s.DB, err = store.Open(ctx, s, pool)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", path, err), pool.Close())
	}
	return s, nil
}

// Close closes the database.
func (s *Store) Close() error {
	s.DB.Close()
	var failures []error
	for _, statement := range s.statements {
		failures = append(failures, statement.Close())
	}
	return errors.Join(append(failures, s.conn.Close(), s.pool.Close())...)
}

// Types implements store.Dialect. AUTOINCREMENT keeps a cursor meaningful even
// after every event has been pruned.
func (s *Store) Types() *strings.Replacer {
	return strings.NewReplacer("{{serial}}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{{key}}", "TEXT", "{{blob}}", "BLOB")
}

// Shared implements store.Dialect. The daemon's lock keeps other writers out.
func (s *Store) Shared() bool { return false }

// Renumber implements store.Dialect. SQLite does it by itself.
func (s *Store) Renumber(store.Tx, string) error { return nil }

// Begin implements store.Dialect.
func (s *Store) Begin(context.Context) (store.Tx, error) {
	t := &tx{Store: s}
	return t, t.Exec("BEGIN IMMEDIATE")
}

// tx is written as plain statements on one connection, so that they stay
// prepared from one transaction to the next.
type tx struct {
	*Store
	committed bool
}

func (t *tx) prepare(query string) (*sql.Stmt, error) {
	statement, ok := t.statements[query]
	if ok {
		return statement, nil
	}
	statement, err := t.conn.PrepareContext(context.Background(), query)
	if err == nil {
		t.statements[query] = statement
	}
	return statement, err
}

func (t *tx) Count(changed *int64, query string, args ...any) error {
	statement, err := t.prepare(query)
	if err != nil {
		return err
	}
	result, err := statement.Exec(args...)
	if err == nil {
		*changed, err = result.RowsAffected()
	}
	return err
}

func (t *tx) Exec(query string, args ...any) error { return t.Count(new(int64), query, args...) }
func (t *tx) Flush() error                         { return nil }

func (t *tx) Scan(query string, args []any, into ...any) error {
	statement, err := t.prepare(query)
	if err != nil {
		return err
	}
	return statement.QueryRow(args...).Scan(into...)
}

func (t *tx) Commit(deliver []*tasks.Task, _ []string, committed func()) error {
	if err := t.Exec("COMMIT"); err != nil {
		return err
	}
	t.committed = true
	committed()
	t.push(deliver...)
	return nil
}

func (t *tx) Rollback() {
	if !t.committed {
		_ = t.Exec("ROLLBACK") // SQLite has already rolled back after some errors
	}
}
