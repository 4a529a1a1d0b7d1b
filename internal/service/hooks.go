package service

import (
	"context"

	"errandry/adapters"
	"errandry/registry"
)

const hookFailureRecord = "hook_failure"

// hookFailure is why a hook's last firing made no task.
type hookFailure struct {
	Version string `json:"version"` // of the hook's file, whose next edit clears it
	Message string `json:"message"`
}

// WatchRegistry signals whenever manifests, grants or workspaces may have changed.
func (s *Service) WatchRegistry() (changes <-chan struct{}, stop func()) {
	watcher := s.Store.Watch(registryTopics...)
	return watcher.C, watcher.Stop
}

// NoteFiring records why a hook could not dispatch, or with nil that it could.
// There is then no task that would show the failure.
func NoteFiring(ctx context.Context, scope *adapters.Scope, hook *registry.Hook, failure error) error {
	key := scope.Workspace.Name + "/" + hook.Name
	if failure != nil {
		version, _ := hook.Digest() // a hook is one file, already read
		return scope.Ledger.Put(ctx, hookFailureRecord, key, hookFailure{version, failure.Error()})
	}
	if found, err := scope.Ledger.Get(ctx, hookFailureRecord, key, new(hookFailure)); !found {
		return err
	}
	return scope.Ledger.Put(ctx, hookFailureRecord, key, nil)
}

// stalledHooks reports the hooks that a person counts on, but that do not run.
func stalledHooks(ctx context.Context, scope *adapters.Scope) []registry.Problem {
	_, problems := scope.Snapshot.IdleHooks()
	for _, hook := range scope.Snapshot.Hooks {
		var failure hookFailure
		found, _ := scope.Ledger.Get(ctx, hookFailureRecord, scope.Workspace.Name+"/"+hook.Name, &failure)
		if version, _ := hook.Digest(); found && failure.Version == version {
			problems = append(problems, registry.Problem{Name: hook.Name, File: hook.File, Message: "the hook fired, but nothing ran: " + failure.Message})
		}
	}
	return fitList(problems, problemsShare/2, cleanProblem)
}
