package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"errandry/internal/fault"
	"errandry/internal/suggest"
)

func (a *assembly) placeExecutors() {
	type holder struct {
		*Executor
		library *Library
	}
	// An untrusted executor may win a type, which makes the work ask. It must
	// not displace one that holds a role, so it has names of its own.
	trusted, untrusted := map[string]holder{}, map[string]holder{}
	for _, library := range a.Libraries {
		for _, found := range library.Executors {
			executor, isTrusted := a.admit(found)
			if executor == nil {
				continue
			}
			winner, taken := trusted[executor.Name]
			if !taken && len(executor.Roles) == 0 && executor.Adapter == Script {
				winner, taken = untrusted[executor.Name]
			}
			switch {
			case taken && winner.library == library && len(winner.Roles) > 0 && len(executor.Roles) > 0:
				a.conflict(DuplicateExecutor, executor.Name, fmt.Sprintf("rename it in %s or in %s", winner.File, executor.File))
			case taken:
				a.shadow(executor.ID(), &executor.Manifest, &winner.Manifest, winner.library == library)
			case isTrusted:
				trusted[executor.Name] = holder{executor, library}
				a.use(executor)
			default:
				untrusted[executor.Name] = holder{executor, library}
				a.use(executor)
			}
		}
	}
}

// admit returns an executor as it may be used, or nil if it may not.
func (a *assembly) admit(found *Executor) (_ *Executor, trusted bool) {
	if found.Source == Builtin {
		return found, true
	}
	executor, spec := *found, a.adapters[found.Adapter]
	var err error
	switch {
	case a.hidden[found.Name] != nil:
		err = &Problem{Message: "this name is reserved", Hint: "rename the executor"}
	case spec == nil:
		names := slices.Sorted(maps.Keys(a.adapters))
		err = fmt.Errorf("there is no adapter %.64q%s", found.Adapter, suggest.Hint(found.Adapter, names))
	default:
		executor.Operations, err = found.operationsOn(spec)
	}
	if err != nil {
		a.report(&found.Manifest, err)
		a.out.misfits = append(a.out.misfits, misfit{&found.Manifest, err})
		return nil, false
	}
	if !found.Foreign() || len(found.Roles) == 0 && found.Adapter == Script {
		return &executor, !found.Foreign()
	}
	a.out.trust[found] = a.Trusted != nil && a.Trusted(found)
	if a.out.trust[found] {
		return &executor, true
	}
	problem := &Problem{Message: "the executor takes no role until it is trusted", Hint: "read it, then run `errandry trust " + found.ID() + "`"}
	a.report(&found.Manifest, problem)
	if len(found.SupportedTypes) == 0 {
		a.out.Unusable = append(a.out.Unusable, Unusable{Executor: &executor, Err: fault.New(fault.Forbidden, "%w", problem)})
		return nil, false
	}
	executor.Roles = nil
	return &executor, false
}

func (a *assembly) use(executor *Executor) {
	if check := a.adapters[executor.Adapter].Check; check != nil {
		if err := check(executor, a.Env); err != nil {
			a.out.Unusable = append(a.out.Unusable, Unusable{executor, err, check})
			if executor.Source != Builtin {
				a.report(&executor.Manifest, err)
			}
			return
		}
	}
	a.out.Executors = append(a.out.Executors, executor)
	for _, role := range executor.Roles {
		a.out.roles[role] = append(a.out.roles[role], executor)
	}
}

// shadow records a loser. Within one folder that is a mistake, not an override.
func (a *assembly) shadow(id string, loser, winner *Manifest, sameFolder bool) {
	a.out.Shadowed = append(a.out.Shadowed, Shadowed{ID: id, Manifest: loser, By: winner})
	if sameFolder {
		a.report(loser, &Problem{Message: "it is ignored, since " + winner.File + " has the same name", Hint: "rename one of them"})
	}
}

// winners returns the first of each ID, in the order of their names.
func winners[T interface{ ID() string }](a *assembly, libraries []*Library, of func(*Library) []T, manifest func(T) *Manifest) []T {
	type holder struct {
		*Manifest
		library *Library
	}
	var list []T
	taken := map[string]holder{}
	for _, library := range libraries {
		for _, entry := range of(library) {
			if winner, ok := taken[entry.ID()]; ok {
				a.shadow(entry.ID(), manifest(entry), winner.Manifest, winner.library == library)
				continue
			}
			taken[entry.ID()], list = holder{manifest(entry), library}, append(list, entry)
		}
	}
	slices.SortStableFunc(list, func(x, y T) int { return strings.Compare(manifest(x).Name, manifest(y).Name) })
	return list
}

func (a *assembly) placeActions() {
	var reserved []string
	for _, spec := range a.Adapters {
		reserved = append(reserved, spec.Reserved...)
	}
	allowed := func(library *Library) []*Action {
		return slices.DeleteFunc(slices.Clone(library.Actions), func(action *Action) bool {
			_, taken := oneOf(action.Name, reserved...)
			if taken = taken && action.Source != Builtin; taken {
				a.report(&action.Manifest, &Problem{Message: "this name belongs to a built-in block that cannot be replaced", Hint: "rename it"})
			}
			return taken
		})
	}
	a.out.Actions = winners(a, a.Libraries, allowed, func(action *Action) *Manifest { return &action.Manifest })
	for _, action := range a.out.Actions {
		if _, err := a.out.ExecutorFor(action); err != nil && action.Source != Builtin {
			a.report(&action.Manifest, err)
		}
	}
}

func (a *assembly) placeHooks() {
	// The user's own come first, or a project could turn one off by taking its name.
	var own, foreign []*Library
	for _, library := range a.Libraries {
		if len(library.Hooks) > 0 && library.Hooks[0].Foreign() {
			foreign = append(foreign, library)
		} else {
			own = append(own, library)
		}
	}
	a.out.Hooks = winners(a, append(own, foreign...), func(l *Library) []*Hook { return l.Hooks }, func(h *Hook) *Manifest { return &h.Manifest })
	for _, hook := range a.out.Hooks {
		if hook.Then != RunActionBlock || !hook.Enabled {
			continue
		}
		if _, err := a.out.Action(hook.Action); err != nil {
			a.report(&hook.Manifest, err)
		}
	}
}
