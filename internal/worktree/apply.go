package worktree

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errandry/internal/environ"
	"errandry/internal/fault"
	"errandry/internal/git"
)

// Patch is a Changes.Patch to apply.
type Patch struct {
	Data []byte
	// Objects is the Objects of its worktree, if that is on this machine. Without
	// it, a file that was uncommitted at the start merges by its context lines.
	Objects string
}

// Conflict is the cause of the fault.Conflict of a patch that does not merge.
type Conflict struct {
	Patch  int // its position
	Reason string
}

func (c *Conflict) Error() string { return c.Reason }

// Apply merges patches, in order and three-way, into the files of the repository
// at root, and returns what changed. It writes all of them or nothing, and it
// leaves the repository's index alone.
func Apply(ctx context.Context, env environ.Env, root string, patches ...Patch) ([]File, error) {
	if !git.IsRoot(root) {
		return nil, fault.New(fault.InvalidInput, "%s is not the top of a git repository", root)
	}
	x, from, err := scratchIndex(ctx, env, "", root)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(x.store.dir)
	if err := x.stageTouched(ctx, from, patches); err != nil {
		return nil, err
	}
	before, err := x.tree(ctx)
	if err != nil {
		return nil, err
	}
	merged, err := x.store.merge(ctx, before, patches)
	if err != nil {
		return nil, err
	}
	changes, err := merged.changes(ctx, before)
	if err != nil {
		return nil, err
	}
	return changes.Files, x.write(context.WithoutCancel(ctx), merged, before, changes.Files)
}

// merge applies the patches to a tree, in a folder of its own: when two sides add
// the same path, git reads and writes files even though it is told --cached.
func (s *store) merge(ctx context.Context, tree string, patches []Patch) (index, error) {
	merged := s.index("merged", filepath.Join(s.dir, "files"))
	if err := os.Mkdir(merged.dir, 0o700); err != nil {
		return merged, err
	}
	if _, err := merged.Run(ctx, "read-tree", tree); err != nil {
		return merged, err
	}
	for i, patch := range patches {
		if unresolved(patch.Data) {
			return merged, conflict(i, "conflict markers are still in the changes")
		}
		if _, err := merged.Run(ctx, "checkout-index", "--all", "--force", "--index"); err != nil {
			return merged, err
		}
		if _, err := merged.Feed(ctx, patch.Data, "apply", "--cached", "--3way"); fault.Is(err, git.Failed) {
			return merged, conflict(i, merged.whyNot(ctx, err))
		} else if err != nil {
			return merged, err
		}
	}
	return merged, nil
}

func conflict(patch int, reason string) error {
	return fault.New(fault.Conflict, "nothing was applied: %w", &Conflict{patch, reason})
}

// whyNot names the files that did not merge, or else repeats what git said.
func (x index) whyNot(ctx context.Context, failure error) string {
	if paths, _ := x.unmerged(ctx); len(paths) > 0 {
		return "the changes conflict with the present " + strings.Join(paths[:min(len(paths), 10)], ", ")
	}
	return "the changes do not fit the present files (" + failure.Error() + ")"
}

// stageTouched puts into the index the files that the patches name, and all that
// is in their way, ignored or not. A merge then cannot overwrite any unseen.
func (x index) stageTouched(ctx context.Context, from *source, patches []Patch) error {
	touched, seen := map[string]bool{}, folders{}
	for _, patch := range patches {
		if patch.Objects != "" {
			if err := x.store.borrow(patch.Objects); err != nil {
				return err
			}
		}
		stats, err := x.Feed(ctx, patch.Data, "apply", "--numstat", "-z")
		if err != nil {
			return err
		}
		for _, line := range git.Fields(stats) {
			fields := strings.SplitN(line, "\t", 3)
			path := fields[len(fields)-1]
			if !filepath.IsLocal(path) {
				return fault.New(fault.InvalidInput, "the patch names %q, which is outside the repository", path)
			}
			if parent := seen.inTheWay(x.dir, path); parent != "" {
				path = parent
			}
			_ = filepath.WalkDir(filepath.Join(x.dir, path), func(found string, entry fs.DirEntry, err error) error {
				if relative, _ := filepath.Rel(x.dir, found); err == nil && !entry.IsDir() {
					touched[filepath.ToSlash(relative)] = true
				}
				return nil
			})
		}
	}
	// The user's index says how git reads a file's mode and line endings.
	files, err := list(ctx, x.store.env, from.git, x.dir, true)
	if err != nil {
		return err
	}
	files.known = slices.DeleteFunc(files.known, func(file entry) bool { return !touched[file.path] })
	files.unknown = slices.Collect(maps.Keys(touched))
	return x.stage(ctx, files)
}

// write changes the files from before to merged, or puts them back.
func (x index) write(ctx context.Context, merged index, before string, files []File) error {
	after, err := merged.tree(ctx)
	if err != nil {
		return err
	}
	_, err = x.Run(ctx, "read-tree", "-m", "-u", before, after)
	if err != nil && (strings.Contains(err.Error(), "not uptodate") || strings.Contains(err.Error(), " would ")) {
		return fault.New(fault.Conflict, "nothing was applied: a file changed meanwhile; apply again (%w)", err)
	}
	for _, file := range files { // git only warns of a file that it cannot delete
		if info, failed := os.Lstat(filepath.Join(x.dir, file.Path)); file.Status == Deleted && failed == nil && !info.IsDir() &&
			(folders{}).inTheWay(x.dir, file.Path) == "" && !renamedByCase(files, file) {
			err = errors.Join(err, fault.New(git.Failed, "%s cannot be deleted", file.Path))
		}
	}
	if err == nil {
		return nil
	}
	if undone := x.undo(ctx, before, files); undone != nil {
		return fault.New(fault.Interrupted, "the changes are partly applied; check `git status`: %w", errors.Join(err, undone))
	}
	return fault.New(git.Failed, "nothing was applied: %w", err)
}

// renamedByCase spots a deleted name that some file systems still answer to.
func renamedByCase(files []File, deleted File) bool {
	return slices.ContainsFunc(files, func(f File) bool { return f.Status == Added && strings.EqualFold(f.Path, deleted.Path) })
}

// undo restores the files that were written, and does not try those that could not be.
func (x index) undo(ctx context.Context, before string, files []File) error {
	written := &listing{}
	for _, file := range files {
		written.unknown = append(written.unknown, file.Path)
	}
	if err := x.stage(ctx, written); err != nil {
		return err
	}
	_, err := x.Run(ctx, "read-tree", "--reset", "-u", before)
	return err
}
