package registry

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"errandry/internal/environ"
	"errandry/internal/fault"
)

const (
	// A reload waits for a burst of changes to pause, but not for ever.
	quietPeriod  = 20 * time.Millisecond
	longestBurst = 100 * time.Millisecond

	// blindLife is how long what was read holds, where a change may go unseen.
	blindLife = time.Second
	// recheckAfter is how soon a program that was missing is looked for again.
	recheckAfter = 2 * time.Second
	// keptSnapshots bounds, for one workspace, the environments and grants remembered.
	keptSnapshots = 32
)

// Options says where the files are, and what was wired in.
type Options struct {
	Home, UserHome string
	Adapters       []AdapterSpec
	Controllers    []ControllerSpec
	// OnChange is called after files have changed what a snapshot would hold. It may call Snapshot.
	OnChange func()
}

// Live keeps snapshots in step with the files. It is safe for concurrent use.
type Live struct {
	options Options
	changes chan struct{}
	closed  chan struct{}
	settled atomic.Pointer[chan struct{}] // set from a change until it has been read

	mu         sync.Mutex
	watcher    *watcher
	read       time.Time // when the last reload ended
	config     configFile
	global     []*folder
	workspaces map[string]*workspace
}

type workspace struct {
	project, runtime []*folder
	snapshots        []*remembered // newest first
}

// remembered is a snapshot, with when its missing programs were last looked for.
type remembered struct {
	*Snapshot
	checked time.Time
}

// Open reads the user's files and starts to watch them. What is wrong with
// them shows in the snapshots.
func Open(options Options) *Live {
	l := &Live{
		options: options, changes: make(chan struct{}, 1), closed: make(chan struct{}),
		global: globalFolders(options), workspaces: map[string]*workspace{},
	}
	l.reload()
	go l.follow()
	return l
}

// Snapshot returns what can be used in a workspace. It is the same pointer for
// as long as the files, the environment and the grants are the same.
func (l *Live) Snapshot(workspaceDir string, env environ.Env, grants Grants) *Snapshot {
	l.settle()
	l.mu.Lock()
	defer l.mu.Unlock()
	w := l.workspace(workspaceDir)
	at := slices.IndexFunc(w.snapshots, func(r *remembered) bool { return maps.Equal(r.Grants, grants) && maps.Equal(r.env, env) })
	if at >= 0 {
		if w.snapshots[at].current() {
			return w.snapshots[at].Snapshot
		}
		w.snapshots = slices.Delete(w.snapshots, at, at+1)
	}
	env, grants = maps.Clone(env), maps.Clone(grants)
	parts := Parts{
		Workspace: workspaceDir, Config: l.config.Config, Env: env, Grants: grants,
		Adapters: l.options.Adapters, Controllers: l.options.Controllers,
		Libraries: []*Library{{Problems: slices.Concat(l.config.problems(), l.watcher.problems())}},
		Trusted:   grants.coverExecutor,
	}
	for _, f := range slices.Concat(w.project, w.runtime, l.global) {
		parts.Libraries = append(parts.Libraries, f.library)
	}
	snapshot := Assemble(parts)
	snapshot.Err = cmp.Or(l.config.fatal(), snapshot.Err)
	w.snapshots = slices.Insert(w.snapshots[:min(len(w.snapshots), keptSnapshots-1)], 0, &remembered{snapshot, time.Now()})
	return snapshot
}

// current checks what no watcher reports: trust that has lapsed, through time
// or an edit deep in an executor's folder, and programs installed since.
func (r *remembered) current() bool {
	for executor, trusted := range r.trust {
		if r.Grants.coverExecutor(executor) != trusted {
			return false
		}
	}
	if time.Since(r.checked) < recheckAfter {
		return true
	}
	r.checked = time.Now()
	return !slices.ContainsFunc(r.Unusable, func(u Unusable) bool { return u.check != nil && u.check(u.Executor, r.env) == nil })
}

func (l *Live) workspace(dir string) *workspace {
	w := l.workspaces[dir]
	if w == nil {
		w = &workspace{project: projectFolders(dir, l.global)}
		for _, f := range w.project {
			f.scan(l.watcher)
		}
		l.workspaces[dir] = w
	}
	return w
}

// Config returns the last valid configuration.
func (l *Live) Config() *Config {
	l.settle()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.config.Config
}

// Register adds the block or capability in a folder to a workspace, until
// Unregister or Close.
func (l *Live) Register(workspaceDir, dir string) (*Action, error) {
	library := Scan(dir, Runtime)
	if len(library.Actions) != 1 || library.Actions[0].Dir != dir {
		if len(library.Problems) > 0 {
			return nil, fault.New(fault.InvalidInput, "%w", &library.Problems[0])
		}
		return nil, fault.New(fault.InvalidInput, "%s holds no actionblock.yaml, capability.yaml or SKILL.md; name the folder of one block", dir)
	}
	action := library.Actions[0]
	l.mu.Lock()
	w := l.workspace(workspaceDir)
	w.runtime = slices.DeleteFunc(w.runtime, func(f *folder) bool { return f.dir == dir || f.holds(action.ID()) })
	w.runtime = append(w.runtime, &folder{dir: dir, source: Runtime, library: library})
	l.mu.Unlock()
	l.Refresh()
	return action, nil
}

// Unregister removes what Register added.
func (l *Live) Unregister(workspaceDir, name string) error {
	l.mu.Lock()
	w := l.workspace(workspaceDir)
	before := len(w.runtime)
	w.runtime = slices.DeleteFunc(w.runtime, func(f *folder) bool { return f.holds(name) })
	found := len(w.runtime) < before
	l.mu.Unlock()
	if !found {
		return fault.New(fault.NotFound, "no block %.64q is registered in this workspace; `errandry list` shows each block's source", name)
	}
	l.Refresh()
	return nil
}

// Refresh reads every file again, and looks again for every program.
func (l *Live) Refresh() {
	l.reload()
	l.mu.Lock()
	for _, w := range l.workspaces {
		w.snapshots = nil
	}
	l.mu.Unlock()
	l.announce()
}

// Close stops watching.
func (l *Live) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isClosed() {
		return nil
	}
	close(l.closed)
	return l.watcher.close()
}

func (l *Live) isClosed() bool {
	select {
	case <-l.closed:
		return true
	default:
		return false
	}
}
