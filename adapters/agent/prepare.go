package agent

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/worktree"
)

// prepare finds or makes the folder that the agent works in.
func (r *run) prepare(ctx context.Context) error {
	switch input := r.session.Input; {
	case input.InPlace:
		r.watchWorkspace(ctx)
	case input.ReadOnly && input.Base == "" && r.backend.Sandboxed:
		r.Dir = r.Job.Workspace.Dir // a reader needs no copy
	default:
		return r.prepareWorktree(ctx)
	}
	return r.takeOver(ctx, stateUnverified)
}

func (r *run) watchWorkspace(ctx context.Context) {
	r.Dir = r.Job.Workspace.Dir
	var err error
	if r.baseline, err = worktree.Record(ctx, r.Job.Env, r.folder, cmp.Or(root(r.Job.Scope), r.Dir)); err != nil {
		r.Notice("Its changes cannot be listed: %v", err)
	}
}

func (r *run) prepareWorktree(ctx context.Context) error {
	top := root(r.Job.Scope)
	inside, err := filepath.Rel(top, r.Job.Workspace.Dir)
	if err != nil {
		return err
	}
	r.Job.Progress("preparing a worktree")
	tree, err := worktree.Open(ctx, r.Job.Env, r.folder)
	fresh := errors.Is(err, fs.ErrNotExist)
	if fresh {
		tree, err = r.create(ctx, top)
	} else if state := r.session.Changes.State; err == nil && (state == stateConflict || state == stateNone && r.session.Input.Base == "") {
		err = r.rebase(ctx, tree)
	}
	if err != nil {
		return err
	}
	r.Dir = filepath.Join(tree.Dir, inside)
	if _, err := os.Stat(r.Dir); err != nil {
		return fault.New(fault.InvalidInput, "the repository at %s has no file in %s that git does not ignore; use in_place", top, inside)
	}
	// A worktree that no agent has worked in is one whose set-up was cut off.
	if fresh || !r.session.pending() && r.session.Changes.State != stateNone {
		if err := r.setUp(ctx, tree); err != nil {
			return errors.Join(err, tree.Remove())
		}
	}
	r.tree = tree
	return r.takeOver(ctx, stateWorking)
}

func (r *run) create(ctx context.Context, top string) (*worktree.Worktree, error) {
	base := r.session.Input.Base
	if r.session.Changes.State == stateApplied {
		base = "" // the session's work is in the present files now
	}
	tree, err := worktree.Create(ctx, r.Job.Env, r.folder, top, base)
	if err != nil {
		return nil, err
	}
	if r.session.Changes.State == stateDiscarded {
		r.briefing = append(r.briefing, "The user discarded your earlier changes. This folder is a fresh copy.")
	} else if r.session.pending() {
		r.Notice("The session's worktree had been deleted, so this is a fresh copy. `errandry apply %s` has what it held.", r.session.Task)
	}
	patterns, consent, err := Included(r.Job.Scope)
	switch {
	case fault.Is(err, fault.NotFound):
		err = nil
	case err != nil:
	case r.Job.Snapshot.Grants.Cover(consent.Subject, consent.Version):
		err = tree.Include(ctx, patterns)
	default:
		r.Notice("The files that %[1]s names were not copied. A person can allow it with `errandry trust %[1]s`.", IncludeFile)
	}
	if err != nil {
		return nil, errors.Join(err, tree.Remove())
	}
	return tree, nil
}

func (r *run) rebase(ctx context.Context, tree *worktree.Worktree) error {
	conflicts, err := tree.Rebase(ctx)
	if len(conflicts) > 0 {
		list := strings.Join(conflicts[:min(len(conflicts), 50)], ", ")
		r.Notice("The changes were rebased onto the present files, and the agent was asked to resolve: %s", list)
		r.briefing = append(r.briefing, "The user's files have changed, and your changes were rebased onto them. "+
			"Resolve the conflicts, and remove every conflict marker, in: "+list)
	}
	return err
}

// takeOver makes this task the one that speaks for the session's changes. If it
// is cut off, the state that it leaves here is the one that stands.
func (r *run) takeOver(ctx context.Context, state string) error {
	session := r.session
	if session.pending() {
		session.Changes.State = stateSuperseded
		if err := annotate(ctx, r.Job.Scope, session); err != nil {
			return err
		}
	}
	session.Task, session.Changes.State = r.Job.TaskID, state
	facts := session.facts()
	if r.tree != nil {
		facts["worktree"] = r.tree.Dir
	}
	return errors.Join(session.save(ctx, r.Job.Scope), r.Job.Note(facts))
}

// annotate shows the session's state on its latest task, if that is still kept.
func annotate(ctx context.Context, scope *adapters.Scope, session *Session) error {
	if err := scope.Ledger.Annotate(context.WithoutCancel(ctx), session.Task, session.facts()); !fault.Is(err, fault.NotFound) {
		return err
	}
	return nil
}
