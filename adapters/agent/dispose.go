package agent

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/git"
	"errandry/internal/scrub"
	"errandry/internal/worktree"
)

// held is a session whose worktree a block has to itself.
type held struct {
	*Session
	tree    *worktree.Worktree // nil if someone deleted it
	changes *worktree.Changes
}

// Run applies or discards, as the job's operation says.
func (Review) Run(ctx context.Context, job *adapters.Job) (any, error) {
	block := job.Operation.Name
	selection, err := Select(ctx, job.Scope, block, job.Input)
	if err != nil {
		return nil, err
	}
	briefly, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for _, session := range selection.sessions {
		release, err := hold(briefly, folderOf(job.Scope, session.id))
		if err != nil {
			return nil, fault.New(fault.Conflict, "the worktree of task %s is in use; try again when its session is at rest: %w", session.Task, err)
		}
		defer release()
	}
	if selection, err = Select(ctx, job.Scope, block, job.Input); err != nil { // now it cannot change
		return nil, err
	}
	var work []held
	// A worktree can be edited by hand, so what was shown is compared with what
	// is there, again after every decision.
	for approved := job.Version; ; {
		if work, err = selection.look(ctx, job.Scope); err != nil {
			return nil, err
		}
		consent := selection.Consent(job.Scope)
		if consent.Version == approved {
			break
		}
		if err := job.Ask(ctx, consent); err != nil {
			return nil, err
		}
		approved = consent.Version
	}
	if block == DiscardChanges {
		return dispose(ctx, job, work, stateDiscarded)
	}
	if err := apply(ctx, job, work); err != nil {
		return nil, err
	}
	return dispose(ctx, job, work, stateApplied)
}

// look reads the worktrees as they are now.
func (s *Selection) look(ctx context.Context, scope *adapters.Scope) ([]held, error) {
	var work []held
	for _, session := range s.sessions {
		h := held{Session: session, changes: &worktree.Changes{}}
		var err error
		if h.tree, err = worktree.Open(ctx, scope.Env, folderOf(scope, session.id)); err == nil {
			h.changes, err = h.tree.Changes(ctx)
		}
		switch {
		case err != nil && s.block == DiscardChanges: // what is broken can still be thrown away
			session.Changes.State = stateUnapplied
		case errors.Is(err, fs.ErrNotExist):
			return nil, fault.New(fault.NotFound, "the worktree of task %[1]s is gone; `errandry apply %[1]s` applies the diff that was kept", session.Task)
		case err != nil:
			return nil, err
		case s.block == ApplyChanges && len(h.changes.Files) > 0 && h.changes.Patch == nil:
			return nil, fault.New(fault.TooLarge, "the diff of task %s is over %d MiB; copy what you need from %s", session.Task, git.MaxOutput>>20, h.tree.Dir)
		case h.changes.Hash() != session.Hash || session.Changes.State == stateWorking:
			session.observe(h.changes, stateUnapplied, new(scrub.Secrets))
		}
		work = append(work, h)
	}
	return work, nil
}

func apply(ctx context.Context, job *adapters.Job, work []held) error {
	var patches []worktree.Patch
	var owners []held
	for _, h := range work {
		if len(h.changes.Files) > 0 {
			patches, owners = append(patches, worktree.Patch{Data: h.changes.Patch, Objects: h.tree.Objects()}), append(owners, h)
		}
	}
	_, err := worktree.Apply(ctx, job.Env, root(job.Scope), patches...)
	conflict, ok := errors.AsType[*worktree.Conflict](err)
	if !ok {
		return err
	}
	session := owners[conflict.Patch].Session
	session.Changes.State = stateConflict
	fix := "dispatch to coding with that task_id, and its agent rebases them"
	if conflict.Patch > 0 {
		fix = "apply the others first, then " + fix
	}
	return errors.Join(fault.New(fault.Conflict, "%w, in task %s; %s", err, session.Task, fix), session.save(ctx, job.Scope), annotate(ctx, job.Scope, session))
}

// dispose records the decision, and then removes the worktrees.
func dispose(ctx context.Context, job *adapters.Job, work []held, state string) (any, error) {
	type task struct {
		TaskID string `json:"task_id"`
		summary
	}
	var tasks []task
	var err error
	for _, h := range work {
		h.Changes.State, h.Preview = state, ""
		tasks = append(tasks, task{h.Task, h.Changes})
		err = errors.Join(err, h.save(ctx, job.Scope), annotate(ctx, job.Scope, h.Session))
		if h.tree != nil {
			err = errors.Join(err, h.tree.Remove())
		}
	}
	if err != nil {
		err = fault.New(fault.Interrupted, "the changes were %s, but tidying up failed: %w", state, err)
	}
	return map[string]any{"tasks": tasks}, err
}
