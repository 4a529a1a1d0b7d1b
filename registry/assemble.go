package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/suggest"
)

// Parts is everything that a snapshot is assembled from.
type Parts struct {
	Workspace   string
	Config      *Config    // nil is Defaults
	Libraries   []*Library // highest precedence first; the built-ins come after them
	Adapters    []AdapterSpec
	Controllers []ControllerSpec
	Env         environ.Env
	Grants      Grants
	// Trusted reports whether a foreign executor may take its roles. Nil trusts none.
	Trusted func(*Executor) bool
}

// Conflict is a kind of AssemblyError.
type Conflict string

// The conflicts.
const (
	DuplicateAdapter    Conflict = "duplicate_adapter"
	DuplicateController Conflict = "duplicate_controller"
	DuplicateExecutor   Conflict = "duplicate_executor" // two in one folder, so that a role's route is a guess
	SharedChannel       Conflict = "shared_channel"     // a hidden channel with two owners
	OrphanChannel       Conflict = "orphan_channel"     // a hidden channel with none
	MissingChannel      Conflict = "missing_channel"    // owned, but no adapter has it
)

// AssemblyError is a conflict that no rule of precedence settles.
type AssemblyError struct {
	Conflict Conflict
	Name     string
	Detail   string
}

func (e *AssemblyError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s %q: %s", strings.ReplaceAll(string(e.Conflict), "_", " "), e.Name, e.Detail), ": ")
}

type assembly struct {
	Parts
	out      *Snapshot
	adapters map[string]*AdapterSpec
	hidden   map[string]*Executor
}

// Assemble settles precedence, roles and routes. It reads no file and changes
// none of its parts. A conflict is in the snapshot's Err, as an *AssemblyError.
func Assemble(parts Parts) *Snapshot {
	a := assembly{Parts: parts, adapters: map[string]*AdapterSpec{}, hidden: map[string]*Executor{}, out: &Snapshot{
		Workspace: parts.Workspace, Config: cmp.Or(parts.Config, Defaults()), Grants: parts.Grants, NotSetUp: map[string]string{},
		roles: map[string][]*Executor{}, channels: map[[2]string]*Executor{},
		env: parts.Env, builtins: map[string]*Executor{}, trust: map[*Executor]bool{},
	}}
	builtin := a.builtins()
	a.Libraries = append(slices.Clip(a.Libraries), builtin)
	for _, library := range a.Libraries {
		a.out.Problems = append(a.out.Problems, library.Problems...)
	}
	a.placeExecutors()
	a.placeActions()
	a.placeHooks()
	a.placeChannels()
	a.registerControllers()
	return a.out
}

func (a *assembly) conflict(conflict Conflict, name, detail string) {
	a.out.Err = cmp.Or(a.out.Err, fault.New(fault.InvalidConfig, "%w", &AssemblyError{conflict, name, detail}))
}

func (a *assembly) report(m *Manifest, err error) {
	a.out.Problems = append(a.out.Problems, m.problem(err))
}

// builtins gathers what the adapters bring, and sets the hidden channels aside.
func (a *assembly) builtins() *Library {
	library := &Library{}
	for i := range a.Adapters {
		spec := &a.Adapters[i]
		if a.adapters[spec.Name] != nil {
			a.conflict(DuplicateAdapter, spec.Name, "")
		}
		a.adapters[spec.Name] = spec
		for _, executor := range spec.Executors {
			executor.Source, executor.Adapter = Builtin, spec.Name
			executor.Operations, _ = executor.operationsOn(spec) // only a manifest's can fail
			if a.hidden[executor.Name] != nil || a.out.builtins[executor.Name] != nil {
				a.conflict(DuplicateExecutor, executor.Name, "two adapters bring it")
			}
			if executor.Hidden {
				a.hidden[executor.Name] = &executor
			} else {
				a.out.builtins[executor.Name] = &executor
				library.Executors = append(library.Executors, &executor)
			}
		}
		for _, action := range spec.Actions {
			action.Source, action.Type = Builtin, cmp.Or(action.Type, Block)
			library.Actions = append(library.Actions, &action)
		}
	}
	return library
}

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
func winners[T interface{ ID() string }](a *assembly, of func(*Library) []T, manifest func(T) *Manifest) []T {
	type holder struct {
		*Manifest
		library *Library
	}
	var list []T
	taken := map[string]holder{}
	for _, library := range a.Libraries {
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
	a.out.Actions = winners(a, allowed, func(action *Action) *Manifest { return &action.Manifest })
	for _, action := range a.out.Actions {
		if _, err := a.out.ExecutorFor(action); err != nil && action.Source != Builtin {
			a.report(&action.Manifest, err)
		}
	}
}

func (a *assembly) placeHooks() {
	a.out.Hooks = winners(a, func(l *Library) []*Hook { return l.Hooks }, func(h *Hook) *Manifest { return &h.Manifest })
	for _, hook := range a.out.Hooks {
		if hook.Then != RunActionBlock || !hook.Enabled {
			continue
		}
		if _, err := a.out.Action(hook.Action); err != nil {
			a.report(&hook.Manifest, err)
		}
	}
}

func (a *assembly) placeChannels() {
	owners := map[string]string{}
	for _, controller := range a.Controllers {
		for _, name := range controller.Channels {
			switch {
			case a.hidden[name] == nil:
				a.conflict(MissingChannel, name, controller.Name+" owns it, but no adapter brings it")
			case owners[name] != "":
				a.conflict(SharedChannel, name, owners[name]+" and "+controller.Name+" both own it")
			default:
				owners[name] = controller.Name
				a.out.channels[[2]string{controller.Name, name}] = a.hidden[name]
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.hidden)) {
		if owners[name] == "" {
			a.conflict(OrphanChannel, name, "no controller owns it")
		}
	}
}

func (a *assembly) registerControllers() {
	var registered []ControllerSpec
	seen := map[string]bool{}
	for _, controller := range a.Controllers {
		if seen[controller.Name] {
			a.conflict(DuplicateController, controller.Name, "")
			continue
		}
		seen[controller.Name] = true
		fix := ""
		if enabled, set := a.out.Config.Controllers[controller.Name]; set && !enabled {
			fix = "it is turned off under `controllers` in config.yaml"
		} else if controller.Missing != nil {
			fix = controller.Missing(a.out)
		}
		if fix != "" {
			a.out.NotSetUp[controller.Name] = fix
			continue
		}
		controller.Slots = cmp.Or(a.out.Config.Concurrency[controller.Name], controller.Slots)
		registered = append(registered, controller)
	}
	a.out.Controllers = registered
}
