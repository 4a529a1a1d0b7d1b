package agent

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errandry/adapters"
	"errandry/internal/fault"
	"errandry/internal/worktree"
)

// Backend is one kind of agent.
type Backend struct {
	Name      string
	Sandboxed bool
	Open      Opener
}

// run is one task of a session.
type run struct {
	*Work
	backend Backend
	session *Session
	folder  string

	// One of these says what changed, unless nothing could or git cannot tell.
	tree     *worktree.Worktree
	baseline *worktree.Baseline

	briefing []string // what the host has to tell the agent first
	queue    []string // the messages for the next turn
}

// Run does a coding job on the backend.
func (b Backend) Run(ctx context.Context, job *adapters.Job) (any, error) {
	folder := folderOf(job.Scope, job.Session)
	release, err := hold(ctx, folder)
	if err != nil {
		return nil, err
	}
	defer release()
	session, err := LoadSession(ctx, job.Scope, job.Session)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(job.Input, &session.Input); err != nil {
		return nil, err
	}
	r := &run{backend: b, session: session, folder: folder, Work: &Work{
		Job: job, Temp: filepath.Join(folder, ".tmp"), ReadOnly: session.Input.ReadOnly, Thread: session.Thread,
		result: Result{Executor: job.Executor.Name, Backend: b.Name},
	}}
	r.queue = append(slices.DeleteFunc(session.Unsent, func(text string) bool { return text == job.Instruction }), job.Instruction)

	err = errors.Join(os.MkdirAll(r.Temp, 0o700), r.meanwhile(ctx, nil, func() error { return r.prepare(ctx) }))
	if err == nil {
		err = r.converse(ctx)
	}
	if session.Unsent = append(r.unheard, r.queue...); ctx.Err() != nil {
		session.Unsent = nil
	}
	err = errors.Join(err, r.account(context.WithoutCancel(ctx)))
	go sweep(context.WithoutCancel(ctx), job.Scope)

	result, approved := r.outcome()
	// In a sandboxed copy, the diff is all that an agent can have done.
	if fault.Is(err, Died) && (approved || !b.Sandboxed || session.Input.InPlace) {
		err = fault.New(fault.Interrupted, "%w", err)
	}
	return result, err
}

// converse runs turns until no message is left.
func (r *run) converse(ctx context.Context) error {
	var agent Agent
	err := r.meanwhile(ctx, nil, func() (err error) {
		r.Job.Progress("starting " + r.Job.Executor.Name)
		agent, err = r.backend.Open(ctx, r.Work)
		return err
	})
	if err != nil {
		return err
	}
	defer agent.Close()
	if r.session.Thread != agent.Thread() {
		if r.session.Thread != "" {
			r.Notice("%s could not resume the earlier conversation, and started a new one on the same files.", r.Job.Executor.Name)
		}
		r.session.Thread = agent.Thread()
		r.raise("threadCreated")
	}
	defer r.raise("threadCompleted")
	if err := r.session.save(ctx, r.Job.Scope); err != nil {
		return err
	}
	for len(r.queue) > 0 {
		if err := r.turn(ctx, agent); err != nil {
			return err
		}
		if err := r.meanwhile(ctx, nil, func() error { return r.check(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) turn(ctx context.Context, agent Agent) error {
	done, err := agent.Start(ctx, strings.Join(append(r.briefing, r.queue...), "\n\n"))
	if err != nil {
		return err
	}
	r.briefing, r.queue = nil, nil
	r.Job.Progress("thinking")
	r.raise("agentStarted")
	defer r.raise("agentCompleted")
	steerer, _ := agent.(Steerer)
	return r.meanwhile(ctx, steerer, func() error { return <-done })
}

// meanwhile takes the messages that arrive during a step: into the turn under
// way if the steerer can, else for the next turn. One that comes after the last
// step is never taken, and so continues the session.
func (r *run) meanwhile(ctx context.Context, steerer Steerer, step func() error) error {
	done := make(chan error, 1)
	go func() { done <- step() }()
	take := func(message adapters.Steer) {
		how := adapters.Steered
		if steerer == nil || !steerer.Steer(ctx, message.Text) {
			r.queue, how = append(r.queue, message.Text), adapters.Queued
		}
		r.Log(string(how) + ": " + message.Text)
		message.Taken(how)
	}
	for {
		select {
		case message := <-r.Job.Steers():
			take(message)
		case err := <-done:
			for steerer = nil; len(r.Job.Steers()) > 0; {
				take(<-r.Job.Steers())
			}
			return err
		}
	}
}

func (r *run) raise(kind string) {
	facts := adapters.Facts{"session_id": r.Job.Session, "executor": r.Job.Executor.Name}
	_ = r.Job.Raise(adapters.Event{Kind: kind, Quiet: true, Facts: facts}) // only hooks would miss it
}
