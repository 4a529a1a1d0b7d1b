package registry

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"errandry/internal/fault"
	"errandry/internal/suggest"
)

// Action finds a block or capability by NAME or TYPE:NAME.
func (s *Snapshot) Action(name string) (*Action, error) {
	kind, bare, typed := strings.Cut(norm.NFC.String(strings.TrimSpace(name)), ":")
	if !typed {
		bare = kind
	}
	first, _ := slices.BinarySearchFunc(s.Actions, bare, func(a *Action, name string) int { return strings.Compare(a.Name, name) })
	var found *Action
	var ids []string
	for _, action := range s.Actions[first:] {
		if action.Name != bare {
			break
		}
		if !typed || strings.EqualFold(action.Type, kind) {
			found, ids = action, append(ids, action.ID())
		}
	}
	switch len(ids) {
	case 0:
		return nil, s.noAction(name, bare)
	case 1:
		return found, nil
	}
	return nil, fault.New(fault.Ambiguous, "%q names several actions; use one of: %s", bare, strings.Join(ids, ", "))
}

func (s *Snapshot) noAction(name, bare string) error {
	for _, problem := range s.Problems {
		if problem.Name == bare && problem.File != "" {
			return fault.New(fault.NotFound, "there is no usable action %.64q: %w", name, &problem)
		}
	}
	names := make([]string, len(s.Actions))
	for i, action := range s.Actions {
		names[i] = action.Name
	}
	return fault.New(fault.NotFound, "there is no action %.64q%s; `catalog` lists them", name, suggest.Hint(bare, names))
}

// ExecutorFor returns the executor that runs an action: the one that it pins,
// else for a capability the first that supports its type. A pin that cannot be
// honoured is an error, since something else would run the action differently.
func (s *Snapshot) ExecutorFor(action *Action) (*Executor, error) {
	capability := action.Type != Block && action.Type != HookType
	if action.Source == Builtin || !capability && action.Executor == "" {
		if executor := s.builtins[cmp.Or(action.Executor, Script)]; executor != nil {
			return executor, nil
		}
		return nil, fault.New(fault.NotFound, "this build has no executor for %s", action.ID())
	}
	var names []string
	for _, executor := range s.Executors {
		supports := slices.Contains(executor.SupportedTypes, action.Type)
		switch pinned := executor.Name == action.Executor; {
		case supports && (pinned || action.Executor == ""), pinned && !capability && len(executor.SupportedTypes) > 0:
			return executor, nil
		case pinned:
			return nil, fault.New(fault.InvalidConfig, "%s pins the executor %q, which does not support the type %q; pin another, or add the type to its supportedTypes", action.ID(), executor.Name, action.Type)
		}
		names = append(names, executor.Name)
	}
	if action.Executor != "" {
		return nil, fault.New(fault.NotFound, "%s pins the executor %.64q, which does not exist%s; install it, or remove the pin", action.ID(), action.Executor, suggest.Hint(action.Executor, names))
	}
	return nil, fault.New(fault.NotFound, "no executor supports the type %q of %s; write one with `errandry new executor`, or find one with `errandry marketplace search`", action.Type, action.ID())
}

// Hook finds a hook by name.
func (s *Snapshot) Hook(name string) *Hook {
	if at := slices.IndexFunc(s.Hooks, func(h *Hook) bool { return h.Name == name }); at >= 0 {
		return s.Hooks[at]
	}
	return nil
}

// OperationFor lays an action's policy over that of the operation that runs it.
func (e *Executor) OperationFor(action *Action) Operation {
	name := Run
	if action.Source == Builtin {
		name = action.Name
	}
	op, _ := e.Operation(name)
	op.Timeout = cmp.Or(action.Timeout, op.Timeout)
	op.ReadOnly = op.ReadOnly || action.ReadOnly
	if op.Confirm == nil || !*op.Confirm { // whichever wants a person asked has its way
		op.Confirm = cmp.Or(action.Confirm, op.Confirm)
	}
	return op
}
