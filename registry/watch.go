package registry

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// watcher watches the folders that one scan went through. Each scan gets a new
// one: after folders were renamed or replaced, that is simpler and surer than
// working out which of the old watches still mean anything.
type watcher struct {
	events *fsnotify.Watcher

	mu     sync.Mutex
	names  map[string][]string // by real folder: the entries that matter; "" stands for all
	err    error               // why some folder is not watched
	remote bool                // some folder can change with no event
}

func newWatcher(changed func()) *watcher {
	w := &watcher{names: map[string][]string{}}
	if w.events, w.err = fsnotify.NewWatcher(); w.err == nil {
		go w.listen(changed)
	}
	return w
}

// watch watches the named entries of a folder, or all of them.
func (w *watcher) watch(dir string, names ...string) {
	// The system reports a folder under one name, however many links lead to it.
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || w.events == nil {
		return
	}
	// The top of each source is watched by name, and its file system is asked for once.
	remote := len(names) > 0 && isRemote(dir)
	if len(names) == 0 {
		names = []string{""}
	}
	w.mu.Lock()
	w.remote = w.remote || remote
	_, watched := w.names[dir]
	for _, name := range names {
		w.names[dir] = append(w.names[dir], fold(name))
	}
	w.mu.Unlock()
	if watched {
		return
	}
	if err := w.events.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR) {
		w.mu.Lock()
		w.err = err
		w.mu.Unlock()
	}
}

func (w *watcher) listen(changed func()) {
	for {
		select {
		case event, open := <-w.events.Events:
			if !open {
				return
			}
			if w.matters(event) {
				changed()
			}
		case _, open := <-w.events.Errors: // events were lost
			if !open {
				return
			}
			changed()
		}
	}
}

func (w *watcher) matters(event fsnotify.Event) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	names := w.names[filepath.Dir(event.Name)]
	if _, isFolder := w.names[event.Name]; isFolder && event.Has(fsnotify.Remove|fsnotify.Rename) || slices.Contains(names, fold(filepath.Base(event.Name))) {
		return true
	}
	// A script that appends to a log beside itself changes no manifest.
	manifest := slices.Contains([]string{".yaml", ".yml", ".md", ".hook", ".json"}, strings.ToLower(filepath.Ext(event.Name)))
	return slices.Contains(names, "") && (manifest || event.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename))
}

// blind reports whether a change may go unseen.
func (w *watcher) blind() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.remote || w.err != nil
}

func (w *watcher) problems() []Problem {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		return nil
	}
	return []Problem{{
		Message: "some manifests cannot be watched, so all are read again as they are used: " + w.err.Error(),
		Hint:    "raise the system's limit (on Linux, fs.inotify.max_user_watches and max_user_instances)",
	}}
}

func (w *watcher) close() error {
	if w.events == nil {
		return nil
	}
	return w.events.Close()
}
