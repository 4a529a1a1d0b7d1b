package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/git"
	"errandry/internal/plainjson"
	"errandry/internal/scrub"
	"errandry/internal/worktree"
)

// The workspace's blocks that run around an agent, if it has them.
const (
	setupBlock = "coding-setup"
	checkBlock = "coding-check"
)

// PatchStream is the stream that holds a task's changes exactly.
const PatchStream = "patch"

// checks is a task's `checks`.
type checks struct {
	Passed   bool   `json:"passed"`
	ExitCode *int   `json:"exit_code,omitempty"`
	Log      string `json:"log"`             // its end; the task's log has all of it
	Error    string `json:"error,omitempty"` // why there is no exit code
}

// step runs one of the blocks in the agent's folder. It returns nil if there is none.
func (r *run) step(ctx context.Context, name string, confined bool) (*checks, error) {
	if _, err := r.Job.Snapshot.Action("block:" + name); err != nil {
		for _, problem := range r.Job.Snapshot.Problems {
			if problem.Name == name {
				return &checks{Error: problem.Error()}, err
			}
		}
		return nil, nil
	}
	r.Doing("running " + name)
	var log scrub.Tail
	output, err := r.Job.RunBlock(ctx, adapters.Block{Name: "block:" + name, Dir: r.Dir, Confined: confined, Log: &log})
	if output != nil { // test runners report on standard output, which is a block's result
		doc, _ := plainjson.Marshal(output)
		text := string(doc)
		_ = json.Unmarshal(doc, &text) // a string reads better without its quotes
		r.Log(text)
		_, _ = log.Write([]byte(text))
	}
	outcome := &checks{Passed: err == nil, Log: log.Last(2000)}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		outcome.ExitCode = new(exit.ExitCode())
	} else if err == nil {
		outcome.ExitCode = new(0)
	} else {
		outcome.Error = err.Error()
	}
	return outcome, err
}

// setUp readies a new worktree. What the block writes is not the agent's change.
func (r *run) setUp(ctx context.Context, tree *worktree.Worktree) error {
	if r.ReadOnly {
		return nil
	}
	switch outcome, err := r.step(ctx, setupBlock, false); {
	case outcome == nil:
		return nil
	case fault.Is(err, fault.Declined):
		r.Refuse("run "+setupBlock, err.Error())
		return nil
	case err != nil:
		return fault.New(SetupFailed, "%s failed, so the agent did not start; fix the block, then dispatch with this task_id: %w", setupBlock, err)
	}
	return tree.Settle(ctx)
}

// check runs the agent's edits, so it is confined as the agent is. A check that
// fails is a fact about the work, not a failure of the task.
func (r *run) check(ctx context.Context) error {
	if r.ReadOnly {
		return nil
	}
	outcome, err := r.step(ctx, checkBlock, r.backend.Sandboxed)
	if outcome == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if fault.Is(err, fault.Declined) {
		r.Refuse("run "+checkBlock, err.Error())
	}
	return r.Job.Note(adapters.Facts{"checks": outcome})
}

// account has git say what changed, however the task ended.
func (r *run) account(ctx context.Context) error {
	session := r.session
	defer os.RemoveAll(r.Temp)
	if r.baseline != nil {
		defer r.baseline.Remove() //nolint:errcheck // the sweep gets what is left
	}
	if session.Task != r.Job.TaskID { // it never got as far as the folder
		return session.save(ctx, r.Job.Scope)
	}
	var changes *worktree.Changes
	var err error
	state := stateUnapplied
	switch _, approved := r.outcome(); {
	case r.tree != nil:
		changes, err = r.tree.Changes(ctx)
	case r.baseline != nil:
		changes, err = r.baseline.Changes(ctx)
		state = stateInPlace
	case !session.Input.InPlace && !approved:
		changes = &worktree.Changes{} // the sandbox allowed none
	}
	if changes != nil && err == nil {
		session.observe(changes, state, &r.secrets)
		err = r.attach(changes)
	}
	return errors.Join(err, session.save(ctx, r.Job.Scope), r.Job.Note(session.facts()))
}

func (r *run) attach(changes *worktree.Changes) error {
	switch {
	case len(changes.Files) == 0:
		return r.Job.Attach("diff", adapters.Attachment{Data: []byte{}})
	case changes.Patch == nil:
		r.Notice("The diff is over %d MiB, so it is not kept and cannot be applied. Have the agent remove or ignore what is large.", git.MaxOutput>>20)
		return nil
	}
	err := r.Job.Attach("diff", adapters.Attachment{Data: changes.Diff})
	if r.tree != nil {
		err = cmp.Or(err, r.Job.Attach(PatchStream, adapters.Attachment{Type: "application/x-git-patch", Data: changes.Patch}))
	}
	return err
}
