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
	Name        string   `json:"name"`
	Version     string   `json:"version,omitempty"`
	Description string   `json:"description,omitempty"`
	Source      Source   `json:"source"`
	Dir         string   `json:"dir,omitempty"`  // empty for a built-in
	File        string   `json:"file,omitempty"` // empty for a built-in
	Author      string   `json:"author,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Marketplace bool     `json:"marketplace,omitempty"` // installed from an index

	text []byte // the file as it was parsed
}

// MarketplaceMarker is the file that marks an item's folder as installed from an index.
const MarketplaceMarker = ".marketplace"

// Foreign reports whether someone other than the user may have written the
// manifest. What such a manifest claims counts for nothing until it is trusted.
func (m *Manifest) Foreign() bool {
	return m.Source == Project || m.Source == Runtime || m.Marketplace
}

// Origin says where the manifest came from, for a person who must judge it.
func (m *Manifest) Origin() string {
	switch {
	case m.Source == Builtin:
		return "built in"
	case m.Marketplace:
		return "marketplace, " + m.File
	}
	return string(m.Source) + ", " + m.File
}

// Document returns the whole manifest as JSON, with the keys that Errandry ignores.
func (m *Manifest) Document() json.RawMessage {
	node, err := parseYAML(m.text)
	if err != nil {
		return nil
	}
	return toJSON(node)
}

// Script names the adapter that runs entry points, and its built-in executor.
// Run is its operation.
const (
	Script = "script"
	Run    = "run"
)

// Block is the type of every action block.
const Block = "block"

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
	Command        []string        `json:"command,omitempty"`    // run instead of an entry point
	Env            []string        `json:"env,omitempty"`        // the variables and secrets that its script gets

	overrides []operationFile
}

// ID is the subject under which the executor is trusted.
func (e *Executor) ID() string { return "executor:" + e.Name }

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

	EntryPoint   string   `json:"entry_point,omitempty"`
	Command      []string `json:"command,omitempty"`      // run instead of an entry point
	Covers       []string `json:"covers,omitempty"`       // workspace files that an approval also covers
	Env          []string `json:"env,omitempty"`          // the variables and secrets that it gets
	Network      bool     `json:"network,omitempty"`      // a read-only action may use the network
	Exclusive    bool     `json:"exclusive,omitempty"`    // one run at a time in a workspace
	Dependencies []string `json:"dependencies,omitempty"` // shown, never installed

	inputs params
}

// ID is the action's unambiguous name, TYPE:NAME.
func (a *Action) ID() string { return a.Type + ":" + a.Name }
