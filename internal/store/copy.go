package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"errandry/internal/fault"
	"errandry/internal/tasks"
)

// tables is everything that a store holds, with whether it numbers its rows.
var tables = []struct {
	name     string
	numbered bool
}{{"tasks", true}, {"events", true}, {"audit", true}, {"chunks", false}, {"records", false}}

// CopyFrom fills an empty store with all that another holds at one moment. The
// two may be of different dialects, so this is backup, restore and moving house.
//
// The original may go on to run what was live at that moment, so in the copy
// those tasks have ended, and nothing can run twice.
func (db *DB) CopyFrom(ctx context.Context, original *DB) (copied int, err error) {
	view, err := original.readers.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return 0, unavailable(err)
	}
	defer view.Rollback() //nolint:errcheck // it only reads
	occupied := false
	err = db.do(ctx, nil, func(b *batch) error {
		if err := b.Scan(`SELECT EXISTS (SELECT 1 FROM tasks)`, nil, &occupied); err != nil || occupied {
			return err
		}
		for _, table := range tables {
			// What an unused store has, such as a token, gives way to the original's.
			err := errors.Join(b.Exec(`DELETE FROM `+table.name), copyTable(b, view, table.name))
			if err == nil && table.numbered {
				err = db.dialect.Renumber(b, table.name)
			}
			if err != nil {
				return err
			}
		}
		if err := endLive(b, view); err != nil {
			return err
		}
		return b.Scan(`SELECT COUNT(*) FROM tasks`, nil, &copied)
	})
	if occupied {
		return 0, fault.New(fault.Conflict, "the destination already has tasks; use an empty database or a new ERRANDRY_HOME")
	}
	db.FireAll()
	return copied, err
}

func copyTable(b *batch, view *sql.Tx, table string) error {
	rows, err := view.Query(`SELECT * FROM ` + table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	places := make([]string, len(columns))
	for i := range places {
		places[i] = fmt.Sprintf("$%d", i+1)
	}
	insert := fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, table, strings.Join(columns, ", "), strings.Join(places, ", "))
	for err == nil && rows.Next() {
		values, into := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			into[i] = &values[i]
		}
		if err = rows.Scan(into...); err == nil {
			err = b.Exec(insert, values...)
		}
	}
	return errors.Join(err, rows.Err())
}

func endLive(b *batch, view *sql.Tx) error {
	rows, err := view.Query(`SELECT doc FROM tasks WHERE attention = 1`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		task := &tasks.Task{}
		if err = rows.Scan(document{task}); err != nil || !task.State.Live() {
			continue
		}
		var w *write
		if w, err = prepare(tasks.Copied(task)); err == nil {
			_, err = b.apply(w)
		}
	}
	b.deliver = nil
	return errors.Join(err, rows.Err())
}
