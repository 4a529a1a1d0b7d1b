// Package registry turns the files that people write, manifests and
// config.yaml, into an immutable Snapshot: what exists, what runs it, and which
// tools each consumer gets. It knows adapters and controllers only by the
// descriptors that it is handed.
package registry

import (
	"encoding/json"
	"time"
)

// Source says where a manifest was found.
type Source string

// The sources.
const (
	Project Source = "project"
	Runtime Source = "runtime" // registered with the running daemon
	Global  Source = "global"
	Builtin Source = "builtin"
)

// Trust classes of a result.
const (
	Trusted   = "trusted"
	Untrusted = "untrusted"
)

// Manifest holds what every kind of manifest has.
type Manifest struct {
	Name        string `json:"name"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	Source      Source `json:"source"`
	Dir         string `json:"dir,omitempty"`  // empty for a built-in
	File        string `json:"file,omitempty"` // empty for a built-in
}

// Executor says how work runs: on which adapter, in which roles, under which policy.
type Executor struct {
	Manifest
	Adapter        string          `json:"adapter"`
	Roles          []string        `json:"roles,omitempty"`
	SupportedTypes []string        `json:"supported_types,omitempty"`
	EntryPoint     string          `json:"entry_point,omitempty"`
	Operations     []Operation     `json:"operations,omitempty"` // the adapter's own, with the manifest's laid over them
	Settings       json.RawMessage `json:"-"`                    // the adapter's options, ${VAR} not yet expanded
	Hidden         bool            `json:"-"`                    // a channel that only its controller can reach
}

// Operation returns the named operation, if the executor has it.
func (e *Executor) Operation(name string) (Operation, bool) {
	for _, op := range e.Operations {
		if op.Name == name {
			return op, true
		}
	}
	return Operation{}, false
}

// Operation is one thing that an executor does, with the policy that the
// lifecycle enforces on it.
type Operation struct {
	Name      string        `json:"name"`
	Input     *Schema       `json:"input,omitempty"` // nil accepts anything
	ReadOnly  bool          `json:"readonly,omitempty"`
	Confirm   *bool         `json:"confirm,omitempty"` // true asks every time
	Timeout   time.Duration `json:"timeout,omitempty"` // zero is no deadline
	Trust     string        `json:"trust,omitempty"`   // empty is Untrusted
	Resumable bool          `json:"resumable,omitempty"`
}

// Action is an action block or a capability.
type Action struct {
	Manifest
	Type     string        `json:"type"` // "block", or the capability's type
	Input    *Schema       `json:"input,omitempty"`
	Output   *Schema       `json:"output,omitempty"`
	ReadOnly bool          `json:"readonly,omitempty"`
	Confirm  *bool         `json:"confirm,omitempty"`
	Timeout  time.Duration `json:"timeout,omitempty"`
	Executor string        `json:"executor,omitempty"` // pins one by name
}

// ID is the action's unambiguous name, TYPE:NAME.
func (a *Action) ID() string { return a.Type + ":" + a.Name }

// Problem is something that does not work, with what to do about it.
type Problem struct {
	Name    string `json:"name,omitempty"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}
