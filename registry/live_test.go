package registry

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"errandry/internal/environ"
	"errandry/internal/fault"
)

// site is a home and a workspace under one folder, with a Live watching them.
type site struct {
	*testing.T
	*Live
	root    string
	changed chan struct{}
}

func newSite(t *testing.T, files ...string) *site {
	t.Parallel()
	s := &site{T: t, root: t.TempDir(), changed: make(chan struct{}, 1)}
	must(t, os.Mkdir(s.path("work"), 0o700))
	for i := 0; i < len(files); i += 2 {
		s.write(files[i], files[i+1])
	}
	parts := wiring()
	s.Live = Open(Options{Home: s.path("home"), UserHome: s.root, Adapters: parts.Adapters, Controllers: parts.Controllers, OnChange: func() {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}})
	t.Cleanup(func() { must(t, s.Close()) })
	s.now()
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.root, name) }
func (s *site) now() *Snapshot          { return s.Snapshot(s.path("work"), nil, nil) }

func (s *site) write(name, text string) {
	must(s, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
	must(s, os.WriteFile(s.path(name), []byte(text), 0o600))
}

func (s *site) move(from, to string) { must(s, os.Rename(s.path(from), s.path(to))) }

// until looks again each time that a change is announced.
func (s *site) until(what string, holds func(*Snapshot) bool) {
	s.Helper()
	for !holds(s.now()) {
		select {
		case <-s.changed:
		case <-time.After(time.Minute):
			s.Fatalf("never saw %s: %s", what, encoded(s.now()))
		}
	}
}

func (s *site) sees(want string) {
	s.Helper()
	s.until(want, func(snapshot *Snapshot) bool {
		var got []string
		for _, action := range snapshot.Actions {
			if action.Source != Builtin {
				got = append(got, action.Name+"="+action.Description)
			}
		}
		return strings.Join(got, " ") == want
	})
}

func TestReloadFollowsWhatEditorsAndPeopleDo(t *testing.T) {
	s := newSite(t)
	const blocks = "work/.errandry/actionblocks/"
	s.write(blocks+"a/actionblock.yaml", "description: made")
	s.sees("a=made")
	s.write(blocks+"a/.swap", "description: atomic")
	s.move(blocks+"a/.swap", blocks+"a/actionblock.yaml")
	s.sees("a=atomic")
	s.move(blocks+"a", blocks+"b")
	s.sees("b=atomic")
	s.move("work/.errandry", "work/.codebolt")
	s.write("work/.codebolt/actionblocks/b/actionblock.yaml", "description: moved")
	s.sees("b=moved")
	s.write(".codebolt/ActionBlocks/b/ActionBlock.YML", "description: global")
	must(t, os.RemoveAll(s.path("work/.codebolt")))
	s.sees("b=global")

	s.write("dotfiles/c/actionblock.yaml", "description: folder")
	s.write("dotfiles/d.yaml", "description: file")
	must(t, os.MkdirAll(s.path("home/actionblocks/d"), 0o700))
	must(t, os.Symlink(s.path("dotfiles/c"), s.path("home/actionblocks/c")))
	must(t, os.Symlink(s.path("dotfiles/d.yaml"), s.path("home/actionblocks/d/actionblock.yaml")))
	s.sees("b=global c=folder d=file")
	s.write("dotfiles/c/actionblock.yaml", "description: edited")
	s.sees("b=global c=edited d=file")
	s.write("dotfiles/d.yaml", "description: [broken")
	s.sees("b=global c=edited")
}

func TestSnapshotsAreSharedUntilSomethingChanges(t *testing.T) {
	s := newSite(t, "home/actionblocks/a/actionblock.yaml", "command: [a]", "home/actionblocks/b/actionblock.yaml", "{")
	first := s.now()
	same(t, s.reload(), false)
	same(t, s.now() == first, true)
	same(t, coders(s.Snapshot(s.path("work"), environ.Env{"MISSING": "first"}, nil)), []string{"builtin second"})
	same(t, s.now() == first, true)
}

func TestBrokenConfigNeverMeansDefaults(t *testing.T) {
	s := newSite(t, "home/config.yaml", "approvals: [")
	same(t, fault.Is(s.now().Err, fault.InvalidConfig), true)
	same(t, s.Config().Approvals.By, ByLocal)
	s.write("home/next", "tool_budget: 7")
	s.move("home/next", "home/config.yaml")
	s.until("the repair", func(now *Snapshot) bool { return now.Err == nil && now.Config.ToolBudget == 7 })
	s.write("home/next", "tool_budget: many")
	s.move("home/next", "home/config.yaml")
	s.until("the problem", func(now *Snapshot) bool { return len(now.Problems) == 1 })
	must(t, s.now().Err)
	same(t, s.Config().ToolBudget, 7)
}

func TestAnExecutorsTrustLapsesWithAnyOfItsFiles(t *testing.T) {
	const dir = "work/.errandry/capabilities/executors/mine/"
	s := newSite(t, dir+"executor.yaml", "{adapter: agent, roles: coding}", dir+"lib/deep/code", "1")
	version, err := s.now().Unusable[0].Executor.Digest()
	must(t, err)
	leader := func() string {
		return coders(s.Snapshot(s.path("work"), nil, Grants{"executor:mine": {Version: version}}))[0]
	}
	same(t, leader(), "project mine")
	s.write(dir+"lib/deep/code", "2")
	same(t, leader(), "builtin first")
}

func TestCopiesOfABlockHaveOneVersion(t *testing.T) {
	const dir = "/.errandry/actionblocks/a/"
	s := newSite(t)
	version := func(workspace string) string {
		s.write(workspace+dir+"actionblock.yaml", "covers: Makefile")
		s.write(workspace+dir+"run.sh", "true")
		s.write(workspace+"/Makefile", "all:")
		must(t, os.Symlink(".", s.path(workspace+dir+"loop")))
		snapshot := s.Snapshot(s.path(workspace), nil, nil)
		program, err := snapshot.programOf(snapshot.Actions[0])
		must(t, err)
		version, err := program.Version()
		must(t, err)
		return version
	}
	same(t, version("here"), version("some/where/else"))
}
