package worktree

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"errandry/internal/git"
)

// The two sides, as conflict markers name them.
const (
	agentSide = "agent's changes"
	userSide  = "user's present files"
)

// Rebase moves the worktree's changes onto the user's present files. It returns
// the paths that conflict, whose text then holds git's conflict markers.
func (w *Worktree) Rebase(ctx context.Context) (conflicts []string, err error) {
	from, err := openSource(ctx, w.index.store.env, w.state.Root, "HEAD")
	if err != nil {
		return nil, err
	}
	theirs, err := w.snapshot(ctx, from)
	if err != nil || theirs == w.state.Base {
		return nil, err
	}
	ours, err := w.present(ctx)
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx) // half a merge would pass for the agent's work
	merge := w.index.With("GITHEAD_"+ours+"="+agentSide, "GITHEAD_"+theirs+"="+userSide)
	if _, err := merge.Run(ctx, "merge-recursive", "--no-renames", w.state.Base, "--", ours, theirs); err != nil && !git.Exited(err, 1) {
		return nil, err
	}
	if err := w.setBase(theirs); err != nil {
		return nil, err
	}
	if conflicts, err = w.index.unmerged(ctx); err != nil {
		return nil, err
	}
	if err := w.index.stage(ctx, &listing{unknown: conflicts}); err != nil {
		return nil, err
	}
	if _, err := w.index.store.index("index", w.Dir).Run(ctx, "read-tree", "--reset", theirs); err != nil {
		return nil, err
	}
	return conflicts, w.setHistory(ctx, from, theirs)
}

// unresolved reports whether a patch would add the markers that Rebase left.
func unresolved(patch []byte) bool { return bytes.Contains(patch, []byte("\n+<<<<<<< "+agentSide)) }

func (x index) unmerged(ctx context.Context) ([]string, error) {
	out, err := x.Run(ctx, "ls-files", "-z", "--unmerged")
	paths := git.Fields(out)
	for i, line := range paths {
		_, paths[i], _ = strings.Cut(line, "\t")
	}
	return slices.Compact(paths), err
}
