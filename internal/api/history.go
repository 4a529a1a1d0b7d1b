package api

import (
	"encoding/json"
	"time"

	"errandry/internal/store"
	"errandry/internal/tasks"
)

// What people, rather than models, ask about tasks.
var (
	History = query[HistoryArgs, []Row]("history")
	Inspect = query[InspectArgs, Detail]("inspect")
	// Changes waits, for up to half a minute, until a count is not the one given.
	Changes = query[Counts, Counts]("changes")
	Audit   = Method[AuditArgs, []store.Audited]{Spec{"audit", AdminRight, true}}
)

// HistoryArgs selects tasks, newest first.
type HistoryArgs struct {
	Workspace  string      `json:"workspace,omitempty"`
	All        bool        `json:"all,omitempty"`   // every workspace that the caller may see
	Hooks      bool        `json:"hooks,omitempty"` // include hook runs that passed
	State      tasks.State `json:"state,omitempty"`
	Live       bool        `json:"live,omitempty"`
	Attention  bool        `json:"attention,omitempty"`
	Controller string      `json:"controller,omitempty"`
	Before     string      `json:"before,omitempty"` // a task's id, to page
	Limit      int         `json:"limit,omitempty"`  // 50 by default, 1000 at most
}

// Row is a task in a list.
type Row struct {
	TaskID     string      `json:"task_id"`
	Controller string      `json:"controller"`
	Label      string      `json:"label"`
	State      tasks.State `json:"state"`
	Note       string      `json:"note,omitempty"` // what it waits for, is doing, or failed of
	Attention  bool        `json:"attention,omitempty"`
	Workspace  string      `json:"workspace"`
	Person     string      `json:"person"`
	Client     string      `json:"client,omitempty"`
	Hook       string      `json:"hook,omitempty"`
	Worker     string      `json:"worker,omitempty"`
	Created    time.Time   `json:"created"`
	Started    time.Time   `json:"started,omitzero"`
	Ended      time.Time   `json:"ended,omitzero"`
}

// InspectArgs names a task.
type InspectArgs struct {
	TaskID string `json:"task_id"`
}

// Detail is all that is known of a task.
type Detail struct {
	Row
	Task        Task             `json:"task"`
	Instruction string           `json:"instruction,omitempty"`
	Input       json.RawMessage  `json:"input"` // shortened if it is huge
	Approvals   []tasks.Approval `json:"approvals"`
	Timeline    []Event          `json:"timeline"` // the latest 200
	Streams     []store.Stream   `json:"streams"`
}

// AuditArgs asks for the lines after a place in the audit record.
type AuditArgs struct {
	After int64 `json:"after,omitempty"`
}

// Counts go up when tasks change, and when what can be dispatched or trusted
// does. They are never zero.
type Counts struct {
	Tasks    int64 `json:"tasks"`
	Registry int64 `json:"registry"`
}
