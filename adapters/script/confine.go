package script

import (
	"context"
	"path/filepath"
	"strings"

	"errandry/adapters"
	"errandry/internal/git"
	"errandry/internal/sandbox"
	"errandry/registry"
)

// confine returns the job's sandbox, or nil if it runs without one.
func confine(ctx context.Context, job *adapters.Job) (*sandbox.Policy, error) {
	if !job.Operation.ReadOnly && !job.Confined {
		return nil, nil
	}
	if missing := sandbox.Available(); missing != nil {
		if !job.Confined {
			return nil, nil // its plan has asked for that reason
		}
		return nil, askDespite(ctx, job, "with no sandbox", missing.Error())
	}
	if job.Confined && !job.Operation.ReadOnly && job.Dir == job.Workspace.Dir && git.IsRoot(job.Dir) {
		const reason = "the sandbox cannot let it write in the workspace and keep it out of .git, whose hooks git runs unconfined"
		if err := askDespite(ctx, job, "able to write to .git", reason); err != nil {
			return nil, err
		}
	}
	policy := &sandbox.Policy{
		Hidden:   append(secretFiles(job), job.Home, filepath.Join(job.Home, "config.yaml")), // that may be a link
		Readable: append(registry.CodeFolders(job.Home), project(job)),
		Network:  !job.Confined && job.Action != nil && job.Action.Network,
	}
	if !job.Operation.ReadOnly {
		policy.Writable = []string{job.Dir}
	}
	return policy, nil
}

// askDespite asks about a block that runs an agent's edits, and is less confined than the agent.
func askDespite(ctx context.Context, job *adapters.Job, gap, reason string) error {
	return job.Ask(ctx, adapters.Consent{
		Required: true, Summary: "Run " + job.Action.Name + " on an agent's changes, " + gap,
		Detail: "Folder: " + job.Dir + "\nReason: " + reason, Origin: job.Action.Origin(),
	})
}

// project is the folder that a job must be able to read. For a worktree in the
// home that is the whole of it, with its git directory.
func project(job *adapters.Job) string {
	worktrees := filepath.Join(job.Home, "worktrees")
	if home, err := filepath.EvalSymlinks(worktrees); err == nil && strings.HasPrefix(job.Dir, home) {
		worktrees = home
	}
	if inside, err := filepath.Rel(worktrees, job.Dir); err == nil && filepath.IsLocal(inside) {
		id, _, _ := strings.Cut(filepath.ToSlash(inside), "/")
		return filepath.Join(worktrees, id)
	}
	return job.Dir
}
