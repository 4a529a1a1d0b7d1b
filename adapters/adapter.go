// Package adapters is the contract between the lifecycle and the code that
// talks to one kind of backend. An adapter owns its credential checks, its
// timeouts, the checking of its effects and its own recovery; the lifecycle
// never asks which adapter it is dealing with.
//
// Every adapter describes itself. It then has whichever abilities it needs:
// Runner, Toolbox, Examiner, and io.Closer if it keeps processes warm.
package adapters

import (
	"context"

	"errandry/internal/environ"
	"errandry/registry"
)

// Adapter describes a backend to assembly.
type Adapter interface {
	Spec() registry.AdapterSpec
}

// Runner is an adapter that runs tasks.
type Runner interface {
	// Run does the job, and returns only when every process that it started for
	// the job is gone. It stops when ctx ends. The result is any value that
	// encodes as JSON, and is kept even beside an error.
	Run(ctx context.Context, job *Job) (result any, err error)
}

// Examiner is an adapter that `errandry doctor` can try out.
type Examiner interface {
	// Examine really starts each backend that is configured in the scope.
	Examine(ctx context.Context, scope *Scope) []Finding
}

// Finding is the outcome of trying one backend.
type Finding struct {
	Kind   string `json:"kind"` // such as agent, runtime or camera
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`        // what was seen
	Fix    string `json:"fix,omitempty"` // what to do, if it is not OK
	// Optional marks something that is absent, but that nothing configured needs.
	Optional bool `json:"optional,omitempty"`
}

// Workspace is a project folder, under the name that the host gave it.
type Workspace struct {
	Name string `json:"name"`
	Dir  string `json:"dir"`
}

// Scope is who is asking, where, and what they have.
type Scope struct {
	Person    string
	Workspace Workspace
	Env       environ.Env // the client's; never write it to disk
	Snapshot  *registry.Snapshot
	Home      string // Errandry's own folder
	Ledger    Ledger
}

// Ledger is the durable state that controllers and adapters may use. In a team,
// every server and worker sees the same.
type Ledger interface {
	// Get decodes a record into value, and reports whether there was one.
	Get(ctx context.Context, kind, key string, value any) (found bool, err error)
	// Put stores value as JSON. A nil value deletes the record.
	Put(ctx context.Context, kind, key string, value any) error
	// Task finds one of this person's tasks by its id, or by a unique prefix.
	Task(ctx context.Context, id string) (TaskRef, error)
	// Annotate merges facts into a task, live or ended.
	Annotate(ctx context.Context, taskID string, facts Facts) error
}

// TaskRef is what one task may know of another.
type TaskRef struct {
	ID         string
	Controller string
	Workspace  string
	Session    string
	Worker     string // who ran it; empty if it never started
	Live       bool
}

// Facts are what the host observed about a task. Each becomes a field of the
// task's replies, so keep them to a few kilobytes. A nil value removes one.
type Facts map[string]any

// Attention is the fact, a sentence, that says what a person still has to do
// about a task. While it is set, the task leads `status` and is never pruned.
const Attention = "attention"

// Checkpoint is the kind of record in which a resumable job keeps, under its
// task's id, what it needs to start again. It is deleted when the task ends.
const Checkpoint = "checkpoint"
