package registry

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"errandry/internal/fault"
)

// The folders of a workspace that hold its manifests, highest first.
const (
	ProjectFolder  = ".errandry"
	CodeboltFolder = ".codebolt"
)

// folder is one place that manifests come from.
type folder struct {
	dir     string
	source  Source
	items   []*item
	library *Library
}

func globalFolders(options Options) []*folder {
	folders := []*folder{{dir: options.Home, source: Global}}
	if options.UserHome != "" {
		folders = append(folders, &folder{dir: filepath.Join(options.UserHome, CodeboltFolder), source: Global})
	}
	return folders
}

// projectFolders leaves out the global ones, which a workspace at the user's home would repeat.
func projectFolders(workspace string, global []*folder) (folders []*folder) {
	for _, name := range []string{ProjectFolder, CodeboltFolder} {
		dir := filepath.Join(workspace, name)
		if workspace != "" && !slices.ContainsFunc(global, func(f *folder) bool { return f.dir == dir }) {
			folders = append(folders, &folder{dir: dir, source: Project})
		}
	}
	return folders
}

func (f *folder) scan(w *watcher) (changed bool) {
	s := scanner{source: f.source, watch: w.watch, known: make(map[string]*item, len(f.items))}
	for _, it := range f.items {
		s.known[it.File] = it
	}
	var items []*item
	if f.source != Runtime {
		items = s.root(f.dir)
	} else if found := s.item(f.dir, ""); found != nil {
		items = []*item{found}
	}
	if f.library != nil && slices.Equal(items, f.items) {
		return false
	}
	f.items, f.library = items, collect(items)
	return true
}

func (f *folder) holds(name string) bool {
	return slices.ContainsFunc(f.library.Actions, func(a *Action) bool { return a.Name == name || a.ID() == name })
}

// configFile is the last valid configuration, and the state of its file.
type configFile struct {
	*Config
	text    []byte
	broken  *Problem // what is wrong with the file as it is now
	everMet bool     // whether it has been valid since the start
}

func configPath(home string) string {
	path := filepath.Join(home, "config.yaml")
	if _, err := os.Lstat(path); err != nil {
		return filepath.Join(home, "config.yml")
	}
	return path
}

func (c *configFile) load(options Options, w *watcher) (changed bool) {
	w.watch(options.Home, "config.yaml", "config.yml")
	file := Manifest{Name: "config.yaml", File: configPath(options.Home)}
	watchTarget(w.watch, file.File)
	text, err := readFile(file.File)
	if _, absent := os.Lstat(file.File); errors.Is(absent, fs.ErrNotExist) {
		err = nil // but a link that leads nowhere is a broken file
	}
	if err == nil && c.Config != nil && c.broken == nil && bytes.Equal(text, c.text) {
		return false
	}
	var config *Config
	if err == nil {
		config, err = ParseConfig(text, options.Controllers)
	}
	if err == nil {
		*c = configFile{Config: config, text: text, everMet: true}
		return true
	}
	if c.Config == nil {
		c.Config = withoutConfig()
	}
	problem := file.problem(err)
	changed, c.broken = c.broken == nil || *c.broken != problem, &problem
	return changed
}

func (c *configFile) problems() []Problem {
	if c.broken == nil {
		return nil
	}
	return []Problem{*c.broken}
}

func (c *configFile) fatal() error {
	if c.everMet {
		return nil
	}
	return fault.New(fault.InvalidConfig, "nothing runs until the configuration is fixed: %w", c.broken)
}

// reload reads all files, and forgets the snapshots that they have outdated.
func (l *Live) reload() (changed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isClosed() {
		return false
	}
	if old := l.watcher; old != nil {
		go old.close() //nolint:errcheck // the kernel takes milliseconds over it, and nothing depends on it
	}
	l.watcher = newWatcher(l.noteChange)
	defer func() { l.read = time.Now() }()
	scan := func(folders []*folder) (changed bool) {
		for _, f := range folders {
			changed = f.scan(l.watcher) || changed
		}
		return changed
	}
	shared := l.config.load(l.options, l.watcher)
	shared = scan(l.global) || shared
	for _, w := range l.workspaces {
		if scan(slices.Concat(w.project, w.runtime)) || shared {
			w.snapshots, changed = nil, true
		}
	}
	return changed || shared
}

func (l *Live) noteChange() {
	l.settled.CompareAndSwap(nil, new(make(chan struct{})))
	select {
	case l.changes <- struct{}{}:
	default:
	}
}

// settle waits for a change that is known of but not yet read, so that whoever
// saves a file and then calls sees what they saved. Where changes raise no
// event, it assumes one: that costs a call some time, and an idle daemon none.
func (l *Live) settle() {
	l.mu.Lock()
	if time.Since(l.read) > blindLife && l.watcher.blind() {
		l.noteChange()
	}
	l.mu.Unlock()
	if settled := l.settled.Load(); settled != nil {
		select {
		case <-*settled:
		case <-l.closed:
		}
	}
}

// follow reloads after each burst of changes.
func (l *Live) follow() {
	for {
		select {
		case <-l.closed:
			return
		case <-l.changes:
		}
		for deadline, busy := time.Now().Add(longestBurst), true; busy; {
			select {
			case <-l.changes:
				busy = time.Now().Before(deadline)
			case <-time.After(quietPeriod):
				busy = false
			}
		}
		changed := l.reload()
		if settled := l.settled.Swap(nil); settled != nil {
			close(*settled)
		}
		if changed {
			go l.announce() // it may call Snapshot, which waits for this loop
		}
	}
}

func (l *Live) announce() {
	if l.options.OnChange != nil {
		l.options.OnChange()
	}
}
