// Package worktree gives an agent a copy of the user's present files, says what
// it changed there, and brings those changes back.
//
// A copy is not one of git's linked worktrees. It has a git directory of its
// own that borrows the user's objects, so the user's repository is only read:
// it gains no branch, object or lock, and its settings reach no agent.
package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"errandry/internal/environ"
	"errandry/internal/git"
	"errandry/internal/scratch"
)

// What a worktree's folder holds beside the files. None of it is the agent's to write.
const (
	storeName = ".store"
	stateName = ".state"
	hostIndex = "host-index" // in the store; the agent's git has an index of its own
)

// Worktree is one copy.
type Worktree struct {
	Dir string // the files

	folder string
	state  state
	index  index
}

type state struct {
	Root     string   `json:"root"`
	Base     string   `json:"base"`               // the tree that changes are measured from
	Stamp    string   `json:"stamp,omitempty"`    // of the user's files that the base came from
	Included []string `json:"included,omitempty"` // ignored files that were copied in
	Large    bool     `json:"large,omitempty"`
}

// Dir returns where Create puts the files of root.
func Dir(folder, root string) string { return filepath.Join(folder, filepath.Base(root)) }

// Create copies the repository at root into folder: its present files,
// uncommitted and untracked ones included, or else those of a ref.
func Create(ctx context.Context, env environ.Env, folder, root, ref string) (*Worktree, error) {
	from, err := openSource(ctx, env, root, cmp.Or(ref, "HEAD"))
	if err != nil {
		return nil, err
	}
	w := &Worktree{Dir: Dir(folder, root), folder: folder, state: state{Root: root}}
	if err := w.erase(); err != nil { // what an interrupted Create left
		return nil, err
	}
	store, err := createStore(ctx, env, filepath.Join(folder, storeName), from)
	if err != nil {
		return nil, err
	}
	w.index = store.index(hostIndex, w.Dir)
	var tree string
	if ref == "" {
		tree, err = w.snapshot(ctx, from)
	} else {
		tree, err = from.git.Line(ctx, "rev-parse", from.head+"^{tree}")
	}
	if err != nil {
		return nil, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.checkOut(groupCtx, tree) })
	group.Go(func() error { return w.setHistory(groupCtx, from, tree) })
	if err := group.Wait(); err != nil {
		return nil, errors.Join(err, w.erase())
	}
	return w, w.setBase(tree)
}

// Open returns the worktree in folder. It is fs.ErrNotExist if there is none.
func Open(ctx context.Context, env environ.Env, folder string) (*Worktree, error) {
	w := &Worktree{folder: folder}
	saved, err := os.ReadFile(filepath.Join(folder, stateName))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(saved, &w.state); err != nil {
		return nil, err
	}
	w.Dir = Dir(folder, w.state.Root)
	if _, err := os.Stat(w.Dir); err != nil {
		return nil, err
	}
	store, err := openStore(ctx, env, filepath.Join(folder, storeName))
	if err != nil {
		return nil, err
	}
	w.index = store.index(hostIndex, w.Dir)
	// One process at a time has a worktree open, so a lock can only be a dead git's.
	return w, os.RemoveAll(w.index.path + ".lock")
}

// Changes returns what differs from the files that the worktree started with,
// whatever made the difference, and whether or not the agent committed it.
func (w *Worktree) Changes(ctx context.Context) (*Changes, error) {
	if err := w.refresh(ctx); err != nil {
		return nil, err
	}
	return w.index.changes(ctx, w.state.Base)
}

// Settle counts the worktree's files as what it started with.
func (w *Worktree) Settle(ctx context.Context) error {
	tree, err := w.present(ctx)
	if err != nil {
		return err
	}
	return w.setBase(tree)
}

// Objects is the folder that Apply needs to merge this worktree's patch.
func (w *Worktree) Objects() string { return filepath.Join(w.index.store.dir, "objects") }

// Remove deletes the worktree.
func (w *Worktree) Remove() error {
	if err := os.Remove(filepath.Join(w.folder, stateName)); err != nil {
		return err
	}
	w.leaveSpare()
	return w.erase()
}

func (w *Worktree) erase() error {
	return errors.Join(scratch.RemoveAll(w.Dir), scratch.RemoveAll(filepath.Join(w.folder, storeName)))
}

// snapshot returns the user's present files as a tree, or the base if they are
// as they were last time.
func (w *Worktree) snapshot(ctx context.Context, from *source) (string, error) {
	files, err := list(ctx, w.index.store.env, from.git, w.state.Root, true)
	if err != nil {
		return "", err
	}
	stamp := files.stamp(w.state.Root)
	if stamp == w.state.Stamp {
		return w.state.Base, nil
	}
	theirs := w.index.store.index("snapshot", w.state.Root)
	if err := errors.Join(os.RemoveAll(theirs.path), os.RemoveAll(theirs.path+".lock"), theirs.stage(ctx, files)); err != nil {
		return "", err
	}
	w.state.Stamp = stamp
	return theirs.tree(ctx)
}

// present returns the worktree's files as a tree.
func (w *Worktree) present(ctx context.Context) (string, error) {
	if err := w.refresh(ctx); err != nil {
		return "", err
	}
	return w.index.tree(ctx)
}

func (w *Worktree) refresh(ctx context.Context) error {
	files, err := list(ctx, w.index.store.env, w.index.Repo, w.Dir, false)
	if err != nil {
		return err
	}
	// A repository that the agent made is not believed about its own files.
	paths := files.unknown
	for _, file := range files.known {
		paths = append(paths, file.path)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		_, included := slices.BinarySearch(w.state.Included, path)
		return included
	})
	return w.index.stage(ctx, &listing{unknown: paths})
}

func (w *Worktree) checkOut(ctx context.Context, tree string) error {
	used := w.takeSpare()
	if err := writeFile(filepath.Join(w.Dir, ".git"), []byte("gitdir: "+w.index.store.dir+"\n")); err != nil {
		return err
	}
	if _, err := w.index.Run(ctx, "read-tree", "--reset", "-u", tree); err != nil {
		return err
	}
	if used {
		if _, err := w.index.Run(ctx, "clean", "-ffdxq"); err != nil {
			return err
		}
	}
	entries, err := os.ReadFile(w.index.path)
	if err != nil {
		return err
	}
	w.state.Large = len(entries) > largeIndex
	return writeFile(filepath.Join(w.index.store.dir, "index"), entries)
}

// setHistory gives the agent's own git the user's branches and tags, and a HEAD
// that holds tree.
func (w *Worktree) setHistory(ctx context.Context, from *source, tree string) error {
	store := w.index.store
	refs, err := from.git.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
	if err != nil {
		return err
	}
	head, committed := from.head, ""
	commit := []string{"commit-tree", "--no-gpg-sign", "-m", "Uncommitted work", tree}
	if head != "" {
		commit = append(commit, "-p", head)
		if committed, err = from.git.Line(ctx, "rev-parse", head+"^{tree}"); err != nil {
			return err
		}
	}
	if committed != tree {
		if head, err = asErrandry(store.git).Line(ctx, commit...); err != nil {
			return err
		}
	}
	return errors.Join(writeFile(filepath.Join(store.dir, "packed-refs"), refs), writeFile(filepath.Join(store.dir, "HEAD"), []byte(head+"\n")))
}

func asErrandry(repo *git.Repo) *git.Repo {
	return repo.With("GIT_AUTHOR_NAME=Errandry", "GIT_AUTHOR_EMAIL=errandry@localhost", "GIT_COMMITTER_NAME=Errandry", "GIT_COMMITTER_EMAIL=errandry@localhost")
}

// setBase saves the state, which is what makes a folder a worktree.
func (w *Worktree) setBase(tree string) error {
	w.state.Base = tree
	saved, err := json.Marshal(w.state)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(w.folder, stateName), saved)
}
