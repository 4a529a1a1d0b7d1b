package coding

import (
	"slices"
	"strings"

	"errandry/adapters/agent"
	"errandry/internal/fault"
	"errandry/internal/suggest"
	"errandry/registry"
)

// executors returns those that can take a task, most preferred first.
func (c *Controller) executors(snapshot *registry.Snapshot) []*registry.Executor {
	return slices.DeleteFunc(slices.Clone(snapshot.Role(agent.Role)), func(e *registry.Executor) bool { return c.adapters[e.Adapter] == nil })
}

func (c *Controller) missing(snapshot *registry.Snapshot) string {
	if len(c.executors(snapshot)) > 0 {
		return ""
	}
	if err := snapshot.Lost(agent.Role, ""); err != nil {
		return err.Error()
	}
	return "no coding agent is installed on the client's PATH; install Codex (`npm install -g @openai/codex`, then `codex login`), " +
		"Gemini CLI, OpenCode or claude-agent-acp, or write an executor with `roles: [coding]` on the codex or acp adapter"
}

func (c *Controller) choose(snapshot *registry.Snapshot, name string) (*registry.Executor, error) {
	var names []string
	for _, executor := range c.executors(snapshot) {
		if name == "" && executor.Source == registry.Builtin {
			// The user chose an agent, and their code must not go to another unasked.
			return executor, snapshot.Lost(agent.Role, "")
		}
		if name == "" || name == executor.Name {
			return executor, nil
		}
		names = append(names, executor.Name)
	}
	if err := snapshot.Lost(agent.Role, name); err != nil {
		return nil, err
	}
	return nil, fault.New(fault.NotFound, "there is no coding executor %.64q%s; use one of: %s", name, suggest.Hint(name, names), strings.Join(names, ", "))
}
