package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"errandry/adapters"
	"errandry/internal/worktree"
)

// idleFor is how long a worktree with no change is kept for a follow-up.
const idleFor = 24 * time.Hour

var lastSweep atomic.Int64

// sweep removes, at most once an hour, the idle folders that hold no work.
func sweep(ctx context.Context, scope *adapters.Scope) {
	if hour := time.Now().Unix() / 3600; lastSweep.Swap(hour) == hour {
		return
	}
	entries, _ := os.ReadDir(foldersOf(scope))
	for _, entry := range entries {
		folder := filepath.Join(foldersOf(scope), entry.Name())
		if info, err := os.Stat(filepath.Join(folder, lockName)); err == nil && time.Since(info.ModTime()) > idleFor {
			removeIfUnchanged(ctx, scope, folder)
		}
	}
}

// removeIfUnchanged keeps the folder on any doubt.
func removeIfUnchanged(ctx context.Context, scope *adapters.Scope, folder string) {
	briefly, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	release, err := hold(briefly, folder)
	if err != nil {
		return
	}
	defer release()
	if tree, err := worktree.Open(ctx, scope.Env, folder); err == nil {
		if changes, err := tree.Changes(ctx); err != nil || len(changes.Files) > 0 || tree.Remove() != nil {
			return
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return
	}
	_ = os.RemoveAll(folder) // the next sweep tries again
}
