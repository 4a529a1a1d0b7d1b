package agent

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/registry"
)

// proxies are the variables without which some networks reach no model.
var proxies = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy", "NODE_EXTRA_CA_CERTS"}

var secretName = regexp.MustCompile(`(?i)key|token|secret|password|credential`)

// Program is the settings that say how to start an agent.
type Program struct {
	Command []string          `yaml:"command" json:"command,omitempty"`
	Env     map[string]string `yaml:"env" json:"env,omitempty"`
	Pass    []string          `yaml:"pass" json:"pass,omitempty"` // the client's variables to pass on, where set
}

// Settings decodes an executor's settings, and refuses keys that into lacks.
func Settings(executor *registry.Executor, into any) error {
	if len(executor.Settings) == 0 {
		return nil
	}
	if problem, ok := errors.AsType[*registry.Problem](registry.Decode(executor.Settings, into)); ok {
		problem.Line = 0 // it counts in the settings alone
		return fault.New(fault.InvalidConfig, "in settings: %w", problem)
	}
	return nil
}

// Vars names the client's variables that starting the program reads.
func (p Program) Vars() []string {
	return slices.Concat([]string{"PATH"}, p.Pass, environ.Names(slices.AppendSeq(slices.Clone(p.Command), maps.Values(p.Env))...))
}

// Launch is a Program, resolved in one client's environment.
type Launch struct {
	Argv []string
	Env  environ.Env
}

// Resolve expands each ${VAR}, and finds the program.
func (p Program) Resolve(client environ.Env) (launch Launch, err error) {
	if len(p.Command) == 0 {
		return launch, fault.New(fault.InvalidConfig, "settings.command is missing; give the agent's command as a list")
	}
	launch = Launch{Argv: slices.Clone(p.Command), Env: client.Minimal(slices.Concat(proxies, p.Pass)...)}
	for name, value := range p.Env {
		if launch.Env[name], err = client.Expand(value); err != nil {
			return launch, err
		}
	}
	for i, word := range launch.Argv {
		if launch.Argv[i], err = client.ExpandPath(word); err != nil {
			return launch, err
		}
	}
	launch.Argv[0], err = launch.Env.LookPath(launch.Argv[0])
	return launch, err
}

// Secrets returns the values that must stay out of what a task records.
func (l Launch) Secrets() []string {
	var secrets []string
	for name, value := range l.Env {
		if secretName.MatchString(name) || slices.Contains(proxies, name) && strings.Contains(value, "@") {
			secrets = append(secrets, value)
		}
	}
	return secrets
}
