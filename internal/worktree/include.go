package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errandry/internal/git"
)

// Include copies in the user's ignored files that the patterns name, in the
// syntax of .gitignore. They never count as changes.
func (w *Worktree) Include(ctx context.Context, patterns []byte) error {
	store := w.index.store
	from, err := openSource(ctx, store.env, w.state.Root, "HEAD")
	if err != nil {
		return err
	}
	file := filepath.Join(store.dir, "include")
	if err := writeFile(file, patterns); err != nil {
		return err
	}
	named, err := from.git.Run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+file)
	if err != nil {
		return err
	}
	ignored, err := from.git.Feed(ctx, named, "check-ignore", "-z", "--stdin")
	if err != nil && !git.Exited(err, 1) {
		return err
	}
	into, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer into.Close()
	var size int64
	for _, path := range git.Fields(ignored) {
		source := filepath.Join(w.state.Root, path)
		info, err := os.Lstat(source)
		if _, absent := os.Lstat(filepath.Join(w.Dir, path)); err != nil || absent == nil || strings.HasSuffix(path, "/") {
			continue
		}
		if size += info.Size(); size > maxNewBytes || len(w.state.Included) >= maxNewFiles {
			return tooMany(w.state.Root, path+", which .worktreeinclude names")
		}
		if err := errors.Join(ctx.Err(), copyInto(into, path, source, info.Mode())); err != nil {
			return err
		}
		w.state.Included = append(w.state.Included, path)
	}
	slices.Sort(w.state.Included)
	return w.setBase(w.state.Base)
}

func copyInto(root *os.Root, path, source string, mode fs.FileMode) error {
	if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if mode&fs.ModeSymlink != 0 {
		target, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return root.Symlink(target, path)
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
