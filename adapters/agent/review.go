package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"errandry/adapters"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/registry"
)

// The built-in blocks with which a person disposes of a task's changes.
const (
	ApplyChanges   = "apply-changes"
	DiscardChanges = "discard-changes"
)

var reviewInput = registry.NewSchema(`{"type": "object", "additionalProperties": false, "required": ["task_id"], "properties": {
	"task_id": {"type": ["string", "array"], "items": {"type": "string"}, "minItems": 1, "maxItems": 32,
		"description": "A coding task, or a list of them"}}}`)

// Review is the adapter of those blocks.
type Review struct{}

// Spec implements adapters.Adapter.
func (Review) Spec() registry.AdapterSpec {
	const name = "changes"
	spec := registry.AdapterSpec{
		Name:      name,
		Executors: []registry.Executor{{Manifest: registry.Manifest{Name: name, Description: "Applies and discards the changes of coding tasks"}}},
		Reserved:  []string{ApplyChanges, DiscardChanges},
		Check: func(_ *registry.Executor, env environ.Env) error {
			_, err := env.LookPath("git")
			return err
		},
	}
	for _, block := range []registry.Manifest{
		{Name: ApplyChanges, Description: "Merge the changes of coding tasks into the workspace's files: all of them, or none"},
		{Name: DiscardChanges, Description: "Delete the worktrees of coding tasks, with their changes"},
	} {
		spec.Actions = append(spec.Actions, registry.Action{Manifest: block, Input: reviewInput, Executor: name})
		spec.Operations = append(spec.Operations, registry.Operation{Name: block.Name, Input: reviewInput, Timeout: time.Hour})
	}
	return spec
}

// Selection is the sessions whose changes a block was asked to dispose of.
type Selection struct {
	Worker string // the one that has their worktrees

	block    string
	sessions []*Session
}

// Select finds the sessions of the tasks that a block's input names.
func Select(ctx context.Context, scope *adapters.Scope, block string, input json.RawMessage) (*Selection, error) {
	if err := reviewInput.Validate(input); err != nil {
		return nil, fault.New(fault.InvalidInput, "the input for %s is not valid: %w", block, err)
	}
	var args struct {
		TaskID json.RawMessage `json:"task_id"`
	}
	ids := []string{""}
	if json.Unmarshal(input, &args) == nil && json.Unmarshal(args.TaskID, &ids[0]) != nil {
		_ = json.Unmarshal(args.TaskID, &ids) // the schema allows nothing else
	}
	s := &Selection{block: block}
	for _, id := range ids {
		if err := s.add(ctx, scope, id); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Selection) add(ctx context.Context, scope *adapters.Scope, id string) error {
	task, err := scope.Ledger.Task(ctx, id)
	switch {
	case err != nil:
		return err
	case task.Session == "":
		return fault.New(fault.InvalidInput, "task %s is not a coding task", task.ID)
	case task.Workspace != scope.Workspace.Name:
		return fault.New(fault.InvalidInput, "task %s belongs to another workspace; dispatch again with workspace %q", task.ID, task.Workspace)
	case slices.ContainsFunc(s.sessions, func(session *Session) bool { return session.id == task.Session }):
		return nil
	}
	session, err := LoadSession(ctx, scope, task.Session)
	if err == nil && !task.Live && session.pending() {
		task, err = scope.Ledger.Task(ctx, session.Task)
	}
	switch {
	case err != nil:
		return err
	case task.Live:
		return fault.New(fault.Conflict, "task %s is still at work on these changes; wait for it, or cancel it", task.ID)
	case !session.pending():
		return fault.New(fault.Conflict, "task %s has no changes waiting: their state is %q", task.ID, cmp.Or(session.Changes.State, stateNone))
	case len(s.sessions) > 0 && task.Worker != s.Worker:
		return fault.New(fault.InvalidInput, "these tasks ran on different workers; name them one at a time")
	}
	s.Worker, s.sessions = task.Worker, append(s.sessions, session)
	return nil
}

// Tasks returns the start of the id of each session's latest task.
func (s *Selection) Tasks() (ids []string) {
	for _, session := range s.sessions {
		ids = append(ids, fmt.Sprintf("%.8s", session.Task))
	}
	return ids
}

// Consent shows the diffs, and is bound to them. Where a task was cut off before
// git had looked, nothing can be shown yet, and the block asks once it has.
func (s *Selection) Consent(scope *adapters.Scope) adapters.Consent {
	var detail strings.Builder
	tasks, version, files, known := s.Tasks(), sha256.New(), 0, true
	for _, session := range s.sessions {
		_, _ = fmt.Fprintln(version, session.id, session.Hash)
		fmt.Fprintf(&detail, "# task %s\n%s", session.Task, session.Preview)
		files += len(session.Changes.Files) + session.Changes.More
		known = known && session.Changes.State != stateWorking
	}
	what := fmt.Sprintf("the changes to %s of %s %s", english.Plural(files, "file", ""), english.PluralWord(len(tasks), "task", ""), strings.Join(tasks, ", "))
	consent := adapters.Consent{Required: known, Summary: "Discard " + what, Detail: detail.String(), Origin: "a coding agent"}
	if s.block == ApplyChanges {
		consent.Summary = "Apply " + what + " to " + scope.Workspace.Dir
	}
	if known {
		consent.Version = fmt.Sprintf("%x", version.Sum(nil))
	}
	return consent
}
