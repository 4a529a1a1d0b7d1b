package registry

import (
	"errors"
	"testing"

	"errandry/internal/environ"
	"errandry/internal/fault"
)

func named(name string) Manifest { return Manifest{Name: name} }

// wiring has an agent with two built-in executors, and a camera behind a hidden channel.
func wiring() Parts {
	return Parts{
		Adapters: []AdapterSpec{
			{
				Name: Script, Operations: []Operation{{Name: Run}}, Executors: []Executor{{Manifest: named(Script), SupportedTypes: []string{"skill"}}},
				Actions: []Action{{Manifest: named("apply"), Executor: Script}}, Reserved: []string{"apply"},
			},
			{
				Name: "agent", Operations: []Operation{{Name: "turn", Resumable: true}},
				Executors: []Executor{{Manifest: named("first"), Roles: []string{"coding"}}, {Manifest: named("second"), Roles: []string{"coding"}}},
				Check: func(e *Executor, env environ.Env) error {
					if env["MISSING"] == e.Name || env["MISSING"] == "all" {
						return fault.New(fault.NotInstalled, "not installed")
					}
					return nil
				},
			},
			{Name: "camera", Executors: []Executor{{Manifest: named("eye"), Hidden: true}}},
		},
		Controllers: []ControllerSpec{
			{Name: "vision", Channels: []string{"eye"}},
			{Name: "coding", Missing: func(s *Snapshot) string {
				if len(s.Role("coding")) == 0 {
					return "install an agent"
				}
				return ""
			}},
		},
	}
}

func executors(t *testing.T, source Source, texts ...string) *Library {
	library := &Library{}
	for _, text := range texts {
		executor, err := parseExecutor(Manifest{Source: source, text: []byte(text)})
		must(t, err)
		library.Executors = append(library.Executors, executor)
	}
	return library
}

func coders(s *Snapshot) (names []string) {
	for _, executor := range s.Role("coding") {
		names = append(names, string(executor.Source)+" "+executor.Name)
	}
	return names
}

func TestRolesFollowPrecedenceAndTrust(t *testing.T) {
	parts := wiring()
	parts.Libraries = []*Library{
		executors(t, Project, "{name: first, adapter: agent, roles: coding}", "{name: first, adapter: agent, roles: coding}", "{name: second, supportedTypes: skill}"),
		executors(t, Global, "{name: any-name, adapter: agent, roles: Coding, operations: [{name: turn, timeout: 1m, confirm: true, input: {required: [a]}}]}"),
	}
	snapshot := Assemble(parts)
	must(t, snapshot.Err)
	same(t, coders(snapshot), []string{"global any-name", "builtin first", "builtin second"})
	turn, _ := snapshot.Role("coding")[0].Operation("turn")
	same(t, encoded(turn), `{"name":"turn","input":{"required":["a"]},"confirm":true,"timeout":60000000000,"resumable":true}`)
	same(t, parts.Adapters[1].Operations[0].Timeout, 0)

	parts.Trusted = func(*Executor) bool { return true }
	conflict, _ := errors.AsType[*AssemblyError](Assemble(parts).Err)
	same(t, conflict.Conflict, DuplicateExecutor)
	parts.Libraries[0].Executors = parts.Libraries[0].Executors[1:]
	same(t, coders(Assemble(parts)), []string{"project first", "global any-name", "builtin second"})
}

func TestMissingControllersAreValid(t *testing.T) {
	parts := wiring()
	parts.Env, parts.Config = environ.Env{"MISSING": "all"}, &Config{Controllers: map[string]bool{"vision": false}}
	snapshot := Assemble(parts)
	must(t, snapshot.Err)
	same(t, []int{len(snapshot.Controllers), len(snapshot.Problems), len(snapshot.Unusable)}, []int{0, 0, 2})
	same(t, snapshot.NotSetUp["coding"], "install an agent")

	parts.Libraries = []*Library{executors(t, Global, "{name: mine, adapter: agent}", "{name: typo, adapter: agnt}", "{name: op, adapter: agent, operations: [name: fly]}")}
	same(t, len(Assemble(parts).Problems), 3)
}

func TestHiddenAndReservedNamesCannotBeTaken(t *testing.T) {
	parts := wiring()
	pinned := &Action{Manifest: Manifest{Name: "peek", Source: Global}, Type: Block, Executor: "eye"}
	parts.Libraries = []*Library{executors(t, Global, "{name: eye, supportedTypes: skill}"), {Actions: []*Action{pinned, {Manifest: Manifest{Name: "apply", Source: Global}, Type: "skill"}}}}
	snapshot := Assemble(parts)
	must(t, snapshot.Err)
	same(t, snapshot.Channel("vision", "eye").Source, Builtin)
	same(t, snapshot.Channel("coding", "eye") == nil, true)
	_, err := snapshot.ExecutorFor(pinned)
	says(t, err, "which does not exist")
	apply, err := snapshot.Action("apply")
	must(t, err)
	same(t, apply.Source, Builtin)
}

func TestConflictsAreTyped(t *testing.T) {
	for want, spoil := range map[Conflict]func(*Parts){
		DuplicateAdapter:    func(p *Parts) { p.Adapters = append(p.Adapters, AdapterSpec{Name: "agent"}) },
		DuplicateController: func(p *Parts) { p.Controllers = append(p.Controllers, ControllerSpec{Name: "coding"}) },
		DuplicateExecutor:   func(p *Parts) { p.Adapters[1].Executors[0].Name = "eye" },
		SharedChannel:       func(p *Parts) { p.Controllers[1].Channels = []string{"eye"} },
		OrphanChannel:       func(p *Parts) { p.Controllers[0].Channels = nil },
		MissingChannel:      func(p *Parts) { p.Controllers[1].Channels = []string{"ear"} },
	} {
		parts := wiring()
		spoil(&parts)
		err := Assemble(parts).Err
		if conflict, ok := errors.AsType[*AssemblyError](err); !ok || conflict.Conflict != want || !fault.Is(err, fault.InvalidConfig) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
