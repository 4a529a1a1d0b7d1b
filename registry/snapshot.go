package registry

import (
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
)

// Snapshot is everything that one person can use in one workspace, at one
// moment. Nothing changes it once it is assembled.
type Snapshot struct {
	Workspace string // its folder
	Config    *Config
	// Err is why nothing may be dispatched: config.yaml has not been valid
	// since the start, or assembly failed.
	Err         error
	Controllers []ControllerSpec  // the registered ones
	NotSetUp    map[string]string // the others, each with its fix
	Executors   []*Executor       // the usable ones, by precedence; no hidden channel
	Actions     []*Action         // by name; none that is shadowed
	Hooks       []*Hook           // by name; none that is shadowed
	Unusable    []Unusable
	Shadowed    []Shadowed
	Problems    []Problem
	Grants      Grants

	roles    map[string][]*Executor
	channels map[[2]string]*Executor
	misfits  []misfit
	env      environ.Env
	builtins map[string]*Executor
	trust    map[*Executor]bool // the verdict on each foreign executor that wants a role
}

// Unusable is an executor that is not trusted, or that its adapter cannot run here.
type Unusable struct {
	Executor *Executor
	Err      error

	check func(*Executor, environ.Env) error
}

// misfit is an executor whose manifest is broken, so that its roles are not known.
type misfit struct {
	*Manifest
	err error
}

// Shadowed is a manifest that lost its name to one of higher precedence.
type Shadowed struct {
	ID       string    `json:"id"`
	Manifest *Manifest `json:"manifest"`
	By       *Manifest `json:"by"`
}

// Role returns the executors that fill a role, most preferred first.
func (s *Snapshot) Role(role string) []*Executor { return s.roles[role] }

// Lost says why an executor that was meant for a role is not in it: the named
// one, or with no name, any of the user's own. It is nil if there is none such.
func (s *Snapshot) Lost(role, name string) error {
	meant := func(m *Manifest) bool { return m.Name == name || name == "" && m.Source == Global && !m.Foreign() }
	for _, u := range s.Unusable {
		if meant(&u.Executor.Manifest) && slices.Contains(u.Executor.Roles, role) {
			return fault.New(fault.From(u.Err).Code, "the executor %s cannot be used: %w", u.Executor.Name, u.Err)
		}
	}
	for _, m := range s.misfits {
		if meant(m.Manifest) && strings.Contains(strings.ToLower(string(m.text)), role) {
			return fault.New(fault.InvalidConfig, "the executor %s cannot be used: %w", m.Name, new(m.problem(m.err)))
		}
	}
	return nil
}

// Channel returns a hidden executor to the controller that owns it, else nil.
func (s *Snapshot) Channel(controller, name string) *Executor {
	return s.channels[[2]string{controller, name}]
}

// Registered reports whether a controller can be dispatched to.
func (s *Snapshot) Registered(controller string) bool {
	return slices.ContainsFunc(s.Controllers, func(c ControllerSpec) bool { return c.Name == controller })
}
