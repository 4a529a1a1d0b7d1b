package hooks

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"errandry/internal/environ"
	"errandry/internal/git"
)

// A burst ends when nothing has changed for a while, or has gone on too long.
const (
	quietPeriod  = 200 * time.Millisecond
	longestBurst = 3 * time.Second
)

// neverWatched are ignored even where no .gitignore says so.
var neverWatched = []string{".git", "node_modules", ".venv", "__pycache__"}

// burst is all that happened in a workspace up to a moment.
type burst struct {
	events []event
	upTo   time.Time
	err    error // why some changes go unseen
}

// watcher turns a workspace's changes into bursts of events.
type watcher struct {
	interest
	env    environ.Env
	home   string
	report func(burst)
	stop   func()
	nudges chan struct{}

	notices *fsnotify.Watcher
	files   *tree
	history *tree // the repository's logs of its branches; nil outside one
}

// nudge asks for a burst, even if it would be empty.
func (w *watcher) nudge() {
	select {
	case w.nudges <- struct{}{}:
	default:
	}
}

func (w *watcher) run(ctx context.Context) {
	var broken error
	var notices <-chan fsnotify.Event
	var overflows <-chan error
	if w.notices, broken = fsnotify.NewWatcher(); broken == nil {
		defer w.notices.Close()
		notices, overflows = w.notices.Events, w.notices.Errors
		w.files = newTree(w.dir, w.notices, func(dirs []string) []string { return w.worthWatching(ctx, dirs) })
		w.findHistory(ctx)
		broken = w.files.err
	}
	if broken != nil {
		w.report(burst{err: fmt.Errorf("some of the workspace is not watched (%w); ignore large folders in .gitignore, or raise the system's limit on watches", broken)})
	}

	dirty, lost := map[string]bool{}, false
	var started time.Time
	var quiet <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case notice := <-notices:
			dirty[filepath.Dir(notice.Name)] = true
			if notice.Has(fsnotify.Remove | fsnotify.Rename) {
				dirty[notice.Name] = true // if it was a folder, its watch has gone with it
			}
			// The watches beneath a folder that moves follow it, whatever takes its place.
			lost = lost || notice.Has(fsnotify.Rename) && w.files.holds(notice.Name)
		case <-overflows:
			lost = true
		case <-w.nudges:
		case <-quiet:
			seen := burst{upTo: time.Now()}
			if w.files != nil {
				seen.events = w.collect(ctx, func(dir string) bool { return lost || dirty[dir] })
			}
			w.report(seen)
			dirty, lost, quiet = map[string]bool{}, false, nil
			continue
		}
		if quiet == nil {
			started = time.Now()
		}
		if quiet == nil || time.Since(started) < longestBurst {
			quiet = time.After(quietPeriod)
		}
	}
}

func (w *watcher) collect(ctx context.Context, dirty func(dir string) bool) (events []event) {
	rulesChanged := false
	for _, c := range w.files.refresh(dirty) {
		rulesChanged = rulesChanged || filepath.Base(c.path) == ".gitignore"
		if w.interest.files {
			events = append(events, event{Type: c.kind, Files: []string{c.path}, at: c.at})
		}
	}
	if rulesChanged {
		w.files.rejudge()
	}
	if w.history == nil {
		w.findHistory(ctx) // `git init` may have been among the changes
		return events
	}
	for _, c := range w.history.refresh(dirty) {
		events = append(events, w.gitEvents(ctx, c)...)
	}
	return events
}

// worthWatching drops the folders that git ignores. Git is asked, since only it
// knows all of the places where such rules are kept.
func (w *watcher) worthWatching(ctx context.Context, dirs []string) []string {
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		return !w.interest.files || slices.Contains(neverWatched, filepath.Base(dir)) || filepath.Join(w.dir, dir) == w.home
	})
	if len(dirs) == 0 {
		return nil
	}
	repo, err := git.Open(ctx, w.env, w.dir)
	if err != nil {
		return dirs
	}
	// The prefix keeps a name that starts with a colon from being read as a pattern.
	out, _ := repo.Feed(ctx, []byte("./"+strings.Join(dirs, "\x00./")+"\x00"), "check-ignore", "--no-index", "--stdin", "-z") // it fails if none is
	ignored := map[string]bool{}
	for _, dir := range git.Fields(out) {
		ignored[strings.TrimPrefix(dir, "./")] = true
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return ignored[dir] })
}
