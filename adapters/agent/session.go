package agent

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"errandry/adapters"
	"errandry/internal/git"
	"errandry/internal/scrub"
	"errandry/internal/worktree"
)

const sessionRecord = "coding-session"

// The states of a task's changes.
const (
	stateWorking    = "working" // the agent is at work, or was cut off; git has not looked yet
	stateNone       = "none"
	stateUnapplied  = "unapplied"
	stateConflict   = "conflict"
	stateApplied    = "applied"
	stateDiscarded  = "discarded"
	stateSuperseded = "superseded" // a later task of the session has them
	stateInPlace    = "in_place"
	stateUnverified = "unverified"
)

// Limits on what a task's facts and an approval hold of its changes.
const (
	maxListed  = 4 << 10
	maxPreview = 1 << 20
)

// Session is what outlives a task: the conversation, and its changes so far.
type Session struct {
	Input   Input    `json:"input"` // with the executor filled in
	Task    string   `json:"task"`  // the latest
	Thread  string   `json:"thread,omitempty"`
	Unsent  []string `json:"unsent,omitempty"` // messages that a failure kept from the agent
	Changes summary  `json:"changes"`
	Hash    string   `json:"hash,omitempty"`
	// Preview is the diff, here so that any server of a team can ask about it.
	Preview string `json:"preview,omitempty"`

	id string
}

// summary is a task's `changes`.
type summary struct {
	State string          `json:"state"`
	Files []worktree.File `json:"files"`
	More  int             `json:"more_files,omitempty"` // left out of Files; the diff has them
}

// LoadSession returns a session. One that has not run yet has no Task.
func LoadSession(ctx context.Context, scope *adapters.Scope, id string) (*Session, error) {
	session := &Session{id: id, Changes: summary{Files: []worktree.File{}}}
	_, err := scope.Ledger.Get(ctx, sessionRecord, id, session)
	return session, err
}

func (s *Session) save(ctx context.Context, scope *adapters.Scope) error {
	return scope.Ledger.Put(context.WithoutCancel(ctx), sessionRecord, s.id, s)
}

// pending reports whether the session's worktree may hold work.
func (s *Session) pending() bool {
	return slices.Contains([]string{stateWorking, stateUnapplied, stateConflict}, s.Changes.State)
}

// observe takes in what git found.
func (s *Session) observe(changes *worktree.Changes, state string, secrets *scrub.Secrets) {
	s.Changes, s.Hash, s.Preview = summary{State: state, Files: []worktree.File{}}, changes.Hash(), ""
	if len(changes.Files) == 0 {
		s.Changes.State = stateNone
	}
	room := maxListed
	for _, file := range changes.Files {
		if room -= len(file.Path) + len(`{"path":"","status":"modified"},`); room < 0 {
			s.Changes.More++
		} else {
			s.Changes.Files = append(s.Changes.Files, file)
		}
	}
	if s.pending() {
		s.Preview = secrets.Mask(string(changes.Diff))
	}
	if len(s.Preview) > maxPreview {
		s.Preview = scrub.Clip(s.Preview, maxPreview) + "\nThe diff is cut here. All of it is in the task's diff stream.\n"
	}
}

// facts are what the session's latest task shows of its changes.
func (s *Session) facts() adapters.Facts {
	facts := adapters.Facts{"changes": s.Changes, adapters.Attention: nil}
	switch s.Changes.State {
	case stateWorking:
		facts[adapters.Attention] = "Its edits stay in its worktree until apply-changes or discard-changes is dispatched with its task_id."
	case stateUnapplied:
		facts[adapters.Attention] = "Its changes are not applied: read its diff with output, then dispatch the action apply-changes or discard-changes with its task_id as input."
	case stateConflict:
		facts[adapters.Attention] = "Its changes conflict with the present files: dispatch with its task_id to have the agent rebase them, or discard-changes."
	case stateApplied, stateDiscarded:
		facts["worktree"] = nil
	}
	return facts
}

// root returns the repository that holds the workspace, or "".
func root(scope *adapters.Scope) string {
	return git.Root(scope.Workspace.Dir, scope.Env["HOME"], scope.Env["USERPROFILE"], scope.Home)
}

// InRepository reports whether tasks in the workspace can have worktrees.
func InRepository(scope *adapters.Scope) bool { return root(scope) != "" }

// WorkspaceLock is the lock of tasks that write to the workspace itself.
func WorkspaceLock(scope *adapters.Scope) string { return "files:" + scope.Workspace.Name }

func foldersOf(scope *adapters.Scope) string { return filepath.Join(scope.Home, "worktrees") }

// folderOf is where a session keeps its worktree and its temporary files. The
// name is short since tools put sockets in the temporary folder.
func folderOf(scope *adapters.Scope, session string) string {
	name := strings.ReplaceAll(session, "-", "")
	return filepath.Join(foldersOf(scope), name[:min(len(name), 16)])
}

const lockName = ".lock"

// hold waits to be the only user of a session's folder. A task's own lock does
// not do: applying takes the workspace's, and a sweep is no task.
func hold(ctx context.Context, folder string) (release func(), err error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder, lockName))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, err
	}
	now := time.Now()
	_ = os.Chtimes(lock.Path(), now, now) // at worst the sweep looks at it early
	return func() { _ = lock.Close() }, nil
}
