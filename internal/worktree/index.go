package worktree

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"errandry/internal/fault"
	"errandry/internal/git"
)

// Limits on the files that git does not know yet, which have to be read and copied.
const (
	maxNewFiles = 100_000
	maxNewBytes = 512 << 20
)

// index is a git index of the host's, over one folder.
type index struct {
	*git.Repo
	store     *store
	path, dir string
}

// stage brings the index up to date with a listing.
func (x index) stage(ctx context.Context, files *listing) error {
	var known, present, gone bytes.Buffer
	for _, file := range files.known {
		known.WriteString(file.modeAndID + "\t" + file.path + "\x00")
	}
	var size int64
	var count int
	seen := folders{}
	for _, path := range files.unknown {
		info, err := os.Lstat(filepath.Join(x.dir, path))
		if err != nil || info.Mode().Type()&^fs.ModeSymlink != 0 || seen.inTheWay(x.dir, path) != "" {
			gone.WriteString(path + "\x00")
			continue
		}
		present.WriteString(path + "\x00")
		if size, count = size+info.Size(), count+1; size > maxNewBytes || count > maxNewFiles {
			return tooMany(x.dir, path)
		}
	}
	if err := x.store.borrow(files.objects...); err != nil {
		return err
	}
	for _, step := range []struct {
		input *bytes.Buffer
		args  []string
	}{
		{&known, []string{"--index-info"}},
		{&gone, []string{"--force-remove", "--stdin"}},
		{&present, []string{"--remove", "--stdin"}},
	} {
		if step.input.Len() == 0 {
			continue
		}
		if _, err := x.Feed(ctx, step.input.Bytes(), append([]string{"update-index", "-z", "--add", "--replace"}, step.args...)...); err != nil {
			return err
		}
	}
	return nil
}

func tooMany(dir, path string) error {
	limit := fmt.Sprintf("%d files or %d MiB", maxNewFiles, maxNewBytes>>20)
	return fault.New(fault.TooLarge, "%s has over %s that are new or changed, such as %s; commit them, or list them in .gitignore", dir, limit, path)
}

func (x index) tree(ctx context.Context) (string, error) {
	return x.Line(ctx, "write-tree", "--missing-ok") // looking up each object of a large tree is slow
}

// folders remembers which paths are real folders.
type folders map[string]bool

// inTheWay returns the parent of path that is a file or a link, if one is.
func (f folders) inTheWay(dir, path string) string {
	for i := range len(path) {
		if parent := path[:i]; path[i] == '/' && !f[parent] {
			info, err := os.Lstat(filepath.Join(dir, parent))
			if err != nil {
				return ""
			}
			if f[parent] = info.IsDir(); !f[parent] {
				return parent
			}
		}
	}
	return ""
}
