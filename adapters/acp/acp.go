// Package acp runs coding tasks on any agent that speaks the Agent Client
// Protocol. Each task has a process of its own. The protocol has neither a
// sandbox nor a way to steer, so a task asks first, and messages wait their turn.
package acp

import (
	"context"
	"encoding/json"
	"os"

	"errandry/adapters"
	"errandry/adapters/agent"
	"errandry/internal/environ"
	"errandry/registry"
)

const name = "acp"

// presets are the agents that need no manifest, most preferred first.
var presets = []struct {
	name, description string
	program           agent.Program
}{
	{"claude", "Anthropic's Claude agent", agent.Program{
		Command: []string{"claude-agent-acp"},
		Pass:    []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR"},
	}},
	{"gemini", "Google's Gemini CLI", agent.Program{
		Command: []string{"gemini", "--acp", "--approval-mode=default", "--allowed-mcp-server-names=" + toolServerName},
		Pass: []string{
			"GEMINI_API_KEY", "GEMINI_CLI_HOME", "GEMINI_MODEL", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL",
			"GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_LOCATION",
		},
	}},
	{"opencode", "OpenCode", agent.Program{
		Command: []string{"opencode", "acp"},
		// A project's opencode.json could start MCP servers, and waive every permission.
		Env: map[string]string{"OPENCODE_DISABLE_PROJECT_CONFIG": "true"},
		Pass: []string{
			"OPENCODE_CONFIG", "OPENCODE_CONFIG_CONTENT", "OPENCODE_CONFIG_DIR", "OPENCODE_PERMISSION", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
			"OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY",
		},
	}},
}

// Adapter is the acp adapter.
type Adapter struct{}

// Spec implements adapters.Adapter.
func (Adapter) Spec() registry.AdapterSpec {
	spec := registry.AdapterSpec{Name: name, Operations: agent.Operations(false), Check: func(executor *registry.Executor, env environ.Env) error {
		_, err := resolve(executor, env)
		return err
	}}
	for _, preset := range presets {
		settings, _ := json.Marshal(preset.program) // strings always encode
		spec.Executors = append(spec.Executors, registry.Executor{
			Manifest: registry.Manifest{Name: preset.name, Description: preset.description}, Roles: []string{agent.Role}, Settings: settings,
		})
	}
	return spec
}

func resolve(executor *registry.Executor, env environ.Env) (agent.Launch, error) {
	var program agent.Program
	if err := agent.Settings(executor, &program); err != nil {
		return agent.Launch{}, err
	}
	return program.Resolve(env)
}

// Describe implements agent.Adapter.
func (Adapter) Describe(executor *registry.Executor) (program agent.Program, sandboxed bool) {
	_ = agent.Settings(executor, &program) // assembly has checked them
	return program, false
}

// Run implements adapters.Runner.
func (Adapter) Run(ctx context.Context, job *adapters.Job) (any, error) {
	launch, err := resolve(job.Executor, job.Env)
	if err != nil {
		return nil, err
	}
	open := func(ctx context.Context, work *agent.Work) (agent.Agent, error) {
		return openSession(ctx, launch, work)
	}
	return agent.Backend{Name: name, Open: open}.Run(ctx, job)
}

// Examine implements adapters.Examiner.
func (Adapter) Examine(ctx context.Context, scope *adapters.Scope) []adapters.Finding {
	return agent.Examine(scope, name, func(executor *registry.Executor) (string, error) {
		launch, err := resolve(executor, scope.Env)
		if err != nil {
			return "", err
		}
		empty, err := os.MkdirTemp("", "errandry-agent-") // so that it reads no project's settings
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(empty)
		p, err := start(ctx, executor.Name, launch, empty, refuseAll)
		if err != nil {
			return "", err
		}
		p.stop()
		return launch.Argv[0] + " starts and speaks the protocol; its login was not tried", nil
	})
}
