package coding

import (
	"path/filepath"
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
	if err := broken(snapshot, ""); err != nil {
		return err.Error()
	}
	return "no coding agent is installed on the client's PATH; install Codex (`npm install -g @openai/codex`, then `codex login`), " +
		"Gemini CLI, OpenCode or claude-agent-acp, or write an executor with `roles: [coding]` on the codex or acp adapter" + unreadable(snapshot)
}

func (c *Controller) choose(snapshot *registry.Snapshot, name string) (*registry.Executor, error) {
	var names []string
	for _, executor := range c.executors(snapshot) {
		if name == "" && executor.Source == registry.Builtin {
			// The user chose an agent, and their code must not go to another unasked.
			return executor, broken(snapshot, "")
		}
		if name == "" || name == executor.Name {
			return executor, nil
		}
		names = append(names, executor.Name)
	}
	if err := broken(snapshot, name); err != nil {
		return nil, err
	}
	return nil, fault.New(fault.NotFound, "there is no coding executor %.64q%s; use one of: %s%s",
		name, suggest.Hint(name, names), strings.Join(names, ", "), unreadable(snapshot))
}

// broken says why the named executor cannot be used, or else one of the user's own.
func broken(snapshot *registry.Snapshot, name string) error {
	for _, unusable := range snapshot.Unusable {
		executor := unusable.Executor
		own := executor.Source == registry.Global && !executor.Foreign()
		if slices.Contains(executor.Roles, agent.Role) && (executor.Name == name || name == "" && own) {
			return fault.New(fault.From(unusable.Err).Code, "the executor %s cannot be used: %w", executor.Name, unusable.Err)
		}
	}
	return nil
}

// unreadable points to an executor's manifest that has a problem, and so may be
// the one that was meant.
func unreadable(snapshot *registry.Snapshot) string {
	for _, problem := range snapshot.Problems {
		if strings.HasPrefix(strings.ToLower(filepath.Base(problem.File)), "executor.") {
			return ". This executor is not in use: " + problem.Error()
		}
	}
	return ""
}
