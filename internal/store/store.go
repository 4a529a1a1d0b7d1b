// Package store keeps tasks, events, output and records in SQLite or in
// PostgreSQL. Both run the same SQL; a Dialect holds what differs.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"errandry/internal/fault"
	"errandry/internal/tasks"
	"errandry/internal/wake"
)

//go:embed migrations/*.sql
var migrations embed.FS

const readLimit = 30 * time.Second

// Dialect is one kind of database, with its way of delivering tasks.
type Dialect interface {
	// Types spells the column types that migrations write as {{name}}.
	Types() *strings.Replacer
	// Begin starts a transaction that excludes every other writer, in this
	// process or any other. That one rule keeps event cursors in commit order,
	// locks exclusive and deadlocks impossible.
	Begin(ctx context.Context) (Tx, error)
	// Shared says whether other processes write to the database too.
	Shared() bool
	// Renumber makes a table's next seq follow those that were copied into it.
	Renumber(tx Tx, table string) error
}

// Tx is a writing transaction. It may hold statements back to send several at
// once, so a later call may be the one that reports their failure.
type Tx interface {
	Exec(query string, args ...any) error
	// Count is Exec that sets changed, by the next Flush, to the rows it changed.
	Count(changed *int64, query string, args ...any) error
	Flush() error
	// Scan reads one row, or is sql.ErrNoRows.
	Scan(query string, args []any, into ...any) error
	// Commit also tells other processes the topics, and delivers the tasks. If
	// it succeeds, it calls committed before a worker of this process gets one.
	Commit(deliver []*tasks.Task, topics []string, committed func()) error
	Rollback()
}

// DB is an open store.
type DB struct {
	wake.Hub
	dialect Dialect
	readers *sql.DB
	recent  *recent
	queries sync.Map // of *sql.Stmt, by their text

	writes  chan *write
	closing chan struct{}
	lookups chan *lookup
	serving sync.WaitGroup
}

// Open brings the database's schema up to date, and starts its writer. Reads
// use the readers pool, which the caller still owns.
func Open(ctx context.Context, dialect Dialect, readers *sql.DB) (*DB, error) {
	if err := migrate(ctx, dialect); err != nil {
		return nil, err
	}
	db := &DB{
		dialect: dialect, readers: readers,
		writes: make(chan *write), closing: make(chan struct{}), lookups: make(chan *lookup),
	}
	if !dialect.Shared() {
		db.recent = &recent{}
	}
	db.serving.Go(func() { inGroups(db, db.writes, db.commitAll) })
	db.serving.Go(func() { inGroups(db, db.lookups, db.lookUp) })
	return db, nil
}

// Close finishes the write under way, and refuses later ones.
func (db *DB) Close() {
	close(db.closing)
	db.serving.Wait()
}

func migrate(ctx context.Context, dialect Dialect) error {
	tx, err := dialect.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := tx.Exec(`CREATE TABLE IF NOT EXISTS errandry_version (version INTEGER NOT NULL)`); err != nil {
		return err
	}
	var version int
	if err := tx.Scan(`SELECT COALESCE(MAX(version), 0) FROM errandry_version`, nil, &version); err != nil {
		return err
	}
	files, _ := fs.Glob(migrations, "migrations/*.sql")
	if version > len(files) {
		return fault.New(fault.Conflict, "the database has format %d, and this Errandry knows formats up to %d; upgrade Errandry", version, len(files))
	}
	for i := version; i < len(files); i++ {
		script, _ := migrations.ReadFile(files[i])
		if err := tx.Exec(dialect.Types().Replace(string(script)) + fmt.Sprintf("INSERT INTO errandry_version VALUES (%d)", i+1)); err != nil {
			return fmt.Errorf("%s: %w", files[i], err)
		}
	}
	return tx.Commit(nil, nil, func() {})
}

// each runs a query, preparing it the first time, and scans every row.
func (db *DB) each(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Reads are short, and giving one up costs the connection. One across a network
	// needs a limit all the same, since others wait behind it.
	if ctx = context.WithoutCancel(ctx); db.dialect.Shared() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readLimit)
		defer cancel()
	}
	prepared, ok := db.queries.Load(query)
	if !ok {
		statement, err := db.readers.PrepareContext(ctx, query)
		if err != nil {
			return unavailable(err)
		}
		prepared, _ = db.queries.LoadOrStore(query, statement)
	}
	rows, err := prepared.(*sql.Stmt).QueryContext(ctx, args...)
	if err != nil {
		return unavailable(err)
	}
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, unavailable(errors.Join(rows.Err(), rows.Close())))
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Unavailable, "Errandry's database failed: %w; check that it is up and that its disk has room, then try again", err)
}

// where builds a condition, numbering its arguments.
type where struct {
	terms []string
	args  []any
}

// and adds a term, in which each ? stands for the next of the values.
func (w *where) and(term string, values ...any) {
	for _, value := range values {
		w.args = append(w.args, value)
		term = strings.Replace(term, "?", fmt.Sprintf("$%d", len(w.args)), 1)
	}
	w.terms = append(w.terms, term)
}

// equal adds a term unless the value is empty.
func (w *where) equal(column, value string) {
	if value != "" {
		w.and(column+" = ?", value)
	}
}

// query completes a SELECT. A limit of zero is none.
func (w *where) query(head, order string, limit int) string {
	if len(w.terms) > 0 {
		head += " WHERE " + strings.Join(w.terms, " AND ")
	}
	head += " ORDER BY " + order
	if limit > 0 {
		w.args = append(w.args, limit)
		head += fmt.Sprintf(" LIMIT $%d", len(w.args))
	}
	return head
}
