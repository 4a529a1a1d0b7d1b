// Package codex runs coding tasks on `codex app-server`. One warm server holds
// the conversations of all tasks that would start it the same way.
package codex

import (
	"context"
	"slices"

	"errandry/adapters"
	"errandry/adapters/agent"
	"errandry/adapters/deterministic"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/registry"
)

const name = "codex"

// ownVariables are those that say where Codex keeps its login, or stand in for it.
var ownVariables = []string{"CODEX_HOME", "CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", "DBUS_SESSION_BUS_ADDRESS"}

type settings struct {
	agent.Program `yaml:",inline"`
	Model         string               `yaml:"model"`
	Network       bool                 `yaml:"network"` // lets commands reach the network unasked
	Backend       string               `yaml:"backend"`
	Script        deterministic.Script `yaml:"script"`

	sandboxed bool
}

func settingsOf(executor *registry.Executor) (s settings, err error) {
	if err := agent.Settings(executor, &s); err != nil {
		return s, err
	}
	// A program or an environment that a project chose need not be Codex at all.
	s.sandboxed = !executor.Foreign() || len(s.Command)+len(s.Env)+len(s.Pass) == 0
	switch {
	case s.Backend == deterministic.Name:
		return s, s.Script.Check()
	case s.Backend != "" && s.Backend != "live":
		return s, fault.New(fault.InvalidConfig, "there is no backend %.64q; use live or deterministic", s.Backend)
	case s.Script != nil:
		return s, fault.New(fault.InvalidConfig, "only `backend: deterministic` plays a script")
	case s.Network && executor.Foreign():
		return s, fault.New(fault.InvalidConfig, "only your own executors can loosen the sandbox; remove settings.network")
	case len(s.Command) == 0:
		s.Command = []string{name}
	}
	if !slices.Contains(s.Command, "app-server") {
		s.Command = append(s.Command, "app-server")
	}
	s.Pass = append(s.Pass, ownVariables...)
	return s, nil
}

// Adapter is the codex adapter. Its zero value is ready.
type Adapter struct{ pool pool }

// Spec implements adapters.Adapter.
func (*Adapter) Spec() registry.AdapterSpec {
	return registry.AdapterSpec{
		Name:       name,
		Operations: agent.Operations(true),
		Executors:  []registry.Executor{{Manifest: registry.Manifest{Name: name, Description: "OpenAI's Codex"}, Roles: []string{agent.Role}}},
		Check: func(executor *registry.Executor, env environ.Env) error {
			s, err := settingsOf(executor)
			if err == nil && s.Backend != deterministic.Name {
				_, err = s.Resolve(env)
			}
			return err
		},
	}
}

// Describe implements agent.Adapter.
func (*Adapter) Describe(executor *registry.Executor) (_ agent.Program, sandboxed bool) {
	s, _ := settingsOf(executor) // assembly has checked them
	return s.Program, s.sandboxed
}

// Run implements adapters.Runner.
func (a *Adapter) Run(ctx context.Context, job *adapters.Job) (any, error) {
	s, err := settingsOf(job.Executor)
	if err != nil {
		return nil, err
	}
	if s.Backend == deterministic.Name {
		return s.Script.Backend().Run(ctx, job)
	}
	launch, err := s.Resolve(job.Env)
	if err != nil {
		return nil, err
	}
	defer a.pool.release(a.pool.acquire(launch)) // a cold server starts while the worktree is made
	open := func(ctx context.Context, work *agent.Work) (agent.Agent, error) {
		work.Redact(launch)
		opened, err := a.open(ctx, launch, s, work)
		if fault.Is(err, agent.Died) { // nothing has happened yet, so another try is safe
			opened, err = a.open(ctx, launch, s, work)
		}
		return opened, err
	}
	return agent.Backend{Name: name, Sandboxed: s.sandboxed, Open: open}.Run(ctx, job)
}

// Examine implements adapters.Examiner.
func (a *Adapter) Examine(ctx context.Context, scope *adapters.Scope) []adapters.Finding {
	return agent.Examine(scope, name, func(executor *registry.Executor) (string, error) {
		s, _ := settingsOf(executor) // assembly has checked them
		if s.Backend == deterministic.Name {
			return "plays a script, with no model", nil
		}
		launch, err := s.Resolve(scope.Env)
		if err != nil {
			return "", err
		}
		server := a.pool.acquire(launch)
		defer a.pool.release(server)
		return launch.Argv[0] + " starts, and has what it needs to log in", server.loggedIn(ctx)
	})
}

// Close stops the servers.
func (a *Adapter) Close() error {
	for _, server := range a.pool.all() {
		server.stop()
	}
	return nil
}
