package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"

	"errandry/internal/tasks"
)

// Tasks lists tasks without their orders, newest first.
func (db *DB) Tasks(ctx context.Context, q tasks.Query) ([]*tasks.Task, error) {
	var w where
	w.equal("person", q.Person)
	w.equal("controller", q.Controller)
	w.equal("request_key", q.RequestKey)
	w.equal("state", string(q.State))
	if q.Live || q.Attention || q.State.Live() {
		w.and("attention = 1")
	}
	if q.Live {
		w.and("state IN ('awaiting_approval', 'queued', 'running')")
	}
	if q.Unfolded {
		w.and("folded = 0")
	}
	if q.Attention {
		// Concatenating hides the column from the planner, which would otherwise
		// walk all of the workspace's tasks instead of the few that need attention.
		w.equal("workspace || ''", q.Workspace)
	} else {
		w.equal("workspace", q.Workspace)
	}
	if len(q.Within) > 0 {
		names := make([]any, len(q.Within))
		for i, name := range q.Within {
			names[i] = name
		}
		w.and("workspace || '' IN (?"+strings.Repeat(", ?", len(names)-1)+")", names...)
	}
	if q.Before != "" {
		w.and("seq < (SELECT seq FROM tasks WHERE id = ?)", q.Before)
	}
	query := w.query("SELECT doc FROM tasks", "seq DESC", q.Limit)
	var found []*tasks.Task
	err := db.each(ctx, query, w.args, func(rows *sql.Rows) error {
		found = append(found, &tasks.Task{})
		return rows.Scan(document{found[len(found)-1]})
	})
	return found, err
}

// CountLive counts the live tasks by state.
func (db *DB) CountLive(ctx context.Context) (map[tasks.State]uint64, error) {
	counts := map[tasks.State]uint64{}
	err := db.each(ctx, `SELECT state, COUNT(*) FROM tasks WHERE attention = 1 GROUP BY state`, nil, func(rows *sql.Rows) error {
		var state tasks.State
		var count uint64
		err := rows.Scan(&state, &count)
		counts[state] = count
		return err
	})
	return counts, err
}

// EventQuery selects events, of one task or of one workspace.
type EventQuery struct {
	TaskID, Workspace, Person string

	After  int64
	Quiet  bool // include quiet events
	Urgent bool // only urgent ones
	Latest bool // past the limit, keep the newest and not the oldest
	Limit  int
}

// Events lists events, oldest first.
func (db *DB) Events(ctx context.Context, q EventQuery) ([]tasks.Event, error) {
	var w where
	w.equal("task_id", q.TaskID)
	w.equal("workspace", q.Workspace)
	w.equal("person", q.Person)
	w.and("seq > ?", q.After)
	if q.Urgent {
		w.and("loudness = 2")
	} else if !q.Quiet {
		w.and("loudness > 0")
	}
	order := "seq"
	if q.Latest {
		order = "seq DESC"
	}
	query := w.query("SELECT seq, doc FROM events", order, q.Limit)
	var events []tasks.Event
	err := db.each(ctx, query, w.args, func(rows *sql.Rows) error {
		events = append(events, tasks.Event{})
		event := &events[len(events)-1]
		return rows.Scan(&event.Seq, document{event})
	})
	if q.Latest {
		slices.Reverse(events)
	}
	return events, err
}

// Stream describes one of a task's streams.
type Stream struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
	Size int64  `json:"size"`
}

// Streams lists a task's streams.
func (db *DB) Streams(ctx context.Context, taskID string) ([]Stream, error) {
	var streams []Stream
	err := db.each(ctx, `SELECT stream, MAX(type), MAX(upto) FROM chunks WHERE task_id = $1 GROUP BY stream ORDER BY stream`, []any{taskID}, func(rows *sql.Rows) error {
		streams = append(streams, Stream{})
		s := &streams[len(streams)-1]
		return rows.Scan(&s.Name, &s.Type, &s.Size)
	})
	return streams, err
}

// Size returns the length of a stream. One that does not exist is empty.
func (db *DB) Size(ctx context.Context, taskID, stream string) (size int64, err error) {
	err = db.each(ctx, `SELECT upto FROM chunks WHERE task_id = $1 AND stream = $2 ORDER BY upto DESC LIMIT 1`, []any{taskID, stream}, func(rows *sql.Rows) error {
		return rows.Scan(&size)
	})
	return size, err
}

// Read returns up to limit bytes of a stream, from an offset, and its media type.
func (db *DB) Read(ctx context.Context, taskID, stream string, offset, limit int64) (data []byte, mediaType string, err error) {
	const query = `SELECT upto, type, data FROM chunks
		WHERE task_id = $1 AND stream = $2 AND upto > $3 AND upto <= $5 AND upto - size < $4 ORDER BY upto`
	end := offset + limit
	err = db.each(ctx, query, []any{taskID, stream, offset, end, end + chunkLimit}, func(rows *sql.Rows) error {
		var upto int64
		var piece sql.RawBytes
		if err := rows.Scan(&upto, &mediaType, &piece); err != nil {
			return err
		}
		start := upto - int64(len(piece))
		data = append(data, piece[max(offset-start, 0):min(upto, end)-start]...)
		return nil
	})
	return data, mediaType, err
}

// Audited is a line of the audit record, with its place in it.
type Audited struct {
	Seq int64 `json:"seq"`
	tasks.Entry
}

// Audit returns the lines after a place, oldest first.
func (db *DB) Audit(ctx context.Context, after int64, limit int) ([]Audited, error) {
	var lines []Audited
	err := db.each(ctx, `SELECT seq, doc FROM audit WHERE seq > $1 ORDER BY seq LIMIT $2`, []any{after, limit}, func(rows *sql.Rows) error {
		lines = append(lines, Audited{})
		line := &lines[len(lines)-1]
		return rows.Scan(&line.Seq, document{&line.Entry})
	})
	return lines, err
}

// document scans a JSON column into a value.
type document struct{ into any }

func (d document) Scan(column any) error {
	doc, _ := column.([]byte)
	return json.Unmarshal(doc, d.into)
}
