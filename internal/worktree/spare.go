package worktree

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// Writing out a large repository takes seconds, and correcting a used copy a
// fraction of one. So the last copy to be removed stays, as the repository's
// one spare, beside the worktrees.

// largeIndex is the size of an index of about 2,000 files.
const largeIndex = 200 << 10

const spareFiles = "files"

func (w *Worktree) spare() string {
	return filepath.Join(filepath.Dir(w.folder), fmt.Sprintf("spare-%.6x", sha256.Sum256([]byte(w.state.Root))))
}

// leaveSpare is best effort. The last rename decides between rivals.
func (w *Worktree) leaveSpare() {
	if !w.state.Large {
		return
	}
	packed := filepath.Join(w.index.store.dir, "spare")
	if os.Mkdir(packed, 0o700) == nil &&
		os.Rename(w.Dir, filepath.Join(packed, spareFiles)) == nil &&
		os.Rename(w.index.path, filepath.Join(packed, hostIndex)) == nil {
		_ = os.Rename(packed, w.spare())
	}
}

// takeSpare reports whether the worktree now holds used files.
func (w *Worktree) takeSpare() bool {
	packed := filepath.Join(w.index.store.dir, "spare")
	if os.Rename(w.spare(), packed) != nil || os.Rename(filepath.Join(packed, spareFiles), w.Dir) != nil {
		return false
	}
	_ = os.Rename(filepath.Join(packed, hostIndex), w.index.path) // without it, git writes every file
	_ = os.RemoveAll(filepath.Join(w.Dir, ".git"))
	return true
}
