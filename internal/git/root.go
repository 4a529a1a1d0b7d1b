package git

import (
	"os"
	"path/filepath"
	"slices"
)

// IsRoot reports whether dir is the top of a repository, a linked worktree or a
// submodule. An empty .git folder makes it none of them: Codex's sandbox leaves
// one in each folder that it may write to, /tmp among them.
func IsRoot(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	if err == nil && info.IsDir() {
		_, err = os.Lstat(filepath.Join(dir, ".git", "HEAD"))
	}
	return err == nil
}

// Root returns the top of the repository that holds dir, or "" if none does.
// The search upwards enters neither the file system's root nor a ceiling, so
// that a repository of dotfiles does not claim every folder below a home.
func Root(dir string, ceilings ...string) string {
	for !IsRoot(dir) {
		if dir = filepath.Dir(dir); IsCeiling(dir, ceilings...) {
			return ""
		}
	}
	return dir
}

// IsCeiling reports whether dir is the file system's root, or one of the ceilings under any name.
func IsCeiling(dir string, ceilings ...string) bool {
	info, _ := os.Stat(dir)
	return dir == filepath.Dir(dir) || slices.ContainsFunc(ceilings, func(ceiling string) bool {
		other, _ := os.Stat(ceiling)
		return os.SameFile(info, other)
	})
}
