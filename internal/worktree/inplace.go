package worktree

import (
	"context"
	"errors"
	"os"

	"errandry/internal/environ"
	"errandry/internal/git"
)

// Baseline is a folder as it was, to tell what was then done to it in place.
// The folder need not be a repository.
type Baseline struct {
	index index
	from  *source
	tree  string
}

// Record takes a baseline of root, and keeps it under scratch until Remove.
func Record(ctx context.Context, env environ.Env, scratch, root string) (*Baseline, error) {
	x, from, err := scratchIndex(ctx, env, scratch, root)
	if err != nil {
		return nil, err
	}
	b := &Baseline{index: x, from: from}
	if err = b.snapshot(ctx); err == nil {
		b.tree, err = x.tree(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, b.Remove())
	}
	return b, nil
}

// Changes returns what differs now.
func (b *Baseline) Changes(ctx context.Context) (*Changes, error) {
	if err := b.snapshot(ctx); err != nil {
		return nil, err
	}
	return b.index.changes(ctx, b.tree)
}

// snapshot makes the index hold the folder's present files and nothing else.
func (b *Baseline) snapshot(ctx context.Context) error {
	if err := os.RemoveAll(b.index.path); err != nil {
		return err
	}
	view := b.index.Repo
	if b.from != nil {
		view = b.from.git
	}
	files, err := list(ctx, b.index.store.env, view, b.index.dir, true)
	if err != nil {
		return err
	}
	return b.index.stage(ctx, files)
}

// Remove deletes the record, and leaves the folder alone.
func (b *Baseline) Remove() error { return os.RemoveAll(b.index.store.dir) }

// scratchIndex makes a store for one job, with an empty index over the user's own files.
func scratchIndex(ctx context.Context, env environ.Env, scratch, root string) (x index, from *source, err error) {
	if git.IsRoot(root) {
		if from, err = openSource(ctx, env, root, "HEAD"); err != nil {
			return x, nil, err
		}
	}
	dir, err := os.MkdirTemp(scratch, "errandry-git-")
	if err != nil {
		return x, nil, err
	}
	store, err := createStore(ctx, env, dir, from)
	if err != nil {
		return x, nil, errors.Join(err, os.RemoveAll(dir))
	}
	return store.index(hostIndex, root), from, nil
}
