package tasks

import (
	"context"
	"slices"
	"sync"

	"errandry/internal/environ"
)

// Environments knows which environment each task runs in. None is ever stored,
// so after a restart a task borrows that of a client of its workspace.
type Environments struct {
	// Base is this process's own environment.
	Base environ.Env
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
	return e.Latest(task.Workspace)
}

// recall is EnvOf, with the variables that the task needs and it lacks.
func (e *Environments) recall(task *Task) (env environ.Env, missing []string) {
	env = e.EnvOf(task)
	return env, lacking(env, task)
}

func lacking(env environ.Env, task *Task) []string {
	return slices.DeleteFunc(slices.Clone(task.Vars), func(name string) bool { return env[name] != "" })
}

// Attach offers a client's environment to the tasks of its workspace that lost
// their own, and queues those that were waiting for it.
func (l *Lifecycle) Attach(ctx context.Context, workspace string, env environ.Env) error {
	if !l.Shared {
		l.byWorkspace.Store(workspace, env)
	}
	queued, err := l.store.Tasks(ctx, Query{Workspace: workspace, Live: true, State: Queued})
	if err != nil {
		return err
	}
	for _, task := range queued {
		if _, has := l.byTask.Load(task.ID); has || len(task.Vars) == 0 || len(lacking(env, task)) > 0 {
			continue
		}
		l.remember(task.ID, env)
		// Changing it even if it is not parked yet defeats a start that is about to park it.
		_, err := l.update(ctx, task, func(c *Change) error {
			if c.Task.State != Queued {
				return errNoChange
			}
			c.Task.Parked, c.Task.Progress = false, ""
			c.settle()
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
