package store

import (
	"context"
	"database/sql"
	"time"

	"errandry/internal/tasks"
	"errandry/registry"
)

const (
	pruneBatch = 200 // small, so that live work never waits long for the writer
	auditLife  = 2 * 365 * 24 * time.Hour
	auditLines = 5_000_000
)

// Prune removes the oldest ended tasks until the store is within its retention,
// and returns how many. A task that needs a person's attention is never removed,
// nor is one that a request_id can still name.
func (db *DB) Prune(ctx context.Context, keep registry.Retention, now time.Time) (removed int, err error) {
	err = db.do(ctx, nil, func(b *batch) error {
		if err := b.Exec(`DELETE FROM chunks WHERE expires IS NOT NULL AND expires < $1`, now.UnixMilli()); err != nil {
			return err
		}
		return b.Exec(`DELETE FROM audit WHERE seq IN (SELECT seq FROM audit ORDER BY seq LIMIT 50000)
			AND (at < $1 OR seq <= (SELECT MAX(seq) FROM audit) - $2)`, now.Add(-auditLife).UnixMilli(), auditLines)
	})
	if err != nil {
		return 0, err
	}
	var count, size int64
	err = db.each(ctx, `SELECT COUNT(*), COALESCE(SUM(LENGTH(doc) + LENGTH(request)), 0) + (SELECT COALESCE(SUM(size), 0) FROM chunks) FROM tasks`, nil,
		func(rows *sql.Rows) error { return rows.Scan(&count, &size) })

	const oldest = `SELECT id, created, LENGTH(doc) + LENGTH(request) + (SELECT COALESCE(SUM(size), 0) FROM chunks WHERE task_id = tasks.id)
		FROM tasks WHERE attention = 0 AND (request_key IS NULL OR created < $1) ORDER BY seq LIMIT $2`
	cutoff := now.Add(-time.Duration(keep.Age)).UnixMilli()
	for err == nil {
		var ids []string
		err = db.each(ctx, oldest, []any{now.Add(-tasks.RequestLife).UnixMilli(), pruneBatch}, func(rows *sql.Rows) error {
			var id string
			var created, bytes int64
			err := rows.Scan(&id, &created, &bytes)
			if created < cutoff || count > int64(keep.Tasks) || size > int64(keep.Megabytes)<<20 {
				ids, count, size = append(ids, id), count-1, size-bytes
			}
			return err
		})
		if err != nil || len(ids) == 0 {
			break
		}
		err = db.do(ctx, []string{tasks.AnyTask}, func(b *batch) error { return b.remove(ids) })
		removed += len(ids)
	}
	return removed, err
}

func (b *batch) remove(ids []string) (err error) {
	for _, id := range ids {
		b.latest[id] = nil
		// It may have come to need attention since it was picked.
		const gone = ` WHERE task_id = $1 AND NOT EXISTS (SELECT 1 FROM tasks WHERE id = $1)`
		for _, query := range []string{`DELETE FROM tasks WHERE id = $1 AND attention = 0`, `DELETE FROM events` + gone, `DELETE FROM chunks` + gone} {
			if err := b.Exec(query, id); err != nil {
				return err
			}
		}
	}
	return nil
}
