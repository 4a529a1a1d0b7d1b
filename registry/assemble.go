package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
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
		a.out.misfits = append(a.out.misfits, library.misfits...)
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
			executor.Source, executor.Adapter, executor.Version = Builtin, spec.Name, cmp.Or(executor.Version, defaultVersion)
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
			action.Source, action.Type, action.Version = Builtin, cmp.Or(action.Type, Block), cmp.Or(action.Version, defaultVersion)
			library.Actions = append(library.Actions, &action)
		}
	}
	return library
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
