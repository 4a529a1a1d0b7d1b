package tasks

import (
	"context"
	"errors"
	"time"

	"errandry/internal/wake"
)

// Store is the seam beneath the lifecycle: storage, and the wake-ups that make
// it prompt. Delivery, the other half of the seam, calls Lifecycle.Run for each
// Change that asks for it, at least once.
type Store interface {
	// Commit makes a change durable, all of it or none.
	Commit(ctx context.Context, change *Change) error
	// Task finds a task by its id or a unique prefix, or is fault.NotFound.
	Task(ctx context.Context, id string) (*Task, error)
	// Tasks lists tasks without their orders, newest first.
	Tasks(ctx context.Context, query Query) ([]*Task, error)
	// Get decodes a record, and reports whether there was one.
	Get(ctx context.Context, kind, key string, value any) (bool, error)
	// Size returns the length of one of a task's streams.
	Size(ctx context.Context, taskID, stream string) (int64, error)
	Watch(topics ...string) *wake.Watcher
}

// Why a Commit can be refused.
var (
	ErrStale     = errors.New("the task changed since it was read")
	ErrDuplicate = errors.New("a task with this id or request key exists")
	ErrLocked    = errors.New("another task holds the lock")
)

// Change is one atomic write.
type Change struct {
	// Task is inserted at revision 1, and otherwise replaces the revision before.
	Task    *Task
	Claim   bool   // refuse with ErrLocked if another running task has Task.Lock
	Vacated string // a lock that the task no longer waits for, as its plan has changed
	Deliver bool   // hand the task to a worker
	Signal  bool   // tell the worker that runs it to look

	Events  []Event
	Audit   []Entry
	Records []Record
	Chunks  []Chunk
}

// Record is a value under a kind and a key. A nil value deletes it.
type Record struct {
	Kind, Key string
	Value     any
}

// The kinds of record that the lifecycle keeps.
const (
	// GrantRecord holds a registry.Grant under GrantKey.
	GrantRecord = "grant"
	// fenceRecord holds, by fingerprint, the id of a task that ended as unknown.
	fenceRecord = "fence"
)

// GrantKey is the key of a grant. With no subject it is the prefix of all that
// a person has granted in a workspace.
func GrantKey(person, workspace, subject string) string {
	return person + "\n" + workspace + "\n" + subject
}

// Chunk is a piece of a task's stream. One at offset zero replaces the stream.
type Chunk struct {
	TaskID, Stream string
	Offset         int64
	Data           []byte
	Type           string
	Expires        time.Time
}

// Query selects tasks. Zero fields select everything.
type Query struct {
	Workspace, Person, Controller, RequestKey string

	Within    []string // workspaces
	State     State
	Live      bool
	Attention bool   // live, or with the attention fact
	Unfolded  bool   // leave out hook runs that need nobody
	Before    string // older than the task with this id
	Limit     int
}

// AnyTask is the topic that fires on every change to any task.
const AnyTask = "tasks"

// Changed is the topic of every change to a task, its streams included.
func Changed(taskID string) string { return "task:" + taskID }

// Signalled is the topic of what a running task must act on.
func Signalled(taskID string) string { return "signal:" + taskID }

// News is the topic of the events of a task, or of a workspace.
func News(taskOrWorkspace string) string { return "news:" + taskOrWorkspace }

// Urgent is the topic of a workspace's urgent events.
func Urgent(workspace string) string { return "urgent:" + workspace }

// Recorded is the topic of one kind of record.
func Recorded(kind string) string { return "record:" + kind }

// Topics lists what to fire once the change is committed.
func (c *Change) Topics() []string {
	var topics []string
	if t := c.Task; t != nil {
		topics = append(topics, AnyTask, Changed(t.ID))
		if c.Signal {
			topics = append(topics, Signalled(t.ID))
		}
		for _, event := range c.Events {
			if !event.Quiet || event.Kind == EventEnded {
				topics = append(topics, News(t.ID), News(t.Workspace))
			}
			if event.Urgent {
				topics = append(topics, Urgent(t.Workspace))
			}
		}
	} else if len(c.Chunks) > 0 {
		topics = append(topics, Changed(c.Chunks[0].TaskID))
	}
	for _, record := range c.Records {
		topics = append(topics, Recorded(record.Kind))
	}
	return topics
}
