package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/store"
	"errandry/internal/store/postgres"
	"errandry/internal/store/sqlite"
	"errandry/internal/tasks"
	"errandry/internal/testbed"
	"errandry/registry"
)

// opener returns a new, empty store.
type opener func(t *testing.T) *store.DB

func openSQLite(t *testing.T) *store.DB {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "test.db"))
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, db.Close()) })
	return db.DB
}

func postgresOpener(t *testing.T) opener {
	server := testbed.StartPostgres(t)
	return func(t *testing.T) *store.DB {
		conn, err := pgx.Connect(t.Context(), server.URL)
		testbed.Must(t, err)
		defer conn.Close(t.Context())
		name := "d" + uuid.NewString()[:8]
		_, err = conn.Exec(t.Context(), "CREATE SCHEMA "+name)
		testbed.Must(t, err)
		db, err := postgres.Open(t.Context(), server.URL+"&search_path="+name)
		testbed.Must(t, err)
		t.Cleanup(func() { testbed.Must(t, db.Close()) })
		return db.DB
	}
}

func TestContract(t *testing.T) {
	for dialect, start := range map[string]func(*testing.T) opener{
		"SQLite":     func(*testing.T) opener { return openSQLite },
		"PostgreSQL": postgresOpener,
	} {
		t.Run(dialect, func(t *testing.T) {
			open := start(t)
			for name, test := range map[string]func(*testing.T, opener){
				"revisions": testRevisions, "locks": testLocks, "queries": testQueries, "events": testEvents,
				"streams": testStreams, "records": testRecords, "retention": testRetention, "copy": testCopy,
			} {
				t.Run(name, func(t *testing.T) { test(t, open) })
			}
		})
	}
}

func newTask(state tasks.State, edits ...func(*tasks.Task)) *tasks.Task {
	task := &tasks.Task{
		ID: uuid.NewString(), Rev: 1, State: state, Workspace: "w", Person: "ada", Controller: "actions", Created: time.Now().UTC().Round(0),
		Order: &tasks.Order{Request: tasks.Request{Instruction: "nul \x00 and ü", Input: []byte(`{"n":12345678901234567890}`)}},
	}
	for _, edit := range edits {
		edit(task)
	}
	return task
}

func next(task *tasks.Task, edit func(*tasks.Task)) *tasks.Task {
	changed := *task
	changed.Rev++
	edit(&changed)
	return &changed
}

func add(t *testing.T, db *store.DB, task *tasks.Task) *tasks.Task {
	t.Helper()
	testbed.Must(t, db.Commit(t.Context(), &tasks.Change{Task: task}))
	return task
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func ids(t *testing.T, db *store.DB, query tasks.Query) (found []string) {
	t.Helper()
	list, err := db.Tasks(t.Context(), query)
	testbed.Must(t, err)
	for _, task := range list {
		found = append(found, task.ID)
	}
	return found
}

func event(task *tasks.Task, e adapters.Event) []tasks.Event {
	return []tasks.Event{{Event: e, TaskID: task.ID}}
}

// race commits the changes at once, and counts those that were not refused as expected.
func race(t *testing.T, db *store.DB, refusal error, changes []*tasks.Change) int {
	var won atomic.Int32
	var racers sync.WaitGroup
	for _, change := range changes {
		racers.Go(func() {
			if err := db.Commit(t.Context(), change); err == nil {
				won.Add(1)
			} else if !errors.Is(err, refusal) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	return int(won.Load())
}

func testRevisions(t *testing.T, open opener) {
	db := open(t)
	task := add(t, db, newTask(tasks.Queued, func(t *tasks.Task) { t.RequestKey = "k" }))
	stored, err := db.Task(t.Context(), task.ID[:6])
	testbed.Must(t, err)
	same(t, stored, task)
	_, err = db.Task(t.Context(), uuid.NewString())
	same(t, fault.Is(err, fault.NotFound), true)

	twins := []*tasks.Change{{Task: task}, {Task: newTask(tasks.Queued, func(t *tasks.Task) { t.RequestKey = "k" })}}
	same(t, race(t, db, tasks.ErrDuplicate, twins), 0)

	var claims []*tasks.Change
	for range 20 {
		claims = append(claims, &tasks.Change{
			Task: next(task, func(t *tasks.Task) { t.State = tasks.Running }), Events: event(task, adapters.Event{Kind: "claimed"}),
		})
	}
	same(t, race(t, db, tasks.ErrStale, claims), 1)
	events, err := db.Events(t.Context(), store.EventQuery{TaskID: task.ID})
	testbed.Must(t, err)
	same(t, len(events), 1) // a refused change leaves nothing
}

func testLocks(t *testing.T, open opener) {
	db := open(t)
	var claims []*tasks.Change
	for range 10 {
		task := add(t, db, newTask(tasks.Queued, func(t *tasks.Task) { t.Lock = "deploy" }))
		claims = append(claims, &tasks.Change{Claim: true, Task: next(task, func(t *tasks.Task) { t.State, t.Holder = tasks.Running, "h" })})
	}
	same(t, race(t, db, tasks.ErrLocked, claims), 1)
	holder, err := db.Task(t.Context(), ids(t, db, tasks.Query{State: tasks.Running})[0])
	testbed.Must(t, err)
	add(t, db, next(holder, func(t *tasks.Task) { t.State, t.Holder = tasks.Completed, "" }))
	claims = slices.DeleteFunc(claims, func(c *tasks.Change) bool { return c.Task.ID == holder.ID })
	same(t, race(t, db, tasks.ErrLocked, claims), 1)
}

func unapplied(t *tasks.Task) {
	t.Facts = map[string]json.RawMessage{adapters.Attention: []byte(`"apply it"`)}
}

func testQueries(t *testing.T, open opener) {
	db := open(t)
	waiting := add(t, db, newTask(tasks.Completed, unapplied)).ID
	live := add(t, db, newTask(tasks.Running)).ID
	hook := add(t, db, newTask(tasks.Completed, func(t *tasks.Task) { t.Hook = "h" })).ID
	bobs := add(t, db, newTask(tasks.Failed, func(t *tasks.Task) { t.Person = "bob" })).ID
	far := add(t, db, newTask(tasks.Queued, func(t *tasks.Task) { t.Workspace = "x" })).ID

	same(t, ids(t, db, tasks.Query{}), []string{far, bobs, hook, live, waiting})
	same(t, ids(t, db, tasks.Query{Workspace: "w", Unfolded: true, Person: "ada"}), []string{live, waiting})
	same(t, ids(t, db, tasks.Query{Workspace: "w", Attention: true}), []string{live, waiting})
	same(t, ids(t, db, tasks.Query{Live: true}), []string{far, live})
	same(t, ids(t, db, tasks.Query{Within: []string{"x", "y"}}), []string{far})
	same(t, ids(t, db, tasks.Query{Before: bobs, Limit: 2}), []string{hook, live})
}

// A reader that follows a cursor while many write must miss nothing.
func testEvents(t *testing.T, open opener) {
	const count = 100
	db := open(t)
	news := db.Watch(tasks.News("w"))
	var changes []*tasks.Change
	for n := range count + 1 {
		task := newTask(tasks.Running)
		changes = append(changes, &tasks.Change{Task: task, Events: event(task, adapters.Event{Kind: "alert", Quiet: n == count, Urgent: n == 0})})
	}
	var writers sync.WaitGroup
	writers.Go(func() { race(t, db, nil, changes) })
	defer writers.Wait()
	for seen, cursor := 0, int64(0); seen < count; {
		<-news.C
		events, err := db.Events(t.Context(), store.EventQuery{Workspace: "w", After: cursor})
		testbed.Must(t, err)
		for _, event := range events {
			seen, cursor = seen+1, event.Seq
			same(t, event.Quiet, false)
		}
	}
	urgent, err := db.Events(t.Context(), store.EventQuery{Workspace: "w", Urgent: true})
	testbed.Must(t, err)
	same(t, len(urgent), 1)
}

func testStreams(t *testing.T, open opener) {
	db := open(t)
	data := bytes.Repeat([]byte("0123456\x00\xff"), 100_000)
	write := func(offset int64, data []byte) {
		testbed.Must(t, db.Commit(t.Context(), &tasks.Change{Chunks: []tasks.Chunk{{TaskID: "t", Stream: "log", Offset: offset, Data: data}}}))
	}
	write(0, data[:10])
	write(10, data[10:])
	for _, part := range [][2]int64{{0, 5}, {5, 10}, {262_000, 300_000}, {899_990, 10}, {0, 900_000}} {
		got, _, err := db.Read(t.Context(), "t", "log", part[0], part[1])
		testbed.Must(t, err)
		same(t, bytes.Equal(got, data[part[0]:][:part[1]]), true)
	}
	write(0, []byte("anew"))
	streams, err := db.Streams(t.Context(), "t")
	testbed.Must(t, err)
	same(t, streams, []store.Stream{{Name: "log", Size: 4}})
}

func testRecords(t *testing.T, open opener) {
	db := open(t)
	table := store.NewTable[string](db, "colour")
	expect := func(want map[string]string) {
		all, err := table.All(t.Context())
		testbed.Must(t, err)
		same(t, all, want)
	}
	expect(map[string]string{})
	testbed.Must(t, table.Put(t.Context(), "a\x00é", new("red")))
	testbed.Must(t, table.Put(t.Context(), "a\x00é", new("blue")))
	expect(map[string]string{"a\x00é": "blue"})
	testbed.Must(t, table.Put(t.Context(), "a\x00é", nil))
	expect(map[string]string{})
}

func testRetention(t *testing.T, open opener) {
	db := open(t)
	old := func(t *tasks.Task) { t.Created = t.Created.AddDate(-1, 0, 0) }
	kept := []string{add(t, db, newTask(tasks.Completed, old, unapplied)).ID, add(t, db, newTask(tasks.Running, old)).ID}
	add(t, db, newTask(tasks.Completed, old))
	kept = append(kept, add(t, db, newTask(tasks.Completed, func(t *tasks.Task) { t.RequestKey = "k" })).ID)
	big, small := add(t, db, newTask(tasks.Completed)), add(t, db, newTask(tasks.Completed))
	testbed.Must(t, db.Commit(t.Context(), &tasks.Change{Chunks: []tasks.Chunk{
		{TaskID: big.ID, Stream: "log", Data: make([]byte, 2<<20)},
		{TaskID: small.ID, Stream: "frame", Data: []byte{1}, Expires: time.Now().Add(-time.Minute)},
	}}))
	prune := func(edit func(*registry.Retention), want int) {
		t.Helper()
		keep := registry.Defaults().Retention
		edit(&keep)
		removed, err := db.Prune(t.Context(), keep, time.Now())
		testbed.Must(t, err)
		same(t, removed, want)
	}
	prune(func(*registry.Retention) {}, 1)
	prune(func(keep *registry.Retention) { keep.Megabytes = 1 }, 1)
	for _, task := range []*tasks.Task{big, small} {
		streams, err := db.Streams(t.Context(), task.ID)
		testbed.Must(t, err)
		same(t, len(streams), 0)
	}
	prune(func(keep *registry.Retention) { keep.Tasks = 1 }, 1)
	slices.Reverse(kept)
	same(t, ids(t, db, tasks.Query{}), kept)
}

func testCopy(t *testing.T, open opener) {
	original, file, restored := open(t), openSQLite(t), open(t)
	done, queued := newTask(tasks.Completed, unapplied), add(t, original, newTask(tasks.Queued))
	testbed.Must(t, original.Commit(t.Context(), &tasks.Change{
		Task: done, Events: event(done, adapters.Event{Kind: "alert"}), Audit: []tasks.Entry{{What: "approve"}},
		Records: []tasks.Record{{Kind: "k", Key: "a", Value: 7}}, Chunks: []tasks.Chunk{{TaskID: done.ID, Stream: "log", Data: []byte("x")}},
	}))
	for _, step := range [][2]*store.DB{{original, file}, {file, restored}} {
		copied, err := step[1].CopyFrom(t.Context(), step[0])
		testbed.Must(t, err)
		same(t, copied, 2)
	}
	_, err := restored.CopyFrom(t.Context(), file)
	same(t, fault.Is(err, fault.Conflict), true)

	task, err := restored.Task(t.Context(), done.ID)
	testbed.Must(t, err)
	same(t, task, done)
	same(t, ids(t, restored, tasks.Query{State: tasks.Unknown}), []string{queued.ID})
	var value int
	_, recordErr := restored.Get(t.Context(), "k", "a", &value)
	log, _, logErr := restored.Read(t.Context(), done.ID, "log", 0, 10)
	audit, auditErr := restored.Audit(t.Context(), 0, 10)
	testbed.Must(t, errors.Join(recordErr, logErr, auditErr))
	same(t, []any{value, string(log), len(audit)}, []any{7, "x", 1})
	later := add(t, restored, newTask(tasks.Queued))
	same(t, ids(t, restored, tasks.Query{Limit: 1}), []string{later.ID})
}
