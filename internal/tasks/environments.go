package tasks

import (
	"context"
	"errors"
	"slices"
	"sync"

	"errandry/internal/environ"
)

// Environments knows which environment each task runs in. None is ever stored,
// so after a restart a task borrows that of a client of its workspace.
type Environments struct {
	// Base is this process's own environment.
	Base environ.Env
	// Owner is the one person whose clients are on this machine, and lend theirs.
	Owner string
	// Shared says that tasks may run elsewhere, so each gets its worker's Base.
	Shared bool

	byTask, byWorkspace sync.Map
}

func (e *Environments) remember(taskID string, env environ.Env) {
	if !e.Shared {
		e.byTask.Store(taskID, env)
	}
}

func (e *Environments) forget(taskID string) { e.byTask.Delete(taskID) }

// Latest returns the environment of a workspace's latest client, else Base.
func (e *Environments) Latest(workspace string) environ.Env {
	if env, ok := e.byWorkspace.Load(workspace); ok {
		return env.(environ.Env)
	}
	return e.Base
}

// EnvOf returns the environment that a task runs in.
func (e *Environments) EnvOf(task *Task) environ.Env {
	if env, ok := e.byTask.Load(task.ID); ok {
		return env.(environ.Env)
	}
	if task.Person != e.Owner {
		return e.Base
	}
	return e.Latest(task.Workspace)
}

func lacking(env environ.Env, task *Task) []string {
	return slices.DeleteFunc(slices.Clone(task.Vars), func(name string) bool { return env[name] != "" })
}

// Attach offers a client's environment to the tasks of its workspace that have
// lost their own.
func (l *Lifecycle) Attach(ctx context.Context, workspace string, env environ.Env) error {
	if l.Shared {
		return nil
	}
	l.byWorkspace.Store(workspace, env)
	live, err := l.store.Tasks(ctx, Query{Workspace: workspace, Person: l.Owner, Live: true})
	for _, task := range live {
		if len(task.Vars) > 0 && len(lacking(env, task)) == 0 {
			l.byTask.LoadOrStore(task.ID, env)
		}
	}
	return errors.Join(err, l.Unpark(ctx))
}
