package main

import (
	"bytes"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"errandry/adapters/agent"
	"errandry/internal/api"
	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/git"
	"errandry/internal/scrub"
	"errandry/internal/worktree"
)

func applyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "apply TASK...", GroupID: workGroup, Short: "Merge coding tasks' changes into this clone", Args: cobra.MinimumNArgs(1),
		Long: "Merges the tasks' diffs into the files of the clone that you are in: all of them,\n" +
			"or none. It is for a clone that the tasks did not run in, as with a team's server.\n" +
			"The tasks keep their worktrees until apply-changes or discard-changes is run.",
		Example:           "  errandry logs 3f2a --stream diff\n  errandry apply 3f2a --server https://errandry.example",
		ValidArgsFunction: a.completeTasks(api.HistoryArgs{}),
		RunE: func(cmd *cobra.Command, ids []string) error {
			root := git.Root(a.dir(), userHome(), home())
			if a.dir() == "" || root == "" {
				return fault.New(fault.InvalidInput, "this folder is not in a git repository; run it in your clone")
			}
			patches := make([]worktree.Patch, len(ids))
			for i, id := range ids {
				var err error
				if patches[i].Data, err = a.patchOf(cmd.Context(), id); err != nil {
					return err
				}
			}
			files, err := worktree.Apply(cmd.Context(), environ.Current(), root, patches...)
			if err != nil {
				return err
			}
			return a.print(map[string]any{"files": append([]worktree.File{}, files...)}, func() {
				var rows [][]any
				for _, file := range files {
					rows = append(rows, []any{file.Status, scrub.Reveal(file.Path)})
				}
				a.out.Table(nil, rows)
				a.out.Line("The files in %s have the changes of %s.", root, strings.Join(ids, ", "))
			})
		},
	}
}

func (a *app) patchOf(ctx context.Context, id string) ([]byte, error) {
	task, err := api.Status.Call(ctx, a, api.StatusArgs{TaskID: id})
	if err != nil {
		return nil, err
	}
	var patch bytes.Buffer
	err = a.copyStream(ctx, &patch, api.ReadArgs{OutputArgs: api.OutputArgs{TaskID: task.TaskID, Stream: agent.PatchStream}})
	if patch.Len() == 0 && (err == nil || fault.Is(err, fault.NotFound)) {
		err = fault.New(fault.NotFound, "task %s (%s) has no changes to apply; only a coding task that ended with changes in a worktree has", id, task.State)
	}
	return patch.Bytes(), err
}
